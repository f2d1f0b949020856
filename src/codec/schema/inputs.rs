//! Proposals and answers.

use super::Shape::{Boolean, Enum, List, Map, Metadata, Text, Time};
use super::parts::*;
use super::{Kinds, Object};

shape! { REQUEST, "CapabilityRequest", "An agent's request for authority that it lacks.", [
    field("id", ID, "A hash of the ask, so it repeats whenever the same thing is asked."),
    field("namespaceId", ID, "The tenant."),
    field("requester", ADDRESS, "Who asks."),
    field("owner", ADDRESS, "Whose answer is needed."),
    field("capabilities", CAPABILITIES, "What is asked for."),
    field("purpose", PURPOSE, "What it is for."),
    field("requestedAt", Time, "When it was asked."),
    optional("constraints", CONSTRAINTS, "The bounds asked for. They never reach a grant."),
    optional("metadata", Metadata, "The host's own data."),
]}

shape! { PROPOSED, "Proposed", "The proposed outcome.", [
    field("allowed", Boolean, "True to grant, false to refuse."),
    optional("capabilities", List(&CAPABILITY, 0, Some(64)), "What to grant. A deny has none."),
]}

shape! { MARKER, "Marker", "What a host declares about the matcher behind a proposal.", [
    optional("matcher", MATCHER, "One generation of a matcher. Without one the proposal is inadmissible."),
]}

pub(super) const PROPOSAL: Object = object(
    "Proposal",
    "A matcher's answer to one escalation, and the earlier answers that it rests on.",
    &[
        field("request", REQUEST, "The escalation."),
        optional("citedRequestIds", CITATIONS, "The earlier answers. Without any the proposal is inadmissible."),
        field("proposed", PROPOSED, "What should happen."),
        optional("marker", MARKER, "Which matcher proposes it."),
        optional("traceId", ID, "Carried into the audit event."),
        optional("proposedAt", Time, "When the matcher proposed it. Only replay reads this."),
        optional("citedVersions", Map(&DIGEST), "By request id, the version of each answer that the matcher saw."),
    ],
);

shape! { KEY, "PrecedentKey", "The five things that decide whether two requests are the same question.", [
    field("namespaceId", ID, "The tenant."),
    field("owner", ADDRESS, "Who was asked."),
    field("requester", ADDRESS, "Who asked."),
    field("purpose", PURPOSE, "What it was for."),
    field("capabilities", CAPABILITIES, "What was asked for."),
]}

pub(super) const ANSWER: Object = Object {
    name: "Answer",
    doc: "What an owner answered to one request, or the withdrawal of that.",
    fields: &[
        field("outcome", Enum("AnswerOutcome", &["approved", "refused", "withdrawn"]), "The answer."),
        field("requestId", ID, "The id of the request that it resolved."),
        field("key", KEY, "The question."),
        optional("capabilities", CAPABILITIES, "The width approved. An approval has this, and nothing else does."),
        optional("constraints", CONSTRAINTS, "The bounds approved. An approval has this, and nothing else does."),
        field("decidedAt", Time, "When it was given. Of several answers to one request id, the latest stands."),
        optional("decidedBy", ADDRESS, "Who gave it."),
        optional("attestation", Text(1, 8192), "Their signature."),
        optional("metadata", Metadata, "The host's own data."),
    ],
    kinds: Some(Kinds {
        tag: "outcome",
        needs: &[("approved", &["capabilities", "constraints"]), ("refused", &[]), ("withdrawn", &[])],
    }),
};
