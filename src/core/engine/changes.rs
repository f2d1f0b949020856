//! Turns each change of answers, rules or orders into the decisions that must be judged again.

use std::collections::BTreeSet;

use super::outline::Summary;
use super::rechecks::Urgency;
use super::{Engine, Inputs, OwnedPartition};
use crate::authority::Rules;
use crate::contract::{Digest, EscalationId, Timestamp};
use crate::evidence::{Changes, Subject};

/// Tells one policy and key file from the next.
#[derive(Default, PartialEq, Eq)]
pub(super) struct RulesVersion {
    policy: Option<Digest>,
    keys: Option<u32>,
}

impl RulesVersion {
    fn of(rules: &Rules) -> Self {
        Self {
            policy: rules.policy.as_ref().map(|policy| policy.digest()),
            keys: rules.keys.as_ref().map(|keys| keys.serial()),
        }
    }
}

impl Engine {
    pub(super) fn observe_answers(&mut self, inputs: &Inputs, changes: Changes) {
        if inputs.are_fresh() {
            self.answers_caught_up = true;
        } else if matches!(changes, Changes::Everything) {
            self.answers_caught_up = false;
        }
        if !changes.is_empty() {
            self.queue_asks(inputs, |ask| ask.is_touched_by(&changes));
        }
        self.changes.merge(changes);
        if self.answers_caught_up {
            match std::mem::replace(&mut self.changes, Changes::none()) {
                Changes::Everything => self.queue_all(inputs.now),
                Changes::Only(subjects) => self.queue_dependents(&subjects, inputs.now),
            }
        }
    }

    pub(super) fn observe_rules(&mut self, inputs: &Inputs) {
        let version = RulesVersion::of(inputs.rules);
        if version != self.rules_seen {
            self.rules_seen = version;
            self.queue_all(inputs.now);
            self.all_asks_are_due = true;
        }
        // A draft that was dropped leaves the rules as they were, and may have held a grant back.
        let has_draft = inputs.rules.draft.is_some();
        if has_draft != self.had_draft {
            self.had_draft = has_draft;
            self.all_asks_are_due = true;
        }
    }

    pub(super) fn observe_orders(&mut self, inputs: &Inputs) {
        let revision = Some(inputs.control.revision());
        if revision == self.orders_seen {
            return;
        }
        self.orders_seen = revision;
        let orders = inputs.control.orders();
        let suspended: BTreeSet<_> = orders.suspensions.values().map(|it| Subject::party(&it.party)).collect();
        let may_be_ordered = |id: EscalationId, summary: &Summary| {
            let is_live = summary.live_until > inputs.now;
            let rollback = summary.matcher.as_deref().and_then(|(name, seen)| orders.rollback_since(name, *seen));
            (rollback.is_some() && (is_live || summary.can_reopen(inputs.fresh_from())))
                || (is_live && orders.revocations.contains_key(&id))
                || (is_live && summary.people.iter().any(|person| suspended.contains(person)))
        };
        for (&partition, OwnedPartition { ledger, .. }) in &self.partitions {
            let ordered = ledger.summaries().filter(|(id, summary)| may_be_ordered(*id, summary));
            self.rechecks.extend(Urgency::Ordered, partition, ordered.map(|(id, _)| id));
        }
        // A refusal that the party took back counts again, against grants that do not name them.
        if orders.last_suspended_at() != self.suspension_seen {
            self.suspension_seen = orders.last_suspended_at();
            self.queue_all(inputs.now);
        }
    }

    fn queue_dependents(&mut self, subjects: &BTreeSet<Subject>, now: Timestamp) {
        for (&partition, OwnedPartition { ledger, .. }) in &self.partitions {
            for &subject in subjects {
                self.rechecks.extend(Urgency::Cited, partition, ledger.open_decisions_citing(subject, now));
                self.rechecks.extend(Urgency::Parties, partition, ledger.open_decisions_between(subject, now));
            }
        }
    }

    fn queue_all(&mut self, now: Timestamp) {
        for (&partition, OwnedPartition { ledger, .. }) in &self.partitions {
            self.rechecks.extend(Urgency::Scan, partition, ledger.open_decisions(now).map(|(id, _)| id));
        }
    }
}
