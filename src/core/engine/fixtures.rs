//! Small records for the engine's unit tests.

use serde_json::{Value, from_value, json};

use super::{ClaimKey, ControlState, Inputs, Positions};
use crate::authority::{Circumstances, Rules};
use crate::contract::{Answer, LedgerEntry, Timestamp};
use crate::decision::{Outcome, decide};
use crate::evidence::Answers;

/// This many seconds after the start of 2026.
pub fn at(seconds: i64) -> Timestamp {
    Timestamp::from_millis((1_767_225_600 + seconds) * 1000)
}

fn question(folder: &str) -> Value {
    json!({"namespaceId": "shop", "purpose": "report",
        "owner": {"kind": "human", "userId": "ann"}, "requester": {"kind": "agent", "agentId": "bot"},
        "capabilities": [{"resource": {"namespace": "files", "path": [folder]}, "actions": ["read"], "scope": "exact"}]})
}

/// Ann's approval of a folder, whose name is also its request id.
pub fn approval(folder: &str) -> Answer {
    let key = question(folder);
    let answer = json!({"outcome": "approved", "requestId": folder, "capabilities": key.get("capabilities"),
        "constraints": {}, "key": key, "decidedAt": at(0)});
    from_value(answer).unwrap()
}

/// The machine's grant on that approval, asked for and decided at this second.
pub fn grant(folder: &str, second: i64) -> LedgerEntry {
    let mut request = question(folder);
    request.as_object_mut().unwrap().extend([("id".into(), json!("again")), ("requestedAt".into(), json!(at(second)))]);
    let proposal = json!({"proposed": {"allowed": true, "capabilities": request.get("capabilities")},
        "request": request, "citedRequestIds": [folder], "marker": {"matcher": "m"}});
    let (answers, rules) = (Answers::from_iter([approval(folder)]), Rules::default());
    let verdict = decide(&from_value(proposal).unwrap(), &Circumstances::new(&answers, &rules, at(second)));
    let Outcome::Decided(decision) = verdict.outcome else { panic!("{}", verdict.why()) };
    decision.entry
}

/// Owns what [`Inputs`] borrows. Both topics count as read to their ends.
#[derive(Default)]
pub struct Topics {
    pub answers: Answers,
    pub control: ControlState,
    pub rules: Rules,
    pub read: Positions,
    pub resolved_topic_id: uuid::Uuid,
}

impl Topics {
    pub fn inputs(&self, second: i64) -> Inputs<'_> {
        Inputs {
            answers: &self.answers,
            resolved_topic_id: self.resolved_topic_id,
            control: &self.control,
            ends: &self.read,
            read: &self.read,
            rules: &self.rules,
            partitions: 1,
            claim_key: ClaimKey([0; 16]),
            now: at(second),
        }
    }
}
