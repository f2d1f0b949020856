//! The first pass: each record is checked, put aside, and reduced to what ordering and scoring need.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use foldhash::HashMap;
use precedent::contract::{Answer, AnswerOutcome, Capability, CapabilityRequest, Digest, Id, Proposal, Timestamp};
use precedent::engine::Span;
use precedent::evidence::{Entry, request_fingerprint};
use serde::Serialize;

use super::ReplayError;
use super::related::{Node, RelatedRecords};
use crate::infra::files::{FileError, InvalidLine, Line, Place, Saved, Spool};
use crate::infra::matchers::Failure;

/// Which escalations count, by `requestedAt`. Earlier answers are always read, as evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ReplayPeriod {
    pub since: Option<Timestamp>,
    /// The instant after the last.
    pub until: Option<Timestamp>,
}

impl ReplayPeriod {
    pub(super) fn holds(self, at: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= at) && self.until.is_none_or(|until| at < until)
    }

    pub(super) fn may_hold(self, at: Option<Timestamp>) -> bool {
        at.is_none_or(|at| self.holds(at))
    }
}

/// When a proposal without `proposedAt` is taken to have been made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProposalTime {
    /// At its Kafka timestamp if it has one, and else at `requestedAt`.
    #[default]
    Written,
    /// At `requestedAt`, for a topic that was filled after the fact.
    Requested,
}

type Read<T> = Result<Saved<T>, InvalidLine>;

/// A namespace and request id, numbered.
pub(super) type Request = Node;

pub(super) struct SpooledProposal {
    pub span: Span,
    pub line: u64,
    /// Orders proposals made in one millisecond, however the partitions were interleaved in reading.
    pub order: (i32, i64),
    pub at: Timestamp,
    pub requested_at: Timestamp,
    pub request: Request,
    pub matcher: usize,
    /// Numbered once all are read, in the order of their first proposals.
    pub escalation: usize,
    /// Its part of [`Input::citations`].
    pub cites: Range<usize>,
}

/// A bare request.
#[derive(Clone, Copy)]
pub(super) struct Asked {
    pub span: Span,
    pub line: u64,
    pub at: Timestamp,
    pub request: Request,
    /// Orders requests made in one millisecond, however they were read.
    pub fingerprint: [u8; 16],
}

/// A record of the resolved topic.
pub(super) struct Resolution {
    pub span: Span,
    /// Proposals made after this see it.
    pub effective: Timestamp,
    /// Its request id, or else its key.
    pub node: Node,
}

/// A human's approval or refusal.
#[derive(Clone, Copy)]
pub(super) struct HumanAnswer {
    pub span: Span,
    pub request: Request,
    pub decided_at: Timestamp,
    /// [`width_hash`] of an approval. A refusal has none.
    pub approved: Option<u64>,
}

/// Equal for the same list of capabilities, which spares most comparisons a second reading of the answer.
pub(super) fn width_hash(width: &[Capability]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(width)
}

/// The requests that a program gave no usable reply to.
#[derive(Default)]
pub(super) struct Failures {
    pub by_kind: BTreeMap<&'static str, u64>,
    /// With the line of its request.
    pub first: Option<(u64, Failure)>,
}

/// Proposals, bare requests and answers, in any order.
pub struct Input {
    pub(super) period: ReplayPeriod,
    time: ProposalTime,
    pub(super) spool: Spool,
    pub(super) proposals: Vec<SpooledProposal>,
    pub(super) citations: Vec<Request>,
    pub(super) asked: Vec<Asked>,
    /// Whether bare requests were looked for, even if none was found.
    pub(super) reads_requests: bool,
    pub(super) failures: Failures,
    /// Escalations outside the period. Their answers may fall inside it.
    pub(super) outside: Vec<(Request, Timestamp)>,
    /// What their proposals cite, when, and by which of `outside_matchers`. It can show that history is lost.
    pub(super) outside_citations: Vec<(Request, Timestamp, usize)>,
    pub(super) outside_matchers: HashMap<String, usize>,
    pub(super) resolutions: Vec<Resolution>,
    pub(super) human_answers: Vec<HumanAnswer>,
    pub(super) first_answered: HashMap<Request, Timestamp>,
    pub(super) matchers: HashMap<String, usize>,
    pub(super) invalid: u64,
    pub(super) first_invalid: Option<InvalidLine>,
    pub(super) unreadable_answers: u64,
    /// The delay after `requestedAt` of each proposal that is judged at its Kafka timestamp.
    pub(super) write_delays: Vec<i64>,
    related: RelatedRecords,
    /// Request ids and keys, by their digests.
    nodes: HashMap<[u8; 16], Node>,
    /// When the last record under each key took effect.
    keys: HashMap<(i32, [u8; 16]), Timestamp>,
    /// For each partition of the resolved topic, its highest offset and how many records it had.
    partitions: BTreeMap<i32, (i64, i64)>,
}

impl Input {
    pub fn new(period: ReplayPeriod, time: ProposalTime) -> Result<Self, ReplayError> {
        Ok(Self {
            period,
            time,
            spool: Spool::new()?,
            proposals: Vec::new(),
            citations: Vec::new(),
            asked: Vec::new(),
            reads_requests: false,
            failures: Failures::default(),
            outside: Vec::new(),
            outside_citations: Vec::new(),
            outside_matchers: HashMap::default(),
            resolutions: Vec::new(),
            human_answers: Vec::new(),
            first_answered: HashMap::default(),
            matchers: HashMap::default(),
            invalid: 0,
            first_invalid: None,
            unreadable_answers: 0,
            write_delays: Vec::new(),
            related: RelatedRecords::default(),
            nodes: HashMap::default(),
            keys: HashMap::default(),
            partitions: BTreeMap::new(),
        })
    }

    pub(super) fn add_proposal(&mut self, line: &Line, read: Read<Proposal>) -> Result<(), ReplayError> {
        let Saved { content: proposal, place } = match read {
            Ok(saved) => saved,
            Err(invalid) => {
                self.add_invalid(line, invalid);
                return Ok(());
            }
        };
        let (namespace_id, requested_at) = (&proposal.request.namespace_id, proposal.request.requested_at);
        let request = self.request(namespace_id, &proposal.request.id);
        let written_at = place.as_ref().and_then(|place| place.timestamp);
        let written_at = written_at.filter(|_| self.time == ProposalTime::Written && proposal.proposed_at.is_none());
        let (at, name) = (proposal.proposed_at.or(written_at).unwrap_or(requested_at), proposal.matcher().handle());
        if !self.period.holds(requested_at) {
            self.outside.push((request, requested_at));
            let matcher = number(&mut self.outside_matchers, name.to_owned());
            for id in proposal.cited_request_ids.iter() {
                let cited = self.request(namespace_id, id);
                self.outside_citations.push((cited, at, matcher));
            }
            return Ok(());
        }
        self.write_delays.extend(written_at.map(|at| at.millis() - requested_at.millis()));

        self.related.join_owner(request, &proposal.request.owner);
        let first_citation = self.citations.len();
        for id in proposal.cited_request_ids.iter() {
            let cited = self.request(namespace_id, id);
            self.related.join(request, cited);
            self.citations.push(cited);
        }
        let known = self.matchers.get(name).copied();
        self.proposals.push(SpooledProposal {
            span: self.spool.put_line(line)?,
            line: line.number,
            order: place.map_or((0, 0), |place| (place.partition, place.offset)),
            at,
            requested_at,
            request,
            matcher: known.unwrap_or_else(|| number(&mut self.matchers, name.to_owned())),
            escalation: 0,
            cites: first_citation..self.citations.len(),
        });
        Ok(())
    }

    pub(super) fn add_request(&mut self, line: &Line, read: Read<CapabilityRequest>) -> Result<(), ReplayError> {
        match read.map(|saved| saved.content) {
            Err(invalid) => self.add_invalid(line, invalid),
            Ok(CapabilityRequest { namespace_id, id, owner, requested_at: at, .. }) => {
                let (request, fingerprint) =
                    (self.request(&namespace_id, &id), request_fingerprint(&namespace_id, &id));
                if self.period.holds(at) {
                    self.related.join_owner(request, &owner);
                    self.asked.push(Asked {
                        span: self.spool.put_line(line)?,
                        line: line.number,
                        at,
                        request,
                        fingerprint,
                    });
                } else {
                    self.outside.push((request, at));
                }
            }
        }
        Ok(())
    }

    fn add_invalid(&mut self, line: &Line, invalid: InvalidLine) {
        if self.period.may_hold(line.timestamp()) {
            self.invalid += 1;
            self.first_invalid.get_or_insert(invalid);
        }
    }

    pub(super) fn add_entry(&mut self, line: &Line, read: Read<Entry>) -> Result<(), ReplayError> {
        let Saved { content, place } = read.map_err(FileError::Invalid)?;
        let span = self.spool.put_line(line)?;
        let decided_at = if let Entry::Answer(answer) = &content { Some(answer.decided_at) } else { None };
        let key = place.as_ref().and_then(|place| place.key.as_deref()).map(|key| Digest::of(key).half());
        let effective = place.map(|place| self.place(&place, key, decided_at)).or(decided_at).unwrap_or(Timestamp::MIN);
        self.unreadable_answers += u64::from(matches!(content, Entry::Unreadable(_)));
        let request = if let Entry::Answer(it) = &content { Some(self.add_answer(it, span, effective)) } else { None };
        let key = key.map(|key| self.node(key));
        if let (Some(request), Some(key)) = (request, key) {
            self.related.join(request, key);
        }
        self.resolutions.push(Resolution { span, effective, node: request.or(key).unwrap_or_default() });
        Ok(())
    }

    fn add_answer(&mut self, answer: &Answer, span: Span, effective: Timestamp) -> Request {
        let request = self.request(&answer.key.namespace_id, &answer.request_id);
        self.related.join_owner(request, &answer.key.owner);
        let first = self.first_answered.entry(request).or_insert(effective);
        *first = effective.min(*first);
        if answer.is_human() && answer.outcome != AnswerOutcome::Withdrawn {
            let approved = answer.outcome.approval().map(|approval| width_hash(&approval.capabilities));
            self.human_answers.push(HumanAnswer { span, request, decided_at: answer.decided_at, approved });
        }
        request
    }

    /// When a record of the topic takes effect. An answer does so when it was decided. A deletion, and a
    /// record that replaces one decided no earlier, do so when they were written: under one key, order holds.
    fn place(&mut self, place: &Place, key: Option<[u8; 16]>, decided_at: Option<Timestamp>) -> Timestamp {
        let (highest, records) = self.partitions.entry(place.partition).or_insert((-1, 0));
        *highest = place.offset.max(*highest);
        *records += 1;

        let key = key.map(|key| (place.partition, key));
        let replaced = key.and_then(|key| self.keys.get(&key).copied());
        let in_order = decided_at.filter(|&decided_at| Some(decided_at) > replaced);
        let effective = in_order.or(place.timestamp.max(replaced)).unwrap_or(Timestamp::MIN);
        self.keys.extend(key.map(|key| (key, effective)));
        effective
    }

    /// Whether an offset of the resolved topic holds no record. Transaction markers leave such gaps too.
    pub(super) fn has_gaps(&self) -> bool {
        self.partitions.values().any(|&(highest, records)| records <= highest)
    }

    /// Puts the records in time order. A request that was sent twice is one escalation.
    pub(super) fn sort(&mut self) {
        self.proposals.sort_by_key(|proposed| (proposed.at, proposed.order));
        self.resolutions.sort_by_key(|resolution| resolution.effective);
        self.asked.sort_by_key(|asked| (asked.at, asked.fingerprint));
        self.asked.dedup_by_key(|asked| (asked.at, asked.fingerprint));
    }

    /// Frees what only reading needs, and returns which records are related.
    pub(super) fn close(&mut self) -> RelatedRecords {
        self.nodes = HashMap::default();
        self.keys = HashMap::default();
        std::mem::take(&mut self.related)
    }

    fn request(&mut self, namespace_id: &Id, request_id: &Id) -> Request {
        self.node(request_fingerprint(namespace_id, request_id))
    }

    fn node(&mut self, digest: [u8; 16]) -> Node {
        *self.nodes.entry(digest).or_insert_with(|| self.related.add())
    }
}

fn number<K: Hash + Eq>(numbers: &mut HashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}
