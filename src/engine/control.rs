//! The control topic: operators' orders, which every instance reads in full. This is a released format.
//!
//! Each order has its own key and names what it undoes, so the state never depends on the
//! sequence of records, on offsets, or on an instance having been up to see them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::ClaimKey;
use crate::authority::{GrantRevocation, Orders, Rollback};
use crate::contract::{Address, LedgerFormat, Timestamp, from_json, to_json};

const LAYOUT_KEY: &str = "layout";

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
    /// Who confirmed.
    pub by: Address,
    /// When.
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
    /// Whether the ledger may hold decisions in format 1. See [`super::InheritedGrants`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherits: bool,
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
        /// The matcher.
        matcher: String,
        /// The rollback that this lifts.
        lifts: Uuid,
        /// Who ordered it.
        by: Address,
        /// When.
        at: Timestamp,
    },
    /// Revoke one grant.
    #[serde(rename = "grant.revoke")]
    RevokeGrant(GrantRevocation),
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
            Self::RevokeMatcher(rollback) => format!("revoke/{}", rollback.matcher),
            Self::EnableMatcher { matcher, .. } => format!("enable/{matcher}"),
            Self::RevokeGrant(revocation) => format!("grant/{}", revocation.escalation),
            Self::Confirm(_) => "deletions".into(),
            Self::Layout(_) => LAYOUT_KEY.into(),
        }
    }

    /// Its value, in the oldest format that has it. An instance that knows only format 1 waits at a record in format
    /// 2, which is how a layout with claims keeps such instances from deciding.
    pub fn value(&self) -> Vec<u8> {
        let version = match self {
            Self::RevokeGrant(_) | Self::Layout(Layout { claim_key: Some(_), .. }) => LedgerFormat::V2,
            _ => LedgerFormat::V1,
        };
        to_json(&Versioned { version, record: self.clone() })
    }
}

/// What the control topic says.
#[derive(Debug, Default)]
pub struct ControlState {
    /// An error says why the record can't be read.
    by_key: BTreeMap<Vec<u8>, Result<ControlRecord, String>>,
    orders: Orders,
    revision: u64,
}

impl ControlState {
    /// Applies one record, in place of the last with its key.
    pub fn apply(&mut self, key: &[u8], value: Option<&[u8]>) {
        match value {
            None | Some([]) => _ = self.by_key.remove(key),
            Some(value) => {
                let read = from_json::<Versioned>(value).map(|it| it.record).map_err(|invalid| invalid.to_string());
                self.by_key.insert(key.to_vec(), read);
            }
        }
        let (mut orders, mut lifted) = (Orders::default(), Vec::new());
        for (key, record) in &self.by_key {
            match record {
                Ok(ControlRecord::RevokeMatcher(it)) => _ = orders.rollbacks.insert(it.matcher.clone(), it.clone()),
                Ok(ControlRecord::EnableMatcher { lifts, .. }) => lifted.push(*lifts),
                Ok(ControlRecord::RevokeGrant(it)) => _ = orders.revocations.insert(it.escalation, it.clone()),
                Ok(ControlRecord::Confirm(_) | ControlRecord::Layout(_)) => {}
                Err(cause) => {
                    let key = String::from_utf8_lossy(key);
                    orders.unreadable = Some(format!("the control record with key {key:?} can't be read ({cause})"));
                }
            }
        }
        let in_force = orders.rollbacks.values().filter(|rollback| !lifted.contains(&rollback.id));
        orders.switched_off = in_force.map(|rollback| rollback.matcher.clone()).collect();
        (self.orders, self.revision) = (orders, self.revision + 1);
    }

    /// Forgets everything, before the topic is read again from its start.
    pub fn clear(&mut self) {
        *self = Self { revision: self.revision + 1, ..Self::default() };
    }

    /// Goes up with every change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The orders in force.
    pub fn orders(&self) -> &Orders {
        &self.orders
    }

    /// The latest confirmation of deletions.
    pub fn confirmation(&self) -> Option<&Confirmation> {
        self.by_key.values().flatten().find_map(|it| if let ControlRecord::Confirm(it) = it { Some(it) } else { None })
    }

    /// The layout, once an instance has recorded it.
    pub fn layout(&self) -> Option<&Layout> {
        self.by_key.values().flatten().find_map(|it| if let ControlRecord::Layout(it) = it { Some(it) } else { None })
    }

    /// Whether there is a layout that this release can't read. The ledger is then not its to write.
    pub fn has_unreadable_layout(&self) -> bool {
        self.by_key.get(LAYOUT_KEY.as_bytes()).is_some_and(Result::is_err)
    }
}
