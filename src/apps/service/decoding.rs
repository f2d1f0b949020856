//! Decodes a batch a few records at a time, so that the answers which they name can be read ahead together.

use precedent::contract::Proposal;
use precedent::evidence::Answers;

use crate::infra::codec::{Codec, Decoded};
use crate::infra::fault::Fault;
use crate::infra::record::Record;

const AT_ONCE: usize = 16;

/// A record, and its proposal or why it has none yet.
pub(super) type Received<'a> = (&'a Record, Result<Decoded<Proposal>, Fault>);

pub(super) fn decode_batch<'a>(
    mut batch: impl Iterator<Item = &'a Record>,
    codec: &Codec,
    answers: &Answers,
) -> impl Iterator<Item = Received<'a>> {
    let decode_some = move || {
        let mut some = Vec::with_capacity(AT_ONCE);
        for record in batch.by_ref().take(AT_ONCE) {
            some.push((record, codec.proposal(record)));
            // The plan ends at a record that waits for the registry, and each further one could wait too.
            if matches!(some.last(), Some((_, Err(_)))) {
                break;
            }
        }
        answers.read_ahead(some.iter().filter_map(|(_, proposal)| proposal.as_ref().ok()?.as_ref().ok()));
        (!some.is_empty()).then_some(some)
    };
    std::iter::from_fn(decode_some).flatten()
}
