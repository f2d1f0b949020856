//! A line of the trail as an OCSF event of the class User Access Management.

use precedent::contract::{Address, Capability};
use serde_json::{Value, json};

use super::entry::{Happening, TrailEntry};

/// The latest that Amazon Security Lake takes.
const VERSION: &str = "1.3.0";
const CLASS: u32 = 3005;

pub(super) fn event(entry: &TrailEntry) -> Value {
    // The class has no activity for a denial or a refusal, which is an assignment that failed, nor for a reopening
    // or a use.
    let ((activity, activity_name), (status, status_name), did) = match entry.r#type {
        Happening::Grant => ((1, "Assign Privileges"), (1, "Success"), "granted access to"),
        Happening::Denial => ((1, "Assign Privileges"), (2, "Failure"), "denied a request of"),
        Happening::Refusal => ((1, "Assign Privileges"), (2, "Failure"), "refused a request of"),
        Happening::Use => ((99, "Use Privileges"), (1, "Success"), "was allowed a call for"),
        Happening::DeniedUse => ((99, "Use Privileges"), (2, "Failure"), "was denied a call for"),
        Happening::Revocation => ((2, "Revoke Privileges"), (1, "Success"), "revoked a grant of"),
        Happening::Reopening => ((99, "Reopen Escalation"), (1, "Success"), "reopened a request of"),
    };
    let type_name = if activity == 99 { "Other" } else { activity_name };
    let granted = entry.granted.as_ref().map(|granted| &granted.capabilities);
    let capabilities = granted.or(entry.asked.as_ref()).map_or(&[][..], |capabilities| capabilities);
    let other = if entry.use_id.is_some() { &entry.owner } else { &entry.requester };
    let other = other.as_ref().map_or_else(|| "an unknown requester".to_owned(), Address::to_string);
    without_nulls(json!({
        "category_uid": 3,
        "category_name": "Identity & Access Management",
        "class_uid": CLASS,
        "class_name": "User Access Management",
        "activity_id": activity,
        "activity_name": activity_name,
        "type_uid": CLASS * 100 + activity,
        "type_name": format!("User Access Management: {type_name}"),
        "severity_id": 1,
        "severity": "Informational",
        "status_id": status,
        "status": status_name,
        "status_code": entry.cause,
        "status_detail": entry.reason,
        "time": entry.at.millis(),
        "message": format!("{} {did} {other}", entry.by),
        "user": entry.requester.as_ref().map_or_else(|| json!({"name": "unknown", "type_id": 0}), user),
        "actor": {"user": user(&entry.by)},
        "privileges": capabilities.iter().map(Capability::to_string).collect::<Vec<_>>(),
        "resource": capabilities.first().map(|first| resource(first, entry.owner.as_ref())),
        "metadata": {
            "version": VERSION,
            "profiles": ["host"],
            "uid": entry.id,
            "correlation_uid": entry.decision_id,
            "tenant_uid": entry.namespace_id,
            "event_code": entry.r#type,
            "product": {"name": "precedent", "vendor_name": "precedent"},
        },
        "unmapped": {
            "grant_id": entry.grant_id,
            "owner": entry.owner.as_ref().map(Address::to_string),
            "request_id": entry.request_id,
            "requested_at": entry.requested_at,
            "purpose": entry.purpose,
            "asked": entry.asked,
            "granted": entry.granted,
            "matcher": entry.matcher,
            "answers": entry.answers,
            "policy_digest": entry.policy_digest,
            "trace_id": entry.trace_id,
            "answer_request_id": entry.answer_request_id,
            "use_id": entry.use_id,
            "call_id": entry.call_id,
            "retry_of": entry.retry_of,
        },
    }))
}

fn user(address: &Address) -> Value {
    let (name, type_id, type_name) = match address {
        Address::Human(id) => (id, 1, "User"),
        Address::Service(id) => (id, 3, "System"),
        Address::Agent(id) => (id, 99, "Agent"),
        Address::Group(id) => (id, 99, "Group"),
    };
    json!({"uid": address.to_string(), "name": name, "type_id": type_id, "type": type_name})
}

fn resource(Capability { resource, .. }: &Capability, owner: Option<&Address>) -> Value {
    let path = resource.path.iter().map(|segment| &**segment).collect::<Vec<_>>().join("/");
    json!({
        "uid": format!("{}:/{path}", resource.namespace),
        "name": format!("/{path}"),
        "namespace": resource.namespace,
        "owner": resource.owner.as_ref().or(owner).map(user),
    })
}

/// In OCSF what is not known is left out.
fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    fields.into_iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name, without_nulls(it))).collect()
}
