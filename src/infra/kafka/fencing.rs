//! Ending the transaction that a partition's last owner left open, without waiting for it to time out.
//!
//! An instance's transactional id is named after the lowest partition that it owns. Whoever gains a partition starts a
//! producer under that partition's id. This *fences* the id: the broker aborts its open transaction. So every id that a
//! dead instance can have used is fenced by someone. It only saves time. What keeps a former owner from committing is
//! the group's check of its membership.

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::{Connection, LEAST_PUBLISHED_BYTES, Publisher, Topics};
use crate::infra::fault::Fault;

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Chooses this instance's transactional id, and fences those of its other partitions in the background.
pub struct Fencer {
    group: String,
    owned: BTreeSet<i32>,
    queue: Arc<FenceQueue>,
}

#[derive(Default)]
struct FenceQueue {
    /// The partitions whose ids are yet to be fenced, or `None` once the thread is to end.
    pending: Mutex<Option<BTreeSet<i32>>>,
    changed: Condvar,
}

impl Fencer {
    /// Starts a thread that ends once this is dropped.
    pub fn start(connection: &Connection, topics: &Topics) -> Result<Self, Fault> {
        let queue = Arc::new(FenceQueue { pending: Mutex::new(Some(BTreeSet::new())), changed: Condvar::new() });
        let fence = {
            let (queue, connection, topics) = (Arc::clone(&queue), connection.clone(), topics.clone());
            move || queue.fence(&connection, &topics)
        };
        let started = thread::Builder::new().name("fencer".into()).spawn(fence);
        started.map_err(|error| Fault::Stop(format!("can't start a thread: {error}")))?;
        Ok(Self { group: connection.group().to_owned(), owned: BTreeSet::new(), queue })
    }

    /// Notes the partitions that are ours now. One that was lost and has come back must first be noted as lost.
    pub fn own(&mut self, owned: &BTreeSet<i32>) {
        if *owned == self.owned {
            return;
        }
        if let Some(pending) = &mut *self.queue.pending() {
            // Our own last producer may have left a transaction open too.
            pending.extend(owned.difference(&self.owned).chain(self.owned.first()));
            pending.retain(|partition| owned.contains(partition) && Some(partition) != owned.first());
        }
        self.owned.clone_from(owned);
        self.queue.changed.notify_one();
    }

    /// The id for this instance's producer, if it owns anything.
    pub fn transactional_id(&self) -> Option<String> {
        self.owned.first().map(|&lowest| transactional_id(&self.group, lowest))
    }
}

impl Drop for Fencer {
    fn drop(&mut self) {
        *self.queue.pending() = None;
        self.queue.changed.notify_one();
    }
}

impl FenceQueue {
    fn pending(&self) -> MutexGuard<'_, Option<BTreeSet<i32>>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lowest first: a dead instance's id is that of the lowest partition that anyone gains from it.
    fn next(&self) -> Option<i32> {
        let is_idle = |pending: &mut Option<BTreeSet<i32>>| pending.as_ref().is_some_and(BTreeSet::is_empty);
        self.changed
            .wait_while(self.pending(), is_idle)
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()?
            .first()
            .copied()
    }

    fn fence(&self, connection: &Connection, topics: &Topics) {
        while let Some(partition) = self.next() {
            let id = transactional_id(connection.group(), partition);
            match Publisher::start(connection, topics, &id, LEAST_PUBLISHED_BYTES) {
                Ok(_) => {
                    if let Some(pending) = &mut *self.pending() {
                        pending.remove(&partition);
                    }
                }
                Err(fault) => {
                    tracing::debug!("can't fence {id} yet: {fault}");
                    thread::sleep(RETRY_AFTER);
                }
            }
        }
    }
}

fn transactional_id(group: &str, partition: i32) -> String {
    format!("{group}-partition-{partition}")
}
