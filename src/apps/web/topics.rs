//! Which topics a page or an act goes by. Each waits for no others, so that little can stand in the way of ending
//! access.

use crate::infra::kafka::Topic::{self, Control, Ledger, Proposals, Requested, Resolved, Uses};

/// For approving and announcing. Decisions come first, so that a notice names the topic that matters most.
pub const ALL: &[Topic] = &[Control, Resolved, Ledger, Requested, Proposals];

/// For what an agent did lately. No act waits for it.
pub const FOR_CALLS: &[Topic] = &[Uses];

/// For drawing any page, and for refusing.
pub const STATE: &[Topic] = &[Control, Resolved, Ledger];

/// For a link to a request that has not been read yet.
pub const FOR_LINKS: &[Topic] = &[Requested];

pub const FOR_WITHDRAWING: &[Topic] = &[Resolved];

/// For ending a grant, and for switching a matcher off or on.
pub const FOR_ORDERS: &[Topic] = &[Control, Ledger];

/// For removing an agent. Adding one looks for its name in [`ALL`].
pub const FOR_AGENTS: &[Topic] = &[Control];

pub const FOR_SESSIONS: &[Topic] = &[Control];
