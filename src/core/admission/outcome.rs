//! What admission answers.

use serde::{Serialize, Serializer};

use crate::contract::{Approval, AutoDecided, Capabilities, Constraints, Id, Match};

/// The answer to "may this be decided without a human?".
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "AdmissionFields<'static>"))]
pub enum Admission {
    /// It passed R1 to R4. Authority may still hold it.
    Admitted(Admitted),
    /// It broke a rule. The request stays where it was, and nothing is published.
    Inadmissible(Reason),
}

/// An allow or a deny that has passed the admission rules.
///
/// Only admission can make one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "AdmittedFields<'static>"))]
pub struct Admitted {
    pub(super) marker: AutoDecided,
    pub(super) granted: Option<Approval>,
}

impl Admitted {
    /// The matcher, what it cited and how closely that matched.
    pub fn marker(&self) -> &AutoDecided {
        &self.marker
    }

    /// The width and envelope of an allow. A deny has none.
    pub fn granted(&self) -> Option<&Approval> {
        self.granted.as_ref()
    }

    /// Whether this is an allow on fuzzy evidence, and so bounded by the request too.
    pub fn is_narrowed(&self) -> bool {
        self.granted.is_some() && self.marker.r#match == Match::Fuzzy
    }
}

/// Why a proposal is inadmissible, in the order of the checks.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::IntoStaticStr,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Reason {
    /// R4: it names no matcher.
    AutoDecisionUnmarked,
    /// It cites nothing.
    NoPrecedentCited,
    /// It allows nothing.
    EmptyProposedCapability,
    /// A cited precedent could not be had.
    PrecedentUnavailable,
    /// A cited precedent is another owner's.
    PrecedentNotThisOwner,
    /// An allow cites a refusal.
    AllowCitesRefusal,
    /// An allow cites what another requester was given.
    PrecedentNotThisRequester,
    /// R2: an allow exceeds a cited approval.
    WiderThanPrecedent,
    /// R1: a fuzzy allow exceeds the request.
    WiderThanRequest,
    /// R3: the cited envelopes have nothing in common.
    EnvelopeUnsatisfiable,
}

impl Reason {
    /// The reason as a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::AutoDecisionUnmarked => "The proposal names no matcher.",
            Self::NoPrecedentCited => "The proposal cites no earlier answer.",
            Self::EmptyProposedCapability => "The proposal allows nothing.",
            Self::PrecedentUnavailable => "A cited answer is missing, withdrawn or in doubt.",
            Self::PrecedentNotThisOwner => "A cited answer is another owner's.",
            Self::AllowCitesRefusal => "The allow cites a refusal.",
            Self::PrecedentNotThisRequester => "A cited approval was given to another requester.",
            Self::WiderThanPrecedent => "The allow is wider than a cited approval.",
            Self::WiderThanRequest => "The allow is wider than the request, and a cited answer is to another question.",
            Self::EnvelopeUnsatisfiable => "The cited approvals share no time or no purpose.",
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AdmissionFields<'a> {
    /// Whether it passed.
    admitted: bool,
    /// If it did: the decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'a Admitted>,
    /// If it did not: why.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
}

impl Serialize for Admission {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (decision, reason) = match self {
            Self::Admitted(decision) => (Some(decision), None),
            Self::Inadmissible(reason) => (None, Some(*reason)),
        };
        AdmissionFields { admitted: decision.is_some(), decision, reason }.serialize(serializer)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AdmittedFields<'a> {
    /// True for an allow.
    allowed: bool,
    /// What it cited, each id once.
    #[cfg_attr(test, schemars(length(max = crate::contract::MAX_CITATIONS)))]
    cited_request_ids: &'a [Id],
    /// Exact if every cited answer is to this very question.
    r#match: Match,
    /// On an allow: whether the request bounded it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    narrowed: Option<bool>,
    /// On an allow: the width.
    #[serde(skip_serializing_if = "Option::is_none")]
    capabilities: Option<&'a Capabilities>,
    /// On an allow: the envelope.
    #[serde(skip_serializing_if = "Option::is_none")]
    constraints: Option<&'a Constraints>,
    /// What a grant and an audit event of this decision carry.
    metadata: AdmittedMetadata<'a>,
}

/// The metadata that admission gives a decision.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct AdmittedMetadata<'a> {
    /// The matcher, and what it cited.
    auto_decided: &'a AutoDecided,
}

impl Serialize for Admitted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let granted = self.granted();
        let fields = AdmittedFields {
            allowed: granted.is_some(),
            cited_request_ids: &self.marker.cited_request_ids,
            r#match: self.marker.r#match,
            narrowed: granted.map(|_| self.is_narrowed()),
            capabilities: granted.map(|granted| &granted.capabilities),
            constraints: granted.map(|granted| &granted.constraints),
            metadata: AdmittedMetadata { auto_decided: &self.marker },
        };
        fields.serialize(serializer)
    }
}
