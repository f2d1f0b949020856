//! Wakes only the tasks that wait for what has changed, however many others wait.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use tokio::sync::Notify;

/// Things that share a slot only cause each other's waiters a needless look.
const SLOTS: usize = 1 << 16;

pub struct Wakers {
    hasher: RandomState,
    slots: Box<[Notify]>,
}

impl Default for Wakers {
    fn default() -> Self {
        Self { hasher: RandomState::default(), slots: (0..SLOTS).map(|_| Notify::new()).collect() }
    }
}

impl Wakers {
    /// Ends at the next change of `thing`. To miss none, call it while the view is still held.
    pub fn changed<T: Hash>(&self, thing: T) -> impl Future<Output = ()> + use<'_, T> {
        self.slot(thing).notified()
    }

    pub(super) fn wake(&self, thing: impl Hash) {
        self.slot(thing).notify_waiters();
    }

    fn slot(&self, thing: impl Hash) -> &Notify {
        #[expect(clippy::indexing_slicing, reason = "there are that many slots")]
        &self.slots[self.hasher.hash_one(thing) as usize % SLOTS]
    }
}
