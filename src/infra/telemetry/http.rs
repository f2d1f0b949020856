//! The HTTP port: health and metrics, and nothing that changes anything.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;

use super::Telemetry;

/// Serves `/healthz`, `/readyz` and `/metrics` until dropped.
pub async fn serve(listener: TcpListener, telemetry: Arc<Telemetry>) -> std::io::Result<()> {
    type Shared = State<Arc<Telemetry>>;
    let routes = Router::new()
        .route("/healthz", get(async || status(Ok(()))))
        .route("/readyz", get(async |State(it): Shared| status(it.health.readiness())))
        .route(
            "/metrics",
            get(async |State(it): Shared| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], it.metrics.render())),
        )
        .with_state(telemetry);
    axum::serve(listener, routes).await
}

fn status(health: Result<(), String>) -> impl IntoResponse {
    match health {
        Ok(()) => (StatusCode::OK, "ok\n".to_owned()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    }
}
