//! The floor: a transactional copy that reads and writes as many records and bytes as `precedent`
//! does, and decides nothing.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

use crate::support::{PATIENCE, broker};

const BATCH: usize = 4000;

/// What `precedent` wrote to one topic.
#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    pub topic: String,
    pub per_proposal: f64,
    pub mean_bytes: usize,
    pub headers: Vec<(String, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub brokers: String,
    pub group: String,
    pub proposals: String,
    pub prefix: String,
    pub outputs: Vec<Output>,
}

pub fn run(plan: &Plan) -> ! {
    let mut config = broker::client(&plan.brokers);
    config.set("group.id", &plan.group).set("enable.auto.commit", "false").set("auto.offset.reset", "earliest");
    config.set("fetch.queue.backoff.ms", "5").set("queued.max.messages.kbytes", "4096").set("check.crcs", "true");
    let consumer: BaseConsumer = config.set("fetch.max.bytes", "1048576").create().unwrap();
    let mut config = broker::client(&plan.brokers);
    config.set("transactional.id", &plan.group).set("linger.ms", "50").set("delivery.report.only.error", "true");
    let producer: BaseProducer = config.set("partitioner", "murmur2_random").create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    consumer.subscribe(&[&plan.proposals]).unwrap();
    eprintln!("INFO ready");

    let mut outputs: Vec<_> = plan
        .outputs
        .iter()
        .map(|it| (format!("{}{}", plan.prefix, it.topic), vec![b'x'; it.mean_bytes], it, 0.0))
        .collect();
    loop {
        let Some(first) = consumer.poll(PATIENCE) else { continue };
        producer.begin_transaction().unwrap();
        let mut next = std::collections::BTreeMap::new();
        for message in [first].into_iter().chain(std::iter::from_fn(|| consumer.poll(Duration::ZERO))).take(BATCH) {
            let message = message.unwrap();
            next.insert((plan.proposals.clone(), message.partition()), Offset::Offset(message.offset() + 1));
            let key = &message.key().unwrap()[..36];
            for (topic, value, output, owed) in &mut outputs {
                *owed += output.per_proposal;
                if *owed >= 1.0 {
                    *owed -= 1.0;
                    let add = |all: OwnedHeaders, (key, value): &(String, _)| {
                        all.insert(Header { key, value: Some::<&Vec<u8>>(value) })
                    };
                    let headers =
                        (!output.headers.is_empty()).then(|| output.headers.iter().fold(OwnedHeaders::new(), add));
                    producer.send(BaseRecord { headers, ..BaseRecord::to(topic).key(key).payload(&*value) }).unwrap();
                }
            }
        }
        #[expect(unsafe_code, reason = "the safe flush sleeps 100 ms, which would make the floor look high")]
        // SAFETY: the producer is live for the call.
        unsafe {
            rdkafka::bindings::rd_kafka_flush(producer.client().native_ptr(), 60_000)
        };
        let offsets = TopicPartitionList::from_topic_map(&next.into_iter().collect()).unwrap();
        producer.send_offsets_to_transaction(&offsets, &consumer.group_metadata().unwrap(), PATIENCE).unwrap();
        producer.commit_transaction(PATIENCE).unwrap();
    }
}
