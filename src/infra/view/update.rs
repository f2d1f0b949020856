//! A record of any topic that a view reads, decoded.

use precedent::contract::{CapabilityRequest, GrantUse, Proposal, from_json};
use precedent::engine::LedgerRecord;
use precedent::evidence::Entry;
use precedent::gate::Spend;

use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::kafka::Topic;
use crate::infra::record::Record;
use crate::infra::store::decode_ledger;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordPlace {
    pub topic: Topic,
    pub partition: i32,
    pub offset: i64,
}

pub(super) struct Update {
    pub place: RecordPlace,
    pub written_at: i64,
    pub content: Content,
}

pub(super) enum Content {
    Order {
        key: Vec<u8>,
        value: Option<Vec<u8>>,
    },
    Answer {
        key: Option<Vec<u8>>,
        entry: Entry,
    },
    Ledger(LedgerRecord),
    Request(CapabilityRequest),
    Proposal(Proposal),
    Use(Box<GrantUse>),
    /// `None` if it can't be read.
    Spend(Option<Spend>),
}

/// Decodes one topic's records.
pub(super) struct Decoder {
    topic: Topic,
    /// Our own topics need none, so a mistake in the encodings can't stop an order.
    codec: Option<Codec>,
}

impl Decoder {
    pub fn new(topic: Topic, config: &Config) -> anyhow::Result<Self> {
        let is_ours = matches!(topic, Topic::Control | Topic::Ledger | Topic::Spends);
        Ok(Self { topic, codec: if is_ours { None } else { Some(config.codec()?) } })
    }

    /// `None` for an unreadable request or proposal, which is for the matchers or the service to dead-letter,
    /// and for an unreadable use, which is for `audit verify` to report.
    pub fn decode(&self, record: &Record) -> Result<Option<Update>, Fault> {
        let key = || record.key.clone();
        let content = match (self.topic, &self.codec) {
            (Topic::Control, _) => Some(Content::Order { key: key().unwrap_or_default(), value: record.value.clone() }),
            (Topic::Ledger, _) => decode_ledger(record)?.map(Content::Ledger),
            // Only the order within one partition says who was first.
            (Topic::Spends, _) if record.partition != 0 => None,
            (Topic::Spends, _) => Some(Content::Spend(from_json(record.value.as_deref().unwrap_or_default()).ok())),
            (Topic::Resolved, Some(codec)) => Some(Content::Answer { key: key(), entry: codec.entry(record)? }),
            (Topic::Requested, Some(codec)) => codec.request(record)?.ok().map(Content::Request),
            (Topic::Proposals, Some(codec)) => codec.proposal(record)?.ok().map(Content::Proposal),
            (Topic::Uses, Some(codec)) => codec.grant_use(record)?.ok().map(Box::new).map(Content::Use),
            (other, _) => return Err(Fault::Stop(format!("a view can't hold the {} topic", <&str>::from(other)))),
        };
        let place = RecordPlace { topic: self.topic, partition: record.partition, offset: record.offset };
        Ok(content.map(|content| Update { place, written_at: record.timestamp.unwrap_or(0), content }))
    }
}
