//! `precedent match`: bare requests in, proposals out. It is a process of its own, and decides nothing.
//!
//! A request's offset is committed only once its proposals are acknowledged, so a crash repeats some and loses
//! none. That needs no transaction: an escalation gets one decision, however often it is proposed.

mod batch;
mod metrics;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use batch::Batch;
use metrics::MatchMetrics;

use crate::infra::clock::now;
use crate::infra::codec::Codec;
use crate::infra::config::{Config, RulesSource};
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, Inbox, Probe, TopicTracker, Topics, Writer};
use crate::infra::matchers::MatcherSet;
use crate::infra::store::Replica;
use crate::infra::telemetry::Telemetry;
use crate::infra::worker::{self, PROVE_EVERY, Pace, READ_BUDGET, REPORT_EVERY, ReplicaGauges, Signals, Worker};

const IDLE_WAIT: Duration = Duration::from_millis(100);
/// How long one turn may spend matching, before it publishes and goes back to serve the group.
const MATCH_BUDGET: Duration = Duration::from_millis(250);

/// Runs `matchers` on this thread, in the consumer group of `config`, until told to stop or a fault needs an operator.
pub fn run_matchers(
    config: &Config,
    matchers: MatcherSet,
    telemetry: &Telemetry,
    signals: &Signals,
) -> Result<(), Fault> {
    worker::run(Proposer::new(config, matchers, telemetry)?, telemetry, signals)
}

struct Proposer<'a> {
    topics: &'a Topics,
    telemetry: &'a Telemetry,
    metrics: MatchMetrics,
    connection: Connection,
    matchers: MatcherSet,
    rules: RulesSource,
    codec: Codec,
    probe: Probe,
    replica: Replica,
    /// `None` until the replica is first fresh, so that a cold instance takes no one's partitions.
    inbox: Option<Inbox>,
    /// With the largest record that its topics take.
    writer: Option<(Writer, usize)>,
    /// Proposals that Kafka has not acknowledged. They are sent again, so that a program is asked only once.
    unsent: Option<Batch<'a>>,
    gauges: ReplicaGauges,
    next_full_turn: Instant,
    next_report: Instant,
}

impl Worker for Proposer<'_> {
    fn turn(&mut self, signals: &Signals) -> Result<Pace, Fault> {
        self.housekeep(signals)?;
        let wait = if self.has_work() { Duration::ZERO } else { IDLE_WAIT };
        if let Some(inbox) = &mut self.inbox {
            inbox.poll(wait)?;
        }
        if !self.has_work() {
            return Ok(Pace::Idle);
        }
        // Until this turn succeeds, the next one is due too.
        self.next_full_turn = Instant::now();
        let max_bytes = self.connect()?;
        let batch = match self.unsent.take().filter(|unsent| unsent.max_bytes == max_bytes) {
            Some(unsent) => unsent,
            None => self.match_batch(max_bytes)?,
        };
        if let Some((writer, _)) = &self.writer
            && let Err(fault) = batch.publish(writer)
        {
            self.writer = None;
            self.unsent = Some(batch);
            return Err(Stall::Broker.because(fault));
        }
        batch.report(&self.metrics);
        if let Some(inbox) = &mut self.inbox {
            inbox.commit(&batch.offsets);
        }
        self.next_full_turn = Instant::now() + PROVE_EVERY;
        Ok(Pace::Current)
    }

    fn inbox(&self) -> Option<&Inbox> {
        self.inbox.as_ref()
    }

    fn close(self) -> Result<(), Fault> {
        self.replica.close()
    }
}

impl<'a> Proposer<'a> {
    fn new(config: &'a Config, matchers: MatcherSet, telemetry: &'a Telemetry) -> Result<Self, Fault> {
        let (connection, topics) = (config.connection()?, &config.topics);
        if topics.iter().any(|(_, name)| name == topics.requested) {
            return Err(Fault::Stop(format!("the topic {} is given two jobs; each needs its own", topics.requested)));
        }
        let metrics = MatchMetrics::register(&telemetry.metrics, &matchers.names());
        Ok(Self {
            metrics: metrics.map_err(|error| Fault::Stop(format!("can't set up the metrics: {error}")))?,
            rules: RulesSource::watch(&config.authority)?,
            codec: config.codec()?.without_blocking(),
            probe: Probe::new(&connection)?,
            replica: Replica::open(&config.state_dir, &connection, &topics.resolved)?,
            inbox: None,
            writer: None,
            unsent: None,
            gauges: ReplicaGauges::default(),
            next_full_turn: Instant::now(),
            next_report: Instant::now(),
            topics,
            telemetry,
            connection,
            matchers,
        })
    }

    fn has_work(&self) -> bool {
        Instant::now() >= self.next_full_turn || self.inbox.as_ref().is_some_and(|inbox| !inbox.is_empty())
    }

    /// Makes sure of a writer, and returns the largest record that it may be given.
    fn connect(&mut self) -> Result<usize, Fault> {
        if let Some((_, max_bytes)) = self.writer {
            return Ok(max_bytes);
        }
        let Topics { requested, proposals, dead_letters, .. } = self.topics;
        self.probe.describe([requested])?;
        let max_bytes = self.probe.largest_record(&[proposals, dead_letters])?;
        self.writer = Some((Writer::within(&self.connection, max_bytes)?, max_bytes));
        Ok(max_bytes)
    }

    /// Reads towards ends that cover the inbox's batch, so that a proposal rests on every answer before its request.
    fn make_fresh(&mut self) -> Result<(), Fault> {
        if let Some(inbox) = &mut self.inbox
            && !self.replica.tracker.is_catching_up()
        {
            inbox.seal();
        }
        TopicTracker::describe_all(&self.probe, [&mut self.replica.tracker])?;
        TopicTracker::ask_ends(&self.probe, [&mut self.replica.tracker])?;
        self.replica.catch_up(&self.probe, &self.codec, READ_BUDGET, &self.telemetry.metrics)?;
        self.replica.compact()
    }

    fn match_batch(&mut self, max_bytes: usize) -> Result<Batch<'a>, Fault> {
        self.make_fresh()?;
        let inbox = match &mut self.inbox {
            Some(inbox) => inbox,
            None => self.inbox.insert(Inbox::join(&self.connection, &self.topics.requested, None)?),
        };
        if !inbox.has_joined() {
            return Err(Stall::Group.because("joining the consumer group"));
        }
        let (answers, rules) = (self.replica.answers(), self.rules.current());
        let began = Instant::now();
        let oldest = rules.fresh_from(now());
        let mut batch = Batch::new(self.topics, max_bytes);
        for record in inbox.batch().take_while(|_| began.elapsed() < MATCH_BUDGET) {
            let added = self.codec.request(record).and_then(|request| {
                match request {
                    Err(invalid) => batch.add_dead_letter(record, &invalid),
                    Ok(request) if request.requested_at < oldest => batch.add_stale(record),
                    Ok(request) => batch.add(record, self.matchers.propose(&request, answers, rules), &self.codec)?,
                }
                Ok(())
            });
            match added {
                // What came before it is published, and the wait is met again in the next turn.
                Err(Fault::Wait(..)) if !batch.offsets.is_empty() => break,
                added => added?,
            }
        }
        Ok(batch)
    }

    fn housekeep(&mut self, signals: &Signals) -> Result<(), Fault> {
        self.replica.save_now_and_then()?;
        let is_signalled = signals.reload.swap(false, Ordering::Relaxed);
        if is_signalled || Instant::now() >= self.next_report {
            self.next_report = Instant::now() + REPORT_EVERY;
            self.rules.reload(is_signalled);
            let metrics = &self.telemetry.metrics;
            self.gauges.report(&mut self.replica, &self.topics.resolved, metrics);
            if let Some(inbox) = &self.inbox {
                metrics.assigned_partitions.set(inbox.owned().len() as i64);
                self.metrics.request_lag.set(inbox.lag());
            }
        }
        Ok(())
    }
}
