//! The refusals that an approval takes in. Approving a folder lifts none of them: each must be withdrawn first.

use std::fmt;

use super::escalation::unsigned_answer;
use super::visibility::may_see;
use super::withdrawal::withdrawal_of;
use crate::authority::{Circumstances, Rules, refusals_inside};
use crate::contract::{Address, Answer, AnswerOutcome, Approval, CapabilityRequest, Id, Timestamp, abridged};
use crate::evidence::Answers;

/// The refusals in the way of one approval's grant, as its reviewer may know of them.
pub struct Refusals {
    /// Those that the reviewer may see, in the order of their request ids.
    pub shown: Vec<Refusal>,
    /// Whether there are others, which the reviewer may neither see nor take back.
    pub has_unseen: bool,
}

/// A refusal that the reviewer may see.
pub struct Refusal {
    /// The refusal as it was recorded. It may be an answer in doubt, which counts as one.
    pub answer: Answer,
    /// The unsigned record that would take it back, or why this reviewer can't.
    pub withdrawal: Result<Answer, &'static str>,
}

impl Refusals {
    /// Said in place of the refusals that a reviewer may not see.
    pub const UNSEEN: &str = "A refusal that you may not see stands against some of this.";

    /// Those in the way of approving a request as it was asked.
    pub fn inside_request(request: &CapabilityRequest, reviewer: &Address, circumstances: &Circumstances) -> Self {
        let as_asked = Approval { capabilities: request.capabilities.clone(), constraints: Default::default() };
        let approval = unsigned_answer(request, AnswerOutcome::Approved(as_asked), reviewer, circumstances.now);
        Self::inside(&approval, reviewer, circumstances)
    }

    /// Those that an approval takes in, and would not lift.
    pub fn inside(approval: &Answer, reviewer: &Address, circumstances: &Circumstances) -> Self {
        let all = refusals_inside(approval, circumstances).into_iter();
        let (mut seen, unseen): (Vec<_>, Vec<_>) = all.partition(|refusal| may_see(reviewer, refusal));
        seen.sort_by_cached_key(|refusal| (refusal.request_id.clone(), refusal.key.digest()));
        seen.dedup_by_key(|refusal| (refusal.request_id.clone(), refusal.key.digest()));
        let prepare = |answer| Refusal { withdrawal: withdrawal_for(&answer, reviewer, circumstances), answer };
        let mut shown: Vec<_> = seen.into_iter().map(prepare).collect();

        // Whether this person's withdrawal lifts a refusal is for the judgement to say. It is signed later.
        let records = shown.iter().flat_map(|it| [Some(&it.answer), it.withdrawal.as_ref().ok()]).flatten();
        let after: Answers = records.cloned().collect();
        let rules = Rules { keys: None, ..circumstances.rules.clone() };
        let left = refusals_inside(approval, &Circumstances { answers: &after, rules: &rules, ..*circumstances });
        for refusal in shown.iter_mut().filter(|it| it.withdrawal.is_ok()) {
            if left.iter().any(|it| it.request_id == refusal.answer.request_id) {
                refusal.withdrawal = Err("Only someone who may approve all of it can take it back.");
            }
        }
        Self { shown, has_unseen: !unseen.is_empty() }
    }

    /// Whether there is none, seen or unseen.
    pub fn is_empty(&self) -> bool {
        self.shown.is_empty() && !self.has_unseen
    }

    /// Whether this reviewer could clear the way for the whole approval.
    pub fn can_all_be_taken_back(&self) -> bool {
        !self.has_unseen && self.shown.iter().all(|refusal| refusal.withdrawal.is_ok())
    }

    /// The withdrawals that take every one back, if the reviewer has `chosen` each and may. Otherwise, what stays.
    pub(super) fn taken_back(self, chosen: &[Id]) -> Result<Vec<Answer>, Vec<String>> {
        let (mut withdrawals, mut reasons) = (Vec::new(), Vec::new());
        for refusal in self.shown {
            let stands = format!("This takes in a refusal that stands: {refusal}.");
            match refusal.withdrawal {
                Ok(withdrawal) if chosen.contains(&withdrawal.request_id) => withdrawals.push(withdrawal),
                Ok(_) => reasons.push(format!("{stands} Choose to take it back, or approve a part without it.")),
                Err(reason) => reasons.push(format!("{stands} {reason}")),
            }
        }
        reasons.extend(self.has_unseen.then(|| Self::UNSEEN.to_owned()));
        if reasons.is_empty() { Ok(withdrawals) } else { Err(reasons) }
    }
}

fn withdrawal_for(refusal: &Answer, reviewer: &Address, circumstances: &Circumstances) -> Result<Answer, &'static str> {
    // A withdrawal replaces whatever stands for its request id, which may be a later answer that lifted nothing.
    let standing = circumstances.evidence().standing(&refusal.key.namespace_id, &refusal.request_id);
    let standing = standing.answer().filter(|it| it.is_to_question(refusal.key.digest()) && may_see(reviewer, it));
    let standing =
        standing.ok_or("Its request id has had another answer since, which taking it back would replace.")?;
    // At the approval's own time, the withdrawal would count against it.
    let just_before = circumstances.now.minus(Timestamp::TICK);
    let withdrawal = withdrawal_of(standing, reviewer, just_before).ok().filter(|it| it.decided_at == just_before);
    withdrawal.ok_or("It is dated ahead, and can be taken back once that time has passed.")
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} (request {})", abridged(self.answer.key.capabilities.to_string()), self.answer.request_id)
    }
}
