//! Puts recorded hook inputs to the gate's judgement, and counts how many would have reached the owner.

mod judging;
mod savings;

use precedent::authority::Rules;
use precedent::evidence::Answers;
use precedent::tools::{Client, Mapping, NoDisk, Unaskable};
use serde::Serialize;

pub use judging::Gate;
use savings::{Prompt, Suggestion, asked_if_remembered, suggestions};

use crate::infra::files::{FileError, RecordFile};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallsReport {
    /// Without the invalid lines.
    pub calls: usize,
    /// Their tools touch nothing.
    pub harmless: usize,
    pub allowed: usize,
    pub denied: Vec<Stopped>,
    /// How many would have reached the owner.
    pub asked: usize,
    /// How many, if the owner approved each question and had it remembered.
    pub asked_if_remembered: usize,
    pub suggestions: Vec<Suggestion>,
    pub invalid: Vec<Stopped>,
}

#[derive(Serialize)]
pub struct Stopped {
    pub line: u64,
    pub reason: String,
}

/// The calls were made elsewhere or earlier, so no file system is looked at.
pub fn replay_calls(
    calls: RecordFile,
    (client, mapping): (Client, &Mapping),
    answers: &Answers,
    gate: Gate,
) -> Result<CallsReport, FileError> {
    let (mut report, mut prompts) = (CallsReport::default(), Vec::new());
    for record in calls {
        let record = record?;
        let (line, json) = (record.number, record.json.map_err(|invalid| Unaskable::Malformed(invalid.message)));
        let stopped = |reason: &dyn ToString| Stopped { line, reason: reason.to_string() };
        match json.and_then(|json| mapping.hook_call(client, &json, &NoDisk)) {
            Err(fault @ Unaskable::Malformed(_)) => report.invalid.push(stopped(&fault)),
            Err(denial) => report.denied.push(stopped(&denial)),
            Ok(asks) if asks.questions.is_empty() => report.harmless += 1,
            Ok(asks) => match gate.unanswered(line, asks, answers) {
                Err(reason) => report.denied.push(stopped(&reason)),
                Ok(questions) if questions.is_empty() => report.allowed += 1,
                Ok(questions) => prompts.push(Prompt { line, questions }),
            },
        }
    }
    report.asked = prompts.len();
    report.calls = report.harmless + report.allowed + report.denied.len() + report.asked;
    // Nobody has signed the approvals that are only supposed.
    let unsigned = Gate { rules: &Rules { keys: None, ..gate.rules.clone() }, ..gate };
    report.asked_if_remembered = asked_if_remembered(&prompts, unsigned);
    report.suggestions = suggestions(prompts, unsigned);
    Ok(report)
}
