//! Runs on recorded calls, which are not part of the project. `docs/reference/tool-calls.md` has the commands.

use std::time::Duration;

use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Capability, Digest, Timestamp, from_json, to_json};
use precedent::evidence::Answers;
use precedent::gate::{Call, Caller, Limits, questions_for_the_owner};
use precedent::tools::*;
use serde_json::json;

use crate::support::*;

fn file(variable: &str) -> String {
    std::fs::read_to_string(std::env::var(variable).unwrap_or_else(|_| panic!("set {variable} to a file"))).unwrap()
}

/// It only maps them: none is run.
#[test]
#[ignore = "needs TOOLS_COMMANDS, a file with a shell command on each line"]
fn each_recorded_command_reads_back_or_is_denied() {
    let (mut mapped, mut opaque, mut denied) = (0, 0, 0);
    for line in file("TOOLS_COMMANDS").lines() {
        match bash_in(FOLDER, &NoDisk, line) {
            Ok(asks) => {
                assert_sound(&asks);
                assert_reads_back(line, &asks, &NoDisk);
                *if is_opaque(&asks) { &mut opaque } else { &mut mapped } += 1;
            }
            Err(denial) => {
                println!("{line}\n  {denial}");
                denied += 1;
            }
        }
    }
    println!("{mapped} commands were taken apart, {opaque} were opaque and {denied} were denied");
    assert!(mapped > 0);
}

/// The scripted owner's choice among the places that are offered. With none, it is the question itself.
fn scripted_choice(question: &Capability) -> Capability {
    let offered = wider_places(question);
    let names = Vec::from_iter(question.resource.path.iter().map(|name| &**name));
    let least = match (reading(question).unwrap(), names.as_slice()) {
        (Reading::File { .. }, ["home", "dev", "projects", ..]) => 3,
        (Reading::File { below: true, .. }, _) => names.len(),
        (Reading::File { .. }, _) => names.len().saturating_sub(1),
        (Reading::Command { .. }, ["git" | "mix" | "bd" | "npm" | "yarn" | "gh", ..]) => 2,
        _ => 0,
    };
    offered.into_iter().rfind(|place| place.resource.path.len() >= least).unwrap_or(question.clone())
}

#[test]
#[ignore = "needs TOOLS_CALLS, a file with an input of Claude Code's hook on each line"]
fn few_recorded_calls_reach_an_owner_who_approves_folders_and_programs() {
    let caller = Caller {
        namespace_id: "default".parse().unwrap(),
        owner: owner(),
        requester: "agent:coder".parse().unwrap(),
        purpose: "general".parse().unwrap(),
        token_hash: Digest::of(b""),
    };
    let (rules, limits) = (Rules::default(), Limits { request_lifetime: Duration::from_secs(3600), max_waiting: 200 });
    let (mut answers, mut now) = (Answers::default(), Timestamp::from_millis(1_800_000_000_000));
    let (mut calls, mut prompts) = (0, 0);
    for input in file("TOOLS_CALLS").lines() {
        (calls, now) = (calls + 1, now.plus(Duration::from_secs(1)));
        let asks = Mapping::default().hook_call(Client::ClaudeCode, input.as_bytes(), &NoDisk).unwrap();
        if asks.questions.is_empty() {
            continue;
        }
        let call = Call::new(caller.clone(), from_json(&to_json(&asks)).unwrap()).unwrap();
        let open = questions_for_the_owner(&call, &Circumstances::new(&answers, &rules, now), &limits).unwrap();
        prompts += usize::from(!open.is_empty());
        for key in open {
            let approved = [scripted_choice(&key.capabilities[0])];
            println!("call {calls}: {:.100}", phrases(&approved)[0].replace('\n', " "));
            let answer = json!({"outcome": "approved", "requestId": key.digest().to_string(), "key": key,
                                "capabilities": approved, "constraints": {}, "decidedAt": now});
            answers.add(from_json(answer.to_string().as_bytes()).unwrap());
        }
    }
    println!("{prompts} of {calls} calls reached the owner");
    assert!(calls > 0 && prompts * 100 <= calls * 8);
}
