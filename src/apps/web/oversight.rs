//! One agent of a person's, with or without a token: what it may do, what it did lately, and stopping it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use precedent::authority::human_grant;
use precedent::contract::{
    Address, Answer, DecisionState, Directions, EscalationId, GrantUse, Id, LedgerEntry, Parties, PrecedentKey,
};
use precedent::engine::ControlRecord;
use precedent::evidence::{PlaceMark, Recorded};
use precedent::review::{Act, Effects, refusal_from_now_on, withdrawal_of};

use super::publishing::{Done, Publication, Setback};
use super::view::ReviewerView;
use super::{ReviewApp, topics};
use crate::infra::store::order_revocation;
use crate::infra::terminal::count;

/// Each takes a review of its own.
const MOST_REQUESTS_CLOSED: usize = 500;
const MOST_ANSWERS_READ: usize = 2000;

/// An agent of the person's, in one namespace.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct OwnAgent {
    pub name: Id,
    pub namespace_id: Id,
}

impl OwnAgent {
    pub fn address(&self) -> Address {
        Address::Agent(self.name.clone())
    }

    pub fn is_in(&self, parties: Parties, me: &Address) -> bool {
        matches!(parties.requester, Address::Agent(name) if *name == self.name)
            && (parties.namespace_id, parties.owner) == (&self.namespace_id, me)
    }
}

/// What stopping an agent takes, besides ending its token.
pub struct Stop<'a> {
    /// Unsigned: the withdrawals of its approvals, and the dismissals of its requests.
    answers: Vec<Answer>,
    /// The spent ones too, since a retry of their call could use them again.
    grants: Vec<&'a LedgerEntry>,
    pub live_grants: usize,
    pub approvals: usize,
    pub requests: usize,
    /// Why some approval can't be withdrawn.
    pub left: Option<String>,
}

impl<'a> ReviewerView<'a> {
    /// The agents that wait for them, or that their latest answers and decisions are about.
    pub fn agents_heard_of(&self) -> BTreeSet<OwnAgent> {
        let own = |parties: Parties| match parties.requester {
            Address::Agent(name) if parties.owner == self.me => {
                Some(OwnAgent { name: name.clone(), namespace_id: parties.namespace_id.clone() })
            }
            _ => None,
        };
        let waiting = self.state.waiting(self.now).map(|it| Parties::from(it.request()));
        let lately = HashSet::<_>::from_iter(self.decisions().map(LedgerEntry::parties).chain(waiting));
        let answers = self.state.answer_index.of(self.me, None).take(MOST_ANSWERS_READ);
        let answered = answers.filter_map(|(_, slot)| own((&self.state.answers().answer_at(slot)?.key).into()));
        lately.into_iter().filter_map(own).chain(answered).collect()
    }

    pub fn own_agent(&self, namespace_id: &str, name: &str) -> Option<OwnAgent> {
        let agent = OwnAgent { name: name.parse().ok()?, namespace_id: namespace_id.parse().ok()? };
        let is_theirs = self.agent(namespace_id, name).is_some()
            || self.approvals_of(&agent).next().is_some()
            || self.agents_heard_of().contains(&agent);
        is_theirs.then_some(agent)
    }

    /// Those that could still give it a grant, newest first.
    pub fn approvals_of(&self, agent: &OwnAgent) -> impl Iterator<Item = Rc<Recorded>> {
        let can_give = |answer: &Recorded| match answer.directions().once {
            true => human_grant(answer, &self.state.circumstances((&answer.key).into(), self.now)).is_ok(),
            false => answer.outcome.approval().is_some_and(|it| !it.constraints.window.has_expired(self.now)),
        };
        let near = self.approvals_near(self.me, &[PlaceMark::anywhere(&agent.address())]);
        near.filter(move |answer| agent.is_in((&answer.key).into(), self.me) && can_give(answer))
    }

    pub fn decisions_on(&self, agent: &OwnAgent) -> impl Iterator<Item = &'a LedgerEntry> {
        self.decisions().filter(|entry| agent.is_in(entry.parties(), self.me))
    }

    pub fn stopping(&self, agent: &OwnAgent, most_approvals: usize) -> Stop<'a> {
        let (mut answers, mut left) = (BTreeMap::<Id, Answer>::new(), None);
        for approval in self.approvals_of(agent).take(most_approvals) {
            // Its request stays closed, where a plain withdrawal would bring that back.
            let directions = Directions { closes: Some(approval.closes_until()), once: true, ..Directions::default() };
            match withdrawal_of(&approval, self.me, self.now) {
                Ok(it) => _ = answers.insert(it.request_id.clone(), it.with_directions(directions)),
                Err(reason) => left = Some(reason),
            }
        }
        let (approvals, mut closed) = (answers.len(), HashSet::new());
        let waiting = self.state.waiting(self.now).filter(|it| agent.is_in(it.request().into(), self.me));
        for dismissal in waiting.take(MOST_REQUESTS_CLOSED).filter_map(|it| self.dismissing(it.id)) {
            if closed.insert(dismissal.request_id.clone()) {
                answers.insert(dismissal.request_id.clone(), dismissal);
            }
        }
        let grants = Vec::from_iter(self.decisions_on(agent).filter(|it| it.state(self.now) == DecisionState::Live));
        let live_grants = grants.iter().filter(|it| self.is_live(it)).count();
        Stop { answers: answers.into_values().collect(), grants, live_grants, approvals, requests: closed.len(), left }
    }

    /// What a grant of their own gave, as a question. A call's record outlasts the ledger's entry.
    pub fn granted_question(&self, grant: EscalationId) -> Option<PrecedentKey> {
        let in_ledger = self
            .decision(grant)
            .and_then(|entry| Some((entry.parties(), &entry.basis.purpose, &entry.granted.as_ref()?.capabilities)));
        let in_call = |call: &'a GrantUse| {
            let used = call.questions.iter().find(|it| it.grant() == Some(grant))?;
            Some((call.parties(), &call.purpose, &used.capabilities))
        };
        let (parties, purpose, capabilities) = in_ledger.or_else(|| self.state.uses.all_latest().find_map(in_call))?;
        (parties.owner == self.me).then(|| PrecedentKey {
            namespace_id: parties.namespace_id.clone(),
            owner: parties.owner.clone(),
            requester: parties.requester.clone(),
            purpose: purpose.clone(),
            capabilities: capabilities.clone(),
        })
    }

    /// The refusal of a question that nobody is asking, and what follows from it.
    pub fn refusing(&self, question: &PrecedentKey) -> Result<(Act, Effects<'a>), Vec<String>> {
        let circumstances = self.state.circumstances(question.into(), self.now);
        let act = Act::from(refusal_from_now_on(question.clone(), self.me, self.signer, &circumstances)?);
        let effects = self.effects(&act);
        Ok((act, effects))
    }
}

impl ReviewApp {
    pub fn stop_agent(&self, me: &Address, namespace_id: &str, name: &str) -> Done {
        self.act(me, topics::STATE, |view| {
            let Some(agent) = view.own_agent(namespace_id, name) else { return Err(Setback::NotFound) };
            let Stop { answers, grants, live_grants, approvals, left, .. } = view.stopping(&agent, usize::MAX);
            let answers = answers.into_iter().map(|answer| view.signed_if_possible(answer)).collect();
            let act = Act { answers, ..Act::default() };
            // A grant needs an order only if no withdrawal ends it.
            let ended = HashSet::<_>::from_iter(view.effects(&act).ended.iter().map(|grant| grant.id));
            let others = grants.iter().filter(|grant| !ended.contains(&grant.id));
            let orders = others.map(|grant| order_revocation(grant.id, me.clone(), None)).collect();
            let deletions = Vec::from_iter(view.agent(namespace_id, name).cloned().map(ControlRecord::AddAgent));

            let (grants, approvals) = (count(live_grants, "live grant"), count(approvals, "approval"));
            let rest = left.map(|reason| format!(" One is left. {reason}")).unwrap_or_default();
            let news = format!("The agent is stopped. That ends {grants}, and withdraws {approvals}.{rest}");
            Ok(Publication { deletions, orders, act, news, ..Publication::default() })
        })
    }

    pub fn refuse_from_now_on(&self, me: &Address, grant: EscalationId) -> Done {
        self.act(me, topics::STATE, |view| {
            let question = view.granted_question(grant).ok_or(Setback::NotFound)?;
            let (act, effects) = view.refusing(&question).map_err(Setback::Declined)?;
            let mut publication = Publication::of(view, act, &effects);
            publication.news.insert_str(0, "It is refused from now on. ");
            Ok(publication)
        })
    }
}
