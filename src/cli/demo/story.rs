//! What goes in. Whatever follows an arrow in the output is read back from the topics.

use std::time::Duration;

use anyhow::Result;
use precedent::authority::Rollback;
use precedent::contract::to_json;
use precedent::engine::ControlRecord;
use serde_json::{Value, json};
use uuid::Uuid;

use super::client::DemoClient;
use crate::infra::clock::now;
use crate::infra::kafka::Topic;
use crate::infra::record::Record;

const DAY: Duration = Duration::from_secs(24 * 3600);

pub(super) fn tell(client: &mut DemoClient) -> Result<()> {
    let reports = Ask { id: "read-reports", action: "read", path: &["reports"] };
    let handbook = Ask { id: "read-handbook", action: "read", path: &["handbook"] };
    let payroll = Ask { id: "read-payroll", action: "read", path: &["payroll"] };
    let leave = Ask { id: "read-leave-rules", action: "read", path: &["handbook", "leave"] };
    let delete = Ask { id: "delete-reports", action: "delete", path: &["reports"] };

    client.say("An agent, report-bot, asks the owner of some files whenever it lacks authority.")?;
    client.say("Yesterday the owner approved reading /reports and /handbook, and refused /payroll.")?;
    client.say("Today a matcher proposes answers from those, and precedent checks each proposal.")?;
    client.say("Every line with an arrow is a record that it really published.")?;
    client.send(Topic::Resolved, &reports.answer("approved", DAY))?;
    client.send(Topic::Resolved, &handbook.answer("approved", DAY))?;
    client.send(Topic::Resolved, &payroll.answer("refused", DAY))?;

    client.say("\n1. The same question again: may it read /reports? An exact allow, for 24 hours.")?;
    propose(client, &reports.allow("exact-v1", &reports), 2)?;

    client.say("\n2. A similar one: /handbook/leave. Similar evidence grants no more than was asked.")?;
    propose(client, &leave.allow("similar-v2", &handbook), 2)?;

    client.say("\n3. It asks for /payroll again. The owner's refusal stands, so this is a deny.")?;
    propose(client, &payroll.proposal("exact-v1", &payroll, json!({"allowed": false})), 1)?;

    client.say("\n4. The matcher overreaches: it cites the approval to read /reports to allow deleting them.")?;
    propose(client, &delete.allow("similar-v2", &reports), 1)?;

    client.say("\n5. The owner withdraws the approval of /reports. The grant from step 1 goes with it,")?;
    client.say("   and the next proposal that cites it gets nothing.")?;
    client.send(Topic::Resolved, &reports.answer("withdrawn", Duration::ZERO))?;
    client.report(1)?;
    propose(client, &reports.allow("exact-v1", &reports), 1)?;

    client.say("\n6. After step 4 an operator rolls that matcher back: precedent matchers revoke similar-v2")?;
    client.say("   Its grant from step 2 is undone, and it decides nothing more.")?;
    let (matcher, reason) = ("similar-v2".into(), "It proposed more than was approved.".into());
    let rollback = Rollback { id: Uuid::new_v4(), matcher, by: "human:operator".parse()?, reason, at: now() };
    let order = ControlRecord::RevokeMatcher(rollback);
    client.send(Topic::Control, &Record::new(order.key(), Some(order.value())))?;
    client.report(2)?;
    propose(client, &leave.allow("similar-v2", &handbook), 1)
}

/// A request that lies inside an approval which outlasts the story.
pub(super) fn sample_request() -> Value {
    Ask { id: "read-travel-rules", action: "read", path: &["handbook", "travel"] }.request()
}

fn propose(client: &mut DemoClient, proposal: &Value, records_out: usize) -> Result<()> {
    client.send(Topic::Proposals, &Record { value: Some(to_json(proposal)), ..Record::default() })?;
    client.report(records_out)
}

struct Ask {
    id: &'static str,
    action: &'static str,
    path: &'static [&'static str],
}

impl Ask {
    fn capabilities(&self) -> Value {
        json!([{"resource": {"namespace": "files", "path": self.path}, "actions": [self.action], "scope": "descendants"}])
    }

    fn key(&self) -> Value {
        json!({
            "namespaceId": "shop",
            "owner": {"kind": "human", "userId": "owner"},
            "requester": {"kind": "agent", "agentId": "report-bot"},
            "purpose": "weekly report",
            "capabilities": self.capabilities(),
        })
    }

    fn answer(&self, outcome: &str, ago: Duration) -> Record {
        let answer =
            json!({"outcome": outcome, "requestId": self.id, "key": self.key(), "decidedAt": now().minus(ago)});
        let width = json!({"capabilities": self.capabilities(), "constraints": {}});
        let answer = if outcome == "approved" { merged(answer, width) } else { answer };
        Record::new(Uuid::new_v4().to_string(), Some(to_json(&answer)))
    }

    fn allow(&self, matcher: &str, cited: &Self) -> Value {
        self.proposal(matcher, cited, json!({"allowed": true, "capabilities": self.capabilities()}))
    }

    fn request(&self) -> Value {
        merged(self.key(), json!({"id": self.id, "requestedAt": now()}))
    }

    fn proposal(&self, matcher: &str, cited: &Self, proposed: Value) -> Value {
        json!({"request": self.request(), "citedRequestIds": [cited.id], "proposed": proposed, "marker": {"matcher": matcher}})
    }
}

pub(super) fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}
