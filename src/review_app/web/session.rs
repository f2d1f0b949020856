//! Sessions. Each is a sealed cookie, so any replica can read it and a restart ends none.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, Key, PrivateCookieJar};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha512};

use super::Site;
use crate::clock::now;
use crate::config::ReviewConfig;
use crate::contract::{Address, Timestamp};
use crate::review_app::pages::{self, link};

pub const SESSION: &str = "session";

const LEAST_SECRET_CHARS: usize = 32;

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

/// Whoever is signed in. A route that takes this runs for nobody else.
pub struct Me(pub Address);

impl FromRequestParts<Arc<Site>> for Me {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Response> {
        site.cookies.get(&site.cookies.jar(&parts.headers), SESSION).map(Self).ok_or_else(|| {
            let sign_in = link("/sign-in", &[("next", parts.uri.path_and_query().map_or("/", |it| it.as_str()))]);
            match parts.method {
                Method::POST => pages::notices::session_over(&sign_in).alone(),
                _ => Redirect::to(&sign_in).into_response(),
            }
        })
    }
}
