//! The records that a decision publishes.

use crate::admission::{AuditContext, audit_event};
use crate::authority::{Case, Circumstances};
use crate::contract::{
    AuditEvent, Basis, CapabilityGrant, CitedVersion, EscalationId, EscalationRef, EvidenceRef, GrantMetadata,
};
use crate::evidence::Recorded;

/// An allow or a deny that nothing holds back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// The grant of an allow. A deny has none.
    pub grant: Option<CapabilityGrant>,
    /// The event that closes the escalation.
    pub audit: AuditEvent,
    /// What it rests on.
    pub basis: Basis,
}

impl Decision {
    pub(super) fn new(escalation: EscalationId, case: &Case, circumstances: &Circumstances) -> Self {
        let request = &case.proposal.request;
        let basis = Basis {
            request_id: request.id.clone(),
            requested_at: request.requested_at,
            purpose: request.purpose.clone(),
            key_digest: case.key_digest,
            last_answered_at: case.latest.iter().find_map(|latest| latest.answer()).map(|latest| latest.decided_at),
            cited: case
                .cited
                .iter()
                .map(|it| CitedVersion { version: it.version(), decided_at: it.decided_at })
                .collect(),
        };
        let grant = case.admitted.granted().map(|granted| CapabilityGrant {
            id: escalation.grant_id(),
            namespace_id: request.namespace_id.clone(),
            subject: request.requester.clone(),
            issuer: request.owner.clone(),
            capabilities: granted.capabilities.clone(),
            constraints: granted.constraints.clone(),
            issued_at: circumstances.now,
            metadata: GrantMetadata { auto_decided: case.admitted.marker().clone(), basis: basis.clone() },
        });

        let context = AuditContext {
            event_id: escalation.audit_id(),
            namespace_id: request.namespace_id.clone(),
            actor: circumstances.rules.service.clone(),
            authority: request.owner.clone(),
            owner: request.owner.clone(),
            purpose: request.purpose.clone(),
            trace_id: case.proposal.trace_id.as_deref().map_or_else(|| escalation.prefixed(""), str::to_owned),
            now: circumstances.now,
        };
        let mut audit = audit_event(context, case.admitted);
        audit.grant_id = grant.as_ref().map(|grant| grant.id.clone());
        audit.metadata.granted = case.admitted.granted().cloned();
        audit.metadata.evidence = case.cited.iter().map(evidence).collect();
        audit.metadata.policy_digest = circumstances.rules.policy.as_ref().map(|policy| policy.digest());
        audit.metadata.escalation = Some(EscalationRef {
            id: escalation,
            request_id: request.id.clone(),
            requester: request.requester.clone(),
            requested_at: request.requested_at,
        });
        Self { grant, audit, basis }
    }
}

fn evidence(cited: &Recorded) -> EvidenceRef {
    EvidenceRef {
        request_id: cited.request_id.clone(),
        version: cited.version(),
        decided_by: cited.decided_by.clone(),
        decided_at: cited.decided_at,
    }
}
