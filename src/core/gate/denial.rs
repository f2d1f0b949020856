//! Why a call is stopped without asking anybody.

use super::call::Call;
use crate::authority::{Circumstances, Forbidden, LiftedBy, forbidden};
use crate::contract::{Capability, abridged};
use crate::evidence::Slot;
use crate::tools::{Reading, reading};

/// The reason to give the agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    /// In a sentence or two.
    pub reason: String,
    /// The answer that it comes from, whose note the driver may add.
    pub answer: Option<Slot>,
}

impl Denial {
    /// One that comes from no answer.
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: abridged(reason.into()), answer: None }
    }

    pub(super) fn by_answer(reason: String, answer: Slot) -> Self {
        Self { answer: Some(answer), ..Self::new(reason) }
    }
}

pub(super) fn denial_of(call: &Call, circumstances: &Circumstances) -> Option<Denial> {
    let parties = call.parties();
    let mut people = [parties.requester, parties.owner].into_iter();
    if let Some(party) = people.find(|party| circumstances.orders.suspension_of(party).is_some()) {
        return Some(Denial::new(format!("An operator has suspended {party}.")));
    }
    let denial = |asked, lifted_by| Some(in_words(asked, forbidden(asked, lifted_by, parties, circumstances)?));
    let mut asked = call.questions.iter().flat_map(|(_, key)| key.capabilities.iter());
    let of_a_mention = || call.mentions.iter().find_map(|it| denial(it, LiftedBy::RememberedApproval));
    asked.find_map(|it| denial(it, LiftedBy::AnyApproval)).or_else(of_a_mention)
}

fn in_words(asked: &Capability, forbidden: Forbidden) -> Denial {
    let deed = phrase(asked);
    match forbidden {
        Forbidden::Prohibited { name, place } => {
            Denial::new(format!("To {deed} meets the prohibition \"{name}\", on {place}."))
        }
        Forbidden::Refused { refusal, place } if place == *asked => {
            Denial::by_answer(format!("The owner has refused to let you {deed}."), refusal.slot())
        }
        Forbidden::Refused { refusal, place } => Denial::by_answer(
            format!("To {deed} meets what the owner has refused: {}.", phrase(&place)),
            refusal.slot(),
        ),
        Forbidden::Unknown(reason) => Denial::new(reason),
    }
}

/// The path of a command, a URL or a tool's call is encoded, and would tell the agent little.
pub(super) fn phrase(capability: &Capability) -> String {
    match reading(capability) {
        Some(Reading::File { .. }) | None => capability.to_string(),
        Some(reading) => reading.to_string(),
    }
}
