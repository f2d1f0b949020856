//! The `[review]` section: the settings of `precedent review`.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use precedent::contract::Address;
use serde::{Deserialize, Serialize};

use crate::infra::secret::Secret;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewConfig {
    pub listen: SocketAddr,
    /// Where people reach them.
    pub url: Option<String>,
    /// Seals the session cookies. Every replica needs the same.
    pub session_secret: Option<Secret>,
    #[serde(with = "humantime_serde")]
    pub session_lifetime: Duration,
    /// The private key that vouches for signed-in people.
    pub key: Option<PathBuf>,
    /// Whether an approval asks the service for the agent's grant.
    pub issue_grants: bool,
    /// The user ids of those who may roll matchers back.
    pub operators: Vec<String>,
    pub oidc: Option<OidcConfig>,
    /// For every owner whom none of `webhooks` lists.
    pub webhook: Option<WebhookConfig>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub webhooks: BTreeMap<String, WebhookConfig>,
}

impl ReviewConfig {
    pub fn is_operator(&self, person: &Address) -> bool {
        matches!(person, Address::Human(id) if self.operators.iter().any(|operator| **operator == **id))
    }
}

impl Default for ReviewConfig {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            url: None,
            session_secret: None,
            session_lifetime: Duration::from_secs(8 * 3600),
            key: None,
            issue_grants: true,
            operators: Vec::new(),
            oidc: None,
            webhook: None,
            webhooks: BTreeMap::new(),
        }
    }
}

/// The OpenID Connect provider that signs people in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcConfig {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    #[serde(default)]
    pub client_auth: ClientAuth,
    /// The claim that holds a person's `userId`. It has no default, since it decides who is who.
    pub claim: String,
    /// A person signs in only if each of these claims has one of its values.
    #[serde(default)]
    pub required_claims: BTreeMap<String, Vec<String>>,
    /// Asked for besides `openid`, and those that well-known claims need.
    #[serde(default)]
    pub scopes: Vec<String>,
    pub ca_file: Option<PathBuf>,
}

/// How the client's secret is sent. A provider may take only the way that the client was registered with.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    #[default]
    ClientSecretBasic,
    ClientSecretPost,
}

/// Where waiting requests are announced.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    /// A secret, since Slack's lets anyone post.
    pub url: Secret,
    /// The signing keys, with white space between them. Each is base64, and may start with `whsec_`.
    pub secret: Option<Secret>,
    #[serde(default)]
    pub format: WebhookFormat,
    /// Whose requests it hears of, each as `KIND:ID`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<String>,
    /// How long the machine has to decide a request before a human is told of it.
    #[serde(default = "ten_seconds", with = "humantime_serde")]
    pub after: Duration,
    /// How long after its announcement a request that still waits gets its one reminder.
    #[serde(default, with = "humantime_serde")]
    pub remind_after: Option<Duration>,
    /// Whether to say that a request was answered or ran out. A receiver that ignores `type` would be misled.
    #[serde(default)]
    pub announce_ends: bool,
    /// The least time from one delivery's start to the next.
    #[serde(default = "one_second", with = "humantime_serde")]
    pub interval: Duration,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WebhookFormat {
    #[default]
    Plain,
    Slack,
    Teams,
}

fn one_second() -> Duration {
    Duration::from_secs(1)
}

fn ten_seconds() -> Duration {
    Duration::from_secs(10)
}
