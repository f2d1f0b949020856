//! The topics: their names, and the settings that each needs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::TopicSettings;

/// With this many replicas and two in sync, any one broker can be lost, and nothing with it.
pub(super) const SAFE_REPLICAS: usize = 3;

/// A topic, by its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    /// Bare requests, which only `match` reads.
    Requested,
    /// Matchers' proposals.
    Proposals,
    /// Humans' answers.
    Resolved,
    /// Commands to the grant store.
    Commands,
    /// Audit events.
    Audit,
    /// Unreadable proposals and requests.
    DeadLetters,
    /// Decisions taken.
    Ledger,
    /// Operators' instructions.
    Control,
    /// Every verdict, if the topic is named.
    Verdicts,
    /// The calls that the gate has allowed or denied.
    Uses,
    /// Where the gate's replicas agree on who spends a grant.
    Spends,
}

impl Topic {
    /// Whether it holds state, which must be compacted and never deleted by age.
    pub fn is_state(self) -> bool {
        matches!(self, Self::Resolved | Self::Ledger | Self::Control)
    }

    /// Whether the service does without it. Only `match`, the review page or the gate needs it.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::Requested | Self::Uses | Self::Spends)
    }

    pub(super) fn settings(self) -> &'static [(&'static str, &'static str)] {
        match self {
            // A week for a stopped replica to see a tombstone, and for replay to see an old answer.
            Self::Resolved => &[
                ("cleanup.policy", "compact"),
                ("delete.retention.ms", "604800000"),
                ("min.compaction.lag.ms", "604800000"),
            ],
            // Small segments let compaction keep the restore short.
            Self::Ledger => &[("cleanup.policy", "compact"), ("segment.bytes", "67108864")],
            // An instance checks its clock against the broker's timestamps here.
            Self::Control => &[("cleanup.policy", "compact"), ("message.timestamp.type", "LogAppendTime")],
            Self::Commands | Self::Audit | Self::Uses => &[("cleanup.policy", "delete"), ("retention.ms", "-1")],
            // A gate reads all of it at its start, and needs no more than the longest that a request lasts.
            Self::Spends => &[("cleanup.policy", "delete"), ("retention.ms", "86400000"), ("segment.ms", "3600000")],
            Self::Requested | Self::Proposals | Self::DeadLetters | Self::Verdicts => {
                &[("cleanup.policy", "delete"), ("retention.ms", "2592000000")]
            }
        }
    }
}

/// The `[topics]` section of the config file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Topics {
    pub requested: String,
    pub proposals: String,
    pub resolved: String,
    pub commands: String,
    pub audit: String,
    pub dead_letters: String,
    pub ledger: String,
    pub control: String,
    pub verdicts: Option<String>,
    pub uses: String,
    pub spends: String,
}

impl Default for Topics {
    fn default() -> Self {
        Self {
            requested: "escalation.requested".into(),
            proposals: "escalation.proposals".into(),
            resolved: "escalation.resolved".into(),
            commands: "grant.commands".into(),
            audit: "escalation.audit".into(),
            dead_letters: "escalation.proposals.dlq".into(),
            ledger: "precedent.ledger".into(),
            control: "precedent.control".into(),
            verdicts: None,
            uses: "grant.uses".into(),
            spends: "precedent.spends".into(),
        }
    }
}

impl Topics {
    /// `None` for a topic that is switched off.
    pub fn name(&self, topic: Topic) -> Option<&str> {
        Some(match topic {
            Topic::Requested => &self.requested,
            Topic::Proposals => &self.proposals,
            Topic::Resolved => &self.resolved,
            Topic::Commands => &self.commands,
            Topic::Audit => &self.audit,
            Topic::DeadLetters => &self.dead_letters,
            Topic::Ledger => &self.ledger,
            Topic::Control => &self.control,
            Topic::Verdicts => self.verdicts.as_ref()?,
            Topic::Uses => &self.uses,
            Topic::Spends => &self.spends,
        })
    }

    /// Every topic that the service uses, with its name.
    pub fn iter(&self) -> impl Iterator<Item = (Topic, &str)> {
        self.all().filter(|(topic, _)| !topic.is_optional())
    }

    /// Those, and the optional ones.
    pub fn all(&self) -> impl Iterator<Item = (Topic, &str)> {
        Topic::VARIANTS.iter().filter_map(|&topic| Some((topic, self.name(topic)?)))
    }

    /// These names with `prefix` before each.
    pub fn prefixed(mut self, prefix: &str) -> Self {
        let Self {
            requested,
            proposals,
            resolved,
            commands,
            audit,
            dead_letters,
            ledger,
            control,
            verdicts,
            uses,
            spends,
        } = &mut self;
        for name in [requested, proposals, resolved, commands, audit, dead_letters, ledger, control, uses, spends]
            .into_iter()
            .chain(verdicts)
        {
            name.insert_str(0, prefix);
        }
        self
    }
}

/// Each setting of a topic that puts a promise at risk: the setting, the risk and the fix.
pub fn risky_settings(topic: Topic, name: &str, settings: &TopicSettings) -> Vec<String> {
    let mut risks = Vec::from_iter(expiry_risk(topic, name, settings));
    match settings.get("cleanup.policy") {
        Some(policy) if topic.is_state() && policy != "compact" && risks.is_empty() => risks.push(format!(
            "{name} has cleanup.policy={policy}: superseded records are kept, and every restore reads them all. \
             Set cleanup.policy=compact."
        )),
        Some(policy) if !topic.is_state() && policy.contains("compact") => risks.push(format!(
            "{name} has cleanup.policy={policy}: records that share a key replace each other. Set cleanup.policy=delete."
        )),
        _ => {}
    }
    if topic == Topic::Resolved && settings.delete_retention() < Duration::from_secs(3600) {
        risks.push(format!(
            "{name} has delete.retention.ms={}: tombstones can be purged while a replica is still being built. \
             Set it to a day or more.",
            settings.delete_retention().as_millis()
        ));
    }
    if topic.is_state() && settings.get("unclean.leader.election.enable") == Some("true") {
        risks.push(format!(
            "{name} has unclean.leader.election.enable=true: an acknowledged record can be lost. Set it to false."
        ));
    }
    risks.extend(clock_risk(name, settings).filter(|_| topic == Topic::Control));
    risks.extend(old_broker_risk(name, settings).filter(|_| topic == Topic::Ledger));
    let (replicas, wanted) = (settings.replicas, settings.brokers.min(SAFE_REPLICAS));
    if replicas < wanted {
        risks.push(format!(
            "{name} has a replication factor of {replicas} on {} brokers: losing one broker can stop the service or \
             lose records. Raise it to {wanted} with kafka-reassign-partitions.sh.",
            settings.brokers
        ));
    } else if replicas >= SAFE_REPLICAS && settings.get("min.insync.replicas") == Some("1") {
        risks.push(format!(
            "{name} has min.insync.replicas=1: a record that only one broker has can be acknowledged, and then lost. \
             Set it to 2."
        ));
    }
    risks
}

/// What is lost if Kafka deletes a topic's old records, if its settings allow that and the topic holds state.
pub fn expiry_risk(topic: Topic, name: &str, settings: &TopicSettings) -> Option<String> {
    let policy = settings.get("cleanup.policy").filter(|policy| topic.is_state() && policy.contains("delete"))?;
    let loss = match topic {
        Topic::Resolved => "a refusal can age out, and a rebuilt replica would then allow what it forbade",
        Topic::Ledger => "a decision can age out, and then be taken twice or never be revoked",
        _ => "a rollback can age out, which switches its matcher back on",
    };
    let expires = ["retention.ms", "retention.bytes"].iter().any(|limit| settings.get(limit) != Some("-1"));
    expires.then(|| {
        format!("{name} has cleanup.policy={policy}: {loss}. Nothing is decided until you set cleanup.policy=compact.")
    })
}

/// Why the control topic can't tell an instance that its clock is wrong, if it can't.
fn clock_risk(name: &str, settings: &TopicSettings) -> Option<String> {
    (settings.get("message.timestamp.type") == Some("CreateTime")).then(|| {
        format!(
            "{name} keeps its writers' timestamps: an instance can't check its clock, and on a wrong one it could misdate \
             grants or fail to revoke them. Set message.timestamp.type=LogAppendTime."
        )
    })
}

/// Why the brokers seem older than Kafka 2.5, if they do. librdkafka tells nothing else of their version.
pub fn old_broker_risk(name: &str, settings: &TopicSettings) -> Option<String> {
    let format = settings.get("message.format.version")?;
    let mut numbers = format.split(['.', '-']).map_while(|number| number.parse::<u32>().ok());
    ((numbers.next()?, numbers.next()?) < (2, 5)).then(|| {
        format!(
            "{name} has message.format.version={format}: a broker older than Kafka 2.5 lets an instance commit after \
             it has lost its partitions, which can double a decision. Upgrade, or if the brokers are newer, set it to 2.5."
        )
    })
}
