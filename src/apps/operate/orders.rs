//! The orders that a person can give, and waiting for the instances to carry one out.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use precedent::authority::{GrantRevocation, Rollback, Suspension};
use precedent::contract::{Address, EscalationId, Timestamp};
use precedent::engine::{ControlRecord, Progress};
use uuid::Uuid;

use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::store::{LedgerView, read_control};

/// Switches a matcher off and undoes its decisions. Each partition's progress names `id` once that is done.
pub fn order_rollback(id: Uuid, matcher: &str, by: Address, reason: Option<String>) -> ControlRecord {
    let reason = reason.unwrap_or_else(|| format!("The matcher {matcher} was rolled back."));
    ControlRecord::RevokeMatcher(Rollback { id, matcher: matcher.to_owned(), by, reason, at: now() })
}

/// Lets the matcher of this rollback decide again.
pub fn order_enabling(rollback: &Rollback, by: Address) -> ControlRecord {
    ControlRecord::EnableMatcher { matcher: rollback.matcher.clone(), lifts: rollback.id, by, at: now() }
}

/// Ends one grant.
pub fn order_revocation(escalation: EscalationId, by: Address, reason: Option<String>) -> ControlRecord {
    let reason = reason.unwrap_or_else(|| format!("{by} revoked this grant."));
    ControlRecord::RevokeGrant(GrantRevocation { escalation, by, reason, at: now() })
}

/// Suspends a party. `last` is the time of the latest suspension of anyone, which this one must come after.
pub fn new_suspension(party: Address, by: Address, reason: Option<String>, last: Option<Timestamp>) -> Suspension {
    let reason = reason.unwrap_or_else(|| format!("{party} was suspended."));
    let at = last.map_or_else(now, |last| now().max(last.plus(Duration::from_millis(1))));
    Suspension { id: Uuid::new_v4(), party, by, reason, at }
}

/// How to tell that an order has been carried out.
pub enum Waiting<'a> {
    /// Every partition's progress says so.
    OnProgress(&'a dyn Fn(&Progress) -> bool),
    /// The view's entries say so.
    OnEntries(&'a dyn Fn(&LedgerView) -> bool),
}

/// Follows the ledger until the order is done, telling `show` what `remaining` makes of each change. If nothing
/// changes for `patience`, it gives up and returns the last thing shown.
pub fn wait_for(
    config: &Config,
    view: &mut LedgerView,
    waiting: &Waiting,
    patience: Duration,
    remaining: impl Fn(&LedgerView) -> String,
    mut show: impl FnMut(&str) -> io::Result<()>,
) -> Result<Result<(), String>> {
    // With no layout, no instance has ever decided anything, and the first will see the order.
    let partitions =
        read_control(&config.connection()?, &config.topics.control)?.layout().map_or(0, |it| it.partitions);
    let (mut shown, mut progressed) = (String::new(), Instant::now());
    loop {
        let status = match waiting {
            Waiting::OnEntries(is_done) => (!is_done(view)).then(|| remaining(view)),
            Waiting::OnProgress(is_done) => {
                let pending: Vec<_> =
                    (0..partitions).filter(|p| !view.progress().get(p).is_some_and(is_done)).collect();
                (!pending.is_empty()).then(|| format!("{}; partitions {pending:?} have not finished", remaining(view)))
            }
        };
        let Some(status) = status else { return Ok(Ok(())) };
        if status != shown {
            show(&status)?;
            (shown, progressed) = (status, Instant::now());
        } else if progressed.elapsed() >= patience {
            return Ok(Err(shown));
        }
        view.follow(Duration::from_millis(250))?;
    }
}
