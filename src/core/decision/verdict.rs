//! What became of one proposal.

use serde::{Serialize, Serializer};

use super::Decision;
use crate::admission::{Admission, Reason};
use crate::authority::Hold;
use crate::contract::{AuditEvent, CapabilityGrant, Digest, EscalationId, Id, MatcherName};

/// The full account of one readable proposal.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "VerdictFields<'static>"))]
pub struct Verdict {
    /// The escalation that it concerns.
    pub escalation_id: EscalationId,
    /// The request's id, which every asking of it shares.
    pub request_id: Id,
    /// Who proposed it.
    pub matcher: MatcherName,
    /// The digest of the question.
    pub key_digest: Digest,
    /// What R1 to R4 said, whatever authority said after.
    pub admission: Admission,
    /// Whether it takes effect, and if not, why not.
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
                let metadata = &decision.audit.metadata;
                let what = metadata.granted.as_ref().map_or_else(|| "refused before".into(), |it| it.to_string());
                format!("{} match: {what}", metadata.auto_decided.r#match)
            }
            Outcome::Held(holds) => {
                holds.iter().map(|hold| format!("{}: {}", hold.code, hold.message)).collect::<Vec<_>>().join(" ")
            }
            Outcome::Inadmissible(reason) => format!("{reason}: {}", reason.describe()),
            Outcome::Duplicate => "This escalation has been decided already.".into(),
        }
    }

    /// Its name in a record.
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

/// A verdict as it is written.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct VerdictFields<'a> {
    /// Whether it takes effect, and if not, why not.
    #[cfg_attr(test, schemars(extend("enum" = ["allowed", "denied", "held", "inadmissible", "shadowed", "duplicate"])))]
    outcome: &'static str,
    /// The escalation that it concerns.
    escalation_id: EscalationId,
    /// The request's id, which every asking of it shares.
    request_id: &'a Id,
    /// Who proposed it.
    matcher: &'a MatcherName,
    /// The digest of the question.
    key_digest: Digest,
    /// What the admission rules said, whatever authority said after.
    admission: &'a Admission,
    /// If shadowed: the outcome that it would have had.
    #[serde(skip_serializing_if = "Option::is_none")]
    would_be: Option<&'static str>,
    /// If it is held, or would be: every reason found.
    #[serde(skip_serializing_if = "Option::is_none")]
    holds: Option<&'a [Hold]>,
    /// The grant that an allow publishes.
    #[serde(skip_serializing_if = "Option::is_none")]
    grant: Option<&'a CapabilityGrant>,
    /// The event that a decision publishes.
    #[serde(skip_serializing_if = "Option::is_none")]
    audit: Option<&'a AuditEvent>,
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let decision = if let Outcome::Decided(decision) = &self.outcome { Some(decision) } else { None };
        let would_be = if let Outcome::Shadowed(would_be) = &self.outcome { Some(&**would_be) } else { None };
        let fields = VerdictFields {
            outcome: self.outcome.name(),
            escalation_id: self.escalation_id,
            request_id: &self.request_id,
            matcher: &self.matcher,
            key_digest: self.key_digest,
            admission: &self.admission,
            would_be: would_be.map(Outcome::name),
            holds: matches!(would_be.unwrap_or(&self.outcome), Outcome::Held(_)).then(|| self.outcome.holds()),
            grant: decision.and_then(|decision| decision.grant.as_ref()),
            audit: decision.map(|decision| &decision.audit),
        };
        fields.serialize(serializer)
    }
}
