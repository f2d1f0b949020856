//! Access tokens for the registry, by OAuth's client credentials grant.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::http::header;

use super::http::{basic, http_agent};
use crate::infra::codec::config::OAuthConfig;

/// For an issuer that does not say.
const USUAL_LIFETIME_SECONDS: u32 = 300;

pub(super) struct Tokens {
    agent: ureq::Agent,
    config: OAuthConfig,
    /// With when to replace it.
    current: Mutex<Option<(String, Instant)>>,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    /// A number, which some issuers put in quotes.
    #[serde(default)]
    expires_in: serde_json::Value,
}

impl Tokens {
    pub fn new(config: &OAuthConfig) -> Result<Self, String> {
        config.client_secret.reveal()?;
        let agent = http_agent(config.ca_file.as_deref())?;
        Ok(Self { agent, config: config.clone(), current: Mutex::default() })
    }

    pub fn get(&self) -> Result<String, String> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((token, _)) = current.as_ref().filter(|(_, renew_at)| Instant::now() < *renew_at) {
            return Ok(token.clone());
        }
        let Issued { access_token, expires_in } =
            self.fetch().map_err(|why| format!("no token from {}: {why}", self.config.token_url.0))?;
        let seconds = expires_in.to_string().trim_matches('"').parse().unwrap_or(USUAL_LIFETIME_SECONDS);
        *current = Some((access_token.clone(), Instant::now() + Duration::from_secs(seconds.into()) * 4 / 5));
        Ok(access_token)
    }

    /// Drops a token that the registry has refused.
    pub fn forget(&self) {
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn fetch(&self) -> Result<Issued, String> {
        let OAuthConfig { token_url, client_id, client_secret, scope, .. } = &self.config;
        // RFC 6749 has the id and the secret form-encoded inside the header.
        let encoded = |text: &str| {
            utf8_percent_encode(text, const { &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~') })
                .to_string()
        };
        let credentials = basic(&encoded(client_id), &encoded(&client_secret.reveal()?));
        let form = [("grant_type", "client_credentials")].into_iter().chain(scope.as_deref().map(|it| ("scope", it)));
        let request = self.agent.post(&token_url.0).header(header::AUTHORIZATION, credentials);
        let mut response = request.send_form(form).map_err(|error| error.to_string())?;
        if !response.status().is_success() {
            return Err(format!("{}; check [wire.registry.oauth]", response.status()));
        }
        let body = response.body_mut().read_to_vec().map_err(|error| error.to_string())?;
        serde_json::from_slice(&body).map_err(|_| "its answer holds no access_token".into())
    }
}
