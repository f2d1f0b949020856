//! What an answer asks of this service, besides being remembered.

use serde::{Deserialize, Serialize};

use super::{Answer, AnswerOutcome, Approval, Count, EscalationId, Timestamp};

pub(super) const METADATA_KEY: &str = "precedent";

/// An answer's `metadata.precedent`. Its signature covers this, and its version does not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Directions {
    /// Issue a grant for the escalation that has this `requestedAt`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_for: Option<Timestamp>,
    /// The answer is to the escalation that has this `requestedAt`. `grant_for` says that too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closes: Option<Timestamp>,
    /// Never repeat the approval, even where policy lets counted ones be repeated. See also [`Answer::is_dismissal`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub once: bool,
    /// The grant is for one call: it has one use, and ends by this time. The approval itself has neither limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_ends_at: Option<Timestamp>,
}

impl Directions {
    /// Whether they ask for nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Metadata is the host's own, so a value of another shape is no error, and asks for nothing.
    pub(crate) fn read(value: Option<&serde_json::Value>) -> Self {
        value.filter(|value| value.is_object()).and_then(|value| Self::deserialize(value).ok()).unwrap_or_default()
    }
}

impl Answer {
    /// What it asks of this service.
    pub fn directions(&self) -> Directions {
        Directions::read(self.metadata.as_ref().and_then(|metadata| metadata.get(METADATA_KEY)))
    }

    /// This answer with `directions`. Sign it afterwards.
    #[must_use]
    pub fn with_directions(mut self, directions: Directions) -> Self {
        if !directions.is_empty()
            && let Ok(value) = serde_json::to_value(directions)
        {
            self.metadata.get_or_insert_default().insert(METADATA_KEY.into(), value);
        }
        self
    }

    /// Whether it answers the asking of its request id at `requested_at`. One that names its escalation answers that
    /// asking and the earlier ones, whatever the clocks say. Any other answers those up to its own time.
    pub fn closes(&self, requested_at: Timestamp) -> bool {
        requested_at <= self.closes_until()
    }

    /// The latest asking of its request id that it [closes](Self::closes).
    pub fn closes_until(&self) -> Timestamp {
        let Directions { closes, grant_for, .. } = self.directions();
        closes.or(grant_for).unwrap_or(self.decided_at)
    }

    /// The most that its own grant may give: its approval, with one use and an end if that grant is for a call.
    pub fn most_to_grant(&self) -> Option<Approval> {
        let mut most = self.outcome.approval()?.clone();
        if let Some(end) = self.directions().call_ends_at {
            most.constraints.window = most.constraints.window.ending_by(end);
            most.constraints.max_uses = Some(Count::LEAST);
        }
        Some(most)
    }

    /// Whether it is a "no" that is not remembered: a withdrawal with `once`, which closes its escalation.
    pub fn is_dismissal(&self) -> bool {
        self.outcome == AnswerOutcome::Withdrawn && self.directions().once
    }

    /// The escalation that it asks a grant for, if it is an approval that asks for one.
    pub fn asks_grant_for(&self) -> Option<EscalationId> {
        let requested_at = self.outcome.approval().and(self.directions().grant_for)?;
        Some(EscalationId::of(&self.key.namespace_id, &self.request_id, requested_at))
    }
}
