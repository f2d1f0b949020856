//! Codex skips a hook that is new or has changed, and Gemini CLI skips every hook in a folder that is not trusted.

use std::path::Path;

use precedent::contract::Digest;
use serde_json::{Map, Value, json};

use crate::infra::caller::HookFile;

/// `place` is the numbers of the hook's group in `file`, and of the hook in its group.
pub(super) fn codex_trusts(config: &Value, file: &Path, place: (usize, usize), group: &Value, hook: &Value) -> bool {
    let is_for = |file: &Path| {
        let key = format!("{}:pre_tool_use:{}:{}", file.display(), place.0, place.1);
        config.pointer("/hooks/state").and_then(|states| states.get(key)).is_some_and(|state| {
            state.get("enabled") != Some(&Value::Bool(false))
                && state.get("trusted_hash").and_then(Value::as_str) == Some(&hash_of(group, hook))
        })
    };
    is_for(file) || file.canonicalize().is_ok_and(|target| is_for(&target))
}

/// Codex hashes the hook with its defaults filled in, as compact JSON with sorted keys.
fn hash_of(group: &Value, hook: &Value) -> String {
    let mut filled = Map::from_iter([("async".into(), json!(false)), ("timeout".into(), json!(600))]);
    filled.extend(hook.as_object().cloned().unwrap_or_default());
    let mut identity =
        Map::from_iter([("event_name".into(), json!("pre_tool_use")), ("hooks".into(), json!([filled]))]);
    identity.extend(group.get("matcher").map(|matcher| ("matcher".into(), matcher.clone())));
    let mut identity = Value::Object(identity);
    identity.sort_all_objects();
    format!("sha256:{}", const_hex::encode(Digest::of(identity.to_string().as_bytes()).0))
}

/// `settings` is a file beside which the trusted folders may be listed. Of the rules that apply, the longest wins.
pub(super) fn gemini_trusts(settings: &HookFile, folder: &Path) -> bool {
    let list = HookFile { path: settings.path.with_file_name("trustedFolders.json"), ..*settings };
    let rules = list.read().unwrap_or_default();
    let applies = |(path, trust): &(&String, &Value)| {
        let above = Path::new(path).ancestors().nth(usize::from(*trust == "TRUST_PARENT"));
        above.and_then(|above| above.canonicalize().ok()).is_some_and(|above| folder.starts_with(above))
    };
    let rule = rules.as_object().into_iter().flatten().filter(applies).max_by_key(|(path, _)| path.len());
    rule.is_some_and(|(_, trust)| trust != "DO_NOT_TRUST")
}
