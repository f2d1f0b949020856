//! Avro container files.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

use super::{set_limits, twin, undecodable};
use crate::contract::Invalid;

/// The records of a container file, each as its JSON twin.
pub struct Container {
    reader: apache_avro::Reader<'static, Watched>,
    seen: Rc<Cell<Seen>>,
    sync_marker: u128,
}

impl Container {
    pub const MAGIC: &[u8] = b"Obj\x01";

    pub fn open(bytes: Box<dyn Read>) -> Result<Self, Invalid> {
        set_limits();
        let seen = Rc::<Cell<Seen>>::default();
        let reader = apache_avro::Reader::new(Watched { bytes, seen: Rc::clone(&seen) });
        let reader = reader.map_err(|error| Invalid::whole(&undecodable(&error)))?;
        Ok(Self { reader, sync_marker: seen.get().last_bytes, seen })
    }

    /// The outer error says that the file is damaged, and the inner one that this record can't be used.
    pub fn read(&mut self) -> Result<Option<Result<Vec<u8>, Invalid>>, Invalid> {
        // The library also reports the end at an empty block, and at a cut inside a block's count.
        loop {
            match (self.reader.next(), self.seen.get()) {
                (Some(Ok(value)), _) => return Ok(Some(twin::to_json(&value))),
                (Some(Err(error)), _) => return Err(Invalid::whole(&undecodable(&error))),
                (None, Seen { ended: false, .. }) => {}
                (None, Seen { last_bytes, .. }) if last_bytes == self.sync_marker => return Ok(None),
                (None, _) => return Err(Invalid::whole("the Avro file is cut short")),
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Seen {
    last_bytes: u128,
    ended: bool,
}

struct Watched {
    bytes: Box<dyn Read>,
    seen: Rc<Cell<Seen>>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.bytes.read(buffer);
        let count = *read.as_ref().unwrap_or(&0);
        let newest = buffer.get(count.saturating_sub(16)..count).unwrap_or_default();
        let last_bytes = newest.iter().fold(self.seen.get().last_bytes, |last, &byte| last << 8 | u128::from(byte));
        self.seen.set(Seen { last_bytes, ended: count == 0 && !buffer.is_empty() });
        // The library would take a gzip stream that is cut short for a clean end.
        read.map_err(|error| if error.kind() == io::ErrorKind::UnexpectedEof { io::Error::other(error) } else { error })
    }
}
