//! What the gate's records say of each grant's use.

use std::collections::HashMap;

use super::life::Usage;
use crate::apps::audit::archive::Archive;
use crate::apps::audit::calls::{Calls, USES_ARE_MISSING, is_the_gates};
use crate::apps::audit::cuts::Cut;
use crate::apps::audit::key::DecisionKey;
use crate::apps::audit::origin::DecisionOrigin;
use crate::infra::fault::Fault;

#[derive(Default)]
pub(super) struct Usages {
    by_grant: HashMap<DecisionKey, Usage>,
    /// Whether there was such a log to read.
    is_read: bool,
    unreadable: u64,
    first_unreadable: Option<String>,
    pub cuts: Vec<Cut>,
}

impl Usages {
    /// Counts the uses of the grants that are `wanted`.
    pub fn read(archive: &Archive, wanted: impl Fn(DecisionKey) -> bool) -> Result<Self, Fault> {
        let Some(mut log) = archive.open_uses()? else { return Ok(Self::default()) };
        let (mut usages, mut calls) = (Self { is_read: true, ..Self::default() }, Calls::new()?);
        log.read(&mut |found| match found.grant_use() {
            Ok(record) => calls.add(&found, record),
            Err(invalid) => {
                usages.unreadable += 1;
                usages.first_unreadable.get_or_insert_with(|| format!("{}: {invalid}", found.position));
                Ok(())
            }
        })?;
        calls.visit(|call| {
            for grant in call.spends.into_iter().map(DecisionKey::of).filter(|&grant| wanted(grant)) {
                usages.by_grant.entry(grant).or_default().add(call.record.at);
            }
            Ok(())
        })?;
        Ok(Self { cuts: log.cuts().collect(), ..usages })
    }

    /// It says that a grant was never used only if the gate would have recorded a use, and that record would be here.
    pub fn of(&self, key: DecisionKey, grant: &DecisionOrigin) -> Option<Usage> {
        let is_whole =
            self.is_read && self.unreadable == 0 && !self.cuts.iter().any(|cut| cut.may_hide(Some(grant.decided_at)));
        self.by_grant.get(&key).copied().or_else(|| (is_whole && was_asked_for_by_the_gate(grant)).then(Usage::default))
    }

    /// A sentence that says why uses may be missing, retention aside.
    pub fn gap(&self, has_a_gate: bool) -> Option<String> {
        if has_a_gate && !self.is_read {
            return Some(USES_ARE_MISSING.to_owned());
        }
        let first = self.first_unreadable.as_ref()?;
        Some(format!("Records that can't be read: {}. The first is in uses at {first}", self.unreadable))
    }
}

pub(super) fn was_asked_for_by_the_gate(grant: &DecisionOrigin) -> bool {
    let (Some(request_id), Some(granted)) = (&grant.request_id, &grant.granted) else { return false };
    is_the_gates(request_id, &granted.constraints)
}
