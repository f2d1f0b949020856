//! A scratch file for entries. They are large and rarely read, so they stay out of memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const WRITE_AT_ONCE: usize = 1 << 17;

/// Where on a shelf some bytes are. Packed, since memory holds one for each decision.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
pub(super) struct Spot {
    start: u64,
    len: u32,
}

impl Spot {
    pub fn len(self) -> u64 {
        self.len.into()
    }
}

/// Append-only. The file has no name, so it goes when the process does.
pub(super) struct Shelf {
    file: File,
    written: u64,
    tail: Vec<u8>,
}

impl Shelf {
    pub fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile_in(folder)?, written: 0, tail: Vec::new() })
    }

    pub fn put(&mut self, bytes: &[u8]) -> io::Result<Spot> {
        if self.tail.len() >= WRITE_AT_ONCE {
            self.file.write_all_at(&self.tail, self.written)?;
            self.written += self.tail.len() as u64;
            self.tail.clear();
        }
        let spot = Spot { start: self.len(), len: bytes.len() as u32 };
        self.tail.extend_from_slice(bytes);
        Ok(spot)
    }

    pub fn get(&self, spot: Spot) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; spot.len as usize];
        match spot.start.checked_sub(self.written) {
            Some(start) => io::Read::read_exact(&mut self.tail.get(start as usize..).unwrap_or_default(), &mut bytes)?,
            None => self.file.read_exact_at(&mut bytes, spot.start)?,
        }
        Ok(bytes)
    }

    pub fn len(&self) -> u64 {
        self.written + self.tail.len() as u64
    }
}
