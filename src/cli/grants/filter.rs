//! Which decisions to list.

use precedent::contract::{Address, Capability, DecisionState, Id, LedgerEntry, MatcherName, Timestamp};

use crate::cli::moment::moment;
use crate::cli::one_of::one_of;
use crate::cli::resource::everything_under;

#[derive(clap::Args)]
pub(super) struct Filter {
    /// Only this matcher's
    #[arg(long, value_name = "NAME")]
    matcher: Option<MatcherName>,

    /// Only on this owner's behalf, such as human:ann
    #[arg(long, value_name = "KIND:ID")]
    owner: Option<Address>,

    /// Only for this requester, such as agent:report-bot
    #[arg(long, value_name = "KIND:ID")]
    requester: Option<Address>,

    /// Only those that cite the answer to this request
    #[arg(long, value_name = "REQUEST_ID")]
    cites: Option<Id>,

    /// Only those that cite an answer which this person gave
    #[arg(long, value_name = "KIND:ID")]
    decided_by: Option<Address>,

    /// Only grants that reach this resource or anything beneath it, such as files:/hr/payroll
    #[arg(long, value_name = "NAMESPACE:/PATH", value_parser = everything_under)]
    resource: Option<Capability>,

    /// Only in this state
    #[arg(long, value_parser = one_of::<DecisionState>())]
    state: Option<DecisionState>,

    /// Only those whose escalation was reopened
    #[arg(long)]
    reopened: bool,

    /// Only those decided at or after this time, date or span ago, such as 2026-12-01 or 1d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,

    /// Only those decided before this time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,
}

impl Filter {
    pub fn keeps(&self, entry: &LedgerEntry, now: Timestamp) -> bool {
        self.matcher.as_ref().is_none_or(|name| Some(name.handle()) == entry.matcher())
            && self.owner.as_ref().is_none_or(|owner| *owner == entry.owner)
            && self.requester.as_ref().is_none_or(|requester| *requester == entry.requester)
            && self.cites.as_ref().is_none_or(|id| entry.cited_request_ids().contains(id))
            && self.decided_by.as_ref().is_none_or(|decider| may_rest_on(entry, decider))
            && self.resource.as_ref().is_none_or(|resource| reaches(entry, resource))
            && self.state.is_none_or(|state| state == entry.state(now))
            && (!self.reopened || entry.reopened_at.is_some())
            && self.since.is_none_or(|since| entry.decided_at >= since)
            && self.until.is_none_or(|until| entry.decided_at < until)
    }
}

/// Format 1 did not record who gave the answers, so its decisions are listed for anyone and not missed.
fn may_rest_on(entry: &LedgerEntry, decider: &Address) -> bool {
    let is_the_owners = entry.deciders.is_empty() && entry.owner == *decider;
    is_the_owners || entry.deciders.contains(decider)
}

fn reaches(entry: &LedgerEntry, resource: &Capability) -> bool {
    let mut granted = entry.granted.iter().flat_map(|granted| granted.capabilities.iter());
    granted.any(|granted| resource.overlaps(granted, granted.resource.owner_or(&entry.owner)))
}
