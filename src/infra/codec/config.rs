//! The `[wire]` section of the config file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::infra::secret::Secret;

/// How each topic is written. Reading needs no setting, because every record's framing says what it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WireConfig {
    /// What the gate writes, and for hosts the schema that `precedent schemas register` registers.
    pub requested: Encoding,
    /// What `precedent match` writes, and the schema that `precedent schemas register` registers for other matchers.
    pub proposals: Encoding,
    /// What `precedent answer` writes.
    pub resolved: Encoding,
    pub commands: Encoding,
    pub audit: Encoding,
    pub verdicts: Encoding,
    pub uses: Encoding,
    /// `.avsc` files of the schemas, besides ours, that hosts write single-object Avro with.
    pub writer_schemas: Vec<PathBuf>,
    pub registry: RegistryConfig,
}

impl WireConfig {
    /// Applies `ENCODING` to every topic, or `TOPIC=ENCODING` to one.
    pub fn choose(&mut self, choice: &str) -> Result<(), String> {
        let (topic, name) = choice.split_once('=').map_or((None, choice), |(topic, name)| (Some(topic), name));
        let unknown = |_| format!("{name:?} is not an encoding: use json, json-schema, avro or avro-single-object");
        let encoding = name.parse().map_err(unknown)?;
        let Self { requested, proposals, resolved, commands, audit, verdicts, uses, .. } = self;
        let chosen = match topic {
            None => vec![requested, proposals, resolved, commands, audit, verdicts, uses],
            Some("requested") => vec![requested],
            Some("proposals") => vec![proposals],
            Some("resolved") => vec![resolved],
            Some("commands") => vec![commands],
            Some("audit") => vec![audit],
            Some("verdicts") => vec![verdicts],
            Some("uses") => vec![uses],
            Some(other) => {
                return Err(format!(
                    "{other:?} is not requested, proposals, resolved, commands, audit, verdicts or uses"
                ));
            }
        };
        chosen.into_iter().for_each(|setting| *setting = encoding);
        Ok(())
    }
}

/// The bytes of a record's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Encoding {
    /// Plain JSON.
    #[default]
    Json,
    /// JSON, with the id of its JSON Schema in the registry.
    JsonSchema,
    /// Avro, with the id of its schema in the registry.
    Avro,
    /// Avro, with its schema's fingerprint. It needs no registry.
    AvroSingleObject,
}

impl Encoding {
    pub(super) fn needs_registry(self) -> bool {
        matches!(self, Self::JsonSchema | Self::Avro)
    }
}

/// The `[wire.registry]` section: a registry that speaks Confluent's API.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegistryConfig {
    /// Where it is. Without this, no registry is used.
    pub url: Option<RegistryUrl>,
    /// For basic authentication.
    pub username: Option<String>,
    /// For basic authentication.
    pub password: Option<Secret>,
    pub token: Option<Secret>,
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Our PEM certificate chain, for mutual TLS.
    pub certificate_file: Option<PathBuf>,
    /// Its PEM private key.
    pub key_file: Option<PathBuf>,
    /// Whether to register a schema that is missing from its subject, rather than wait for it.
    pub auto_register: bool,
    /// Whether to write the schema's id in a header, rather than before the value.
    pub id_in_header: bool,
    pub oauth: Option<OAuthConfig>,
    /// More headers for each request.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Secret>,
}

/// The `[wire.registry.oauth]` section: OAuth's client credentials grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuthConfig {
    pub token_url: RegistryUrl,
    pub client_id: String,
    pub client_secret: Secret,
    pub scope: Option<String>,
    /// PEM certificates to trust for the issuer, in place of the system's.
    pub ca_file: Option<PathBuf>,
}

impl Default for RegistryConfig {
    fn default() -> Self {
        Self {
            url: None,
            username: None,
            password: None,
            token: None,
            ca_file: None,
            certificate_file: None,
            key_file: None,
            auto_register: true,
            id_in_header: false,
            oauth: None,
            headers: BTreeMap::new(),
        }
    }
}

/// An HTTP or HTTPS URL that holds no credentials, and so may be printed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RegistryUrl(pub(super) String);

impl TryFrom<String> for RegistryUrl {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        if url.contains(['@', '?']) {
            return Err("the registry's URL may not hold credentials or a query; set username and password, or token");
        }
        match url.parse::<ureq::http::Uri>() {
            Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) && !url.contains(',') => {
                Ok(Self(url.trim_end_matches('/').to_owned()))
            }
            _ => Err("the registry's URL must be one address that starts with https:// or http://"),
        }
    }
}

/// The names of the topics that hold public records, from which subjects and event sources derive.
#[derive(Clone, Copy)]
pub struct PublicTopics<'a> {
    pub requested: &'a str,
    pub proposals: &'a str,
    pub resolved: &'a str,
    pub commands: &'a str,
    pub audit: &'a str,
    pub uses: &'a str,
    pub verdicts: Option<&'a str>,
}
