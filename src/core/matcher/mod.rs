//! Matchers: from a bare request and the earlier answers to a proposal.
//!
//! They are trusted no more than a host's. Whatever they propose goes through [`crate::decision::decide`].
//!
//! ```
//! use precedent::authority::Rules;
//! use precedent::contract::{Answer, CapabilityRequest};
//! use precedent::evidence::Answers;
//! use precedent::matcher::Builtin;
//! use serde_json::{from_value, json};
//!
//! let read = |path: &[&str]| json!([{"resource": {"namespace": "files", "path": path},
//!                                    "actions": ["read"], "scope": "descendants"}]);
//! let key = json!({"namespaceId": "shop", "purpose": "report", "capabilities": read(&["docs"]),
//!     "owner": {"kind": "human", "userId": "ann"}, "requester": {"kind": "agent", "agentId": "bot"}});
//! let approval: Answer = from_value(json!({"outcome": "approved", "requestId": "a1", "key": key,
//!     "capabilities": read(&["docs"]), "constraints": {}, "decidedAt": "2026-09-01T09:00:00Z"}))?;
//! let answers: Answers = [approval].into_iter().collect();
//!
//! let mut request = key.clone();
//! request["id"] = json!("a2");
//! request["capabilities"] = read(&["docs", "plan"]);
//! request["requestedAt"] = json!("2026-09-02T09:00:00Z");
//! let request: CapabilityRequest = from_value(request)?;
//!
//! assert_eq!(Builtin::Exact.propose(&request, &answers, &Rules::default()), None);
//! let proposal = Builtin::Within.propose(&request, &answers, &Rules::default()).unwrap();
//! assert_eq!(&*proposal.cited_request_ids[0], "a1");
//! # Ok::<(), serde_json::Error>(())
//! ```

mod briefing;
mod exact;
mod refused;
mod within;

pub use briefing::Briefing;

use crate::authority::Rules;
use crate::contract::{CapabilityRequest, Marker, MatcherName, Proposal, Proposed};
use crate::evidence::{Answers, Evidence, Recorded};

/// A matcher that comes with `precedent`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Builtin {
    /// Repeat the owner's latest answer to the identical question
    Exact,
    /// Allow a request that lies inside what its owner has approved for that requester
    Within,
    /// Deny a request that lies inside what its owner has refused that requester
    Refused,
}

impl Builtin {
    /// The name in its proposals, and so in policies and rollbacks. A change in what it proposes gets a new one.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "builtin-exact-v1",
            Self::Within => "builtin-within-v1",
            Self::Refused => "builtin-refused-v1",
        }
    }

    /// Its proposal, if it has one. `rules` only help it to choose what to cite.
    pub fn propose(self, request: &CapabilityRequest, answers: &Answers, rules: &Rules) -> Option<Proposal> {
        match self {
            Self::Exact => exact::repeat_latest(request, &Evidence::new(answers, rules.keys.as_deref())),
            Self::Within => within::propose(request, answers, rules),
            Self::Refused => refused::propose(request, &Evidence::new(answers, rules.keys.as_deref())),
        }
    }

    fn citing(self, request: &CapabilityRequest, cited: &Recorded, proposed: Proposed) -> Option<Proposal> {
        let matcher: MatcherName = self.name().parse().ok()?;
        Some(Proposal {
            request: request.clone(),
            cited_request_ids: vec![cited.request_id.clone()].try_into().ok()?,
            proposed,
            marker: Marker { matcher },
            trace_id: None,
            proposed_at: None,
            cited_versions: Some([(cited.request_id.clone(), cited.version())].into()),
        })
    }
}
