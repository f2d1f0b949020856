//! The control topic: operators' instructions, which every instance reads in full.
//!
//! Each instruction has its own key and names what it undoes, so the state never depends on the
//! order of records, on offsets, or on an instance having been up to see them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::authority::SwitchedOff;
use crate::contract::{Address, Timestamp, V1, from_json, to_json};
use crate::fault::{Fault, Stall};
use crate::kafka::{Connection, Follower, Writer};
use crate::record::Record;

/// An operator's order to switch a matcher off and undo what it decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollback {
    /// A decision is undone if its matcher's rollback is not the one that stood when it was taken.
    pub id: Uuid,
    /// The matcher.
    pub matcher: String,
    /// Who ordered it.
    pub by: Address,
    /// Why.
    pub reason: String,
    /// When.
    pub at: Timestamp,
}

/// An operator's word that the answers which have vanished were meant to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Confirmation {
    /// Each ledger partition acts on one confirmation once.
    pub id: Uuid,
    /// The resolved topic that the operator looked at.
    pub resolved_topic_id: Uuid,
    /// How many waiting grants the operator was shown, by ledger partition. More need a new word.
    pub shown: Vec<(i32, usize)>,
    /// Who confirmed.
    pub by: Address,
    /// When.
    pub at: Timestamp,
}

impl Confirmation {
    /// Whether it covers this many waiting grants in this partition.
    pub fn covers(&self, resolved_topic_id: Uuid, partition: i32, waiting: usize) -> bool {
        self.resolved_topic_id == resolved_topic_id
            && self.shown.iter().any(|&(p, shown)| p == partition && waiting <= shown)
    }
}

/// What every instance must agree on for a decision to happen once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    /// How many partitions the ledger had when it was first used. Adding more moves no escalation.
    pub partitions: i32,
    /// A ledger with another id has lost the decisions.
    pub ledger_topic_id: Uuid,
    /// The one consumer group that may write the ledger.
    pub group: String,
}

/// One record of the control topic.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum Instruction {
    /// Switch a matcher off and undo its decisions.
    #[serde(rename = "matcher.revoke")]
    Revoke(Rollback),
    /// Let a matcher decide again. What was undone stays undone.
    #[serde(rename = "matcher.enable")]
    Enable {
        /// The matcher.
        matcher: String,
        /// The rollback that this lifts.
        lifts: Uuid,
        /// Who ordered it.
        by: Address,
        /// When.
        at: Timestamp,
    },
    /// Go on revoking after a mass deletion.
    #[serde(rename = "deletions.confirm")]
    Confirm(Confirmation),
    /// Says which ledger is in use, and how.
    #[serde(rename = "ledger.layout")]
    Layout(Layout),
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: V1,
    #[serde(flatten)]
    instruction: Instruction,
}

impl Instruction {
    /// The record to write, always to partition 0.
    pub fn into_record(self) -> Record {
        Record::new(self.key(), Some(to_json(&Stored { version: V1::V1, instruction: self })))
    }

    /// Writes it to the control topic, and waits for the acknowledgement.
    pub fn publish(self, connection: &Connection, topic: &str) -> Result<(), Fault> {
        let writer = Writer::new(connection)?;
        writer.send(topic, Some(0), &self.into_record())?;
        writer.flush()
    }

    fn key(&self) -> String {
        match self {
            Self::Revoke(rollback) => format!("revoke/{}", rollback.matcher),
            Self::Enable { matcher, .. } => format!("enable/{matcher}"),
            Self::Confirm(_) => "deletions".into(),
            Self::Layout(_) => "layout".into(),
        }
    }
}

/// What the control topic says.
#[derive(Debug, Default)]
pub struct Control {
    /// An error says why the record can't be read.
    by_key: BTreeMap<Vec<u8>, Result<Instruction, String>>,
    rollbacks: BTreeMap<String, Rollback>,
    switched_off: SwitchedOff,
    revision: u64,
}

impl Control {
    /// Reads the control topic as it is now. For commands.
    pub fn read(connection: &Connection, topic: &str) -> Result<Self, Fault> {
        let mut control = Self::default();
        Follower::read_all(connection, topic, control.visitor())?;
        Ok(control)
    }

    /// [`Self::apply`], in the shape that a [`Follower`] takes.
    pub fn visitor(&mut self) -> impl FnMut(&Record) -> Result<(), Fault> {
        |record| {
            self.apply(record);
            Ok(())
        }
    }

    /// Applies one record, in place of the last with its key.
    pub fn apply(&mut self, record: &Record) {
        let key = record.key.clone().unwrap_or_default();
        match record.value.as_deref() {
            None | Some([]) => _ = self.by_key.remove(&key),
            Some(value) => {
                let stored = from_json::<Stored>(value).map_err(|invalid| invalid.to_string());
                self.by_key.insert(key, stored.map(|stored| stored.instruction));
            }
        }
        let (mut rollbacks, mut lifted) = (BTreeMap::new(), Vec::new());
        for instruction in self.instructions() {
            match instruction {
                Instruction::Revoke(rollback) => _ = rollbacks.insert(rollback.matcher.clone(), rollback.clone()),
                Instruction::Enable { lifts, .. } => lifted.push(*lifts),
                Instruction::Confirm(_) | Instruction::Layout(_) => {}
            }
        }
        let in_force = rollbacks.values().filter(|rollback| !lifted.contains(&rollback.id));
        self.switched_off = in_force.map(|rollback| rollback.matcher.clone()).collect();
        self.rollbacks = rollbacks;
        self.revision += 1;
    }

    /// Forgets everything, before the topic is read again from its start.
    pub fn clear(&mut self) {
        *self = Self { revision: self.revision + 1, ..Self::default() };
    }

    /// Fails while any record is unreadable: it may be an order to switch a matcher off.
    pub fn check_readable(&self) -> Result<(), Fault> {
        let Some((key, Err(cause))) = self.by_key.iter().find(|(_, instruction)| instruction.is_err()) else {
            return Ok(());
        };
        Err(Stall::Control.because(format!(
            "the control record with key {:?} can't be read ({cause}); upgrade precedent, or delete it with a tombstone",
            String::from_utf8_lossy(key)
        )))
    }

    /// Goes up with every change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The matchers that may decide nothing.
    pub fn switched_off(&self) -> &SwitchedOff {
        &self.switched_off
    }

    /// Each matcher's latest rollback, lifted or not.
    pub fn rollbacks(&self) -> &BTreeMap<String, Rollback> {
        &self.rollbacks
    }

    /// The rollback that undoes a decision which `matcher` took while `seen` was its latest.
    pub fn undoing(&self, matcher: &str, seen: Option<Uuid>) -> Option<&Rollback> {
        self.rollbacks.get(matcher).filter(|rollback| Some(rollback.id) != seen)
    }

    /// The latest confirmation of deletions.
    pub fn confirmation(&self) -> Option<&Confirmation> {
        self.instructions().find_map(|it| if let Instruction::Confirm(it) = it { Some(it) } else { None })
    }

    /// The layout, once an instance has recorded it.
    pub fn layout(&self) -> Option<&Layout> {
        self.instructions().find_map(|it| if let Instruction::Layout(it) = it { Some(it) } else { None })
    }

    /// How many ledger partitions are in use, once an instance has said so.
    pub fn ledger_partitions(&self) -> Option<i32> {
        self.layout().map(|layout| layout.partitions)
    }

    fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.by_key.values().flatten()
    }
}
