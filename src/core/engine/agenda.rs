//! The decisions that are due to be judged again, in the order in which they will be.

use std::collections::VecDeque;

use foldhash::HashSet;
use strum::{EnumCount, VariantArray};

use crate::contract::EscalationId;

/// Why a decision is due, most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray)]
pub(super) enum Urgency {
    /// An answer that it cites, or the answer to its own request, has changed.
    Cited,
    /// Another answer between its parties has.
    Parties,
    /// An operator has ordered it undone.
    Ordered,
    /// Anything may have changed, as with a new policy or a book that was just taken over.
    Scan,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Task {
    pub urgency: Urgency,
    pub partition: i32,
    pub id: EscalationId,
}

/// First in, first out, and each decision once. So a scan that is asked for again goes on from where it is, and
/// only the decisions that it has passed join the end.
#[derive(Default)]
struct Queue {
    order: VecDeque<Task>,
    members: HashSet<EscalationId>,
}

#[derive(Default)]
pub(super) struct Agenda {
    queues: [Queue; Urgency::COUNT],
    taken: usize,
}

impl Agenda {
    pub fn extend(&mut self, urgency: Urgency, partition: i32, ids: impl IntoIterator<Item = EscalationId>) {
        let Queue { order, members } = self.queue(urgency);
        order.extend(ids.into_iter().filter(|&id| members.insert(id)).map(|id| Task { urgency, partition, id }));
    }

    /// Every second task comes from the most urgent queue. The others go round all the queues, so none can starve.
    pub fn take(&mut self) -> Option<Task> {
        self.taken = self.taken.wrapping_add(1);
        let first = if self.taken.is_multiple_of(2) { self.taken / 2 % Urgency::COUNT } else { 0 };
        Urgency::VARIANTS.iter().cycle().skip(first).take(Urgency::COUNT).find_map(|&it| self.take_from(it))
    }

    pub fn take_from(&mut self, urgency: Urgency) -> Option<Task> {
        let queue = self.queue(urgency);
        let task = queue.order.pop_front()?;
        queue.members.remove(&task.id);
        if queue.order.is_empty() {
            *queue = Queue::default();
        }
        Some(task)
    }

    /// Returns tasks whose transaction aborted to the front.
    pub fn put_back(&mut self, tasks: Vec<Task>) {
        for task in tasks.into_iter().rev() {
            let queue = self.queue(task.urgency);
            if queue.members.insert(task.id) {
                queue.order.push_front(task);
            }
        }
    }

    pub fn retain(&mut self, keeps_partition: impl Fn(i32) -> bool) {
        for Queue { order, members } in &mut self.queues {
            order.retain(|task| keeps_partition(task.partition) || !members.remove(&task.id));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queues.iter().all(|queue| queue.order.is_empty())
    }

    pub fn has(&mut self, urgency: Urgency) -> bool {
        !self.queue(urgency).order.is_empty()
    }

    #[expect(clippy::indexing_slicing, reason = "there is a queue for each variant")]
    fn queue(&mut self, urgency: Urgency) -> &mut Queue {
        &mut self.queues[urgency as usize]
    }
}
