//! One thing that happened to someone's access.

use std::collections::HashMap;

use precedent::contract::{
    Address, Answer, Approval, AuditEvent, Capabilities, Cause, Command, Decided, Digest, EvidenceRef, GrantUse, Id,
    Instruction, MatcherName, Purpose, Timestamp, Undoing, UseOutcome, V1, to_json,
};
use precedent::engine::Span;
use serde::Serialize;

use crate::apps::audit::key::DecisionKey;
use crate::apps::audit::origin::DecisionOrigin;
use crate::infra::fault::Fault;
use crate::infra::files::Spool;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Happening {
    Grant,
    Denial,
    Refusal,
    Use,
    DeniedUse,
    Revocation,
    Reopening,
}

/// A line of the trail in `--format json`. Every line has every field, so that a table can hold them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TrailEntry {
    pub version: V1,
    /// The id of the audit event or command that it comes from. A refusal's derives from what it says. A use's is its
    /// record's, and the number of its question.
    pub id: String,
    pub r#type: Happening,
    pub at: Timestamp,
    /// The same for every line about one decision.
    pub decision_id: String,
    pub namespace_id: Id,
    /// Who did it.
    pub by: Address,
    pub grant_id: Option<String>,
    pub owner: Option<Address>,
    pub requester: Option<Address>,
    pub request_id: Option<Id>,
    pub requested_at: Option<Timestamp>,
    pub purpose: Option<Purpose>,
    pub asked: Option<Capabilities>,
    pub granted: Option<Approval>,
    pub matcher: Option<MatcherName>,
    pub answers: Vec<EvidenceRef>,
    pub policy_digest: Option<Digest>,
    pub trace_id: Option<String>,
    pub cause: Option<Cause>,
    pub reason: Option<String>,
    pub answer_request_id: Option<Id>,
    pub use_id: Option<String>,
    pub call_id: Option<Id>,
    pub retry_of: Option<String>,
}

impl TrailEntry {
    pub fn of_event(event: AuditEvent) -> Self {
        let happening = if event.outcome == Decided::Allowed { Happening::Grant } else { Happening::Denial };
        Self::bare(event.id.clone(), happening, event.at, event.namespace_id.clone(), event.actor.clone())
            .about(event.into())
    }

    pub fn of_refusal(refusal: Answer) -> Self {
        let version = refusal.version();
        let Answer { request_id, key, decided_at, decided_by, .. } = refusal;
        let by = decided_by.unwrap_or_else(|| key.owner.clone());
        let answer = EvidenceRef { request_id: request_id.clone(), version, decided_by: Some(by.clone()), decided_at };
        let id = DecisionKey(Digest::of(&to_json(&answer)).half()).id("refusal");
        Self {
            owner: Some(key.owner),
            requester: Some(key.requester),
            request_id: Some(request_id),
            purpose: Some(key.purpose),
            asked: Some(key.capabilities),
            answers: vec![answer],
            ..Self::bare(id, Happening::Refusal, decided_at, key.namespace_id, by)
        }
    }

    /// A line for each question of a call, so that each is about one grant.
    pub fn of_use(call: &GrantUse) -> impl Iterator<Item = Self> {
        let happening = if call.outcome == UseOutcome::Allowed { Happening::Use } else { Happening::DeniedUse };
        call.questions.iter().enumerate().map(move |(index, question)| {
            let id = format!("{}-{}", call.id, index + 1);
            Self {
                decision_id: DecisionKey::of(question.grant_id.as_ref().unwrap_or(&call.id)).id("esc"),
                grant_id: question.grant_id.clone(),
                owner: Some(call.owner.clone()),
                requester: Some(call.requester.clone()),
                purpose: Some(call.purpose.clone()),
                asked: Some(question.capabilities.clone()),
                reason: Some(call.reason.clone()),
                use_id: Some(call.id.clone()),
                call_id: call.call_id.clone(),
                retry_of: call.retry_of.clone(),
                ..Self::bare(id, happening, call.at, call.namespace_id.clone(), call.requester.clone())
            }
        })
    }

    fn of_undoing(id: String, happening: Happening, undoing: Undoing, grant: Option<DecisionOrigin>) -> Self {
        let Undoing { namespace_id, by, cause, reason, answer_request_id, at, .. } = undoing;
        let mut entry = Self::bare(id, happening, at, namespace_id, by);
        if let Some(grant) = grant {
            entry = entry.about(DecisionOrigin { answers: Vec::new(), ..grant });
        }
        Self { cause: Some(cause), reason: Some(reason), answer_request_id, ..entry }
    }

    fn bare(id: String, r#type: Happening, at: Timestamp, namespace_id: Id, by: Address) -> Self {
        Self {
            version: V1::V1,
            decision_id: DecisionKey::of(&id).id("esc"),
            id,
            r#type,
            at,
            namespace_id,
            by,
            grant_id: None,
            owner: None,
            requester: None,
            request_id: None,
            requested_at: None,
            purpose: None,
            asked: None,
            granted: None,
            matcher: None,
            answers: Vec::new(),
            policy_digest: None,
            trace_id: None,
            cause: None,
            reason: None,
            answer_request_id: None,
            use_id: None,
            call_id: None,
            retry_of: None,
        }
    }

    fn about(self, decision: DecisionOrigin) -> Self {
        Self {
            grant_id: decision.grant_id,
            owner: Some(decision.owner),
            requester: decision.requester,
            request_id: decision.request_id,
            requested_at: decision.requested_at,
            purpose: Some(decision.purpose),
            granted: decision.granted,
            matcher: decision.matcher,
            answers: decision.answers,
            policy_digest: decision.policy_digest,
            trace_id: decision.trace_id,
            ..self
        }
    }
}

/// The grants issued so far. A revocation names only its grant's id, and the trail must say who lost what.
pub(super) struct IssuedGrants {
    spool: Spool,
    spans: HashMap<DecisionKey, Span>,
}

impl IssuedGrants {
    pub fn new() -> Result<Self, Fault> {
        Ok(Self { spool: Spool::new()?, spans: HashMap::new() })
    }

    /// The line for a command. A matcher's grant has none, since its audit event tells it.
    pub fn tell(&mut self, Command { id, instruction, .. }: Command) -> Result<Option<TrailEntry>, Fault> {
        Ok(match instruction {
            Instruction::Issue { grant } => {
                let (key, is_a_humans) = (DecisionKey::of(&grant.id), grant.metadata.auto_decided.is_none());
                let grant = DecisionOrigin::from(grant);
                self.spans.entry(key).or_insert(self.spool.put(&grant)?);
                is_a_humans.then(|| {
                    let by = grant.answers.iter().find_map(|it| it.decided_by.as_ref()).unwrap_or(&grant.owner).clone();
                    TrailEntry::bare(id, Happening::Grant, grant.decided_at, grant.namespace_id.clone(), by)
                        .about(grant)
                })
            }
            Instruction::Revoke { grant_id, undoing } => {
                let entry = TrailEntry::of_undoing(id, Happening::Revocation, undoing, self.get(&grant_id)?);
                Some(TrailEntry { grant_id: Some(grant_id), ..entry })
            }
            Instruction::Reopen { escalation, undoing } => {
                let grant = self.get(&id)?;
                Some(TrailEntry {
                    requester: Some(escalation.requester),
                    request_id: Some(escalation.request_id),
                    requested_at: Some(escalation.requested_at),
                    ..TrailEntry::of_undoing(id, Happening::Reopening, undoing, grant)
                })
            }
        })
    }

    fn get(&self, id: &str) -> Result<Option<DecisionOrigin>, Fault> {
        self.spans.get(&DecisionKey::of(id)).map(|&span| self.spool.get(span)).transpose()
    }
}
