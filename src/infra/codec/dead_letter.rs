//! A proposal or request that could not be used, set aside with its source and cause.

use precedent::contract::Invalid;

use super::framing::SCHEMA_ID_HEADER;
use super::headers::CONTENT_TYPE;
use crate::infra::record::{Header, Record};

/// Marks our own copy of a proposal, sent on to the partition that holds its ledger.
pub const REROUTED_HEADER: &str = "precedent.rerouted";

/// On such a copy, the proof that its escalation has been claimed for its parties.
pub const CLAIM_HEADER: &str = "precedent.claim";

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

#[derive(Clone, Copy)]
pub struct DeadLetter<'a>(pub &'a Record);

impl DeadLetter<'_> {
    /// Its place on the dead-letter topic, as `PARTITION:OFFSET`.
    pub fn id(self) -> String {
        format!("{}:{}", self.0.partition, self.0.offset)
    }

    /// What one of our headers says, such as `cause`.
    pub fn note(self, name: &str) -> String {
        String::from_utf8_lossy(self.0.header(&format!("{PREFIX}{name}")).unwrap_or_default()).into_owned()
    }

    /// Whether only the start of the proposal was kept.
    pub fn is_truncated(self) -> bool {
        !self.note("truncated").is_empty()
    }

    /// The proposal as its matcher sent it.
    pub fn original(self) -> Result<Record, Invalid> {
        if self.is_truncated() {
            let [topic, partition, offset] = ["topic", "partition", "offset"].map(|name| self.note(name));
            let place = format!("{topic} partition {partition} offset {offset}");
            return Err(Invalid::whole(&format!("only its start was kept; the whole is at {place}")));
        }
        Ok(self.with(self.0.value.clone(), &[]))
    }

    /// The proposal with `json` for its value, and its key and trace as they were.
    pub fn mended(self, json: Vec<u8>) -> Record {
        self.with(Some(json), &[SCHEMA_ID_HEADER, CONTENT_TYPE])
    }

    fn with(self, value: Option<Vec<u8>>, stale_headers: &[&str]) -> Record {
        let is_theirs = |name: &str| !name.starts_with(PREFIX) && ![REROUTED_HEADER, CLAIM_HEADER].contains(&name);
        let headers = self.0.headers.iter().filter(|it| is_theirs(&it.name) && !stale_headers.contains(&&*it.name));
        Record { key: self.0.key.clone(), value, headers: headers.cloned().collect(), ..Record::default() }
    }
}
