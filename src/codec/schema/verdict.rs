//! The verdict. Its codes are open strings, so that a new one breaks no reader.

use super::Object;
use super::Shape::{self, Boolean, List, Map, String, Time, Word};
use super::outputs::{APPROVAL, AUDIT_EVENT, AUTO_DECIDED, GRANT};
use super::parts::*;

shape! { ADMITTED_METADATA, "AdmittedMetadata", "The metadata that admission gives a decision.", [
    field("autoDecided", AUTO_DECIDED, "The matcher, and what it cited."),
]}

shape! { ADMITTED, "Admitted", "An allow or a deny that has passed the admission rules.", [
    field("allowed", Boolean, "True for an allow."),
    field("citedRequestIds", CITATIONS, "What it cited, each id once."),
    field("match", MATCH, "Exact if every cited answer is to this very question."),
    optional("narrowed", Boolean, "On an allow: whether the request bounded it too."),
    optional("capabilities", CAPABILITIES, "On an allow: the width."),
    optional("constraints", CONSTRAINTS, "On an allow: the envelope."),
    field("metadata", ADMITTED_METADATA, "The marker."),
]}

shape! { ADMISSION, "Admission", "What the admission rules said, whatever authority said after.", [
    field("admitted", Boolean, "Whether it passed."),
    optional("decision", ADMITTED, "If it did: the decision."),
    optional("reason", String, "If it did not: why, as a code such as wider_than_precedent."),
]}

shape! { HOLD, "Hold", "One reason to leave a request with its human.", [
    field("code", String, "For programs, such as evidence_conflict."),
    field("layer", Word(&["capability", "permission", "delegation", "approval", "validity"]), "Who raised it."),
    field("message", String, "For people."),
]}

const SENTENCES: Shape = List(&String, 0, None);
const STATUS: Shape = Word(&["passed", "held", "not_configured", "not_applicable"]);
const LEVEL: Shape = Word(&["none", "low", "medium", "high"]);

shape! { LAYER_ROW, "LayerRow", "Each layer's finding on some proposed actions.", [
    field("action", String, "Those actions and their resource, or deny."),
    field("capability", STATUS, "Can the adapter do it?"),
    field("permission", STATUS, "Does policy allow this role?"),
    field("delegation", STATUS, "Is it inside what was delegated?"),
    field("approval", STATUS, "Did the right person approve this version?"),
    field("validity", STATUS, "Is all of that still true now?"),
]}

shape! { RATING, "Rating", "One dimension of risk.", [
    field("level", LEVEL, "The highest among the actions."),
    optional("limit", LEVEL, "The highest that may be decided without a human."),
]}

shape! { SHOWN_ANSWER, "ShownAnswer", "An answer that bears on a request, cited or not.", [
    field("requestId", ID, "The request that it answered."),
    field("relation", String, "Why it is shown, as a code such as cited."),
    field("outcome", Word(&["approved", "refused", "withdrawn", "doubtful"]), "What it says."),
    field("about", String, "What was approved, or else what was asked."),
    field("purpose", PURPOSE, "What it was asked for."),
    optional("decidedBy", ADDRESS, "Who gave it, if it says."),
    field("decidedAt", Time, "When."),
    field("version", DIGEST, "Its version."),
    optional("caveat", String, "Why it does not count as a human's word, if it does not."),
]}

shape! { DISCLOSURE, "Disclosure", "The consequences of approving.", [
    field("affected", SENTENCES, "What the requester could then do."),
    field("preserved", SENTENCES, "What stays out of its reach."),
    field("scope", String, "For whom, what for and how long."),
    field("reversibility", SENTENCES, "Whether and how the actions can be undone."),
    field("risks", Map(&RATING), "By dimension, the risks that policy rates."),
    field("notifications", SENTENCES, "Who hears of the actions."),
    field("alternatives", SENTENCES, "What the reviewer may do instead."),
    field("verification", SENTENCES, "What the reviewer should see to be true."),
    field("evidence", List(&SHOWN_ANSWER, 0, None), "The answers that bear on it."),
]}

shape! { CONTROL, "Control", "One thing that a reviewer might choose.", [
    field("choice", Word(&["approve", "narrow", "refuse", "withdraw"]), "The choice."),
    field("allowed", Boolean, "True if there is no reason against it."),
    optional("approves", APPROVAL, "What it would approve."),
    field("reasons", SENTENCES, "Why it is not allowed."),
]}

shape! { REVIEW, "Review", "One escalation, laid out for one reviewer.", [
    field("version", String, "Names what was shown. An answer quotes it."),
    field("judgmentPoints", List(&String, 0, None), "Why a human is needed, as codes, gravest first."),
    field("layers", List(&LAYER_ROW, 0, None), "Empty if the proposal was inadmissible."),
    field("disclosure", DISCLOSURE, "The consequences of approving."),
    field("reviewer", ADDRESS, "Whom the controls are for."),
    field("controls", List(&CONTROL, 0, None), "Every choice, allowed or not."),
]}

pub(super) const VERDICT: Object = object(
    "Verdict",
    "The full account of one readable proposal.",
    &[
        field(
            "outcome",
            Word(&["allowed", "denied", "held", "inadmissible", "shadowed", "duplicate"]),
            "What happens.",
        ),
        field("escalationId", ESCALATION_ID, "The escalation that it concerns."),
        field("requestId", ID, "The request's id."),
        field("matcher", MATCHER, "Who proposed it."),
        field("keyDigest", DIGEST, "The digest of the question."),
        field("admission", ADMISSION, "What the admission rules said."),
        optional("wouldBe", String, "If shadowed: the outcome that it would have had."),
        optional("holds", List(&HOLD, 0, None), "If held: every reason found."),
        optional("grant", GRANT, "The grant that an allow publishes."),
        optional("audit", Shape::Object(&AUDIT_EVENT), "The event that a decision publishes."),
        optional("review", REVIEW, "What the owner would see, if it stays with them."),
    ],
);
