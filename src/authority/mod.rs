//! Is an admitted proposal still the machine's to decide? Five layers, each reported apart.
//!
//! Authority returns nothing but [`Hold`]s, so it can't widen a grant or admit what admission refused.

mod approval;
mod case;
mod hold;
mod limits;
mod recheck;
mod rules;
mod support;
mod validity;

pub use case::Case;
pub use hold::{Code, Hold, Layer};
pub(crate) use limits::Limits;
pub use recheck::{HeldGrant, HeldMetadata, Recheck, recheck};
pub use rules::{Circumstances, Rules, SwitchedOff};
pub use support::{Loss, Support, support};

/// Every reason to leave an admitted proposal with its human.
pub fn holds(case: &Case, circumstances: &Circumstances) -> Vec<Hold> {
    let mut holds = Vec::new();
    if let Some(policy) = &circumstances.rules.policy {
        limits::judge(case, policy, &mut holds);
    }
    approval::judge(case, circumstances, &mut holds);
    validity::judge(case, circumstances, &mut holds);
    holds
}
