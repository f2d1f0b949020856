//! Sealed cookies. Any replica can read them, and a restart loses none.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::http::HeaderMap;
use axum::http::header::SET_COOKIE;
use axum::response::IntoResponse;
use axum_extra::extract::cookie::{Cookie, Key, PrivateCookieJar};
use precedent::contract::{Address, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512};

use crate::apps::web::session::Session;
use crate::infra::clock::now;
use crate::infra::config::ReviewConfig;

pub const SESSION: &str = "session";
/// The spelling that a person has chosen to act under. It counts only if it is one of theirs.
pub const SPELLING: &str = "spelling";

const NEWS: &str = "news";
const NEWS_LASTS: Duration = Duration::from_secs(120);
const LEAST_SECRET_CHARS: usize = 32;

/// What the session cookie holds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Held {
    Session(Session),
    /// The last person at this browser signed out.
    SignedOut,
}

pub struct Cookies {
    key: Key,
    is_https: bool,
}

impl Cookies {
    pub fn new(config: &ReviewConfig, is_https: bool) -> Result<Self> {
        let advice = "set `session_secret` in [review] to the output of `openssl rand -base64 32`";
        let secret = config.session_secret.as_ref().context(advice)?.reveal().map_err(anyhow::Error::msg)?;
        ensure!(secret.len() >= LEAST_SECRET_CHARS, "the session secret is too short; {advice}");
        Ok(Self { key: Key::from(&Sha512::digest(secret)), is_https })
    }

    pub fn jar(&self, headers: &HeaderMap) -> PrivateCookieJar {
        PrivateCookieJar::from_headers(headers, self.key.clone())
    }

    /// The end is sealed in with the value, since a browser's own expiry is the holder's to ignore.
    pub fn put(
        &self,
        jar: PrivateCookieJar,
        name: &str,
        value: impl Serialize,
        lifetime: Duration,
    ) -> PrivateCookieJar {
        let mut cookie = self.blank(name);
        cookie.set_value(serde_json::json!([now().plus(lifetime), value]).to_string());
        cookie.set_max_age(lifetime.try_into().ok());
        jar.add(cookie)
    }

    pub fn get<T: DeserializeOwned>(&self, jar: &PrivateCookieJar, name: &str) -> Option<T> {
        let (end, value): (Timestamp, T) = serde_json::from_str(jar.get(self.blank(name).name())?.value()).ok()?;
        (now() < end).then_some(value)
    }

    /// Text for a URL that only this site could have written, and that is good for a short while.
    pub fn seal(&self, person: &Address, text: &str) -> String {
        let jar = self.put(self.jar(&HeaderMap::new()), NEWS, (person, text), NEWS_LASTS).into_response();
        let header = jar.headers().get(SET_COOKIE).and_then(|it| Cookie::parse_encoded(it.to_str().ok()?).ok());
        header.map(|cookie| cookie.value().to_owned()).unwrap_or_default()
    }

    pub fn unseal(&self, person: &Address, sealed: &str) -> Option<String> {
        let mut cookie = self.blank(NEWS);
        cookie.set_value(sealed.to_owned());
        let (end, (to, text)): (Timestamp, (Address, String)) =
            serde_json::from_str(self.jar(&HeaderMap::new()).decrypt(cookie)?.value()).ok()?;
        (now() < end && to == *person).then_some(text)
    }

    pub fn session(&self, jar: &PrivateCookieJar) -> Option<Held> {
        self.get(jar, SESSION)
    }

    pub fn remove(&self, jar: PrivateCookieJar, name: &str) -> PrivateCookieJar {
        jar.remove(self.blank(name))
    }

    /// Under `__Host-`, a neighbouring site can't plant a session of its own choosing.
    fn blank(&self, name: &str) -> Cookie<'static> {
        let name = format!("{}precedent-{name}", if self.is_https { "__Host-" } else { "" });
        let cookie = Cookie::build((name, "")).path("/").http_only(true).secure(self.is_https);
        cookie.same_site(axum_extra::extract::cookie::SameSite::Lax).build()
    }
}
