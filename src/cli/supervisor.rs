//! The process's signals. A long-lived command's work runs on a thread, and has them passed on to it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::infra::process_group::end_programs_before_exit;
use crate::infra::worker::{Signals, Watchdog};

/// Leaving a group politely needs a broker. Past this, an open transaction is left to be aborted.
const STOP_WITHIN: Duration = Duration::from_secs(8);

pub(super) struct Supervisor {
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
}

impl Supervisor {
    /// From here on, no signal is lost or fatal.
    pub fn listen() -> Result<Self> {
        let [terminate, interrupt, hang_up] =
            [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal);
        Ok(Self { terminate: terminate?, interrupt: interrupt?, hang_up: hang_up? })
    }

    pub async fn run(mut self, work: impl FnOnce(&Signals) -> Result<()> + Send + 'static) -> Result<()> {
        let signals = Arc::new(Signals::default());
        let mut work = tokio::task::spawn_blocking({
            let signals = Arc::clone(&signals);
            move || work(&signals)
        });
        loop {
            tokio::select! {
                ended = &mut work => return ended?,
                () = tokio::time::sleep(Watchdog::CHECK_EVERY) => signals.watchdog.check()?,
                _ = self.hang_up.recv() => signals.reload.store(true, Ordering::Relaxed),
                _ = self.terminate.recv() => break,
                _ = self.interrupt.recv() => break,
            }
        }
        tracing::info!("stopping");
        signals.stop.store(true, Ordering::Relaxed);
        match tokio::time::timeout(STOP_WITHIN, work).await {
            Ok(ended) => ended??,
            Err(_) => tracing::warn!("stopped without hearing from Kafka; it will abort any open transaction"),
        }
        Ok(())
    }
}

/// Runs a server on `address` until it ends or is told to.
pub(super) fn serve_on(
    address: SocketAddr,
    server: impl FnOnce(TcpListener, &Signals) -> Result<()> + Send + 'static,
) -> Result<()> {
    let listener = TcpListener::bind(address)
        .with_context(|| format!("can't serve HTTP on {address}; choose another with --listen"))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async { Supervisor::listen()?.run(|signals| server(listener, signals)).await });
    runtime.shutdown_background();
    result
}

/// For a command that Ctrl-C or SIGTERM simply ends. They still do, and take the program of `--exec` with it.
pub(super) fn end_programs_on_interrupt() -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        if let Some(signal) = signals.forever().next() {
            end_programs_before_exit();
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}
