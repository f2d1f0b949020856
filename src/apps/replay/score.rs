//! What became of one proposal, set against what the human said.

use precedent::admission::Admission;
use precedent::authority::Code;
use precedent::contract::{Address, Capability};
use precedent::decision::{Outcome, Verdict};
use serde::Serialize;

use super::ReplayError;
use super::history::History;
use super::input::{HumanAnswer, width_hash};
use super::loss::Loss;

/// How a decision compares with the human's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Score {
    FalseAllow,
    WiderThanHuman,
    FalseDeny,
    Agreed,
    /// No human answered.
    Unchecked,
}

impl Score {
    pub fn is_error(self) -> bool {
        self < Self::Agreed
    }
}

/// A decision, or one that was left to a human only to be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    pub allowed: bool,
    pub sampled: bool,
    pub score: Score,
}

/// What replay makes of one proposal.
#[expect(clippy::large_enum_variant, reason = "nearly every proposal is judged, and no assessment is kept")]
pub(super) enum Assessment {
    Lost(Loss),
    Judged(Verdict, Option<Mark>),
}

impl Mark {
    /// `None` if the verdict leaves the request with its human on its merits.
    pub fn of(
        verdict: &Verdict,
        owner: &Address,
        human: Option<HumanAnswer>,
        history: &History,
    ) -> Result<Option<Self>, ReplayError> {
        let Admission::Admitted(admitted) = &verdict.admission else { return Ok(None) };
        let sampled = match &verdict.outcome {
            Outcome::Decided(_) => false,
            Outcome::Held(holds) if holds.iter().all(|hold| hold.code == Code::SampledForReview) => true,
            _ => return Ok(None),
        };
        let granted = admitted.granted().map(|granted| &granted.capabilities);
        let score = match (granted, human.map(|said| (said, said.approved))) {
            (_, None) => Score::Unchecked,
            (None, Some((_, None))) => Score::Agreed,
            (None, Some((_, Some(_)))) => Score::FalseDeny,
            (Some(_), Some((_, None))) => Score::FalseAllow,
            (Some(granted), Some((_, Some(approved)))) if approved == width_hash(granted) => Score::Agreed,
            (Some(granted), Some((said, Some(_)))) => {
                let answer = history.answer(said)?;
                let approval = answer.outcome.approval();
                let fits = approval.is_some_and(|it| Capability::all_within(granted, &it.capabilities, owner));
                if fits { Score::Agreed } else { Score::WiderThanHuman }
            }
        };
        Ok(Some(Self { allowed: granted.is_some(), sampled, score }))
    }
}
