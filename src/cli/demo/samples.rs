//! The review page's part in the demo: sample reviewers, their earlier answers, and agents that keep asking.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use precedent::contract::to_json;
use serde_json::{Value, json};

use super::client::DemoClient;
use crate::apps::web::SampleReviewer;
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::kafka::Topic;
use crate::infra::record::Record;
use crate::infra::secret::Secret;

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

/// Sets the page up on a port of loopback, which nothing but the demo can do without a provider.
pub(super) fn open(config: &mut Config, folder: &Path) -> Result<TcpListener> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    config.review.url = Some(format!("http://{}", listener.local_addr()?));
    config.review.session_secret = Some(Secret::Inline(uuid::Uuid::new_v4().to_string()));
    config.review.operators = vec!["operator".into()];
    std::fs::write(config.authority.policy.insert(folder.join("policy.toml")), include_str!("policy.toml"))?;
    Ok(listener)
}

/// Publishes the earlier answers and the first requests, and waits for those that the machine decides.
pub(super) fn publish(client: &mut DemoClient) -> Result<()> {
    for ((ask, outcome), days) in ANSWERED.iter().zip(2..) {
        let decided_at = now().minus(Duration::from_secs(days * 24 * 3600));
        let mut answer = json!({"outcome": outcome, "requestId": ask.id(), "key": ask.key(), "decidedAt": decided_at});
        if let Some(fields) = answer.as_object_mut().filter(|_| *outcome == "approved") {
            fields.extend([("capabilities".into(), ask.capabilities()), ("constraints".into(), json!({}))]);
        }
        client.send(Topic::Resolved, &Record::new(ask.id(), Some(to_json(&answer))))?;
    }
    ANSWERED.iter().try_for_each(|(ask, _)| ask.raise(client, Duration::ZERO))?;
    let mut waiting = WAITING.iter().zip([95, 47, 21, 8, 2]);
    waiting.try_for_each(|(ask, minutes)| ask.raise(client, Duration::from_secs(minutes * 60)))?;
    client.pass_over(Topic::Audit, ANSWERED.len())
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
            "namespaceId": "shop", "purpose": self.purpose, "capabilities": self.capabilities(),
            "owner": {"kind": "human", "userId": self.owner}, "requester": {"kind": "agent", "agentId": self.agent},
        })
    }

    fn raise(&self, client: &DemoClient, ago: Duration) -> Result<()> {
        let request = super::story::merged(self.key(), json!({"id": self.id(), "requestedAt": now().minus(ago)}));
        client.send(Topic::Requested, &Record::new(self.id(), Some(to_json(&request))))
    }
}
