//! An append-only file for bytes that are too many to keep in memory. It has no name, so it goes when the process does.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use precedent::engine::{Span, Storage};

const WRITE_AT_ONCE: usize = 1 << 17;

pub struct ScratchFile {
    folder: PathBuf,
    file: File,
    written: u64,
    tail: Vec<u8>,
}

impl ScratchFile {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self { folder: folder.to_owned(), file: tempfile::tempfile_in(folder)?, written: 0, tail: Vec::new() })
    }
}

impl Storage for ScratchFile {
    fn put(&mut self, bytes: &[u8]) -> io::Result<Span> {
        if self.tail.len() >= WRITE_AT_ONCE {
            self.file.write_all_at(&self.tail, self.written)?;
            self.written += self.tail.len() as u64;
            self.tail.clear();
        }
        self.tail.put(bytes).map(|span| Span { start: self.written + span.start, ..span })
    }

    fn get(&self, span: Span) -> io::Result<Vec<u8>> {
        if let Some(start) = span.start.checked_sub(self.written) {
            return self.tail.get(Span { start, ..span });
        }
        let mut bytes = vec![0; span.len as usize];
        self.file.read_exact_at(&mut bytes, span.start).map(|()| bytes)
    }

    fn another(&self) -> io::Result<Box<dyn Storage>> {
        Ok(Box::new(Self::new(&self.folder)?))
    }
}
