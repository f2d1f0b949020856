//! What marks a request as the gate's: it asks for one use, for one call.

use serde_json::{Value, json};

use super::directions::METADATA_KEY;
use super::{CapabilityRequest, Constraints, Count, Metadata, Timestamp, Window};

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

    /// The id of the call that it is a part of, and until when that call waits for a human, if it does.
    pub fn call_marks(&self) -> Option<(&str, Option<Timestamp>)> {
        let id = self.call_field("call").filter(|_| self.is_for_a_call())?.as_str()?;
        Some((id, self.call_field("waitsUntil").and_then(|until| until.as_str()?.parse().ok())))
    }

    /// Whether the gate found that a remembered approval covers it, and so expects the machine to decide it.
    pub fn is_covered_call(&self) -> bool {
        self.is_for_a_call() && self.call_field("covered") == Some(&Value::Bool(true))
    }

    pub(crate) fn call_metadata(call_id: &str, is_covered: bool) -> Metadata {
        Metadata::from_iter([(METADATA_KEY.into(), json!({"call": call_id, "covered": is_covered}))])
    }

    /// Says that this call waits for the owner's answer until then.
    pub(crate) fn mark_as_awaited(&mut self, call_id: &str, until: Timestamp) {
        let marks = json!({"call": call_id, "covered": false, "waitsUntil": until});
        self.metadata = Some(Metadata::from_iter([(METADATA_KEY.into(), marks)]));
    }

    fn call_field(&self, name: &str) -> Option<&Value> {
        self.metadata.as_ref()?.get(METADATA_KEY)?.get(name)
    }
}
