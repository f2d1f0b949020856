//! One call, from its arrival to its reply.

use uuid::Uuid;

use super::call::Call;
use super::cases::Case;
use super::denial::{Denial, denial_of};
use super::log::CallLog;
use super::needs::Need;
use super::question::against_spending;
use super::raising::{Limits, Situation};
use super::spends::{Spend, SpendingCall};
use crate::authority::Circumstances;
use crate::contract::{
    CallPart, CapabilityRequest, Digest, EscalationId, GrantUse, PrecedentKey, Timestamp, UseOutcome, UsedQuestion, V1,
};

/// What a driver does next for a call. After any of the first three, it asks again.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Publish these to the requests topic.
    Raise(Vec<CapabilityRequest>),
    /// Wait for this escalation to be decided, or for an answer between the call's parties.
    Wait {
        /// The first that the call lacks a grant for.
        escalation: EscalationId,
        /// Whether it is up to a human. If not, the service should decide within [`super::MACHINE_DEADLINE`].
        for_human: bool,
    },
    /// Write this to the spends topic, and then read every topic to its end.
    Spend(Spend),
    /// Publish this record, and let the call through once that is acknowledged.
    Allow(Box<GrantUse>),
    /// Stop the call.
    Deny(Denial),
    /// Stop the call, since too many of this agent's requests wait already.
    TooManyWaiting,
    /// Stop the call, since its id was used for other questions.
    IdInUse,
}

/// One try at a call. A retry is another attempt.
pub struct Attempt {
    call: Call,
    id: Uuid,
    /// For each question, the case that this attempt has waited on.
    cases: Vec<Option<Case>>,
    /// The escalations that it has published, and what for.
    raised: Vec<(EscalationId, Need)>,
    began_at: Option<Timestamp>,
}

impl Attempt {
    /// `id` must be random.
    pub fn new(call: Call, id: Uuid) -> Self {
        Self { cases: vec![None; call.questions.len()], raised: Vec::new(), began_at: None, call, id }
    }

    /// The call as it was made.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// The first step must be asked for with everything that was acknowledged before the call arrived.
    /// The circumstances must have the ledger.
    pub fn next_step(&mut self, log: &CallLog, circumstances: &Circumstances, limits: &Limits) -> Step {
        let won = log.spends.won_by(self.retry_key(), circumstances.now);
        if won.is_some_and(|won| won.questions != self.call.questions_digest()) {
            return Step::IdInUse;
        }
        if let Some(denial) = denial_of(&self.call, circumstances) {
            return Step::Deny(denial);
        }
        if let Some(won) = won {
            return self.use_grants(won, circumstances).map_or_else(Step::Deny, |record| Step::Allow(record.into()));
        }
        let Some(known_since) = log.spends.known_since(circumstances.now) else {
            return Step::Spend(log.mark(circumstances.now));
        };
        let call_id = self.call.id.as_deref().map_or_else(|| use_id(self.id), str::to_owned);
        let situation = Situation { call_id: &call_id, log, known_since, circumstances, limits };
        let needs = self.call.questions.iter().zip(&self.cases).map(|(question, own)| {
            situation.need_of(question, own.as_ref(), Digest::of_json(&(self.id, question.0, self.raised.len())))
        });
        match needs.collect() {
            Ok(needs) => self.step_for(needs, &situation),
            Err(denial) => Step::Deny(denial),
        }
    }

    /// The record of this call having been stopped.
    pub fn denied(&self, reason: String, now: Timestamp) -> GrantUse {
        let Call { caller, id, note, questions, .. } = &self.call;
        let unspent = |key: &PrecedentKey| UsedQuestion { capabilities: key.capabilities.clone(), grant_id: None };
        GrantUse {
            version: V1::V1,
            id: use_id(self.id),
            at: now,
            outcome: UseOutcome::Denied,
            reason,
            namespace_id: caller.namespace_id.clone(),
            owner: caller.owner.clone(),
            requester: caller.requester.clone(),
            purpose: caller.purpose.clone(),
            call_id: id.clone(),
            questions: questions.iter().map(|(_, key)| unspent(key)).collect(),
            retry_of: None,
            note: note.as_deref().map(str::to_owned),
        }
    }

    fn retry_key(&self) -> Digest {
        self.call.retry_key().unwrap_or_else(|| Digest::of(self.id.as_bytes()))
    }

    /// Judges each grant that has been spent on this call once more.
    fn use_grants(&self, won: &SpendingCall, circumstances: &Circumstances) -> Result<GrantUse, Denial> {
        // Once a request has run out, replicas forget that its grant was spent.
        if won.good_until <= circumstances.now {
            return Err(Denial::new("The request for this call has run out."));
        }
        let mut record = self.denied("Each question has its grant.".into(), circumstances.now);
        if won.escalations.len() != record.questions.len() {
            return Err(Denial::new("The record of this call's grants is damaged."));
        }
        for (((_, question), id), used) in self.call.questions.iter().zip(&won.escalations).zip(&mut record.questions) {
            let grant = circumstances.ledger.and_then(|it| it.get(&id.for_human_grant()).or_else(|| it.get(id)));
            let grant = grant.ok_or_else(|| Denial::new("The grant for this call has ended."))?;
            if let Some(reason) = against_spending(grant, question, circumstances) {
                return Err(Denial::new(format!("The grant for this call is no longer good. {reason}")));
            }
            used.grant_id = Some(grant.id.grant_id());
        }
        let retry_of = (won.attempt != self.id).then(|| use_id(won.attempt));
        Ok(GrantUse { outcome: UseOutcome::Allowed, retry_of, ..record })
    }

    fn step_for(&mut self, needs: Vec<(Need, Case)>, situation: &Situation) -> Step {
        if needs.iter().all(|(need, _)| *need == Need::Nothing) {
            return Step::Spend(self.spend(&needs, situation));
        }
        let has = |wanted: &[Need]| needs.iter().any(|(need, _)| wanted.contains(need));
        if has(&[Need::Asking, Need::Sample]) && self.would_have_too_many_waiting(&needs, situation) {
            return Step::TooManyWaiting;
        }
        // A call that waits for a human may never run, so no budget is spent on its other parts yet.
        let waits_for_human = has(&[Need::Asking, Need::Answer]);
        let (began_at, wait) = (*self.began_at.get_or_insert(situation.circumstances.now), self.call.wait());
        let waits_until = (!wait.is_zero()).then(|| began_at.plus(wait));
        let mut requests = Vec::new();
        for (((need, case), own), &position) in needs.iter().zip(&mut self.cases).zip(&self.call.positions) {
            let is_put_off = waits_for_human && matches!(need, Need::Matcher | Need::Sample);
            if is_put_off {
                continue;
            }
            let is_due = match need {
                Need::Matcher | Need::Sample | Need::Asking => !self.raised.contains(&(case.id, *need)),
                // The owner has been asked already, and is told that this call needs it too, or is waiting now.
                Need::Answer => {
                    let is_known = situation.log.cases.is_part_of(case.id, self.call.questions_digest());
                    (waits_until.is_some() || !is_known) && !self.raised.iter().any(|(id, _)| *id == case.id)
                }
                Need::Nothing | Need::Service => false,
            };
            if is_due {
                self.raised.push((case.id, *need));
                let mut request = case.request.clone();
                if *need != Need::Matcher {
                    let part = CallPart { of: self.call.questions_digest(), position, count: needs.len(), waits_until };
                    request.mark_as_part(situation.call_id, part);
                }
                requests.push(request);
            }
            *own = Some(case.clone());
        }
        if !requests.is_empty() {
            return Step::Raise(requests);
        }
        let is_awaited = |need: Need| match waits_for_human {
            true => matches!(need, Need::Asking | Need::Answer),
            false => need != Need::Nothing,
        };
        let escalation =
            needs.iter().find(|(need, _)| is_awaited(*need)).map_or(EscalationId::MIN, |(_, case)| case.id);
        Step::Wait { escalation, for_human: waits_for_human }
    }

    fn would_have_too_many_waiting(&self, needs: &[(Need, Case)], situation: &Situation) -> bool {
        let new = needs.iter().filter(|(need, _)| matches!(need, Need::Asking | Need::Sample)).count();
        let Some(room) = situation.limits.max_waiting.checked_sub(new) else { return true };
        let cases = Vec::from_iter(situation.log.cases.between(self.call.parties().id()));
        let is_waiting = |case: &&Case| !situation.is_reserved(case) && situation.is_open(case);
        cases.len() > room && cases.into_iter().filter(is_waiting).count() > room
    }

    fn spend(&self, granted: &[(Need, Case)], situation: &Situation) -> Spend {
        let cases = || granted.iter().map(|(_, case)| case);
        let call = SpendingCall {
            attempt: self.id,
            retry_key: self.retry_key(),
            questions: self.call.questions_digest(),
            escalations: cases().map(|case| case.id).collect(),
            good_until: cases().map(Case::ends_at).min().unwrap_or(Timestamp::MIN),
            keep_until: cases().map(Case::ends_at).max().unwrap_or(Timestamp::MAX),
        };
        let read_until = situation.log.spends.read_until();
        Spend { read_until, call: Some(call), ..Spend::mark(situation.circumstances.now) }
    }
}

fn use_id(attempt: Uuid) -> String {
    format!("use-{}", attempt.simple())
}
