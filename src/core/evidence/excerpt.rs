//! A copy of the few rows that some judgements would read, to which answers can be added on trial.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use foldhash::HashSet;

use super::ids::{Fingerprint, request_fingerprint};
use super::row::Rivals;
use super::{Answers, Row, Slot, Stance, Subject};
use crate::contract::{Digest, Parties, PartiesId, Region, Timestamp};

/// The rows chosen so far. A judgement on the copy is right if all that it looks up has been added.
pub(crate) struct Excerpt<'a> {
    whole: &'a Answers,
    slots: BTreeSet<Slot>,
    requests: HashSet<Fingerprint>,
    questions: HashSet<Subject>,
    regions: HashSet<(PartiesId, Region)>,
}

impl<'a> Excerpt<'a> {
    /// It starts with the unreadable records, which bear on every judgement.
    pub fn of(whole: &'a Answers) -> Self {
        let slots = whole.unreadable.values().flatten().copied().collect();
        Self { whole, slots, requests: HashSet::default(), questions: HashSet::default(), regions: HashSet::default() }
    }

    /// The answers to a request id, and to each one's question.
    pub fn add_request(&mut self, namespace_id: &str, request_id: &str) {
        self.add_citable(request_fingerprint(namespace_id, request_id));
    }

    /// The answers to a question, under any request id.
    pub fn add_question(&mut self, key_digest: Digest) {
        self.add_answers_to(Subject::question(key_digest));
    }

    /// The answers between `parties` that approve, refuse or leave out some of `region`.
    pub fn add_region(&mut self, parties: Parties, region: Region) {
        let whole = self.whole;
        if self.regions.insert((parties.id(), region.clone())) {
            for stance in [Stance::Approves, Stance::Refuses, Stance::Withholds] {
                let lists = whole.reach.candidates(stance, parties, &region, (Timestamp::MIN, 0), whole.rows());
                lists.flatten().for_each(|slot| self.add_citable(whole.row(slot).request));
            }
        }
    }

    /// The copy. Its rows have new slots.
    pub fn into_table(self) -> Answers {
        let mut table = Answers::default();
        for row in self.slots.iter().map(|&slot| self.whole.row(slot)) {
            let copy = match (row.answer(&self.whole.strings), row.non_answer()) {
                (Some(answer), _) => Row::of_answer(row.source, row.origin(), &answer, &mut table.strings),
                (_, Some(other)) => Row::of_non_answer(row.source, row.origin(), row.kind, &other),
                (None, None) => continue,
            };
            copy.verified_by.store(row.verified_by.load(Ordering::Relaxed), Ordering::Relaxed);
            _ = table.restore(copy);
        }
        table
    }

    fn add_citable(&mut self, request: Fingerprint) {
        if self.requests.insert(request) {
            let whole = self.whole;
            rivals(whole, request).for_each(|slot| self.add_answers_to(whole.row(slot).question));
            self.add_rivals(request);
        }
    }

    fn add_answers_to(&mut self, question: Subject) {
        if self.questions.insert(question) {
            let whole = self.whole;
            let rows = whole.by_question.newest_first(whole.group(question)).map(|slot| whole.row(slot));
            let requests = BTreeSet::from_iter(rows.map(|row| row.request));
            requests.into_iter().for_each(|request| self.add_rivals(request));
        }
    }

    /// Whether a row stands depends on the others of its request id, and on its key's copies on other partitions.
    fn add_rivals(&mut self, request: Fingerprint) {
        let whole = self.whole;
        for slot in rivals(whole, request) {
            if self.slots.insert(slot) {
                self.slots.extend(whole.copies(whole.row(slot).source));
            }
        }
    }
}

fn rivals(whole: &Answers, request: Fingerprint) -> impl Iterator<Item = Slot> {
    let groups = [true, false].map(|may_count| whole.group(Rivals { request, may_count }));
    let slots = groups.into_iter().flat_map(|group| whole.by_request.newest_first(group));
    slots.filter(move |&slot| whole.row(slot).request == request)
}
