//! The gate's requests whose grants have not been spent.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::contract::{CapabilityRequest, Digest, EscalationId, Parties, PartiesId, Timestamp};

/// One asking of one question.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub id: EscalationId,
    pub question: Digest,
    pub request: CapabilityRequest,
}

impl Case {
    pub fn new(request: CapabilityRequest) -> Self {
        Self { id: request.escalation_id(), question: request.key_digest(), request }
    }

    /// A request with no end is not the gate's, and has ended as far as the gate goes.
    pub fn ends_at(&self) -> Timestamp {
        self.request.constraints.as_ref().and_then(|asked| asked.window.expires_at()).unwrap_or(Timestamp::MIN)
    }
}

#[derive(Default)]
pub(super) struct Cases {
    by_id: HashMap<EscalationId, Case>,
    by_question: BTreeSet<(Digest, Timestamp, EscalationId)>,
    by_parties: BTreeSet<(PartiesId, EscalationId)>,
    /// The calls that each case has been published for.
    calls: HashMap<EscalationId, HashSet<Digest>>,
}

impl Cases {
    /// The first record of an escalation says what it asks.
    pub fn insert(&mut self, case: Case) {
        if let Some(part) = case.request.call_part() {
            self.calls.entry(case.id).or_default().insert(part.of);
        }
        if !self.by_id.contains_key(&case.id) {
            self.by_question.insert((case.question, case.request.requested_at, case.id));
            self.by_parties.insert((Parties::from(&case.request).id(), case.id));
            self.by_id.insert(case.id, case);
        }
    }

    pub fn contains(&self, id: EscalationId) -> bool {
        self.by_id.contains_key(&id)
    }

    pub fn is_part_of(&self, id: EscalationId, call: Digest) -> bool {
        self.calls.get(&id).is_some_and(|calls| calls.contains(&call))
    }

    pub fn remove(&mut self, id: EscalationId) {
        if let Some(case) = self.by_id.remove(&id) {
            self.calls.remove(&id);
            self.by_question.remove(&(case.question, case.request.requested_at, id));
            self.by_parties.remove(&(Parties::from(&case.request).id(), id));
        }
    }

    pub fn prune(&mut self, now: Timestamp) {
        let ended = self.by_id.values().filter(|case| case.ends_at() <= now);
        for id in Vec::from_iter(ended.map(|case| case.id)) {
            self.remove(id);
        }
    }

    /// Oldest first.
    pub fn of_question(&self, question: Digest) -> impl Iterator<Item = &Case> {
        let from_first = self.by_question.range((question, Timestamp::MIN, EscalationId::MIN)..);
        from_first.take_while(move |(it, ..)| *it == question).filter_map(|(.., id)| self.by_id.get(id))
    }

    pub fn between(&self, parties: PartiesId) -> impl Iterator<Item = &Case> {
        let from_first = self.by_parties.range((parties, EscalationId::MIN)..);
        from_first.take_while(move |(it, _)| *it == parties).filter_map(|(_, id)| self.by_id.get(id))
    }
}
