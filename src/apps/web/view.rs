//! What one person may see of the topics. Every page and every act finds its subject here, and nowhere else.

use std::rc::Rc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use precedent::authority::Circumstances;
use precedent::contract::{
    Address, Answer, AnswerOutcome, CapabilityRequest, EscalationId, LedgerEntry, Parties, Timestamp,
};
use precedent::decision::{Verdict, decide};
use precedent::evidence::{Recorded, Standing};
use precedent::review::{Refusals, Review, authoritative_answer, going_with, has_a_say, may_see};

use super::search::Search;
use crate::infra::config::ReviewConfig;
use crate::infra::view::{Cursor, KnownEscalation, MatcherSummary, View};

pub const PAGE_SIZE: usize = 25;

/// One page of a search reads no more rows than this, and then offers to go on.
const MOST_ROWS_READ: usize = 20_000;

pub struct ReviewerView<'a> {
    /// Everybody's records, not yet cut down to what this person may see.
    pub state: &'a View,
    pub config: &'a ReviewConfig,
    pub me: &'a Address,
    pub now: Timestamp,
}

/// An escalation, laid out for this person.
pub struct CaseFile<'a> {
    pub escalation: &'a KnownEscalation,
    pub verdict: Verdict,
    pub review: Review,
    /// Those in the way of approving all of it.
    pub refusals: Refusals,
}

impl<'a> ReviewerView<'a> {
    pub fn circumstances(&self, request: &CapabilityRequest) -> Circumstances<'a> {
        self.state.circumstances(request.into(), self.now)
    }

    pub fn is_operator(&self) -> bool {
        self.config.is_operator(self.me)
    }

    /// What waits for them, newest first. One answer closes every asking of a request, so those are listed as the
    /// newest and their number.
    pub fn inbox(&self, search: &Search) -> Vec<(&'a KnownEscalation, usize)> {
        let mut listed = IndexMap::<_, _, RandomState>::default();
        for escalation in self.state.waiting(self.now) {
            let request = escalation.request();
            if has_a_say(request, self.me, &self.state.rules) && search.finds_request(request) {
                let ask = (Parties::from(request), &request.id, &request.purpose, &request.capabilities);
                listed.entry(ask).or_insert((escalation, 0)).1 += 1;
            }
        }
        listed.into_values().collect()
    }

    pub fn escalation(&self, id: EscalationId) -> Option<&'a KnownEscalation> {
        self.state.escalation(id).filter(|it| has_a_say(it.request(), self.me, &self.state.rules))
    }

    /// Whether an approval asks the service for its grant. A call's always does, since the gate issues none.
    pub fn asks_for_grant(&self, case: &CaseFile) -> bool {
        self.config.issue_grants || case.escalation.request().is_for_a_call()
    }

    pub fn case(&self, id: EscalationId) -> Option<CaseFile<'a>> {
        let escalation = self.escalation(id)?;
        let (proposal, circumstances) = (&escalation.proposal, self.circumstances(escalation.request()));
        let verdict = decide(proposal, &circumstances);
        let review = Review::new(proposal, &verdict, self.me, &circumstances);
        let refusals = Refusals::inside_request(&proposal.request, self.me, &circumstances);
        Some(CaseFile { escalation, verdict, review, refusals })
    }

    /// The answer that stands for a request id, if it counts and is in their name. It may be a withdrawal.
    pub fn answer(&self, namespace_id: &str, request_id: &str) -> Option<Standing> {
        let standing = authoritative_answer(namespace_id, request_id, &self.state.evidence())?;
        standing.answer().is_some_and(|answer| may_see(self.me, answer)).then_some(standing)
    }

    /// A page of their answers that stand as precedents, and where the next page starts.
    pub fn answers(&self, search: &Search, before: Option<Cursor>) -> (Vec<Rc<Recorded>>, Option<Cursor>) {
        let (index, mut page, mut last) = (&self.state.answer_index, Vec::new(), None);
        for (read, (cursor, slot)) in index.of(self.me, before).enumerate() {
            if page.len() == PAGE_SIZE || read == MOST_ROWS_READ {
                return (page, last);
            }
            last = Some(cursor);
            let row = index.answers().answer_at(slot);
            let row = row.filter(|it| it.outcome != AnswerOutcome::Withdrawn && search.finds_answer(it));
            let standing = row.and_then(|row| self.answer(&row.key.namespace_id, &row.request_id));
            page.extend(standing.and_then(|it| it.answer().cloned()).filter(|answer| answer.slot() == slot));
        }
        (page, None)
    }

    pub fn decision(&self, id: EscalationId) -> Option<&'a LedgerEntry> {
        self.state.decisions.by_id().get(&id).filter(|entry| self.is_theirs(entry))
    }

    pub fn decisions(&self) -> impl Iterator<Item = &'a LedgerEntry> + use<'a> {
        self.state.decisions.of(self.me)
    }

    pub fn resting_on(&self, answer: &Answer) -> Vec<&'a LedgerEntry> {
        let resting = self.state.decisions.resting_on(&answer.key.namespace_id, &answer.request_id);
        resting.filter(|entry| self.is_theirs(entry)).collect()
    }

    /// The grants that a withdrawal would end, and the denials that it would reopen: theirs, and how many more.
    pub fn going_with(&self, withdrawal: &Answer) -> (Vec<&'a LedgerEntry>, usize) {
        let circumstances = self.state.circumstances((&withdrawal.key).into(), self.now);
        let going = going_with(withdrawal, self.state.decisions.of(&withdrawal.key.owner), &circumstances);
        let (theirs, others): (Vec<_>, Vec<_>) = going.into_iter().partition(|entry| self.is_theirs(entry));
        (theirs, others.len())
    }

    /// Every matcher, for an operator. For anyone else there are none.
    pub fn matchers(&self) -> Vec<MatcherSummary> {
        match self.is_operator() {
            true => self.state.matchers(self.now),
            false => Vec::new(),
        }
    }

    fn is_theirs(&self, entry: &LedgerEntry) -> bool {
        entry.owner == *self.me || entry.deciders.contains(self.me)
    }
}

/// An answer's version and time. The withdrawal form carries it, so that a newer answer is not withdrawn unseen.
pub fn seen_answer(answer: &Recorded) -> String {
    format!("{}-{}", answer.version(), answer.decided_at.millis())
}
