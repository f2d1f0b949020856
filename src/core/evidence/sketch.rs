//! Tells most unrelated paths apart, so that a row about one need not be unpacked for the other.

use std::hash::BuildHasher;
use std::num::NonZeroU8;

use foldhash::quality::FixedState;

use crate::contract::Region;

/// A byte for the namespace, and one for each of the first names of a path.
#[derive(Clone, Copy)]
pub(super) struct PathSketch([Option<NonZeroU8>; 12]);

impl PathSketch {
    pub fn of(region: &Region) -> Self {
        // The hash is the same in every process, so a judgement always reads the same rows.
        let names = [&region.namespace].into_iter().chain(&region.path);
        let mut bytes = names.map(|name| NonZeroU8::new(FixedState::default().hash_one(name) as u8));
        Self(std::array::from_fn(|_| bytes.next().flatten()))
    }

    /// False only if neither path starts with the other.
    pub fn may_meet(self, other: Self) -> bool {
        self.0.into_iter().zip(other.0).all(|(ours, theirs)| ours.is_none() || theirs.is_none() || ours == theirs)
    }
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
