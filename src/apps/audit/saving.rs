//! Saves the command and audit topics, so that their files answer as the topics would.

use std::io::{self, Write};

use precedent::contract::{Timestamp, V1, to_json};

use super::archive::{Archive, MANIFEST_FILE, Manifest, read_together};
use super::found::{Found, Log, RecordPosition};
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::files::export_json;
use crate::infra::record::Record;

pub const SAVED_FILES: [&str; 3] = ["commands.jsonl", "audit.jsonl", MANIFEST_FILE];

/// Writes each of [`SAVED_FILES`], and returns how many records are in the first two.
pub fn save<W: Write + Send>(config: &Config, [commands, events, manifest]: &mut [W; 3]) -> Result<[u64; 2], Fault> {
    let (archive, saved_at) = (Archive::Topics(config), now());
    let (mut command_log, mut event_log) = (archive.open(Log::Commands)?, archive.open(Log::Audit)?);
    let [mut command_count, mut event_count] = [0, 0];
    read_together(&mut [
        (&mut command_log, &mut |found| write(commands, found, &mut command_count)),
        (&mut event_log, &mut |found| write(events, found, &mut event_count)),
    ])?;
    let logs = [(Log::Commands, command_log.extent), (Log::Audit, event_log.extent)].into();
    write_line(manifest, &to_json(&Manifest { version: V1::V1, saved_at, logs }))?;
    Ok([command_count, event_count])
}

fn write(out: &mut impl Write, found: Found, count: &mut u64) -> Result<(), Fault> {
    let RecordPosition::Topic { partition, offset } = found.position else { return Ok(()) };
    let (timestamp, key) = (found.written_at.map(Timestamp::millis), found.key.map(Vec::from));
    *count += 1;
    write_line(out, &export_json(found.json, &Record { partition, offset, timestamp, key, ..Record::default() })?)
}

fn write_line(out: &mut impl Write, line: &[u8]) -> Result<(), Fault> {
    let written: io::Result<()> = out.write_all(line).and_then(|()| out.write_all(b"\n"));
    written.map_err(|error| Fault::Stop(format!("can't write the export: {error}")))
}
