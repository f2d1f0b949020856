//! Files of records, and scratch files.

mod export;
mod records;
mod scratch;
mod text;

pub use export::{Place, Saved, export_json, read_answers};
pub use records::{FileError, InvalidLine, Line, RecordFile};
pub use scratch::ScratchFile;
