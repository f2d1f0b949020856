//! From an HTTP request to its agent and its body.

use std::time::Duration;

use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, header};
use precedent::gate::Agent;

use super::reply::Reply;
use super::state::Gate;

/// Small enough that a call's record always fits Kafka's default limit.
const MAX_BODY_BYTES: usize = 256 * 1024;
const BODY_WITHIN: Duration = Duration::from_secs(10);

pub(super) async fn read_request(gate: &Gate, request: Request) -> Result<(Agent, Bytes), Reply> {
    let (head, body) = request.into_parts();
    // The body comes first, so that the topics are read to their ends after the whole call has arrived.
    let body = tokio::time::timeout(BODY_WITHIN, to_bytes(body, MAX_BODY_BYTES)).await;
    let body =
        body.map_err(|_| Reply::rejected(StatusCode::REQUEST_TIMEOUT, "The body did not arrive in 10 seconds."))?;
    let body =
        body.map_err(|_| Reply::rejected(StatusCode::PAYLOAD_TOO_LARGE, "The body is cut short, or over 256 KiB."))?;
    let no_token =
        || Reply::rejected(StatusCode::UNAUTHORIZED, "Send the agent's token as `Authorization: Bearer TOKEN`.");
    Ok((gate.authenticate(bearer_token(&head.headers).ok_or_else(no_token)?).await?, body))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}
