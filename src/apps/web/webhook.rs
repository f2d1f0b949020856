//! One announcement, signed as the Standard Webhooks specification says.

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;

use super::http::protected_url;
use super::pages::visible;
use crate::infra::codec::http_agent;
use crate::infra::config::WebhookConfig;
use crate::infra::view::KnownEscalation;

const LEAST_KEY_BYTES: usize = 24;

pub struct Webhook {
    agent: ureq::Agent,
    url: String,
    mac: Hmac<Sha256>,
}

pub struct Announcement {
    /// The same on every retry, and from every replica.
    id: String,
    body: String,
}

impl Announcement {
    /// It says whose the request is, and nothing of what is asked: a channel has more readers than an inbox.
    pub fn of(escalation: &KnownEscalation, is_reopened: bool, site: &str) -> Self {
        let (id, owner) = (escalation.id, &escalation.request().owner);
        let url = format!("{}/requests/{id}", site.trim_end_matches('/'));
        // Slack reads these three as markup, and makes no link or mention of anything between backticks.
        let name =
            visible(owner.id()).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('`', "'");
        let (kind, what) = if is_reopened { ("reopened", "is waiting again") } else { ("waiting", "is waiting") };
        let body = json!({
            "type": format!("escalation.{kind}"),
            "text": format!("A request {what} for `{name}`: {url}"),
            "unfurl_links": false,
            "data": {"escalationId": id, "owner": owner, "url": url},
        });
        Self { id: format!("{kind}-{id}"), body: body.to_string() }
    }
}

impl Webhook {
    pub fn new(config: &WebhookConfig) -> Result<Self> {
        let (url, secret) = (config.url.reveal(), config.secret.reveal());
        let (url, secret) = (url.map_err(anyhow::Error::msg)?, secret.map_err(anyhow::Error::msg)?);
        protected_url(&url).context("`url` in [review.webhook]")?;
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(&secret)).unwrap_or_default();
        ensure!(
            key.len() >= LEAST_KEY_BYTES,
            "`secret` in [review.webhook] must be at least {LEAST_KEY_BYTES} bytes in base64; \
             `openssl rand -base64 32` makes one"
        );
        let agent = http_agent(config.ca_file.as_deref()).map_err(anyhow::Error::msg)?;
        Ok(Self { agent, url, mac: Hmac::new_from_slice(&key)? })
    }

    pub fn send(&self, Announcement { id, body }: &Announcement) -> Result<()> {
        let seconds = crate::infra::clock::now().millis() / 1000;
        let signature = self.mac.clone().chain_update(format!("{id}.{seconds}.{body}")).finalize().into_bytes();
        let request = self.agent.post(&self.url).content_type("application/json");
        let request = request
            .header("webhook-id", id)
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        let hidden = |error: ureq::Error| anyhow!(error.to_string().replace(&self.url, "its url"));
        let status = request.send(body).map_err(hidden)?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }
}
