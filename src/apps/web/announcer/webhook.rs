//! One delivery, signed as the Standard Webhooks specification says.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use jiff::fmt::rfc2822::DateTimeParser;
use precedent::contract::Timestamp;
use sha2::Sha256;
use ureq::http::{Response, StatusCode, Uri};

use super::announcement::Announcement;
use crate::apps::web::http::protected_url;
use crate::infra::clock::now;
use crate::infra::codec::http_agent;
use crate::infra::config::{WebhookConfig, WebhookFormat};

const LEAST_KEY_BYTES: usize = 24;
/// The specification advises 15 to 30 seconds.
const TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub struct Webhook {
    /// Its section of the config. The URL is a secret, so logs and metrics have this.
    pub name: String,
    pub config: WebhookConfig,
    agent: ureq::Agent,
    /// Where the review page is.
    site: String,
}

pub struct Failure {
    pub cause: String,
    /// Whether the receiver says that this message or this URL is wrong, and not that it is busy or broken.
    pub is_refusal: bool,
    pub retry_after: Option<Duration>,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self { cause: format!("{error:#}"), is_refusal: false, retry_after: None }
    }
}

impl Webhook {
    pub fn new(name: String, config: &WebhookConfig, site: &str) -> Result<Self> {
        let agent = http_agent(config.ca_file.as_deref()).map_err(anyhow::Error::msg)?;
        let webhook = Self { name, config: config.clone(), agent, site: site.into() };
        webhook.url()?;
        webhook.keys()?;
        Ok(webhook)
    }

    /// It reads the URL and the keys each time, so that either can be replaced without a restart.
    pub fn send(&self, announcement: &Announcement) -> Result<(), Failure> {
        let (url, id, seconds) = (self.url()?, announcement.id(), now().millis() / 1000);
        let body = announcement.body(self.config.format, &self.site).to_string();
        let sign = |key: Hmac<Sha256>| key.chain_update(format!("{id}.{seconds}.{body}")).finalize().into_bytes();
        let signatures = self.keys()?.into_iter().map(|key| format!("v1,{}", BASE64_STANDARD.encode(sign(key))));
        let signatures = Vec::from_iter(signatures).join(" ");

        let mut request = self.agent.post(&url).config().timeout_global(Some(TIMEOUT)).build();
        request =
            request.content_type("application/json").header("webhook-id", &id).header("webhook-timestamp", seconds);
        if !signatures.is_empty() {
            request = request.header("webhook-signature", signatures);
        }
        let hidden = |error: ureq::Error| anyhow!(error.to_string().replace(&url.to_string(), "its url"));
        check(&request.send(&body).map_err(hidden)?, now())
    }

    fn url(&self) -> Result<Uri> {
        let url = protected_url(&self.config.url.reveal().map_err(anyhow::Error::msg)?).context("`url`")?;
        url.as_str().parse().context("`url`")
    }

    fn keys(&self) -> Result<Vec<Hmac<Sha256>>> {
        let Some(secret) = &self.config.secret else {
            // Slack and Teams check no signature.
            ensure!(self.config.format != WebhookFormat::Plain, "a plain webhook needs a `secret`");
            return Ok(Vec::new());
        };
        let secret = secret.reveal().map_err(anyhow::Error::msg)?;
        let decode = |key: &str| BASE64_STANDARD.decode(key.strip_prefix("whsec_").unwrap_or(key)).unwrap_or_default();
        let keys = Vec::from_iter(secret.split_whitespace().map(decode));
        ensure!(
            !keys.is_empty() && keys.iter().all(|key| key.len() >= LEAST_KEY_BYTES),
            "each key in `secret` must be at least {LEAST_KEY_BYTES} bytes in base64; `openssl rand -base64 32` makes one"
        );
        keys.iter().map(|key| Ok(Hmac::new_from_slice(key)?)).collect()
    }
}

fn check<B>(response: &Response<B>, now: Timestamp) -> Result<(), Failure> {
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let retry_after = response.headers().get("retry-after").and_then(|value| wait_of(value.to_str().ok()?, now));
    let is_busy = matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    Err(Failure {
        cause: format!("it answered {status}"),
        is_refusal: !is_busy && !status.is_server_error(),
        retry_after: retry_after.map(|wait| wait.min(LONGEST_RETRY_AFTER)),
    })
}

/// `Retry-After` is a number of seconds, or a date.
fn wait_of(retry_after: &str, now: Timestamp) -> Option<Duration> {
    retry_after.parse().map(Duration::from_secs).ok().or_else(|| {
        let until = DateTimeParser::new().parse_timestamp(retry_after).ok()?;
        Some(Duration::from_millis((until.as_millisecond() - now.millis()).try_into().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_says_whether_and_when_to_try_again() {
        let read = |status: u16, retry_after: &str| {
            let response = Response::builder().status(status).header("Retry-After", retry_after).body(()).unwrap();
            let failure = check(&response, "2026-10-03T12:00:00Z".parse().unwrap()).err();
            failure.map(|it| (it.is_refusal, it.retry_after.map(|wait| wait.as_secs())))
        };
        assert_eq!(read(202, ""), None);
        assert_eq!([301, 400, 403, 404, 410].map(|status| read(status, "")), [Some((true, None)); 5]);
        assert_eq!([408, 429, 500].map(|status| read(status, "soon")), [Some((false, None)); 3]);
        assert_eq!(read(429, "30"), Some((false, Some(30))));
        assert_eq!(read(503, "Sat, 03 Oct 2026 12:01:30 GMT"), Some((false, Some(90))));
        assert_eq!(read(503, "Sat, 03 Oct 2026 11:00:00 GMT"), Some((false, None)));
        assert_eq!(read(429, "18446744073709551615"), Some((false, Some(3600))));
    }
}
