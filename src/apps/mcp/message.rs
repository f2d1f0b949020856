//! What a line from the client is, and the replies that the proxy makes up.
//!
//! A line goes on byte for byte, so that its numbers keep their spelling. One that a server could read in another way
//! than we do is therefore refused.

use std::collections::BTreeMap;

use precedent::tools::check_json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use url::{ParseError, Url};

const CALL_TOOL: &str = "tools/call";
const READ_RESOURCE: &str = "resources/read";
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;
/// In `_meta` of every request from 2026-07-28 on.
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub(super) enum Message {
    Call(Call),
    /// With the key of the request.
    Cancellation(String),
    Other,
    /// With the reply.
    Refused(Vec<u8>),
}

/// A request that goes on only if the gate allows it.
pub(super) struct Call {
    id: Box<RawValue>,
    pub target: Target,
    needs_result_type: bool,
}

pub(super) enum Target {
    /// The arguments are JSON.
    Tool {
        name: String,
        arguments: String,
    },
    Resource {
        uri: String,
    },
}

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// Reading this fails if there are two.
#[derive(Deserialize)]
struct Method {
    method: Option<String>,
}

impl Message {
    pub fn of(line: &[u8]) -> Self {
        let refused = |id, code, why: &str| Self::Refused(error(id, code, why));
        let Ok(fields) = serde_json::from_slice::<Fields>(line) else {
            return match serde_json::from_slice::<&RawValue>(line) {
                Ok(_) => refused(None, INVALID_REQUEST, "Send one JSON object a line. A batch is not accepted."),
                Err(_) => refused(None, PARSE_ERROR, "The line is not JSON."),
            };
        };
        let id = fields.get("id").copied().filter(|id| key_of(id).is_some());
        let method = serde_json::from_slice::<Method>(line).ok().filter(|_| !has_lookalike(&fields, &["method"]));
        let Some(Method { method }) = method else {
            return refused(id, INVALID_REQUEST, "A message has at most one `method`, which is text.");
        };
        let params = || serde_json::from_str::<Fields>(fields.get("params")?.get()).ok();
        match (method.as_deref(), id) {
            (Some(CALL_TOOL | READ_RESOURCE), None) => refused(None, INVALID_REQUEST, "A request needs an `id`."),
            (Some(method @ (CALL_TOOL | READ_RESOURCE)), Some(id)) => match check_json(line) {
                Ok(()) => {
                    let params = params().filter(|_| !has_lookalike(&fields, &["params"])).unwrap_or_default();
                    match if method == CALL_TOOL { Target::tool(&params) } else { Target::resource(&params) } {
                        Ok(Target::Resource { uri }) if !names_a_file(&uri) => Self::Other,
                        Ok(target) => Self::Call(Call::new(id, target, &params)),
                        Err(why) => refused(Some(id), INVALID_PARAMS, why),
                    }
                }
                Err(fault) => refused(Some(id), INVALID_PARAMS, &fault.to_string()),
            },
            (Some("notifications/cancelled"), _) => {
                params().and_then(|params| key_of(params.get("requestId")?)).map_or(Self::Other, Self::Cancellation)
            }
            _ => Self::Other,
        }
    }

    pub fn too_long() -> Self {
        Self::Refused(error(None, INVALID_REQUEST, "The line is over 64 MiB."))
    }
}

impl Target {
    fn tool(params: &Fields) -> Result<Self, &'static str> {
        let name = text_of(params, "name").filter(|_| !has_lookalike(params, &["name", "arguments"]));
        let name = name.ok_or("A call has one `name`, which is text, and at most one `arguments`.")?;
        let arguments = params.get("arguments").map(|it| it.get()).filter(|it| *it != "null").unwrap_or("{}");
        Ok(Self::Tool { name, arguments: arguments.to_owned() })
    }

    fn resource(params: &Fields) -> Result<Self, &'static str> {
        let uri = text_of(params, "uri").filter(|_| !has_lookalike(params, &["uri"]));
        Ok(Self::Resource { uri: uri.ok_or("A read has one `uri`, which is text.")? })
    }
}

fn text_of(fields: &Fields, name: &str) -> Option<String> {
    serde_json::from_str(fields.get(name)?.get()).ok()
}

/// Parsers of URLs skip spaces and control characters, and ignore the case of a scheme. With none, it may be a path.
fn names_a_file(uri: &str) -> bool {
    String::from_iter(uri.chars().filter(|&c| c > ' ').take(5)).eq_ignore_ascii_case("file:")
        || Url::parse(uri) == Err(ParseError::RelativeUrlWithoutBase)
}

impl Call {
    fn new(id: &RawValue, target: Target, params: &Fields) -> Self {
        let meta = params.get("_meta").and_then(|meta| serde_json::from_str::<Fields>(meta.get()).ok());
        Self { id: id.to_owned(), target, needs_result_type: meta.is_some_and(|meta| meta.contains_key(VERSION_KEY)) }
    }

    /// What its cancellation shares with it.
    pub fn key(&self) -> String {
        key_of(&self.id).unwrap_or_default()
    }

    /// For a tool it is a result and not an error, so that the model reads it. A resource has no such result.
    pub fn stopped(&self, reason: &str) -> Vec<u8> {
        if let Target::Resource { .. } = self.target {
            return error(Some(&self.id), INVALID_REQUEST, reason);
        }
        let content = json!([{"type": "text", "text": reason}]);
        let result = match self.needs_result_type {
            true => json!({"content": content, "isError": true, "resultType": "complete"}),
            false => json!({"content": content, "isError": true}),
        };
        reply(Some(&self.id), Ending::Result(result))
    }

    pub fn id_in_use(&self) -> Vec<u8> {
        error(Some(&self.id), INVALID_REQUEST, "A call with this `id` is still waiting.")
    }
}

/// The same for every spelling of an id, such as 1 and 1.0. `None` if it is neither text nor a number.
fn key_of(id: &RawValue) -> Option<String> {
    match serde_json::from_str(id.get()).ok()? {
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
        id @ (Value::Number(_) | Value::String(_)) => Some(id.to_string()),
        _ => None,
    }
}

/// Go's servers read a field in any letter case.
fn has_lookalike(fields: &Fields, names: &[&str]) -> bool {
    fields.keys().any(|key| names.iter().any(|name| key != name && key.to_uppercase() == name.to_uppercase()))
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Ending {
    Result(Value),
    Error(Value),
}

fn error(id: Option<&RawValue>, code: i32, message: &str) -> Vec<u8> {
    reply(id, Ending::Error(json!({"code": code, "message": message})))
}

fn reply(id: Option<&RawValue>, ending: Ending) -> Vec<u8> {
    #[derive(Serialize)]
    struct Reply<'a> {
        jsonrpc: &'static str,
        id: Option<&'a RawValue>,
        #[serde(flatten)]
        ending: Ending,
    }
    let mut line = serde_json::to_vec(&Reply { jsonrpc: "2.0", id, ending }).unwrap_or_default();
    line.push(b'\n');
    line
}
