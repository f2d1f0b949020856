//! What further approvals would have changed, for the calls that reach the owner.

use std::cmp::Reverse;

use indexmap::IndexMap;
use precedent::contract::{Answer, AnswerOutcome, Approval, Capability, Constraints, PrecedentKey};
use precedent::evidence::Answers;
use precedent::gate::Caller;
use precedent::tools::{Asks, Reading, reading, wider_places};
use serde::Serialize;

use super::judging::Gate;

const MOST_SUGGESTED: usize = 15;
/// How many places are tried, since policy may make some of them useless.
const MOST_TRIED: usize = 100;

/// A call that reaches the owner.
#[derive(Clone)]
pub(super) struct Prompt {
    pub line: u64,
    /// Those of its questions that nothing covers.
    pub questions: Vec<Capability>,
}

/// One wider approval, given on top of those before it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion {
    pub capability: Capability,
    pub reading: String,
    /// How many calls it covers a question of.
    pub helps: usize,
    /// How many calls still reach the owner.
    pub asked_after: usize,
}

/// How many would reach an owner who approves each question, and has just that question remembered.
pub(super) fn asked_if_remembered(prompts: &[Prompt], gate: Gate) -> usize {
    let (mut answers, mut asked) = (Answers::default(), 0);
    for prompt in prompts {
        let questions = left_of(prompt, &answers, gate);
        asked += usize::from(!questions.is_empty());
        questions.iter().filter_map(|question| approval_of(question, gate)).for_each(|it| answers.add(it));
    }
    asked
}

/// Takes the place that covers the most, again and again. The judgement says what each would really let through.
pub(super) fn suggestions(mut prompts: Vec<Prompt>, gate: Gate) -> Vec<Suggestion> {
    let mut places = IndexMap::<Capability, Vec<usize>>::new();
    for (index, prompt) in prompts.iter().enumerate() {
        for place in prompt.questions.iter().flat_map(wider_places).filter(|place| !is_everything(place)) {
            let covered = places.entry(place).or_default();
            covered.extend(Some(index).filter(|index| covered.last() != Some(index)));
        }
    }
    let mut suggestions = Vec::new();
    for _ in 0..MOST_TRIED {
        let Some((place, covered)) = best(&places, &prompts, gate).and_then(|at| places.shift_remove_index(at)) else {
            break;
        };
        let (answers, mut helps) = (Answers::from_iter(approval_of(&place, gate)), 0);
        for index in covered {
            let Some(prompt) = prompts.get_mut(index) else { continue };
            let left = left_of(prompt, &answers, gate);
            helps += usize::from(left.len() < prompt.questions.len());
            prompt.questions = left;
        }
        if let Some(reading) = reading(&place).filter(|_| helps > 0) {
            let asked_after = prompts.iter().filter(|prompt| !prompt.questions.is_empty()).count();
            suggestions.push(Suggestion { capability: place, reading: reading.to_string(), helps, asked_after });
        }
        if suggestions.len() == MOST_SUGGESTED {
            break;
        }
    }
    suggestions
}

/// The place that is in the way of the most calls, if that is more than one. Of equal ones, the narrowest.
fn best(places: &IndexMap<Capability, Vec<usize>>, prompts: &[Prompt], gate: Gate) -> Option<usize> {
    let scored = places.iter().enumerate().map(|(at, (place, covered))| {
        let waits_for_it = |prompt: &&Prompt| prompt.questions.iter().any(|it| it.is_within(place, &gate.caller.owner));
        let calls = covered.iter().filter_map(|index| prompts.get(*index)).filter(waits_for_it).count();
        (calls, place.resource.path.len(), Reverse(at))
    });
    scored.max().filter(|(calls, ..)| *calls > 1).map(|(.., Reverse(at))| at)
}

/// The root or a home folder would always save the most, and is no advice to give.
fn is_everything(place: &Capability) -> bool {
    let Some(Reading::File { path, .. }) = reading(place) else { return false };
    let names = Vec::from_iter(path.split('/').filter(|name| !name.is_empty()));
    matches!(names.as_slice(), [] | ["~" | "root" | "home" | "Users"] | ["home" | "Users", _])
}

fn left_of(prompt: &Prompt, answers: &Answers, gate: Gate) -> Vec<Capability> {
    let asks = Asks { questions: prompt.questions.clone(), mentions: Vec::new() };
    gate.unanswered(prompt.line, asks, answers).unwrap_or_else(|_| prompt.questions.clone())
}

fn approval_of(place: &Capability, gate: Gate) -> Option<Answer> {
    let Caller { namespace_id, owner, requester, purpose, .. } = gate.caller.clone();
    let key =
        PrecedentKey { namespace_id, owner, requester, purpose, capabilities: vec![place.clone()].try_into().ok()? };
    let approval = Approval { capabilities: key.capabilities.clone(), constraints: Constraints::default() };
    Some(Answer {
        request_id: key.digest().to_string().parse().ok()?,
        key,
        outcome: AnswerOutcome::Approved(approval),
        decided_at: gate.now,
        decided_by: None,
        attestation: None,
        metadata: None,
    })
}
