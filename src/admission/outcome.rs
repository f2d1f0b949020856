//! What admission answers.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::contract::{Approval, AutoDecided, Match};

/// The answer to "may this be decided without a human?".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// Yes.
    Admitted(Admitted),
    /// No. The request stays where it was, and nothing is published.
    Inadmissible(Reason),
}

/// An allow or a deny that has passed R1 to R4. Only admission can make one.
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::IntoStaticStr, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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
            Self::WiderThanRequest => "The evidence is only similar, and the allow is wider than the request.",
            Self::EnvelopeUnsatisfiable => "The cited approvals share no time or no purpose.",
        }
    }
}

impl Serialize for Admission {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(Some(2))?;
        object.serialize_entry("admitted", &matches!(self, Self::Admitted(_)))?;
        match self {
            Self::Admitted(decision) => object.serialize_entry("decision", decision)?,
            Self::Inadmissible(reason) => object.serialize_entry("reason", reason)?,
        }
        object.end()
    }
}

impl Serialize for Admitted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata<'a> {
            auto_decided: &'a AutoDecided,
        }
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("allowed", &self.granted.is_some())?;
        object.serialize_entry("citedRequestIds", &self.marker.cited_request_ids)?;
        object.serialize_entry("match", &self.marker.r#match)?;
        if let Some(granted) = &self.granted {
            object.serialize_entry("narrowed", &self.is_narrowed())?;
            object.serialize_entry("capabilities", &granted.capabilities)?;
            object.serialize_entry("constraints", &granted.constraints)?;
        }
        object.serialize_entry("metadata", &Metadata { auto_decided: &self.marker })?;
        object.end()
    }
}
