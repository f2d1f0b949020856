//! Each record cut down to what is compared, so that millions fit in memory.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use precedent::contract::{
    Address, Approval, AuditEvent, AutoDecided, Basis, CitedVersion, Command, Count, Decided, Id, Instruction,
    LedgerEntry, Purpose, Timestamp,
};

use crate::apps::audit::found::{Found, RecordPosition};
use crate::apps::audit::key::DecisionKey;

/// Sixty-four bits of SipHash, under a key that is new in each run, so that nobody can aim a record at one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct KeyedHash(u64);

#[derive(Clone, Copy, Debug)]
pub(super) struct Fact {
    pub key: DecisionKey,
    pub position: RecordPosition,
    /// The later of its own time and Kafka's, so that a date in the record can't hide it.
    pub at: Timestamp,
    pub is_late: bool,
    pub says: Says,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Says {
    Issue { whole: KeyedHash, gist: Gist, issued_at: Timestamp, expires_at: Timestamp, is_a_humans: bool },
    Event { whole: KeyedHash, gist: Gist, requested_at: Timestamp, allows: bool, may_be_a_call: bool },
    Revoke { whole: KeyedHash, revoked_at: Timestamp, names_its_grant: bool },
    Reopen { whole: KeyedHash, names_its_escalation: bool },
    Entry { gist: Gist, allows: bool, revoked_at: Option<Timestamp>, is_reopened: bool },
    Forgotten,
}

/// What a decision's command, event and ledger entry all state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Gist {
    pub terms: KeyedHash,
    pub granted: KeyedHash,
}

#[derive(Hash)]
struct Terms<'a> {
    grant_id: Option<&'a str>,
    namespace_id: &'a Id,
    /// An event names the owner twice.
    owner: [&'a Address; 2],
    request: Option<(&'a Address, &'a Id, Timestamp)>,
    purpose: &'a Purpose,
    decided_at: Timestamp,
    marker: Option<&'a AutoDecided>,
    cited: &'a [CitedVersion],
}

/// The facts of one log, in heaps by the first byte of their key. One long list would double its size as it grew.
pub(super) struct Facts<'a> {
    hasher: &'a RandomState,
    pub heaps: Vec<Vec<Fact>>,
    /// The ids that can't be told from their key.
    pub odd_ids: HashMap<RecordPosition, String>,
}

impl<'a> Facts<'a> {
    pub fn new(hasher: &'a RandomState) -> Self {
        Self { hasher, heaps: vec![Vec::new(); 256], odd_ids: HashMap::new() }
    }

    pub fn add_command(&mut self, found: &Found, command: &Command) {
        let (whole, key) = (self.hash(command), DecisionKey::of(&command.id));
        let (at, says) = match &command.instruction {
            Instruction::Issue { grant } => {
                let (marker, basis) = (grant.metadata.auto_decided.as_ref(), &grant.metadata.basis);
                let terms = Terms {
                    grant_id: Some(&grant.id),
                    namespace_id: &grant.namespace_id,
                    owner: [&grant.issuer; 2],
                    request: request(&grant.subject, basis),
                    purpose: &basis.purpose,
                    decided_at: grant.issued_at,
                    marker,
                    cited: &basis.cited,
                };
                let granted = self.hash(Some((&grant.capabilities, &grant.constraints)));
                let gist = Gist { terms: self.hash(terms), granted };
                let expires_at = grant.constraints.window.expires_at().unwrap_or(Timestamp::MAX);
                self.note_id(found, key, &grant.id);
                (
                    grant.issued_at,
                    Says::Issue { whole, gist, issued_at: grant.issued_at, expires_at, is_a_humans: marker.is_none() },
                )
            }
            Instruction::Revoke { grant_id, undoing } => {
                self.note_id(found, key, grant_id);
                (
                    undoing.at,
                    Says::Revoke { whole, revoked_at: undoing.at, names_its_grant: DecisionKey::of(grant_id) == key },
                )
            }
            Instruction::Reopen { escalation, undoing } => {
                let names_its_escalation = DecisionKey::of(&escalation.id.to_string()) == key;
                self.note_id(found, key, &command.id);
                (undoing.at, Says::Reopen { whole, names_its_escalation })
            }
        };
        self.add(found, key, found.written_at.map_or(at, |written| written.max(at)), says);
    }

    pub fn add_event(&mut self, found: &Found, event: &AuditEvent) {
        let (metadata, key) = (&event.metadata, DecisionKey::of(&event.id));
        let cited = metadata.evidence.iter().map(|it| CitedVersion { version: it.version, decided_at: it.decided_at });
        let terms = Terms {
            grant_id: event.grant_id.as_deref(),
            namespace_id: &event.namespace_id,
            owner: [&event.owner, &event.authority],
            request: metadata.escalation.as_ref().map(|it| (&it.requester, &it.request_id, it.requested_at)),
            purpose: &event.purpose,
            decided_at: event.at,
            marker: Some(&metadata.auto_decided),
            cited: &cited.collect::<Vec<_>>(),
        };
        let says = Says::Event {
            whole: self.hash(event),
            gist: self.gist(&terms, metadata.granted.as_ref()),
            requested_at: metadata.escalation.as_ref().map_or(event.at, |it| it.requested_at),
            allows: event.outcome == Decided::Allowed,
            may_be_a_call: metadata.granted.as_ref().is_none_or(|it| it.constraints.max_uses == Some(Count::LEAST)),
        };
        self.note_id(found, key, &event.id);
        self.add(found, key, found.written_at.map_or(event.at, |written| written.max(event.at)), says);
    }

    pub fn add_entry(&mut self, found: &Found, entry: &LedgerEntry) {
        let (grant_id, allows) = (entry.id.grant_id(), entry.granted.is_some());
        let terms = Terms {
            grant_id: allows.then_some(&grant_id),
            namespace_id: &entry.namespace_id,
            owner: [&entry.owner; 2],
            request: request(&entry.requester, &entry.basis),
            purpose: &entry.basis.purpose,
            decided_at: entry.decided_at,
            marker: entry.auto_decided.as_ref(),
            cited: &entry.basis.cited,
        };
        let (revoked_at, is_reopened) = (entry.revoked.map(|revoked| revoked.at), entry.reopened_at.is_some());
        let says = Says::Entry { gist: self.gist(&terms, entry.granted.as_ref()), allows, revoked_at, is_reopened };
        self.add(found, DecisionKey::of(&grant_id), entry.decided_at, says);
    }

    pub fn add(&mut self, found: &Found, key: DecisionKey, at: Timestamp, says: Says) {
        let DecisionKey([first, ..]) = key;
        if let Some(heap) = self.heaps.get_mut(usize::from(first)) {
            if heap.len() == heap.capacity() {
                heap.reserve_exact(heap.len() / 4 + 16);
            }
            heap.push(Fact { key, position: found.position, at, is_late: found.is_late, says });
        }
    }

    fn note_id(&mut self, found: &Found, key: DecisionKey, id: &str) {
        if !id.ends_with(&*const_hex::Buffer::<16>::new().format(&key.0)) {
            self.odd_ids.insert(found.position, id.to_owned());
        }
    }

    fn gist(&self, terms: &Terms, granted: Option<&Approval>) -> Gist {
        let granted = granted.map(|it| (&it.capabilities, &it.constraints));
        Gist { terms: self.hash(terms), granted: self.hash(granted) }
    }

    fn hash(&self, of: impl std::hash::Hash) -> KeyedHash {
        KeyedHash(self.hasher.hash_one(of))
    }
}

fn request<'a>(requester: &'a Address, basis: &'a Basis) -> Option<(&'a Address, &'a Id, Timestamp)> {
    Some((requester, &basis.request_id, basis.requested_at))
}
