//! The user's librdkafka properties: how they are written, which are refused, and which are hidden.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use crate::infra::fault::Fault;
use crate::infra::secret::Secret;

/// Properties that a promise depends on, with librdkafka's aliases for them.
const RESERVED: &[&str] = &[
    "acks",
    "allow.auto.create.topics",
    "auto.commit.enable",
    "auto.offset.reset",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.idempotence",
    "enable.partition.eof",
    "isolation.level",
    "message.max.bytes",
    "offset.store.method",
    "partitioner",
    "request.required.acks",
    "test.mock.num.brokers",
    "transactional.id",
];

/// Properties that we set, and their other names.
const ALIASES: &[[&str; 2]] = &[
    ["compression.type", "compression.codec"],
    ["linger.ms", "queue.buffering.max.ms"],
    ["message.timeout.ms", "delivery.timeout.ms"],
];

const FROM_FILE: &str = ".from_file";
const FROM_ENV: &str = ".from_env";

/// The `[kafka]` section of the config file: librdkafka properties.
///
/// `NAME.from_file` and `NAME.from_env` say where to find the value of `NAME`. Secrets serialize as hidden.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "toml::Table")]
pub struct KafkaConfig {
    properties: BTreeMap<String, String>,
    /// No file or flag can set it.
    pub(super) is_embedded: bool,
}

impl KafkaConfig {
    /// For an [`EmbeddedBroker`](super::EmbeddedBroker), which can tell neither a topic's settings nor the time.
    /// Kafka's default settings and this machine's clock are taken in their place.
    pub fn embedded() -> Self {
        let mut config = Self { is_embedded: true, ..Self::default() };
        // It sits out the whole wait, even when a record arrives.
        config.set("fetch.wait.max.ms", "10");
        // It writes transaction markers with no checksum.
        config.set("check.crcs", "false");
        config
    }

    /// Sets a property, in place of any other way in which it was given.
    pub fn set(&mut self, name: &str, value: &str) {
        self.properties.retain(|other, _| property_of(other) != property_of(name));
        self.properties.insert(name.to_owned(), value.to_owned());
    }

    /// The properties, with each value fetched from its file or variable.
    pub(super) fn resolve(&self) -> Result<BTreeMap<String, String>, Fault> {
        let mut properties = BTreeMap::new();
        for (key, value) in &self.properties {
            let name = property_of(key);
            let refused = |why: &str| Fault::Stop(format!("the Kafka property {name} can't be set: {why}"));
            match name.strip_prefix("topic.").unwrap_or(name) {
                "bootstrap.servers" | "metadata.broker.list" => return Err(refused("use --brokers")),
                "group.id" => return Err(refused("use --group")),
                "group.protocol" if !value.eq_ignore_ascii_case("classic") => {
                    return Err(refused("precedent's handovers rest on the classic protocol"));
                }
                name if RESERVED.contains(&name) => return Err(refused("precedent's guarantees depend on it")),
                _ => {}
            }
            let source = match key.strip_prefix(name) {
                Some(FROM_FILE) => Secret::File { from_file: value.into() },
                Some(FROM_ENV) => Secret::Env { from_env: value.clone() },
                _ => Secret::Inline(value.clone()),
            };
            if properties.insert(name.to_owned(), source.reveal().map_err(|why| refused(&why))?).is_some() {
                return Err(refused("it is given twice"));
            }
        }
        // librdkafka would ignore the certificates and connect in the clear.
        let secures = |name: &&String| name.starts_with("ssl.") || name.starts_with("sasl.");
        match properties.keys().find(secures) {
            Some(name) if !properties.contains_key("security.protocol") => Err(Fault::Stop(format!(
                "the Kafka property {name} has no effect until security.protocol is SSL, SASL_SSL or SASL_PLAINTEXT"
            ))),
            _ => Ok(properties),
        }
    }

    fn flatten(&mut self, name: String, value: toml::Value) -> Result<(), String> {
        let text = |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let value = match value {
            toml::Value::Table(table) => {
                return table.into_iter().try_for_each(|(key, value)| self.flatten(format!("{name}.{key}"), value));
            }
            toml::Value::Array(items) => items.into_iter().map(text).collect::<Vec<_>>().join(","),
            scalar => text(scalar),
        };
        self.properties
            .insert(name.clone(), value)
            .map_or(Ok(()), |_| Err(format!("the Kafka property {name} is given twice")))
    }
}

impl TryFrom<toml::Table> for KafkaConfig {
    type Error = String;

    fn try_from(table: toml::Table) -> Result<Self, String> {
        let mut config = Self::default();
        table.into_iter().try_for_each(|(name, value)| config.flatten(name, value))?;
        Ok(config)
    }
}

impl Serialize for KafkaConfig {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let shown = self
            .properties
            .iter()
            .map(|(name, value)| (name, if may_be_secret(name) { Secret::HIDDEN } else { value }));
        serializer.collect_map(shown)
    }
}

/// Whether the user has chosen Amazon MSK's IAM. That choice is removed, as librdkafka does not know it.
pub(super) fn take_msk_choice(properties: &mut BTreeMap<String, String>) -> Result<bool, Fault> {
    const METHOD: &str = "sasl.oauthbearer.method";
    let is = |name: &str, value: &str| properties.get(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
    if is(METHOD, "aws-msk-iam") {
        properties.remove(METHOD);
        return Ok(true);
    }
    let needs_tokens = is("sasl.mechanism", "OAUTHBEARER") || is("sasl.mechanisms", "OAUTHBEARER");
    if needs_tokens && !is(METHOD, "oidc") && !is("enable.sasl.oauthbearer.unsecure.jwt", "true") {
        return Err(Fault::Stop(format!("OAUTHBEARER needs the Kafka property {METHOD}: oidc or aws-msk-iam")));
    }
    Ok(false)
}

/// Whether the user's name `theirs` means the property `ours`.
pub(super) fn is_same_property(ours: &str, theirs: &str) -> bool {
    [Some(theirs), theirs.strip_prefix("topic.")]
        .into_iter()
        .flatten()
        .any(|it| it == ours || ALIASES.contains(&[ours, it]))
}

fn property_of(key: &str) -> &str {
    key.strip_suffix(FROM_FILE).or_else(|| key.strip_suffix(FROM_ENV)).unwrap_or(key)
}

/// Security settings count as secret unless known not to be, so that a misspelt one is hidden too.
pub(super) fn may_be_secret(name: &str) -> bool {
    const GUARDED: [&str; 7] = ["sasl", "ssl", "pass", "secret", "token", "key", "auth"];
    const HARMLESS: [&str; 11] = [
        FROM_FILE,
        FROM_ENV,
        ".algorithm",
        ".client.id",
        ".location",
        ".mechanism",
        ".mechanisms",
        ".method",
        ".scope",
        ".username",
        ".verification",
    ];
    let name = name.to_lowercase();
    GUARDED.iter().any(|word| name.contains(word)) && !HARMLESS.iter().any(|ending| name.ends_with(ending))
}
