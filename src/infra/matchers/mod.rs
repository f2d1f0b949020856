//! The matchers that one command runs: built-in ones from [`precedent::matcher`], and the program of `--exec`.
//!
//! `match` and `replay` both propose through a [`MatcherSet`], so they can't differ.

mod program;

use precedent::authority::Rules;
use precedent::contract::{CapabilityRequest, Proposal};
use precedent::evidence::Answers;
use precedent::matcher::Builtin;
pub use program::{Failure, FailureKind, Program};

/// Some built-in matchers, and at most one program.
pub struct MatcherSet {
    builtins: Vec<Builtin>,
    program: Option<Program>,
}

pub struct Matched {
    /// The built-in matchers' first. Of those that pass, the first decides.
    pub proposals: Vec<Proposal>,
    /// Why the program had no say.
    pub failure: Option<Failure>,
}

impl MatcherSet {
    pub fn new(mut builtins: Vec<Builtin>, program: Option<Program>) -> Self {
        builtins.sort_unstable();
        builtins.dedup();
        Self { builtins, program }
    }

    /// Their names, in the order in which they propose.
    pub fn names(&self) -> Vec<String> {
        let builtins = self.builtins.iter().map(|builtin| builtin.name());
        builtins.chain(self.program.iter().map(Program::name)).map(str::to_owned).collect()
    }

    /// Their consumer group. Processes with other matchers must not share it, or each would see only some requests.
    pub fn group(&self, service_group: &str) -> String {
        format!("{service_group}.match.{}", self.names().join("."))
    }

    /// Each matcher proposes on its own, as any of the others may be shadowed or switched off.
    pub fn propose(&mut self, request: &CapabilityRequest, answers: &Answers, rules: &Rules) -> Matched {
        let mut proposals: Vec<_> = self.builtins.iter().filter_map(|it| it.propose(request, answers, rules)).collect();
        let mut failure = None;
        if let Some(program) = &mut self.program {
            match program.propose(request, answers, rules) {
                Ok(proposal) => proposals.extend(proposal),
                Err(failed) => failure = Some(failed),
            }
        }
        Matched { proposals, failure }
    }
}
