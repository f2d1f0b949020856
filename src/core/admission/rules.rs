//! R1 to R4. The order of the checks is part of the contract: it picks the reason.

use super::{Admitted, Reason};
use crate::contract::{
    Approval, AutoDecided, Capability, CapabilityRequest, Constraints, Count, Id, List, Match, PrecedentKey, Proposal,
    Proposed,
};

/// As much of a cited precedent as the rules read.
pub(crate) struct Cited<'a> {
    pub key: &'a PrecedentKey,
    /// Whether its key digest is the request's.
    pub identical: bool,
    /// `None` for a refusal.
    pub approval: Option<&'a Approval>,
}

/// The checks that need no precedent. Returns the ids to look up.
pub(crate) fn check_form(proposal: &Proposal) -> Result<Vec<Id>, Reason> {
    require(!proposal.matcher().handle().is_empty(), Reason::AutoDecisionUnmarked)?;
    require(!proposal.cited_request_ids.is_empty(), Reason::NoPrecedentCited)?;
    let allows_nothing = matches!(&proposal.proposed, Proposed::Allow(width) if width.is_empty());
    require(!allows_nothing, Reason::EmptyProposedCapability)?;
    Ok(proposal.citations())
}

/// The remaining checks. `cited` holds the precedent of each of `ids`, in order.
pub(crate) fn check_rules(proposal: &Proposal, ids: Vec<Id>, cited: &[Cited]) -> Result<Admitted, Reason> {
    let request = &proposal.request;
    require(cited.iter().all(|cited| cited.key.owner == request.owner), Reason::PrecedentNotThisOwner)?;
    let r#match = if cited.iter().all(|cited| cited.identical) { Match::Exact } else { Match::Fuzzy };
    let granted = match &proposal.proposed {
        Proposed::Deny => None,
        Proposed::Allow(width) => Some(check_allow(request, width, cited, r#match)?),
    };
    let marker = AutoDecided { matcher: proposal.matcher().clone(), cited_request_ids: ids, r#match };
    Ok(Admitted { marker, granted })
}

fn check_allow(
    request: &CapabilityRequest,
    width: &List<Capability, 0>,
    cited: &[Cited],
    r#match: Match,
) -> Result<Approval, Reason> {
    let mut approvals = Vec::with_capacity(cited.len());
    for cited in cited {
        approvals.push(cited.approval.ok_or(Reason::AllowCitesRefusal)?);
        require(cited.key.requester == request.requester, Reason::PrecedentNotThisRequester)?;
    }
    let fits = |outer: &[Capability]| Capability::all_within(width, outer, &request.owner);
    require(approvals.iter().all(|approval| fits(&approval.capabilities)), Reason::WiderThanPrecedent)?;
    require(r#match == Match::Exact || fits(&request.capabilities), Reason::WiderThanRequest)?;

    let undelegable = Constraints { delegation_depth: Some(Count::LEAST), ..Constraints::default() };
    let constraints = approvals
        .iter()
        .try_fold(undelegable, |envelope, approval| envelope.intersection(&approval.constraints))
        .ok_or(Reason::EnvelopeUnsatisfiable)?;
    let capabilities = width.with_min().map_err(|_| Reason::EmptyProposedCapability)?;
    Ok(Approval { capabilities, constraints })
}

fn require(holds: bool, otherwise: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(otherwise) }
}
