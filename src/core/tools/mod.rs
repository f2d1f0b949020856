//! From an agent's tool call to the gate's questions, and from a question back to what its owner is shown.
//!
//! One mapping serves every client. It reaches the file system only through [`Disk`].
//!
//! ```
//! use precedent::tools::{Client, Mapping, NoDisk, reading, wider_places};
//!
//! let input = br#"{"cwd": "/work", "tool_name": "Bash", "tool_input": {"command": "git status 2>&1"}}"#;
//! let asks = Mapping::default().hook_call(Client::ClaudeCode, input, &NoDisk).unwrap();
//! let command = &asks.questions[0];
//! assert_eq!(reading(command).unwrap().to_string(), "run `git status` in /work");
//! assert_eq!(wider_places(command)[1].to_string(), "run shell:/git/**");
//! ```

mod amount;
mod arguments;
mod asks;
mod clients;
mod disk;
mod files;
mod globs;
mod json;
mod mapping;
mod patch;
mod reading;
mod segments;
mod shell;
mod web;
mod widening;

pub use arguments::{Argument, Value};
pub use asks::{Asks, Unaskable};
pub use clients::Client;
pub use disk::{Access, Disk, Entry, NoDisk};
pub use json::check_json;
pub use mapping::Mapping;
pub use reading::{Reading, reading};
pub use widening::{refused_place, wider_places, wider_refusals};
