//! The public records' schemas. One description of each gives its Avro schema and its JSON Schema.

mod avsc;
mod inputs;
mod json_schema;
mod outputs;
mod parts;
mod verdict;

use serde::{Serialize, Serializer};

/// A record that crosses a public topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Public {
    /// A matcher's proposal.
    Proposal,
    /// A human's answer.
    Answer,
    /// A command to the grant store.
    Command,
    /// An audit event.
    Audit,
    /// A verdict.
    Verdict,
}

impl Public {
    /// Its Avro schema, which needs no other.
    pub fn avro_schema(self) -> String {
        avsc::render(self.object()).pretty()
    }

    /// Its JSON Schema, in draft 7, which every registry takes.
    pub fn json_schema(self) -> String {
        json_schema::render(self.object()).pretty()
    }

    pub(super) fn object(self) -> &'static Object {
        match self {
            Self::Proposal => &inputs::PROPOSAL,
            Self::Answer => &inputs::ANSWER,
            Self::Command => &outputs::COMMAND,
            Self::Audit => &outputs::AUDIT_EVENT,
            Self::Verdict => &verdict::VERDICT,
        }
    }
}

/// What a field holds.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// Any text.
    String,
    /// Text of this least and greatest length.
    Text(usize, usize),
    /// Text that matches a regular expression.
    Pattern(&'static str),
    /// One of some words. In Avro it is a string, so that the set can grow.
    Word(&'static [&'static str]),
    /// One of a closed set of words, and the name of that set.
    Enum(&'static str, &'static [&'static str]),
    Boolean,
    /// A whole number, at least this.
    Count(u64),
    Time,
    /// Items, and their least and greatest number.
    List(&'static Shape, usize, Option<usize>),
    Map(&'static Shape),
    /// Any JSON object. Avro has no such type, so there it is JSON text.
    Metadata,
    Object(&'static Object),
}

pub(super) struct Object {
    name: &'static str,
    doc: &'static str,
    pub fields: &'static [Field],
    /// The field that tells its kinds apart, if it has kinds.
    kinds: Option<Kinds>,
}

pub(super) struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub optional: bool,
    doc: &'static str,
}

/// For each value of `tag`, the optional fields that must be there. Those of the other values must not be.
struct Kinds {
    tag: &'static str,
    needs: &'static [(&'static str, &'static [&'static str])],
}

/// JSON that keeps its keys in the order given, which people read better than sorted ones.
enum Node {
    Object(Vec<(&'static str, Node)>),
    Array(Vec<Node>),
    Plain(serde_json::Value),
}

impl Node {
    fn object(entries: impl IntoIterator<Item = (&'static str, Self)>) -> Self {
        Self::Object(entries.into_iter().collect())
    }

    fn with(mut self, key: &'static str, value: impl Into<Self>) -> Self {
        if let Self::Object(entries) = &mut self {
            entries.push((key, value.into()));
        }
        self
    }

    fn typed(name: impl Into<Self>) -> Self {
        Self::object([("type", name.into())])
    }

    fn pretty(&self) -> String {
        #[expect(clippy::expect_used, reason = "its keys are strings")]
        serde_json::to_string_pretty(self).expect("a schema as JSON")
    }
}

impl<T: Into<serde_json::Value>> From<T> for Node {
    fn from(value: T) -> Self {
        Self::Plain(value.into())
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Object(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
            Self::Array(items) => items.serialize(serializer),
            Self::Plain(value) => value.serialize(serializer),
        }
    }
}
