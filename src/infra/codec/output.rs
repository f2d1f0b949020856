//! A record that goes to a public topic.

use precedent::contract::{Answer, AuditEvent, CapabilityRequest, Command, GrantUse, Proposal};
use precedent::review::ReviewedVerdict;
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Output<'a> {
    Command(&'a Command),
    Audit(&'a AuditEvent),
    Verdict(&'a ReviewedVerdict<'a>),
    Answer(&'a Answer),
    Proposal(&'a Proposal),
    Request(&'a CapabilityRequest),
    Use(&'a GrantUse),
}
