//! The records of a decision as the service writes them, for histories that it would take too long to make, or never would.

use serde_json::{Value, json};

use super::Ran;
use super::records::stamp;
use super::signing::Files;
use super::wire::python;

pub const HOUR: i64 = 3_600_000;
pub const POLICY_DIGEST: &str = "2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae";
const DIGEST: &str = "1210890ac124ba1e681433b576bec483085618c24df01d5b0e576b442cf33be4";

/// An allow of reading `files:/FOLDER/N` and all beneath it. Each method gives a record as JSON text.
#[derive(Clone, Debug)]
pub struct Made {
    pub n: usize,
    pub at: i64,
    pub expires_at: i64,
    pub folder: &'static str,
    pub action: &'static str,
    pub requester: &'static str,
    pub owner: &'static str,
    pub decider: &'static str,
    pub matcher: &'static str,
}

pub fn made(n: usize, at: i64) -> Made {
    let (folder, action, requester, matcher) = ("docs", "read", "ops-agent", "exact-v1");
    Made { n, at, expires_at: at + 24 * HOUR, folder, action, requester, owner: "ann", decider: "ann", matcher }
}

fn human(name: &str) -> String {
    format!(r#"{{"kind":"human","userId":"{name}"}}"#)
}

impl Made {
    /// Such as `grant-…` for `grant`.
    pub fn id(&self, prefix: &str) -> String {
        format!("{prefix}-{:032x}", (self.n as u128 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835))
    }

    pub fn issue(&self) -> String {
        let (id, grant, subject, issuer) = (self.id("issue"), self.id("grant"), self.agent(), human(self.owner));
        let (granted, at, marker, basis) = (self.granted(), stamp(self.at), self.marker(), self.basis());
        format!(
            r#"{{"version":"1","id":"{id}","type":"grant.issue","grant":{{"id":"{grant}","namespaceId":"shop","subject":{subject},"issuer":{issuer},{granted},"issuedAt":"{at}","metadata":{{{marker},{basis}}}}}}}"#
        )
    }

    pub fn event(&self) -> String {
        let (id, grant, owner, decider) = (self.id("audit"), self.id("grant"), human(self.owner), human(self.decider));
        let (granted, at, marker, escalation) = (self.granted(), stamp(self.at), self.marker(), self.escalation());
        let (trace, folder, answered) = (&id[6..], self.folder, stamp(self.at - HOUR));
        format!(
            r#"{{"version":"1","id":"{id}","at":"{at}","traceId":"{trace}","namespaceId":"shop","actor":{{"kind":"service","serviceId":"precedent"}},"authority":{owner},"owner":{owner},"purpose":"run the shop","type":"escalation.auto_decided","outcome":"allowed","grantId":"{grant}","metadata":{{{marker},{escalation},"granted":{{{granted}}},"evidence":[{{"requestId":"{folder}","version":"{DIGEST}","decidedBy":{decider},"decidedAt":"{answered}"}}],"policyDigest":"{POLICY_DIGEST}"}}}}"#
        )
    }

    /// The event that it would have as a denial.
    pub fn denial(&self) -> String {
        let mut event = parsed(self.event());
        event["outcome"] = "denied".into();
        event.as_object_mut().unwrap().remove("grantId");
        event["metadata"].as_object_mut().unwrap().remove("granted");
        event.to_string()
    }

    pub fn entry(&self, revoked_at: Option<i64>) -> String {
        let (id, owner, requester, at) = (self.id("esc"), human(self.owner), self.agent(), stamp(self.at));
        let (granted, marker, basis) = (self.granted(), self.marker(), self.basis());
        let revoked = revoked_at.map(|at| format!(r#","revoked":{{"at":"{}","cause":"answer_withdrawn"}}"#, stamp(at)));
        format!(
            r#"{{"version":"2","id":"{id}","namespaceId":"shop","owner":{owner},"requester":{requester},"decidedAt":"{at}",{marker},{basis},"granted":{{{granted}}}{}}}"#,
            revoked.unwrap_or_default()
        )
    }

    pub fn revoke(&self, at: i64) -> String {
        let (id, grant, undoing) = (self.id("revoke"), self.id("grant"), self.undoing(at));
        format!(r#"{{"version":"1","id":"{id}","type":"grant.revoke","grantId":"{grant}",{undoing}}}"#)
    }

    pub fn reopen(&self, at: i64) -> String {
        let (id, escalation, undoing) = (self.id("reopen"), self.escalation(), self.undoing(at));
        format!(r#"{{"version":"1","id":"{id}","type":"escalation.reopen",{escalation},{undoing}}}"#)
    }

    /// Its issue or its event, as it would be if the gate had asked for it.
    pub fn for_a_call(&self, record: fn(&Self) -> String) -> String {
        let record = record(self).replace(&format!("request-{}", self.n), &self.id("call"));
        record.replace(r#""delegationDepth":0"#, r#""maxUses":1,"delegationDepth":0"#)
    }

    /// The gate's record of a call that it allowed on this grant.
    pub fn used(&self, id: &str, at: i64) -> Value {
        let capabilities = &parsed(self.issue())["grant"]["capabilities"];
        json!({
            "version": "1", "id": id, "at": stamp(at), "outcome": "allowed", "reason": "Each question has its grant.",
            "namespaceId": "shop", "owner": parsed(human(self.owner)), "requester": parsed(self.agent()),
            "purpose": "run the shop", "callId": "call-17",
            "questions": [{"capabilities": capabilities, "grantId": self.id("grant")}],
        })
    }

    /// And of one that it denied.
    pub fn stopped(&self, id: &str, at: i64) -> Value {
        let mut record = self.used(id, at);
        record["outcome"] = "denied".into();
        record["reason"] = "The owner has refused this.".into();
        record["questions"][0].as_object_mut().unwrap().remove("grantId");
        record
    }

    fn agent(&self) -> String {
        format!(r#"{{"kind":"agent","agentId":"{}"}}"#, self.requester)
    }

    fn granted(&self) -> String {
        let (Self { n, folder, action, .. }, until) = (self, stamp(self.expires_at));
        format!(
            r#""capabilities":[{{"resource":{{"namespace":"files","path":["{folder}","{n}"]}},"actions":["{action}"],"scope":"descendants"}}],"constraints":{{"expiresAt":"{until}","delegationDepth":0}}"#
        )
    }

    fn marker(&self) -> String {
        format!(
            r#""autoDecided":{{"matcher":"{}","citedRequestIds":["{}"],"match":"fuzzy"}}"#,
            self.matcher, self.folder
        )
    }

    fn basis(&self) -> String {
        let (n, asked, answered) = (self.n, stamp(self.at - 50), stamp(self.at - HOUR));
        format!(
            r#""basis":{{"requestId":"request-{n}","requestedAt":"{asked}","purpose":"run the shop","keyDigest":"{DIGEST}","cited":[{{"version":"{DIGEST}","decidedAt":"{answered}"}}]}}"#
        )
    }

    fn escalation(&self) -> String {
        let (id, n, requester, asked) = (self.id("esc"), self.n, self.agent(), stamp(self.at - 50));
        format!(
            r#""escalation":{{"id":"{id}","requestId":"request-{n}","requester":{requester},"requestedAt":"{asked}"}}"#
        )
    }

    fn undoing(&self, at: i64) -> String {
        let (by, at, event, folder) = (human(self.owner), stamp(at), self.id("audit"), self.folder);
        format!(
            r#""namespaceId":"shop","by":{by},"cause":"answer_withdrawn","reason":"A cited answer was withdrawn.","answerRequestId":"{folder}","at":"{at}","auditEventId":"{event}""#
        )
    }
}

pub fn parsed(json: String) -> Value {
    serde_json::from_str(&json).unwrap()
}

/// A folder with these lines as its commands and audit events.
pub fn saved(commands: &[String], events: &[String]) -> Files {
    let files = Files::new();
    files.text("commands.jsonl", commands.join("\n"));
    files.text("audit.jsonl", events.join("\n"));
    files
}

/// `precedent audit` on such a folder.
pub fn audit(files: &Files, args: &[&str]) -> Ran {
    super::precedent(&[&["audit"], args, &["--from", files.0.path().to_str().unwrap()]].concat())
}

/// The faults that `audit verify --json` printed, each as its kind and id.
pub fn faults(ran: &Ran) -> Vec<String> {
    let report = ran.json().pop().unwrap_or_else(|| panic!("{ran:#?}"));
    let named = |fault: &Value| format!("{} {}", fault["kind"].as_str().unwrap(), fault["id"].as_str().unwrap_or("-"));
    report["faults"].as_array().unwrap().iter().map(named).collect()
}

/// The first fault of each event against OCSF's own schema, or null.
pub fn ocsf_faults(events: &[Value]) -> Vec<Value> {
    Ran::of(&mut python("tests/python/validate_ocsf.py"), json!(events).to_string().as_bytes()).ok().json()
}
