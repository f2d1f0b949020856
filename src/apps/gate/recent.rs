//! What one replica remembers of its recent calls: how many each token made, and what each id was used for.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use precedent::contract::Digest;
use precedent::gate::{Call, RETRY_WINDOW};

use super::reply::{Outcome, Reply};

pub(super) struct Recent {
    max_calls_per_second: u32,
    calls: Mutex<Calls>,
}

struct Calls {
    /// By token, since `counted_from`.
    counts: HashMap<Digest, u32>,
    counted_from: Instant,
    /// By retry key: when it was first used, and for which questions.
    ids: HashMap<Digest, (Instant, Digest)>,
    pruned_at: Instant,
}

impl Recent {
    pub fn new(max_calls_per_second: u32) -> Self {
        let now = Instant::now();
        let calls = Calls { counts: HashMap::default(), counted_from: now, ids: HashMap::default(), pruned_at: now };
        Self { max_calls_per_second, calls: Mutex::new(calls) }
    }

    /// Counts a call, and fails if it is one too many for this second.
    pub fn count(&self, token_hash: Digest) -> Result<(), Reply> {
        let mut calls = self.calls();
        if calls.counted_from.elapsed() >= Duration::from_secs(1) {
            calls.counts.clear();
            calls.counted_from = Instant::now();
        }
        let (count, most) = (calls.counts.entry(token_hash).or_default(), self.max_calls_per_second);
        if *count >= most {
            return Err(Reply::new(Outcome::Limited, format!("This agent may make {most} calls a second.")));
        }
        *count += 1;
        Ok(())
    }

    /// Whether the call's id was just used for other questions. Every replica knows that of a call that was allowed.
    pub fn is_id_in_use(&self, call: &Call) -> bool {
        let Some(key) = call.retry_key() else { return false };
        let mut calls = self.calls();
        if calls.pruned_at.elapsed() >= RETRY_WINDOW {
            calls.ids.retain(|_, (at, _)| at.elapsed() < RETRY_WINDOW);
            calls.pruned_at = Instant::now();
        }
        let this = (Instant::now(), call.questions_digest());
        let first = calls.ids.entry(key).or_insert(this);
        if first.0.elapsed() >= RETRY_WINDOW {
            *first = this;
        }
        first.1 != this.1
    }

    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
