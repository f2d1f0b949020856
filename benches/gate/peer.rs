//! Open Policy Agent's server, with the same approvals as indexed data and its decision log on. `opa` must be on the PATH.

use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::load::{ANSWERS, CALLS, CLIENTS, any_file, folder};
use crate::support::gate::in_parallel;
use crate::support::instance::Instance;
use crate::support::signing::Files;
use crate::support::{free_port, wait_until};

/// One lookup for each folder above the file.
const POLICY: &str = r#"package gate

default allow := false

allow if {
	some depth in numbers.range(1, count(input.path))
	approval := data.approvals[input.agent][concat("/", array.slice(input.path, 0, depth))]
	input.action in approval.actions
}
"#;

pub fn measure() {
    let (files, address) = (Files::new(), format!("127.0.0.1:{}", free_port()));
    let approvals =
        Value::from_iter((0..ANSWERS).map(|number| (folder(number), json!({"actions": ["read", "write"]}))));
    let data = files.text("data.json", json!({"approvals": {"ops-agent": approvals}}).to_string());
    let mut command = Command::new("opa");
    command.args(["run", "--server", "--addr", &address, "--skip-version-check", "--log-level", "error"]);
    command.args(["--set", "decision_logs.console=true", &files.text("gate.rego", POLICY), &data]);
    let server = Instance::spawn_as_is(command);

    let client = || ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let is_allowed = |client: &ureq::Agent| {
        let input =
            json!({"input": {"agent": "ops-agent", "action": "read", "path": Vec::from_iter(any_file().split('/'))}});
        let reply = client.post(format!("http://{address}/v1/data/gate/allow")).send(input.to_string());
        reply.is_ok_and(|mut reply| reply.body_mut().read_to_string().unwrap().contains(r#""result":true"#))
    };
    let call_many = || {
        in_parallel(CLIENTS, &[(); CLIENTS], |()| {
            let client = client();
            assert!((0..CALLS / CLIENTS).all(|_| is_allowed(&client)));
        })
    };
    wait_until("the peer to start", || is_allowed(&client()));
    call_many();
    let (before, began) = (server.cpu_seconds(), Instant::now());
    call_many();
    let calls = (CALLS / CLIENTS * CLIENTS) as f64;
    let (per_cpu, per_second) = (calls / (server.cpu_seconds() - before), calls / began.elapsed().as_secs_f64());
    assert!(server.log().matches("decision_id").count() as f64 >= calls);
    println!("The peer: {per_cpu:.0} calls per CPU-second, {per_second:.0} a second");
}
