//! `builtin-exact-v1` as a measure: it is in every report, and shows what another matcher adds.

use precedent::authority::Rules;
use precedent::contract::{Answer, CapabilityRequest};

/// Its name in `--baseline`.
pub(super) const NAME: &str = "exact-match";

/// It faces no policy, since none delegates anything to it. That also keeps it the same measure in every report.
pub(super) fn rules(rules: &Rules) -> Rules {
    Rules { policy: None, ..rules.clone() }
}

/// The request that an answer resolved. When it was asked is not recorded, so it is dated at the answer.
pub(super) fn request_behind(answer: &Answer) -> CapabilityRequest {
    let key = answer.key.clone();
    CapabilityRequest {
        id: answer.request_id.clone(),
        namespace_id: key.namespace_id,
        requester: key.requester,
        owner: key.owner,
        capabilities: key.capabilities,
        purpose: key.purpose,
        requested_at: answer.decided_at,
        constraints: None,
        metadata: None,
    }
}
