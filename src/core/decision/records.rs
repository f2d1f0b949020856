//! The records that a decision publishes.

use std::collections::BTreeSet;

use crate::admission::{Admitted, AuditContext, audit_event};
use crate::authority::{Case, Circumstances};
use crate::contract::{
    AuditEvent, Basis, CapabilityGrant, CitedVersion, EscalationId, EvidenceRef, LedgerEntry, LedgerFormat, Parties,
};
use crate::evidence::Recorded;

/// An allow or a deny that nothing holds back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    /// The grant of an allow. A deny has none.
    pub grant: Option<CapabilityGrant>,
    /// The event that closes the escalation.
    pub audit: AuditEvent,
    /// What is kept of it, so that it is not taken twice and can be undone.
    pub entry: LedgerEntry,
}

impl Decision {
    pub(super) fn new(id: EscalationId, admitted: &Admitted, case: &Case, circumstances: &Circumstances) -> Self {
        let entry = ledger_entry(id, admitted, case, circumstances);
        let trace_id = case.proposal.and_then(|proposal| proposal.trace_id.as_deref());
        let context = AuditContext {
            event_id: id.audit_id(),
            namespace_id: entry.namespace_id.clone(),
            actor: circumstances.rules.service.clone(),
            authority: entry.owner.clone(),
            owner: entry.owner.clone(),
            purpose: case.purpose.clone(),
            trace_id: trace_id.map_or_else(|| id.prefixed(""), str::to_owned),
            now: circumstances.now,
        };
        let grant = entry.grant();
        let mut audit = audit_event(context, admitted);
        audit.grant_id = grant.as_ref().map(|grant| grant.id.clone());
        audit.metadata.granted = entry.granted.clone();
        audit.metadata.evidence = case.cited.iter().map(|cited| evidence(cited)).collect();
        audit.metadata.policy_digest = circumstances.rules.policy.as_ref().map(|policy| policy.digest());
        audit.metadata.escalation = Some(entry.escalation());
        Self { grant, audit, entry }
    }
}

fn ledger_entry(id: EscalationId, admitted: &Admitted, case: &Case, circumstances: &Circumstances) -> LedgerEntry {
    let Parties { namespace_id, owner, requester } = case.parties;
    let deciders: BTreeSet<_> = case.cited.iter().map(|cited| cited.decided_by.as_ref().unwrap_or(owner)).collect();
    let cited = case.cited.iter().map(|it| CitedVersion { version: it.version(), decided_at: it.decided_at });
    let mut entry = LedgerEntry {
        version: LedgerFormat::V2,
        id,
        namespace_id: namespace_id.clone(),
        owner: owner.clone(),
        requester: requester.clone(),
        decided_at: circumstances.now,
        auto_decided: Some(admitted.marker().clone()),
        basis: Basis {
            request_id: case.request_id.clone(),
            requested_at: case.requested_at,
            purpose: case.purpose.clone(),
            key_digest: case.key_digest,
            last_answered_at: case.latest.iter().find_map(|latest| latest.answer()).map(|latest| latest.decided_at),
            cited: cited.collect(),
        },
        deciders: if deciders.iter().eq([&owner]) { Vec::new() } else { deciders.into_iter().cloned().collect() },
        granted: case.granted.cloned(),
        call_ends_at: case.call_ends_at(),
        after_rollback: case.matcher.and_then(|it| circumstances.orders.rollbacks.get(it)).map(|rollback| rollback.id),
        after_suspensions: Vec::new(),
        revoked: None,
        reopened_at: None,
    };
    entry.after_suspensions = circumstances.orders.suspensions_about(&entry).map(|it| it.id).collect();
    entry
}

fn evidence(cited: &Recorded) -> EvidenceRef {
    EvidenceRef {
        request_id: cited.request_id.clone(),
        version: cited.version(),
        decided_by: cited.decided_by.clone(),
        decided_at: cited.decided_at,
    }
}
