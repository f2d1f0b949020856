//! Admission against a host's own store of precedents.

use std::collections::HashMap;
use std::convert::Infallible;

use super::{Admission, Admitted, Cited, Reason, check_form, check_rules};
use crate::contract::{Id, Precedent, Proposal, Ruling};

/// The trusted source of the precedents that a proposal cites. It finds by id and never searches.
pub trait PrecedentLookup {
    /// Why the store could not vouch for its answer.
    type Error;

    /// The precedents with these ids in this namespace, in any order.
    ///
    /// Fail rather than answer from stale data. [`admit`] treats an error, and any answer that is
    /// not exactly the ids asked for, as [`Reason::PrecedentUnavailable`].
    fn load(&self, namespace_id: &Id, request_ids: &[Id]) -> Result<Vec<Precedent>, Self::Error>;
}

/// Judges one proposal against R1 to R4. The [module docs](super) have an example.
pub fn admit(proposal: &Proposal, lookup: &impl PrecedentLookup) -> Admission {
    try_admit(proposal, lookup).map_or_else(Admission::Inadmissible, Admission::Admitted)
}

fn try_admit(proposal: &Proposal, lookup: &impl PrecedentLookup) -> Result<Admitted, Reason> {
    let ids = check_form(proposal)?;
    let namespace_id = &proposal.request.namespace_id;
    let loaded = lookup.load(namespace_id, &ids).ok().filter(|loaded| loaded.len() == ids.len());
    let loaded = loaded.ok_or(Reason::PrecedentUnavailable)?;

    let question = proposal.request.key_digest();
    let cite = |id: &Id| {
        let found = loaded.iter().find(|found| found.request_id == *id && found.key.namespace_id == *namespace_id)?;
        let approval = match &found.ruling {
            Ruling::Approved(approval) => Some(approval),
            Ruling::Refused => None,
        };
        Some(Cited { key: &found.key, identical: found.key.digest() == question, approval })
    };
    let cited: Vec<_> = ids.iter().map(cite).collect::<Option<_>>().ok_or(Reason::PrecedentUnavailable)?;
    check_rules(proposal, ids, &cited)
}

/// A lookup over precedents held in this process, for tests and small hosts.
#[derive(Clone, Debug, Default)]
pub struct InMemoryLookup(HashMap<(Id, Id), Precedent>);

impl InMemoryLookup {
    /// Adds a precedent, in place of any with its namespace and request id.
    pub fn record(&mut self, precedent: Precedent) {
        self.0.insert((precedent.key.namespace_id.clone(), precedent.request_id.clone()), precedent);
    }
}

impl FromIterator<Precedent> for InMemoryLookup {
    fn from_iter<I: IntoIterator<Item = Precedent>>(precedents: I) -> Self {
        let mut lookup = Self::default();
        for precedent in precedents {
            lookup.record(precedent);
        }
        lookup
    }
}

impl PrecedentLookup for InMemoryLookup {
    type Error = Infallible;

    fn load(&self, namespace_id: &Id, request_ids: &[Id]) -> Result<Vec<Precedent>, Infallible> {
        Ok(request_ids.iter().filter_map(|id| self.0.get(&(namespace_id.clone(), id.clone()))).cloned().collect())
    }
}
