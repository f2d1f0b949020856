//! What a line from the client is, and the replies that the proxy makes up.
//!
//! A line goes on byte for byte, so that its numbers keep their spelling. One that a server could read in another way
//! than we do is therefore refused.

use std::collections::BTreeMap;

use precedent::tools::check_json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;
/// In `_meta` of every request from 2026-07-28 on.
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub(super) enum Message {
    Call(ToolCall),
    /// With the key of the request.
    Cancellation(String),
    Other,
    /// With the reply.
    Refused(Vec<u8>),
}

pub(super) struct ToolCall {
    id: Box<RawValue>,
    pub tool: String,
    /// As JSON.
    pub arguments: String,
    needs_result_type: bool,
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
            (Some("tools/call"), None) => refused(None, INVALID_REQUEST, "A call needs an `id`."),
            (Some("tools/call"), Some(id)) => match check_json(line) {
                Ok(()) => {
                    let params = params().filter(|_| !has_lookalike(&fields, &["params"]));
                    let why = "A call has one `name`, which is text, and at most one `arguments`.";
                    let call = params.and_then(|params| ToolCall::new(id, &params));
                    call.map_or_else(|| refused(Some(id), INVALID_PARAMS, why), Self::Call)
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

impl ToolCall {
    fn new(id: &RawValue, params: &Fields) -> Option<Self> {
        let meta = params.get("_meta").and_then(|meta| serde_json::from_str::<Fields>(meta.get()).ok());
        let arguments = params.get("arguments").map(|it| it.get()).filter(|it| *it != "null").unwrap_or("{}");
        let call = Self {
            id: id.to_owned(),
            tool: serde_json::from_str(params.get("name")?.get()).ok()?,
            arguments: arguments.to_owned(),
            needs_result_type: meta.is_some_and(|meta| meta.contains_key(VERSION_KEY)),
        };
        (!has_lookalike(params, &["name", "arguments"])).then_some(call)
    }

    /// What its cancellation shares with it.
    pub fn key(&self) -> String {
        key_of(&self.id).unwrap_or_default()
    }

    /// A result and not an error, so that the model reads it.
    pub fn stopped(&self, reason: &str) -> Vec<u8> {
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
