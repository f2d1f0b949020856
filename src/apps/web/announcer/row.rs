//! One inbox row's announcements: that it waits, perhaps a reminder, and perhaps its end, in that order.

use std::sync::Arc;
use std::time::Instant;

use precedent::contract::{Address, EscalationId, Timestamp};

use super::announcement::{Announcement, Event, RowId};
use super::checkpoint::Checkpoint;
use super::timing::Opening;
use super::webhook::Webhook;

pub struct Row {
    pub id: RowId,
    pub webhook: Arc<Webhook>,
    owner: Address,
    pub opened_at: Timestamp,
    /// Its escalations that waited at the last look, newest first.
    pub askings: Vec<EscalationId>,
    /// Whether the machine has had its time with any of them.
    pub is_overdue: bool,
    pub end: Option<(Event, Timestamp)>,
    /// The last event that was delivered or given up.
    told: Option<Event>,
    /// When that was, if this replica did it.
    told_at: Option<Instant>,
    /// Whether an earlier leader may have announced it without saving that.
    may_be_known: bool,
}

impl Row {
    pub fn new(first: EscalationId, opening: Opening, owner: Address, webhook: Arc<Webhook>) -> Self {
        Self {
            id: RowId { escalation: first, reopened_at: opening.is_reopening.then_some(opening.at) },
            webhook,
            owner,
            opened_at: opening.at,
            askings: Vec::new(),
            is_overdue: false,
            end: None,
            told: None,
            told_at: None,
            may_be_known: false,
        }
    }

    /// What is to be told next, and from when. The end of a row that nobody has heard of is not.
    pub fn next(&self) -> Option<(Event, Timestamp)> {
        let announces_ends = self.webhook.config.announce_ends;
        match (self.told, self.end) {
            (None, None) => Some(self.opening()),
            (Some(Event::Waiting | Event::Reopened), None) => self.reminder(),
            (Some(told), Some(end)) if !told.is_end() && announces_ends => Some(end),
            (None, Some(end)) if self.may_be_known && announces_ends => Some(end),
            _ => None,
        }
    }

    pub fn due(&self, now: Timestamp) -> Option<Announcement> {
        let (event, at) = self.next()?;
        let is_due = match event {
            Event::Waiting | Event::Reopened => self.is_overdue,
            // A reminder does not follow at once on an announcement that was late.
            Event::Reminder => {
                at <= now && self.told_at.is_none_or(|it| Some(it.elapsed()) >= self.webhook.config.remind_after)
            }
            Event::Answered | Event::Expired => true,
        };
        is_due.then(|| Announcement { row: self.id, event, at, owner: self.owner.clone(), page: self.page(event) })
    }

    pub fn mark_told(&mut self, event: Event) {
        (self.told, self.told_at) = (self.told.max(Some(event)), Some(Instant::now()));
    }

    /// The last of its events that needs no more telling.
    pub fn last_done(&self) -> Option<(Event, Timestamp)> {
        match self.end {
            Some(end) if self.next().is_none() => Some(end),
            _ => self.events().rfind(|(event, _)| Some(*event) <= self.told),
        }
    }

    pub fn resume(&mut self, checkpoint: &Checkpoint) {
        let done = self.events().rfind(|&(event, at)| checkpoint.covers(self.id, event, at));
        self.told = self.told.max(done.map(|(event, _)| event));
        self.may_be_known = checkpoint.may_have_announced(self.opened_at);
    }

    fn events(&self) -> impl DoubleEndedIterator<Item = (Event, Timestamp)> + use<> {
        [Some(self.opening()), self.reminder(), self.end].into_iter().flatten()
    }

    fn opening(&self) -> (Event, Timestamp) {
        (if self.id.reopened_at.is_some() { Event::Reopened } else { Event::Waiting }, self.opened_at)
    }

    fn reminder(&self) -> Option<(Event, Timestamp)> {
        Some((Event::Reminder, self.opened_at.plus(self.webhook.config.remind_after?)))
    }

    /// The first asking may have run out while later ones wait, and what has run out has no page.
    fn page(&self, event: Event) -> Option<EscalationId> {
        let first = self.askings.iter().find(|id| **id == self.id.escalation);
        first.or(self.askings.first()).copied().filter(|_| event != Event::Expired)
    }
}
