//! One request to the gate, and its reply.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use url::Url;

use super::settings::CallerSettings;
use crate::infra::codec::http_agent;
use crate::infra::loopback::{is_on_loopback, is_protected};

const MAX_REPLY_BYTES: u64 = 1 << 20;

pub struct GateClient {
    http: ureq::Agent,
    calls_url: Url,
    token: String,
}

#[derive(Deserialize)]
pub(super) struct Reply {
    pub outcome: Outcome,
    #[serde(default)]
    pub reason: String,
    pub url: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome {
    Allowed,
    Pending,
    Denied,
}

impl GateClient {
    pub fn new(settings: &CallerSettings) -> Result<Self> {
        let gate = settings.gate.as_deref().context("no gate is named; give --gate or PRECEDENT_GATE")?;
        let calls_url = Url::parse(&format!("{}/v1/calls", gate.trim().trim_end_matches('/')))
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()) && url.path().ends_with("/v1/calls"))
            .context("the gate's address must be like https://gate.example.com")?;
        let http = http_agent(settings.ca_file.as_deref()).map_err(anyhow::Error::msg)?;
        let gate = Self { http, calls_url, token: settings.token()? };
        ensure!(
            is_protected(&gate.calls_url) || settings.plain_http,
            "{} is plain HTTP, so others can read the token and forge replies; \
             use HTTPS, or give --plain-http if the network keeps it private",
            gate.origin()
        );
        Ok(gate)
    }

    /// The scheme, host and port.
    pub fn origin(&self) -> String {
        self.calls_url.origin().ascii_serialization()
    }

    /// Makes a call with no question. The gate looks at the token first, and then neither asks anybody nor records it.
    pub fn check_token(&self, within: Duration) -> Result<()> {
        match self.post(br#"{"questions": []}"#, within)? {
            (400, reply) if reply.reason.starts_with("$.questions") => Ok(()),
            (400, _) => bail!("this is a platform's token; add the agent without --platform"),
            (_, reply) => bail!("{} says: {}", self.origin(), reply.reason),
        }
    }

    pub(super) fn call(&self, body: &[u8], within: Duration) -> Result<Reply> {
        let (status, reply) = self.post(body, within)?;
        ensure!(status == 200 || reply.outcome == Outcome::Denied, "{} replied with status {status}", self.origin());
        Ok(reply)
    }

    fn post(&self, body: &[u8], within: Duration) -> Result<(u16, Reply)> {
        let mut request = self.http.post(self.calls_url.as_str()).config().timeout_global(Some(within));
        if is_on_loopback(&self.calls_url) {
            request = request.proxy(None);
        }
        let request = request.build().content_type("application/json");
        let no_reply = |error: ureq::Error| anyhow!("no reply from {}: {error}", self.origin());
        let response = request.header("authorization", format!("Bearer {}", self.token)).send(body);
        let mut response = response.map_err(no_reply)?;
        let status = response.status().as_u16();
        let bytes = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(no_reply)?;
        let reply = serde_json::from_slice(&bytes).ok().filter(|_| bytes.trim_ascii_start().starts_with(b"{"));
        Ok((
            status,
            reply.with_context(|| format!("{} replied with status {status}, and not as a gate does", self.origin()))?,
        ))
    }
}
