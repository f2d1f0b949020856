//! Waiting for the instances to carry out an operator's order.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::config::Config;
use crate::engine::Progress;
use crate::store::{LedgerView, read_control};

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
                (!pending.is_empty()).then(|| format!("{}, with partitions {pending:?} to go", remaining(view)))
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
