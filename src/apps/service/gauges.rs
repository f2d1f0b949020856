//! Reports the ledger's state in metrics and, where it needs an operator, in the log.

use precedent::engine::{Engine, Progress};

use crate::infra::telemetry::Metrics;

/// What has been logged, so that only a change is logged again.
#[derive(Default)]
pub(super) struct LedgerGauges {
    answers_missing: bool,
}

impl LedgerGauges {
    pub fn report(&mut self, engine: &Engine, metrics: &Metrics) {
        let progress = || engine.ledgers().map(|(_, ledger)| ledger.progress());
        metrics.ledger_entries.set(engine.ledgers().map(|(_, ledger)| ledger.len() as i64).sum());
        metrics.awaiting_confirmation.set(progress().map(|it| it.awaiting_confirmation as i64).sum());
        let answers_missing = progress().any(|Progress { missing, .. }| missing.is_some());
        metrics.answers_missing.set(answers_missing.into());
        if !std::mem::replace(&mut self.answers_missing, answers_missing) && answers_missing {
            tracing::error!(
                "many answers have vanished at once, so allows are held and no grant is revoked for the loss. \
                 Restore any answers that were not meant to go, and then run `precedent deletions confirm`"
            );
        }
    }
}
