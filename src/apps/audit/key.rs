//! What the records of one decision have in common.

use precedent::contract::{Command, Digest, Instruction};

/// The part after the dash of `issue-…`, `grant-…`, `audit-…`, `revoke-…`, `reopen-…` and `esc-…`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct DecisionKey(pub [u8; 16]);

impl DecisionKey {
    /// Any id has one, so that a record which the service did not write is still looked at.
    pub fn of(id: &str) -> Self {
        let suffix = id.split_once('-').map_or(id, |(_, suffix)| suffix);
        let is_lower_case = !suffix.bytes().any(|byte| byte.is_ascii_uppercase());
        let digits = const_hex::decode_to_array(suffix).ok().filter(|_| suffix.len() == 32 && is_lower_case);
        Self(digits.unwrap_or_else(|| Digest::of(suffix.as_bytes()).half()))
    }

    /// The id that the service would give.
    pub fn id(self, prefix: &str) -> String {
        format!("{prefix}-{}", const_hex::encode(self.0))
    }
}

/// Whether a command has the id of one of another type. A host skips an id that it has seen, so it applies only one.
pub(super) fn has_borrowed_id(command: &Command) -> bool {
    let own = match command.instruction {
        Instruction::Issue { .. } => "issue-",
        Instruction::Revoke { .. } => "revoke-",
        Instruction::Reopen { .. } => "reopen-",
    };
    ["issue-", "revoke-", "reopen-"].iter().any(|&prefix| prefix != own && command.id.starts_with(prefix))
}
