//! `explain` and `answer`, on files, and the rules that they share with the review page.

mod answering;
mod explaining;
mod previews;
mod rules;
mod widening;
mod world;

use serde_json::{Value, json};

use crate::support::records::{ask, hours_ago, with};
use crate::support::signing::{Files, given_by};
use crate::support::{Ran, precedent};

const POLICY: &str = r#"
[roles.staff]
members = [{ kind = "agent", agentId = "ops-agent" }, { kind = "human", userId = "ann" }]
may = [{ namespace = "files" }]
may_approve = [{ namespace = "files" }]
[roles.readers]
members = [{ kind = "human", userId = "bo" }]
may_approve = [{ namespace = "files", path = ["ledger", "2026"], actions = ["read"] }]
[[prohibitions]]
name = "no payroll"
on = { namespace = "files", path = ["payroll"] }
[[risks]]
on = { namespace = "files", path = ["ledger"], actions = ["write"] }
levels = { irreversibility = "high", privacy = "low" }
notifies = ["The auditor"]
verify = ["The month is open"]
recovery = "Post a correction."
[[risks]]
on = { namespace = "files", path = ["backups"] }
levels = { recovery_cost = "high" }
[[risks]]
on = { namespace = "files", path = ["site"] }
levels = { propagation = "medium" }
[risk_limits]
irreversibility = "medium"
recovery_cost = "low"
"#;

/// One approved question, asked again.
struct Situation {
    files: Files,
    proposal: Value,
    answers: Vec<Value>,
    policy: String,
}

impl Situation {
    fn new(path: &str) -> Self {
        let answers = vec![given_by("ann", with(ask(path).approved(), "/decidedAt", hours_ago(1)))];
        Self { files: Files::new(), proposal: ask(path).again(), answers, policy: POLICY.into() }
    }

    fn run(&self, command: &[&str], args: &[&str]) -> Ran {
        let proposal = self.files.lines("proposal.json", std::slice::from_ref(&self.proposal));
        let (answers, policy) =
            (self.files.lines("answers.jsonl", &self.answers), self.files.text("policy.toml", &self.policy));
        precedent(&[command, &[&proposal, "--resolved", &answers, "--policy", &policy], args].concat())
    }

    fn review(&self, reviewer: &str) -> Value {
        self.run(&["explain"], &["--json", "--reviewer", reviewer]).ok().json().remove(0)["review"].take()
    }

    fn answer(&self, choice: &str, review: &Value, args: &[&str]) -> Ran {
        let reviewer = format!("human:{}", review["reviewer"]["userId"].as_str().unwrap());
        let seen = review["version"].as_str().unwrap();
        self.run(&["answer", choice], &[&["--reviewer", &reviewer, "--seen", seen], args].concat())
    }
}

fn allowed(review: &Value) -> Vec<&str> {
    let controls = review["controls"].as_array().unwrap();
    assert_eq!(controls.len(), 4);
    assert!(controls.iter().all(|it| (it["allowed"] == true) == (it["reasons"] == json!([]))));
    controls.iter().filter(|it| it["allowed"] == true).map(|it| it["choice"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_declined(ran: &Ran, why: &str) {
    assert!(ran.status == 1 && ran.stdout.is_empty() && ran.stderr.contains(why), "{ran:#?}");
}
