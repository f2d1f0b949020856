//! Who asks whom, and where.

use sha2::{Digest as _, Sha256};

use super::{Address, CapabilityRequest, Digest, FoldedAddress, Id, PrecedentKey};

/// An owner and a requester in one tenant: the unit that conflicts are looked for in, and grants are counted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parties<'a> {
    /// The tenant.
    pub namespace_id: &'a Id,
    /// Who is asked.
    pub owner: &'a Address,
    /// Who asks.
    pub requester: &'a Address,
}

/// A digest of [`Parties`]. The ledger is laid out by it, so its bytes are a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct PartiesId(#[serde(with = "const_hex::serde")] pub [u8; 16]);

impl<'a> Parties<'a> {
    /// These parties as whatever forbids knows them.
    pub fn folded(self) -> (&'a Id, FoldedAddress, FoldedAddress) {
        (self.namespace_id, self.owner.folded(), self.requester.folded())
    }

    /// Half the SHA-256 of the tenant and each party's kind and id, with the byte 0xFF after each.
    pub fn id(self) -> PartiesId {
        let ((owner_kind, _, owner), (requester_kind, _, requester)) = (self.owner.parts(), self.requester.parts());
        let texts: [&str; 5] = [self.namespace_id, owner_kind, owner, requester_kind, requester];
        let hash = texts.iter().fold(Sha256::new(), |hash, text| hash.chain_update(text).chain_update([0xff]));
        PartiesId(Digest(hash.finalize().into()).half())
    }
}

impl<'a> From<&'a PrecedentKey> for Parties<'a> {
    fn from(key: &'a PrecedentKey) -> Self {
        Self { namespace_id: &key.namespace_id, owner: &key.owner, requester: &key.requester }
    }
}

impl<'a> From<&'a CapabilityRequest> for Parties<'a> {
    fn from(request: &'a CapabilityRequest) -> Self {
        Self { namespace_id: &request.namespace_id, owner: &request.owner, requester: &request.requester }
    }
}
