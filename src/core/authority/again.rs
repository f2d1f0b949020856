//! Judging a decision again. A grant lasts only while it would still be allowed.
//!
//! It goes by state alone, so a change that nobody saw happen is still acted on.

use std::rc::Rc;

use super::conflict::{backs, summary};
use super::{Case, Circumstances, Code, Hold, Layer, holds};
use crate::contract::{Address, AnswerOutcome, Cause, CitedVersion, Id, LedgerEntry, Match, Parties};
use crate::evidence::{Evidence, Recorded, Standing};

/// Why a grant must be revoked, or a denial reopened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    /// The code that the revocation or reopening carries.
    pub cause: Cause,
    /// For people. It names the answer, rule or key.
    pub reason: String,
    /// The request id of the answer that it comes from, if it comes from one.
    pub answer: Option<Id>,
    /// Who gave that answer or order. For a change of policy or keys, this service.
    pub by: Address,
    /// It comes from an answer having gone, and not from anything that was said. One deletion is the owner's
    /// doing, but many are more likely an accident.
    pub from_absence: bool,
}

/// What ends a decision now, if anything does.
///
/// `may_be_incomplete` says that the table may lack answers which it once had, as while a re-created topic is
/// being filled. An old refusal may then show only because the approval after it is not back yet.
pub fn ending(entry: &LedgerEntry, circumstances: &Circumstances, may_be_incomplete: bool) -> Option<Ending> {
    if let Some(ordered) = ordered(entry, circumstances) {
        return Some(ordered);
    }
    // On a clock that has been set back, the cited answers would seem to be from the future.
    let holds = holds_against_decision(
        entry,
        &Circumstances { now: circumstances.now.max(entry.decided_at), ..*circumstances },
    );
    let may_be_incomplete = may_be_incomplete || holds.iter().any(|hold| hold.from_absence);
    // Policy limits what is granted. A denial falls only with its evidence.
    let bears_on_it = |hold: &Hold| entry.granted.is_some() || hold.layer >= Layer::Approval;
    let endings = holds.into_iter().filter(bears_on_it).filter_map(|hold| {
        let (cause, answer) = (hold.ends?, hold.answer);
        let is_old = answer.as_ref().is_some_and(|answer| answer.decided_at < entry.decided_at);
        let resurfaced = hold.code == Code::EvidenceConflict && may_be_incomplete && is_old;
        let by = match &answer {
            Some(answer) if !matches!(cause, Cause::PolicyChanged | Cause::AnswerUntrusted) => answer.by.clone(),
            _ => circumstances.rules.service.clone(),
        };
        let answer = answer.map(|answer| answer.request_id);
        let from_absence = hold.from_absence || resurfaced;
        Some(Ending { cause, reason: hold.message, answer, by, from_absence })
    });
    endings.min_by_key(|ending| ending.from_absence)
}

/// The operator's order that ends a decision, if there is one.
pub(super) fn ordered(entry: &LedgerEntry, circumstances: &Circumstances) -> Option<Ending> {
    let orders = circumstances.orders;
    let rollback = entry.matcher().and_then(|matcher| orders.rollback_since(matcher, entry.after_rollback));
    let (cause, by, reason) = rollback
        .map(|it| (Cause::MatcherRevoked, &it.by, &it.reason))
        .or_else(|| orders.revocations.get(&entry.id).map(|it| (Cause::OperatorRevoked, &it.by, &it.reason)))
        .or_else(|| orders.suspension_since(entry).map(|it| (Cause::PartySuspended, &it.by, &it.reason)))?;
    Some(Ending { cause, reason: reason.clone(), answer: None, by: by.clone(), from_absence: false })
}

/// What stands against a decision now: first each cited answer that admission would refuse, then authority's holds.
pub(super) fn holds_against_decision(entry: &LedgerEntry, circumstances: &Circumstances) -> Vec<Hold> {
    let (evidence, basis) = (circumstances.evidence(), &entry.basis);
    let mut cited = Vec::new();
    let mut found = Vec::new();
    let mut has_fallback = false;
    for (index, id) in entry.cited_request_ids().iter().enumerate() {
        match cite_again(entry, id, basis.cited.get(index), &evidence) {
            Ok(answer) => {
                has_fallback |= basis.cited.get(index).is_some_and(|then| is_fallback_after_deletion(&answer, then));
                cited.push(answer);
            }
            Err(hold) => found.push(hold),
        }
    }
    if evidence.gap().is_some() {
        return Vec::from_iter(super::incomplete(&evidence));
    }
    let is_exact = cited.iter().all(|cited| cited.is_to_question(basis.key_digest));
    let case = Case {
        parties: entry.parties(),
        request_id: &basis.request_id,
        requested_at: basis.requested_at,
        purpose: &basis.purpose,
        key_digest: basis.key_digest,
        matcher: entry.matcher(),
        r#match: if is_exact { Match::Exact } else { Match::Fuzzy },
        cited: &cited,
        latest: &evidence.latest_to_question(basis.key_digest),
        granted: entry.granted.as_ref(),
        proposal: None,
    };
    // If the latest answer to this question is older than it was at the decision, then a newer one has been deleted.
    let resurfaced =
        case.latest.iter().filter_map(Standing::answer).find(|it| Some(it.decided_at) < basis.last_answered_at);
    found.extend(holds(&case, &evidence, circumstances).into_iter().map(|hold| {
        let is_about_it = resurfaced.zip(hold.answer.as_ref()).is_some_and(|(a, b)| a.request_id == b.request_id);
        let from_absence = match hold.code {
            Code::EvidenceConflict => is_about_it,
            _ => has_fallback && hold.layer == Layer::Approval,
        };
        Hold { from_absence, ..hold }
    }));
    found
}

/// Whether `answer` stands only because the one that was cited has been deleted: it could not have outranked that one.
fn is_fallback_after_deletion(answer: &Recorded, cited: &CitedVersion) -> bool {
    answer.decided_at < cited.decided_at || (answer.decided_at > cited.decided_at && !answer.may_count())
}

fn cite_again(
    entry: &LedgerEntry,
    id: &Id,
    then: Option<&CitedVersion>,
    evidence: &Evidence,
) -> Result<Rc<Recorded>, Hold> {
    let lost = |cause, message: String| Code::PrecedentChanged.because(message).ending(cause);
    if let Some(origin) = evidence.unreadable_answer_to(&entry.namespace_id, id) {
        let place = format!("partition {} offset {}", origin.partition, origin.offset);
        let message = format!("The record at {place} names or replaces the cited answer to {id}, and can't be read.");
        return Err(lost(Cause::AnswerUnreadable, message).about_missing(id, &entry.owner));
    }
    let standing = evidence.standing(&entry.namespace_id, id);
    let Some(answer) = standing.answer() else {
        let hold = lost(Cause::AnswerDeleted, format!("The cited answer to {id} was deleted."));
        return Err(Hold { from_absence: true, ..hold.about_missing(id, &entry.owner) });
    };
    let is_unchanged = then.is_some_and(|then| then.version == answer.version());
    let (cause, change) = match (&standing, &answer.outcome, &entry.granted) {
        (Standing::Doubtful(_), ..) => (Cause::AnswerInDoubt, "can no longer be relied on"),
        (_, AnswerOutcome::Withdrawn, _) => (Cause::AnswerWithdrawn, "was withdrawn"),
        (_, AnswerOutcome::Refused, Some(_)) => (Cause::AnswerRefused, "is now a refusal"),
        (_, _, Some(granted)) if Parties::from(&answer.key) != entry.parties() || !backs(&standing, granted) => {
            (Cause::AnswerNarrowed, "no longer contains the grant")
        }
        (_, AnswerOutcome::Approved(_), None) if !is_unchanged => (Cause::AnswerApproved, "is now an approval"),
        (_, _, None) if answer.key.owner != entry.owner => (Cause::Overruled, "is now another owner's"),
        _ => return Ok(Rc::clone(answer)),
    };
    let versions = then
        .filter(|_| !is_unchanged)
        .map(|then| format!(" It changed from version {:.12} to {:.12}.", then.version, answer.version()));
    let message = format!("A cited answer {change}: {}.{}", summary(&standing), versions.unwrap_or_default());
    let from_absence = then.is_some_and(|then| is_fallback_after_deletion(answer, then));
    Err(Hold { from_absence, ..lost(cause, message).about(answer) })
}
