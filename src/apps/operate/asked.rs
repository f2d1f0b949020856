//! The requests and proposals in a file that `explain` or `answer` is given.

use std::path::Path;

use anyhow::{Result, anyhow};
use precedent::contract::Proposal;

use crate::infra::files::{FileError, InvalidLine, Line, RecordFile};
use crate::infra::view::bare_proposal;

/// A proposal, or a request that no matcher has proposed an answer to.
pub struct Asked {
    /// For a bare request, this cites nothing and has no matcher.
    pub proposal: Proposal,
    pub is_proposed: bool,
}

impl Asked {
    fn read(line: &Line, file: &str) -> Result<Self, InvalidLine> {
        match line.proposal(file) {
            Ok(saved) => Ok(Self { proposal: saved.content, is_proposed: true }),
            Err(as_proposal) => match line.request(file) {
                Ok(saved) => Ok(Self { proposal: bare_proposal(saved.content), is_proposed: false }),
                Err(as_request) => Err(if names_a_requester(line) { as_request } else { as_proposal }),
            },
        }
    }
}

/// Whether a line that is neither was meant as a request.
fn names_a_requester(line: &Line) -> bool {
    let json = line.unwrapped().0.ok().and_then(|json| serde_json::from_slice::<serde_json::Value>(&json).ok());
    json.is_some_and(|json| json.get("requester").is_some())
}

/// The requests and proposals of a file: all of them, or the one that starts on `only`.
pub fn read_asked(path: &Path, only: Option<u64>) -> Result<Vec<Asked>> {
    let file = RecordFile::open(path)?;
    let name = file.name().to_owned();
    let mut asked = Vec::new();
    for line in file {
        let line = line?;
        if only.is_none_or(|only| only == line.number) {
            asked.push(Asked::read(&line, &name).map_err(FileError::Invalid)?);
        }
    }
    match only {
        _ if !asked.is_empty() => Ok(asked),
        Some(line) => Err(anyhow!("no request or proposal starts on line {line} of {name}")),
        None => Err(anyhow!("{name} holds no request or proposal")),
    }
}
