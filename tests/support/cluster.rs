//! One test's own set of topics on a real broker.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::process::Command;
use std::time::Duration;

use futures_executor::block_on;
use rdkafka::admin::{
    AdminClient, AdminOptions, AlterConfig, NewPartitions, NewTopic, ResourceSpecifier, TopicReplication,
};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::Headers;
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use serde_json::Value;

use super::instance::Instance;
use super::records::with;
use super::{PATIENCE, Ran, binary, broker, gist, wait_for, wait_until};

pub const REQUESTED: &str = "escalation.requested";
pub const PROPOSALS: &str = "escalation.proposals";
pub const RESOLVED: &str = "escalation.resolved";
pub const COMMANDS: &str = "grant.commands";
pub const AUDIT: &str = "escalation.audit";
pub const DEAD_LETTERS: &str = "escalation.proposals.dlq";
pub const LEDGER: &str = "precedent.ledger";
pub const CONTROL: &str = "precedent.control";
pub const VERDICTS: &str = "verdicts";
pub const USES: &str = "grant.uses";
pub const SPENDS: &str = "precedent.spends";

pub const PARTITIONS: i32 = 3;

/// A committed record.
#[derive(Clone, Debug)]
pub struct Seen {
    pub partition: i32,
    pub offset: i64,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: BTreeMap<String, String>,
}

impl Seen {
    pub fn json(&self) -> Value {
        self.value.as_ref().map_or(Value::Null, |value| serde_json::from_slice(value).unwrap())
    }
}

pub struct Cluster {
    pub brokers: String,
    pub prefix: String,
    producer: FutureProducer,
    probe: BaseConsumer,
    admin: AdminClient<DefaultClientContext>,
    readers: RefCell<HashMap<String, Reader>>,
}

impl Cluster {
    /// All the topics, on the shared broker.
    pub fn new() -> Self {
        Self::bare(&broker::shared()).with_topics()
    }

    /// No topics yet, so that a test can make some its own way before [`Self::with_topics`].
    pub fn bare(brokers: &str) -> Self {
        let client = || broker::client(brokers);
        Self {
            brokers: brokers.to_owned(),
            prefix: format!("t{:08x}.", fastrand::u32(..)),
            producer: producer_config(brokers).create().unwrap(),
            probe: client().set("isolation.level", "read_uncommitted").create().unwrap(),
            admin: client().create().unwrap(),
            readers: RefCell::default(),
        }
    }

    pub fn with_topics(self) -> Self {
        let create = || self.cli(&["topics", "create", "--partitions", &PARTITIONS.to_string()]);
        // Under ZooKeeper, a deleted topic keeps its name for a moment.
        let ran = wait_for("a deletion to end", || Some(create()).filter(|ran| !ran.stderr.contains("Unknown topic")));
        assert!(ran.status < 2, "{ran:#?}");
        self
    }

    pub fn name(&self, topic: &str) -> String {
        format!("{}{topic}", self.prefix)
    }

    pub fn group(&self) -> String {
        self.name("precedent")
    }

    /// The binary, pointed at these topics.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = binary();
        command.args(args).env("PRECEDENT_BROKERS", &self.brokers).env("PRECEDENT_GROUP", self.group());
        command.env("PRECEDENT_TOPIC_PREFIX", &self.prefix).env("PRECEDENT_VERDICTS_TOPIC", VERDICTS);
        // Most tests ask as one agent, and far more often than an agent may.
        command.env("PRECEDENT_TRUST", "topic-acl").env("PRECEDENT_MAX_LIVE_GRANTS", "1000000");
        command
    }

    pub fn cli(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args), b"")
    }

    pub fn spawn(&self, args: &[&str]) -> Instance {
        Instance::spawn(self.command(&[&["run"], args].concat()))
    }

    /// An instance that is ready.
    #[track_caller]
    pub fn start(&self, args: &[&str]) -> Instance {
        let instance = self.spawn(args);
        instance.wait_ready();
        instance
    }

    /// Writes one record and waits for its acknowledgement. Returns its partition and offset.
    pub fn put(&self, topic: &str, partition: Option<i32>, key: Option<&str>, value: Option<&[u8]>) -> (i32, i64) {
        send(&self.producer, &self.name(topic), partition, key, value)
    }

    /// Writes many keyed records at once.
    pub fn put_all(&self, topic: &str, records: impl IntoIterator<Item = (String, Value)>) {
        let encode = |value: Value| (!value.is_null()).then(|| value.to_string().into_bytes());
        self.put_all_bytes(topic, records.into_iter().map(|(key, value)| (key, encode(value))));
    }

    pub fn put_all_bytes(&self, topic: &str, records: impl IntoIterator<Item = (String, Option<Vec<u8>>)>) {
        let topic = self.name(topic);
        let mut records = records.into_iter().peekable();
        while records.peek().is_some() {
            let queue = |(key, value): (String, Option<Vec<u8>>)| {
                let record = FutureRecord { payload: value.as_ref(), ..FutureRecord::to(&topic).key(&key) };
                self.producer.send_result(record).map_err(|(error, _)| error).unwrap()
            };
            let deliveries: Vec<_> = records.by_ref().take(20_000).map(queue).collect();
            deliveries.into_iter().for_each(|delivery| _ = block_on(delivery).unwrap().unwrap());
        }
    }

    /// Publishes an answer under its request id, in place of the last one.
    pub fn answer(&self, answer: &Value) {
        self.answer_as(answer["requestId"].as_str().unwrap(), answer);
    }

    pub fn answer_as(&self, key: &str, answer: &Value) {
        self.put(RESOLVED, None, Some(key), Some(answer.to_string().as_bytes()));
    }

    pub fn delete_answer(&self, key: &str) {
        self.put(RESOLVED, None, Some(key), None);
    }

    pub fn propose(&self, proposal: &Value) {
        self.put(PROPOSALS, None, Some(&proposal_key(proposal)), Some(proposal.to_string().as_bytes()));
    }

    pub fn propose_all(&self, proposals: impl IntoIterator<Item = Value>) {
        self.put_all(PROPOSALS, proposals.into_iter().map(|proposal| (proposal_key(&proposal), proposal)));
    }

    /// Proposes, and waits for the verdict. No other proposal may be under way.
    #[track_caller]
    pub fn verdict(&self, proposal: &Value) -> Value {
        let before = self.read(VERDICTS).len();
        self.propose(proposal);
        self.wait_for(VERDICTS, before + 1).swap_remove(before)
    }

    /// [`gist`] of [`Self::verdict`].
    #[track_caller]
    pub fn judge(&self, proposal: &Value) -> String {
        gist(&self.verdict(proposal))
    }

    /// Waits until a running instance has been through a full turn that began after this call.
    #[track_caller]
    pub fn turn(&self) {
        let uncited = with(super::records::ask("nothing").again(), "/citedRequestIds", Value::Array(vec![]));
        assert_eq!(self.judge(&uncited), "inadmissible no_precedent_cited");
    }

    /// Every record committed so far, in the order read. Waits for open transactions to end.
    #[track_caller]
    pub fn records(&self, topic: &str) -> Vec<Seen> {
        self.count(topic);
        self.readers.borrow()[topic].seen.clone()
    }

    /// How many [`Self::records`] there are.
    #[track_caller]
    pub fn count(&self, topic: &str) -> usize {
        let ends = self.ends(topic);
        let mut readers = self.readers.borrow_mut();
        let reader = readers.entry(topic.to_owned()).or_insert_with(|| Reader::new(&self.brokers));
        reader.read_to(&self.name(topic), &ends);
        reader.seen.len()
    }

    /// The same as JSON, with `null` for a tombstone.
    #[track_caller]
    pub fn read(&self, topic: &str) -> Vec<Value> {
        self.records(topic).iter().map(Seen::json).collect()
    }

    /// What a new reader would find, after whatever compaction has done.
    pub fn reread(&self, topic: &str) -> Vec<Seen> {
        self.readers.borrow_mut().remove(topic);
        self.records(topic)
    }

    /// Waits until the topic holds at least `count` records.
    #[track_caller]
    pub fn wait_for(&self, topic: &str, count: usize) -> Vec<Value> {
        wait_until(&format!("{count} records on {topic}"), || self.count(topic) >= count);
        self.read(topic)
    }

    /// The commands of one type.
    pub fn commands(&self, kind: &str) -> Vec<Value> {
        self.read(COMMANDS).into_iter().filter(|command| command["type"] == kind).collect()
    }

    #[track_caller]
    pub fn wait_commands(&self, kind: &str, count: usize) -> Vec<Value> {
        wait_for(&format!("{count} {kind} commands"), || Some(self.commands(kind)).filter(|found| found.len() >= count))
    }

    /// The high watermark of each partition.
    #[track_caller]
    pub fn ends(&self, topic: &str) -> Vec<i64> {
        let (name, timeout) = (self.name(topic), Duration::from_secs(5));
        wait_for(&format!("the ends of {name}"), || {
            let metadata = self.probe.fetch_metadata(Some(&name), timeout).ok()?;
            let partitions = Some(metadata.topics()[0].partitions().len() as i32).filter(|&count| count > 0)?;
            (0..partitions)
                .map(|partition| Some(self.probe.fetch_watermarks(&name, partition, timeout).ok()?.1))
                .collect()
        })
    }

    /// A producer with a transaction open.
    pub fn begin_transaction(&self) -> FutureProducer {
        let mut config = producer_config(&self.brokers);
        config.set("transactional.id", self.name(&format!("writer-{}", fastrand::u32(..))));
        let producer: FutureProducer = config.set("transaction.timeout.ms", "300000").create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer.begin_transaction().unwrap();
        producer
    }

    pub fn create_topic(&self, topic: &str, partitions: i32, settings: &[(&str, &str)]) {
        let name = self.name(topic);
        let new =
            NewTopic { config: settings.to_vec(), ..NewTopic::new(&name, partitions, TopicReplication::Fixed(1)) };
        wait_until("the topic to be created", || {
            block_on(self.admin.create_topics([&new], &options())).unwrap()[0].is_ok()
        });
    }

    /// Takes `&mut self` because our own clients remember the old topic and must be replaced.
    pub fn delete_topic(&mut self, topic: &str) {
        block_on(self.admin.delete_topics(&[&self.name(topic)], &options())).unwrap().remove(0).unwrap();
        // The controller answers first. Until the broker has heard, it would still take a record into the old topic.
        wait_until("the broker to drop the topic", || {
            let found = self.probe.fetch_metadata(Some(&self.name(topic)), Duration::from_secs(5));
            found.is_ok_and(|found| found.topics().iter().all(|it| it.partitions().is_empty()))
        });
        let fresh = Self::bare(&self.brokers);
        (self.producer, self.probe) = (fresh.producer, fresh.probe);
        self.readers.borrow_mut().remove(topic);
    }

    /// Replaces all of a topic's own settings.
    pub fn configure(&self, topic: &str, settings: &[(&str, &str)]) {
        assert!(self.try_to_configure(topic, settings), "the broker refused {settings:?}");
    }

    /// Returns whether the broker took the settings.
    pub fn try_to_configure(&self, topic: &str, settings: &[(&str, &str)]) -> bool {
        let name = self.name(topic);
        let change =
            AlterConfig { specifier: ResourceSpecifier::Topic(&name), entries: settings.iter().copied().collect() };
        block_on(self.admin.alter_configs([&change], &options())).unwrap().remove(0).is_ok()
    }

    pub fn add_partitions(&mut self, topic: &str, total: usize) {
        let name = self.name(topic);
        block_on(self.admin.create_partitions([&NewPartitions::new(&name, total)], &options()))
            .unwrap()
            .remove(0)
            .unwrap();
        wait_until("the new partitions", || self.ends(topic).len() == total);
        self.producer = producer_config(&self.brokers).create().unwrap();
    }

    /// Moves the start of a partition's log to `offset`.
    pub fn delete_records(&self, topic: &str, partition: i32, offset: i64) {
        let mut before = TopicPartitionList::new();
        before.add_partition_offset(&self.name(topic), partition, Offset::Offset(offset)).unwrap();
        block_on(self.admin.delete_records(&before, &options())).unwrap().elements()[0].error().unwrap();
    }

    /// Drops the group and its offsets, as their expiry would.
    pub fn delete_group(&self) {
        let group = self.group();
        wait_until("the group to go", || block_on(self.admin.delete_groups(&[&group], &options())).unwrap()[0].is_ok());
    }
}

fn options() -> AdminOptions {
    AdminOptions::new().operation_timeout(Some(Duration::from_secs(30)))
}

pub fn producer_config(brokers: &str) -> ClientConfig {
    let mut config = broker::client(brokers);
    config.set("enable.idempotence", "true").set("partitioner", "murmur2_random").set("linger.ms", "1");
    config.set("message.max.bytes", "8000000");
    config
}

pub fn send(
    producer: &FutureProducer,
    topic: &str,
    partition: Option<i32>,
    key: Option<&str>,
    value: Option<&[u8]>,
) -> (i32, i64) {
    let record = FutureRecord { topic, partition, key, payload: value, timestamp: None, headers: None };
    let delivery = block_on(producer.send_result(record).map_err(|(error, _)| error).unwrap()).unwrap();
    let delivery = delivery.map_err(|(error, _)| error).unwrap();
    (delivery.partition, delivery.offset)
}

/// The key that takes a proposal straight to its ledger's partition.
pub fn proposal_key(proposal: &Value) -> String {
    let text = |field: &str| proposal["request"][field].as_str().unwrap_or_default();
    format!("{}/{}", text("namespaceId"), text("id"))
}

struct Reader {
    consumer: BaseConsumer,
    partitions: usize,
    seen: Vec<Seen>,
}

impl Reader {
    fn new(brokers: &str) -> Self {
        let mut config = broker::client(brokers);
        config.set("group.id", "tests").set("enable.auto.commit", "false").set("isolation.level", "read_committed");
        config.set("fetch.wait.max.ms", "50").set("fetch.queue.backoff.ms", "10");
        Self { consumer: config.create().unwrap(), partitions: 0, seen: Vec::new() }
    }

    #[track_caller]
    fn read_to(&mut self, topic: &str, ends: &[i64]) {
        let mut added = TopicPartitionList::new();
        for partition in std::mem::replace(&mut self.partitions, ends.len())..ends.len() {
            added.add_partition_offset(topic, partition as i32, Offset::Beginning).unwrap();
        }
        self.consumer.incremental_assign(&added).unwrap();
        wait_until(&format!("{topic} to be read to its end"), || {
            while let Some(polled) = self.consumer.poll(Duration::from_millis(2)) {
                let message = match polled {
                    Ok(message) => message,
                    Err(KafkaError::MessageConsumption(_)) => continue,
                    Err(error) => panic!("{error}"),
                };
                let headers = message.headers().into_iter().flat_map(Headers::iter);
                self.seen.push(Seen {
                    partition: message.partition(),
                    offset: message.offset(),
                    key: message.key().map(<[u8]>::to_vec),
                    value: message.payload().map(<[u8]>::to_vec),
                    headers: headers
                        .map(|it| (it.key.into(), String::from_utf8_lossy(it.value.unwrap_or_default()).into()))
                        .collect(),
                });
            }
            let position = self.consumer.position().unwrap();
            position.elements().iter().all(|it| it.offset().to_raw().unwrap().max(0) >= ends[it.partition() as usize])
        });
    }
}
