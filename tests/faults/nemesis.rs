//! The faults. Sleeps here are how long a fault lasts, not waits for a result.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rdkafka::producer::Producer;

use crate::counts::MAX_LIVE_GRANTS;
use crate::gates::Gates;
use crate::load::Pace;
use crate::operator::Operator;
use crate::support::broker::set_quota;
use crate::support::brokers::Brokers;
use crate::support::cluster::{Cluster, RESOLVED, send};
use crate::support::instance::Instance;
use crate::support::proxy::{END_TXN, Fate, Proxy};
use crate::support::{PATIENCE, wait_until};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Fault {
    Kill,
    Freeze,
    Replace,
    CutOff,
    LoseCommitReply,
    /// Hides every later answer from `read_committed` readers, so that replicas fall behind.
    OpenTransaction,
    KillBroker,
    FreezeBroker,
    RollingRestart,
    Election,
    Quota,
    Rollback,
}

pub const FAULTS: &[Fault] = <Fault as strum::VariantArray>::VARIANTS;

/// The gates must have allowed this many more before the next fault, so that it meets calls that are going well.
const CALLS_BETWEEN_FAULTS: usize = 3;

pub struct Nemesis<'a> {
    members: Vec<(Instance, Proxy)>,
    cluster: &'a Cluster,
    brokers: Brokers,
    pace: &'a Pace,
    pub operator: Operator,
    rng: Rng,
    began: Instant,
    /// Dealt like cards, so that every kind comes before any comes again.
    deck: Vec<Fault>,
    struck: BTreeMap<Fault, usize>,
}

impl<'a> Nemesis<'a> {
    pub fn new(cluster: &'a Cluster, brokers: Brokers, pace: &'a Pace, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut nemesis = Self {
            members: vec![],
            cluster,
            brokers,
            pace,
            operator: Operator::new(&mut rng),
            rng,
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

    /// One fault, begun while decisions are being made and undone before this returns. The gates meet one meanwhile.
    pub fn strike(&mut self, gates: &mut Gates) {
        self.wait_for_progress(gates);
        if self.deck.is_empty() {
            self.deck = FAULTS.into();
            self.rng.shuffle(&mut self.deck);
        }
        let (fault, victim) = (self.deck.pop().unwrap(), self.rng.usize(..self.members.len()));
        // Either side of the session time-out.
        let lasts = Duration::from_millis(self.rng.u64(200..8000));
        *self.struck.entry(fault).or_default() += 1;
        println!("{:>4} s  {fault:?}", self.began.elapsed().as_secs());
        self.operator.change_policy(&mut self.rng, self.pace.questions.load(Ordering::SeqCst));
        self.pace.faults_begun.fetch_add(1, Ordering::SeqCst);
        std::thread::scope(|scope| {
            scope.spawn(|| gates.strike(lasts));
            self.inflict(fault, victim, lasts);
        });
    }

    fn inflict(&mut self, fault: Fault, victim: usize, lasts: Duration) {
        use Fault::*;
        if matches!(fault, KillBroker | FreezeBroker | RollingRestart | Election) {
            // Two replicas in sync are the least that takes a write.
            self.brokers.wait_in_sync();
        }
        let ((instance, proxy), broker) = (&mut self.members[victim], &mut self.brokers.nodes[victim]);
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
            OpenTransaction => {
                let writer = self.cluster.begin_transaction();
                for partition in 0..self.cluster.ends(RESOLVED).len() as i32 {
                    send(&writer, &self.cluster.name(RESOLVED), Some(partition), Some("aborted"), None);
                }
                std::thread::sleep(lasts);
                writer.abort_transaction(PATIENCE).unwrap();
            }
            KillBroker => {
                broker.kill();
                std::thread::sleep(lasts);
                broker.restart();
            }
            FreezeBroker => {
                broker.signal("STOP");
                // Either side of the 9 seconds after which Kafka moves its partitions.
                std::thread::sleep(lasts * 2 + Duration::from_secs(3));
                broker.signal("CONT");
            }
            RollingRestart => (0..3).for_each(|node| self.restart_gently(node)),
            Election => {
                if self.brokers.all_leaders_are_preferred() {
                    // Gives the election something to move.
                    self.restart_gently(victim);
                }
                self.brokers.elect();
            }
            Quota => {
                set_quota(&self.cluster.brokers, "precedent", Some(20_000));
                std::thread::sleep(lasts + Duration::from_secs(5));
                set_quota(&self.cluster.brokers, "precedent", None);
            }
            Rollback => {
                self.operator.roll_back(self.cluster);
                self.pace.rollbacks_done.fetch_add(1, Ordering::SeqCst);
            }
        }
    }

    fn restart_gently(&mut self, node: usize) {
        self.brokers.nodes[node].stop();
        self.brokers.nodes[node].restart();
        self.brokers.wait_in_sync();
    }

    fn recruit(&self) -> (Instance, Proxy) {
        let proxy = Proxy::to(&self.cluster.brokers);
        let (address, limit) = (proxy.address(), MAX_LIVE_GRANTS.to_string());
        let own = ["--brokers", &address, "--max-live-grants", &limit];
        let args: Vec<_> = self.operator.args.iter().map(String::as_str).chain(own).collect();
        (self.cluster.spawn(&args), proxy)
    }

    fn wait_for_progress(&mut self, gates: &mut Gates) {
        let judged =
            |members: &[(Instance, Proxy)]| members.iter().map(|(it, _)| it.metric("verdicts_total")).sum::<f64>();
        let (before, began) = (judged(&self.members), Instant::now());
        let allowed = || self.pace.calls_allowed.load(Ordering::SeqCst);
        let enough = allowed() + CALLS_BETWEEN_FAULTS;
        wait_until("calls to be allowed", || {
            gates.keep_running();
            self.members.iter_mut().for_each(|(instance, _)| instance.keep_running());
            allowed() >= enough
        });
        let calm = Duration::from_millis(self.rng.u64(..1500));
        wait_until("decisions to go on", || began.elapsed() > calm && judged(&self.members) > before);
    }
}
