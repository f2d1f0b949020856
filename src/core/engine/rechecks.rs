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
    /// Anything may have changed, as with a new policy or a ledger partition that was just taken over.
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
pub(super) struct RecheckQueue {
    queues: [Queue; Urgency::COUNT],
    /// How many tasks have been asked for, which says whose turn it is.
    taken: usize,
}

impl RecheckQueue {
    pub fn extend(&mut self, urgency: Urgency, partition: i32, ids: impl IntoIterator<Item = EscalationId>) {
        let Queue { order, members } = self.queue(urgency);
        for id in ids {
            if members.insert(id) {
                order.push_back(Task { urgency, partition, id });
            }
        }
    }

    /// Every second task comes from the most urgent queue. The others go round all the queues, so none can starve.
    pub fn take(&mut self) -> Option<Task> {
        self.taken = self.taken.wrapping_add(1);
        let is_round_robins_turn = self.taken.is_multiple_of(2);
        let first = if is_round_robins_turn { self.taken / 2 % Urgency::COUNT } else { 0 };
        let mut queues = Urgency::VARIANTS.iter().cycle().skip(first).take(Urgency::COUNT);
        queues.find_map(|&urgency| self.take_from(urgency))
    }

    pub fn take_from(&mut self, urgency: Urgency) -> Option<Task> {
        let queue = self.queue(urgency);
        let task = queue.order.pop_front()?;
        queue.members.remove(&task.id);
        if queue.order.is_empty() {
            // Gives back the room that a scan took.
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
            order.retain(|task| keeps_partition(task.partition));
            *members = order.iter().map(|task| task.id).collect();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Timestamp;

    fn ids(numbers: std::ops::Range<i64>) -> Vec<EscalationId> {
        numbers.map(|number| EscalationId::of("shop", "ask", Timestamp::from_millis(number))).collect()
    }

    fn drain(rechecks: &mut RecheckQueue) -> Vec<EscalationId> {
        std::iter::from_fn(|| rechecks.take()).map(|task| task.id).collect()
    }

    #[test]
    fn an_urgent_task_overtakes_a_scan_and_the_scan_still_moves() {
        let mut rechecks = RecheckQueue::default();
        rechecks.extend(Urgency::Scan, 0, ids(0..100));
        rechecks.extend(Urgency::Cited, 0, ids(100..200));
        let taken: Vec<_> = (0..16).map(|_| rechecks.take().unwrap().urgency).collect();
        assert_eq!(taken.first(), Some(&Urgency::Cited));
        assert_eq!(taken.iter().filter(|&&urgency| urgency == Urgency::Scan).count(), 6);
    }

    #[test]
    fn a_scan_that_is_asked_for_again_goes_on_from_where_it_is() {
        let mut rechecks = RecheckQueue::default();
        rechecks.extend(Urgency::Scan, 0, ids(0..3));
        rechecks.take();
        rechecks.extend(Urgency::Scan, 0, ids(0..3));
        assert_eq!(drain(&mut rechecks), [ids(1..3), ids(0..1)].concat());
    }

    #[test]
    fn aborted_tasks_come_first_again_and_only_once() {
        let mut rechecks = RecheckQueue::default();
        rechecks.extend(Urgency::Ordered, 0, ids(0..4));
        let taken = vec![rechecks.take().unwrap(), rechecks.take().unwrap()];
        rechecks.put_back(taken.clone());
        rechecks.put_back(taken);
        assert_eq!(drain(&mut rechecks), ids(0..4));
    }

    #[test]
    fn a_released_partitions_tasks_go_and_can_come_back() {
        let mut rechecks = RecheckQueue::default();
        rechecks.extend(Urgency::Scan, 0, ids(0..2));
        rechecks.extend(Urgency::Scan, 1, ids(2..4));
        rechecks.retain(|partition| partition == 1);
        rechecks.extend(Urgency::Scan, 0, ids(0..1));
        assert_eq!(drain(&mut rechecks), [ids(2..4), ids(0..1)].concat());
    }
}
