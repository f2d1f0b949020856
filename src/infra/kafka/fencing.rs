//! Ending the transaction that a partition's last owner left open, without waiting for it to time out.
//!
//! An instance's transactional id is named after the lowest partition that it owns. Whoever gains a partition starts a
//! producer under that partition's id. This *fences* the id: the broker aborts its open transaction. So every id that a
//! dead instance can have used is fenced by someone. It only saves time. What keeps a former owner from committing is
//! the group's check of its membership.
//!
//! Kafka starts no producer under an id until it has ended that id's last transaction in every partition. If it was
//! telling a broker that then froze, it waits 30 seconds or more to tell the new leader. So each id has a *spare*, which
//! the instance uses until the usual one has been fenced.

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
    uses_spare: bool,
    queue: Arc<FenceQueue>,
}

/// A transactional id, short of its group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Id {
    Usual(i32),
    Spare(i32),
}

#[derive(Default)]
struct FenceQueue {
    /// The ids that are yet to be fenced, or `None` once the thread is to end.
    pending: Mutex<Option<BTreeSet<Id>>>,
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
        Ok(Self { group: connection.group().to_owned(), owned: BTreeSet::new(), uses_spare: false, queue })
    }

    /// Notes the partitions that are ours now. One that was lost and has come back must first be noted as lost.
    pub fn own(&mut self, owned: &BTreeSet<i32>) {
        if *owned != self.owned {
            self.change(owned.clone(), self.uses_spare);
        }
    }

    /// Goes over to the spare id. That outlasts a rebalance, since a frozen broker often causes one.
    pub fn use_spare(&mut self) {
        self.change(self.owned.clone(), true);
    }

    /// Goes back to the usual id, which is the one that a successor would fence, if it is free. Returns whether it did.
    pub fn leave_spare(&mut self) -> bool {
        let Some(Id::Spare(partition)) = self.id() else { return false };
        let is_free = self.queue.pending().as_ref().is_some_and(|pending| !pending.contains(&Id::Usual(partition)));
        if is_free {
            self.change(self.owned.clone(), false);
        }
        is_free
    }

    /// The id for this instance's producer, if it owns anything.
    pub fn transactional_id(&self) -> Option<String> {
        self.id().map(|id| id.name(&self.group))
    }

    fn id(&self) -> Option<Id> {
        self.owned.first().copied().map(if self.uses_spare { Id::Spare } else { Id::Usual })
    }

    fn change(&mut self, owned: BTreeSet<i32>, uses_spare: bool) {
        let (last_id, gained) = (self.id(), &owned - &self.owned);
        (self.owned, self.uses_spare) = (owned, uses_spare);
        if let Some(pending) = &mut *self.queue.pending() {
            // Our own last producer may have left a transaction open too.
            pending.extend(gained.into_iter().map(Id::Usual).chain(last_id));
            let is_ours = |id: &Id| match id {
                Id::Usual(partition) => self.owned.contains(partition),
                // A partition's next owner does not fence its spare.
                Id::Spare(_) => true,
            };
            pending.retain(|id| is_ours(id) && Some(*id) != self.id());
        }
        self.queue.changed.notify_one();
    }
}

impl Drop for Fencer {
    fn drop(&mut self) {
        *self.queue.pending() = None;
        self.queue.changed.notify_one();
    }
}

impl FenceQueue {
    fn pending(&self) -> MutexGuard<'_, Option<BTreeSet<Id>>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lowest first: a dead instance's id is that of the lowest partition that anyone gains from it.
    fn next(&self) -> Option<Id> {
        let is_idle = |pending: &mut Option<BTreeSet<Id>>| pending.as_ref().is_some_and(BTreeSet::is_empty);
        self.changed
            .wait_while(self.pending(), is_idle)
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()?
            .first()
            .copied()
    }

    fn fence(&self, connection: &Connection, topics: &Topics) {
        while let Some(id) = self.next() {
            let name = id.name(connection.group());
            match Publisher::start(connection, topics, &name, LEAST_PUBLISHED_BYTES) {
                Ok(_) => {
                    if let Some(pending) = &mut *self.pending() {
                        pending.remove(&id);
                    }
                }
                Err(fault) => {
                    tracing::debug!("can't fence {name} yet: {fault}");
                    thread::sleep(RETRY_AFTER);
                }
            }
        }
    }
}

impl Id {
    fn name(self, group: &str) -> String {
        match self {
            Self::Usual(partition) => format!("{group}-partition-{partition}"),
            Self::Spare(partition) => format!("{group}-partition-{partition}-spare"),
        }
    }
}
