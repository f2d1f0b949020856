//! The wrong decisions most worth a look, with their evidence.

use std::cmp::Reverse;

use precedent::contract::{Answer, Proposal};

use super::ReplayError;
use super::compare::known;
use super::history::History;
use super::score::Mark;
use super::tally::{Mistake, Tally};

/// How many of each kind of error are shown for a matcher. The rows have them all.
pub(super) const SHOWN_PER_KIND: usize = 10;

pub(super) struct Disagreement {
    pub mark: Mark,
    /// Whether the baseline does not make this error, if that is known.
    pub is_new: Option<bool>,
    pub proposal: Proposal,
    /// The first few cited answers, as they stood at the time.
    pub cited: Vec<Answer>,
    pub human: Option<Answer>,
}

/// Of each kind, those that the baseline does not share and then the latest.
pub(super) fn choose(
    history: &History,
    tally: &Tally,
    baseline: Option<&Tally>,
) -> Result<Vec<Disagreement>, ReplayError> {
    let is_new = |mistake: &Mistake| {
        let before = known(baseline?, mistake.escalation)?;
        Some(before.is_none_or(|before| before.score != mistake.mark.score))
    };
    let mut mistakes: Vec<_> = tally.mistakes.iter().map(|mistake| (mistake, is_new(mistake))).collect();
    mistakes.sort_unstable_by_key(|&(mistake, is_new)| (mistake.mark.score, Reverse((is_new, mistake.proposal))));
    let kinds = mistakes.chunk_by(|(one, _), (other, _)| one.mark.score == other.mark.score);

    let mut chosen = Vec::new();
    for &(mistake, is_new) in kinds.flat_map(|kind| kind.iter().take(SHOWN_PER_KIND)) {
        let Some(proposed) = history.input.proposals.get(mistake.proposal) else { continue };
        let cited = history.input.cited_by(proposed).zip(&mistake.cited_at);
        let cited = cited.filter_map(|(request, &at)| history.said_at(request, at));
        chosen.push(Disagreement {
            mark: mistake.mark,
            is_new,
            proposal: history.input.spool.proposal(proposed.span)?.content,
            cited: cited.map(|said| history.answer(said)).collect::<Result<_, _>>()?,
            human: history.human(mistake.escalation).map(|said| history.answer(said)).transpose()?,
        });
    }
    Ok(chosen)
}
