//! Requests that go on in the background, so that a registry that hangs does not hold up the service's loop.

use std::hash::Hash;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use foldhash::HashMap;

use crate::infra::fault::{Fault, Stall};

/// How long the caller who starts a request waits for it. Those who come back for it do not wait.
const PATIENCE: Duration = Duration::from_millis(100);
/// Nobody comes back for a request whose record has gone to another instance.
const MAX_PENDING: usize = 256;

pub(super) struct BackgroundRequests<K, T>(Mutex<State<K, T>>);

struct State<K, T> {
    pending: HashMap<K, Receiver<Result<T, Fault>>>,
    /// Reported while the next try is under way, since it tells an operator more than "no answer yet".
    last_failure: Option<Fault>,
}

impl<K, T> Default for BackgroundRequests<K, T> {
    fn default() -> Self {
        Self(Mutex::new(State { pending: HashMap::default(), last_failure: None }))
    }
}

impl<K: Eq + Hash, T: Send + 'static> BackgroundRequests<K, T> {
    /// The result of `request`, which is started unless one for `key` is under way. A wait until it has ended.
    pub fn run(&self, key: K, request: impl FnOnce() -> Result<T, Fault> + Send + 'static) -> Result<T, Fault> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (receiver, patience) = match state.pending.remove(&key) {
            Some(receiver) => (receiver, Duration::ZERO),
            None => {
                let (sender, receiver) = mpsc::channel();
                let started = thread::Builder::new().spawn(move || drop(sender.send(request())));
                started.map_err(|error| Stall::Registry.because(format!("can't ask the schema registry: {error}")))?;
                (receiver, PATIENCE)
            }
        };
        match receiver.recv_timeout(patience) {
            Ok(result) => {
                state.last_failure = result.as_ref().err().cloned();
                return result;
            }
            Err(RecvTimeoutError::Timeout) => {
                if state.pending.len() >= MAX_PENDING {
                    state.pending.clear();
                }
                state.pending.insert(key, receiver);
            }
            Err(RecvTimeoutError::Disconnected) => {}
        }
        Err(state
            .last_failure
            .clone()
            .unwrap_or_else(|| Stall::Registry.because("the schema registry has not answered yet")))
    }
}
