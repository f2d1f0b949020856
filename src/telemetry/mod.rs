//! What an operator can see of a running instance: metrics, health and logs.

mod health;
mod http;
mod metrics;

pub use health::Health;
pub use http::serve;
pub use metrics::Metrics;

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

use crate::config::LogFormat;

/// At `trace`, this module prints each request to the schema registry byte for byte, credentials included.
const NO_WIRE_DUMP: &str = "ureq_proto::util=off";

/// What the processing thread writes and the HTTP port reads.
pub struct Telemetry {
    /// Liveness and readiness.
    pub health: Health,
    /// Prometheus metrics.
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
    // An empty filter would hide even errors.
    let asked = std::env::var("RUST_LOG").ok().filter(|it| !it.trim().is_empty() && EnvFilter::try_new(it).is_ok());
    let filter = EnvFilter::new(format!("{},{NO_WIRE_DUMP}", asked.as_deref().unwrap_or(level)));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(crate::terminal::stderr);
    match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
}
