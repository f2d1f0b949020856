//! OpenID AuthZEN 1.0. Each evaluation is one call that does not wait for a human.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::future::join_all;
use precedent::contract::Invalid;
use precedent::gate::Agent;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::authzen_body::{Plan, Planned, Semantic, plan_batch, plan_one};
use super::reply::{self, Outcome, Reply};
use super::request::read_request;
use super::state::Gate;

const EVALUATION: &str = "/access/v1/evaluation";
const EVALUATIONS: &str = "/access/v1/evaluations";
const REQUEST_ID: &str = "x-request-id";
/// A batch that goes in turn starts no call after this long, since each may take the machine's whole deadline.
const START_WITHIN: Duration = Duration::from_secs(10);

pub(super) fn routes() -> Router<Arc<Gate>> {
    Router::new()
        .route(EVALUATION, post(evaluation))
        .route(EVALUATIONS, post(evaluations))
        .route("/.well-known/authzen-configuration", get(configuration))
        .layer(from_fn(echo_request_id))
}

async fn evaluation(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    evaluate(&gate, request, plan_one).await.unwrap_or_else(single)
}

async fn evaluations(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    evaluate(&gate, request, plan_batch).await.unwrap_or_else(|reply| {
        // The body has not been read, so there is no list of decisions to give.
        let status = if reply.outcome == Outcome::Unavailable { StatusCode::SERVICE_UNAVAILABLE } else { reply.status };
        Reply { status, ..reply }.into_response()
    })
}

async fn configuration(State(gate): State<Arc<Gate>>) -> Response {
    let metadata = json!({
        "policy_decision_point": gate.url,
        "access_evaluation_endpoint": format!("{}{EVALUATION}", gate.url),
        "access_evaluations_endpoint": format!("{}{EVALUATIONS}", gate.url),
    });
    reply::json(StatusCode::OK, &metadata)
}

async fn echo_request_id(request: Request, next: Next) -> Response {
    let id = request.headers().get(REQUEST_ID).cloned();
    let mut response = next.run(request).await;
    if let Some(id) = id {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

/// Fails if the request as a whole can't be taken, and no call has then been made.
async fn evaluate(
    gate: &Gate,
    request: Request,
    read_plan: fn(&Agent, &[u8]) -> Result<Plan, Invalid>,
) -> Result<Response, Reply> {
    let is_json = is_json(request.headers());
    let read = async {
        let (agent, body) = read_request(gate, request).await?;
        if !is_json {
            return Err(Reply::rejected(StatusCode::BAD_REQUEST, "Content-Type: must be application/json"));
        }
        Ok((read_plan(&agent, &body)?, agent))
    };
    let (plan, agent) = read.await.inspect_err(|reply| gate.metrics.count(reply.outcome))?;
    let replies = match plan {
        Plan::One(planned) => return Ok(single(call(gate, &agent, *planned).await)),
        Plan::Batch(calls, Semantic::ExecuteAll) => {
            join_all(calls.into_iter().map(|planned| call(gate, &agent, planned))).await
        }
        Plan::Batch(calls, Semantic::DenyOnFirstDeny) => call_until(gate, &agent, calls, false).await,
        Plan::Batch(calls, Semantic::PermitOnFirstPermit) => call_until(gate, &agent, calls, true).await,
    };
    Ok(reply::json(StatusCode::OK, &json!({"evaluations": Vec::from_iter(replies.iter().map(decision))})))
}

/// One at a time, since a call after the `last` decision would spend a grant or ask the owner for nothing.
async fn call_until(gate: &Gate, agent: &Agent, calls: Vec<Planned>, last: bool) -> Vec<Reply> {
    let began = Instant::now();
    let mut replies = Vec::new();
    for planned in calls {
        let is_late = began.elapsed() > START_WITHIN;
        let planned = if is_late { Err(Reply::unavailable("The batch has taken too long.")) } else { planned };
        let reply = call(gate, agent, planned).await;
        let is_allowed = reply.outcome == Outcome::Allowed;
        replies.push(reply);
        if is_allowed == last {
            break;
        }
    }
    replies
}

async fn call(gate: &Gate, agent: &Agent, planned: Planned) -> Reply {
    let called = async { gate.call(agent, planned?).await };
    let (Ok(reply) | Err(reply)) = called.await;
    gate.metrics.count(reply.outcome);
    reply
}

/// Only a bad token or a bad request is an HTTP error. Any other "no" is a decision, which every client obeys.
fn single(reply: Reply) -> Response {
    if reply.outcome == Outcome::Rejected && reply.status != StatusCode::OK {
        return reply.into_response();
    }
    reply::json(StatusCode::OK, &decision(&reply))
}

fn decision(reply: &Reply) -> Value {
    let mut context = vec![("outcome", <&str>::from(reply.outcome)), ("reason", &reply.reason)];
    context.extend(reply.url.as_deref().map(|url| ("url", url)));
    json!({"decision": reply.outcome == Outcome::Allowed, "context": Value::from_iter(context)})
}

fn is_json(headers: &HeaderMap) -> bool {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.and_then(|value| value.split(';').next());
    media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("application/json"))
}
