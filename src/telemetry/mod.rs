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
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(level));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
        LogFormat::Json => logs.json().flatten_event(true).init(),
    }
}
