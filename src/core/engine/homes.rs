//! Which ledger partition is in charge of what.
//!
//! Two things need a single writer. An escalation must be decided once, even if proposals give it different parties,
//! so it is *claimed* for one pair of parties at the escalation's home. A pair's grants must be counted exactly, so
//! they are decided and kept at the parties' home.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::contract::{CapabilityRequest, EscalationId, PartiesId};

/// Where Java's partitioner sends the key `namespaceId/requestId`.
pub fn escalation_home(request: &CapabilityRequest, partitions: i32) -> i32 {
    partition_of(&[request.namespace_id.as_bytes(), b"/", request.id.as_bytes()].concat(), partitions)
}

/// Where the decisions between two parties are kept.
pub fn parties_home(parties: PartiesId, partitions: i32) -> i32 {
    partition_of(&parties.0, partitions)
}

fn partition_of(key: &[u8], partitions: i32) -> i32 {
    (murmur2::murmur2(key, murmur2::KAFKA_SEED) as i32 & i32::MAX) % partitions.max(1)
}

/// A secret of the instances. Matchers write the proposals topic too, and must not be able to skip the claim.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClaimKey(#[serde(with = "const_hex::serde")] pub [u8; 16]);

/// Goes with a proposal from its escalation's home to its parties' home, to show that the claim is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClaimProof(pub [u8; 32]);

impl ClaimKey {
    pub(super) fn prove(self, escalation: EscalationId, parties: PartiesId) -> Option<ClaimProof> {
        Some(ClaimProof(self.mac(escalation, parties)?.finalize().into_bytes().into()))
    }

    pub(super) fn accepts(self, proof: ClaimProof, escalation: EscalationId, parties: PartiesId) -> bool {
        self.mac(escalation, parties).is_some_and(|mac| mac.verify_slice(&proof.0).is_ok())
    }

    fn mac(self, escalation: EscalationId, parties: PartiesId) -> Option<Hmac<Sha256>> {
        Some(Hmac::new_from_slice(&self.0).ok()?.chain_update(escalation.prefixed("")).chain_update(parties.0))
    }
}

impl fmt::Debug for ClaimKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::fixtures::grant;

    #[test]
    fn a_key_goes_where_javas_partitioner_sends_it() {
        // Kafka's own test gives the hashes -973932308 and 479470107 for these keys.
        assert_eq!([&b"21"[..], b"abc"].map(|key| partition_of(key, 1000)), [340, 107]);
    }

    #[test]
    fn a_proof_is_good_for_one_escalation_one_pair_and_one_key() {
        let (key, one, other) = (ClaimKey([1; 16]), grant("docs", 1), grant("docs", 2));
        let (parties, others) = (one.parties().id(), PartiesId([0; 16]));
        let proof = key.prove(one.id, parties).unwrap();
        assert!(key.accepts(proof, one.id, parties));
        assert!(!key.accepts(proof, other.id, parties) && !key.accepts(proof, one.id, others));
        assert!(!ClaimKey([2; 16]).accepts(proof, one.id, parties));
    }
}
