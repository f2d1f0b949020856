//! R4's other half: the audit event of an admitted decision.

use super::Admitted;
use crate::contract::{
    Address, AuditEvent, AuditMetadata, AuditReason, AuditType, Decided, Id, Purpose, Timestamp, V1,
};

/// Where, when and by whom a decision is made.
#[derive(Clone, Debug)]
pub struct AuditContext {
    /// The id to give the event.
    pub event_id: String,
    /// The request's tenant.
    pub namespace_id: Id,
    /// The deciding service.
    pub actor: Address,
    /// Whose authority it uses.
    pub authority: Address,
    /// Who was asked.
    pub owner: Address,
    /// What the decision is for.
    pub purpose: Purpose,
    /// Ties the event to the host's trace of the request.
    pub trace_id: String,
    /// The time of the decision.
    pub now: Timestamp,
}

/// The `escalation.auto_decided` event. It takes an [`Admitted`], so nothing else can become one.
pub fn audit_event(context: AuditContext, decision: &Admitted) -> AuditEvent {
    AuditEvent {
        version: V1::V1,
        id: context.event_id,
        at: context.now,
        trace_id: context.trace_id,
        namespace_id: context.namespace_id,
        actor: context.actor,
        authority: context.authority,
        owner: context.owner,
        purpose: context.purpose,
        r#type: AuditType::AutoDecided,
        outcome: if decision.granted().is_some() { Decided::Allowed } else { Decided::Denied },
        reason: decision.is_narrowed().then_some(AuditReason::AutoAllowNarrowed),
        grant_id: None,
        metadata: AuditMetadata {
            auto_decided: decision.marker().clone(),
            escalation: None,
            granted: None,
            evidence: Vec::new(),
            policy_digest: None,
        },
    }
}
