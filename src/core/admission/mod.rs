//! May this proposal be decided without a human? The four admission rules of SharedOS.
//!
//! | Rule | Holds |
//! |---|---|
//! | R1 | Fuzzy evidence may only narrow: such an allow stays within what was asked |
//! | R2 | An allow is never wider than any precedent that it cites |
//! | R3 | An allow takes the tightest envelope of its precedents, and can't be delegated |
//! | R4 | Every auto-decision names its matcher |
//!
//! Admission ranks nothing and reads no clock. It decides whether to ask, never whether to permit.
//!
//! ```
//! use precedent::admission::{Admission, InMemoryLookup, Reason, admit};
//! use precedent::contract::{Answer, Proposal};
//! use serde_json::{from_value, json};
//!
//! let docs = |action| json!([{"resource": {"namespace": "files", "path": ["docs"]},
//!                             "actions": [action], "scope": "descendants"}]);
//! let key = json!({"namespaceId": "shop", "purpose": "report", "capabilities": docs("read"),
//!     "owner": {"kind": "human", "userId": "ann"}, "requester": {"kind": "agent", "agentId": "bot"}});
//! let approval: Answer = from_value(json!({"outcome": "approved", "requestId": "a1", "key": key,
//!     "capabilities": docs("read"), "constraints": {"maxUses": 3}, "decidedAt": "2026-09-01T09:00:00Z"}))?;
//! let lookup: InMemoryLookup = approval.into_precedent().into_iter().collect();
//!
//! let mut request = key.clone();
//! request["id"] = json!("a1");
//! request["requestedAt"] = json!("2026-09-02T09:00:00Z");
//! let propose = |action| from_value::<Proposal>(json!({"request": request, "citedRequestIds": ["a1"],
//!     "proposed": {"allowed": true, "capabilities": docs(action)}, "marker": {"matcher": "exact-v1"}}));
//!
//! let Admission::Admitted(decision) = admit(&propose("read")?, &lookup) else { panic!() };
//! assert_eq!(decision.granted().unwrap().constraints.max_uses.unwrap().get(), 3);
//! assert_eq!(admit(&propose("write")?, &lookup), Admission::Inadmissible(Reason::WiderThanPrecedent));
//! # Ok::<(), serde_json::Error>(())
//! ```

mod audit;
mod lookup;
mod outcome;
mod rules;

pub use audit::{AuditContext, audit_event};
pub use lookup::{InMemoryLookup, PrecedentLookup, admit};
pub use outcome::{Admission, Admitted, Reason};
pub(crate) use rules::{Cited, check_form, check_rules};
