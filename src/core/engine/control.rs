//! The control topic: operators' orders, which every instance reads in full. This is a released format.
//!
//! Each order has its own key and names what it undoes, so the state never depends on the
//! sequence of records, on offsets, or on an instance having been up to see them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::ClaimKey;
use crate::authority::{GrantRevocation, Orders, Rollback, Suspension};
use crate::contract::{Address, Digest, FoldedAddress, Id, LedgerFormat, Timestamp, fold, from_json, to_json};
use crate::gate::Agent;

const LAYOUT_KEY: &str = "layout";
const CONFIRMATION_KEY: &str = "deletions";

/// An operator's statement that the resolved topic is as it should be, after many answers vanished from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Confirmation {
    /// Each ledger partition acts on one confirmation once.
    pub id: Uuid,
    /// The resolved topic that the operator looked at.
    pub resolved_topic_id: Uuid,
    /// How many waiting decisions the operator was shown, by ledger partition. A partition where more are waiting
    /// ignores this confirmation.
    pub shown: Vec<(i32, usize)>,
    /// The same for the number of missing answers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown_missing: Vec<(i32, usize)>,
    /// The operator who confirmed.
    pub by: Address,
    /// For people to read. Nothing is judged by it.
    pub at: Timestamp,
}

/// What every instance must agree on for a decision to happen once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    /// How many partitions the ledger had when it was first used. Adding more moves no escalation.
    pub partitions: i32,
    /// A ledger with another id has lost the decisions. Nil if the brokers had no topic ids.
    pub ledger_topic_id: Uuid,
    /// Whether each ledger partition holds a mark, which stands in for a topic id. One without it was re-created.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ledger_is_marked: bool,
    /// The one consumer group that may write the ledger.
    pub group: String,
    /// Absent in format 1, which had no claims.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim_key: Option<ClaimKey>,
    /// Whether the ledger may hold decisions in format 1, until `precedent topics migrate` has moved them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherits: bool,
}

impl Layout {
    /// Whether `precedent topics migrate` must run before an instance may use the ledger.
    pub fn needs_migration(&self) -> bool {
        self.claim_key.is_none() || self.inherits
    }
}

/// A person's latest signing out of the review page. It ends every session of theirs that began under another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignOut {
    /// New each time.
    pub id: Uuid,
    /// Who signed out.
    pub person: Address,
    /// For people to read. No session is judged by it.
    pub at: Timestamp,
}

/// One record of the control topic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum ControlRecord {
    /// Switch a matcher off and undo its decisions.
    #[serde(rename = "matcher.revoke")]
    RevokeMatcher(Rollback),
    /// Let a matcher decide again. What was undone stays undone.
    #[serde(rename = "matcher.enable")]
    EnableMatcher {
        /// Its name, without padding.
        matcher: String,
        /// The rollback that this lifts.
        lifts: Uuid,
        /// The operator who ordered it.
        by: Address,
        /// For people to read. Nothing is judged by it.
        at: Timestamp,
    },
    /// Revoke one grant.
    #[serde(rename = "grant.revoke")]
    RevokeGrant(GrantRevocation),
    /// End a party's grants, and issue none.
    #[serde(rename = "party.suspend")]
    Suspend(Suspension),
    /// Let a party have grants again. What was revoked stays revoked.
    #[serde(rename = "party.resume")]
    Resume {
        /// The person or agent.
        party: Address,
        /// The suspension that this lifts.
        lifts: Uuid,
        /// The operator who ordered it.
        by: Address,
        /// An approval from before this gets no grant.
        at: Timestamp,
    },
    /// End a person's sessions on the review page.
    #[serde(rename = "person.sign_out")]
    SignOut(SignOut),
    /// Let a token call the gate. A tombstone on its key removes it.
    #[serde(rename = "agent.add")]
    AddAgent(Agent),
    /// Go on after a mass deletion.
    #[serde(rename = "deletions.confirm")]
    Confirm(Confirmation),
    /// Says which ledger is in use, and how.
    #[serde(rename = "ledger.layout")]
    Layout(Layout),
}

#[derive(Serialize, Deserialize)]
struct Versioned {
    version: LedgerFormat,
    #[serde(flatten)]
    record: ControlRecord,
}

impl ControlRecord {
    /// Its key. It always goes to partition 0.
    pub fn key(&self) -> String {
        match self {
            Self::RevokeMatcher(rollback) => rollback_key(&rollback.matcher),
            Self::EnableMatcher { matcher, .. } => enabling_key(matcher),
            Self::RevokeGrant(revocation) => format!("grant/{}", revocation.escalation),
            Self::Suspend(suspension) => suspension_key(&suspension.party.folded()),
            Self::Resume { party, .. } => resumption_key(&party.folded()),
            Self::SignOut(sign_out) => sign_out_key(&sign_out.person),
            Self::AddAgent(agent) => agent_key(&agent.namespace_id, &agent.name),
            Self::Confirm(_) => CONFIRMATION_KEY.into(),
            Self::Layout(_) => LAYOUT_KEY.into(),
        }
    }

    /// Its value, in the present format.
    pub fn value(&self) -> Vec<u8> {
        to_json(&Versioned { version: LedgerFormat::V4, record: self.clone() })
    }
}

fn rollback_key(matcher: &str) -> String {
    format!("revoke/{matcher}")
}

fn enabling_key(matcher: &str) -> String {
    format!("enable/{matcher}")
}

fn suspension_key(party: &FoldedAddress) -> String {
    format!("suspend/{party}")
}

fn resumption_key(party: &FoldedAddress) -> String {
    format!("resume/{party}")
}

fn sign_out_key(person: &Address) -> String {
    format!("sign-out/{}", person.folded())
}

fn agent_key(namespace_id: &Id, name: &Id) -> String {
    // A name or a namespace may hold a slash.
    format!("agent/{}", serde_json::json!([namespace_id, fold(name)]))
}

/// What the control topic says.
#[derive(Debug, Default)]
pub struct ControlState {
    records: BTreeMap<String, ControlRecord>,
    /// The keys whose last record can't be read, each with the cause.
    unreadable: BTreeMap<String, String>,
    orders: Orders,
    /// The key of each token's agent, by the token's hash.
    agent_keys: BTreeMap<Digest, String>,
    revision: u64,
}

impl ControlState {
    /// Applies one record, in place of the last with its key.
    pub fn apply(&mut self, key: &[u8], value: Option<&[u8]>) {
        let key = String::from_utf8_lossy(key).into_owned();
        let read = value.filter(|value| !value.is_empty()).map(|value| read(&key, value));
        let was_unreadable = self.unreadable.remove(&key).is_some();
        // These are frequent, and give the service nothing to do.
        if was_unreadable || !matches!(read, Some(Ok(ControlRecord::SignOut(_) | ControlRecord::AddAgent(_)))) {
            self.revision += 1;
        }
        if let Some(replaced) = self.records.remove(&key) {
            self.update_orders(&replaced);
        }
        match read {
            Some(Ok(record)) => {
                self.records.insert(key, record.clone());
                self.update_orders(&record);
            }
            Some(Err(cause)) => _ = self.unreadable.insert(key, cause),
            None => {}
        }
        let describe = |(key, cause)| format!("the control record with key {key:?} can't be read ({cause})");
        self.orders.unreadable = self.unreadable.last_key_value().map(describe);
    }

    /// Works out anew the order that `changed` is about, now that it has come or gone.
    fn update_orders(&mut self, changed: &ControlRecord) {
        let Self { records, orders, agent_keys, .. } = self;
        let lifted_at = |key: String, id: Uuid| match records.get(&key)? {
            ControlRecord::EnableMatcher { lifts, at, .. } | ControlRecord::Resume { lifts, at, .. } => {
                (*lifts == id).then_some(*at)
            }
            _ => None,
        };
        match changed {
            ControlRecord::RevokeMatcher(Rollback { matcher, .. }) | ControlRecord::EnableMatcher { matcher, .. } => {
                orders.rollbacks.remove(matcher);
                orders.switched_off.remove(matcher);
                if let Some(ControlRecord::RevokeMatcher(rollback)) = records.get(&rollback_key(matcher)) {
                    orders.rollbacks.insert(matcher.clone(), rollback.clone());
                    if lifted_at(enabling_key(matcher), rollback.id).is_none() {
                        orders.switched_off.insert(matcher.clone());
                    }
                }
            }
            ControlRecord::Suspend(Suspension { party, .. }) | ControlRecord::Resume { party, .. } => {
                let party = party.folded();
                orders.suspensions.remove(&party);
                orders.resumed_at.remove(&party);
                if let Some(ControlRecord::Suspend(suspension)) = records.get(&suspension_key(&party)) {
                    orders.suspensions.insert(party.clone(), suspension.clone());
                    if let Some(at) = lifted_at(resumption_key(&party), suspension.id) {
                        orders.resumed_at.insert(party, at);
                    }
                }
            }
            ControlRecord::RevokeGrant(revocation) if records.contains_key(&changed.key()) => {
                orders.revocations.insert(revocation.escalation, revocation.clone());
            }
            ControlRecord::RevokeGrant(revocation) => _ = orders.revocations.remove(&revocation.escalation),
            ControlRecord::AddAgent(agent) if records.contains_key(&changed.key()) => {
                agent_keys.insert(agent.token_hash, changed.key());
            }
            ControlRecord::AddAgent(agent) => _ = agent_keys.remove(&agent.token_hash),
            ControlRecord::SignOut(_) | ControlRecord::Confirm(_) | ControlRecord::Layout(_) => {}
        }
    }

    /// Forgets everything, before the topic is read again from its start.
    pub fn clear(&mut self) {
        *self = Self { revision: self.revision + 1, ..Self::default() };
    }

    /// Goes up with every change but a signing out or a new agent.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The orders in force.
    pub fn orders(&self) -> &Orders {
        &self.orders
    }

    /// The latest confirmation of deletions.
    pub fn confirmation(&self) -> Option<&Confirmation> {
        let ControlRecord::Confirm(confirmation) = self.records.get(CONFIRMATION_KEY)? else { return None };
        Some(confirmation)
    }

    /// The id of a person's latest signing out.
    pub fn sign_out_of(&self, person: &Address) -> Option<Uuid> {
        let ControlRecord::SignOut(sign_out) = self.records.get(&sign_out_key(person))? else { return None };
        Some(sign_out.id)
    }

    /// Every agent that may call the gate.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.agent_keys.values().filter_map(|key| self.agent_at(key))
    }

    /// The agent with this name, in any letter case.
    pub fn agent_named(&self, namespace_id: &Id, name: &Id) -> Option<&Agent> {
        self.agent_at(&agent_key(namespace_id, name))
    }

    /// The agent whose token has this SHA-256.
    pub fn agent_with_token(&self, token_hash: Digest) -> Option<&Agent> {
        self.agent_at(self.agent_keys.get(&token_hash)?)
    }

    fn agent_at(&self, key: &str) -> Option<&Agent> {
        let ControlRecord::AddAgent(agent) = self.records.get(key)? else { return None };
        Some(agent)
    }

    /// The layout, once an instance has recorded it.
    pub fn layout(&self) -> Option<&Layout> {
        let ControlRecord::Layout(layout) = self.records.get(LAYOUT_KEY)? else { return None };
        Some(layout)
    }

    /// Whether there is a layout that this release can't read. The ledger is then not its to write.
    pub fn has_unreadable_layout(&self) -> bool {
        self.unreadable.contains_key(LAYOUT_KEY)
    }
}

fn read(key: &str, value: &[u8]) -> Result<ControlRecord, String> {
    let Versioned { record, .. } = from_json(value).map_err(|invalid| invalid.to_string())?;
    // Under another key it could never be replaced or lifted.
    if record.key() == key { Ok(record) } else { Err(format!("its key should be {:?}", record.key())) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixtures::at;

    fn ann() -> Address {
        "human:ann".parse().unwrap()
    }

    fn suspend(id: u128) -> ControlRecord {
        ControlRecord::Suspend(Suspension {
            id: Uuid::from_u128(id),
            party: ann(),
            by: ann(),
            reason: String::new(),
            at: at(0),
        })
    }

    fn resume(id: u128) -> ControlRecord {
        ControlRecord::Resume { party: ann(), lifts: Uuid::from_u128(id), by: ann(), at: at(0) }
    }

    fn after(records: &[ControlRecord]) -> ControlState {
        let mut control = ControlState::default();
        records.iter().for_each(|record| control.apply(record.key().as_bytes(), Some(&record.value())));
        control
    }

    #[test]
    fn an_order_is_lifted_only_by_the_record_that_names_it_in_whichever_order_they_come() {
        let is_suspended = |records: &[ControlRecord]| after(records).orders().suspension_of(&ann()).is_some();
        assert!(!is_suspended(&[suspend(1), resume(1)]) && !is_suspended(&[resume(1), suspend(1)]));
        assert!(is_suspended(&[suspend(1), suspend(2), resume(1)]) && is_suspended(&[resume(1), suspend(2)]));
    }

    #[test]
    fn a_record_under_another_key_is_unreadable_until_it_is_deleted() {
        let mut control = ControlState::default();
        control.apply(b"elsewhere", Some(&suspend(1).value()));
        assert!(control.orders().unreadable.as_ref().is_some_and(|which| which.contains("suspend/human:ann")));
        control.apply(b"elsewhere", None);
        assert_eq!(*control.orders(), Orders::default());
    }

    #[test]
    fn signing_out_gives_the_service_nothing_to_do() {
        let control = after(&[ControlRecord::SignOut(SignOut { id: Uuid::max(), person: ann(), at: at(0) })]);
        assert_eq!((control.revision(), control.sign_out_of(&ann())), (0, Some(Uuid::max())));
    }
}
