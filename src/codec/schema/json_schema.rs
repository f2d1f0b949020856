//! A record's description as a JSON Schema.

use std::collections::{BTreeMap, BTreeSet};

use super::{Field, Kinds, Node, Object, Shape};

pub(super) fn render(root: &'static Object) -> Node {
    let mut definitions = Definitions::default();
    let head = [("$schema", "http://json-schema.org/draft-07/schema#".into()), ("title", root.name.into())];
    definitions.object(Node::object(head), root).with("definitions", Node::object(definitions.0))
}

#[derive(Default)]
struct Definitions(BTreeMap<&'static str, Node>);

impl Definitions {
    fn object(&mut self, head: Node, object: &Object) -> Node {
        let required: Vec<_> = object.fields.iter().filter(|field| !field.optional).map(|field| field.name).collect();
        let schema = head
            .with("description", object.doc)
            .with("type", "object")
            .with("properties", Node::object(object.fields.iter().map(|field| (field.name, self.field(field)))))
            .with("required", required)
            .with("additionalProperties", false);
        match &object.kinds {
            Some(kinds) => schema.with("oneOf", one_of(kinds)),
            None => schema,
        }
    }

    fn field(&mut self, field: &Field) -> Node {
        let shape = self.shape(field.shape);
        let shape = if field.optional {
            Node::object([("anyOf", Node::Array(vec![shape, Node::typed("null")]))])
        } else {
            shape
        };
        shape.with("description", field.doc)
    }

    fn shape(&mut self, shape: Shape) -> Node {
        let string = Node::typed("string");
        match shape {
            Shape::String => string,
            Shape::Text(least, most) => string.with("minLength", least).with("maxLength", most),
            Shape::Pattern(pattern) => string.with("pattern", pattern),
            Shape::Word(words) | Shape::Enum(_, words) => string.with("enum", words),
            Shape::Time => string.with("format", "date-time"),
            Shape::Boolean => Node::typed("boolean"),
            Shape::Count(least) => Node::typed("integer").with("minimum", least).with("maximum", (1_u64 << 53) - 1),
            Shape::List(item, least, most) => {
                let list = Node::typed("array").with("items", self.shape(*item)).with("minItems", least);
                most.into_iter().fold(list, |list, most| list.with("maxItems", most))
            }
            Shape::Map(value) => Node::typed("object").with("additionalProperties", self.shape(*value)),
            Shape::Metadata => Node::typed("object"),
            Shape::Object(object) => {
                let definition = self.object(Node::object([]), object);
                self.0.insert(object.name, definition);
                Node::object([("$ref", format!("#/definitions/{}", object.name).into())])
            }
        }
    }
}

fn one_of(kinds: &Kinds) -> Node {
    let all: BTreeSet<&str> = kinds.needs.iter().flat_map(|(_, fields)| fields.iter().copied()).collect();
    let branch = |&(word, needed): &(&str, &[&'static str])| {
        let presence = all.iter().map(|&name| {
            let null = Node::typed("null");
            (name, if needed.contains(&name) { Node::object([("not", null)]) } else { null })
        });
        let tag = (kinds.tag, Node::object([("const", word.into())]));
        Node::object([("properties", Node::object([tag].into_iter().chain(presence))), ("required", needed.into())])
    };
    Node::Array(kinds.needs.iter().map(branch).collect())
}
