//! Splits a history into parts that can't bear on each other, so that each is replayed apart, on a small table.
//!
//! A judgement reads answers by request id, or by a question or parties that name an owner, and a record replaces
//! another by its key. So records are in one group if a chain of request ids, owners and keys joins them.

use foldhash::HashMap;
use precedent::contract::{Address, FoldedAddress};

/// A request id, an owner or a key, numbered.
pub(super) type Node = usize;

/// A union-find over nodes.
#[derive(Default)]
pub(super) struct RelatedRecords {
    /// No node's parent is greater than itself.
    parents: Vec<Node>,
    /// A refusal counts in any letter case of its owner's id.
    owners: HashMap<FoldedAddress, Node>,
}

impl RelatedRecords {
    pub fn add(&mut self) -> Node {
        self.parents.push(self.parents.len());
        self.parents.len() - 1
    }

    pub fn join(&mut self, one: Node, other: Node) {
        let (one, other) = (self.root(one), self.root(other));
        self.set_parent(one.max(other), one.min(other));
    }

    pub fn join_owner(&mut self, node: Node, owner: &Address) {
        let first = *self.owners.entry(owner.folded()).or_insert(node);
        self.join(node, first);
    }

    /// The same for every node of a group.
    pub fn root(&mut self, mut node: Node) -> Node {
        while self.parent(node) != node {
            let grandparent = self.parent(self.parent(node));
            self.set_parent(node, grandparent);
            node = grandparent;
        }
        node
    }

    fn parent(&self, node: Node) -> Node {
        self.parents.get(node).copied().unwrap_or(node)
    }

    fn set_parent(&mut self, node: Node, parent: Node) {
        if let Some(slot) = self.parents.get_mut(node) {
            *slot = parent;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_owners_and_citations_makes_one_group() {
        let mut related = RelatedRecords::default();
        let [first, second, cited, apart] = [(); 4].map(|()| related.add());
        let [ann, bo] = ["human:ann", "human:bo"].map(|owner| owner.parse::<Address>().unwrap());
        related.join(cited, second);
        related.join_owner(second, &ann);
        related.join_owner(first, &ann);
        related.join_owner(apart, &bo);
        assert_eq!([first, second, cited, apart].map(|node| related.root(node)), [first, first, first, apart]);
    }
}
