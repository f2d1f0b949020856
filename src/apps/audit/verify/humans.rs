//! A human's own grant has no audit event, so it is held against their answer.

use std::collections::HashMap;

use precedent::contract::{Answer, CapabilityGrant, CitedVersion, Id, Instruction, Parties, Timestamp};

use super::flaw::{FlawKind, Flaws};
use crate::apps::audit::found::{Log, RecordPosition};

#[derive(Default)]
pub(super) struct HumanGrants {
    /// By the tenant and request id of the answer that each needs.
    by_request: HashMap<(Id, Id), Vec<Awaiting>>,
    request_of: HashMap<String, (Id, Id)>,
}

struct Awaiting {
    grant: CapabilityGrant,
    position: RecordPosition,
    is_revoked: bool,
    /// The best that any answer has done for it.
    support: Support,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    None,
    /// A later answer has taken the place of its own, which compaction may then have erased.
    Replaced,
    /// Its answer approves only this.
    Narrower(String),
    Full,
}

impl HumanGrants {
    pub fn is_empty(&self) -> bool {
        self.by_request.is_empty()
    }

    pub fn apply(&mut self, instruction: Instruction, position: RecordPosition) {
        match instruction {
            Instruction::Issue { grant } if grant.metadata.auto_decided.is_none() => {
                let request = (grant.namespace_id.clone(), grant.metadata.basis.request_id.clone());
                self.request_of.insert(grant.id.clone(), request.clone());
                let awaiting = Awaiting { grant, position, is_revoked: false, support: Support::None };
                self.by_request.entry(request).or_default().push(awaiting);
            }
            Instruction::Revoke { grant_id, .. } => {
                let same_request = self.request_of.get(&grant_id).and_then(|request| self.by_request.get_mut(request));
                same_request.into_iter().flatten().for_each(|it| it.is_revoked |= it.grant.id == grant_id);
            }
            _ => {}
        }
    }

    pub fn offer(&mut self, answer: &Answer) {
        let request = (answer.key.namespace_id.clone(), answer.request_id.clone());
        for awaiting in self.by_request.get_mut(&request).into_iter().flatten() {
            awaiting.support =
                support(&awaiting.grant, answer).max(std::mem::replace(&mut awaiting.support, Support::None));
        }
    }

    /// Adds the faults, once every answer has been offered. `may_be_erased` says that some answers are gone.
    pub fn conclude(self, may_be_erased: bool, now: Timestamp, flaws: &mut Flaws) {
        for Awaiting { grant, position, is_revoked, support } in self.by_request.into_values().flatten() {
            // A grant outlives its answer only if another has replaced that.
            let has_ended = is_revoked || grant.constraints.window.has_expired(now);
            let (kind, detail) = match support {
                Support::Full => continue,
                Support::Narrower(approved) => (
                    FlawKind::GrantWiderThanAnswer,
                    format!("It gives {}, and the answer has {approved}.", grant.granted()),
                ),
                support if may_be_erased && (has_ended || support == Support::Replaced) => {
                    flaws.unverifiable += 1;
                    continue;
                }
                _ => (FlawKind::GrantWithoutAnswer, "No human's approval asked for this grant.".to_owned()),
            };
            flaws.found.push(kind.at(Log::Commands, position, grant.id, detail));
        }
    }
}

fn support(grant: &CapabilityGrant, answer: &Answer) -> Support {
    let basis = &grant.metadata.basis;
    let parties = Parties { namespace_id: &grant.namespace_id, owner: &grant.issuer, requester: &grant.subject };
    let is_its_own = basis.cited == [CitedVersion { version: answer.version(), decided_at: answer.decided_at }]
        && Parties::from(&answer.key) == parties
        && answer.is_human()
        && grant.metadata.decided_by.as_ref() == answer.decided_by.as_ref().or(Some(&answer.key.owner))
        && answer.asks_grant_for().is_some_and(|escalation| escalation.for_human_grant().grant_id() == grant.id);
    match answer.most_to_grant().filter(|_| is_its_own) {
        Some(approval) if approval.contains(&grant.granted(), &grant.issuer) => Support::Full,
        Some(approval) => Support::Narrower(approval.to_string()),
        None if basis.cited.iter().all(|cited| answer.decided_at > cited.decided_at) => Support::Replaced,
        None => Support::None,
    }
}
