//! What an agent is told.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use precedent::contract::{Invalid, to_json};
use serde::Serialize;

/// How a call ended. To the agent, all but the first two are `denied`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Outcome {
    Allowed,
    Pending,
    Denied,
    /// It could not be judged or recorded.
    Unavailable,
    /// The agent has met a limit.
    Limited,
    /// Its token or its body is bad.
    Rejected,
}

#[derive(Debug)]
pub(super) struct Reply {
    pub outcome: Outcome,
    pub status: StatusCode,
    pub reason: String,
    /// The page of the request that waits.
    pub url: Option<String>,
}

impl Reply {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        let status = if outcome == Outcome::Limited { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::OK };
        Self { outcome, status, reason: reason.into(), url: None }
    }

    pub fn rejected(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, ..Self::new(Outcome::Rejected, reason) }
    }

    pub fn unavailable(cause: impl std::fmt::Display) -> Self {
        Self::new(Outcome::Unavailable, format!("The gate can't let any call through just now. {cause}"))
    }
}

impl From<Invalid> for Reply {
    fn from(invalid: Invalid) -> Self {
        Self::rejected(StatusCode::BAD_REQUEST, invalid.to_string())
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        #[derive(Serialize)]
        struct Body {
            outcome: &'static str,
            reason: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            url: Option<String>,
        }
        let outcome = match self.outcome {
            Outcome::Allowed | Outcome::Pending => self.outcome.into(),
            _ => "denied",
        };
        let mut response = json(self.status, &Body { outcome, reason: self.reason, url: self.url });
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub(super) fn json(status: StatusCode, body: &impl Serialize) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")], to_json(body))
        .into_response()
}
