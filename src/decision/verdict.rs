//! What became of one proposal.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::Decision;
use crate::admission::{Admission, Reason};
use crate::authority::Hold;
use crate::contract::{Digest, EscalationId, Id, MatcherName};

/// The full account of one readable proposal.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// The escalation that it concerns.
    pub escalation_id: EscalationId,
    /// The request's id.
    pub request_id: Id,
    /// Who proposed it.
    pub matcher: MatcherName,
    /// The digest of the question.
    pub key_digest: Digest,
    /// What R1 to R4 said, whatever authority said after.
    pub admission: Admission,
    /// What happens.
    pub outcome: Outcome,
}

/// What happens to a proposal. After anything but [`Outcome::Decided`], proposing again is safe.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It is allowed or denied, and these records are published.
    Decided(Box<Decision>),
    /// It was admitted, but stays with its human.
    Held(Vec<Hold>),
    /// It broke an admission rule.
    Inadmissible(Reason),
    /// Its matcher is in shadow mode. This would have happened; nothing does.
    Shadowed(Box<Outcome>),
    /// Its escalation was decided before, or is being decided for other parties. Only the service can know this.
    Duplicate,
}

impl Verdict {
    /// The outcome's grounds on one line, for people.
    pub fn why(&self) -> String {
        self.outcome.why()
    }

    /// Notes that its escalation was decided before, so that nothing is published for it.
    /// A shadow matcher's verdict stays as it is, since it is there to be compared with that decision.
    pub fn mark_duplicate(&mut self) {
        if !matches!(self.outcome, Outcome::Shadowed(_)) {
            self.outcome = Outcome::Duplicate;
        }
    }
}

impl Outcome {
    /// Whether it is an allow or a deny that takes effect.
    pub fn is_decided(&self) -> bool {
        matches!(self, Self::Decided(_))
    }

    /// The holds that it has, or would have outside shadow mode.
    pub fn holds(&self) -> &[Hold] {
        match self {
            Self::Held(holds) => holds,
            Self::Shadowed(would_be) => would_be.holds(),
            Self::Decided(_) | Self::Inadmissible(_) | Self::Duplicate => &[],
        }
    }

    fn why(&self) -> String {
        match self {
            Outcome::Shadowed(would_be) => format!("would be {}: {}", would_be.name(), would_be.why()),
            Outcome::Decided(decision) => {
                let marker = &decision.audit.metadata.auto_decided;
                let what = decision
                    .audit
                    .metadata
                    .granted
                    .as_ref()
                    .map_or_else(|| "refused before".into(), |it| it.to_string());
                format!("{} match: {what}", marker.r#match)
            }
            Outcome::Held(holds) => {
                holds.iter().map(|hold| format!("{}: {}", hold.code, hold.message)).collect::<Vec<_>>().join(" ")
            }
            Outcome::Inadmissible(reason) => format!("{reason}: {}", reason.describe()),
            Outcome::Duplicate => "This escalation has been decided already.".into(),
        }
    }

    /// The word on the wire.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Decided(decision) if decision.grant.is_some() => "allowed",
            Self::Decided(_) => "denied",
            Self::Held(_) => "held",
            Self::Inadmissible(_) => "inadmissible",
            Self::Shadowed(_) => "shadowed",
            Self::Duplicate => "duplicate",
        }
    }

    /// The codes of why it was not decided, each once.
    pub fn reasons(&self) -> Vec<&'static str> {
        let mut codes = match self {
            Self::Held(holds) => holds.iter().map(|hold| hold.code.into()).collect(),
            Self::Inadmissible(reason) => vec![reason.into()],
            Self::Shadowed(would_be) => match would_be.name() {
                "allowed" => vec!["would_allow"],
                "denied" => vec!["would_deny"],
                _ => would_be.reasons(),
            },
            Self::Decided(_) | Self::Duplicate => Vec::new(),
        };
        codes.sort_unstable();
        codes.dedup();
        codes
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("outcome", self.outcome.name())?;
        object.serialize_entry("escalationId", &self.escalation_id)?;
        object.serialize_entry("requestId", &self.request_id)?;
        object.serialize_entry("matcher", &self.matcher)?;
        object.serialize_entry("keyDigest", &self.key_digest)?;
        object.serialize_entry("admission", &self.admission)?;
        match &self.outcome {
            Outcome::Decided(decision) => {
                if let Some(grant) = &decision.grant {
                    object.serialize_entry("grant", grant)?;
                }
                object.serialize_entry("audit", &decision.audit)?;
            }
            Outcome::Held(holds) => object.serialize_entry("holds", holds)?,
            Outcome::Shadowed(would_be) => {
                object.serialize_entry("wouldBe", would_be.name())?;
                if let Outcome::Held(holds) = &**would_be {
                    object.serialize_entry("holds", holds)?;
                }
            }
            Outcome::Inadmissible(_) | Outcome::Duplicate => {}
        }
        object.end()
    }
}
