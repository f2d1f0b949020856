//! Files of records, files of settings, and scratch files.

mod export;
mod line;
mod records;
mod scratch;
mod settings;
mod signer;
mod spool;
mod text;

pub use export::{Place, Saved, export_json, read_answers};
pub use line::{InvalidLine, Line};
pub use records::{FileError, RecordFile};
pub use scratch::ScratchFile;
pub use settings::read_settings;
pub use signer::read_signer;
pub use spool::Spool;
