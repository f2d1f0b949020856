//! Commands and audit events.

use super::Shape::{Enum, List, String, Time, Word};
use super::parts::*;
use super::{Field, Kinds, Object};

const VERSION: Field = field("version", Word(&["1"]), "The format.");

shape! { AUTO_DECIDED, "AutoDecided", "The mark on everything that a matcher decided.", [
    field("matcher", MATCHER, "Who proposed it."),
    field("citedRequestIds", CITATIONS, "What it cited, each id once."),
    field("match", MATCH, "Exact if every cited answer is to this very question."),
]}

shape! { CITED_VERSION, "CitedVersion", "A cited answer as it stood at the decision.", [
    field("version", DIGEST, "Its version."),
    field("decidedAt", Time, "When it was given."),
]}

shape! { BASIS, "Basis", "The question that a decision answered, and the evidence as it stood then.", [
    field("requestId", ID, "The request's id."),
    field("requestedAt", Time, "When it was asked."),
    field("purpose", PURPOSE, "The request's purpose."),
    field("keyDigest", DIGEST, "The digest of the question."),
    optional("lastAnsweredAt", Time, "When the owner had last answered the identical question."),
    field("cited", List(&CITED_VERSION, 0, None), "One item for each of citedRequestIds, in the same order."),
]}

shape! { GRANT_METADATA, "GrantMetadata", "What an auto-decided grant says of itself.", [
    field("autoDecided", AUTO_DECIDED, "The matcher, and what it cited."),
    field("basis", BASIS, "What is needed to judge the grant again later."),
]}

shape! { GRANT, "CapabilityGrant", "Authority for one requester, issued in its owner's name.", [
    field("id", String, "Derived from the escalation."),
    field("namespaceId", ID, "The tenant."),
    field("subject", ADDRESS, "The requester."),
    field("issuer", ADDRESS, "The owner."),
    field("capabilities", CAPABILITIES, "The width."),
    field("constraints", CONSTRAINTS, "The envelope."),
    field("issuedAt", Time, "When it was decided."),
    field("metadata", GRANT_METADATA, "Who decided it, and on what."),
]}

shape! { ESCALATION, "Escalation", "What a host needs to find an escalation in its own store.", [
    field("id", ESCALATION_ID, "The escalation's id."),
    field("requestId", ID, "The request's id."),
    field("requester", ADDRESS, "Who asked."),
    field("requestedAt", Time, "When."),
]}

pub(super) const COMMAND: Object = Object {
    name: "Command",
    doc: "One instruction to the host's grant store.",
    fields: &[
        VERSION,
        field("id", String, "The same on every retry. Hosts deduplicate by it."),
        field("type", Word(&["grant.issue", "grant.revoke", "escalation.reopen"]), "What to do."),
        optional("grant", GRANT, "The grant to issue."),
        optional("grantId", String, "The grant to revoke."),
        optional("escalation", ESCALATION, "The escalation to put back in front of its human."),
        optional("namespaceId", ID, "On an undoing: the tenant."),
        optional("by", ADDRESS, "On an undoing: the operator, or whoever changed the answer."),
        optional("cause", String, "On an undoing: why, as a code such as matcher_revoked."),
        optional("reason", String, "On an undoing: why, for people."),
        optional("answerRequestId", ID, "On an undoing: the request id of the answer that changed, if one did."),
        optional("at", Time, "On an undoing: when."),
        optional("auditEventId", String, "On an undoing: the audit event of the decision that is undone."),
    ],
    kinds: Some(Kinds {
        tag: "type",
        needs: &[
            ("grant.issue", &["grant"]),
            ("grant.revoke", &["grantId", "namespaceId", "by", "cause", "reason", "at", "auditEventId"]),
            ("escalation.reopen", &["escalation", "namespaceId", "by", "cause", "reason", "at", "auditEventId"]),
        ],
    }),
};

shape! { APPROVAL, "Approval", "A width and an envelope.", [
    field("capabilities", CAPABILITIES, "The width."),
    field("constraints", CONSTRAINTS, "The envelope."),
]}

shape! { EVIDENCE, "Evidence", "A cited answer as it stood at the decision.", [
    field("requestId", ID, "The request that it answered."),
    field("version", DIGEST, "Its version."),
    optional("decidedBy", ADDRESS, "Who gave it, if it says."),
    field("decidedAt", Time, "When."),
]}

shape! { AUDIT_METADATA, "AuditMetadata", "What an auditor needs once compaction has erased the answers.", [
    field("autoDecided", AUTO_DECIDED, "The matcher, and what it cited."),
    field("escalation", ESCALATION, "The escalation that this event closes."),
    optional("granted", APPROVAL, "On an allow: what was granted."),
    field("evidence", List(&EVIDENCE, 0, None), "Each cited answer."),
    optional("policyDigest", DIGEST, "The policy in force, if there was one."),
]}

pub(super) const AUDIT_EVENT: Object = object(
    "AuditEvent",
    "The record that a machine decided on an owner's behalf.",
    &[
        VERSION,
        field("id", String, "The same on every retry."),
        field("at", Time, "When it was decided."),
        field("traceId", String, "Ties it to the host's trace."),
        field("namespaceId", ID, "The tenant."),
        field("actor", ADDRESS, "The deciding service."),
        field("authority", ADDRESS, "Whose authority was used."),
        field("owner", ADDRESS, "Who was asked."),
        field("purpose", PURPOSE, "What the request was for."),
        field("type", Word(&["escalation.auto_decided"]), "The kind of event."),
        field("outcome", Enum("Decided", &["allowed", "denied"]), "What was decided."),
        optional("reason", String, "auto_allow_narrowed, on an allow that rests on fuzzy evidence."),
        optional("grantId", String, "On an allow: the grant."),
        field("metadata", AUDIT_METADATA, "The marker and the evidence."),
    ],
);
