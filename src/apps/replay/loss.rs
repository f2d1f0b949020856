//! Finds proposals whose history has been erased.
//!
//! Request ids repeat, so on a topic keyed by request id compaction keeps only the last answer to each.
//! What gives that away is a citation of an answer that, by the history, had not been given yet.

use foldhash::HashMap;
use precedent::contract::Timestamp;

use super::input::{Input, Request, SpooledProposal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Loss {
    /// A cited request id has answers only from later on.
    CitedAnswerOverwritten,
    /// A cited request id has no answer at all, and the topic has gaps.
    CitedAnswerErased,
    /// Its own request id has lost answers: the human's to this escalation, or the owner's answer before it.
    OwnAnswerOverwritten,
}

impl Loss {
    pub fn describe(self) -> &'static str {
        match self {
            Self::CitedAnswerOverwritten => "It cites a request whose only answers came later.",
            Self::CitedAnswerErased => "It cites a request with no answer, and the topic has gaps.",
            Self::OwnAnswerOverwritten => "Earlier answers to its own request are gone.",
        }
    }
}

/// Who has cited a missing answer to some request id.
#[derive(Clone, Copy, PartialEq)]
enum Witness {
    One(usize),
    Several,
}

pub(super) struct Losses {
    has_gaps: bool,
    witnesses: HashMap<Request, Witness>,
}

impl Losses {
    pub fn find(input: &Input) -> Self {
        let mut losses = Self { has_gaps: input.has_gaps(), witnesses: HashMap::default() };
        let inside = input.proposals.iter().flat_map(|it| input.cited_by(it).map(|cited| (cited, it.at, it.matcher)));
        // A matcher with no proposal in the period gets a number that no other has.
        let numbers: HashMap<_, _> = (input.outside_matchers.iter())
            .map(|(name, &n)| (n, input.matchers.get(name).copied().unwrap_or(input.matchers.len() + n)))
            .collect();
        let outside = input.outside_citations.iter().filter_map(|&(cited, at, n)| Some((cited, at, *numbers.get(&n)?)));
        for (cited, at, matcher) in inside.chain(outside) {
            if losses.missing(input, cited, at).is_some() {
                let witness = losses.witnesses.entry(cited).or_insert(Witness::One(matcher));
                if *witness != Witness::One(matcher) {
                    *witness = Witness::Several;
                }
            }
        }
        losses
    }

    /// What a proposal lacks. A matcher that cites the future looks just like compaction, so the citations of
    /// one matcher alone never set aside the proposals of another.
    pub fn of_proposal(&self, input: &Input, proposed: &SpooledProposal) -> Option<Loss> {
        // Every loss has a witness, and most histories have none.
        if self.witnesses.is_empty() {
            return None;
        }
        input.cited_by(proposed).find_map(|cited| self.missing(input, cited, proposed.at)).or_else(|| {
            let witness = *self.witnesses.get(&proposed.request)?;
            let believed = witness == Witness::Several || witness == Witness::One(proposed.matcher);
            self.of_request(input, proposed.request, proposed.requested_at).filter(|_| believed)
        })
    }

    /// What an escalation lacks, going by any matcher's citations.
    pub fn of_request(&self, input: &Input, request: Request, requested_at: Timestamp) -> Option<Loss> {
        self.witnesses.get(&request)?;
        self.missing(input, request, requested_at).map(|_| Loss::OwnAnswerOverwritten)
    }

    fn missing(&self, input: &Input, request: Request, at: Timestamp) -> Option<Loss> {
        match input.first_answered.get(&request) {
            Some(&first) => (first >= at).then_some(Loss::CitedAnswerOverwritten),
            None => self.has_gaps.then_some(Loss::CitedAnswerErased),
        }
    }
}

impl Input {
    pub(super) fn cited_by(&self, proposed: &SpooledProposal) -> impl Iterator<Item = Request> {
        self.citations.get(proposed.cites.clone()).unwrap_or_default().iter().copied()
    }
}
