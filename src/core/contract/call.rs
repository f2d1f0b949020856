//! What marks a request as the gate's: it asks for one use, for one call.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::directions::METADATA_KEY;
use super::{CapabilityRequest, Constraints, Count, Digest, Metadata, Timestamp, Window};

/// Says that a request is one part of a call that waits for its owner. Several calls may share a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallPart {
    /// The digest of the call's questions, so that identical calls are one.
    pub of: Digest,
    /// Its place among those questions, from 0.
    pub position: usize,
    /// How many questions the call has. Those that an approval covers are not published until the rest are answered.
    pub count: usize,
    /// Until when the agent waits for the answer, if it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits_until: Option<Timestamp>,
}

impl CapabilityRequest {
    /// Whether it asks for one use and has `metadata.precedent.call`.
    pub fn is_for_a_call(&self) -> bool {
        let is_one_use = self.constraints.as_ref().is_some_and(|asked| asked.max_uses == Some(Count::LEAST));
        is_one_use && self.call_field("call").is_some_and(|call| !call.is_null())
    }

    /// When it ends, if it is for a call. One that has no end is treated as any other request.
    pub fn call_ends_at(&self) -> Option<Timestamp> {
        self.constraints.as_ref()?.window.expires_at().filter(|_| self.is_for_a_call())
    }

    /// The limits that an approval of it inherits when it is remembered. A call's one use and end are only its own.
    pub fn lasting_constraints(&self) -> Constraints {
        let asked = self.constraints.clone().unwrap_or_default();
        match self.call_ends_at().and(Window::new(asked.window.not_before(), None)) {
            Some(window) => Constraints { window, max_uses: None, ..asked },
            None => asked,
        }
    }

    /// Drops all of its metadata but the marks that are read here.
    pub fn keep_only_call_marks(&mut self) {
        self.metadata = self.is_for_a_call().then(|| Self::call_metadata("", self.is_covered_call()));
    }

    /// The call that this record of it was published for, if that waits for a human.
    pub fn call_part(&self) -> Option<CallPart> {
        CallPart::deserialize(self.call_field("part").filter(|_| self.is_for_a_call())?).ok()
    }

    /// Whether the gate found that a remembered approval covers it, and so expects the machine to decide it.
    pub fn is_covered_call(&self) -> bool {
        self.is_for_a_call() && self.call_field("covered") == Some(&Value::Bool(true))
    }

    pub(crate) fn call_metadata(call_id: &str, is_covered: bool) -> Metadata {
        Metadata::from_iter([(METADATA_KEY.into(), json!({"call": call_id, "covered": is_covered}))])
    }

    pub(crate) fn mark_as_part(&mut self, call_id: &str, part: CallPart) {
        let marks = json!({"call": call_id, "covered": false, "part": part});
        self.metadata = Some(Metadata::from_iter([(METADATA_KEY.into(), marks)]));
    }

    fn call_field(&self, name: &str) -> Option<&Value> {
        self.metadata.as_ref()?.get(METADATA_KEY)?.get(name)
    }
}
