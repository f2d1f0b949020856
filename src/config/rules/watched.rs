//! A file that is read again and again, and believed only once it has stopped changing.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::terminal::printable;

const MAX_BYTES: u64 = 16 << 20;

/// How many more readings must find a file the same if it may be half written.
const PATIENCE: u32 = 10;

/// One reading of the file.
#[derive(Clone, PartialEq)]
struct Reading {
    text: String,
    /// The device and inode that its name led to.
    identity: (u64, u64),
}

/// A text that differs from the one in force.
pub(super) struct Change<'a> {
    pub new: &'a str,
    pub in_force: &'a str,
    /// Another file took the name, as by a rename or a symlink swap, and has not been seen to change.
    pub replaced: bool,
}

/// A good file.
pub(super) enum Judged<T> {
    Whole(T),
    /// The words complete "it …".
    MayBeHalf(T, String),
}

pub(super) struct Watched {
    path: PathBuf,
    in_force: String,
    last: Result<Reading, String>,
    /// Whether `last` is of another file than the reading before it.
    replaced: bool,
    /// How many readings have found `last` again, until its fate is settled.
    repeats: Option<u32>,
    /// Why the file as it is now is not in force.
    pub complaint: Option<String>,
}

impl Watched {
    pub fn open<T>(path: &Path, parse: impl Fn(&str) -> Result<T, String>) -> Result<(Self, T), String> {
        let reading = read(path)?;
        let parsed = parse(&reading.text).map_err(|fault| format!("{}:{fault}", path.display()))?;
        let (in_force, last) = (reading.text.clone(), Ok(reading));
        Ok((Self { path: path.into(), in_force, last, replaced: false, repeats: None, complaint: None }, parsed))
    }

    /// What `judge` makes of a change, once it reads the same twice running, or for longer if it may be half.
    pub fn poll<T>(&mut self, judge: impl FnOnce(&Change) -> Result<Judged<T>, String>) -> Option<T> {
        let reading = read(&self.path);
        if reading != self.last {
            self.replaced = matches!((&reading, &self.last), (Ok(new), Ok(old)) if new.identity != old.identity);
            (self.last, self.repeats) = (reading, Some(0));
            return None;
        }
        let repeats = self.repeats.take()?;
        let name = self.path.display();
        self.complaint = None;
        if reading.as_ref().is_ok_and(|reading| reading.text == self.in_force) {
            return None;
        }
        let judged = reading.and_then(|Reading { text, .. }| {
            let change = Change { new: &text, in_force: &self.in_force, replaced: self.replaced };
            Ok((judge(&change).map_err(|fault| format!("{name}:{fault}"))?, text))
        });
        match judged {
            Ok((Judged::MayBeHalf(_, doubt), _)) if repeats < PATIENCE => {
                if repeats == 0 {
                    let doubt = printable(&doubt);
                    tracing::warn!("{name} {doubt}; it will be taken up if it stays the same for {PATIENCE} seconds");
                }
                (self.repeats, self.complaint) = (Some(repeats + 1), Some(doubt));
                None
            }
            Ok((Judged::Whole(parsed) | Judged::MayBeHalf(parsed, _), text)) => {
                tracing::info!("reloaded {name}");
                self.in_force = text;
                Some(parsed)
            }
            Err(fault) => {
                tracing::error!("{}; the one read earlier stays in force", printable(&fault));
                self.complaint = Some(fault);
                None
            }
        }
    }
}

fn read(path: &Path) -> Result<Reading, String> {
    let read = || {
        let mut text = String::new();
        let mut file = File::open(path)?.take(MAX_BYTES);
        let metadata = file.get_ref().metadata()?;
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(&mut file)
            .read_to_string(&mut text)?;
        match file.limit() {
            0 => Err(io::Error::other("it is 16 MiB or more")),
            _ => Ok(Reading { text, identity: (metadata.dev(), metadata.ino()) }),
        }
    };
    read().map_err(|error| format!("can't read {}: {error}", path.display()))
}
