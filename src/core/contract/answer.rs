//! What an owner answered.

use serde::{Deserialize, Serialize};

use super::{
    AUTO_DECIDED_METADATA_KEY, Address, Capabilities, Capability, Constraints, Id, Metadata, PrecedentKey, Text,
    Timestamp, Violation, json_object, read_auto_decided,
};

const START_OF_2000: i64 = 946_684_800_000;

/// A width and an envelope: what a human approved, or what a grant gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Approval {
    /// The width, which may be less than was asked.
    pub capabilities: Capabilities,
    /// The envelope: when, what for and how often it may be used.
    pub constraints: Constraints,
}

impl Approval {
    /// Whether `inner` fits in both width and envelope. `owner` owns unowned resources.
    pub fn contains(&self, inner: &Self, owner: &Address) -> bool {
        Capability::all_within(&inner.capabilities, &self.capabilities, owner)
            && inner.constraints.is_within(&self.constraints)
    }
}

impl std::fmt::Display for Approval {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.capabilities, self.constraints)
    }
}

/// A resolved escalation that may be cited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Precedent {
    /// The id of the request that it resolved.
    pub request_id: Id,
    /// What was asked, by whom, of whom and what for.
    pub key: PrecedentKey,
    /// What the owner said to it.
    pub ruling: Ruling,
    /// When it was given.
    pub decided_at: Timestamp,
}

/// A precedent's answer. A refusal has no width, so no allow can read one off it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// Yes, to this much.
    Approved(Approval),
    /// No, to all that was asked.
    Refused,
}

/// A record of the resolved topic: a precedent or its withdrawal, and who stands behind it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "AnswerFields", into = "AnswerFields")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Answer {
    /// The id of the request that it resolved.
    pub request_id: Id,
    /// What was asked, by whom, of whom and what for.
    pub key: PrecedentKey,
    /// What the owner said to it.
    pub outcome: AnswerOutcome,
    /// When it was given. Of several answers to one request id, the latest stands.
    pub decided_at: Timestamp,
    /// Who gave it. Without this, it is taken for the owner's.
    pub decided_by: Option<Address>,
    /// A JWS by whoever gave it. It is checked only where signatures are required.
    pub attestation: Option<Text<8192>>,
    /// The host's own data.
    pub metadata: Option<Metadata>,
}

/// What an [`Answer`] says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnswerOutcome {
    /// Yes, to this much.
    Approved(Approval),
    /// No, to all that was asked.
    Refused,
    /// The earlier answer no longer counts.
    Withdrawn,
}

impl AnswerOutcome {
    /// Its name in a record.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Approved(_) => "approved",
            Self::Refused => "refused",
            Self::Withdrawn => "withdrawn",
        }
    }

    /// What was approved, if anything.
    pub fn approval(&self) -> Option<&Approval> {
        match self {
            Self::Approved(approval) => Some(approval),
            Self::Refused | Self::Withdrawn => None,
        }
    }
}

impl Answer {
    /// Whether it is an auto-decision that a host wrote back as an answer: its `autoDecided` is a well-formed marker.
    pub fn is_echo(&self) -> bool {
        let marker = read_auto_decided(self.metadata.as_ref());
        marker.is_some_and(|marker| !marker.matcher.handle().is_empty() && !marker.cited_request_ids.is_empty())
    }

    /// Whether it claims to be a human's. With no `decidedBy` it is the owner's, which is no human if an agent.
    pub fn is_human(&self) -> bool {
        let marker = self.metadata.as_ref().and_then(|metadata| metadata.get(AUTO_DECIDED_METADATA_KEY));
        let by_a_human = match &self.decided_by {
            Some(decider) => matches!(decider, Address::Human(_)),
            None => !matches!(self.key.owner, Address::Agent(_)),
        };
        by_a_human && marker.is_none_or(|marker| marker.is_null() || *marker == false)
    }

    /// The precedent that it sets. A withdrawal sets none.
    pub fn into_precedent(self) -> Option<Precedent> {
        let ruling = match self.outcome {
            AnswerOutcome::Approved(approval) => Ruling::Approved(approval),
            AnswerOutcome::Refused => Ruling::Refused,
            AnswerOutcome::Withdrawn => return None,
        };
        Some(Precedent { request_id: self.request_id, key: self.key, ruling, decided_at: self.decided_at })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "AnswerOutcome"))]
enum OutcomeTag {
    Approved,
    Refused,
    Withdrawn,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
#[cfg_attr(test, schemars(extend("kinds" = {"tag": "outcome", "needs": {"approved": ["capabilities", "constraints"]}})))]
struct AnswerFields {
    /// What the owner said to it.
    outcome: OutcomeTag,
    /// The id of the request that it resolved.
    request_id: Id,
    /// What was asked, by whom, of whom and what for.
    key: PrecedentKey,
    /// The width approved. An approval has this, and nothing else does.
    #[serde(skip_serializing_if = "Option::is_none")]
    capabilities: Option<Capabilities>,
    /// The bounds approved. An approval has this, and nothing else does.
    #[serde(skip_serializing_if = "Option::is_none")]
    constraints: Option<Constraints>,
    /// When it was given. Of several answers to one request id, the latest stands.
    decided_at: Timestamp,
    /// Who gave it. Without this, it is taken for the owner's.
    #[serde(skip_serializing_if = "Option::is_none")]
    decided_by: Option<Address>,
    /// A JWS by whoever gave it. It is checked only where signatures are required.
    #[serde(skip_serializing_if = "Option::is_none")]
    attestation: Option<Text<8192>>,
    /// The host's own data.
    #[serde(default, deserialize_with = "super::json::metadata", skip_serializing_if = "Option::is_none")]
    metadata: Option<Metadata>,
}
json_object!(AnswerFields);

impl TryFrom<AnswerFields> for Answer {
    type Error = Violation;

    fn try_from(fields: AnswerFields) -> Result<Self, Violation> {
        let AnswerFields {
            outcome,
            request_id,
            key,
            capabilities,
            constraints,
            decided_at,
            decided_by,
            attestation,
            metadata,
        } = fields;
        // Go's zero time, or 1970, would sort a withdrawal before the approval that it withdraws.
        if decided_at.millis() < START_OF_2000 {
            return Err(Violation::at(
                "decidedAt",
                "is before the year 2000, so it is taken for a time that was never set",
            ));
        }
        let outcome = match (outcome, capabilities, constraints) {
            (OutcomeTag::Approved, Some(capabilities), Some(constraints)) => {
                AnswerOutcome::Approved(Approval { capabilities, constraints })
            }
            (OutcomeTag::Approved, None, _) => {
                return Err(Violation::at("capabilities", "an approval must state its width"));
            }
            (OutcomeTag::Approved, _, None) => {
                return Err(Violation::at("constraints", "an approval must state its bounds; write {} for none"));
            }
            (_, Some(_), _) => return Err(Violation::at("capabilities", "only an approval has capabilities")),
            (_, _, Some(_)) => return Err(Violation::at("constraints", "only an approval has constraints")),
            (OutcomeTag::Refused, None, None) => AnswerOutcome::Refused,
            (OutcomeTag::Withdrawn, None, None) => AnswerOutcome::Withdrawn,
        };
        Ok(Self { request_id, key, outcome, decided_at, decided_by, attestation, metadata })
    }
}

impl From<Answer> for AnswerFields {
    fn from(answer: Answer) -> Self {
        let Answer { request_id, key, outcome, decided_at, decided_by, attestation, metadata } = answer;
        let (outcome, capabilities, constraints) = match outcome {
            AnswerOutcome::Approved(approval) => {
                (OutcomeTag::Approved, Some(approval.capabilities), Some(approval.constraints))
            }
            AnswerOutcome::Refused => (OutcomeTag::Refused, None, None),
            AnswerOutcome::Withdrawn => (OutcomeTag::Withdrawn, None, None),
        };
        Self { outcome, request_id, key, capabilities, constraints, decided_at, decided_by, attestation, metadata }
    }
}
