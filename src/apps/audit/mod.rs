//! What auditors ask of the commands, audit events and uses: who had access, whether the records agree, and one trail of it all.

mod access;
mod archive;
mod calls;
mod cuts;
mod found;
mod key;
mod origin;
mod saving;
mod trail;
mod verify;

pub use access::{AccessFilter, AccessHistory, GrantLife};
pub use archive::Archive;
pub use calls::USES_ARE_MISSING;
pub use saving::{SAVED_FILES, save};
pub use trail::{Destination, TrailExport, TrailFormat};
pub use verify::{LiveGrants, Reconciliation, Soundness, verify};
