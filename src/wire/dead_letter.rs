//! A proposal that could not be judged, set aside with its source and cause.

use super::{Header, Record};
use crate::contract::Invalid;

/// Marks our own copy of a proposal, sent on to the partition that holds its ledger.
pub const REROUTED_HEADER: &str = "precedent.rerouted";

const PREFIX: &str = "precedent.dlq.";

/// The proposal as it came, with headers that say where it was and what is wrong.
///
/// If that is over `max_bytes`, only the start of the value is kept, and the headers point to the rest.
pub fn dead_letter(topic: &str, proposal: &Record, invalid: &Invalid, max_bytes: usize) -> Record {
    let header = |name: &str, value: &str| Header::new(&format!("{PREFIX}{name}"), value);
    let cause = [
        header("topic", topic),
        header("partition", &proposal.partition.to_string()),
        header("offset", &proposal.offset.to_string()),
        header("field", &invalid.field),
        header("cause", &invalid.message),
    ];
    let theirs = proposal.headers.iter().filter(|header| !header.name.starts_with(PREFIX));
    let whole = Record {
        key: proposal.key.clone(),
        value: proposal.value.clone(),
        headers: theirs.cloned().chain(cause.clone()).collect(),
        ..Record::default()
    };
    if whole.size() <= max_bytes {
        return whole;
    }

    let truncated = header("truncated", &proposal.value.as_ref().map_or(0, Vec::len).to_string());
    let mut capped = Record { headers: cause.into_iter().chain([truncated]).collect(), ..Record::default() };
    let room = max_bytes.saturating_sub(capped.size()).min(8192) / 2;
    capped.key = whole.key.filter(|key| key.len() <= room);
    capped.value = whole.value.map(|value| value.into_iter().take(room).collect());
    capped
}
