//! A file that is read again and again, and believed only once it has stopped changing.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_BYTES: u64 = 16 << 20;

/// One reading of the file.
#[derive(Clone, PartialEq)]
pub(super) struct Reading {
    pub text: String,
    /// Where its symlinks led.
    pub target: Option<PathBuf>,
}

pub(super) struct Watched {
    path: PathBuf,
    in_force: Reading,
    last: Result<Reading, String>,
    last_judged: bool,
    /// Why the file as it is now is not in force.
    pub complaint: Option<String>,
}

impl Watched {
    pub fn open<T>(path: &Path, parse: impl Fn(&str) -> Result<T, String>) -> Result<(Self, T), String> {
        let reading = read(path)?;
        let parsed = parse(&reading.text).map_err(|fault| format!("{}:{fault}", path.display()))?;
        let last = Ok(reading.clone());
        Ok((Self { path: path.into(), in_force: reading, last, last_judged: true, complaint: None }, parsed))
    }

    /// What `judge` makes of the file and the one in force, once a change reads the same twice running.
    pub fn poll<T>(&mut self, judge: impl FnOnce(&Reading, &Reading) -> Result<T, String>) -> Option<T> {
        let reading = read(&self.path);
        if reading != self.last {
            (self.last, self.last_judged) = (reading, false);
            return None;
        }
        if std::mem::replace(&mut self.last_judged, true) {
            return None;
        }
        let name = self.path.display();
        let judged = reading.and_then(|reading| {
            let changed = (reading.text != self.in_force.text).then(|| judge(&reading, &self.in_force));
            let parsed = changed.transpose().map_err(|fault| format!("{name}:{fault}"))?;
            self.in_force = reading;
            Ok(parsed)
        });
        self.complaint = judged.as_ref().err().cloned();
        match &judged {
            Ok(Some(_)) => tracing::info!("reloaded {name}"),
            Ok(None) => {}
            Err(fault) => tracing::error!("{}; the one read earlier stays in force", crate::wire::printable(fault)),
        }
        judged.ok().flatten()
    }
}

fn read(path: &Path) -> Result<Reading, String> {
    let read = || {
        let mut text = String::new();
        let mut file = File::open(path)?.take(MAX_BYTES);
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(&mut file)
            .read_to_string(&mut text)?;
        match file.limit() {
            0 => Err(io::Error::other("it is 16 MiB or more")),
            _ => Ok(Reading { text, target: path.canonicalize().ok() }),
        }
    };
    read().map_err(|error| format!("can't read {}: {error}", path.display()))
}
