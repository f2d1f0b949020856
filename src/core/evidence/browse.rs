//! The searches of a matcher. Unlike a judgement's, they may miss an answer: each reads only the newest few.

use std::cmp::Reverse;
use std::rc::Rc;

use foldhash::HashSet;

use super::index::{Group, Index};
use super::{Answers, Evidence, Recorded, Slot, Stance};
use crate::contract::{Address, Answer, Id, Parties, Region, Timestamp};

/// How far back one path and action is searched.
const MOST_ROWS_PER_PATH: usize = 64;

/// How many rows may be passed over, because they no longer stand, for each answer that is wanted.
const MOST_ROWS_PER_ANSWER: usize = 20;

impl<'a> Evidence<'a> {
    /// Standing answers between `parties` that may take this stance on some of `region`: newest first, and one of
    /// each version.
    pub fn near<'b>(
        &'b self,
        stance: Stance,
        parties: Parties<'b>,
        region: &Region,
    ) -> impl Iterator<Item = Rc<Recorded>> + use<'a, 'b> {
        let lists = self.answers.reach.candidates(stance, parties, region, (Timestamp::MIN, 0), self.answers.rows());
        let mut lists: Vec<_> = lists.map(|list| list.take(MOST_ROWS_PER_PATH).peekable()).collect();
        // Each list is newest first, so the newest of all is at the head of one.
        let newest_first = std::iter::from_fn(move || {
            let heads = lists.iter_mut().filter_map(|list| Some((self.row(*list.peek()?).rank(), list)));
            let (_, newest) = heads.max_by_key(|(rank, _)| *rank)?;
            newest.next()
        });
        let mut given = HashSet::default();
        newest_first.filter_map(move |slot| {
            let version = Some(self.row(slot).version).filter(|version| !given.contains(version))?;
            let answer = self.if_sure(slot).filter(|answer| Parties::from(&answer.key) == parties)?;
            given.insert(version);
            Some(answer)
        })
    }

    /// Up to `limit` of an owner's standing answers, newest first: those to `requester`, or else to anyone.
    pub fn newest(
        &self,
        (namespace_id, owner): (&Id, &Address),
        requester: Option<&Address>,
        limit: usize,
    ) -> impl Iterator<Item = Rc<Recorded>> {
        let rows = self.answers.by_owner().newest_first(self.answers.owner_group(namespace_id, owner, requester));
        let is_wanted = move |answer: &Rc<Recorded>| {
            (&answer.key.namespace_id, &answer.key.owner) == (namespace_id, owner)
                && requester.is_none_or(|requester| answer.key.requester == *requester)
        };
        rows.take(limit.saturating_mul(MOST_ROWS_PER_ANSWER))
            .filter_map(|slot| self.if_sure(slot))
            .filter(is_wanted)
            .take(limit)
    }

    /// The answer that stands for the row's request id, if it is as new as the row, counts and is not in doubt.
    fn if_sure(&self, slot: Slot) -> Option<Rc<Recorded>> {
        let row = self.row(slot);
        let winner = self.winner(row.request).filter(|it| self.row(it.slot).decided_at == row.decided_at)?;
        if winner.in_doubt || !self.counts(winner.slot) {
            return None;
        }
        self.unpack(winner.slot)
    }
}

/// Sorts answers newest first, and the same way however they were read.
pub fn sort_newest_first(answers: &mut [Rc<Recorded>]) {
    answers.sort_by_cached_key(|answer| (Reverse(answer.decided_at), answer.request_id.clone()));
}

impl Answers {
    /// No judgement needs this index, so it is built when it is first asked for.
    fn by_owner(&self) -> &Index {
        self.by_owner.get_or_init(|| {
            let mut index = Index::default();
            for (slot, row) in (0..).zip(self.rows()) {
                let groups = row.answer(&self.strings).map(|answer| self.owner_groups(&answer));
                groups.into_iter().flatten().for_each(|group| index.insert(group, slot, self.rows()));
            }
            index
        })
    }

    pub(super) fn owner_groups(&self, Answer { key, .. }: &Answer) -> [Group; 2] {
        [None, Some(&key.requester)].map(|requester| self.owner_group(&key.namespace_id, &key.owner, requester))
    }

    fn owner_group(&self, namespace_id: &Id, owner: &Address, requester: Option<&Address>) -> Group {
        self.group((namespace_id, owner, requester))
    }
}
