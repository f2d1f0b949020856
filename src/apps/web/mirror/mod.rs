//! What the topics say, indexed for the pages. It is the same on every replica that has read as far.

mod answer_index;
mod decisions;
mod escalation;

use std::collections::BTreeSet;
use std::time::Duration;

pub use answer_index::{AnswerIndex, Cursor};
pub use decisions::Decisions;
pub use escalation::KnownEscalation;
use foldhash::HashMap;
use precedent::authority::{CLOCK_SKEW, Circumstances, Closed, Rules, closed, staleness};
use precedent::contract::{CapabilityRequest, EscalationId, Proposal, Timestamp};
use precedent::engine::{ControlState, LedgerRecord};
use precedent::evidence::{Changes, Entry, Origin};

use crate::infra::kafka::Topic;

const FORGET_EVERY: Duration = Duration::from_secs(60);

/// Where a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordPlace {
    pub topic: Topic,
    pub partition: i32,
    pub offset: i64,
}

/// A decoded record.
pub enum MirrorRecord {
    Order(Vec<u8>, Option<Vec<u8>>),
    Answer(Option<Vec<u8>>, Entry),
    Ledger(LedgerRecord),
    Request(CapabilityRequest),
    Proposal(Proposal),
}

pub struct Mirror {
    pub rules: Rules,
    pub control: ControlState,
    pub answer_index: AnswerIndex,
    pub decisions: Decisions,
    /// All that are not stale, since a closed one may be reopened.
    escalations: HashMap<EscalationId, KnownEscalation>,
    undecided: BTreeSet<(Timestamp, EscalationId)>,
    /// Which answers count may have changed with the keys.
    has_new_rules: bool,
    forgot_at: Timestamp,
}

impl Mirror {
    pub fn new(rules: Rules) -> Self {
        let (control, answer_index, decisions, escalations, undecided) = Default::default();
        Self {
            rules,
            control,
            answer_index,
            decisions,
            escalations,
            undecided,
            has_new_rules: false,
            forgot_at: Timestamp::MIN,
        }
    }

    pub fn set_rules(&mut self, rules: Rules) {
        (self.rules, self.has_new_rules) = (rules, true);
    }

    pub fn apply(&mut self, place: RecordPlace, written_at: i64, record: MirrorRecord, now: Timestamp) {
        match record {
            MirrorRecord::Order(key, value) => self.control.apply(&key, value.as_deref()),
            MirrorRecord::Answer(key, entry) => {
                let origin = Origin { partition: place.partition, offset: place.offset, written_at };
                self.answer_index.apply(key.as_deref(), origin, entry);
            }
            MirrorRecord::Ledger(LedgerRecord::Entry(entry)) => {
                let id = entry.escalation().id;
                self.decisions.insert(*entry, place);
                self.reconsider(id);
            }
            // The ledger forgets a decision only once its request is stale, so that must not reopen it.
            MirrorRecord::Ledger(LedgerRecord::ForgetEntry(id)) => {
                if let Some(entry) = self.decisions.remove(id) {
                    self.undecided.remove(&(entry.basis.requested_at, entry.escalation().id));
                    self.escalations.remove(&entry.escalation().id);
                }
            }
            MirrorRecord::Ledger(LedgerRecord::Progress(progress)) => {
                self.decisions.note_forgotten(progress.forgotten_until)
            }
            MirrorRecord::Ledger(LedgerRecord::Claim(..) | LedgerRecord::ForgetClaim(_)) => {}
            MirrorRecord::Request(request) => self.hear(KnownEscalation::raised(request, place, written_at), now),
            MirrorRecord::Proposal(proposal) => self.hear(KnownEscalation::proposed(proposal, place, written_at), now),
        }
    }

    /// Ends a round of reading: looks again at the escalations whose answers have changed, and drops what is
    /// stale or replaced.
    pub fn settle(&mut self, now: Timestamp) {
        self.answer_index.compact();
        let changes = self.answer_index.take_changes();
        let changes = if std::mem::take(&mut self.has_new_rules) { Changes::Everything } else { changes };
        if !changes.is_empty() {
            let touched = self.escalations.iter().filter(|(_, escalation)| changes.touch(&[escalation.subject]));
            Vec::from_iter(touched.map(|(id, _)| *id)).into_iter().for_each(|id| self.reconsider(id));
        }
        if self.forgot_at.plus(FORGET_EVERY) <= now {
            let fresh_from = self.fresh_from(now);
            self.escalations.retain(|_, escalation| escalation.request().requested_at >= fresh_from);
            (self.undecided, self.forgot_at) = (self.undecided.split_off(&(fresh_from, EscalationId::MIN)), now);
        }
    }

    pub fn circumstances(&self, now: Timestamp) -> Circumstances<'_> {
        let plain = Circumstances::new(self.answer_index.answers(), &self.rules, now);
        Circumstances {
            orders: self.control.orders(),
            ledger: Some(self.decisions.by_id()),
            forgotten_until: self.decisions.forgotten_until(),
            ..plain
        }
    }

    pub fn escalation(&self, id: EscalationId) -> Option<&KnownEscalation> {
        self.escalations.get(&id)
    }

    /// The escalations that wait for a human, newest first.
    pub fn waiting(&self, now: Timestamp) -> impl Iterator<Item = &KnownEscalation> {
        let undecided = self.undecided.iter().rev().filter_map(|(_, id)| self.escalations.get(id));
        undecided.filter(move |escalation| self.is_timely(escalation.request(), now))
    }

    /// Whether it is neither too old to be granted, dated ahead, nor past its own end.
    pub fn is_timely(&self, request: &CapabilityRequest, now: Timestamp) -> bool {
        staleness(request, &self.circumstances(now)).is_none()
    }

    /// What has taken an escalation out of its human's hands, if anything has.
    pub fn closed(&self, escalation: &KnownEscalation) -> Option<Closed<'_>> {
        let request = escalation.request();
        let resting = self.decisions.resting_on(&request.namespace_id, &request.id);
        closed(request, resting, &self.circumstances(crate::infra::clock::now()))
    }

    fn fresh_from(&self, now: Timestamp) -> Timestamp {
        self.circumstances(now).fresh_from()
    }

    fn hear(&mut self, heard: KnownEscalation, now: Timestamp) {
        let (id, requested_at) = (heard.id, heard.request().requested_at);
        if (self.fresh_from(now)..now.plus(self.rules.max_request_age).plus(CLOCK_SKEW)).contains(&requested_at) {
            let merged = match self.escalations.remove(&id) {
                Some(known) => known.merge(heard),
                None => heard,
            };
            self.escalations.insert(id, merged);
            self.reconsider(id);
        }
    }

    fn reconsider(&mut self, id: EscalationId) {
        let Some(escalation) = self.escalations.get(&id) else { return };
        let (key, is_closed) = ((escalation.request().requested_at, id), self.closed(escalation).is_some());
        _ = if is_closed { self.undecided.remove(&key) } else { self.undecided.insert(key) };
    }
}
