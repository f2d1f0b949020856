//! What takes an escalation out of the machine's hands, and what out of its human's too.

use std::rc::Rc;

use super::approver::is_not_the_givers;
use super::{CLOCK_SKEW, Circumstances, Rules};
use crate::contract::{AnswerOutcome, Capability, CapabilityRequest, LedgerEntry, Parties, Timestamp};
use crate::evidence::{Evidence, Recorded, Standing};

/// What has closed an escalation, so that it waits for nobody.
#[derive(Clone)]
pub enum Closed<'a> {
    /// An automatic decision that has not been reopened. Its grant may have ended since.
    ByMachine(&'a LedgerEntry),
    /// A human. At least one of the two fields is set.
    ByHuman {
        /// The approval or refusal that stands. `None` if it has been taken back since its grant.
        answer: Option<Rc<Recorded>>,
        /// The grant that the service issued for it, which may have ended since.
        grant: Option<&'a LedgerEntry>,
    },
}

/// What has closed a request's escalation, if anything has. A request that is not closed may still be stale.
///
/// `resting` is the ledger's entries that rest on the answer to the request's id, newest first.
pub fn closed<'a>(
    request: &CapabilityRequest,
    resting: impl IntoIterator<Item = &'a LedgerEntry>,
    circumstances: &Circumstances<'a>,
) -> Option<Closed<'a>> {
    let id = request.escalation_id();
    // An escalation's id leaves out its parties, so a decision under that id may be somebody else's.
    let decided = |id| circumstances.ledger?.get(&id).filter(|it| it.parties() == Parties::from(request));
    let grant = decided(id.for_human_grant());
    if let Some(decision) = decided(id).filter(|it| it.reopened_at.is_none() && grant.is_none()) {
        return Some(Closed::ByMachine(decision));
    }
    let grant = grant.or_else(|| grant_for_later_asking(request, resting));
    // A withdrawal, a tie and an answer to another question all stop the machine, so the human must still answer.
    let answer = closing_answer(request, circumstances).filter(|answer| {
        (answer.outcome != AnswerOutcome::Withdrawn || answer.is_dismissal())
            && is_answer_to(answer, request)
            && matches!(circumstances.evidence().standing(&request.namespace_id, &request.id), Standing::Sure(_))
    });
    (answer.is_some() || grant.is_some()).then_some(Closed::ByHuman { answer, grant })
}

/// The answer that stops the machine from deciding this escalation, if there is one.
pub fn closing_answer(request: &CapabilityRequest, circumstances: &Circumstances) -> Option<Rc<Recorded>> {
    let evidence = circumstances.evidence();
    let standing = evidence.standing(&request.namespace_id, &request.id);
    if_closing(&standing, request.requested_at, &evidence, circumstances.rules).cloned()
}

/// An echo closes nothing, and nor does an approval that is unsigned or was not its giver's to give.
pub(super) fn if_closing<'a>(
    standing: &'a Standing,
    requested_at: Timestamp,
    evidence: &Evidence,
    rules: &Rules,
) -> Option<&'a Rc<Recorded>> {
    let answer = standing.answer().filter(|answer| answer.closes(requested_at) && evidence.is_authoritative(answer))?;
    (!is_not_the_givers(answer, rules)).then_some(answer)
}

/// If the agent asked several times, one asking got the grant. The earlier ones stay closed after a withdrawal.
fn grant_for_later_asking<'a>(
    request: &CapabilityRequest,
    resting: impl IntoIterator<Item = &'a LedgerEntry>,
) -> Option<&'a LedgerEntry> {
    // A request may be dated ahead of its answer, and that ahead of its grant.
    let earliest = request.requested_at.minus(2 * CLOCK_SKEW);
    resting.into_iter().take_while(|entry| entry.decided_at >= earliest).find(|entry| {
        entry.approver().is_some()
            && entry.basis.request_id == request.id
            && entry.basis.requested_at >= request.requested_at
            && entry.basis.key_digest == request.key_digest()
    })
}

/// Whether an answer under a request's id is to that request, and not to another that reuses the id.
fn is_answer_to(answer: &Recorded, request: &CapabilityRequest) -> bool {
    // A host files its own answers under what is left of the request after its ceiling.
    let is_cut_by_host = || {
        answer.directions().is_empty()
            && (Parties::from(&answer.key), &answer.key.purpose) == (Parties::from(request), &request.purpose)
            && Capability::all_within(&answer.key.capabilities, &request.capabilities, &request.owner)
    };
    answer.is_to_question(request.key_digest()) || is_cut_by_host()
}
