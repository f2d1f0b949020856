//! One turn of the loop: it gathers the engine's inputs, and commits what the engine plans.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use precedent::engine::{CommitOutcome, Engine, Inputs};

use super::batch_size::BatchSize;
use super::decoding::decode_batch;
use super::freshness::{MayDecide, Sources};
use super::gauges::LedgerGauges;
use super::layout::{self, Agreed, Agreement};
use super::outbox::Outbox;
use super::planning::{plan_decisions, plan_undoing};
use super::retention::Retention;
use super::transaction::Transactions;
use crate::infra::codec::Codec;
use crate::infra::config::{Config, RulesSource};
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Aborted, BrokerClock, Connection, Inbox, risky_settings};
use crate::infra::store::{Restorer, check_control_readable, scratch_fault};
use crate::infra::telemetry::Telemetry;
use crate::infra::worker::{PROVE_EVERY, Pace, READ_BUDGET, REPORT_EVERY, ReplicaGauges, Signals, Worker};

/// How long an idle turn waits for a proposal, and so how soon a changed answer is noticed.
const IDLE_WAIT: Duration = Duration::from_millis(20);
const RELOAD_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Processor {
    config: Config,
    connection: Connection,
    telemetry: Arc<Telemetry>,
    rules: RulesSource,
    codec: Codec,
    sources: Sources,
    /// `None` until the replica is first fresh, so that a cold instance takes no one's partitions.
    inbox: Option<Inbox>,
    clock: BrokerClock,
    agreement: Agreement,
    retention: Retention,
    restorer: Restorer,
    transactions: Transactions,
    engine: Engine,
    undoing_size: BatchSize,
    deciding_size: BatchSize,
    replica_gauges: ReplicaGauges,
    ledger_gauges: LedgerGauges,
    topics_checked: bool,
    control_seen: u64,
    next_full_turn: Instant,
    next_reload: Instant,
    next_report: Instant,
}

impl Processor {
    pub fn new(config: &Config, telemetry: Arc<Telemetry>) -> Result<Self, Fault> {
        let connection = config.connection()?;
        Ok(Self {
            rules: RulesSource::watch(&config.authority)?,
            codec: config.codec()?.without_blocking(),
            sources: Sources::open(config, &connection)?,
            inbox: None,
            clock: BrokerClock::new(&connection, &config.topics.control),
            agreement: Agreement::default(),
            retention: Retention::default(),
            restorer: Restorer::new(&connection, &config.topics.ledger, &config.state_dir),
            transactions: Transactions::new(&connection, &config.topics)?,
            engine: Engine::new(config.undo.max_deletions),
            undoing_size: BatchSize::default(),
            deciding_size: BatchSize::default(),
            replica_gauges: ReplicaGauges::default(),
            ledger_gauges: LedgerGauges::default(),
            topics_checked: false,
            control_seen: 0,
            next_full_turn: Instant::now(),
            next_reload: Instant::now(),
            next_report: Instant::now(),
            config: config.clone(),
            connection,
            telemetry,
        })
    }
}

impl Worker for Processor {
    fn turn(&mut self, signals: &Signals) -> Result<Pace, Fault> {
        self.housekeep(signals)?;
        self.transactions.wait_for_last_commit();
        self.receive(if self.has_work() { Duration::ZERO } else { IDLE_WAIT })?;
        if !self.has_work() {
            return Ok(Pace::Idle);
        }
        // Until this turn succeeds, the next one is due too.
        self.next_full_turn = Instant::now();
        self.check_topics()?;
        self.check_clock()?;

        // Each of these waits stops proposals, and lets undoing go on where it can.
        let fresh = self.make_fresh()?;
        let layout = self.agreement.reach(&self.sources, &self.connection, &self.config.topics)?;
        let ledgers_before = self.engine.ledgers().count();
        let restored = unless_stopped(self.take_up_partitions(&layout))?;
        if self.engine.ledgers().count() > ledgers_before {
            // The last owner may have decided on answers beyond the ends that we have.
            self.sources.ask_again();
            return restored.map(|()| Pace::Idle);
        }
        let control = &self.sources.control;
        let remembered =
            self.engine.ledgers().try_for_each(|(_, ledger)| layout::check_remembered(ledger, control, &layout));
        let remembered = unless_stopped(remembered.and(check_control_readable(control)))?;
        let kept = unless_stopped(self.retention.check(&self.sources.probe, &self.config.topics))?;

        self.undo_then_decide(&layout, fresh.and(restored).and(remembered).and(kept))?;
        if self.engine.has_recorded_deletions() {
            self.sources.replica.compact()?;
        }
        self.next_full_turn = Instant::now() + PROVE_EVERY;
        Ok(Pace::Current)
    }

    fn inbox(&self) -> Option<&Inbox> {
        self.inbox.as_ref()
    }

    fn close(self) -> Result<(), Fault> {
        self.sources.replica.close()
    }
}

impl Processor {
    fn has_work(&self) -> bool {
        Instant::now() >= self.next_full_turn
            || self.inbox.as_ref().is_some_and(|inbox| !inbox.is_empty())
            || self.sources.replica.answers().has_changes()
            || self.sources.control.revision() != self.control_seen
            || self.engine.has_work()
    }

    fn receive(&mut self, wait: Duration) -> Result<(), Fault> {
        if let Some(inbox) = &mut self.inbox {
            inbox.poll(wait)?;
            let revoked = inbox.take_revoked();
            self.transactions.follow_group(inbox.owned(), &revoked);
            self.restorer.release(&revoked);
            self.engine.release(&revoked);
        }
        // An answer that must wait for the registry is met again, and reported, by the freshness check.
        unless_stopped(self.sources.read_available(&self.codec)).map(drop)
    }

    fn check_topics(&mut self) -> Result<(), Fault> {
        if self.topics_checked {
            return Ok(());
        }
        let topics = &self.config.topics;
        let found = self.sources.probe.settings_of_all(&Vec::from_iter(topics.iter().map(|(_, name)| name)))?;
        let risks = topics.iter().filter_map(|(topic, name)| Some(risky_settings(topic, name, found.get(name)?)));
        for risk in risks.flatten() {
            tracing::warn!("{risk}");
        }
        self.topics_checked = true;
        Ok(())
    }

    fn check_clock(&mut self) -> Result<(), Fault> {
        if self.clock.ask_if_in_doubt()? {
            // By the time as it was before, grants may have been taken for expired. So the ledger is read again.
            self.engine.release(&self.engine.ledgers().map(|(partition, _)| partition).collect());
        }
        self.clock.now().map(drop)
    }

    fn make_fresh(&mut self) -> Result<MayDecide, Fault> {
        let fresh = self.sources.make_fresh(self.inbox.as_mut(), &self.codec, &self.telemetry.metrics);
        if let Err(Fault::Wait(Stall::Broker, _)) = fresh {
            self.transactions.disconnect();
        }
        match fresh? {
            Err(waiting) if self.inbox.is_none() => Err(waiting),
            answers => unless_stopped(answers),
        }
    }

    /// Joins the group, and gives the engine the ledger of each partition that the group has given us.
    fn take_up_partitions(&mut self, layout: &Agreed) -> Result<(), Fault> {
        let inbox = match &mut self.inbox {
            Some(inbox) => inbox,
            None => self.inbox.insert(Inbox::join(
                &self.connection,
                &self.config.topics.proposals,
                self.config.instance.as_deref().filter(|name| !name.is_empty()),
            )?),
        };
        self.transactions.connect(&self.sources.probe)?;
        if !inbox.has_joined() {
            return Err(Stall::Group.because("joining the consumer group"));
        }
        let mut wanted: BTreeSet<_> = inbox.owned().range(..layout.partitions).copied().collect();
        for (partition, _) in self.engine.ledgers() {
            wanted.remove(&partition);
        }
        let (probe, rules) = (&self.sources.probe, self.rules.current());
        for (partition, ledger) in self.restorer.restore(&wanted, layout, probe, rules, READ_BUDGET)? {
            self.engine.adopt(partition, ledger, self.clock.now()?);
        }
        self.transactions.learn_offsets(inbox)
    }

    fn undo_then_decide(&mut self, layout: &Agreed, may_decide: MayDecide) -> Result<(), Fault> {
        let Self { inbox: Some(inbox), engine, transactions, codec, config, .. } = self else { return may_decide };
        let now = self.clock.now()?;
        let changes = self.sources.replica.take_changes();
        let read = self.sources.read();
        let inputs = Inputs {
            answers: self.sources.replica.answers(),
            resolved_topic_id: self.sources.replica.tracker.topic_id(),
            control: &self.sources.control,
            ends: self.sources.ends(),
            read: &read,
            rules: self.rules.current(),
            partitions: layout.partitions,
            claim_key: layout.claim_key,
            now,
        };
        let metrics = &self.telemetry.metrics;
        self.control_seen = inputs.control.revision();
        engine.observe(&inputs, changes).map_err(scratch_fault)?;

        if let Some(mut planner) = engine.plan_undoing(&inputs).filter(|_| transactions.can_commit()) {
            let mut outbox = Outbox::new(codec, &config.topics, transactions.max_bytes());
            let planned = plan_undoing(&mut planner, &mut outbox, &self.undoing_size, self.clock.is_trusted());
            let began = Instant::now();
            let (commit_outcome, result) = match planned {
                Ok(()) => transactions.commit(&mut outbox, inbox, 0, metrics),
                Err(fault) => (CommitOutcome::Aborted, Err(fault)),
            };
            self.undoing_size.learn(outbox.bytes, commit_outcome, began.elapsed(), self.connection.round_trip());
            let plan = planner.finish();
            engine.conclude(plan, commit_outcome, &inputs).map_err(scratch_fault)?;
            result?;
        }

        may_decide?;
        if engine.is_counting() {
            return Err(Stall::Ledger.because("counting earlier grants for the budgets that have changed"));
        }
        let inputs = Inputs { now: self.clock.now()?, ..inputs };
        let planner =
            engine.plan_decisions(&inputs).ok_or_else(|| Stall::Replica.because("the answers are not fresh"))?;
        let mut planner = planner.with_reviews(config.topics.verdicts.is_some());
        let mut outbox = Outbox::new(codec, &config.topics, transactions.max_bytes());
        let send = |outbox: &mut Outbox| transactions.send(outbox, inbox);
        let batch = decode_batch(inbox.batch(), codec, inputs.answers);
        let planned = plan_decisions(&mut planner, batch, &mut outbox, &self.deciding_size, send);
        let plan = planner.finish(|claims| outbox.add_claims(claims));
        let began = Instant::now();
        let (commit_outcome, result) = match planned {
            Ok(handled) => transactions.commit(&mut outbox, inbox, handled, metrics),
            Err(fault) if outbox.has_sent() => transactions.abort(Aborted { fault, in_doubt: false }, metrics),
            Err(fault) => return Err(fault),
        };
        self.deciding_size.learn(outbox.bytes, commit_outcome, began.elapsed(), self.connection.round_trip());
        engine.conclude(plan, commit_outcome, &inputs).map_err(scratch_fault)?;
        result
    }

    fn housekeep(&mut self, signals: &Signals) -> Result<(), Fault> {
        self.sources.replica.save_now_and_then()?;
        let is_signalled = signals.reload.swap(false, Ordering::Relaxed);
        if is_signalled || Instant::now() >= self.next_reload {
            self.next_reload = Instant::now() + RELOAD_EVERY;
            if self.rules.reload(is_signalled) {
                self.next_full_turn = Instant::now();
            }
        }
        if Instant::now() >= self.next_report {
            self.next_report = Instant::now() + REPORT_EVERY;
            let metrics = &self.telemetry.metrics;
            metrics.rules_outdated.set(self.rules.is_outdated().into());
            self.replica_gauges.report(&mut self.sources.replica, &self.config.topics.resolved, metrics);
            self.ledger_gauges.report(&self.engine, metrics);
            if let Some(inbox) = &self.inbox {
                metrics.assigned_partitions.set(inbox.owned().len() as i64);
                metrics.proposal_lag.set(inbox.lag());
            }
        }
        Ok(())
    }
}

/// A stop ends the turn. A wait only keeps proposals from being decided.
fn unless_stopped(result: Result<(), Fault>) -> Result<MayDecide, Fault> {
    if let Err(stop @ Fault::Stop(_)) = result { Err(stop) } else { Ok(result) }
}
