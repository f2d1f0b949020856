//! JSON that every reader takes the same way: no key comes twice, and a number keeps its spelling.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::asks::Unaskable;

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Json {
    /// A number, `true`, `false` or `null`, as it was written.
    Bare(String),
    Text(String),
    List(Vec<Json>),
    Object(Object),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Object(pub BTreeMap<String, Json>);

/// Fails unless it is JSON of at most 64 levels, in which no object has a key twice.
pub fn check_json(json: &[u8]) -> Result<(), Unaskable> {
    Json::read(json).map(drop)
}

impl Json {
    pub fn read(json: &[u8]) -> Result<Self, Unaskable> {
        let read = serde_json::from_slice(json).and_then(|raw| Self::of(raw, MAX_DEPTH));
        read.map_err(|error| Unaskable::malformed(format!("its JSON is not valid: {error}")))
    }

    fn of(raw: &RawValue, depth_left: usize) -> serde_json::Result<Self> {
        let text = raw.get();
        let depth_left = depth_left.checked_sub(1);
        let depth_left = depth_left.ok_or_else(|| Error::custom(format!("it has over {MAX_DEPTH} levels")))?;
        Ok(match text.as_bytes().first() {
            Some(b'"') => Self::Text(serde_json::from_str(text)?),
            Some(b'[') => {
                let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter();
                Self::List(items.map(|item| Self::of(item, depth_left)).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let fields = serde_json::Deserializer::from_str(text).deserialize_map(Fields)?.into_iter();
                let fields = fields.map(|(key, value)| Ok((key, Self::of(value, depth_left)?)));
                Self::Object(Object(fields.collect::<serde_json::Result<_>>()?))
            }
            _ => Self::Bare(text.to_owned()),
        })
    }

    fn is_null(&self) -> bool {
        matches!(self, Self::Bare(word) if word == "null")
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = BTreeMap<String, &'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = BTreeMap::new();
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            if fields.contains_key(&key) {
                return Err(A::Error::custom(format!("the key {key:?} is given twice")));
            }
            fields.insert(key, value);
        }
        Ok(fields)
    }
}

impl Object {
    pub fn read(json: &[u8]) -> Result<Self, Unaskable> {
        match Json::read(json)? {
            Json::Object(object) => Ok(object),
            _ => Err(Unaskable::malformed("it is not a JSON object")),
        }
    }

    /// `null` counts as absent.
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn optional_text(&self, name: &str) -> Result<Option<&str>, Unaskable> {
        match self.get(name) {
            None => Ok(None),
            Some(Json::Text(text)) => Ok(Some(text)),
            Some(_) => Err(Unaskable::malformed(format!("`{name}` is not a string"))),
        }
    }

    pub fn text(&self, name: &str) -> Result<&str, Unaskable> {
        self.optional_text(name)?.ok_or_else(|| Unaskable::malformed(format!("`{name}` is missing")))
    }

    /// A string or a list of them. None if it is absent.
    pub fn texts(&self, name: &str) -> Result<Vec<&str>, Unaskable> {
        let items = match self.get(name) {
            None => &[],
            Some(Json::List(items)) => items.as_slice(),
            Some(one) => std::slice::from_ref(one),
        };
        let texts = items.iter().map(|item| if let Json::Text(text) = item { Some(text.as_str()) } else { None });
        let texts: Option<_> = texts.collect();
        texts.ok_or_else(|| Unaskable::malformed(format!("`{name}` is not a string or a list of strings")))
    }

    pub fn object(&self, name: &str) -> Result<Option<&Self>, Unaskable> {
        match self.get(name) {
            None => Ok(None),
            Some(Json::Object(object)) => Ok(Some(object)),
            Some(_) => Err(Unaskable::malformed(format!("`{name}` is not an object"))),
        }
    }
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Compact, with each object's keys in order.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bare(word) => f.write_str(word),
            Self::Text(text) => f.write_str(&quoted(text)),
            Self::List(items) => write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(",")),
            Self::Object(Object(fields)) => {
                let fields = Vec::from_iter(fields.iter().map(|(key, value)| format!("{}:{value}", quoted(key))));
                write!(f, "{{{}}}", fields.join(","))
            }
        }
    }
}
