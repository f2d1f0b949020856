//! What the ledger topic stores. This is a released format: see `tests/data/formats`.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Offsets;
use super::outline::Outline;
use crate::authority::{MissingAnswers, Rules};
use crate::contract::{EscalationId, Invalid, LedgerEntry, LedgerFormat, PartiesId, Timestamp, from_json, to_json};

const CLAIM_PREFIX: &str = "claim/";
const PROGRESS_PREFIX: &str = "progress/";

/// Says that an escalation may be decided for these parties only. Keyed `claim/` and the escalation's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// Claims began with format 2, and [`Self::others`] with format 5.
    pub version: LedgerFormat,
    /// The only owner and requester that it may be decided for.
    pub parties: PartiesId,
    /// When the last of its requests was made. The record is kept until that is stale.
    pub requested_at: Timestamp,
    /// When the last of its requests ends, if they are all for calls. The record is then kept only until soon after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_ends_at: Option<Timestamp>,
    /// Further escalations that were claimed in the same transaction, each with its parties.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<(EscalationId, PartiesId)>,
}

impl Claim {
    /// The claim of one escalation.
    pub fn new(parties: PartiesId, requested_at: Timestamp, call_ends_at: Option<Timestamp>) -> Self {
        Self { version: LedgerFormat::V2, parties, requested_at, call_ends_at, others: Vec::new() }
    }

    /// Takes in what `other` claims, and lasts at least as long as that would have.
    pub(super) fn absorb(&mut self, key: EscalationId, other: &Self) {
        self.version = LedgerFormat::V5;
        self.requested_at = self.requested_at.max(other.requested_at);
        self.call_ends_at = self.call_ends_at.zip(other.call_ends_at).map(|(ours, theirs)| ours.max(theirs));
        self.others.extend(other.claimed(key));
    }

    /// Each escalation that it claims, given the one in its key.
    pub fn claimed(&self, key: EscalationId) -> impl Iterator<Item = (EscalationId, PartiesId)> {
        [(key, self.parties)].into_iter().chain(self.others.iter().copied())
    }
}

/// How far one partition has got, keyed `progress/N`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The format of the release that last wrote it.
    pub version: LedgerFormat,
    /// The latest `requestedAt` among the entries and claims that were dropped for being stale.
    pub forgotten_until: Option<Timestamp>,
    /// The same among those that were dropped because their call had ended. This makes no other request stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls_forgotten_until: Option<Timestamp>,
    /// How many partitions the ledger is laid out over.
    pub partitions: Option<i32>,
    /// Each matcher's latest rollback that is complete here.
    pub rollbacks_done: BTreeMap<String, Uuid>,
    /// The time of the latest suspension that is complete here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspensions_done_until: Option<Timestamp>,
    /// The last confirmation of deletions that has been dealt with here.
    pub confirmation_done: Option<Uuid>,
    /// How many decisions are waiting for such a confirmation.
    pub awaiting_confirmation: usize,
    /// The staleness window of the partition's owner, from which commands tell what a rollback reopens.
    pub max_request_age_seconds: Option<u64>,
    /// Whether the policy of the partition's owner prohibits anything, from which a gate tells that it lacks that policy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_prohibitions: bool,
    /// The resolved topic when it was last taken stock of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers_seen: Option<AnswersSeen>,
    /// Set from a mass deletion until its confirmation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<MissingAnswers>,
}

/// What the resolved topic held at one moment, so that whoever owns the partition next can tell what has gone since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AnswersSeen {
    /// Another id means that the topic was re-created.
    pub topic_id: Uuid,
    /// How far it had been read.
    pub offsets: Offsets,
    /// How many of its keys had a readable answer.
    pub count: usize,
}

/// Any record of the ledger topic. `E` is the form in which it holds an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LedgerRecord<E = Box<LedgerEntry>> {
    /// A decision, new or changed, keyed by its escalation's id.
    Entry(E),
    /// A decision that no longer needs remembering.
    ForgetEntry(EscalationId),
    /// An escalation that is tied to one owner and requester.
    Claim(EscalationId, Claim),
    /// A claim that no longer needs remembering.
    ForgetClaim(EscalationId),
    /// The partition's progress.
    Progress(Box<Progress>),
}

impl LedgerRecord {
    /// Reads a record. A bad one must never be skipped, since it may be a decision.
    pub fn decode(key: &[u8], value: Option<&[u8]>) -> Result<Self, Invalid> {
        let key = String::from_utf8_lossy(key);
        let id = |text: &str| text.parse().map_err(|fault| Invalid::new("key", &format!("{fault}")));
        if key.starts_with(PROGRESS_PREFIX) {
            return Ok(Self::Progress(value.map(from_json).transpose()?.unwrap_or_default()));
        }
        Ok(match (key.strip_prefix(CLAIM_PREFIX), value) {
            (Some(escalation), Some(value)) => Self::Claim(id(escalation)?, from_json(value)?),
            (Some(escalation), None) => Self::ForgetClaim(id(escalation)?),
            (None, Some(value)) => Self::Entry(from_json(value)?),
            (None, None) => Self::ForgetEntry(id(&key)?),
        })
    }
}

impl<E: Borrow<LedgerEntry>> LedgerRecord<E> {
    /// The key and value to write to `partition`.
    pub fn encode(&self, partition: i32) -> (String, Option<Vec<u8>>) {
        match self {
            Self::Entry(entry) => (entry.borrow().id.prefixed("esc-"), Some(to_json(entry.borrow()))),
            Self::ForgetEntry(id) => (id.to_string(), None),
            Self::Claim(id, claim) => (format!("{CLAIM_PREFIX}{id}"), Some(to_json(claim))),
            Self::ForgetClaim(id) => (format!("{CLAIM_PREFIX}{id}"), None),
            Self::Progress(progress) => (format!("{PROGRESS_PREFIX}{partition}"), Some(to_json(progress))),
        }
    }

    pub(super) fn outlined(self, rules: &Rules) -> LedgerRecord<Outline> {
        match self {
            Self::Entry(entry) => LedgerRecord::Entry(Outline::of(entry.borrow(), rules)),
            Self::ForgetEntry(id) => LedgerRecord::ForgetEntry(id),
            Self::Claim(id, claim) => LedgerRecord::Claim(id, claim),
            Self::ForgetClaim(id) => LedgerRecord::ForgetClaim(id),
            Self::Progress(progress) => LedgerRecord::Progress(progress),
        }
    }
}
