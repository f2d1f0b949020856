//! What an operator can see of a running instance: metrics, health and logs.

mod health;
mod http;
mod metrics;

use std::io::IsTerminal;

pub use health::Health;
pub use http::serve;
pub use metrics::{Metrics, add_metric, new_registry};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::infra::config::LogFormat;

/// At `trace`, this module prints each request to the schema registry byte for byte, credentials included.
const NO_WIRE_DUMP: &str = "ureq_proto::util";
/// While this one is at `trace`, ureq prints whole URLs, and a webhook's is a secret.
const NO_URLS: &str = "ureq::util";

/// What the processing thread writes and the HTTP port reads.
pub struct Telemetry {
    pub health: Health,
    pub metrics: Metrics,
}

impl Telemetry {
    /// Live, not ready, and all counts at zero.
    pub fn new() -> prometheus::Result<Self> {
        Ok(Self { health: Health::default(), metrics: Metrics::new()? })
    }
}

/// Sends logs to standard error, filtered by `RUST_LOG` or else at `level`.
pub fn init_logging(format: LogFormat, level: &str) {
    let asked = std::env::var("RUST_LOG").unwrap_or_default();
    // An empty item would read as the level `error`.
    let items: Vec<_> = asked.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
    let asked = (!items.is_empty()).then(|| items.join(",").parse().ok()).flatten();
    let filter: Targets = asked.or_else(|| level.parse().ok()).unwrap_or_default();
    let filter = filter.with_targets([NO_WIRE_DUMP, NO_URLS].map(|target| (target, LevelFilter::OFF)));
    let logs = tracing_subscriber::registry().with(filter);
    let lines = tracing_subscriber::fmt::layer().with_writer(crate::infra::terminal::stderr);
    match format {
        LogFormat::Text => logs.with(lines.with_ansi(std::io::stderr().is_terminal()).with_target(false)).init(),
        LogFormat::Json => logs.with(lines.json().flatten_event(true)).init(),
    }
}
