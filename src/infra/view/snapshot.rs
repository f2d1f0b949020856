//! A view for a command. It is read once, and its ledger can then be followed.

use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use precedent::authority::Rules;
use precedent::contract::LedgerEntry;

use super::answer_index::AnswerIndex;
use super::state::{Filter, View};
use super::update::Decoder;
use crate::infra::config::Config;
use crate::infra::files::read_answers;
use crate::infra::kafka::{Follower, Topic};

pub struct Snapshot<'a> {
    pub config: Config,
    view: View,
    is_live: bool,
    keeps: Box<Filter<'a>>,
    ledger: Option<Follower>,
    forgotten: Vec<LedgerEntry>,
}

impl<'a> Snapshot<'a> {
    /// Reads these topics, and of the ledger the entries that `keeps` accepts. It is not for judging: it has the
    /// default rules, so that a broken policy file can't stop an order.
    pub fn read(config: &Config, topics: &[Topic], keeps: impl Fn(&LedgerEntry) -> bool + 'a) -> Result<Self> {
        let mut snapshot = Self { keeps: Box::new(keeps), ..Self::empty(config.clone(), Rules::default()) };
        for &topic in topics {
            snapshot.read_topic(topic)?;
        }
        Ok(snapshot)
    }

    /// Reads the rules, and the answers in the file `resolved`. Without a file it reads Kafka's answers and orders.
    pub fn for_judging(config: Config, resolved: Option<&Path>) -> Result<Self> {
        let rules = config.authority.rules()?;
        let mut snapshot = Self::empty(config, rules);
        if let Some(file) = resolved {
            snapshot.view.answer_index = AnswerIndex::unlisted(read_answers(file)?);
            snapshot.is_live = false;
        } else {
            let has_brokers = snapshot.config.brokers.is_some();
            ensure!(has_brokers, "say where the answers are: --resolved FILE or --brokers HOST:PORT");
            snapshot.read_topic(Topic::Control)?;
            snapshot.read_topic(Topic::Resolved)?;
        }
        Ok(snapshot)
    }

    /// Whether it came from Kafka.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// Adds the ledger, with the entries that `keeps` accepts, if the snapshot is live.
    pub fn read_ledger(&mut self, keeps: impl Fn(&LedgerEntry) -> bool + 'a) -> Result<()> {
        self.keeps = Box::new(keeps);
        if self.is_live { self.read_topic(Topic::Ledger) } else { Ok(()) }
    }

    /// Reads a topic as it is now, in place of what it said before.
    pub fn read_topic(&mut self, topic: Topic) -> Result<()> {
        let (connection, decoder) = (self.config.connection()?, Decoder::new(topic, &self.config)?);
        let name = self.config.topics.name(topic).unwrap_or_default();
        self.view.begin(topic);
        let follower = Follower::read_all(&connection, name, |record| {
            if let Some(update) = decoder.decode(record)? {
                self.view.apply(update, &self.keeps);
            }
            Ok(())
        })?;
        if topic == Topic::Ledger {
            self.ledger = Some(follower);
        }
        self.view.reconsider_answered();
        Ok(())
    }

    /// Reads on in the ledger for this long.
    pub fn follow_ledger(&mut self, duration: Duration) -> Result<()> {
        let follower = self.ledger.as_mut().context("the ledger has not been read")?;
        let decoder = Decoder::new(Topic::Ledger, &self.config)?;
        Ok(follower.read_for(duration, |record| {
            if let Some(update) = decoder.decode(record)? {
                self.forgotten.extend(self.view.apply(update, &self.keeps));
            }
            Ok(())
        })?)
    }

    /// The ledger's entries, with those that it has dropped while it was followed.
    pub fn entries_seen(&self) -> impl Iterator<Item = &LedgerEntry> {
        self.view.decisions.entries().chain(&self.forgotten)
    }

    fn empty(config: Config, rules: Rules) -> Self {
        let view = View::new(rules, false);
        Self { config, view, is_live: true, keeps: Box::new(|_| true), ledger: None, forgotten: Vec::new() }
    }
}

impl Deref for Snapshot<'_> {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}
