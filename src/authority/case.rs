//! An admitted proposal with the evidence that bears on it.

use crate::admission::Admitted;
use crate::contract::{Digest, Proposal};
use crate::evidence::{Recorded, Standing};

/// What authority judges.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// What the matcher proposed.
    pub proposal: &'a Proposal,
    /// The digest of its question.
    pub key_digest: Digest,
    /// What admission made of it.
    pub admitted: &'a Admitted,
    /// The cited answers, in the marker's order.
    pub cited: &'a [Recorded],
    /// The owner's latest answers to the identical question, cited or not.
    pub latest: &'a [Standing],
}
