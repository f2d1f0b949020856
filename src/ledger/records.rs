//! What the ledger topic stores. This is a released format: see `tests/data/formats`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::contract::{
    Address, Approval, AutoDecided, Basis, CapabilityGrant, Cause, EscalationId, EscalationRef, GrantMetadata, Id,
    Invalid, Timestamp, V1, from_json, to_json,
};
use crate::fault::Fault;
use crate::record::Record;

const PROGRESS_PREFIX: &str = "progress/";

/// One decision, keyed by its escalation id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The format.
    pub version: V1,
    /// The escalation.
    pub id: EscalationId,
    /// The tenant.
    pub namespace_id: Id,
    /// On whose behalf it was decided.
    pub owner: Address,
    /// Who asked.
    pub requester: Address,
    /// When it was decided.
    pub decided_at: Timestamp,
    /// The matcher, and what it cited.
    pub auto_decided: AutoDecided,
    /// The question, and the evidence as it stood.
    pub basis: Basis,
    /// What was granted. A denial has nothing here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted: Option<Approval>,
    /// The resolved topic in which its answers were last seen.
    pub resolved_topic_id: Uuid,
    /// The matcher's latest rollback when it was decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_rollback: Option<Uuid>,
    /// Set once the grant is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<Revoked>,
    /// Set once the escalation is back with its human.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reopened_at: Option<Timestamp>,
}

/// When and why a grant was revoked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revoked {
    /// When.
    pub at: Timestamp,
    /// Why.
    pub cause: Cause,
}

/// What has become of a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// A grant that is neither revoked nor expired.
    Live,
    /// A grant that has run out.
    Expired,
    /// A grant that was revoked.
    Revoked,
    /// A denial.
    Denied,
}

impl Entry {
    /// What has become of it by `now`.
    pub fn state(&self, now: Timestamp) -> State {
        match (&self.granted, self.revoked) {
            (None, _) => State::Denied,
            (_, Some(_)) => State::Revoked,
            _ if self.live_until() > now => State::Live,
            _ => State::Expired,
        }
    }

    /// The grant as it was issued.
    pub fn grant(&self) -> Option<CapabilityGrant> {
        let granted = self.granted.clone()?;
        Some(CapabilityGrant {
            id: self.id.grant_id(),
            namespace_id: self.namespace_id.clone(),
            subject: self.requester.clone(),
            issuer: self.owner.clone(),
            capabilities: granted.capabilities,
            constraints: granted.constraints,
            issued_at: self.decided_at,
            metadata: GrantMetadata { auto_decided: self.auto_decided.clone(), basis: self.basis.clone() },
        })
    }

    /// The escalation, as a host would look it up.
    pub fn escalation(&self) -> EscalationRef {
        EscalationRef {
            id: self.id,
            request_id: self.basis.request_id.clone(),
            requester: self.requester.clone(),
            requested_at: self.basis.requested_at,
        }
    }

    /// The instant at which it stops being a live grant: the start of time if it is not one.
    pub fn live_until(&self) -> Timestamp {
        let unrevoked = self.granted.as_ref().filter(|_| self.revoked.is_none());
        unrevoked.map_or(Timestamp::MIN, |granted| granted.constraints.window.expires_at().unwrap_or(Timestamp::MAX))
    }

    /// Whether a rollback would reopen it, given the oldest request that is not stale.
    pub fn can_reopen(&self, fresh_from: Timestamp) -> bool {
        self.reopened_at.is_none() && self.basis.requested_at >= fresh_from
    }
}

/// How far one partition has got, keyed `progress/N`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The format.
    pub version: V1,
    /// The latest `requestedAt` among the entries that were dropped.
    pub forgotten_until: Option<Timestamp>,
    /// How many partitions the ledger is laid out over.
    pub partitions: Option<i32>,
    /// Each matcher's latest rollback that is complete here.
    pub rollbacks_done: BTreeMap<String, Uuid>,
    /// The last confirmation of deletions that is complete here.
    pub confirmation_done: Option<Uuid>,
    /// How many grants are waiting for such a confirmation.
    pub awaiting_confirmation: usize,
    /// The staleness window of the partition's owner, from which commands tell what a rollback reopens.
    pub max_request_age_seconds: Option<u64>,
}

/// Any record of the ledger topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LedgerRecord {
    /// A decision, new or changed.
    Entry(Box<Entry>),
    /// A decision that no longer needs remembering.
    Forget(EscalationId),
    /// The partition's progress.
    Progress(Progress),
}

impl LedgerRecord {
    /// Reads a record. A bad one is never skipped, since it may be a decision.
    pub fn decode(record: &Record) -> Result<Self, Fault> {
        let key = String::from_utf8_lossy(record.key.as_deref().unwrap_or_default());
        let decoded = match (key.starts_with(PROGRESS_PREFIX), record.value.as_deref()) {
            (true, Some(value)) => from_json(value).map(Self::Progress),
            (true, None) => Ok(Self::Progress(Progress::default())),
            (false, Some(value)) => from_json(value).map(Self::Entry),
            (false, None) => key.parse().map(Self::Forget).map_err(|fault| Invalid::new("key", &fault.to_string())),
        };
        decoded.map_err(|invalid| {
            Fault::Stop(format!(
                "the ledger record at partition {} offset {} can't be read ({invalid}); \
                 a newer release or another program wrote it",
                record.partition, record.offset
            ))
        })
    }

    /// The record to write to `partition`.
    pub fn encode(&self, partition: i32) -> Record {
        let record = match self {
            Self::Entry(entry) => Record::new(entry.id.prefixed("esc-"), Some(to_json(entry))),
            Self::Forget(id) => Record::new(id.to_string(), None),
            Self::Progress(progress) => Record::new(format!("{PROGRESS_PREFIX}{partition}"), Some(to_json(progress))),
        };
        Record { partition, ..record }
    }
}
