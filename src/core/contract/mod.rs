//! The records that cross the wire, valid by construction.
//!
//! A value of any type here has passed the contract's limits, so the rules never validate.
//!
//! ```
//! use precedent::contract::{Capability, from_json};
//!
//! let climbs = br#"{"resource": {"namespace": "files", "path": ["docs", ".."]},
//!                   "actions": ["read"], "scope": "exact"}"#;
//! let invalid = from_json::<Capability>(climbs).unwrap_err();
//! assert_eq!(invalid.field, "$.resource.path[1]");
//! ```

mod address;
mod answer;
mod audit;
mod bounded;
mod call;
mod canonical;
mod capability;
mod command;
mod constraints;
mod digest;
mod directions;
mod escalation;
mod folding;
mod grant;
mod grant_use;
mod json;
mod ledger;
mod marker;
mod parties;
mod proposal;
mod region;
mod request;
mod text;
mod time;
mod width;

pub use address::Address;
pub use answer::{Answer, AnswerOutcome, Approval, Precedent, Ruling};
pub use audit::{AuditEvent, AuditMetadata, AuditReason, AuditType, Decided, EscalationRef, EvidenceRef};
pub use bounded::{Count, List};
pub use call::CallPart;
pub use canonical::PRECEDENT_KEY_VERSION;
pub use capability::{Capabilities, Capability, Resource, Scope};
pub use command::{Cause, Command, Instruction, Undoing};
pub use constraints::{Constraints, Window};
pub use digest::Digest;
pub use directions::Directions;
pub use escalation::EscalationId;
pub use folding::{FoldedAddress, fold};
pub(crate) use folding::{fold_path, fold_segment};
pub use grant::{Basis, CapabilityGrant, CitedVersion, GrantMetadata};
pub use grant_use::{GrantUse, UseOutcome, UsedQuestion};
pub(crate) use json::json_object;
pub use json::{Invalid, Metadata, V1, Violation, from_json, to_json};
pub use ledger::{DecisionState, LedgerEntry, LedgerFormat, Revoked};
pub use marker::{AUTO_DECIDED_METADATA_KEY, AutoDecided, MAX_CITATIONS, Marker, Match, read_auto_decided};
pub use parties::{Parties, PartiesId};
pub use proposal::{Proposal, Proposed};
pub use region::Region;
pub use request::{CapabilityRequest, PrecedentKey};
pub use text::{Action, Id, MatcherName, Purpose, Segment, Text, abridged, plural_ending};
pub use time::Timestamp;
pub use width::{ActionSet, Width};
