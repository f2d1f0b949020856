//! A decision as the ledger remembers it. This is a released format: see `tests/data/formats`.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Address, Approval, AutoDecided, Basis, CapabilityGrant, Cause, EscalationId, EscalationRef, GrantMetadata, Id,
    Parties, Timestamp,
};

/// The `version` of a ledger or control record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LedgerFormat {
    /// A decision is kept on its escalation's partition. `precedent topics migrate` turns it into format 2.
    #[serde(rename = "1")]
    V1,
    /// A decision is kept on its parties' partition, and a claim on its escalation's.
    #[default]
    #[serde(rename = "2")]
    V2,
    /// A human's grant. It is kept on its parties' partition, and has no marker.
    #[serde(rename = "3")]
    V3,
    /// A control record. Orders can also suspend, resume or sign out a party.
    #[serde(rename = "4")]
    V4,
    /// A claim of several escalations.
    #[serde(rename = "5")]
    V5,
}

/// One decision, with all that is needed to judge it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LedgerEntry {
    /// The format, which also says on which partition it is kept.
    pub version: LedgerFormat,
    /// The escalation or, for a human's grant, its [`EscalationId::for_human_grant`].
    pub id: EscalationId,
    /// The tenant. Nothing that is answered in one tenant bears on another.
    pub namespace_id: Id,
    /// On whose behalf it was decided.
    pub owner: Address,
    /// Who asked.
    pub requester: Address,
    /// When it was decided.
    pub decided_at: Timestamp,
    /// The matcher, and what it cited. A human's grant has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_decided: Option<AutoDecided>,
    /// The question, and the evidence as it stood.
    pub basis: Basis,
    /// Who gave the cited answers. It is left empty if the owner gave them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deciders: Vec<Address>,
    /// What was granted. A denial has nothing here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted: Option<Approval>,
    /// When the request ends, if the machine decided it and it is [for a call](super::CapabilityRequest::call_ends_at).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_ends_at: Option<Timestamp>,
    /// The matcher's latest rollback when it was decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after_rollback: Option<Uuid>,
    /// The lifted suspensions of its [`Self::people`] when it was decided.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after_suspensions: Vec<Uuid>,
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
    /// The time in its `grant.revoke`.
    pub at: Timestamp,
    /// The cause in that command. The reason in words is not kept.
    pub cause: Cause,
}

/// What has become of a decision.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DecisionState {
    /// A grant that is neither revoked nor expired.
    Live,
    /// A grant that has run out.
    Expired,
    /// A grant that was revoked.
    Revoked,
    /// A denial, whether or not it has been reopened.
    Denied,
}

impl LedgerEntry {
    /// Who asked whom.
    pub fn parties(&self) -> Parties<'_> {
        Parties { namespace_id: &self.namespace_id, owner: &self.owner, requester: &self.requester }
    }

    /// Its requester, its owner and whoever gave the cited answers.
    pub fn people(&self) -> impl Iterator<Item = &Address> {
        [&self.requester, &self.owner].into_iter().chain(&self.deciders)
    }

    /// The matcher that proposed it. `None` for a human's grant.
    pub fn matcher(&self) -> Option<&str> {
        self.auto_decided.as_ref().map(|marker| marker.matcher.handle())
    }

    /// Who approved a human's grant. `None` for the machine's decision.
    pub fn approver(&self) -> Option<&Address> {
        self.auto_decided.is_none().then(|| self.deciders.first().unwrap_or(&self.owner))
    }

    /// The answers that it rests on. A human's grant rests on the answer to its own request.
    pub fn cited_request_ids(&self) -> &[Id] {
        self.auto_decided.as_ref().map_or(std::slice::from_ref(&self.basis.request_id), |it| &it.cited_request_ids)
    }

    /// Whether it has left the escalation to its human after all: it was reopened, or an answer allowed less than it.
    pub fn allows_human_grant(&self) -> bool {
        let cause = self.revoked.map(|revoked| revoked.cause);
        self.reopened_at.is_some() || matches!(cause, Some(Cause::Overruled | Cause::AnswerNarrowed))
    }

    /// What has become of it by `now`.
    pub fn state(&self, now: Timestamp) -> DecisionState {
        match (&self.granted, self.revoked) {
            (None, _) => DecisionState::Denied,
            (_, Some(_)) => DecisionState::Revoked,
            _ if self.live_until() > now => DecisionState::Live,
            _ => DecisionState::Expired,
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
            metadata: GrantMetadata {
                auto_decided: self.auto_decided.clone(),
                basis: self.basis.clone(),
                decided_by: self.approver().cloned(),
            },
        })
    }

    /// The escalation, as a host would look it up.
    pub fn escalation(&self) -> EscalationRef {
        EscalationRef {
            id: match self.auto_decided {
                Some(_) => self.id,
                None => EscalationId::of(&self.namespace_id, &self.basis.request_id, self.basis.requested_at),
            },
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

    /// Whether it can still go back to its human, given the oldest request that is not stale.
    pub fn can_reopen(&self, fresh_from: Timestamp) -> bool {
        self.is_reopenable() && self.basis.requested_at >= fresh_from
    }

    /// The same, whatever its age. A call that was allowed has run, so there is nothing left to ask.
    pub(crate) fn is_reopenable(&self) -> bool {
        let is_allowed_call = self.granted.is_some() && self.call_ends_at.is_some();
        self.auto_decided.is_some() && self.reopened_at.is_none() && !is_allowed_call
    }

    /// Whether it counts towards the limit of live grants while it is live. A call's grant is spent at once.
    pub(crate) fn counts_as_live(&self) -> bool {
        self.granted.is_some() && self.auto_decided.is_some() && self.call_ends_at.is_none()
    }
}
