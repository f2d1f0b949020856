//! What authority judges: an admitted proposal, or a decision that is judged again.

use std::rc::Rc;

use crate::contract::{Approval, Digest, Id, Match, Parties, Proposal, Purpose, Timestamp};
use crate::evidence::{Recorded, Standing};

#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub parties: Parties<'a>,
    pub request_id: &'a Id,
    pub requested_at: Timestamp,
    pub purpose: &'a Purpose,
    /// The digest of the request's question.
    pub key_digest: Digest,
    /// `None` for the grant that a human's approval asks for.
    pub matcher: Option<&'a str>,
    pub r#match: Match,
    /// The cited answers as they stand now.
    pub cited: &'a [Rc<Recorded>],
    /// The owner's latest answers to the identical question, cited or not. Several if they tie.
    pub latest: &'a [Standing],
    /// The width and envelope of an allow, cut to the request's bounds and the grant lifetime. A deny has none.
    pub granted: Option<&'a Approval>,
    /// `None` when a decision is judged again, since the ledger keeps only the fields above.
    pub proposal: Option<&'a Proposal>,
}

impl Case<'_> {
    /// When the proposal's request ends, if it is for a call.
    pub fn call_ends_at(&self) -> Option<Timestamp> {
        self.proposal?.request.call_ends_at()
    }
}
