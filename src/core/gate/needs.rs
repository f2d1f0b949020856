//! Which case a question goes by, and what that case still needs.

use super::cases::Case;
use super::denial::Denial;
use super::question::{CaseState, Forecast, MACHINE_DEADLINE, forecast, state_of};
use super::raising::Situation;
use crate::contract::{Digest, PrecedentKey};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// It has its grant.
    Nothing,
    /// The service is about to issue its grant.
    Service,
    /// An approval covers it, and a matcher must see it.
    Matcher,
    /// An approval covers it, but it is in the sample that goes to its owner.
    Sample,
    /// It must be put to its owner.
    Asking,
    /// Its owner has been asked.
    Answer,
}

impl Situation<'_> {
    /// `own` is the case that the call has waited on so far, and `unique` is new for each request that it might raise.
    pub fn need_of(
        &self,
        (digest, question): &(Digest, PrecedentKey),
        own: Option<&Case>,
        unique: Digest,
    ) -> Result<(Need, Case), Denial> {
        let is_own = |case: &Case| own.is_some_and(|own| own.id == case.id);
        let others = || self.log.cases.of_question(*digest).filter(|case| !is_own(case));
        let (mut owed, mut open) = (None, None);
        for case in own.into_iter().chain(others().filter(|case| !self.is_reserved(case))) {
            match state_of(case, self.log, self.circumstances) {
                CaseState::Granted => return Ok((Need::Nothing, case.clone())),
                // A "no" ends the calls that waited for it. A later call is stopped only while a refusal stands.
                CaseState::Refused(denial) if is_own(case) => return Err(denial),
                CaseState::Owed => owed = Some(case),
                CaseState::Open if !open.is_some_and(is_own) => open = Some(case),
                _ => {}
            }
        }
        if let Some(case) = owed {
            return Ok((Need::Service, case.clone()));
        }
        if let Some(case) = open {
            // Matchers see a request only when it is published, so one that an approval has since covered goes again.
            let is_covered = forecast(&case.request, self.circumstances) == Forecast::Allowed;
            return Ok((if is_covered { Need::Matcher } else { Need::Answer }, case.clone()));
        }
        let request = self.own_request(question, unique);
        Ok(match forecast(&request, self.circumstances) {
            Forecast::Allowed => (Need::Matcher, Case::new(request)),
            // Under another id it would be drawn for again.
            Forecast::Sampled => (Need::Sample, Case::new(self.for_the_owner(request))),
            // A call that a budget has just run out on has left its request with the owner.
            Forecast::Uncovered => match others().find(|case| self.is_open(case)) {
                Some(case) => (Need::Answer, case.clone()),
                None => (Need::Asking, Case::new(self.shared_request(question))),
            },
        })
    }

    pub fn is_open(&self, case: &Case) -> bool {
        matches!(state_of(case, self.log, self.circumstances), CaseState::Open)
    }

    /// Whether the call that raised it may still be waiting for the machine.
    pub fn is_reserved(&self, case: &Case) -> bool {
        case.request.is_covered_call() && self.circumstances.now < case.request.requested_at.plus(MACHINE_DEADLINE)
    }
}
