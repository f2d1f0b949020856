//! What the commands for operators and reviewers do, apart from parsing their arguments and printing.

mod answering;
mod asked;
mod deletions;
mod group;
mod matchers;
mod migration;
mod orders;
mod previewing;
mod rechecking;

pub use answering::{Answered, Withdrawal, answer, delete_unreadable, withdraw};
pub use asked::{Asked, read_asked};
pub use deletions::confirm_deletions;
pub use group::change_group;
pub use matchers::check_matcher_is_known;
pub use migration::migrate;
pub use orders::{Waited, Waiting, wait_for};
pub use previewing::{DoomedGrant, doomed_grants};
pub use rechecking::{GrantsToRecheck, RecheckRow};
