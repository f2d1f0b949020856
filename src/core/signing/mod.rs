//! The separate approval path: an answer's `attestation` is a JWS that only its decider can make.
//!
//! `docs/reference/signing.md` has the format and test vectors.

mod keys;
mod signer;

pub use keys::{Keys, Unsigned};
use serde::{Deserialize, Serialize};
pub use signer::{BadSigningKey, Signer};

use crate::contract::{Address, Answer, Digest, Directions, Id, Timestamp};

/// The JWS `typ`. It names the format, and keeps a token made for anything else from counting.
const TYPE: &str = "precedent-answer-v1+jwt";

/// What is signed. Other claims are ignored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claims {
    sub: String,
    namespace_id: Id,
    request_id: Id,
    version: Digest,
    decided_at: Timestamp,
    /// The answer's directions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    precedent: Option<serde_json::Value>,
}

impl Claims {
    fn of(answer: &Answer, decider: &Address) -> Self {
        Self {
            sub: decider.to_string(),
            namespace_id: answer.key.namespace_id.clone(),
            request_id: answer.request_id.clone(),
            version: answer.version(),
            decided_at: answer.decided_at,
            precedent: Some(answer.directions())
                .filter(|it| !it.is_empty())
                .and_then(|it| serde_json::to_value(it).ok()),
        }
    }

    fn first_difference(&self, other: &Self) -> Option<&'static str> {
        let same = [
            ("decider", self.sub == other.sub),
            ("namespace", self.namespace_id == other.namespace_id),
            ("request", self.request_id == other.request_id),
            ("version", self.version == other.version),
            ("time", self.decided_at == other.decided_at),
            (
                "metadata.precedent",
                Directions::read(self.precedent.as_ref()) == Directions::read(other.precedent.as_ref()),
            ),
        ];
        same.into_iter().find_map(|(claim, same)| (!same).then_some(claim))
    }
}
