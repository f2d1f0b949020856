//! A record's description as an Avro schema.

use std::collections::BTreeSet;

use super::{Field, Node, Object, Shape};

const NAMESPACE: &str = "precedent.v1";

pub(super) fn render(root: &'static Object) -> Node {
    Defined::default().shape(Shape::Object(root))
}

/// Avro defines a named type where it is first used, and refers to it after.
#[derive(Default)]
struct Defined(BTreeSet<&'static str>);

impl Defined {
    fn shape(&mut self, shape: Shape) -> Node {
        let named = |kind: &str, name: &str| Node::typed(kind).with("name", name).with("namespace", NAMESPACE);
        match shape {
            Shape::Enum(name, _) | Shape::Object(&Object { name, .. }) if !self.0.insert(name) => {
                format!("{NAMESPACE}.{name}").into()
            }
            Shape::Enum(name, symbols) => named("enum", name).with("symbols", symbols),
            Shape::Object(object) => {
                let fields = object.fields.iter().map(|field| self.field(field)).collect();
                named("record", object.name).with("doc", object.doc).with("fields", Node::Array(fields))
            }
            Shape::String | Shape::Text(..) | Shape::Pattern(_) | Shape::Word(_) | Shape::Metadata => "string".into(),
            Shape::Boolean => "boolean".into(),
            Shape::Count(_) => "long".into(),
            Shape::Time => Node::typed("long").with("logicalType", "timestamp-millis"),
            Shape::List(item, ..) => Node::typed("array").with("items", self.shape(*item)),
            Shape::Map(value) => Node::typed("map").with("values", self.shape(*value)),
        }
    }

    fn field(&mut self, field: &Field) -> Node {
        let doc = match field.shape {
            Shape::Word(words) => format!("{} One of: {}.", field.doc, words.join(", ")),
            Shape::Metadata => format!("{} A JSON object, as text.", field.doc),
            _ => field.doc.to_owned(),
        };
        let (named, shape) =
            (Node::object([("name", field.name.into()), ("doc", doc.into())]), self.shape(field.shape));
        if field.optional {
            named.with("type", Node::Array(vec!["null".into(), shape])).with("default", ())
        } else {
            named.with("type", shape)
        }
    }
}
