//! The floor: a transactional copy with the service's client settings. It reads each proposal, decides nothing, and
//! writes records that `precedent` once wrote, as many for each proposal as it did.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, Headers, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

use crate::reading::scan;
use crate::support::PATIENCE;
use crate::support::cluster::{AUDIT, COMMANDS, Cluster, LEDGER};
use crate::tuning::{
    CONSUMING, EVERY_CLIENT, FETCHING, JOINING, MAX_BATCH_RECORDS, PRODUCING, TRANSACTING, settling_time,
};

/// Enough that no batch repeats a record, which would make it compress too well.
const SAMPLES: usize = 3 * MAX_BATCH_RECORDS;

/// What `precedent` wrote to one topic.
#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    topic: String,
    per_proposal: f64,
    samples: Vec<Sample>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Sample {
    key: Vec<u8>,
    value: Vec<u8>,
    headers: Vec<(String, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub brokers: String,
    pub group: String,
    pub proposals: String,
    pub prefix: String,
    pub outputs: Vec<Output>,
}

/// What `precedent` has written for this many proposals.
pub fn outputs(written: &Cluster, proposals: usize) -> Vec<Output> {
    let output = |topic: &str| {
        let (mut count, mut samples) = (0, Vec::new());
        scan(written, topic, |message| {
            // A fair sample of all partitions, whatever order they are read in.
            let slot = fastrand::usize(..=count);
            count += 1;
            if slot < SAMPLES {
                let headers = message.headers().into_iter().flat_map(Headers::iter);
                samples.push(Sample {
                    key: message.key().unwrap().into(),
                    value: message.payload().unwrap().into(),
                    headers: headers.map(|it| (it.key.into(), it.value.unwrap_or_default().into())).collect(),
                });
                if samples.len() > SAMPLES {
                    samples.swap_remove(slot);
                }
            }
        });
        Output { topic: topic.into(), per_proposal: count as f64 / proposals as f64, samples }
    };
    [COMMANDS, AUDIT, LEDGER].map(output).into()
}

pub fn run(plan: &Path) -> ! {
    let plan: Plan = postcard::from_bytes(&std::fs::read(plan).unwrap()).unwrap();
    let config = |settings: &[&[(&str, &str)]]| {
        let own = [("bootstrap.servers", &*plan.brokers)];
        let all = EVERY_CLIENT.iter().chain(settings.iter().copied().flatten()).chain(&own);
        all.map(|&(name, value)| (name.to_owned(), value.to_owned())).collect::<ClientConfig>()
    };
    let consumer: BaseConsumer =
        config(&[CONSUMING, FETCHING, JOINING, &[("group.id", &plan.group)]]).create().unwrap();
    let producer: BaseProducer =
        config(&[PRODUCING, TRANSACTING, &[("transactional.id", &plan.group)]]).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    consumer.subscribe(&[&plan.proposals]).unwrap();
    eprintln!("INFO ready");

    let mut outputs: Vec<_> =
        plan.outputs.iter().map(|it| (it, plan.prefix.clone() + &it.topic, it.samples.iter().cycle(), 0.0)).collect();
    loop {
        let Some(first) = consumer.poll(PATIENCE) else { continue };
        producer.begin_transaction().unwrap();
        let (mut next, rest) = (HashMap::new(), std::iter::from_fn(|| consumer.poll(Duration::ZERO)));
        let mut count = 0;
        for message in [first].into_iter().chain(rest).take(MAX_BATCH_RECORDS).map(Result::unwrap) {
            count += 1;
            next.insert(message.partition(), message.offset() + 1);
            for (output, topic, samples, owed) in &mut outputs {
                *owed += output.per_proposal;
                while *owed >= 1.0 {
                    *owed -= 1.0;
                    // The proposal's timestamp lets the latency benchmark tell whose record it is.
                    let timestamp = message.timestamp().to_millis();
                    producer.send(BaseRecord { timestamp, ..samples.next().unwrap().to(topic) }).unwrap();
                }
            }
        }
        #[expect(unsafe_code, reason = "the safe flush sleeps 100 ms, which would make the floor look high")]
        // SAFETY: the producer is live for the call.
        unsafe {
            rdkafka::bindings::rd_kafka_flush(producer.client().native_ptr(), 60_000)
        };
        let mut offsets = TopicPartitionList::new();
        for (partition, offset) in next {
            offsets.add_partition_offset(&plan.proposals, partition, Offset::Offset(offset)).unwrap();
        }
        producer.send_offsets_to_transaction(&offsets, &consumer.group_metadata().unwrap(), PATIENCE).unwrap();
        producer.commit_transaction(PATIENCE).unwrap();
        std::thread::sleep(settling_time(count));
    }
}

impl Sample {
    fn to<'a>(&'a self, topic: &'a str) -> BaseRecord<'a, [u8], [u8]> {
        let add = |all: OwnedHeaders, (key, value): &(String, Vec<u8>)| all.insert(Header { key, value: Some(value) });
        let headers = (!self.headers.is_empty())
            .then(|| self.headers.iter().fold(OwnedHeaders::new_with_capacity(self.headers.len()), add));
        BaseRecord { headers, ..BaseRecord::to(topic).key(&*self.key).payload(&*self.value) }
    }
}
