//! Bare requests: matchers propose for each, in time order and from only the answers before it.
//!
//! Their proposals then join the input, and are judged and scored like any others.

use std::io::Write;

use precedent::authority::Rules;
use precedent::contract::to_json;
use precedent::evidence::Answers;

use super::ReplayError;
use super::input::Input;
use super::progress::ProgressMeter;
use crate::infra::files::{Line, Saved};
use crate::infra::matchers::MatcherSet;

/// A program that fails this many requests in a row is taken to be broken. Each may cost its whole time-out.
const MOST_FAILURES_IN_A_ROW: u64 = 5;

impl Input {
    /// Enters the matchers in the report, whether or not they go on to propose anything.
    pub fn enter(&mut self, matchers: &MatcherSet) -> Result<(), ReplayError> {
        for name in matchers.names() {
            let number = self.matchers.len();
            if self.matchers.insert(name.clone(), number).is_some() {
                return Err(ReplayError::NameTaken(name));
            }
        }
        Ok(())
    }

    /// Adds what `matchers` proposes for each request, and writes it to `copy`.
    pub fn propose(
        &mut self,
        matchers: &mut MatcherSet,
        rules: &Rules,
        mut copy: Option<&mut dyn Write>,
    ) -> Result<(), ReplayError> {
        self.sort();
        let mut progress = ProgressMeter::new("matching".into(), Some(self.asked.len()));
        let (mut answers, mut applied, mut failed_in_a_row) = (Answers::default(), 0, 0);
        for asked in self.asked.clone() {
            progress.advance(1);
            // Strictly before: an answer of this very millisecond may be the one being predicted.
            while let Some(resolution) = self.resolutions.get(applied).filter(|it| it.effective < asked.at) {
                self.spool.entry(resolution.span)?.apply_to(&mut answers);
                applied += 1;
            }
            let matched = matchers.propose(&self.spool.request(asked.span)?.content, &answers, rules);
            failed_in_a_row = if matched.failure.is_some() { failed_in_a_row + 1 } else { 0 };
            if let Some(failure) = matched.failure {
                if failed_in_a_row == MOST_FAILURES_IN_A_ROW {
                    return Err(ReplayError::BrokenProgram(failed_in_a_row, failure));
                }
                *self.failures.by_kind.entry(failure.kind.into()).or_default() += 1;
                self.failures.first.get_or_insert((asked.line, failure));
            }
            for proposal in matched.proposals {
                let mut json = to_json(&proposal);
                json.push(b'\n');
                if let Some(copy) = &mut copy {
                    copy.write_all(&json).map_err(ReplayError::Copy)?;
                }
                let line = Line { number: asked.line, json: Ok(json) };
                self.add_proposal(&line, Ok(Saved { content: proposal, place: None }))?;
            }
        }
        Ok(())
    }
}
