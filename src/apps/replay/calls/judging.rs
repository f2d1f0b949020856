//! The gate's own judgement, on recorded calls.

use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Capability, Timestamp, Violation};
use precedent::evidence::Answers;
use precedent::gate::{Call, CallBody, Caller, Limits, Question, questions_for_the_owner};
use precedent::tools::Asks;

/// All but the answers that a call's outcome depends on.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub caller: &'a Caller,
    pub rules: &'a Rules,
    pub limits: &'a Limits,
    pub now: Timestamp,
}

impl Gate<'_> {
    /// The questions of the call on this line that would go to the owner, or the reason for its denial.
    pub(super) fn unanswered(&self, line: u64, asks: Asks, answers: &Answers) -> Result<Vec<Capability>, String> {
        let questions = asks.questions.into_iter().map(|it| Ok(Question { capabilities: vec![it].try_into()? }));
        let questions = questions.collect::<Result<_, Violation>>().map_err(|fault| fault.to_string())?;
        let id = line.to_string().parse().ok();
        let body = CallBody { id, questions, mentions: asks.mentions, ..CallBody::default() };
        let call = Call::new(self.caller.clone(), body).map_err(|invalid| invalid.to_string())?;
        let circumstances = Circumstances::new(answers, self.rules, self.now);
        let left = questions_for_the_owner(&call, &circumstances, self.limits).map_err(|denial| denial.reason)?;
        Ok(left.into_iter().flat_map(|question| question.capabilities.iter().cloned()).collect())
    }
}
