//! What the records' descriptions are made of. `tests/offline/schemas.rs` holds them to the contract's types.
//!
//! Readers in the field have older schemas, so a record only ever gains optional fields.

use super::Shape::{Count, Enum, List, Pattern, Text, Time};
use super::{Field, Kinds, Object, Shape};
use crate::contract::MAX_CITATIONS;

pub(super) const fn field(name: &'static str, shape: Shape, doc: &'static str) -> Field {
    Field { name, shape, optional: false, doc }
}

pub(super) const fn optional(name: &'static str, shape: Shape, doc: &'static str) -> Field {
    Field { name, shape, optional: true, doc }
}

pub(super) const fn object(name: &'static str, doc: &'static str, fields: &'static [Field]) -> Object {
    Object { name, doc, fields, kinds: None }
}

/// Declares the shape of an object that has no kinds.
macro_rules! shape {
    ($constant:ident, $name:literal, $doc:literal, $fields:expr) => {
        pub(super) const $constant: $crate::codec::schema::Shape =
            $crate::codec::schema::Shape::Object(&object($name, $doc, &$fields));
    };
}
pub(super) use shape;

pub(super) const ID: Shape = Text(1, 256);
pub(super) const PURPOSE: Shape = Text(1, 512);
pub(super) const MATCHER: Shape = Text(0, 256);
pub(super) const DIGEST: Shape = Pattern("^[0-9a-fA-F]{64}$");
pub(super) const ESCALATION_ID: Shape = Pattern("^esc-[0-9a-f]{32}$");
pub(super) const CITATIONS: Shape = List(&ID, 0, Some(MAX_CITATIONS));
pub(super) const MATCH: Shape = Enum("Match", &["exact", "fuzzy"]);
pub(super) const CAPABILITIES: Shape = List(&CAPABILITY, 1, Some(64));

pub(super) const ADDRESS: Shape = Shape::Object(&Object {
    name: "Address",
    doc: "A party. It has the one id that goes with its kind.",
    fields: &[
        field("kind", Enum("AddressKind", &["human", "agent", "group", "service"]), "What it is."),
        optional("userId", ID, "A human's id."),
        optional("agentId", ID, "An agent's id."),
        optional("conversationId", ID, "A group's id."),
        optional("serviceId", ID, "A service's id."),
    ],
    kinds: Some(Kinds {
        tag: "kind",
        needs: &[
            ("human", &["userId"]),
            ("agent", &["agentId"]),
            ("group", &["conversationId"]),
            ("service", &["serviceId"]),
        ],
    }),
});

shape! { RESOURCE, "Resource", "A path in one resource namespace.", [
    field("namespace", ID, "The adapter that serves it, such as files."),
    field("path", List(&ID, 0, Some(64)), "Segments: never . or .., padded, or with a slash, backslash or control."),
    optional("owner", ADDRESS, "Absent means the owner of the request."),
]}

shape! { CAPABILITY, "Capability", "Some actions on one resource, or on it and everything beneath it.", [
    field("resource", RESOURCE, "What is acted on."),
    field("actions", List(&Text(1, 128), 1, Some(64)), "What may be done. * is every action."),
    field("scope", Enum("Scope", &["exact", "descendants"]), "Whether the paths beneath are included."),
]}

shape! { CONSTRAINTS, "Constraints", "Bounds on a grant. An absent bound does not limit.", [
    optional("purposes", List(&PURPOSE, 1, Some(64)), "The purposes that it may serve."),
    optional("notBefore", Time, "The first instant at which it is active."),
    optional("expiresAt", Time, "The first instant at which it no longer is."),
    optional("maxUses", Count(1), "How many times it may be used."),
    optional("delegationDepth", Count(0), "How many times over it may be handed on."),
]}
