//! Answers an agent's escalation from its owner's earlier answers, never wider than a human approved.
//!
//! The library is the pure core: it has no Kafka client, disk, thread or clock. Depend on it with
//! `default-features = false` to leave out the `precedent` binary and all that it needs.
//!
//! The modules are listed in the order of the flow, and each imports only from those before it.
//!
//! | Module | Job |
//! |---|---|
//! | [`contract`] | The records, valid by construction |
//! | [`admission`] | Rules R1 to R4. A host can use this alone |
//! | [`policy`], [`signing`] | What an operator lets be decided; signed answers |
//! | [`evidence`] | The table of answers, and which of them stand |
//! | [`authority`] | The five layers that can leave a request with its human, or end a grant |
//! | [`decision`] | The one pure function, [`decision::decide`] |
//! | [`matcher`] | The built-in matchers, and what an outside one is told |
//! | [`review`] | What the human sees, and may choose |
//! | [`gate`] | From an agent's call to requests, and from their grants to one use |
//! | [`tools`] | From a tool call to the gate's questions, and back to what their owner is shown |
//! | [`engine`] | The service as a state machine: deciding once, counting and undoing |

#![forbid(unsafe_code)]

pub mod admission;
pub mod authority;
pub mod contract;
pub mod decision;
pub mod engine;
pub mod evidence;
pub mod gate;
pub mod matcher;
pub mod policy;
pub mod review;
pub mod signing;
pub mod tools;

// The records describe themselves to schemars only in this crate's own tests.
#[cfg(test)]
#[path = "../../tests/schemas/mod.rs"]
mod schemas;
