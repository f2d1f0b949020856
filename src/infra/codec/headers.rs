//! The headers of what we write: CloudEvents in binary mode, and W3C trace context.

use std::borrow::Cow;

use precedent::contract::Instruction;

use super::Output;
use crate::infra::record::{Header, Record};

pub(super) const CONTENT_TYPE: &str = "content-type";
const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";

/// The recommendation lets longer trace headers be dropped.
const MAX_TRACE_BYTES: usize = 512;

/// The headers of `output`, whose bytes are `value`. `cause` is the proposal or request that led to it, if one did.
pub(super) fn headers(
    output: Output,
    value: &[u8],
    content_type: &str,
    event_source: &str,
    cause: Option<&Record>,
) -> Vec<Header> {
    let digest = || Cow::from(const_hex::encode(<sha2::Sha256 as sha2::Digest>::digest(value)));
    let (kind, id) = match output {
        Output::Audit(event) => ("escalation.auto_decided", Cow::from(&event.id)),
        Output::Command(command) => match command.instruction {
            Instruction::Issue { .. } => ("grant.issue", Cow::from(&command.id)),
            Instruction::Revoke { .. } => ("grant.revoke", Cow::from(&command.id)),
            Instruction::Reopen { .. } => ("escalation.reopen", Cow::from(&command.id)),
        },
        // An escalation has a verdict for each proposal.
        Output::Verdict(reviewed) => {
            let (partition, offset) = cause.map_or((0, 0), |cause| (cause.partition, cause.offset));
            (
                "escalation.verdict",
                format!("{}-{partition}-{offset}", reviewed.verdict.escalation_id.prefixed("verdict-")).into(),
            )
        }
        Output::Proposal(_) => ("escalation.proposed", digest()),
        Output::Request(_) => ("escalation.requested", digest()),
        Output::Use(record) => ("grant.use", Cow::from(&record.id)),
        Output::Answer(_) => ("escalation.resolved", digest()),
    };
    let mut headers = vec![
        Header::new(CONTENT_TYPE, content_type),
        Header::new("ce_specversion", "1.0"),
        Header::new("ce_id", &*id),
        Header::new("ce_source", event_source),
        Header::new("ce_type", kind),
    ];
    if let Some((cause, parent)) = cause.and_then(|cause| Some((cause, traceparent(cause)?))) {
        headers.push(Header::new(TRACEPARENT, parent));
        headers.extend(trace_header(cause, TRACESTATE).map(|state| Header::new(TRACESTATE, state)));
    }
    headers
}

/// The 32 hex digits of the trace that `record` belongs to.
pub(super) fn trace_id(record: &Record) -> Option<&str> {
    traceparent(record)?.split('-').nth(1)
}

/// A malformed one is ignored, as the recommendation asks.
fn traceparent(record: &Record) -> Option<&str> {
    let parent = trace_header(record, TRACEPARENT)?;
    let mut parts = parent.split('-');
    let mut hex = |digits: usize| {
        parts.next().filter(|part| part.len() == digits && part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')))
    };
    let (version, trace, span, _flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
    let is_zero = |id: &str| id.bytes().all(|digit| digit == b'0');
    // Only a later version may have more parts.
    let is_valid = version != "ff" && (version != "00" || parts.next().is_none()) && !is_zero(trace) && !is_zero(span);
    is_valid.then_some(parent)
}

fn trace_header<'a>(record: &'a Record, name: &str) -> Option<&'a str> {
    let value = record.header(name)?.trim_ascii();
    let is_plain = value.len() <= MAX_TRACE_BYTES && value.iter().all(|byte| (b' '..=b'~').contains(byte));
    str::from_utf8(value).ok().filter(|_| is_plain)
}
