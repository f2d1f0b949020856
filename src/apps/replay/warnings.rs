//! What a reader must know before believing the figures.

use super::history::History;
use super::numbers::{count, counted, percent};

pub(super) fn warnings(history: &History, lost: u64, proposals: u64) -> Vec<String> {
    let input = &history.input;
    let mut warnings = Vec::new();
    if lost > 0 {
        warnings.push(format!(
            "History is lost: {} of {} ({}) rest on answers that the input no longer has, and are not scored. \
             Compaction has erased those answers, or a matcher cites answers not yet given. Repeated questions \
             go first, and so do changes of mind: the error rates below are probably too low. To keep history, \
             give each answer its own Kafka key.",
            count(lost),
            counted(proposals, "proposal"),
            percent(lost as f64 / proposals as f64),
        ));
    }
    if let Some(first) = &input.first_invalid {
        let noun = if input.reads_requests { "unreadable record" } else { "unreadable proposal" };
        let (lines, place) = (counted(input.invalid, noun), format!("{}:{}", first.file, first.line));
        warnings.push(format!("Left out {lines}. The first is {place}: {}", first.invalid));
    }
    if let Some((line, first)) = &input.failures.first {
        let requests = counted(input.failures.by_kind.values().sum(), "request");
        warnings
            .push(format!("The program failed on {requests}, which count as left to humans. On line {line}, {first}"));
    }
    if input.reads_requests && input.has_gaps() {
        warnings.push(
            "The answers' topic has gaps in its offsets. If compaction made them, and not transactions, the matchers \
             have missed earlier answers and changes of mind, and the figures below are probably too low."
                .to_owned(),
        );
    }
    if input.human_answers.is_empty() {
        warnings.push("The input has no approval or refusal by a human, so nothing can be decided.".to_owned());
    }
    if input.unreadable_answers > 0 {
        let records = counted(input.unreadable_answers, "unreadable record");
        warnings.push(format!("The answers include {records}. While one stands, allows are held, as in the service."));
    }
    let window = history.window;
    let late = input.write_delays.iter().filter(|&&delay| i128::from(delay) > window.as_millis() as i128).count();
    if late > 0 {
        warnings.push(format!(
            "{} reached Kafka over {} after the request, which is too late to decide. If the topic was filled \
             after the fact, pass --ignore-kafka-time.",
            counted(late as u64, "proposal"),
            humantime::format_duration(window),
        ));
    }
    warnings.extend(outside_proposals(history));
    warnings
}

/// Answers are kept for longer than proposals, and so can dilute every matcher's coverage.
fn outside_proposals(history: &History) -> Option<String> {
    let input = &history.input;
    let noun = if input.reads_requests { "request" } else { "proposal" };
    let asked = || input.proposals.iter().map(|it| it.requested_at).chain(input.asked.iter().map(|it| it.at));
    let Some((first, last)) = asked().min().zip(asked().max()) else {
        return Some(format!("There are no {noun}s in this period."));
    };
    let outside = history.unproposed.iter().filter(|it| !(first..=last).contains(&it.at)).count() as u64;
    (outside * 4 > history.escalations() && history.input.period == Default::default()).then(|| {
        format!(
            "Coverage counts {} from before the first {noun} or after the last. To leave them out, pass \
             --since {first} --until {}.",
            counted(outside, "escalation"),
            last.plus(std::time::Duration::from_millis(1)),
        )
    })
}
