//! How a decision came about, as its command or its audit event tells it.

use precedent::contract::{
    Address, Approval, AuditEvent, CapabilityGrant, CitedVersion, Digest, EvidenceRef, Id, MatcherName, Purpose,
    Timestamp,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DecisionOrigin {
    /// `None` for a denial.
    pub grant_id: Option<String>,
    pub decided_at: Timestamp,
    pub namespace_id: Id,
    pub owner: Address,
    pub requester: Option<Address>,
    pub request_id: Option<Id>,
    pub requested_at: Option<Timestamp>,
    pub purpose: Purpose,
    pub granted: Option<Approval>,
    /// `None` for a human's own grant.
    pub matcher: Option<MatcherName>,
    /// The human answers behind it. One that has no `decidedBy` is by someone who is no longer known.
    pub answers: Vec<EvidenceRef>,
    pub policy_digest: Option<Digest>,
    pub trace_id: Option<String>,
}

/// The fields of a [`DecisionOrigin`] that only the audit event has in full.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Backing {
    pub answers: Vec<EvidenceRef>,
    pub policy_digest: Option<Digest>,
    pub trace_id: Option<String>,
}

impl From<CapabilityGrant> for DecisionOrigin {
    fn from(grant: CapabilityGrant) -> Self {
        let (marker, basis) = (grant.metadata.auto_decided.as_ref(), &grant.metadata.basis);
        let cited = marker.map_or(std::slice::from_ref(&basis.request_id), |marker| &marker.cited_request_ids);
        let answer = |(request_id, &CitedVersion { version, decided_at }): (&Id, _)| EvidenceRef {
            request_id: request_id.clone(),
            version,
            decided_by: grant.metadata.decided_by.clone().filter(|_| marker.is_none()),
            decided_at,
        };
        Self {
            matcher: marker.map(|marker| marker.matcher.clone()),
            answers: cited.iter().zip(&basis.cited).map(answer).collect(),
            grant_id: Some(grant.id),
            decided_at: grant.issued_at,
            namespace_id: grant.namespace_id,
            owner: grant.issuer,
            requester: Some(grant.subject),
            request_id: Some(grant.metadata.basis.request_id),
            requested_at: Some(grant.metadata.basis.requested_at),
            purpose: grant.metadata.basis.purpose,
            granted: Some(Approval { capabilities: grant.capabilities, constraints: grant.constraints }),
            policy_digest: None,
            trace_id: None,
        }
    }
}

impl From<AuditEvent> for DecisionOrigin {
    fn from(AuditEvent { at, trace_id, namespace_id, owner, purpose, grant_id, mut metadata, .. }: AuditEvent) -> Self {
        // An answer that names nobody is its owner's.
        for answer in &mut metadata.evidence {
            answer.decided_by.get_or_insert_with(|| owner.clone());
        }
        let escalation = metadata.escalation;
        Self {
            grant_id,
            decided_at: at,
            namespace_id,
            owner,
            requester: escalation.as_ref().map(|it| it.requester.clone()),
            requested_at: escalation.as_ref().map(|it| it.requested_at),
            request_id: escalation.map(|it| it.request_id),
            purpose,
            granted: metadata.granted,
            matcher: Some(metadata.auto_decided.matcher),
            answers: metadata.evidence,
            policy_digest: metadata.policy_digest,
            trace_id: Some(trace_id),
        }
    }
}
