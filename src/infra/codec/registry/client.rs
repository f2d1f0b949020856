//! Requests to a schema registry: their credentials, and what each status means for the caller.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode, header};

use super::http::{agent, basic, tls};
use super::oauth::Tokens;
use crate::infra::codec::RegistryConfig;
use crate::infra::fault::{Fault, Stall};
use crate::infra::terminal::printable;

const CONTENT_TYPE: &str = "application/vnd.schemaregistry.v1+json";

pub(super) enum RegistryReply<T> {
    Found(T),
    /// The registry has no such subject, version or schema.
    Missing,
    /// The schema that was sent is invalid or incompatible.
    Refused(String),
    /// A 403, and the wait that it usually means.
    Forbidden(Fault),
    /// A 404 that is not in the registry's own words, and the wait that it usually means.
    NoSuchPath(Fault),
}

impl<T> RegistryReply<T> {
    /// Fails if the reply may be about our credentials or the URL, and not about what was asked for.
    pub fn unless_access_failed(self) -> Result<Self, Fault> {
        match self {
            Self::Forbidden(fault) | Self::NoSuchPath(fault) => Err(fault),
            reply => Ok(reply),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Complaint {
    error_code: u32,
    message: String,
}

pub(super) struct Client {
    agent: ureq::Agent,
    url: String,
    config: RegistryConfig,
    tokens: Option<Tokens>,
}

impl Client {
    /// `None` if no registry is configured.
    pub fn new(config: &RegistryConfig) -> Result<Option<Self>, Fault> {
        let Some(url) = &config.url else { return Ok(None) };
        let unusable = |why| Fault::Stop(format!("[wire.registry]: {why}"));
        if (config.ca_file.is_some() || config.certificate_file.is_some()) && !url.0.starts_with("https:") {
            return Err(unusable("certificates have no effect until the url starts with https://".into()));
        }
        let identity = match (&config.certificate_file, &config.key_file) {
            (Some(chain), Some(key)) => Some((&**chain, &**key)),
            (None, None) => None,
            _ => return Err(unusable("certificate_file and key_file go together".into())),
        };
        let agent = agent(tls(config.ca_file.as_deref(), identity).map_err(unusable)?);
        let tokens = config.oauth.as_ref().map(Tokens::new).transpose().map_err(unusable)?;
        headers(config, None).map_err(unusable)?;
        Ok(Some(Self { agent, url: url.0.clone(), config: config.clone(), tokens }))
    }

    /// A GET, or a POST of `body`.
    pub fn call<T: DeserializeOwned>(&self, path: &str, body: Option<&str>) -> Result<RegistryReply<T>, Fault> {
        let wait = |why: &dyn std::fmt::Display| {
            Stall::Registry.because(printable(&format!("the schema registry at {}: {why}", self.url)))
        };
        let mut request = Request::builder().uri(format!("{}{path}", self.url));
        request = request.header(header::ACCEPT, format!("{CONTENT_TYPE}, application/json"));
        // Read for each request, so that a rotated secret needs no restart.
        for (name, value) in &headers(&self.config, self.tokens.as_ref()).map_err(|why| wait(&why))? {
            request = request.header(name, value);
        }
        let response = match body {
            None => request.body(()).map(|request| self.agent.run(request)),
            Some(body) => request
                .method("POST")
                .header(header::CONTENT_TYPE, CONTENT_TYPE)
                .body(body)
                .map(|it| self.agent.run(it)),
        };
        let mut response = response.map_err(|error| wait(&error))?.map_err(|error| wait(&error))?;
        let text = response.body_mut().read_to_vec().map_err(|error| wait(&error))?;

        let complaint = || serde_json::from_slice::<Complaint>(&text).unwrap_or_default();
        match response.status() {
            StatusCode::OK => serde_json::from_slice(&text)
                .map(RegistryReply::Found)
                .map_err(|_| wait(&format!("its answer to {path} is not a registry's; check the URL"))),
            StatusCode::NOT_FOUND if (40401..=40403).contains(&complaint().error_code) => Ok(RegistryReply::Missing),
            status @ StatusCode::NOT_FOUND => Ok(RegistryReply::NoSuchPath(wait(&format!("{status} for {path}")))),
            StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY if body.is_some() => {
                Ok(RegistryReply::Refused(complaint().message))
            }
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                let fault =
                    wait(&format!("{status} for {path}; check the credentials in [wire.registry], and their rights"));
                if status == StatusCode::FORBIDDEN {
                    return Ok(RegistryReply::Forbidden(fault));
                }
                if let Some(tokens) = &self.tokens {
                    tokens.forget();
                }
                Err(fault)
            }
            status => Err(wait(&format!("{status} for {path}"))),
        }
    }
}

/// The credentials, and the user's own headers. Without `tokens`, OAuth's are left out.
fn headers(config: &RegistryConfig, tokens: Option<&Tokens>) -> Result<HeaderMap, String> {
    let credentials = match (&config.username, &config.password, &config.token, &config.oauth) {
        (None, None, None, None) => None,
        (Some(name), Some(password), None, None) => Some(basic(name, &password.reveal()?)),
        (None, None, Some(token), None) => Some(format!("Bearer {}", token.reveal()?)),
        (None, None, None, Some(_)) => tokens.map(Tokens::get).transpose()?.map(|token| format!("Bearer {token}")),
        _ => return Err("give a username and a password, or a token alone, or oauth alone".into()),
    };
    let own = config.headers.iter().map(|(name, value)| (&**name, value.reveal()));
    let header = |(name, value): (&str, Result<String, String>)| {
        let mut value =
            HeaderValue::try_from(value?).map_err(|_| format!("the header {name} would hold a control character"))?;
        value.set_sensitive(true);
        Ok((HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a header's name"))?, value))
    };
    own.chain(credentials.map(|it| ("authorization", Ok(it)))).map(header).collect()
}
