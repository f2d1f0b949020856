//! One turn of the loop.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::freshness::{READ_BUDGET, Sources};
use super::judge::{Bench, judge_batch};
use super::outbox::Outbox;
use super::transaction::Transactions;
use super::undo::Undoer;
use super::{Broker, layout};
use crate::authority::Circumstances;
use crate::clock::now;
use crate::codec::Codec;
use crate::config::{Config, RulesSource};
use crate::control::Layout;
use crate::evidence::Origin;
use crate::fault::{Fault, Stall};
use crate::kafka::{Connection, Inbox, risky_settings};
use crate::ledger::Ledger;
use crate::telemetry::Telemetry;

/// How long an idle turn waits for a proposal, and so how soon a changed answer is noticed.
const IDLE_WAIT: Duration = Duration::from_millis(20);
/// How often an idle instance proves that it could still decide.
const PROVE_EVERY: Duration = Duration::from_millis(500);
const REPORT_EVERY: Duration = Duration::from_secs(1);
const DOUBTS_LOGGED: usize = 10;

/// How a turn that met no fault went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    /// It went through every step.
    Current,
    /// There was nothing to do.
    Idle,
}

pub(super) struct Processor {
    config: Config,
    connection: Connection,
    telemetry: Arc<Telemetry>,
    rules: RulesSource,
    codec: Codec,
    sources: Sources,
    /// `None` until the replica is first fresh, so that a cold instance takes no one's partitions.
    inbox: Option<Inbox>,
    ledger: Ledger,
    layout: Option<Layout>,
    transactions: Transactions,
    undoer: Undoer,
    topics_checked: bool,
    next_full_turn: Instant,
    next_report: Instant,
    doubts_logged: (usize, usize),
}

impl Processor {
    pub fn new(config: &Config, broker: Broker, telemetry: Arc<Telemetry>) -> Result<Self, Fault> {
        let connection = config.connection()?;
        Ok(Self {
            rules: RulesSource::load(&config.authority)?.disclosing(config.topics.verdicts.is_some()),
            codec: config.codec()?.without_blocking(),
            sources: Sources::open(config, &connection, broker)?,
            inbox: None,
            ledger: Ledger::new(&connection, &config.topics.ledger, &config.state_dir),
            layout: None,
            transactions: Transactions::new(config, &connection),
            undoer: Undoer::new(config.undo.max_deletions),
            topics_checked: false,
            next_full_turn: Instant::now(),
            next_report: Instant::now(),
            doubts_logged: (0, 0),
            config: config.clone(),
            connection,
            telemetry,
        })
    }

    pub fn turn(&mut self) -> Result<Pace, Fault> {
        self.housekeep()?;
        self.receive(if self.has_work() { Duration::ZERO } else { IDLE_WAIT })?;
        if !self.has_work() {
            return Ok(Pace::Idle);
        }
        // Until this turn succeeds, the next one is due too.
        self.next_full_turn = Instant::now();
        self.check_topics()?;
        let fresh = self.sources.make_fresh(self.inbox.as_mut(), &self.codec, &self.telemetry.metrics);
        if let Err(Fault::Wait(Stall::Broker, _)) = fresh {
            self.transactions.disconnect();
        }
        fresh?;
        let layout = layout::agree(self.layout.as_ref(), &self.sources, &self.connection, &self.config.topics)?;
        self.layout = Some(layout.clone());
        self.take_up_partitions(&layout)?;
        let more_to_record = self.decide_and_commit(layout.partitions)?;
        if !more_to_record {
            self.next_full_turn = Instant::now() + PROVE_EVERY;
        }
        Ok(Pace::Current)
    }

    /// Saves the replica, then leaves the group so that others take over at once.
    pub fn close(self) -> Result<(), Fault> {
        self.sources.replica.close()
    }

    fn has_work(&self) -> bool {
        Instant::now() >= self.next_full_turn
            || self.inbox.as_ref().is_some_and(|inbox| !inbox.is_empty())
            || self.undoer.has_work(self.sources.replica.answers(), &self.sources.control)
    }

    fn receive(&mut self, wait: Duration) -> Result<(), Fault> {
        if let Some(inbox) = &mut self.inbox {
            inbox.poll(wait)?;
            let revoked = inbox.take_revoked();
            revoked.iter().for_each(|&partition| self.transactions.forget(partition));
            self.release(&revoked);
        }
        self.sources.read_available(&self.codec)
    }

    fn release(&mut self, partitions: &BTreeSet<i32>) {
        self.ledger.release(partitions);
        self.undoer.release(partitions);
    }

    fn check_topics(&mut self) -> Result<(), Fault> {
        if self.topics_checked {
            return Ok(());
        }
        let mut risks = Vec::new();
        for (topic, name) in self.config.topics.iter() {
            self.sources.probe.describe([name])?;
            risks.extend(risky_settings(topic, name, &self.sources.settings(name)?));
        }
        risks.iter().for_each(|risk| tracing::warn!("{risk}"));
        self.topics_checked = true;
        Ok(())
    }

    /// Joins the group, and gets ready to decide for each partition that it has given us.
    fn take_up_partitions(&mut self, layout: &Layout) -> Result<(), Fault> {
        let inbox = match &mut self.inbox {
            Some(inbox) => inbox,
            None => self.inbox.insert(Inbox::join(&self.connection, &self.config.topics.proposals)?),
        };
        self.transactions.connect(&self.sources)?;
        if !inbox.has_joined() {
            return Err(Stall::Group.because("joining the consumer group"));
        }
        let homes = inbox.owned().range(..layout.partitions).copied().collect();
        for partition in self.ledger.restore(&homes, layout.ledger_topic_id, &self.sources.probe, READ_BUDGET)? {
            if let Some(book) = self.ledger.books().get(&partition) {
                self.undoer.adopt(partition, book, now());
            }
        }
        self.ledger
            .books()
            .values()
            .try_for_each(|book| layout::check_remembered(book, &self.sources.control, layout))?;
        self.transactions.learn_offsets(inbox)
    }

    /// Returns whether the next turn has progress to record.
    fn decide_and_commit(&mut self, ledger_partitions: i32) -> Result<bool, Fault> {
        let Some(inbox) = &mut self.inbox else { return Ok(false) };
        let Sources { replica, control, .. } = &mut self.sources;
        let now = now();
        if self.undoer.may_scan() {
            self.undoer.scan(&replica.take_changes(), self.ledger.books(), now);
        }
        let circumstances = Circumstances::new(replica.answers(), self.rules.current(), now);
        let bench = Bench {
            circumstances: Circumstances { switched_off: control.switched_off(), ..circumstances },
            control,
            books: self.ledger.books(),
            codec: &self.codec,
            topics: &self.config.topics,
            resolved_topic_id: replica.topic_id(),
            ledger_partitions,
            max_bytes: self.transactions.max_bytes(),
        };
        let (began, metrics) = (Instant::now(), &self.telemetry.metrics);
        let mut outbox = Outbox::new(self.transactions.publisher()?, bench.books);
        let filled =
            self.undoer.plan(&bench, &mut outbox).and_then(|()| judge_batch(&bench, inbox.batch(), &mut outbox));
        let effects = outbox.effects;
        let committed = filled.and_then(|handled| {
            inbox.shorten_batch(handled);
            self.transactions.commit(inbox, began, metrics)
        });
        if let Err(fault) = committed {
            self.transactions.abandon(&fault, metrics);
            if self.transactions.is_in_doubt() {
                self.release(&self.ledger.books().keys().copied().collect());
            }
            self.ledger.tidy()?;
            return Err(fault);
        }
        effects.settle(&mut self.ledger, metrics)?;
        Ok(self.undoer.settle())
    }

    fn housekeep(&mut self) -> Result<(), Fault> {
        self.sources.replica.save_now_and_then()?;
        if Instant::now() >= self.next_report {
            self.next_report = Instant::now() + REPORT_EVERY;
            if self.rules.reload() {
                // An answer that was in doubt may be signed with a key that has just been listed.
                for (&partition, book) in self.ledger.books() {
                    self.undoer.adopt(partition, book, now());
                }
            }
            self.report();
        }
        Ok(())
    }

    fn report(&mut self) {
        let metrics = &self.telemetry.metrics;
        metrics.rules_outdated.set(self.rules.is_outdated().into());
        let (applied, rebuilds) = self.sources.replica.take_counts();
        metrics.replica_records.inc_by(applied);
        metrics.replica_rebuilds.inc_by(rebuilds);
        metrics.replica_bytes.set(self.sources.replica.disk_bytes() as i64);

        let answers = self.sources.replica.answers();
        let doubts = (answers.doubtful_count(), answers.unreadable_count());
        metrics.replica_rows.set(answers.rows().len() as i64);
        metrics.replica_doubts.with_label_values(&["doubtful"]).set(doubts.0 as i64);
        metrics.replica_doubts.with_label_values(&["unreadable"]).set(doubts.1 as i64);
        if std::mem::replace(&mut self.doubts_logged, doubts) != doubts {
            for doubt in answers.doubts().take(DOUBTS_LOGGED) {
                let Origin { partition, offset, .. } = doubt.origin();
                tracing::error!(
                    partition,
                    offset,
                    "{} in {}; `precedent doctor` says more",
                    doubt.kind(),
                    self.config.topics.resolved
                );
            }
        }

        let books = self.ledger.books().values();
        metrics.ledger_entries.set(books.clone().map(|book| book.summaries().len() as i64).sum());
        metrics.awaiting_confirmation.set(books.map(|book| book.progress().awaiting_confirmation as i64).sum());
        if let Some(inbox) = &self.inbox {
            metrics.assigned_partitions.set(inbox.owned().len() as i64);
            metrics.proposal_lag.set(inbox.lag(self.transactions.committed()));
        }
    }
}
