//! The escalations that are not stale, each from however many records name it.

use std::collections::BTreeSet;
use std::time::Instant;

use foldhash::HashMap;
use precedent::contract::{
    CallPart, CapabilityRequest, Digest, EscalationId, Proposal, Proposed, Timestamp, from_json, to_json,
};
use precedent::evidence::Subject;
use precedent::gate::MACHINE_DEADLINE;

use super::RecordPlace;
use crate::infra::kafka::Topic;

/// Further calls are shown without this part.
const MOST_CALLS_SHARING: usize = 100;

pub struct KnownEscalation {
    pub id: EscalationId,
    /// The latest proposal for it, or else [`bare_proposal`].
    pub proposal: Proposal,
    /// The record that says what is asked.
    pub raised_by: RecordPlace,
    /// When this replica first heard of it.
    pub heard_at: Instant,
    /// The calls that have needed it, each once.
    pub calls: Vec<CallPart>,
    /// The request's metadata as JSON. It is kept only to put the request to the matchers again.
    metadata: Box<[u8]>,
    raised_at: i64,
    proposed_by: Option<(i64, RecordPlace)>,
}

/// What stands for a proposal where no matcher has made one. It cites nothing and has no matcher.
pub fn bare_proposal(request: CapabilityRequest) -> Proposal {
    Proposal {
        request,
        proposed: Proposed::Deny,
        cited_request_ids: Default::default(),
        cited_versions: Default::default(),
        marker: Default::default(),
        trace_id: None,
        proposed_at: None,
    }
}

impl KnownEscalation {
    pub(super) fn raised(request: CapabilityRequest, place: RecordPlace, written_at: i64) -> Self {
        let calls = Vec::from_iter(request.call_part());
        Self { calls, proposed_by: None, ..Self::proposed(bare_proposal(request), place, written_at) }
    }

    pub(super) fn proposed(mut proposal: Proposal, place: RecordPlace, written_at: i64) -> Self {
        let metadata = proposal.request.metadata.as_ref().map(to_json).unwrap_or_default().into();
        // No answer is bound to the rest, so it is never shown.
        proposal.request.keep_only_call_marks();
        Self {
            id: proposal.request.escalation_id(),
            proposal,
            raised_by: place,
            heard_at: Instant::now(),
            calls: Vec::new(),
            metadata,
            raised_at: written_at,
            proposed_by: Some((written_at, place)),
        }
    }

    pub fn request(&self) -> &CapabilityRequest {
        &self.proposal.request
    }

    /// The request with all of its metadata.
    pub fn as_raised(&self) -> CapabilityRequest {
        CapabilityRequest { metadata: from_json(&self.metadata).ok(), ..self.request().clone() }
    }

    /// Whether some call has needed it together with other things.
    pub fn is_one_of_several(&self) -> bool {
        self.calls.iter().any(|part| part.count > 1)
    }

    pub fn part_of(&self, call: Digest) -> Option<&CallPart> {
        self.calls.iter().find(|part| part.of == call)
    }

    /// The timestamp of the record that says what is asked.
    pub fn raised_at(&self) -> Timestamp {
        Timestamp::from_millis(self.raised_at)
    }

    pub fn is_proposed(&self) -> bool {
        self.proposed_by.is_some()
    }

    /// Whether it is a call that the machine is expected to decide, and still may in time.
    pub fn is_with_the_machine(&self, now: Timestamp) -> bool {
        self.request().is_covered_call() && now < self.request().requested_at.plus(MACHINE_DEADLINE)
    }

    fn subject(&self) -> Subject {
        Subject::request(&self.request().namespace_id, &self.request().id)
    }

    /// A matcher can't change what is asked: the request as it was raised wins, or else as it was first proposed.
    fn merge(mut self, other: Self) -> Self {
        let rank = |it: &Self| (it.raised_by.topic != Topic::Requested, it.raised_at, it.raised_by);
        other.calls.iter().for_each(|&part| self.add_call(part));
        let (heard_at, calls) = (self.heard_at, std::mem::take(&mut self.calls));
        let (mut kept, mut other) = if rank(&self) <= rank(&other) { (self, other) } else { (other, self) };
        other.proposal.request.metadata.clone_from(&kept.request().metadata);
        if other.proposed_by > kept.proposed_by && other.request() == kept.request() {
            kept.proposal = other.proposal;
            kept.proposed_by = other.proposed_by;
        }
        Self { heard_at, calls, ..kept }
    }

    fn add_call(&mut self, part: CallPart) {
        if let Some(known) = self.calls.iter_mut().find(|known| known.of == part.of) {
            known.waits_until = known.waits_until.max(part.waits_until);
        } else if self.calls.len() < MOST_CALLS_SHARING {
            self.calls.push(part);
        }
    }

    /// What is known of it without the records of `topic`.
    fn without(self, topic: Topic) -> Option<Self> {
        match (topic, self.proposed_by) {
            (Topic::Requested, Some((raised_at, raised_by))) => Some(Self { raised_at, raised_by, ..self }),
            _ if self.raised_by.topic == topic => None,
            _ => Some(Self { proposal: bare_proposal(self.proposal.request), proposed_by: None, ..self }),
        }
    }
}

#[derive(Default)]
pub(super) struct Escalations {
    /// The closed ones too, since one may be reopened.
    by_id: HashMap<EscalationId, KnownEscalation>,
    by_request: BTreeSet<(Subject, EscalationId)>,
    by_call: BTreeSet<(Digest, EscalationId)>,
    open: BTreeSet<(Timestamp, EscalationId)>,
}

impl Escalations {
    pub fn get(&self, id: EscalationId) -> Option<&KnownEscalation> {
        self.by_id.get(&id)
    }

    pub fn all(&self) -> impl Iterator<Item = &KnownEscalation> {
        self.by_id.values()
    }

    /// Those that nothing has closed, newest first.
    pub fn open(&self) -> impl Iterator<Item = &KnownEscalation> {
        self.open.iter().rev().filter_map(|(_, id)| self.by_id.get(id))
    }

    /// Every asking of one request id.
    pub fn askings(&self, subject: Subject) -> impl Iterator<Item = EscalationId> {
        let from_first = self.by_request.range((subject, EscalationId::MIN)..);
        from_first.take_while(move |(it, _)| *it == subject).map(|&(_, id)| id)
    }

    /// Every asking of any part of a call.
    pub fn of_call(&self, call: Digest) -> impl Iterator<Item = &KnownEscalation> {
        let from_first = self.by_call.range((call, EscalationId::MIN)..);
        from_first.take_while(move |(it, _)| *it == call).filter_map(|(_, id)| self.by_id.get(id))
    }

    pub fn is_open(&self, escalation: &KnownEscalation) -> bool {
        self.open.contains(&(escalation.request().requested_at, escalation.id))
    }

    pub fn insert(&mut self, heard: KnownEscalation) {
        self.by_request.insert((heard.subject(), heard.id));
        let merged = match self.by_id.remove(&heard.id) {
            Some(known) => known.merge(heard),
            None => heard,
        };
        self.by_call.extend(merged.calls.iter().map(|part| (part.of, merged.id)));
        self.by_id.insert(merged.id, merged);
    }

    pub fn remove(&mut self, id: EscalationId) {
        if let Some(removed) = self.by_id.remove(&id) {
            self.by_request.remove(&(removed.subject(), id));
            for part in &removed.calls {
                self.by_call.remove(&(part.of, id));
            }
            self.open.remove(&(removed.request().requested_at, id));
        }
    }

    pub fn set_open(&mut self, id: EscalationId, is_open: bool) {
        let Some(escalation) = self.by_id.get(&id) else { return };
        let key = (escalation.request().requested_at, id);
        if is_open {
            self.open.insert(key);
        } else {
            self.open.remove(&key);
        }
    }

    /// Forgets what one of the two topics said. None is open afterwards.
    pub fn forget_topic(&mut self, topic: Topic) {
        for left in std::mem::take(self).by_id.into_values().filter_map(|it| it.without(topic)) {
            self.insert(left);
        }
    }
}
