use serde_json::{Value, json};

use super::owner::Owner;
use super::user::User;
use super::{a_broken_hook_stops_the_call, the_owner_decides};
use crate::support::Ran;
use crate::support::records::with;
use crate::support::stub::Stub;

fn tool_result(request: &Value) -> Option<String> {
    let parts = request["contents"].as_array()?.iter().filter_map(|content| content["parts"].as_array());
    parts.flatten().find_map(|part| part.get("functionResponse")).map(Value::to_string)
}

/// It makes one call, and then ends its turn.
fn model(command: &str) -> Stub {
    let call = json!({"functionCall": {"name": "run_shell_command", "args": {"command": command}}});
    Stub::start(move |request| {
        let part = if tool_result(&request.body).is_none() { call.clone() } else { json!({"text": "Done."}) };
        let reply = json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]});
        (200, format!("data: {reply}\n\n"))
    })
}

fn run(user: &User, command: &str) -> String {
    let model = model(command);
    let mut gemini = user.client("gemini/node_modules/.bin/gemini", Some(model.port));
    gemini.args(["-m", "gemini-2.5-flash", "-p", "go"]);
    let ran = Ran::of(gemini.env("GOOGLE_GEMINI_BASE_URL", &model.url).env("GEMINI_API_KEY", "dummy"), b"").ok();
    model.requests().iter().find_map(|request| tool_result(&request.body)).unwrap_or_else(|| panic!("{ran:#?}"))
}

#[test]
#[ignore = "a longer run, which CONTRIBUTING.md describes"]
fn gemini_runs_only_what_the_gate_allows() {
    let mut owner = Owner::new();
    let user = User::of(&owner);
    let others = [
        ("/security", json!({"auth": {"selectedType": "gemini-api-key"}})),
        ("/privacy", json!({"usageStatisticsEnabled": false})),
        ("/general", json!({"enableAutoUpdate": false, "enableAutoUpdateNotification": false})),
        // So that only the hook can stop a command.
        ("/tools", json!({"allowed": ["run_shell_command"]})),
    ];
    let printed: Value = user.printed("Gemini CLI:").parse().unwrap();
    let settings = others.into_iter().fold(printed, |settings, (at, value)| with(settings, at, value));
    user.home.write(".gemini/settings.json", settings.to_string());
    user.home.write(".gemini/trustedFolders.json", json!({user.home.path("project"): "TRUST_FOLDER"}).to_string());
    user.check().ok();

    a_broken_hook_stops_the_call(&user, run);
    the_owner_decides(&mut owner, &user, |file| run(&user, &format!("touch {file}")));
}
