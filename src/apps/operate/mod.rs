//! What the commands for operators and reviewers do, apart from parsing their arguments and printing.

mod answering;
mod deletions;
mod group;
mod matchers;
mod migration;
mod orders;
mod previewing;
mod rechecking;
mod snapshot;

pub use answering::{Answered, Withdrawal, answer, delete_unreadable, read_signer, withdraw, write_answer};
pub use deletions::confirm_deletions;
pub use group::change_group;
pub use matchers::{MatcherSummary, check_matcher_is_known, summarise_matchers};
pub use migration::migrate;
pub use orders::{Waiting, new_suspension, order_enabling, order_revocation, order_rollback, wait_for};
pub use previewing::{DoomedGrant, doomed_grants};
pub use rechecking::{GrantsToRecheck, RecheckRow};
pub use snapshot::{Asked, Snapshot, read_asked};
