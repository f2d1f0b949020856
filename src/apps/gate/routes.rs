//! The routes.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use precedent::contract::from_json;

use super::authzen;
use super::reply::Reply;
use super::request::read_request;
use super::state::{Gate, TOPICS};

pub(super) fn routes(gate: Arc<Gate>) -> Router {
    Router::new()
        .route("/v1/calls", post(call))
        .merge(authzen::routes())
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .fallback(async || {
            Reply::rejected(StatusCode::NOT_FOUND, "There is no such route. Calls go to POST /v1/calls.")
        })
        .with_state(gate)
}

async fn call(State(gate): State<Arc<Gate>>, request: Request) -> Reply {
    let called = async {
        let (agent, body) = read_request(&gate, request).await?;
        gate.call(&agent, from_json(&body)?).await
    };
    let (Ok(reply) | Err(reply)) = called.await;
    gate.metrics.count(reply.outcome);
    reply
}

async fn readiness(State(gate): State<Arc<Gate>>) -> impl IntoResponse {
    match gate.live.check_current(TOPICS) {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(behind) => (StatusCode::SERVICE_UNAVAILABLE, format!("{behind}\n")),
    }
}

async fn metrics(State(gate): State<Arc<Gate>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], gate.metrics.render(gate.live.check_current(TOPICS).is_ok()))
}
