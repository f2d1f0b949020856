//! What the demo serves: sample reviewers, their earlier answers, agents that keep asking, and one for the gate.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use precedent::contract::{Address, to_json};
use serde_json::{Value, json};

use super::client::DemoClient;
use crate::apps::web::SampleReviewer;
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::kafka::Topic;
use crate::infra::record::Record;
use crate::infra::secret::Secret;
use crate::infra::store::{NewAgent, add_agent};

/// How often the agents ask again, so that a remembered approval can be seen at work.
pub(super) const ASK_EVERY: Duration = Duration::from_secs(60);

pub(super) const REVIEWERS: &[SampleReviewer] = &[
    SampleReviewer { user_id: "ann", about: "Runs the shop. Several agents are waiting for her." },
    SampleReviewer { user_id: "bo", about: "Keeps the books, and has one request." },
    SampleReviewer { user_id: "operator", about: "Looks after the matchers, and can roll one back." },
];

struct SampleRequest {
    agent: &'static str,
    owner: &'static str,
    actions: &'static [&'static str],
    /// The resource namespace and the path. A slash at the end takes in everything beneath.
    place: &'static str,
    purpose: &'static str,
}

const fn ask(
    agent: &'static str,
    actions: &'static [&'static str],
    place: &'static str,
    purpose: &'static str,
) -> SampleRequest {
    SampleRequest { agent, owner: "ann", actions, place, purpose }
}

/// Answered some days ago, and so decided by the machine when they are asked again.
const ANSWERED: [(SampleRequest, &str); 3] = [
    (ask("support-agent", &["read"], "files/help/", "answer a customer's question"), "approved"),
    (ask("stock-agent", &["read"], "orders/open/", "plan this week's restocking"), "approved"),
    (ask("report-agent", &["read"], "files/staff/salaries/", "write the monthly report"), "refused"),
];

const WAITING: [SampleRequest; 5] = [
    SampleRequest { owner: "bo", ..ask("books-agent", &["read", "write"], "files/invoices/", "close the quarter") },
    ask("support-agent", &["read"], "orders/", "look into a double charge"),
    ask("report-agent", &["read", "write"], "files/staff/", "update the holiday calendar"),
    ask("report-agent", &["read"], "files/sales/2026/", "write the monthly report"),
    ask("support-agent", &["read", "refund"], "orders/10482", "settle a complaint about a broken lamp"),
];

/// It covers the sample call.
const APPROVED_AT_THE_GATE: SampleRequest = ask("demo-agent", &["read"], "files/reports/", "try the gate");

const NAMESPACE: &str = "shop";

/// Sets the page up without a provider, which nothing but the demo can do.
pub(super) fn set_up_page(config: &mut Config, address: SocketAddr, folder: &Path) -> Result<()> {
    config.review.url = Some(format!("http://{address}"));
    config.review.session_secret = Some(Secret::Inline(uuid::Uuid::new_v4().to_string()));
    config.review.operators = vec!["operator".into()];
    std::fs::write(config.authority.policy.insert(folder.join("policy.toml")), include_str!("policy.toml"))?;
    Ok(())
}

/// Publishes the earlier answers and the first requests, and waits for those that the machine decides.
pub(super) fn publish(client: &mut DemoClient) -> Result<()> {
    for ((ask, outcome), days) in ANSWERED.iter().zip(2..) {
        ask.answer(client, outcome, days)?;
    }
    ANSWERED.iter().try_for_each(|(ask, _)| ask.raise(client, Duration::ZERO))?;
    let mut waiting = WAITING.iter().zip([95, 47, 21, 8, 2]);
    waiting.try_for_each(|(ask, minutes)| ask.raise(client, Duration::from_secs(minutes * 60)))?;
    client.pass_over(Topic::Audit, ANSWERED.len())
}

/// Adds the agent that the reader plays, with its approval, and returns its token.
pub(super) fn add_gate_agent(client: &DemoClient, config: &Config) -> Result<String> {
    let ask = APPROVED_AT_THE_GATE;
    ask.answer(client, "approved", 1)?;
    let owner = Address::Human(ask.owner.parse()?);
    let agent = NewAgent {
        name: ask.agent.parse()?,
        namespace_id: NAMESPACE.parse()?,
        owner: Some(owner.clone()),
        purpose: ask.purpose.parse()?,
        is_platform: false,
        by: owner,
    };
    Ok(add_agent(&config.connection()?, &config.topics.control, agent)?)
}

pub(super) fn ask_again(client: &DemoClient) -> Result<()> {
    WAITING.iter().try_for_each(|ask| ask.raise(client, Duration::ZERO))
}

impl SampleRequest {
    fn id(&self) -> String {
        format!("{}-{}-{}", self.agent, self.actions.join("-"), self.place.trim_end_matches('/').replace('/', "-"))
    }

    fn capabilities(&self) -> Value {
        let (namespace, path) = self.place.split_once('/').unwrap_or_default();
        let resource = json!({"namespace": namespace, "path": Vec::from_iter(path.split_terminator('/'))});
        let scope = if self.place.ends_with('/') { "descendants" } else { "exact" };
        json!([{"resource": resource, "actions": self.actions, "scope": scope}])
    }

    fn key(&self) -> Value {
        json!({
            "namespaceId": NAMESPACE, "purpose": self.purpose, "capabilities": self.capabilities(),
            "owner": {"kind": "human", "userId": self.owner}, "requester": {"kind": "agent", "agentId": self.agent},
        })
    }

    fn answer(&self, client: &DemoClient, outcome: &str, days_ago: u64) -> Result<()> {
        let decided_at = now().minus(Duration::from_secs(days_ago * 24 * 3600));
        let mut answer =
            json!({"outcome": outcome, "requestId": self.id(), "key": self.key(), "decidedAt": decided_at});
        if outcome == "approved" {
            answer = super::story::merged(answer, json!({"capabilities": self.capabilities(), "constraints": {}}));
        }
        client.send(Topic::Resolved, &Record::new(self.id(), Some(to_json(&answer))))
    }

    fn raise(&self, client: &DemoClient, ago: Duration) -> Result<()> {
        let request = super::story::merged(self.key(), json!({"id": self.id(), "requestedAt": now().minus(ago)}));
        client.send(Topic::Requested, &Record::new(self.id(), Some(to_json(&request))))
    }
}
