//! Sends the story's records, and reports the records that come out.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use precedent::contract::{AuditEvent, Command, Decided, Instruction, from_json};
use serde_json::Value;

use crate::infra::config::Config;
use crate::infra::kafka::{Follower, Topic, Topics, Writer};
use crate::infra::record::Record;
use crate::infra::terminal::{self, printable};

const PATIENCE: Duration = Duration::from_secs(20);

pub(super) struct DemoClient {
    topics: Topics,
    writer: Writer,
    readers: Vec<(Topic, Follower)>,
}

impl DemoClient {
    pub fn new(config: &Config) -> Result<Self> {
        let connection = config.connection()?;
        let shown = [Topic::Commands, Topic::Audit, Topic::Verdicts, Topic::DeadLetters];
        let mut readers = Vec::new();
        for (topic, name) in config.topics.iter().filter(|(topic, _)| shown.contains(topic)) {
            readers.push((topic, Follower::read_all(&connection, name, |_| Ok(()))?));
        }
        Ok(Self { topics: config.topics.clone(), writer: Writer::new(&connection)?, readers })
    }

    pub fn say(&self, text: &str) -> Result<()> {
        Ok(writeln!(terminal::stdout(), "{text}")?)
    }

    pub fn send(&self, topic: Topic, record: &Record) -> Result<()> {
        self.writer.send(self.topics.name(topic).unwrap_or_default(), None, record)?;
        Ok(self.writer.flush()?)
    }

    /// Waits for `count` things worth telling, and tells them.
    pub fn report(&mut self, count: usize) -> Result<()> {
        let (began, mut news) = (Instant::now(), Vec::new());
        while news.len() < count {
            ensure!(began.elapsed() < PATIENCE, "the service published {} of {count} records in time", news.len());
            news.extend(self.listen()?);
        }
        news.sort_by_key(|(topic, _)| *topic);
        self.tell(&news)
    }

    /// Waits for `count` records on `topic`, and tells nothing of what comes out meanwhile.
    pub fn pass_over(&mut self, topic: Topic, count: usize) -> Result<()> {
        let (began, mut seen) = (Instant::now(), 0);
        while seen < count {
            ensure!(began.elapsed() < PATIENCE, "the service published {seen} of {count} records in time");
            seen += self.listen()?.iter().filter(|(from, _)| *from == topic).count();
        }
        Ok(())
    }

    /// Tells whatever has come out in the last moment.
    pub fn report_news(&mut self) -> Result<()> {
        let news = self.listen()?;
        self.tell(&news)
    }

    fn tell(&self, news: &[(Topic, String)]) -> Result<()> {
        let name = |topic| self.topics.name(topic).unwrap_or_default();
        news.iter().try_for_each(|(topic, line)| self.say(&format!("   → {:<20} {}", name(*topic), printable(line))))
    }

    fn listen(&mut self) -> Result<Vec<(Topic, String)>> {
        let mut news = Vec::new();
        for (topic, reader) in &mut self.readers {
            reader.read_for(Duration::from_millis(5), |record| {
                news.extend(describe(*topic, record).map(|line| (*topic, line)));
                Ok(())
            })?;
        }
        Ok(news)
    }
}

fn describe(topic: Topic, record: &Record) -> Option<String> {
    let value = record.value.as_deref().unwrap_or_default();
    match topic {
        Topic::Commands => from_json(value).ok().map(command),
        Topic::Audit => from_json(value).ok().map(audit),
        Topic::Verdicts => from_json(value).ok().and_then(undecided),
        _ => {
            let header = |name| String::from_utf8_lossy(record.header(name).unwrap_or_default());
            Some(format!("{}: {}", header("precedent.dlq.field"), header("precedent.dlq.cause")))
        }
    }
}

fn command(command: Command) -> String {
    match command.instruction {
        Instruction::Issue { grant } => {
            format!("grant.issue {:.12}: {} may {}", grant.id, grant.subject, grant.granted())
        }
        Instruction::Revoke { grant_id, undoing } => {
            format!("grant.revoke {grant_id:.12}: {}, by {}", <&str>::from(undoing.cause), undoing.by)
        }
        Instruction::Reopen { escalation, .. } => {
            format!("escalation.reopen: {} goes back to its human", escalation.request_id)
        }
    }
}

fn audit(event: AuditEvent) -> String {
    let outcome = match event.outcome {
        Decided::Allowed => "allowed",
        Decided::Denied => "denied",
    };
    let marker = event.metadata.auto_decided;
    let cited: Vec<&str> = marker.cited_request_ids.iter().map(|id| &**id).collect();
    format!(
        "{outcome} for {} by {}, citing {} ({} match)",
        event.owner,
        marker.matcher,
        cited.join(", "),
        marker.r#match
    )
}

/// A decision is told by its command and audit event, so only other verdicts are news.
fn undecided(verdict: Value) -> Option<String> {
    let text = |pointer| verdict.pointer(pointer).and_then(Value::as_str);
    let outcome = text("/outcome").filter(|outcome| !matches!(*outcome, "allowed" | "denied"))?;
    Some(match text("/holds/0/code").or(text("/admission/reason")) {
        Some(reason) if outcome != "duplicate" => {
            format!("{outcome}: {reason}. No grant; the request stays with its human")
        }
        _ => format!("{outcome}: this escalation has been decided already"),
    })
}
