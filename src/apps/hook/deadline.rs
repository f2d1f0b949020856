//! A client runs the call if its hook crashes or is late. So this turns each of those into an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::thread::Builder;
use std::time::Duration;

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::iterator::Signals;

/// That of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// The result of `work`, which is left running if something else comes first.
pub fn decide_in_time<T: Send + 'static>(
    within: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    // When the stack or the memory runs out, Rust says so on standard error and aborts.
    signal_hook::flag::register_conditional_shutdown(SIGABRT, 2, Arc::new(AtomicBool::new(true)))?;
    let mut signals = Signals::new([SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU])?;
    let (finish, finished) = mpsc::channel();
    let interrupt = finish.clone();
    Builder::new().spawn(move || {
        for signal in signals.forever() {
            _ = interrupt.send(Err(anyhow!("the hook was stopped by signal {signal}")));
        }
    })?;
    Builder::new().stack_size(STACK_BYTES).spawn(move || {
        _ = finish.send(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the hook crashed"))));
    })?;
    finished.recv_timeout(within).map_err(|_| anyhow!("there was no decision in {} seconds", within.as_secs()))?
}
