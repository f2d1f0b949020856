//! A person's own agents: which names they may take, and adding and removing one.
//!
//! Roles, suspensions and the record of calls know an agent by its name alone, and a purpose may carry a delegation. So
//! the page gives out only names that are nobody else's, with the default namespace and purpose.

use std::sync::PoisonError;

use precedent::contract::{Address, Id};
use precedent::engine::ControlRecord;
use precedent::gate::Agent;

use super::publishing::{Done, Publication, Setback};
use super::view::ReviewerView;
use super::{ReviewApp, topics};
use crate::infra::store::{DEFAULT_NAMESPACE, DEFAULT_PURPOSE, NewAgent, NotAdded, add_agent};

pub const MOST_NAME_CHARS: usize = 64;

/// Every process holds every agent in memory.
const MOST_AGENTS: usize = 100;

const NOT_YOURS: &str = "That name is in use, or has been. Choose another, or ask an operator to add it.";

impl<'a> ReviewerView<'a> {
    /// Those that ask them, whoever added them. A platform asks others too, so it is an operator's matter.
    pub fn agents(&self) -> Vec<&'a Agent> {
        let is_theirs = |agent: &&Agent| agent.owner.as_ref() == Some(self.me) && !agent.is_platform;
        let mut agents: Vec<_> = self.state.control.agents().filter(is_theirs).collect();
        agents.sort_by_key(|agent| (&agent.name, &agent.namespace_id));
        agents
    }

    pub fn agent(&self, namespace_id: &str, name: &str) -> Option<&'a Agent> {
        self.agents().into_iter().find(|agent| &*agent.namespace_id == namespace_id && &*agent.name == name)
    }

    /// The agent that they would add under this name, or why they may not.
    fn new_agent(&self, name: &str) -> Result<NewAgent, String> {
        let name = plain_name(name).ok_or_else(|| {
            format!("A name has 1 to {MOST_NAME_CHARS} characters: letters from a to z, digits, and . - or _")
        })?;
        let (address, own) = (Address::Agent(name.clone()), self.agents());
        let is_listed = self.state.rules.policy.as_ref().is_some_and(|policy| policy.lists(&address));
        if own.len() >= MOST_AGENTS {
            return Err(format!("You have {MOST_AGENTS} agents already. Remove one first."));
        } else if own.iter().any(|agent| agent.address().folded() == address.folded()) {
            return Err("You have an agent of that name. To give it a new token, remove it and add it again.".into());
        } else if is_listed && !self.is_operator() {
            return Err("The policy gives that name a role, so only an operator may add it.".into());
        } else if self.is_known_to_others(&address) {
            return Err(NOT_YOURS.into());
        }
        Ok(NewAgent {
            name,
            namespace_id: DEFAULT_NAMESPACE.parse().map_err(|fault| format!("{fault}"))?,
            owner: Some(self.me.clone()),
            purpose: DEFAULT_PURPOSE.parse().map_err(|fault| format!("{fault}"))?,
            is_platform: false,
            by: self.me.clone(),
        })
    }

    /// Whether the agent has a token or a suspension, or has asked anyone else or been answered by them. It looks in
    /// every namespace, and at every letter case.
    fn is_known_to_others(&self, agent: &Address) -> bool {
        let (state, folded) = (self.state, agent.folded());
        let is_it = |party: &Address| party.folded() == folded;
        let is_other = |person: &Address| person != self.me;
        let mut requests = state.waiting(self.now).map(|escalation| escalation.request());
        let table = state.answers();
        let mut answers = (0..).take(table.rows().len()).filter_map(|slot| table.answer_at(slot));

        state.control.agents().any(|other| is_it(&other.address()))
            || state.control.orders().suspension_of(agent).is_some()
            || requests.any(|request| is_it(&request.requester) && is_other(&request.owner))
            || answers.any(|answer| {
                let has_others = is_other(&answer.key.owner) || answer.decided_by.as_ref().is_some_and(is_other);
                has_others && is_it(&answer.key.requester)
            })
    }
}

/// It has no character that could make it pass for another name.
fn plain_name(text: &str) -> Option<Id> {
    let text = text.trim();
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
    text.parse().ok().filter(|_| is_plain && text.len() <= MOST_NAME_CHARS)
}

impl ReviewApp {
    /// Returns the new agent's token.
    pub fn add_agent(&self, me: &Address, name: &str) -> Result<String, Setback> {
        let _alone = self.adding_agent.lock().unwrap_or_else(PoisonError::into_inner);
        self.live.catch_up_blocking(topics::ALL).map_err(Setback::OutOfTouch)?;
        let agent = {
            let view = self.live.read_current(topics::ALL).map_err(Setback::OutOfTouch)?;
            self.reviewer_view(&view, me).new_agent(name).map_err(|reason| Setback::Declined(vec![reason]))?
        };
        let connection = self.config.connection().map_err(|fault| Setback::unconfirmed(me, &fault))?;
        let added = add_agent(&connection, &self.config.topics.control, agent);
        // The next page should list it.
        _ = self.live.catch_up_blocking(topics::FOR_AGENTS);
        added.map_err(|why| match why {
            NotAdded::Fault(fault) => Setback::unconfirmed(me, &fault),
            NotAdded::Taken => Setback::Declined(vec![NOT_YOURS.into()]),
            NotAdded::NoOwner | NotAdded::OwnsItself => Setback::Declined(vec![why.to_string()]),
        })
    }

    pub fn remove_agent(&self, me: &Address, namespace_id: &str, name: &str) -> Done {
        self.act(me, topics::FOR_AGENTS, |view| {
            let agent = view.agent(namespace_id, name).ok_or(Setback::NotFound)?;
            Ok(Publication { deletions: vec![ControlRecord::AddAgent(agent.clone())], ..Publication::default() })
        })
    }
}
