//! A file that is read again and again, and is believed only when it is known to be whole.
//!
//! The first half of a TOML file is often valid TOML. So a changed file is whole only if it was renamed into place,
//! or swapped in by a symbolic link, or if the process has been sent SIGHUP. Any other change is a *draft*.

use std::io;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::renames::Renames;
use crate::infra::files::read_settings;
use crate::infra::terminal::printable;

/// Its error is printed after `FILE:`, so it starts with a line number or a space.
pub(super) type Parser<T> = fn(&str) -> Result<T, String>;

pub(super) struct Watched<T> {
    path: PathBuf,
    parse: Parser<T>,
    pub in_force: T,
    /// The latest draft that could be read.
    pub draft: Option<T>,
    text_in_force: String,
    last_read: Result<String, String>,
    /// Whether `last_read` has been dealt with.
    is_handled: bool,
    /// Whether the file's last change was that another file took its place.
    was_replaced: bool,
    renames: Renames,
}

impl<T> Watched<T> {
    pub fn open(path: &Path, parse: Parser<T>) -> Result<Self, String> {
        read(path)?;
        // Watching comes before reading, so that no rename falls between the two.
        let (renames, text) = (Renames::watch(path)?, read(path)?);
        Ok(Self {
            path: path.into(),
            parse,
            in_force: parse_named(path, &text, parse)?,
            draft: None,
            last_read: Ok(text.clone()),
            text_in_force: text,
            is_handled: true,
            was_replaced: false,
            renames,
        })
    }

    /// Whether the file differs from what is in force.
    pub fn is_outdated(&self) -> bool {
        self.last_read.as_ref() != Ok(&self.text_in_force)
    }

    /// Reads the file, and returns whether [`Self::in_force`] or [`Self::draft`] may have changed.
    ///
    /// Without a signal, a change is dealt with on the second call that finds it the same. By then we have heard
    /// how it came.
    pub fn poll(&mut self, is_signalled: bool) -> bool {
        let (text, event) = (read(&self.path), self.renames.last_change(&self.path));
        let is_settled = event.is_none() && text == self.last_read;
        self.was_replaced = event.unwrap_or(self.was_replaced);
        self.is_handled &= is_settled && !is_signalled;
        self.last_read = text;
        if self.is_handled || !(is_settled || is_signalled) {
            return false;
        }
        self.is_handled = true;
        let (is_whole, name) = (std::mem::take(&mut self.was_replaced) || is_signalled, self.path.display());
        if !self.is_outdated() {
            return self.draft.take().is_some();
        }
        match self.last_read.clone().and_then(|text| Ok((parse_named(&self.path, &text, self.parse)?, text))) {
            Err(fault) => tracing::error!("{}; the one read earlier stays in force", printable(&fault)),
            Ok((parsed, text)) if is_whole => {
                tracing::info!("reloaded {name}");
                self.in_force = parsed;
                self.text_in_force = text;
                self.draft = None;
            }
            Ok((parsed, _)) => {
                tracing::warn!(
                    "{name} was changed in place, so it may be half written. It can hold proposals, but loosens and \
                     revokes nothing until you send SIGHUP or rename a whole file into place"
                );
                self.draft = Some(parsed);
            }
        }
        true
    }
}

/// Reads a file once.
pub(super) fn load<T>(path: &Path, parse: Parser<T>) -> Result<T, String> {
    parse_named(path, &read(path)?, parse)
}

fn parse_named<T>(path: &Path, text: &str, parse: Parser<T>) -> Result<T, String> {
    parse(text).map_err(|fault| format!("{}:{fault}", path.display()))
}

fn read(path: &Path) -> Result<String, String> {
    read_settings(path, |bytes| {
        io::read_to_string(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    })
}
