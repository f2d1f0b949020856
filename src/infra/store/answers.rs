//! Writing answers to the resolved topic.

use precedent::contract::Answer;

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

/// Queues an answer once Kafka has the withdrawals that it depends on. Those approve nothing if it then fails.
pub fn write_answer(
    writer: &Writer,
    codec: &Codec,
    topic: &str,
    withdrawals: &[Answer],
    answer: &Answer,
) -> Result<(), Fault> {
    let record = answer_record(codec, answer)?;
    for withdrawal in withdrawals {
        writer.send(topic, None, &answer_record(codec, withdrawal)?)?;
    }
    if !withdrawals.is_empty() {
        writer.flush()?;
    }
    writer.send(topic, None, &record)
}
