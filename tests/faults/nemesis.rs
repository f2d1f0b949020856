//! The faults. Sleeps here are how long a fault lasts, not waits for a result.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rdkafka::producer::Producer;
use tempfile::NamedTempFile;

use crate::support::broker::PrivateBroker;
use crate::support::cluster::{Cluster, RESOLVED, send};
use crate::support::instance::Instance;
use crate::support::proxy::{END_TXN, Fate, Proxy};
use crate::support::{PATIENCE, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    Freeze,
    Replace,
    CutOff,
    LoseCommitReply,
    RestartBroker,
    /// Hides every later answer from `read_committed` readers, so that replicas fall behind.
    OpenTransaction,
}

pub struct Nemesis<'a> {
    members: Vec<(Instance, Proxy)>,
    cluster: &'a Cluster,
    broker: PrivateBroker,
    config: NamedTempFile,
    rng: Rng,
    began: Instant,
    /// Dealt like cards, so that seven faults are one of each kind.
    deck: Vec<Fault>,
    struck: BTreeMap<Fault, usize>,
}

impl<'a> Nemesis<'a> {
    pub fn new(cluster: &'a Cluster, broker: PrivateBroker, seed: u64) -> Self {
        let config = NamedTempFile::new().unwrap();
        // The load deletes answers freely, and no operator is at hand.
        std::fs::write(&config, "[undo]\nmax_deletions = 1000000\n").unwrap();
        let mut nemesis = Self {
            members: vec![],
            cluster,
            broker,
            config,
            rng: Rng::with_seed(seed),
            began: Instant::now(),
            deck: vec![],
            struck: BTreeMap::new(),
        };
        nemesis.members = (0..3).map(|_| nemesis.recruit()).collect();
        nemesis.members.iter().for_each(|(instance, _)| instance.wait_ready());
        nemesis
    }

    pub fn struck(&self) -> &BTreeMap<Fault, usize> {
        &self.struck
    }

    /// One fault, begun while decisions are being made and undone before this returns.
    pub fn strike(&mut self) {
        use Fault::*;
        self.wait_for_progress();
        if self.deck.is_empty() {
            self.deck = vec![Kill, Freeze, Replace, CutOff, LoseCommitReply, RestartBroker, OpenTransaction];
            self.rng.shuffle(&mut self.deck);
        }
        let (fault, victim) = (self.deck.pop().unwrap(), self.rng.usize(..self.members.len()));
        // Either side of the transaction and session time-outs.
        let lasts = Duration::from_millis(self.rng.u64(200..8000));
        *self.struck.entry(fault).or_default() += 1;
        println!("{:>4} s  {fault:?}", self.began.elapsed().as_secs());
        let (instance, proxy) = &mut self.members[victim];
        match fault {
            Kill => {
                instance.kill();
                std::thread::sleep(lasts / 4);
                instance.respawn();
            }
            Freeze => {
                instance.signal("STOP");
                std::thread::sleep(lasts);
                instance.signal("CONT");
            }
            Replace => {
                instance.stop();
                std::thread::sleep(lasts / 4);
                self.members[victim] = self.recruit();
            }
            CutOff | LoseCommitReply => {
                if fault == CutOff {
                    proxy.set(|_, _| Fate::Cut)
                } else {
                    proxy.on(END_TXN, Fate::LoseReply)
                }
                std::thread::sleep(lasts);
                proxy.heal();
            }
            RestartBroker => self.broker.restart(),
            OpenTransaction => {
                let writer = self.cluster.begin_transaction();
                for partition in 0..self.cluster.ends(RESOLVED).len() as i32 {
                    send(&writer, &self.cluster.name(RESOLVED), Some(partition), Some("aborted"), None);
                }
                std::thread::sleep(lasts);
                writer.abort_transaction(PATIENCE).unwrap();
            }
        }
    }

    fn recruit(&self) -> (Instance, Proxy) {
        let proxy = Proxy::to(&self.cluster.brokers);
        (self.cluster.spawn(&["--brokers", &proxy.address(), "--config", self.config.path().to_str().unwrap()]), proxy)
    }

    fn wait_for_progress(&mut self) {
        let judged =
            |members: &[(Instance, Proxy)]| members.iter().map(|(it, _)| it.metric("verdicts_total")).sum::<f64>();
        let (before, began) = (judged(&self.members), Instant::now());
        let calm = Duration::from_millis(self.rng.u64(..1500));
        wait_until("decisions to go on", || {
            self.members
                .iter_mut()
                .for_each(|(instance, _)| assert_eq!(instance.exited(), None, "an instance gave up"));
            began.elapsed() > calm && judged(&self.members) > before
        });
    }
}
