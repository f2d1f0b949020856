//! What a careful team runs: a policy with every section, signed answers, Avro, and the verdicts topic.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use apache_avro::Schema;
use apache_avro::rabin::Rabin;
use precedent::contract::{Answer, from_json, to_json};
use precedent::signing::Signer;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::Digest;

use crate::encoder::encode;
use crate::load::{OWNERS, REQUESTERS};
use crate::shape::Shape;
use crate::support::signing::sign_py;

/// Signs for every owner, as the review page does.
static SIGNER: LazyLock<Signer> =
    LazyLock::new(|| Signer::from_pem(sign_py(&["pem", "review"], "").stdout.as_bytes()).unwrap());

pub const WIRE: &str = "[wire]
commands = 'avro-single-object'
audit = 'avro-single-object'
verdicts = 'avro-single-object'
";

/// It holds none of the load, so the same grants are made.
const POLICY: &str = r#"
[adapters]
files = ["read", "search", "write", "delete"]

[purposes."quarterly reporting"]
delegates = [{ namespace = "files", path = ["projects"] }]

[matchers."jaccard-v3"]
mode = "enforce"
may_allow = [{ namespace = "files", actions = ["read", "search"] }]
may_deny = true

[interpretation]
hold_new_purpose = true

[[prohibitions]]
name = "keys"
on = { namespace = "files", path = ["keys"] }

[[risks]]
on = { namespace = "files", actions = ["read"] }
levels = { privacy = "low" }

[[risks]]
on = { namespace = "files", actions = ["delete"] }
levels = { irreversibility = "high" }
recovery = "Restore it from the nightly backup."

[risk_limits]
privacy = "medium"
irreversibility = "medium"

[reuse]
max_age = "180d"

[[budgets]]
grants = 1000
per = "1d"
"#;

/// Writes the policy and keys into `folder`, and has `run` use them.
pub fn configure(run: &mut Command, folder: &Path) {
    let members = |count, member: fn(usize) -> String| (0..count).map(member).collect::<Vec<_>>().join(", ");
    let owners = members(OWNERS, |n| format!("{{ kind = 'human', userId = 'owner-{n}' }}"));
    let agents = members(REQUESTERS, |n| format!("{{ kind = 'agent', agentId = 'agent-{n}' }}"));
    let policy = format!(
        "{POLICY}\n[roles.owners]\nmembers = [{owners}]\nmay_approve = [{{ namespace = 'files' }}]\n\
         [roles.agents]\nmembers = [{agents}]\nmay = [{{ namespace = 'files', path = ['projects'] }}]\n"
    );
    let keys = json!({"keys": [SIGNER.vouching_key(&"service:review".parse().unwrap())]});
    for (flag, name, text) in [("--policy", "policy.toml", policy), ("--keys", "keys.json", keys.to_string())] {
        std::fs::write(folder.join(name), text).unwrap();
        run.arg(flag).arg(folder.join(name));
    }
    run.args(["--trust", "signatures"]);
}

pub fn signed_answer(answer: &Value) -> Vec<u8> {
    static ENCODER: LazyLock<Encoder> = LazyLock::new(|| Encoder::new(include_str!("../../schemas/avro/answer.avsc")));
    let answer: Answer = from_json(&to_json(answer)).unwrap();
    let owner = answer.key.owner.clone();
    ENCODER.encode(&SIGNER.sign(answer, &owner).unwrap())
}

pub fn proposal(proposal: &Value) -> Vec<u8> {
    static ENCODER: LazyLock<Encoder> =
        LazyLock::new(|| Encoder::new(include_str!("../../schemas/avro/proposal.avsc")));
    ENCODER.encode(proposal)
}

/// Writes single-object Avro.
struct Encoder {
    prefix: Vec<u8>,
    shape: Shape,
}

impl Encoder {
    fn new(schema: &str) -> Self {
        let schema = Schema::parse_str(schema).unwrap();
        let prefix = [&[0xc3, 0x01], &Rabin::digest(schema.canonical_form())[..]].concat();
        Self { prefix, shape: Shape::of(&schema).unwrap() }
    }

    fn encode(&self, record: &impl Serialize) -> Vec<u8> {
        let mut bytes = self.prefix.clone();
        encode(record, &self.shape, &mut bytes).unwrap();
        bytes
    }
}
