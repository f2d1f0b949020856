//! Follows the inbox's rows from one look at the view to the next.
//!
//! A row goes on for as long as any of its askings waits, and takes in their repeats. Where calls share a part, that
//! belongs to the row that had it first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use precedent::contract::Timestamp;

use super::announcement::{Announcement, ENDS_ARE_TRIED_FOR, Event, RowId};
use super::checkpoint::Checkpoint;
use super::routes::Routes;
use super::row::Row;
use super::timing::{Opening, answered_at, is_overdue};
use crate::apps::web::inbox::{Ask, ask_of, rows_of};
use crate::infra::view::{KnownEscalation, View};

/// The askings of each ask, newest first.
type Asks<'a> = HashMap<Ask<'a>, Vec<&'a KnownEscalation>>;

pub struct Rows {
    pub routes: Routes,
    /// Those that have ended are kept for a while, since this replica may become the leader.
    rows: BTreeMap<RowId, Row>,
    has_looked: bool,
}

impl Rows {
    pub fn new(routes: Routes) -> Self {
        Self { routes, rows: BTreeMap::new(), has_looked: false }
    }

    pub fn update(&mut self, view: &View, now: Timestamp) {
        if !std::mem::replace(&mut self.has_looked, true) {
            self.recover(view, now);
        }
        let waiting = Vec::from_iter(view.waiting(now));
        let mut unclaimed = by_ask(waiting.iter().copied());
        self.follow(&waiting, &mut unclaimed, view, now);
        // Most requests are decided within their time, and never get a row.
        let is_due = |it: &&KnownEscalation| self.after(it).is_some_and(|after| is_overdue(it, after, view, now));
        if unclaimed.values().flatten().any(is_due) {
            let new = self.new_rows(&waiting, unclaimed, view, now);
            self.rows.extend(new.into_iter().filter(|row| row.is_overdue).map(|row| (row.id, row)));
        }
        let is_long_over = |row: &Row| row.end.is_some_and(|(_, at)| at.plus(ENDS_ARE_TRIED_FOR) < now);
        self.rows.retain(|_, row| !is_long_over(row) || row.next().is_some());
    }

    /// What should be sent now, each with the name of its webhook.
    pub fn due(&self, now: Timestamp) -> impl Iterator<Item = (&str, Announcement)> {
        self.rows.values().filter_map(move |row| Some((&*row.webhook.name, row.due(now)?)))
    }

    pub fn mark_told(&mut self, announcement: &Announcement) {
        if let Some(row) = self.rows.get_mut(&announcement.row) {
            row.mark_told(announcement.event);
        }
    }

    pub fn checkpoint(&self, now: Timestamp) -> Checkpoint {
        let oldest_untold = self.rows.values().filter_map(Row::next).map(|(_, at)| at).min();
        let done = self.rows.values().filter_map(|row| Some((row.id, row.last_done()?)));
        let done = done.map(|(row, (event, at))| (row, event, at));
        let begun_until = self.rows.values().filter(|row| row.is_overdue).map(|row| row.opened_at).max();
        Checkpoint::new(self.routes.digest, oldest_untold, done, begun_until.unwrap_or(Timestamp::MIN), now)
    }

    pub fn resume(&mut self, checkpoint: &Checkpoint) {
        self.rows.values_mut().for_each(|row| row.resume(checkpoint));
    }

    /// Gives each open row what waits of its asks, or ends it.
    fn follow<'a>(&mut self, waiting: &[&'a KnownEscalation], asks: &mut Asks<'a>, view: &'a View, now: Timestamp) {
        let waiting = HashSet::from_iter(waiting.iter().map(|it| it.id));
        for row in self.rows.values_mut().filter(|row| row.end.is_none()) {
            let known = Vec::from_iter(row.askings.iter().filter_map(|&id| view.escalation(id)));
            let still_waiting = known.iter().filter(|it| waiting.contains(&it.id));
            let askings = Vec::from_iter(still_waiting.filter_map(|it| asks.remove(&ask_of(it.request()))).flatten());
            if askings.is_empty() {
                let answered = known.iter().filter_map(|it| answered_at(it, view)).max();
                row.end = Some(answered.map_or((Event::Expired, now), |at| (Event::Answered, at)));
            } else {
                set_askings(row, &askings, view, now);
            }
        }
    }

    /// One for each inbox row of `all` that has any of these asks.
    fn new_rows<'a>(&self, all: &[&'a KnownEscalation], mut asks: Asks<'a>, view: &View, now: Timestamp) -> Vec<Row> {
        let mut inbox = Vec::from_iter(rows_of(all.iter().copied(), view, now).into_iter().map(|row| row.parts));
        // In the order in which a replica that was running met them.
        let first_raised =
            |part: &&'a KnownEscalation| asks.get(&ask_of(part.request()))?.iter().map(|it| it.raised_at()).min();
        inbox.sort_by_cached_key(|parts| parts.iter().map(first_raised).max());
        let new_row = |parts: Vec<&'a KnownEscalation>| {
            let askings = Vec::from_iter(parts.iter().filter_map(|it| asks.remove(&ask_of(it.request()))).flatten());
            let owner = &askings.first()?.request().owner;
            let webhook = self.routes.of(owner)?;
            let openings = askings.iter().map(|it| (Opening::of(it, webhook.config.after, view, now), it.id));
            let (opening, first) = openings.min()?;
            let mut row = Row::new(first, opening, owner.clone(), webhook.clone());
            set_askings(&mut row, &askings, view, now);
            Some(row)
        };
        inbox.into_iter().filter_map(new_row).collect()
    }

    /// Finds the rows that an earlier replica may have announced. Some have been answered since, wholly or in part.
    fn recover(&mut self, view: &View, now: Timestamp) {
        let ends = view.escalations().filter_map(|it| Some((it, answered_at(it, view)?)));
        let spans = ends.chain(view.waiting(now).map(|it| (it, Timestamp::MAX))).filter_map(|(it, end)| {
            let start = Opening::of(it, self.after(it)?, view, now).at;
            (start < end).then_some((start, end, it))
        });
        let mut spans = Vec::from_iter(spans);
        spans.sort_by_key(|&(start, ..)| start);
        // An asking that began after all the earlier ones had ended is of a new row.
        let mut latest = HashMap::<_, (Timestamp, Vec<_>)>::default();
        for (start, end, it) in spans {
            let (row_end, askings) = latest.entry(ask_of(it.request())).or_insert((end, Vec::new()));
            if *row_end < start {
                askings.clear();
            }
            *row_end = end.max(*row_end);
            askings.push(it);
        }
        let mut all = Vec::from_iter(latest.into_values().flat_map(|(_, askings)| askings));
        all.sort_by_key(|it| Reverse((it.request().requested_at, it.id)));
        let recovered = self.new_rows(&all, by_ask(all.iter().copied()), view, now);
        self.rows.extend(recovered.into_iter().map(|row| (row.id, row)));
    }

    /// The machine's time to decide it. `None` if its owner has no webhook.
    fn after(&self, escalation: &KnownEscalation) -> Option<Duration> {
        Some(self.routes.of(&escalation.request().owner)?.config.after)
    }
}

fn by_ask<'a>(askings: impl Iterator<Item = &'a KnownEscalation>) -> Asks<'a> {
    let mut asks = Asks::default();
    askings.for_each(|it| asks.entry(ask_of(it.request())).or_default().push(it));
    asks
}

fn set_askings(row: &mut Row, askings: &[&KnownEscalation], view: &View, now: Timestamp) {
    row.is_overdue = askings.iter().any(|it| is_overdue(it, row.webhook.config.after, view, now));
    row.askings = askings.iter().map(|it| it.id).collect();
}
