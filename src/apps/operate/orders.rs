//! Waiting for the instances to carry an order out.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use precedent::engine::Progress;

use crate::infra::kafka::Topic;
use crate::infra::view::{Snapshot, View};

/// How to tell that an order has been carried out.
pub enum Waiting<'a> {
    /// Every partition's progress says so.
    OnProgress(&'a dyn Fn(&Progress) -> bool),
    /// The view's entries say so.
    OnEntries(&'a dyn Fn(&View) -> bool),
}

pub enum Waited {
    Done,
    /// With the last status that was shown.
    GaveUp(String),
}

/// Follows the ledger until the order is done, telling `show` what `remaining` makes of each change. It gives up if
/// nothing changes for `patience`.
pub fn wait_for(
    view: &mut Snapshot,
    waiting: &Waiting,
    patience: Duration,
    remaining: impl Fn(&View) -> String,
    mut show: impl FnMut(&str) -> io::Result<()>,
) -> Result<Waited> {
    // With no layout after the order, no instance has ever decided anything, and the first will see the order.
    view.read_topic(Topic::Control)?;
    let partitions = view.control.layout().map_or(0, |layout| layout.partitions);
    let (mut shown, mut progressed) = (String::new(), Instant::now());
    loop {
        let status = match waiting {
            Waiting::OnEntries(is_done) => (!is_done(view)).then(|| remaining(view)),
            Waiting::OnProgress(is_done) => {
                let progress = view.decisions.progress();
                let pending: Vec<_> = (0..partitions).filter(|it| !progress.get(it).is_some_and(is_done)).collect();
                (!pending.is_empty()).then(|| format!("{}; partitions {pending:?} have not finished", remaining(view)))
            }
        };
        let Some(status) = status else { return Ok(Waited::Done) };
        if status != shown {
            show(&status)?;
            shown = status;
            progressed = Instant::now();
        } else if progressed.elapsed() >= patience {
            return Ok(Waited::GaveUp(shown));
        }
        view.follow_ledger(Duration::from_millis(250))?;
    }
}
