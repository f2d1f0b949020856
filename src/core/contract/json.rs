//! Strict JSON reading, with errors that name the field.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A host's own data: the one place where any field is allowed.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

const TOO_DEEP: &str = "is nested too deep: a record may have 128 levels, so its metadata may have 127";

/// Reads a record's `metadata` as JSON of its own, for which serde_json takes 127 levels.
///
/// What lies around it then does not count, so a request that can be read alone can be read inside a proposal.
pub(super) fn metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Metadata>, D::Error> {
    let Some(json) = Option::<Box<RawValue>>::deserialize(deserializer)? else { return Ok(None) };
    serde_json::from_str(json.get()).map_err(|error| D::Error::custom(cause(&error)))
}

pub(super) fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// What went wrong, without where.
fn cause(error: &serde_json::Error) -> String {
    let full = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    match full.strip_suffix(&position).unwrap_or(&full) {
        "recursion limit exceeded" => TOO_DEEP,
        cause => cause,
    }
    .to_owned()
}

/// The `version` field of a record in its first format. Any other value is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum V1 {
    /// Written `"1"`.
    #[default]
    #[serde(rename = "1")]
    V1,
}

/// Why a value is outside the contract's limits.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Violation(pub(crate) String);

impl Violation {
    /// `message` says what is wrong, and reads on from the name of the field.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// Blames one field of the object being read, in the form that serde's own errors use.
    pub(crate) fn at(field: &str, message: &str) -> Self {
        Self(format!("invalid field `{field}`: {message}"))
    }
}

/// A record that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{field}: {message}")]
pub struct Invalid {
    /// The path to the fault, such as `$.request.capabilities[0].scope`.
    pub field: String,
    /// The cause.
    pub message: String,
}

impl Invalid {
    /// Both parts may quote the input, and both end up in headers and tables.
    const MAX_CHARS: usize = 400;

    /// A fault at `field`. Long text is cut and control characters are escaped.
    pub fn new(field: &str, message: &str) -> Self {
        let tidy = |text: &str| {
            let mut tidy = String::new();
            for c in text.chars().take(Self::MAX_CHARS) {
                if c.is_control() { tidy.extend(c.escape_default()) } else { tidy.push(c) }
            }
            tidy
        };
        Self { field: tidy(field), message: tidy(message) }
    }

    /// A fault of the record as a whole.
    pub fn whole(message: &str) -> Self {
        Self::new("$", message)
    }

    fn located(path: &str, error: &serde_json::Error) -> Self {
        let message = &*cause(error);
        let mut field = match path.trim_end_matches(['?', '.']) {
            "" => "$".to_owned(),
            path if path.starts_with('[') => format!("${path}"),
            path => format!("$.{path}"),
        };
        if !error.is_data() && message != TOO_DEEP {
            let line = if error.line() > 1 { format!("line {} of the JSON, ", error.line()) } else { String::new() };
            return Self::new(&field, &format!("not valid JSON: {message} ({line}column {})", error.column()));
        }
        // These faults surface when the enclosing object ends, one level above their field.
        let blamed = ["missing field `", "duplicate field `", "invalid field `"]
            .iter()
            .find_map(|prefix| message.strip_prefix(prefix)?.split_once('`'));
        if let Some((name, _)) = blamed {
            field = format!("{field}.{name}");
        }
        Self::new(&field, blamed.and_then(|(_, rest)| rest.strip_prefix(": ")).unwrap_or(message))
    }
}

/// Reads one JSON record.
pub fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Invalid> {
    let text = str::from_utf8(json).map_err(|error| Invalid::whole(&format!("not UTF-8 text: {error}")))?;
    serde_json::from_str(text).map_err(|error| {
        // Tracking the path is slow, so only a record that has failed pays for it.
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)) {
            Err(tracked) => Invalid::located(&tracked.path().to_string(), tracked.inner()),
            Ok(_) => Invalid::located("", &error),
        }
    })
}

/// One of our own records as compact JSON. It is faster than serde_json, but can't write that crate's `RawValue`.
pub fn to_json(record: &impl Serialize) -> Vec<u8> {
    // The writer asks for six times the length of each string, in case it has to escape it all.
    let mut json = Vec::with_capacity(4096);
    #[expect(clippy::expect_used, reason = "our records have string keys only, and a Vec takes every write")]
    sonic_rs::to_writer(&mut json, record).expect("a record as JSON");
    json
}

/// Implements serde's traits for a struct derived with `#[serde(remote = "Self")]`.
///
/// A plain derive also reads a struct from an array of its fields; the contract takes objects only.
macro_rules! json_object {
    ($type:ty) => {
        $crate::contract::json_object!(read $type);

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                <$type>::serialize(self, serializer)
            }
        }
    };
    (read $type:ty) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Object;
                impl<'de> serde::de::Visitor<'de> for Object {
                    type Value = $type;

                    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                        f.write_str("an object")
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<$type, A::Error> {
                        <$type>::deserialize(serde::de::value::MapAccessDeserializer::new(map))
                    }
                }
                deserializer.deserialize_map(Object)
            }
        }
    };
}
pub(crate) use json_object;
