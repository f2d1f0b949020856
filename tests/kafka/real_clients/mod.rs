//! Real clients behind a real gate, with the settings that `agents add` prints. Their models are fakes.

mod claude_code;
mod codex;
mod gemini;
mod mcp;
mod owner;
mod user;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use owner::{Owner, remembered_approval};
use serde_json::{Value, json};
use user::{User, until_judged};

use crate::support::gate::refusal_of;
use crate::support::records::{now, with};

/// `make` has the client make a file, and returns what its model was then told.
fn the_owner_decides(owner: &mut Owner, user: &User, make: impl Fn(&str) -> String + Sync) {
    let file = user.home.path("project/made");
    let was_made = || std::fs::remove_file(&file).is_ok();
    let make = || until_judged(|| make(&file));
    let after_waiting = |answer: Value| {
        assert!(!Path::new(&file).exists());
        answer
    };

    let (told, approvals) = owner.answering(make, |request| after_waiting(remembered_approval(request)));
    assert!(!approvals.is_empty() && was_made(), "approved: {told}");

    let told = make();
    assert!(was_made(), "remembered: {told}");

    owner.gate.instance.kill();
    let told = make();
    assert!(!was_made() && told.contains("the gate could not be asked"), "with the gate down: {told}");
    owner.gate.instance.restart();

    for approval in &approvals {
        let (id, key) = (&approval["requestId"], &approval["key"]);
        owner.cluster.answer(&json!({"outcome": "withdrawn", "requestId": id, "key": key, "decidedAt": now()}));
    }
    let refuse = |request: &Value| after_waiting(with(refusal_of(request), "/metadata/note", "Not that file"));
    let (told, refusals) = owner.answering(make, refuse);
    assert!(!refusals.is_empty() && !was_made() && told.contains("Not that file"), "withdrawn: {told}");

    let told = make();
    assert!(!was_made() && told.contains("Not that file"), "refused: {told}");
}

/// The hook is missing, or is killed. Either way it leaves unread a call that is larger than a pipe holds.
fn a_broken_hook_stops_the_call(user: &User, run: impl Fn(&User, &str) -> String) {
    let is_stopped = |why: &str| {
        let told = run(user, &format!("touch broken # {}", "x".repeat(100_000)));
        assert!(!Path::new(&user.home.path("project/broken")).exists() && told.contains(why), "{told:.2000}");
    };
    let program = user.home.path("bin/precedent");
    std::fs::remove_file(&program).unwrap();
    is_stopped("not found");
    user.home.write("bin/precedent", "#!/bin/sh\nkill -KILL $$\n");
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    is_stopped("Killed");
    std::fs::remove_file(&program).unwrap();
    user.home.install();
}

/// The body of a reply in server-sent events.
fn events(events: &[Value]) -> (u16, String) {
    (200, events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect())
}
