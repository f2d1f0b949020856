//! Answers an agent's escalation from its owner's earlier answers, never wider than a human approved.
//!
//! The modules are listed in the order of the flow, and each imports only from those before it.
//!
//! | Module | Job |
//! |---|---|
//! | [`contract`] | The records, valid by construction |
//! | [`admission`] | Rules R1 to R4. A host can use this alone |
//! | [`evidence`] | The table of answers, and which of them stand |
//! | [`authority`] | The five layers that can leave a request with its human |
//! | [`review`] | What that human sees, and may choose |
//! | [`decision`] | The one pure function, [`decision::decide`] |
//! | [`fault`], [`wire`] | What happens after a failure; bytes on topics and in files |
//! | [`kafka`], [`config`], [`telemetry`] | Clients, settings, metrics and health |
//! | [`control`], [`replica`], [`ledger`] | State: matchers switched off, answers, decisions taken |
//! | [`stream`] | The service |
//! | [`replay`] | Scoring matchers on past escalations |
//! | [`doctor`] | Checks of a deployment |
//! | [`demo`], [`cli`] | The commands |

pub mod admission;
pub mod authority;
pub mod cli;
pub mod config;
pub mod contract;
pub mod control;
pub mod decision;
pub mod demo;
pub mod doctor;
pub mod evidence;
pub mod fault;
pub mod kafka;
pub mod ledger;
pub mod replay;
pub mod replica;
pub mod review;
pub mod stream;
pub mod telemetry;
pub mod wire;
