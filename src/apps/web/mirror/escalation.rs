//! One escalation, from however many records name it.

use std::time::Instant;

use precedent::contract::{CapabilityRequest, EscalationId, Proposal, Proposed};
use precedent::evidence::Subject;

use super::RecordPlace;
use crate::infra::kafka::Topic;

pub struct KnownEscalation {
    pub id: EscalationId,
    /// The latest proposal for it. If there is none, this cites nothing and has no matcher.
    pub proposal: Proposal,
    /// The record that says what is asked.
    pub raised_by: RecordPlace,
    /// When this replica first heard of it.
    pub heard_at: Instant,
    pub(super) subject: Subject,
    raised_at: i64,
    proposed_by: Option<(i64, RecordPlace)>,
}

impl KnownEscalation {
    pub(super) fn raised(request: CapabilityRequest, place: RecordPlace, written_at: i64) -> Self {
        let (cited_request_ids, marker, trace_id, proposed_at, cited_versions) = Default::default();
        let proposed = Proposed::Deny;
        let bare = Proposal { request, cited_request_ids, proposed, marker, trace_id, proposed_at, cited_versions };
        Self { proposed_by: None, ..Self::proposed(bare, place, written_at) }
    }

    pub(super) fn proposed(mut proposal: Proposal, place: RecordPlace, written_at: i64) -> Self {
        // No answer is bound to it, so it is never shown.
        proposal.request.metadata = None;
        Self {
            id: proposal.request.escalation_id(),
            subject: Subject::request(&proposal.request.namespace_id, &proposal.request.id),
            proposal,
            raised_by: place,
            heard_at: Instant::now(),
            raised_at: written_at,
            proposed_by: Some((written_at, place)),
        }
    }

    pub fn request(&self) -> &CapabilityRequest {
        &self.proposal.request
    }

    pub fn is_proposed(&self) -> bool {
        self.proposed_by.is_some()
    }

    /// A matcher can't change what is asked: the request as it was raised wins, or else as it was first proposed.
    pub(super) fn merge(self, other: Self) -> Self {
        let rank = |it: &Self| (it.raised_by.topic != Topic::Requested, it.raised_at, it.raised_by);
        let heard_at = self.heard_at;
        let (mut kept, other) = if rank(&self) <= rank(&other) { (self, other) } else { (other, self) };
        if other.proposed_by > kept.proposed_by && other.request() == kept.request() {
            (kept.proposal, kept.proposed_by) = (other.proposal, other.proposed_by);
        }
        Self { heard_at, ..kept }
    }
}
