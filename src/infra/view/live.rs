//! A view for a server. Each topic is kept current by a thread of its own, so that none can hold up another.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, RwLockReadGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use precedent::authority::Rules;

use super::freshness::{Behind, Delay, Freshness};
use super::reader::{Reader, SharedView};
use super::state::View;
use super::wakers::Wakers;
use crate::infra::clock::now;
use crate::infra::config::{Config, RulesSource};
use crate::infra::kafka::{Topic, Topics};
use crate::infra::worker::Signals;

const RELOAD_EVERY: Duration = Duration::from_millis(250);
const DROP_STALE_EVERY: Duration = Duration::from_secs(60);

pub struct LiveView {
    view: SharedView,
    topics: BTreeMap<Topic, Freshness>,
}

impl LiveView {
    /// It is empty until [`Self::run`] has read the topics.
    pub fn new(topics: &[Topic], names: &Topics, rules: Rules) -> Self {
        let mut view = View::new(rules, true);
        topics.iter().for_each(|&topic| view.begin(topic));
        let topics = topics.iter().map(|&topic| (topic, Freshness::new(names.name(topic).unwrap_or_default())));
        Self { view: SharedView::new(view), topics: topics.collect() }
    }

    /// Makes it a gate's view, which wakes the calls that wait for an escalation's id or for their parties' subject.
    pub fn for_calls(self, wakers: Arc<Wakers>) -> Self {
        self.view.write(|view| view.wakers = Some(wakers));
        self
    }

    /// The view as it is, however old. No record is applied while it is held.
    pub fn read(&self) -> RwLockReadGuard<'_, View> {
        self.view.read()
    }

    /// The view, if these topics are current. A topic can't be emptied, to be read again, while it is held.
    pub fn read_current(&self, topics: &[Topic]) -> Result<RwLockReadGuard<'_, View>, Behind> {
        let view = self.read();
        self.check_current(topics)?;
        Ok(view)
    }

    /// Fails for the first of these topics that has not been read to its end in the last few seconds.
    pub fn check_current(&self, topics: &[Topic]) -> Result<(), Behind> {
        topics.iter().try_for_each(|&topic| self.freshness(topic)?.check_current())
    }

    /// Fails for the first of these topics that has not been read to its end at all.
    pub fn check_loaded(&self, topics: &[Topic]) -> Result<(), Behind> {
        let unread = |&topic| self.check_current(&[topic]).err().filter(|behind| behind.age.is_none());
        topics.iter().find_map(unread).map_or(Ok(()), Err)
    }

    /// Waits until the view holds everything that has been acknowledged on these topics by now. It gives up after
    /// a few seconds, and at once if one of them is behind already.
    pub async fn catch_up(&self, topics: &[Topic]) -> Result<(), Behind> {
        self.check_current(topics)?;
        let asked_at = Instant::now();
        for &topic in topics {
            self.freshness(topic)?.want();
        }
        for &topic in topics {
            self.freshness(topic)?.whole_as_of(asked_at).await?;
        }
        Ok(())
    }

    /// [`Self::catch_up`], for a thread that may block.
    pub fn catch_up_blocking(&self, topics: &[Topic]) -> Result<(), Behind> {
        #[expect(clippy::expect_used, reason = "a runtime with no threads and no IO asks nothing of the system")]
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a timer");
        runtime.block_on(self.catch_up(topics))
    }

    /// Keeps the view current, and its rules too, until it is told to stop or a fault needs an operator.
    pub fn run(&self, config: &Config, rules: RulesSource, signals: &Signals) -> Result<()> {
        thread::scope(|scope| {
            let mut readers = Vec::new();
            for (&topic, freshness) in &self.topics {
                // A proposal is kept only if it is for the request as that was raised.
                let after = self.topics.get(&Topic::Requested).filter(|_| topic == Topic::Proposals);
                readers
                    .push(scope.spawn(move || Reader::new(topic, config, freshness, &self.view)?.run(after, signals)));
            }
            self.keep_up(rules, signals, || readers.iter().any(|reader| reader.is_finished()));
            signals.stop.store(true, Ordering::Relaxed);
            readers
                .into_iter()
                .try_for_each(|reader| reader.join().map_err(|_| anyhow!("a topic's reader panicked"))?)
        })
    }

    /// Does the work that belongs to no topic.
    fn keep_up(&self, mut rules: RulesSource, signals: &Signals, has_failed: impl Fn() -> bool) {
        let (mut was_current, mut dropped_at) = (false, Instant::now());
        while !signals.stop.load(Ordering::Relaxed) && !has_failed() {
            if rules.reload(signals.reload.swap(false, Ordering::Relaxed)) {
                self.view.write(|view| view.set_rules(rules.current().clone()));
            }
            if dropped_at.elapsed() > DROP_STALE_EVERY {
                self.view.write(|view| view.drop_stale(now()));
                dropped_at = Instant::now();
            }
            // Nothing is decided on the uses, and without a gate there need be none.
            let is_current = self.topics.iter().all(|(&topic, it)| topic == Topic::Uses || it.check_current().is_ok());
            if is_current && !was_current {
                tracing::info!("ready");
            }
            was_current = is_current;
            thread::sleep(RELOAD_EVERY);
        }
    }

    /// A topic that is not followed is never current.
    fn freshness(&self, topic: Topic) -> Result<&Freshness, Behind> {
        let unfollowed = || Behind { topic: <&str>::from(topic).to_owned(), delay: Delay::Topic, age: None };
        self.topics.get(&topic).ok_or_else(unfollowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn current() -> Arc<LiveView> {
        let live = LiveView::new(&[Topic::Control, Topic::Proposals], &Topics::default(), Rules::default());
        live.topics[&Topic::Control].set_whole_as_of(Instant::now());
        Arc::new(live)
    }

    #[tokio::test]
    async fn thousands_wait_on_one_thread_and_share_one_round() {
        let (live, before) = (current(), Instant::now());
        let wait = |live: Arc<LiveView>| tokio::spawn(async move { live.catch_up(&[Topic::Control]).await });
        let waiters = Vec::from_iter((0..5000).map(|_| wait(Arc::clone(&live))));
        // Tasks start in order, so all of them wait once this one has run.
        tokio::spawn(async {}).await.unwrap();

        let control = &live.topics[&Topic::Control];
        control.set_whole_as_of(before);
        tokio::spawn(async {}).await.unwrap();
        assert!(!waiters.iter().any(|waiter| waiter.is_finished()), "that round began before they asked");

        assert!(control.take_wanted() && !control.take_wanted());
        control.set_whole_as_of(Instant::now());
        for waiter in waiters {
            assert_eq!(waiter.await.unwrap(), Ok(()));
        }
    }

    #[test]
    fn a_topic_that_is_behind_is_named_and_holds_up_no_other() {
        let live = current();
        live.topics[&Topic::Proposals].set_delay(Delay::Registry);
        let behind = live.catch_up_blocking(&[Topic::Control, Topic::Proposals]).unwrap_err();
        assert_eq!((&*behind.topic, behind.delay, behind.age), ("escalation.proposals", Delay::Registry, None));
        assert!(live.read_current(&[Topic::Control]).is_ok());
        assert!(live.read_current(&[Topic::Ledger]).is_err(), "it is not followed");
    }
}
