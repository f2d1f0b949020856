//! What one person may see of the topics. Every page and every act finds its subject here, and nowhere else.

use std::rc::Rc;

use precedent::authority::{Circumstances, Ending, Orders, ending};
use precedent::contract::{
    Address, Answer, AnswerOutcome, CapabilityRequest, DecisionState, EscalationId, LedgerEntry, Timestamp,
};
use precedent::decision::{Verdict, decide};
use precedent::evidence::{PlaceMark, Recorded, Slot, Standing};
use precedent::review::{
    Act, Effects, MOST_JUDGED, Refusals, Review, Surroundings, authoritative_answer, effects, has_a_say, may_see,
};
use precedent::signing::Signer;

use crate::infra::config::ReviewConfig;
use crate::infra::view::{Cursor, KnownEscalation, MatcherSummary, View};

pub const PAGE_SIZE: usize = 25;

/// One page of a search reads no more rows than this, and then offers to go on.
const MOST_ROWS_READ: usize = 20_000;

pub struct ReviewerView<'a> {
    /// Everybody's records, not yet cut down to what this person may see.
    pub state: &'a View,
    pub config: &'a ReviewConfig,
    pub signer: Option<&'a Signer>,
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

    /// Whether nothing has closed it, and it has not run out.
    pub fn is_waiting(&self, escalation: &KnownEscalation) -> bool {
        self.state.closed(escalation).is_none() && self.state.is_timely(escalation.request(), self.now)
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
    pub fn answers(
        &self,
        is_wanted: impl Fn(&Answer) -> bool,
        before: Option<Cursor>,
    ) -> (Vec<Rc<Recorded>>, Option<Cursor>) {
        let (index, mut page, mut last) = (&self.state.answer_index, Vec::new(), None);
        for (read, (cursor, slot)) in index.of(self.me, before).enumerate() {
            if page.len() == PAGE_SIZE || read == MOST_ROWS_READ {
                return (page, last);
            }
            last = Some(cursor);
            page.extend(self.standing_at(slot, |it| it.outcome != AnswerOutcome::Withdrawn && is_wanted(it)));
        }
        (page, None)
    }

    /// The standing approvals that a person owns or gave, and that may overlap one of these places. Newest first.
    pub fn approvals_near(
        &self,
        person: &Address,
        places: &[PlaceMark],
    ) -> impl Iterator<Item = Rc<Recorded>> + use<'_, 'a> {
        let slots = Vec::from_iter(self.state.answer_index.approvals_near(person, places));
        slots.into_iter().filter_map(|slot| self.standing_at(slot, |_| true))
    }

    pub fn standing_at(&self, slot: Slot, is_wanted: impl Fn(&Answer) -> bool) -> Option<Rc<Recorded>> {
        let row = self.state.answers().answer_at(slot).filter(is_wanted)?;
        let standing = authoritative_answer(&row.key.namespace_id, &row.request_id, &self.state.evidence())?;
        standing.answer().filter(|answer| answer.slot() == slot).cloned()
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

    /// What a denial was about, while its request is known.
    pub fn request_of(&self, entry: &LedgerEntry) -> Option<&'a CapabilityRequest> {
        let request = self.state.escalation(entry.id).map(KnownEscalation::request);
        request.filter(|request| entry.parties() == (*request).into())
    }

    /// Whether it is a grant that the agent could still use.
    pub fn is_live(&self, entry: &LedgerEntry) -> bool {
        self.state.is_live(entry, self.now)
    }

    /// Why the service is to revoke a grant that the ledger still has as live.
    pub fn due_to_end(&self, entry: &LedgerEntry) -> Option<Ending> {
        let is_live = entry.state(self.now) == DecisionState::Live;
        is_live.then(|| ending(entry, &self.state.circumstances(entry.parties(), self.now), false)).flatten()
    }

    /// All that publishing these answers would start and end.
    pub fn effects(&self, act: &Act) -> Effects<'a> {
        self.effects_with(act, self.state.control.orders())
    }

    /// The same, if the orders in force also became `orders`.
    pub fn effects_with(&self, act: &Act, orders: &Orders) -> Effects<'a> {
        let state = self.state;
        let Some(first) = act.answers.first() else {
            let around = Surroundings { decisions: state.decisions.entries().collect(), ..Surroundings::default() };
            return effects(act, orders, around, &state.circumstances_of_nobody(self.now));
        };
        let mut owners = Vec::from_iter(act.all().map(|answer| &answer.key.owner));
        owners.sort_by_key(|owner| owner.folded());
        owners.dedup();
        let mut places = Vec::from_iter(act.all().map(PlaceMark::of_answer));
        places.sort_unstable();
        places.dedup();

        let mut around = Surroundings::default();
        for &owner in &owners {
            around.decisions.extend(state.decisions.of(owner).filter(|entry| entry.owner == *owner));
            // Only people have lists of answers.
            let person = if matches!(owner, Address::Human(_)) { owner } else { self.me };
            let approvals = self.approvals_near(person, &places).filter(|it| it.key.owner == *owner);
            around.approvals.extend(approvals.take(4 * MOST_JUDGED).map(|it| Answer::clone(&it)));
        }
        let askings = state.escalations().map(|it| (it.id, it.request()));
        around.askings = askings.filter(|(_, request)| owners.contains(&&request.owner)).collect();
        around.askings.sort_unstable_by_key(|(id, request)| (request.requested_at, *id));
        effects(act, orders, around, &state.circumstances((&first.key).into(), self.now))
    }

    /// Every matcher, for an operator. For anyone else there are none.
    pub fn matchers(&self) -> Vec<MatcherSummary> {
        match self.is_operator() {
            true => self.state.matchers(self.now),
            false => Vec::new(),
        }
    }

    pub fn is_theirs(&self, entry: &LedgerEntry) -> bool {
        entry.owner == *self.me || entry.deciders.contains(self.me)
    }
}

/// An answer's version and time. The withdrawal form carries it, so that a newer answer is not withdrawn unseen.
pub fn seen_answer(answer: &Recorded) -> String {
    format!("{}-{}", answer.version(), answer.decided_at.millis())
}
