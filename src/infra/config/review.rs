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
    pub webhook: Option<WebhookConfig>,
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
    /// The signing key: `whsec_` and base64.
    pub secret: Secret,
    /// How long the machine has to decide a request before a human is told of it.
    #[serde(default = "ten_seconds", with = "humantime_serde")]
    pub after: Duration,
    pub ca_file: Option<PathBuf>,
}

fn ten_seconds() -> Duration {
    Duration::from_secs(10)
}
