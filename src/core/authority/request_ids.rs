//! Request ids that are derived from their question, so that processes which ask the same agree on one.

use super::Circumstances;
use crate::contract::{Digest, Id, PrecedentKey};
use crate::evidence::{Recorded, Standing};

pub(crate) fn derived_id(prefix: &str, digest: Digest) -> Id {
    #[expect(clippy::expect_used, reason = "it is short and not blank")]
    format!("{prefix}{digest:.32}").parse().expect("a valid id")
}

/// The first of the question's ids that has no answer, or one that `may_be_replaced`.
///
/// An answer replaces the last one to its request id. If that was a withdrawal, the wider approvals that it kept out
/// would work again.
pub(crate) fn replaceable_id(
    prefix: &str,
    question: &PrecedentKey,
    circumstances: &Circumstances,
    may_be_replaced: impl Fn(&Recorded) -> bool,
) -> Id {
    let mut digest = question.digest();
    loop {
        let (id, evidence) = (derived_id(prefix, digest), circumstances.evidence());
        let is_free = match evidence.standing(&question.namespace_id, &id) {
            Standing::Absent => true,
            Standing::Sure(answer) => may_be_replaced(&answer),
            Standing::Doubtful(_) => false,
        };
        if is_free && evidence.unreadable_answer_to(&question.namespace_id, &id).is_none() {
            return id;
        }
        digest = Digest::of_json(&digest);
    }
}
