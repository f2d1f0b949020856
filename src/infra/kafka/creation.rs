//! Creating the topics.

use std::time::{Duration, Instant};

use rdkafka::types::RDKafkaErrorCode::{InvalidConfig, PolicyViolation, TopicAlreadyExists};

use super::native::{NewTopic, Rejection};
use super::topics::SAFE_REPLICAS;
use super::{Probe, Topic, Topics};
use crate::infra::fault::{Fault, Stall};
use crate::infra::terminal::printable;

/// Kafka's default, which some managed clusters enforce and let nobody state.
const CLEAN_ELECTIONS: (&str, &str) = ("unclean.leader.election.enable", "false");

/// How long the brokers may take over one new topic. Each partition is a few files on a disk that may be busy.
const BROKERS_TIMEOUT: Duration = Duration::from_secs(90);

/// What [`create_topics`] did about one topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Created {
    pub topic: Topic,
    pub name: String,
    /// False if it was there already, and was left as it was.
    pub new: bool,
    /// A setting that it was made without, and why.
    pub note: Option<String>,
}

/// Creates each missing topic. `replicas` of `None` is three, or one for each broker if there are fewer.
pub fn create_topics(
    probe: &Probe,
    topics: &Topics,
    partitions: i32,
    replicas: Option<i32>,
) -> Result<Vec<Created>, Fault> {
    // Each ledger partition belongs to the proposals partition with its number.
    let paired = match probe.describe([&topics.proposals]) {
        Ok([existing]) => existing.partitions,
        Err(Fault::Wait(Stall::Topic, _)) => partitions,
        Err(fault) => return Err(fault),
    };
    let replicas = replicas.unwrap_or(probe.find_brokers(&topics.proposals)?.min(SAFE_REPLICAS) as i32);
    let create = |(topic, name): (Topic, &str)| {
        let partitions = match topic {
            Topic::Ledger => paired,
            Topic::Control | Topic::DeadLetters | Topic::Spends => 1,
            _ => partitions,
        };
        let mut settings = [topic.settings(), &[CLEAN_ELECTIONS]].concat();
        if replicas >= SAFE_REPLICAS as i32 {
            settings.push(("min.insync.replicas", "2"));
        }
        create(probe, topic, NewTopic { name, partitions, replicas, settings })
    };
    let created = topics.all().map(create).collect::<Result<Vec<_>, _>>()?;
    for topic in created.iter().filter(|it| it.new) {
        wait_for_brokers(probe, &topic.name)?;
    }
    Ok(created)
}

/// The controller answers before the brokers have made the partitions, and the next command would ask a broker.
fn wait_for_brokers(probe: &Probe, name: &str) -> Result<(), Fault> {
    let began = Instant::now();
    loop {
        match probe.describe([name]) {
            Ok(_) => return Ok(()),
            Err(Fault::Wait(..)) if began.elapsed() < BROKERS_TIMEOUT => std::thread::sleep(Duration::from_millis(50)),
            Err(fault) => return Err(Fault::Stop(format!("created {name}, but no broker shows it yet: {fault}"))),
        }
    }
}

fn create(probe: &Probe, topic: Topic, mut wanted: NewTopic) -> Result<Created, Fault> {
    let mut answer = probe.create(&wanted)?;
    let mut note = None;
    if let Err(Rejection { code: PolicyViolation | InvalidConfig, reason }) = &answer {
        note = Some(format!("made without {}, as the cluster refused it: {reason}", CLEAN_ELECTIONS.0));
        wanted.settings.retain(|setting| *setting != CLEAN_ELECTIONS);
        answer = probe.create(&wanted)?;
    }
    let name = wanted.name.to_owned();
    match answer {
        Ok(()) => Ok(Created { topic, name, new: true, note }),
        Err(Rejection { code: TopicAlreadyExists, .. }) => Ok(Created { topic, name, new: false, note: None }),
        Err(Rejection { code, reason }) => {
            Err(Fault::Stop(format!("can't create {name}: {code}: {}", printable(&reason))))
        }
    }
}
