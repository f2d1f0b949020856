//! The grants that humans' approvals ask for.
//!
//! Like undoing, this follows from state: a grant is owed while a standing approval asks for it and the ledger has
//! none. It is written at the parties' home, where the machine's decisions are, so one writer sees both.

use std::io;

use super::{Engine, Inputs, LedgerPartition, LedgerRecord, LedgerWrite, Step, parties_home};
use crate::authority::{CLOCK_SKEW, Circumstances, human_grant};
use crate::contract::{Command, EscalationId, Instruction, Parties, Timestamp};
use crate::evidence::GrantAsk;

impl Engine {
    /// Notes the asks that `is_due` accepts, if they are ours to grant and have no grant yet.
    pub(super) fn queue_asks(&mut self, inputs: &Inputs, is_due: impl Fn(&GrantAsk) -> bool) {
        self.queue_asks_since(Timestamp::MIN, inputs, is_due);
    }

    /// Notes the asks that were dated too far ahead, and no longer are.
    pub(super) fn queue_asks_whose_time_has_come(&mut self, inputs: &Inputs) {
        let latest = inputs.now.plus(CLOCK_SKEW);
        let seen_until = std::mem::replace(&mut self.asks_seen_until, latest);
        self.queue_asks_since(seen_until, inputs, |ask| ask.decided_at <= latest);
    }

    fn queue_asks_since(&mut self, since: Timestamp, inputs: &Inputs, is_due: impl Fn(&GrantAsk) -> bool) {
        let since = since.max(inputs.now.minus(inputs.rules.max_grant_lifetime));
        let asks = inputs.answers.grant_asks(since).filter(is_due);
        let is_open = |ask: &GrantAsk| {
            let home = self.partitions.get(&parties_home(ask.parties, inputs.partitions));
            home.is_some_and(|home| !home.ledger.has_decided(ask.escalation.for_human_grant()))
        };
        self.asks.extend(asks.filter(is_open));
    }

    /// The records that issue the grant, if it is owed now.
    pub(super) fn grant(&self, ask: &GrantAsk, inputs: &Inputs) -> io::Result<Option<Step>> {
        let partition = parties_home(ask.parties, inputs.partitions);
        let Some(home) = self.partitions.get(&partition) else { return Ok(None) };
        if home.ledger.has_decided(ask.escalation.for_human_grant()) || machine_stands(&home.ledger, ask.escalation)? {
            return Ok(None);
        }
        let forgotten_until = home.ledger.progress().forgotten_until;
        let circumstances = Circumstances { forgotten_until, ..inputs.circumstances() };
        let standing = circumstances.evidence().standing_for(ask);
        let answer = standing.answer().filter(|answer| {
            answer.asks_grant_for() == Some(ask.escalation) && Parties::from(&answer.key).id() == ask.parties
        });
        let Some(entry) = answer.and_then(|answer| human_grant(answer, &circumstances).ok()) else { return Ok(None) };
        let issue = entry.grant().map(|grant| (ask.escalation, Command::new(entry.id, Instruction::Issue { grant })));
        let ledger = vec![LedgerWrite::new(partition, LedgerRecord::Entry(&entry), inputs.rules)];
        Ok(Some(Step { commands: issue.into_iter().collect(), ledger, ..Step::default() }))
    }
}

fn machine_stands(ledger: &LedgerPartition, escalation: EscalationId) -> io::Result<bool> {
    Ok(ledger.entry(escalation)?.is_some_and(|decision| !decision.allows_human_grant()))
}
