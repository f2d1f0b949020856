//! The gate as the agent's machine sees it. `hook` and `mcp` both ask through this.

mod asking;
mod client_files;
mod disk;
mod gate_client;
mod settings;

pub use asking::{Decision, GRACE, ask, call_body};
pub use client_files::{HookFile, hook_files};
pub use disk::RealDisk;
pub use gate_client::GateClient;
pub use settings::{CallerSettings, expand_home, read_mapping};
