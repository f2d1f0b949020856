//! Brings the rows that some proposals name into the processor's cache.
//!
//! A judgement follows one pointer after another through a table that is far larger than the cache, and waits for each.
//! The same reads for many proposals, one kind at a time, overlap.

use std::hint::black_box;

use super::Answers;
use super::ids::request_fingerprint;
use super::row::Rivals;
use crate::contract::Proposal;

/// A proposal that cites more gains little, and would push the others' rows out.
const MOST_CITATIONS: usize = 8;

impl Answers {
    /// Makes judging these proposals next a little quicker. It changes no verdict.
    pub fn read_ahead<'a>(&self, proposals: impl Iterator<Item = &'a Proposal>) {
        let mut groups = Vec::new();
        for Proposal { request, cited_request_ids, .. } in proposals {
            let cited = cited_request_ids.iter().take(MOST_CITATIONS).filter(|id| **id != request.id);
            for id in cited.chain([&request.id]) {
                let request = request_fingerprint(&request.namespace_id, id);
                groups.push(self.group(Rivals { request, may_count: true }));
            }
        }
        let slots = Vec::from_iter(groups.iter().filter_map(|&group| self.by_request.only(group)));
        let rows = Vec::from_iter(slots.iter().map(|&slot| self.row(slot)).map(|row| (row.question, row.body())));
        for (question, body) in rows {
            black_box((self.by_question.only(self.group(question)), body.first().copied(), body.last().copied()));
        }
    }
}
