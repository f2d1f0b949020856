//! Files that an operator writes, which are read whole.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 16 << 20;

/// The file's text, which `decode` makes of its bytes.
pub fn read_settings(path: &Path, decode: fn(&[u8]) -> io::Result<String>) -> Result<String, String> {
    let read = || {
        let (mut bytes, mut file) = (Vec::new(), File::open(path)?.take(MAX_BYTES));
        file.read_to_end(&mut bytes)?;
        if file.limit() == 0 { Err(io::Error::other("it is 16 MiB or more")) } else { decode(&bytes) }
    };
    read().map_err(|error| format!("can't read {}: {error}", path.display()))
}
