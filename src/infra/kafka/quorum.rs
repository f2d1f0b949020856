//! Which brokers the probe asks.
//!
//! Left to itself, librdkafka asks a random broker, so one that is frozen or out of reach would stall us though it
//! holds nothing of ours. And a broker that is cut off from the controller still says that it leads its partitions,
//! so one broker's answer is not enough.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::native::{AdminReply, Description, Requests};
use crate::infra::fault::{Fault, Stall};

/// How long the usual brokers get, before all the others are asked too.
const HEAD_START: Duration = Duration::from_millis(300);

/// The brokers to ask, with those that last answered first.
#[derive(Default)]
pub(super) struct BrokerQuorum(Vec<i32>);

/// One broker's description of some topics, or why it has none.
type View = Result<Vec<Description>, Fault>;

impl BrokerQuorum {
    pub fn first(&self) -> Option<i32> {
        self.0.first().copied()
    }

    /// Adds brokers, behind those that it has.
    pub fn extend(&mut self, brokers: impl IntoIterator<Item = i32>) {
        for broker in brokers {
            if !self.0.contains(&broker) {
                self.0.push(broker);
            }
        }
    }

    /// The first answer that any broker gives.
    pub fn ask_one<T>(
        &mut self,
        requests: &Requests,
        send: impl Fn(i32) -> Result<(), Fault>,
        read: impl Fn(&AdminReply) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut answers = self.gather(requests, 1, send, read, |_| true)?;
        answers.pop().ok_or_else(|| Stall::Broker.because("timed out"))?
    }

    /// A description on which two brokers agree, or `None` if they differ. One broker will do if it alone is in sync.
    ///
    /// With three replicas and two in sync, one of any two has acknowledged the latest write, and so knows its leader.
    pub fn describe(&mut self, requests: &Requests, names: &[&str]) -> Result<Option<Vec<Description>>, Fault> {
        let is_enough = |views: &[View]| match views {
            [Ok(only)] => in_sync(only).len() < 2,
            _ => true,
        };
        let mut views = self.gather(
            requests,
            2,
            |broker| requests.describe_topics(broker, names),
            |reply| reply.topics(),
            is_enough,
        )?;
        let agreed = views.pop().ok_or_else(|| Stall::Broker.because("timed out"))??;
        let mut trusted = in_sync(&agreed);
        let mut differ = false;
        for other in views.into_iter().flatten() {
            // A broker that was cut off is out of sync in the other's view, and is not asked first again.
            trusted = &trusted & &in_sync(&other);
            differ |=
                !agreed.iter().all(|it| other.iter().any(|its| its.topic == it.topic && its.leaders == it.leaders));
        }
        self.extend(in_sync(&agreed));
        self.0.sort_by_key(|broker| !trusted.contains(broker));
        Ok((!differ).then_some(agreed))
    }

    /// Asks `usual` brokers, and all the rest if those are slow or not enough.
    fn gather<T>(
        &mut self,
        requests: &Requests,
        usual: usize,
        send: impl Fn(i32) -> Result<(), Fault>,
        read: impl Fn(&AdminReply) -> Result<T, Fault>,
        is_enough: impl Fn(&[Result<T, Fault>]) -> bool,
    ) -> Result<Vec<Result<T, Fault>>, Fault> {
        let mut answers = Vec::new();
        let mut answered = Vec::new();
        let mut awaited = 0;
        let mut failure = Stall::Broker.because("timed out");
        let brokers = self.0.clone();
        let (first, rest) = brokers.split_at(usual.min(brokers.len()));
        for (brokers, until) in [(first, Instant::now() + HEAD_START), (rest, requests.deadline())] {
            brokers.iter().try_for_each(|&broker| send(broker))?;
            awaited += brokers.len();
            while awaited > 0
                && let Some(reply) = requests.reply(until)
            {
                awaited -= 1;
                match read(&reply) {
                    Err(fault @ Fault::Wait(Stall::Broker, _)) => failure = fault,
                    answer => {
                        answers.push(answer);
                        answered.push(reply.broker());
                        if is_enough(&answers) {
                            self.0.sort_by_key(|broker| !answered.contains(broker));
                            return Ok(answers);
                        }
                    }
                }
            }
        }
        // The cluster may have other brokers by now.
        self.0.clear();
        Err(failure)
    }
}

fn in_sync(topics: &[Description]) -> BTreeSet<i32> {
    topics.iter().flat_map(|topic| &topic.in_sync).copied().collect()
}
