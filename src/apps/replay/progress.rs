//! Progress on standard error: a bar on a terminal, and elsewhere a line now and then.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::numbers::count;
use crate::infra::terminal;

const LOG_EVERY: Duration = Duration::from_secs(10);

pub(super) struct ProgressMeter {
    bar: ProgressBar,
    done: u64,
    /// `None` on a terminal.
    logged_at: Option<Instant>,
}

impl ProgressMeter {
    pub fn new(doing: String, total: Option<usize>) -> Self {
        let (bar, template) = match total {
            Some(total) => (ProgressBar::new(total as u64), "{msg} {bar:30} {percent}%, {eta} left"),
            None => (ProgressBar::no_length(), "{msg}: {human_pos} records"),
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = bar.with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear);
        Self { bar, done: 0, logged_at: (!io::stderr().is_terminal()).then(Instant::now) }
    }

    pub fn advance(&mut self, records: usize) {
        self.done += records as u64;
        self.bar.set_position(self.done);
        if let Some(logged_at) = self.logged_at.as_mut().filter(|at| at.elapsed() > LOG_EVERY) {
            *logged_at = Instant::now();
            let total = self.bar.length().map(|total| format!(" of {}", count(total))).unwrap_or_default();
            _ = writeln!(terminal::stderr(), "{}: {}{total} records", self.bar.message(), count(self.done));
        }
    }
}
