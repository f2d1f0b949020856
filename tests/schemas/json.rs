//! A type's JSON Schema: what schemars derives, put in the form that is published.
//!
//! Registries compare schemas by their form, so an equivalent schema in another form could be refused.

use std::collections::BTreeSet;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

use super::{CHECKED_IN_JSON, CLOSED};

pub fn derive<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft07().with(|settings| settings.transforms.clear());
    let mut root = settings.into_generator().into_root_schema_for::<T>();
    let enums = take_enums(&mut root);
    let steps: [&dyn Fn(&mut Schema); 6] =
        [&tidy, &drop_null, &|schema| inline_enum(schema, &enums), &merge_variants, &state_kinds, &close_object];
    for step in steps {
        RecursiveTransform(step).transform(&mut root);
    }
    root
}

pub fn items(list: Option<&Value>) -> impl Iterator<Item = &Value> + Clone {
    list.and_then(Value::as_array).into_iter().flatten()
}

/// Takes the enums of plain words out of the definitions, and returns the schema of each by its reference.
fn take_enums(root: &mut Schema) -> Map<String, Value> {
    let mut enums = Map::new();
    let Some(Value::Object(definitions)) = root.get_mut("definitions") else { return enums };
    definitions.retain(|name, definition| {
        let documented = items(definition.get("oneOf")).filter_map(|variant| variant.get("const"));
        let words: Vec<_> = items(definition.get("enum")).chain(documented).collect();
        let checked = CLOSED.contains(&&**name) || CHECKED_IN_JSON.contains(&&**name);
        let keyword = if checked { "enum" } else { "examples" };
        if !words.is_empty() {
            enums.insert(format!("#/definitions/{name}"), json!({"title": name, "type": "string", keyword: words}));
        }
        words.is_empty()
    });
    enums
}

fn inline_enum(schema: &mut Schema, enums: &Map<String, Value>) {
    if let Some(Value::Object(words)) = schema.get("$ref").and_then(|target| enums.get(target.as_str()?)) {
        schema.remove("$ref");
        schema.ensure_object().extend(words.clone());
    }
}

/// Keeps a doc comment's first paragraph, and drops the keywords that only Rust needs.
fn tidy(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::String(text)) = schema.get_mut("description") {
        *text = text.split("\n\n").next().unwrap().replace('\n', " ");
    }
    schema.retain(|keyword, value| match &**keyword {
        "default" => false,
        "format" => value == "date-time",
        "additionalProperties" => value != true,
        _ => true,
    });
    if schema.contains_key("items") {
        schema.entry("minItems").or_insert(0.into());
    }
}

/// Undoes both ways in which schemars writes an `Option`. [`close_object`] writes it in one.
fn drop_null(schema: &mut Schema) {
    if let Some(Value::Array(either)) = schema.remove("anyOf") {
        assert_eq!(either[1..], [json!({"type": "null"})], "an untagged enum has no twin in Avro");
        schema.ensure_object().extend(either[0].as_object().unwrap().clone());
    }
    if let Some(present) = schema.pointer("/type/0").cloned() {
        schema.insert("type".into(), present);
    }
}

/// Makes one object of a tagged enum, with every variant's fields. Avro readers pick a union's branch by its shape.
fn merge_variants(schema: &mut Schema) {
    let Some(Value::Array(variants)) = schema.remove("oneOf") else { return };
    let fields = |variant: &Value| variant["properties"].as_object().unwrap().clone();
    let (tag, _) = fields(&variants[0]).into_iter().find(|(_, field)| field.get("const").is_some()).unwrap();
    let word = |variant: &Value| variant["properties"][&tag]["const"].as_str().unwrap().to_owned();

    let mut properties = schema.remove("properties").unwrap_or(json!({}));
    let (mut needs, mut meanings) = (Map::new(), Vec::new());
    for variant in &variants {
        for (name, mut field) in fields(variant).into_iter().filter(|(name, _)| *name != tag) {
            let users: Vec<_> = variants.iter().filter(|it| it["properties"].get(&name).is_some()).map(word).collect();
            field["description"] = format!("{} Only in {}.", description(&field), users.join(" and ")).into();
            properties[name] = field;
        }
        needs.insert(word(variant), items(variant.get("required")).filter(|name| **name != tag).cloned().collect());
        meanings.push(format!("{}: {}", word(variant), description(variant)));
    }
    let words: Vec<_> = variants.iter().map(word).collect();
    properties[&tag] = json!({"description": meanings.join(" "), "type": "string", "enum": words});
    let required = items(schema.get("required")).cloned().chain([json!(tag)]).collect();
    schema.insert("properties".into(), properties);
    schema.insert("required".into(), required);
    schema.insert("kinds".into(), json!({"tag": tag, "needs": needs}));
}

/// Spells out our own keyword `kinds`. For each value of the field `tag`, it `needs` some optional fields, and those
/// that only other values need must be absent.
fn state_kinds(schema: &mut Schema) {
    let Some(kinds) = schema.remove("kinds") else { return };
    let tag = kinds["tag"].as_str().unwrap();
    let words = items(schema.as_value()["properties"][tag].get("enum")).map(|word| word.as_str().unwrap());
    let needs = |word: &str| items(kinds["needs"].get(word)).map(|name| name.as_str().unwrap()).collect::<Vec<_>>();
    let all: BTreeSet<_> = words.clone().flat_map(needs).collect();
    let branches = words.map(|word| {
        let (mut properties, needed) = (json!({tag: {"const": word}}), needs(word));
        for name in &all {
            let absent = json!({"type": "null"});
            properties[name] = if needed.contains(name) { json!({"not": absent}) } else { absent };
        }
        json!({"properties": properties, "required": needed})
    });
    let branches = branches.collect();
    schema.insert("oneOf".into(), branches);
}

/// An object takes no unknown field, and takes null for each optional one.
fn close_object(schema: &mut Schema) {
    if schema.get("type").is_none() || schema.get("properties").is_none() {
        return;
    }
    let required = schema.ensure_object().entry("required").or_insert(json!([])).as_array().unwrap().clone();
    for (name, field) in schema.get_mut("properties").unwrap().as_object_mut().unwrap() {
        if !required.contains(&json!(name)) {
            let description = field.as_object_mut().unwrap().remove("description");
            *field = json!({"description": description, "anyOf": [field, {"type": "null"}]});
        }
    }
    schema.insert("additionalProperties".into(), false.into());
}

pub fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_else(|| panic!("this needs a doc comment: {schema}"))
}
