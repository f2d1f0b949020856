//! What the topics say. It is the same in every process that has read as far.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use precedent::authority::{
    CLOCK_SKEW, Circumstances, Closed, ClusterState, MissingAnswers, Rules, Stale, closed, staleness,
};
use precedent::contract::{CapabilityRequest, Digest, EscalationId, LedgerEntry, Parties, Timestamp};
use precedent::engine::{ControlState, LedgerRecord, parties_home};
use precedent::evidence::{Answers, Changes, Evidence, Origin, Subject};
use precedent::gate::CallLog;

use super::answer_index::AnswerIndex;
use super::decisions::Decisions;
use super::escalations::{Escalations, KnownEscalation};
use super::update::{Content, RecordPlace, Update};
use super::uses::Uses;
use super::wakers::Wakers;
use crate::infra::clock::now;
use crate::infra::kafka::Topic;

/// Says which of the ledger's entries a view holds.
pub(super) type Filter<'a> = dyn Fn(&LedgerEntry) -> bool + 'a;

/// A topic that was not read counts as empty.
pub struct View {
    pub rules: Rules,
    pub control: ControlState,
    pub answer_index: AnswerIndex,
    pub decisions: Decisions,
    pub uses: Uses,
    /// A gate's view has its requests here, and no escalations.
    pub calls: CallLog,
    /// Only a gate's view has them.
    pub(super) wakers: Option<Arc<Wakers>>,
    escalations: Escalations,
    /// A grant that the ledger lacks was never issued, but only if the ledger was read.
    has_ledger: bool,
    /// Whether answers and decisions are listed by person too, which takes memory.
    has_lists: bool,
}

impl View {
    pub(super) fn new(rules: Rules, has_lists: bool) -> Self {
        Self {
            rules,
            control: ControlState::default(),
            answer_index: AnswerIndex::default(),
            decisions: Decisions::default(),
            uses: Uses::default(),
            calls: CallLog::default(),
            wakers: None,
            escalations: Escalations::default(),
            has_ledger: false,
            has_lists,
        }
    }

    /// All that the service would judge a request between these parties by.
    pub fn circumstances(&self, parties: Parties, now: Timestamp) -> Circumstances<'_> {
        let mut circumstances = self.circumstances_of_nobody(now);
        circumstances.missing = self.missing_answers(parties);
        circumstances
    }

    /// The same without what depends on the parties, which is enough to say what an order would undo.
    pub fn circumstances_of_nobody(&self, now: Timestamp) -> Circumstances<'_> {
        let cluster = ClusterState {
            orders: self.control.orders(),
            earlier_grants: Some(&self.decisions.counts),
            ledger: self.has_ledger.then(|| self.decisions.by_id()),
            missing: None,
            forgotten_until: self.decisions.forgotten_until(),
        };
        Circumstances::in_cluster(self.answers(), &self.rules, cluster, now)
    }

    pub fn answers(&self) -> &Answers {
        self.answer_index.answers()
    }

    pub fn evidence(&self) -> Evidence<'_> {
        Circumstances::new(self.answers(), &self.rules, now()).evidence()
    }

    pub fn escalation(&self, id: EscalationId) -> Option<&KnownEscalation> {
        self.escalations.get(id)
    }

    /// Every escalation that is not stale, closed or not, in no order.
    pub fn escalations(&self) -> impl Iterator<Item = &KnownEscalation> {
        self.escalations.all()
    }

    /// The escalations that wait for a human, newest first.
    pub fn waiting(&self, now: Timestamp) -> impl Iterator<Item = &KnownEscalation> {
        self.undecided(now).filter(move |escalation| !escalation.is_with_the_machine(now))
    }

    /// The same, with the calls that the machine may still decide.
    pub fn undecided(&self, now: Timestamp) -> impl Iterator<Item = &KnownEscalation> {
        self.escalations.open().filter(move |escalation| self.is_timely(escalation.request(), now))
    }

    /// Whether it is neither too old to be granted, dated ahead, nor past its own end.
    pub fn is_timely(&self, request: &CapabilityRequest, now: Timestamp) -> bool {
        staleness(request, &self.circumstances(request.into(), now)).is_none()
    }

    /// What has taken an escalation out of its human's hands, if anything has.
    pub fn closed(&self, escalation: &KnownEscalation) -> Option<Closed<'_>> {
        let request = escalation.request();
        let resting = self.decisions.resting_on(&request.namespace_id, &request.id);
        closed(request, resting, &self.circumstances(request.into(), now()))
    }

    /// Whether it is a grant that has not ended and, if this view has the uses, has not been spent.
    pub fn is_live(&self, entry: &LedgerEntry, now: Timestamp) -> bool {
        entry.live_until() > now && self.uses.spent_at(entry.id).is_none()
    }

    /// Whether a "no" to one of its parts has ended a call, and that part has not been asked again.
    pub fn has_call_ended(&self, call: Digest) -> bool {
        let askings = self.escalations.of_call(call).map(|it| (it.request(), self.was_turned_down(it)));
        let (mut askings, mut parts) = (Vec::from_iter(askings), HashSet::new());
        // The gate rounds a request's date, so one that is asked again at once has the date of the one before.
        askings.sort_by_key(|&(request, was_turned_down)| (Reverse(request.requested_at), was_turned_down));
        askings.into_iter().any(|(request, was_turned_down)| parts.insert(&request.capabilities) && was_turned_down)
    }

    /// Makes ready to read a topic from its start, and forgets what it said before.
    pub(super) fn begin(&mut self, topic: Topic) {
        match topic {
            Topic::Control => self.control.clear(),
            Topic::Resolved => self.answer_index = AnswerIndex::new(self.has_lists),
            Topic::Ledger => {
                self.decisions = if self.has_lists { Decisions::with_lists() } else { Decisions::default() };
                self.has_ledger = true;
            }
            Topic::Uses => self.uses = Uses::default(),
            Topic::Spends => self.calls.clear_spends(),
            Topic::Requested if self.wakers.is_some() => self.calls.clear_requests(),
            _ => self.escalations.forget_topic(topic),
        }
        self.reconsider_all();
    }

    /// Returns the entry that the ledger has dropped, if that is what the record says.
    pub(super) fn apply(&mut self, update: Update, keeps: &Filter) -> Option<LedgerEntry> {
        let Update { place, written_at, content } = update;
        match content {
            Content::Order { key, value } => self.control.apply(&key, value.as_deref()),
            Content::Answer { key, entry } => {
                let origin = Origin { partition: place.partition, offset: place.offset, written_at };
                self.answer_index.apply(key.as_deref(), origin, entry);
            }
            Content::Ledger(record) => return self.apply_ledger(record, place, keeps),
            Content::Use(record) => self.uses.add(*record),
            Content::Spend(spend) => self.calls.apply_spend(place.offset, spend),
            Content::Request(request) if self.wakers.is_some() => self.calls.apply_request(request, now()),
            Content::Request(request) => self.hear(KnownEscalation::raised(request, place, written_at)),
            Content::Proposal(proposal) => self.hear(KnownEscalation::proposed(proposal, place, written_at)),
        }
        None
    }

    /// Looks again at the escalations whose answers have changed since the last call.
    pub(super) fn reconsider_answered(&mut self) {
        match self.answer_index.take_changes() {
            Changes::Everything => self.reconsider_all(),
            Changes::Only(subjects) => {
                for subject in subjects {
                    self.reconsider_askings(subject);
                    self.wake(subject);
                }
            }
        }
    }

    pub(super) fn set_rules(&mut self, rules: Rules) {
        self.rules = rules;
        self.decisions.recount(&self.rules);
        // Which answers count may have changed with the keys.
        self.reconsider_all();
    }

    /// Frees the escalations and counts that can never matter again.
    pub(super) fn drop_stale(&mut self, now: Timestamp) {
        let stale = self.escalations.all().filter(|it| self.is_too_old(it.request(), now));
        for id in Vec::from_iter(stale.map(|escalation| escalation.id)) {
            self.escalations.remove(id);
        }
        self.decisions.counts.prune(now);
        self.calls.prune(now);
        self.uses.prune(self.rules.fresh_from(now), now, |id| self.decisions.by_id().contains_key(&id));
    }

    fn was_turned_down(&self, escalation: &KnownEscalation) -> bool {
        !self.escalations.is_open(escalation)
            && match self.closed(escalation) {
                Some(Closed::ByHuman { answer: Some(answer), grant: None }) => answer.outcome.approval().is_none(),
                Some(Closed::ByMachine(decision)) => decision.granted.is_none(),
                _ => false,
            }
    }

    fn wake(&self, thing: impl Hash) {
        if let Some(wakers) = &self.wakers {
            wakers.wake(thing);
        }
    }

    fn missing_answers(&self, parties: Parties) -> Option<&MissingAnswers> {
        // Finding the parties' partition takes a hash, which is nearly always needless.
        if !self.decisions.needs_confirmation() {
            return None;
        }
        let home = parties_home(parties.id(), self.control.layout()?.partitions);
        self.decisions.progress().get(&home)?.missing.as_ref()
    }

    fn apply_ledger(&mut self, record: LedgerRecord, place: RecordPlace, keeps: &Filter) -> Option<LedgerEntry> {
        match record {
            LedgerRecord::Entry(entry) => {
                let id = entry.escalation().id;
                self.wake(id);
                // A human's grant also closes the earlier askings of its request.
                let request = entry.approver().map(|_| Subject::request(&entry.namespace_id, &entry.basis.request_id));
                let is_kept = keeps(&entry);
                self.decisions.insert(*entry, place, is_kept, &self.rules);
                match request {
                    Some(request) => self.reconsider_askings(request),
                    None => self.reconsider(id),
                }
            }
            LedgerRecord::ForgetEntry(id) => {
                let entry = self.decisions.forget(id, place.partition)?;
                // The ledger forgets a decision only once its request is stale, so that must not reopen it.
                self.escalations.remove(entry.escalation().id);
                return Some(entry);
            }
            LedgerRecord::Progress(progress) => self.decisions.set_progress(place.partition, *progress),
            LedgerRecord::Claim(..) | LedgerRecord::ForgetClaim(_) => {}
        }
        None
    }

    fn is_too_old(&self, request: &CapabilityRequest, now: Timestamp) -> bool {
        // The ledger soon forgets an ended call, so one that was decided would look open.
        request.call_ends_at().is_some_and(|end| end <= now)
            || matches!(
                staleness(request, &self.circumstances(request.into(), now)),
                Some(Stale::TooOld | Stale::Forgotten)
            )
    }

    fn hear(&mut self, heard: KnownEscalation) {
        let (id, request, now) = (heard.id, heard.request(), now());
        // One that is dated ahead becomes timely later, but is not kept for ever until then.
        let is_far_ahead = request.requested_at >= now.plus(self.rules.max_request_age).plus(CLOCK_SKEW);
        if !is_far_ahead && !self.is_too_old(request, now) {
            self.escalations.insert(heard);
            self.reconsider(id);
        }
    }

    fn reconsider_all(&mut self) {
        for id in Vec::from_iter(self.escalations.all().map(|escalation| escalation.id)) {
            self.reconsider(id);
        }
    }

    fn reconsider_askings(&mut self, request: Subject) {
        for id in Vec::from_iter(self.escalations.askings(request)) {
            self.reconsider(id);
        }
    }

    fn reconsider(&mut self, id: EscalationId) {
        if let Some(escalation) = self.escalations.get(id) {
            let is_open = self.closed(escalation).is_none();
            self.escalations.set_open(id, is_open);
        }
    }
}
