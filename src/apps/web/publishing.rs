//! Carrying an act out. Each is judged once the topics that it goes by have been read to their ends.

use std::sync::PoisonError;

use precedent::authority::{CLOCK_SKEW, GrantRevocation};
use precedent::contract::{Address, CapabilityRequest, DecisionState};
use precedent::engine::ControlRecord;
use precedent::review::{Act, Effects};

use super::tally::Tally;
use super::view::ReviewerView;
use super::{ReviewApp, topics};
use crate::infra::clock::now;
use crate::infra::codec::Output;
use crate::infra::fault::Fault;
use crate::infra::kafka::{Topic, Writer};
use crate::infra::record::Record;
use crate::infra::store::write_act;
use crate::infra::view::{Behind, KnownEscalation, View};

/// Why an act was not carried out.
pub enum Setback {
    /// There is no such thing, or it is not this person's. They are not told which.
    NotFound,
    /// It is stale or not allowed, for these reasons.
    Declined(Vec<String>),
    /// It would do more than they have been shown.
    Unseen,
    /// A topic that it goes by is behind, so nothing was sent.
    OutOfTouch(Behind),
    /// It was sent, and not acknowledged.
    Unconfirmed,
}

impl Setback {
    pub(super) fn declined(reason: impl Into<String>) -> Self {
        Self::Declined(vec![reason.into()])
    }

    /// Logs the cause, which the person is not told.
    pub(super) fn unconfirmed(me: &Address, fault: &Fault) -> Self {
        tracing::warn!("an act of {:?} was not confirmed: {fault}", me.to_string());
        Self::Unconfirmed
    }
}

/// What an act did besides the obvious, in sentences for the next page. It may be empty.
pub type Done = Result<String, Setback>;

/// The records of one act, in the order in which they are sent. There are none if it is so already.
#[derive(Default)]
pub(super) struct Publication {
    /// Records of the control topic to write tombstones for.
    pub deletions: Vec<ControlRecord>,
    pub orders: Vec<ControlRecord>,
    pub act: Act,
    /// The waiting requests to put to the matchers again.
    pub again: Vec<CapabilityRequest>,
    pub news: String,
}

impl Publication {
    pub fn of(view: &ReviewerView, act: Act, effects: &Effects) -> Self {
        let again = effects.again.iter().filter_map(|(id, _)| view.state.escalation(*id));
        let news = Tally::of(view, effects).as_news();
        Self { act, again: again.map(KnownEscalation::as_raised).collect(), news, ..Self::default() }
    }

    pub fn nothing(news: &str) -> Self {
        Self { news: news.into(), ..Self::default() }
    }
}

impl ReviewApp {
    pub fn view<T>(&self, me: &Address, look: impl FnOnce(&ReviewerView) -> T) -> T {
        look(&self.reviewer_view(&self.live.read(), me))
    }

    pub(super) fn reviewer_view<'a>(&'a self, view: &'a View, me: &'a Address) -> ReviewerView<'a> {
        ReviewerView { state: view, config: &self.config.review, signer: self.signer.as_ref(), me, now: now() }
    }

    /// Publishes what `choose` makes of the view, once the `needed` topics are fresh.
    pub(super) fn act(
        &self,
        me: &Address,
        needed: &[Topic],
        choose: impl FnOnce(&ReviewerView) -> Result<Publication, Setback>,
    ) -> Done {
        // The long wait comes before the lock, so that it holds up no act that needs fewer topics.
        self.live.catch_up_blocking(needed).map_err(Setback::OutOfTouch)?;
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let written: Vec<_> = [Topic::Control, Topic::Resolved].into_iter().filter(|it| needed.contains(it)).collect();
        self.live.catch_up_blocking(&written).map_err(Setback::OutOfTouch)?;
        let publication = {
            let view = self.live.read_current(needed).map_err(Setback::OutOfTouch)?;
            choose(&self.reviewer_view(&view, me))?
        };
        self.send(&writer, &publication).map_err(|fault| Setback::unconfirmed(me, &fault))?;
        drop(writer);
        let mut news = publication.news;
        if let Err(fault) = self.put_to_matchers(&publication.again) {
            tracing::warn!("waiting requests could not be put to the matchers again: {fault}");
            news = "Your answer is recorded, but the other requests that it covers could not be put to the matchers \
                again, so they still wait. Whoever runs this page can find the cause in its log."
                .into();
        }
        // The next page should show it. If it can't, it will say which topic is behind.
        _ = self.live.catch_up_blocking(&written);
        Ok(news)
    }

    fn send(&self, writer: &Writer, Publication { deletions, orders, act, .. }: &Publication) -> Result<(), Fault> {
        let topics = &self.config.topics;
        // The earlier orders to end a grant are deleted once they have done their job.
        let done = if orders.is_empty() { Vec::new() } else { self.revocations_done() };
        for record in deletions.iter().cloned().chain(done.into_iter().map(ControlRecord::RevokeGrant)) {
            writer.send(&topics.control, Some(0), &Record::new(record.key(), None))?;
        }
        for order in orders {
            writer.send(&topics.control, Some(0), &Record::new(order.key(), Some(order.value())))?;
        }
        write_act(writer, &self.codec, &topics.resolved, act)?;
        writer.flush()
    }

    /// A matcher sees a request only when it is published. This has a writer of its own, so that trouble with the
    /// requests topic keeps nobody from ending access.
    fn put_to_matchers(&self, requests: &[CapabilityRequest]) -> Result<(), Fault> {
        if requests.is_empty() {
            return Ok(());
        }
        let writer = self.request_writer.lock().unwrap_or_else(PoisonError::into_inner);
        for request in requests {
            let key = format!("{}/{}", request.namespace_id, request.id);
            let record = self.codec.encode(Output::Request(request), None)?.keyed(key);
            writer.send(&self.config.topics.requested, None, &record)?;
        }
        writer.flush()
    }

    fn revocations_done(&self) -> Vec<GrantRevocation> {
        let Ok(view) = self.live.read_current(topics::FOR_ORDERS) else { return Vec::new() };
        let now = now();
        let is_done = |order: &&GrantRevocation| match view.decisions.by_id().get(&order.escalation) {
            Some(entry) => entry.state(now) != DecisionState::Live,
            // The topics are read apart, so a new order may be ahead of its grant.
            None => order.at < now.minus(2 * CLOCK_SKEW),
        };
        view.control.orders().revocations.values().filter(is_done).cloned().collect()
    }
}
