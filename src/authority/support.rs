//! Does the owner's latest word still support a grant that was issued earlier?

use super::Circumstances;
use super::approval::{backs, summary};
use crate::contract::{Address, Approval, CapabilityGrant, Cause, Id, Outcome, Timestamp};
use crate::evidence::{Recorded, Standing};

/// How a grant stands with the answers of now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Support {
    /// Nothing speaks against it.
    Holds,
    /// The evidence can't be trusted either way, for this reason. Doubt revokes nothing.
    Doubt(String),
    /// An answer that it rested on is gone. One deletion is the owner's word; many are an accident.
    Vanished(Loss),
    /// The owner has said otherwise.
    Lost(Loss),
}

/// The change that took a grant's support away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// For programs.
    pub cause: Cause,
    /// The answer that changed.
    pub request_id: Id,
    /// Who changed it, or the owner if the answer does not say.
    pub by: Address,
    /// For people.
    pub reason: String,
}

impl Support {
    fn gravity(&self) -> u8 {
        match self {
            Self::Holds => 0,
            Self::Doubt(_) => 1,
            Self::Vanished(_) => 2,
            Self::Lost(_) => 3,
        }
    }
}

/// Judges a grant by state alone, so that a change which nobody saw happen is still acted on.
pub fn support(grant: &CapabilityGrant, circumstances: &Circumstances) -> Support {
    let gravest = |gravest: Support, next: Support| if next.gravity() > gravest.gravity() { next } else { gravest };
    findings(grant, circumstances).into_iter().fold(Support::Holds, gravest)
}

/// What each answer that bears on a grant says of it.
pub(super) fn findings(grant: &CapabilityGrant, circumstances: &Circumstances) -> Vec<Support> {
    let answers = circumstances.answers;
    let basis = &grant.metadata.basis;
    let review = Review { grant, granted: grant.granted(), circumstances };

    let cited = grant.metadata.auto_decided.cited_request_ids.iter().enumerate().map(|(index, id)| {
        let decided_at = basis.cited.get(index).map(|then| then.decided_at);
        review.cited(id, decided_at, &answers.standing(&grant.namespace_id, id))
    });
    // A host that keys answers on the effective capability may file this one under another question.
    let to_this_escalation = Some(answers.standing(&grant.namespace_id, &basis.request_id)).filter(|own| {
        own.answer().is_some_and(|own| own.decided_at >= basis.requested_at && own.key.owner == grant.issuer)
    });
    let later = answers.latest_to_question(basis.key_digest).into_iter().chain(to_this_escalation);
    cited.chain(later.map(|word| review.later_word(&word))).collect()
}

struct Review<'a> {
    grant: &'a CapabilityGrant,
    granted: Approval,
    circumstances: &'a Circumstances<'a>,
}

impl Review<'_> {
    fn cited(&self, id: &Id, was_decided_at: Option<Timestamp>, standing: &Standing) -> Support {
        let answer = match standing {
            Standing::Absent => return self.deleted(id),
            Standing::Sure(answer) if answer.is_human() => answer,
            Standing::Sure(_) => return Support::Doubt(format!("The answer to {id} is no longer a human's.")),
            Standing::Doubtful(_) => return Support::Doubt(format!("The answer to {id} is in doubt.")),
        };
        if let Some(doubt) = self.unsigned(answer) {
            return doubt;
        }
        let same_parties = answer.key.owner == self.grant.issuer && answer.key.requester == self.grant.subject;
        let (cause, change) = match answer.outcome {
            Outcome::Approved(_) if same_parties && backs(standing, Some(&self.granted)) => return Support::Holds,
            Outcome::Approved(_) => (Cause::AnswerNarrowed, "no longer contains the grant"),
            Outcome::Refused => (Cause::AnswerRefused, "is now a refusal"),
            Outcome::Withdrawn => (Cause::AnswerWithdrawn, "was withdrawn"),
        };
        self.against(answer, was_decided_at, cause, format!("A cited answer {change}: {}.", summary(standing)))
    }

    fn later_word(&self, standing: &Standing) -> Support {
        if let Some(doubt) = standing.answer().filter(|answer| answer.is_human()).and_then(|it| self.unsigned(it)) {
            return doubt;
        }
        match standing {
            Standing::Sure(answer) if answer.is_human() && !backs(standing, Some(&self.granted)) => {
                let reason = format!(
                    "The owner's latest answer to this question does not back the grant: {}.",
                    summary(standing)
                );
                self.against(answer, self.grant.metadata.basis.last_answered_at, Cause::Overruled, reason)
            }
            Standing::Doubtful(answer) => Support::Doubt(format!("The answer to {} is in doubt.", answer.request_id)),
            Standing::Sure(_) | Standing::Absent => Support::Holds,
        }
    }

    /// Anyone could have written it, or its key was rotated out. Neither is the owner's word.
    fn unsigned(&self, answer: &Recorded) -> Option<Support> {
        let fault = self.circumstances.rules.verify(answer).err()?;
        Some(Support::Doubt(format!("The answer to {} {fault}.", answer.request_id)))
    }

    fn deleted(&self, id: &Id) -> Support {
        self.vanished(Loss {
            cause: Cause::AnswerDeleted,
            request_id: id.clone(),
            by: self.grant.issuer.clone(),
            reason: format!("The cited answer to {id} was deleted."),
        })
    }

    /// An answer older than the one that stood at the decision shows only because that one is gone.
    fn against(&self, answer: &Recorded, stood_then: Option<Timestamp>, cause: Cause, reason: String) -> Support {
        let by = answer.decided_by.clone().unwrap_or_else(|| self.grant.issuer.clone());
        let loss = Loss { cause, request_id: answer.request_id.clone(), by, reason };
        if Some(answer.decided_at) < stood_then { self.vanished(loss) } else { Support::Lost(loss) }
    }

    fn vanished(&self, loss: Loss) -> Support {
        match self.circumstances.answers.unreadable_for(&self.grant.issuer) {
            Some(_) => Support::Doubt(format!("The answer to {} may be in an unreadable record.", loss.request_id)),
            None => Support::Vanished(loss),
        }
    }
}
