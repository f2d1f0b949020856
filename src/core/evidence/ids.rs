//! How rows, keys and request ids are referred to.

use sha2::{Digest as _, Sha256};

use crate::contract::Digest;

/// A row's place in the table. One key on one partition keeps its slot until the table is compacted.
pub type Slot = u32;

/// The source of a row that has no key, and so can never be replaced.
pub(super) const KEYLESS: Fingerprint = [0; 16];

pub(super) type Fingerprint = [u8; 16];

/// A digest of a request id in its namespace.
pub fn request_fingerprint(namespace_id: &str, request_id: &str) -> [u8; 16] {
    // No UTF-8 text holds this byte, so no other pair of ids gives the same input.
    Digest(Sha256::new_with_prefix(namespace_id).chain_update([0xff]).chain_update(request_id).finalize().into()).half()
}
