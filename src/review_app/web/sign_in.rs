//! Signing in and out.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::Form;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::PrivateCookieJar;

use super::oidc::{Attempt, Provider};
use super::session::SESSION;
use super::{Site, SiteState};
use crate::config::ReviewConfig;
use crate::contract::Address;
use crate::review_app::form::FormFields;
use crate::review_app::pages::notices;

const TIME_TO_SIGN_IN: Duration = Duration::from_secs(600);

/// How people say who they are.
pub enum SignIn {
    Provider(Box<Provider>),
    /// They pick one of these. No setting leads here: only the demo does, with its own broker.
    Samples(&'static [SampleReviewer]),
}

pub struct SampleReviewer {
    pub user_id: &'static str,
    pub about: &'static str,
}

impl SignIn {
    /// Through the provider that the config names.
    pub fn with_provider(config: &ReviewConfig) -> Result<Self> {
        Ok(Self::Provider(Provider::discover(config)?.into()))
    }
}

pub(super) async fn begin(State(site): SiteState, headers: HeaderMap, Query(query): Query<FormFields>) -> Response {
    match &site.sign_in {
        SignIn::Samples(samples) => notices::samples(samples, query.get("next")).alone(),
        SignIn::Provider(provider) => {
            let ((url, attempt), jar) = (provider.begin(), site.cookies.jar(&headers));
            let name = attempt_cookie(&attempt.state);
            let jar = site.cookies.put(jar, &name, (attempt, query.get("next")), TIME_TO_SIGN_IN);
            (jar, Redirect::to(&url)).into_response()
        }
    }
}

pub(super) async fn finish(State(site): SiteState, headers: HeaderMap, Query(query): Query<FormFields>) -> Response {
    let (jar, name) = (site.cookies.jar(&headers), attempt_cookie(query.get("state")));
    let (attempt, shared) = (site.cookies.get::<(Attempt, String)>(&jar, &name), Arc::clone(&site));
    let asked = tokio::task::spawn_blocking(move || {
        let (attempt, next) = attempt.context("it was not begun in this browser, or took over ten minutes")?;
        match &shared.sign_in {
            _ if !query.get("error").is_empty() => bail!("the provider said {:.80}", query.get("error")),
            SignIn::Provider(provider) => Ok((provider.finish(attempt, query.get("code"))?, next)),
            SignIn::Samples(_) => bail!("there is no provider"),
        }
    });
    match asked.await.map_err(anyhow::Error::from).flatten() {
        Ok((person, next)) => admit(&site, site.cookies.remove(jar, &name), &person, &next),
        Err(error) => {
            tracing::warn!("a sign-in failed: {:?}", format!("{error:#}"));
            notices::sign_in_failed().alone()
        }
    }
}

pub(super) async fn pick_sample(
    State(site): SiteState,
    headers: HeaderMap,
    Form(fields): Form<FormFields>,
) -> Response {
    let samples = if let SignIn::Samples(samples) = site.sign_in { samples } else { &[] };
    match samples.iter().find(|it| it.user_id == fields.get("user")).and_then(|it| it.user_id.parse().ok()) {
        Some(id) => admit(&site, site.cookies.jar(&headers), &Address::Human(id), fields.get("next")),
        None => notices::not_found().alone(),
    }
}

pub(super) async fn sign_out(State(site): SiteState, headers: HeaderMap) -> impl IntoResponse {
    (site.cookies.remove(site.cookies.jar(&headers), SESSION), Redirect::to("/signed-out"))
}

/// Each attempt has a cookie of its own, so that several tabs can sign in at once. Finding it checks `state`.
fn attempt_cookie(state: &str) -> String {
    format!("attempt-{state}")
}

fn admit(site: &Site, jar: PrivateCookieJar, person: &Address, next: &str) -> Response {
    tracing::info!(person = ?person.to_string(), "signed in");
    let jar = site.cookies.put(jar, SESSION, person, site.app.config.review.session_lifetime);
    // A link must not be able to send them on to another site.
    let next = site.url.join(next).ok().filter(|next| next.origin() == site.url.origin());
    (jar, Redirect::to(next.as_ref().unwrap_or(&site.url).as_str())).into_response()
}
