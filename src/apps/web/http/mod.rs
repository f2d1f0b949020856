//! The routes, and what guards every one of them.

mod agents;
mod claims;
mod cookies;
mod oidc;
mod requests;
mod routes;
mod sign_in;
mod visitor;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use cookies::Cookies;
pub(super) use oidc::Provider;
use openidconnect::url::Url;
pub use sign_in::SignIn;
use tokio::sync::Semaphore;
use tower_http::csrf::{CsrfLayer, ProtectionError};
use tower_http::set_header::SetResponseHeaderLayer;

use super::{ReviewApp, pages, topics};
use crate::infra::config::ReviewConfig;
use crate::infra::loopback::is_protected;
use crate::infra::view::{Behind, Delay};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Room for every action of the largest request to be ticked.
const MOST_FORM_BYTES: usize = 1 << 20;

/// A page takes memory for all that waits, so the rest queue.
const MOST_DRAWN_AT_ONCE: usize = 8;

/// A form that has not arrived by then is given up, with its connection.
const TIME_TO_SEND_FORM: Duration = Duration::from_secs(60);

struct Site {
    app: Arc<ReviewApp>,
    url: Url,
    cookies: Cookies,
    sign_in: SignIn,
    /// One for each page that is being drawn. An act takes none, so that no crowd of readers holds it up.
    drawing: Arc<Semaphore>,
}

type SiteState = State<Arc<Site>>;

pub(super) fn routes(app: Arc<ReviewApp>, sign_in: SignIn) -> Result<Router> {
    let url = site_url(&app.config.review)?;
    let csrf = CsrfLayer::new().add_trusted_origin(url.origin().ascii_serialization())?;
    let is_https = url.scheme() == "https";
    let (cookies, drawing) = (Cookies::new(&app.config.review, is_https)?, Semaphore::new(MOST_DRAWN_AT_ONCE).into());
    let site = Arc::new(Site { cookies, app, url, sign_in, drawing });
    let asset = |kind: &'static str, text: &'static str| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    let mut router = Router::new()
        .route("/", get(routes::inbox))
        .route("/requests/{id}", get(requests::one).post(requests::answer))
        .route("/requests", get(requests::several))
        .route("/answers", get(routes::answers))
        .route("/answer", get(routes::precedent))
        .route("/withdraw", get(routes::withdrawal).post(routes::withdraw))
        .route("/change", get(routes::change_preview).post(routes::change))
        .route("/decisions", get(routes::decisions))
        .route("/decisions/{id}", get(routes::decision).post(routes::end_grant))
        .route("/agents", get(agents::list).post(agents::add))
        .route("/agent", get(agents::one).post(agents::remove))
        .route("/stop", get(agents::stop_preview).post(agents::stop))
        .route("/refuse/{id}", get(agents::refusal_preview).post(agents::refuse))
        .route("/matchers", get(routes::matchers))
        .route("/matcher", get(routes::matcher).post(routes::switch))
        .route("/sign-in", get(sign_in::begin).post(sign_in::pick_sample))
        .route("/sign-in/callback", get(sign_in::finish))
        .route("/spelling", post(sign_in::choose_spelling))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/signed-out", get(sign_in::signed_out))
        .route("/style.css", asset("text/css; charset=utf-8", include_str!("../pages/style.css")))
        .route("/script.js", asset("text/javascript; charset=utf-8", include_str!("../pages/script.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../pages/icon.svg")))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .fallback(async || pages::notices::not_found().alone())
        .layer(from_fn_with_state(Arc::clone(&site), receive_and_count))
        .layer(csrf)
        .layer(map_response(explain_forgery));
    let always = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in
        always.into_iter().chain(is_https.then_some((header::STRICT_TRANSPORT_SECURITY, "max-age=31536000")))
    {
        router = router.layer(SetResponseHeaderLayer::overriding(name, HeaderValue::from_static(value)));
    }
    Ok(router.with_state(site))
}

pub(super) fn check_site(config: &ReviewConfig) -> Result<String> {
    let url = site_url(config)?;
    Cookies::new(config, url.scheme() == "https")?;
    Ok(format!("{url}, with a session secret"))
}

fn site_url(config: &ReviewConfig) -> Result<Url> {
    let url = config.url.as_deref().context("say where people reach the pages: set `url` in [review]")?;
    let url = protected_url(url).context("`url` in [review]")?;
    ensure!(
        url.path() == "/" && url.query().is_none(),
        "`url` in [review] can't have a path: give it a host of its own"
    );
    Ok(url)
}

/// A URL that nobody on the network can read or stand in for.
pub(super) fn protected_url(text: &str) -> Result<Url> {
    let url = Url::parse(text)?;
    ensure!(is_protected(&url), "it must be https, unless on loopback");
    Ok(url)
}

/// A replica that is out of touch stays ready, since only then can people reach the page that says so.
async fn readiness(State(site): SiteState) -> impl IntoResponse {
    match site.app.live.check_current(topics::ALL) {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(Behind { age: None, delay: Delay::Reading, .. }) => {
            (StatusCode::SERVICE_UNAVAILABLE, "reading the topics\n")
        }
        Err(_) => (StatusCode::OK, "out of touch with Kafka\n"),
    }
}

async fn metrics(State(site): SiteState) -> impl IntoResponse {
    let is_ready = site.app.live.check_current(topics::ALL).is_ok();
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], site.app.metrics.render(is_ready))
}

async fn receive_and_count(State(site): SiteState, request: Request, next: Next) -> Response {
    let (began, (parts, body)) = (Instant::now(), request.into_parts());
    let response = match tokio::time::timeout(TIME_TO_SEND_FORM, to_bytes(body, MOST_FORM_BYTES)).await {
        Ok(Ok(body)) => next.run(Request::from_parts(parts, body.into())).await,
        Ok(Err(_)) => StatusCode::PAYLOAD_TOO_LARGE.into_response(),
        Err(_) => StatusCode::REQUEST_TIMEOUT.into_response(),
    };
    site.app.metrics.count(response.status(), began.elapsed());
    response
}

async fn explain_forgery(response: Response) -> Response {
    match response.extensions().get::<ProtectionError>() {
        Some(_) => pages::notices::forged().alone(),
        None => response,
    }
}
