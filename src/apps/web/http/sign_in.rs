//! Signing in and out.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::Form;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::PrivateCookieJar;
use precedent::contract::Address;
use uuid::Uuid;

use super::cookies::{Held, SESSION, SPELLING};
use super::oidc::{Attempt, Provider};
use super::{Site, SiteState};
use crate::apps::web::fields::{CallbackQuery, SignInFields};
use crate::apps::web::pages::notices::{self, SampleReviewer};
use crate::apps::web::session::Session;
use crate::infra::config::ReviewConfig;

const TIME_TO_SIGN_IN: Duration = Duration::from_secs(600);
/// Signing out of the browser waits no longer than this for Kafka.
const TIME_TO_SIGN_OUT: Duration = Duration::from_secs(5);
/// Browsers keep no cookie for longer. A sign-out must outlast the provider's own session.
const LONGEST_COOKIE: Duration = Duration::from_secs(400 * 24 * 3600);

/// The cookie of a browser that has shown the demo's key.
const HAS_KEY: &str = "demo";

/// How people say who they are.
pub enum SignIn {
    Provider(Box<Provider>),
    /// They pick one of these. No setting leads here: only the demo does, with its own broker.
    Samples {
        reviewers: &'static [SampleReviewer],
        /// Only the demo's terminal shows it, so an agent on the same machine can't answer for its owner.
        key: Uuid,
    },
}

impl SignIn {
    /// Through the provider that the config names.
    pub fn with_provider(config: &ReviewConfig) -> Result<Self> {
        Ok(Self::Provider(Provider::discover(config)?.into()))
    }
}

pub(super) async fn begin(State(site): SiteState, headers: HeaderMap, Query(query): Query<SignInFields>) -> Response {
    let jar = site.cookies.jar(&headers);
    let SignInFields { next, fresh: is_fresh, key: given, .. } = query;
    match &site.sign_in {
        SignIn::Samples { reviewers, key } if given.parse() == Ok(*key) || has_key(&site, &jar) => {
            (site.cookies.put(jar, HAS_KEY, (), LONGEST_COOKIE), notices::samples(reviewers, &next).alone())
                .into_response()
        }
        SignIn::Samples { .. } => notices::key_needed().alone(),
        SignIn::Provider(_) if !may_sign_in(&site, &jar, is_fresh) => go_on(&site, jar, &next),
        SignIn::Provider(provider) => {
            let (url, attempt) = provider.begin(is_fresh);
            let name = attempt_cookie(&attempt.state);
            // A link with a query may come from a form, and a browser lets no form lead to another site.
            let onward = if next.contains('?') { notices::on_to(&url) } else { Redirect::to(&url).into_response() };
            (site.cookies.put(jar, &name, (attempt, next), TIME_TO_SIGN_IN), onward).into_response()
        }
    }
}

pub(super) async fn finish(State(site): SiteState, headers: HeaderMap, Query(query): Query<CallbackQuery>) -> Response {
    let jar = site.cookies.jar(&headers);
    let name = attempt_cookie(&query.state);
    let attempt = site.cookies.get::<(Attempt, String)>(&jar, &name);
    let wanted = attempt.as_ref().map(|(_, next)| next.clone()).unwrap_or_default();
    let finished = tokio::task::spawn_blocking(move || {
        let (attempt, next) = attempt.context("it was not begun in this browser, or took over ten minutes")?;
        let jar = site.cookies.remove(jar, &name);
        match &site.sign_in {
            _ if !query.error.is_empty() => bail!("the provider said {:.80}", query.error),
            _ if !may_sign_in(&site, &jar, attempt.is_fresh) => Ok(go_on(&site, jar, &next)),
            SignIn::Provider(provider) => Ok(admit(&site, jar, provider.finish(attempt, &query.code)?, &next)),
            SignIn::Samples { .. } => bail!("there is no provider"),
        }
    });
    finished.await.map_err(anyhow::Error::from).flatten().unwrap_or_else(|error| {
        tracing::warn!("a sign-in failed: {:?}", format!("{error:#}"));
        notices::sign_in_failed(&wanted).alone()
    })
}

pub(super) async fn pick_sample(
    State(site): SiteState,
    headers: HeaderMap,
    Form(fields): Form<SignInFields>,
) -> Response {
    let SignIn::Samples { reviewers, .. } = site.sign_in else { return notices::not_found().alone() };
    let jar = site.cookies.jar(&headers);
    if !has_key(&site, &jar) {
        return notices::key_needed().alone();
    }
    let id = reviewers.iter().find(|it| it.user_id == fields.user).and_then(|it| it.user_id.parse().ok());
    let Some(id) = id else { return notices::not_found().alone() };
    let admit = move || admit(&site, jar, Address::Human(id), &fields.next);
    tokio::task::spawn_blocking(admit).await.unwrap_or_else(|_| notices::broken().alone())
}

pub(super) async fn choose_spelling(
    State(site): SiteState,
    headers: HeaderMap,
    Form(fields): Form<SignInFields>,
) -> Response {
    let Ok(id) = fields.user.parse() else { return notices::not_found().alone() };
    let (jar, lifetime) = (site.cookies.jar(&headers), site.app.config.review.session_lifetime);
    go_on(&site, site.cookies.put(jar, SPELLING, Address::Human(id), lifetime), "/")
}

pub(super) async fn sign_out(State(site): SiteState, headers: HeaderMap) -> Response {
    let jar = site.cookies.jar(&headers);
    let held = site.cookies.session(&jar);
    let jar = site.cookies.put(jar, SESSION, Held::SignedOut, LONGEST_COOKIE);
    if let Some(Held::Session(session)) = held {
        let person = session.person.to_string();
        if let Err(error) = end_everywhere(site, session).await {
            tracing::warn!(?person, "a sign-out was not confirmed: {error}");
            return (jar, notices::signed_out_here_only().alone()).into_response();
        }
        tracing::info!(?person, "signed out");
    }
    (jar, Redirect::to("/signed-out")).into_response()
}

pub(super) async fn signed_out(Query(query): Query<SignInFields>) -> Response {
    notices::signed_out(&query.next).alone()
}

async fn end_everywhere(site: Arc<Site>, session: Session) -> Result<()> {
    let ending = tokio::task::spawn_blocking(move || site.app.sign_out(&session));
    Ok(tokio::time::timeout(TIME_TO_SIGN_OUT, ending).await.context("Kafka did not answer in time")???)
}

fn has_key(site: &Site, jar: &PrivateCookieJar) -> bool {
    site.cookies.get::<()>(jar, HAS_KEY).is_some()
}

/// Each attempt has a cookie of its own, so that several tabs can sign in at once. Finding it checks `state`.
fn attempt_cookie(state: &str) -> String {
    format!("attempt-{state}")
}

/// The provider may sign someone in without a word. That must not replace a sign-out, or a session that one has ended.
fn may_sign_in(site: &Site, jar: &PrivateCookieJar, is_fresh: bool) -> bool {
    is_fresh || site.cookies.session(jar).is_none()
}

/// It may wait for Kafka.
fn admit(site: &Site, jar: PrivateCookieJar, person: Address, next: &str) -> Response {
    tracing::info!(person = ?person.to_string(), "signed in");
    let session = Held::Session(site.app.open_session(person));
    go_on(site, site.cookies.put(jar, SESSION, session, site.app.config.review.session_lifetime), next)
}

fn go_on(site: &Site, jar: PrivateCookieJar, next: &str) -> Response {
    // A link must not be able to send them on to another site.
    let next = site.url.join(next).ok().filter(|next| next.origin() == site.url.origin());
    (jar, Redirect::to(next.as_ref().unwrap_or(&site.url).as_str())).into_response()
}
