//! Tells most unrelated places apart, so that an answer about one need not be unpacked for the other.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::contract::{Address, Answer, Capability, Parties, Region};

/// A requester, a namespace and the start of a path, in a byte each. Places that overlap have marks that
/// [meet](Self::meets), and few others do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlaceMark([u8; 8]);

impl PlaceMark {
    /// It meets every place of this requester's.
    pub fn anywhere(requester: &Address) -> Self {
        Self::of_names([short_hash(requester.folded())])
    }

    /// For what `capabilities` have in common.
    pub fn of<'a>(parties: Parties, capabilities: impl IntoIterator<Item = &'a Capability>) -> Self {
        let regions = capabilities.into_iter().map(|capability| Region::refused(capability, parties.owner));
        let marks = regions.map(|region| Self::of_region(parties.requester, &region));
        let common =
            |a: Self, b: Self| Self::of_names(a.names().zip(b.names()).map_while(|(a, b)| (a == b).then_some(a)));
        marks.reduce(common).unwrap_or_else(|| Self::anywhere(parties.requester))
    }

    pub(super) fn of_region(requester: &Address, region: &Region) -> Self {
        let names = [&region.namespace].into_iter().chain(&region.path).map(short_hash);
        Self::of_names([short_hash(requester.folded())].into_iter().chain(names))
    }

    /// For what an answer was asked and what it approved.
    pub fn of_answer(answer: &Answer) -> Self {
        let approved = answer.outcome.approval().map(|approval| &approval.capabilities);
        let other = approved.filter(|approved| **approved != answer.key.capabilities);
        Self::of((&answer.key).into(), answer.key.capabilities.iter().chain(other.into_iter().flat_map(|it| it.iter())))
    }

    /// Whether one is the start of the other.
    pub fn meets(self, other: Self) -> bool {
        self.names().zip(other.names()).all(|(a, b)| a == b)
    }

    fn of_names(names: impl IntoIterator<Item = u8>) -> Self {
        let mut bytes = [0; 8];
        bytes.iter_mut().zip(names).for_each(|(byte, name)| *byte = name);
        Self(bytes)
    }

    fn names(self) -> impl Iterator<Item = u8> {
        self.0.into_iter().take_while(|&name| name != 0)
    }
}

/// Never 0, which ends a mark.
fn short_hash(name: impl std::hash::Hash) -> u8 {
    (FixedState::default().hash_one(name) % 255) as u8 + 1
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use crate::contract::{Answer, Region};
    use crate::evidence::{Answers, Evidence, Stance};

    fn capability(path: &str) -> Value {
        let resource = json!({"namespace": "files", "path": Vec::from_iter(path.split_terminator('/'))});
        json!({"resource": resource, "actions": ["read"], "scope": "descendants"})
    }

    /// Whether a judgement about `asked` reads the only refusal there is, which is of these paths.
    fn is_read(refused: &[&str], asked: &str) -> bool {
        let key = json!({"namespaceId": "shop", "purpose": "report",
            "owner": {"kind": "human", "userId": "ann"}, "requester": {"kind": "agent", "agentId": "bot"},
            "capabilities": Vec::from_iter(refused.iter().copied().map(capability))});
        let refusal = json!({"outcome": "refused", "requestId": "r", "decidedAt": "2026-01-01T00:00:00Z", "key": key});
        let refusal: Answer = from_value(refusal).unwrap();
        let region = Region::of(&from_value(capability(asked)).unwrap(), &refusal.key.owner);
        let answers = Answers::from_iter([refusal.clone()]);
        !Evidence::new(&answers, None).all(Stance::Refuses, (&refusal.key).into(), &region).is_empty()
    }

    #[test]
    fn a_refusal_of_another_path_is_not_read() {
        for asked in ["mail", "docs/plans", "docs/plans/pay", "pay/docs"] {
            assert!(!is_read(&["docs/pay"], asked), "{asked}");
        }
        assert!(!is_read(&["docs/pay", "docs/plans"], "mail"));
    }

    #[test]
    fn a_refusal_that_may_overlap_is_read() {
        for asked in ["", "docs", "docs/pay", "docs/pay/q3", "DOCS/Pay.", "docs%2Fpay"] {
            for refused in [&["docs/pay"][..], &["Docs/p*"], &["*/pay"], &[""], &["mail", "docs/pay"]] {
                assert!(is_read(refused, asked), "{refused:?} and {asked:?}");
            }
        }
        let deep = "a/".repeat(20);
        assert!(is_read(&[&deep], &format!("{deep}b")));
    }
}
