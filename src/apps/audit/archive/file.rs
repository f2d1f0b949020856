//! A log in a file, of exported or plain records.

use std::path::{Path, PathBuf};

use precedent::contract::Invalid;

use crate::apps::audit::found::{Found, Log, RecordPosition};
use crate::infra::fault::Fault;
use crate::infra::files::{FileError, RecordFile};

/// The file of a log, which may have been gzipped since it was saved.
pub(super) fn find(folder: &Path, log: Log) -> Result<PathBuf, Fault> {
    let paths = ["jsonl", "jsonl.gz"].map(|ending| folder.join(format!("{log}.{ending}")));
    paths.into_iter().find(|path| path.exists()).ok_or_else(|| {
        Fault::Stop(format!("{} has no {log}.jsonl; `precedent export FOLDER --audit` saves it", folder.display()))
    })
}

/// If the file has fewer records than were `saved`, the rest count as one that can't be read.
pub(super) fn read(path: &Path, saved: u64, mut visit: impl FnMut(Found) -> Result<(), Fault>) -> Result<(), Fault> {
    let (mut count, mut last_line) = (0, 0);
    for line in RecordFile::open(path).map_err(stop)? {
        let line = line.map_err(stop)?;
        count += 1;
        last_line = line.number;
        let (json, place) = line.unwrapped();
        let on_topic = place.as_ref().map(|it| RecordPosition::Topic { partition: it.partition, offset: it.offset });
        visit(Found {
            position: on_topic.unwrap_or(RecordPosition::File { line: line.number }),
            written_at: place.as_ref().and_then(|place| place.timestamp),
            is_late: false,
            key: place.as_ref().and_then(|place| place.key.as_deref()),
            json: json.as_deref().map_err(Clone::clone),
        })?;
    }
    if count >= saved {
        return Ok(());
    }
    let json = Err(Invalid::whole(&format!("the file ends after {count} records, and {saved} were saved")));
    visit(Found {
        position: RecordPosition::File { line: last_line + 1 },
        written_at: None,
        is_late: false,
        key: None,
        json,
    })
}

pub(super) fn stop(error: FileError) -> Fault {
    Fault::Stop(error.to_string())
}
