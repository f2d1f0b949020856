//! Catching a matcher's name that is mistyped.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::infra::view::View;

/// Fails for a name that has decided nothing and was never rolled back, as it is most likely mistyped.
pub fn check_matcher_is_known(name: &str, view: &View, advice: &str) -> Result<()> {
    let rolled_back = view.decisions.progress().values().flat_map(|progress| progress.rollbacks_done.keys());
    let known: BTreeSet<_> = view
        .decisions
        .matcher_names()
        .iter()
        .chain(view.control.orders().rollbacks.keys())
        .chain(rolled_back)
        .collect();
    if known.iter().any(|known| *known == name) {
        return Ok(());
    }
    let likeness = |known: &str| strsim::jaro(&known.to_lowercase(), &name.to_lowercase());
    let nearest = known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|it| likeness(it) > 0.7);
    let hint = nearest
        .map_or("`precedent matchers list` shows the names in use.".into(), |it| format!("Did you mean {it:?}?"));
    bail!("the ledger holds no decision by a matcher named {name:?}, so nothing was changed. {hint}{advice}")
}
