//! Writing answers to the resolved topic.

use precedent::contract::Answer;
use precedent::review::Act;

use crate::infra::codec::{Codec, Output};
use crate::infra::fault::Fault;
use crate::infra::kafka::Writer;
use crate::infra::record::Record;

/// An answer's record. It has a key of its own, so that compaction keeps the answers before it.
fn answer_record(codec: &Codec, answer: &Answer) -> Result<Record, Fault> {
    let key =
        format!("{}/{}/{}/{:.12}", answer.key.namespace_id, answer.request_id, answer.decided_at, answer.version());
    Ok(codec.encode(Output::Answer(answer), None)?.keyed(key))
}

/// Queues an act's answers once Kafka has the withdrawals that they depend on. Those approve nothing if it then fails.
pub fn write_act(writer: &Writer, codec: &Codec, topic: &str, act: &Act) -> Result<(), Fault> {
    let records: Vec<_> = act.answers.iter().map(|answer| answer_record(codec, answer)).collect::<Result<_, _>>()?;
    for withdrawal in &act.withdrawals {
        writer.send(topic, None, &answer_record(codec, withdrawal)?)?;
    }
    if !act.withdrawals.is_empty() {
        writer.flush()?;
    }
    records.iter().try_for_each(|record| writer.send(topic, None, record))
}
