//! Saves the commands, audit events and uses, so that their files answer as the topics would.

use std::collections::BTreeMap;
use std::io::{self, Write};

use precedent::contract::{Timestamp, V1, to_json};

use super::archive::{Archive, MANIFEST_FILE, Manifest, read_together};
use super::calls::issues_to_the_gate;
use super::found::{Found, Log, RecordPosition};
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::files::export_json;
use crate::infra::record::Record;

pub const SAVED_FILES: [&str; 4] = ["commands.jsonl", "audit.jsonl", "uses.jsonl", MANIFEST_FILE];

/// How many records were saved.
pub struct SavedCounts {
    pub commands: u64,
    pub events: u64,
    /// `None` if there was no such topic to read. Its file must then not be kept, since it would say that nothing was used.
    pub uses: Option<u64>,
    /// There was none, though the gate has asked for grants.
    pub misses_uses: bool,
}

/// Writes each of [`SAVED_FILES`].
pub fn save<W: Write + Send>(
    config: &Config,
    [commands, events, uses, manifest]: &mut [W; 4],
) -> Result<SavedCounts, Fault> {
    let (archive, saved_at) = (Archive::Topics(config), now());
    let mut saved = SavedCounts { commands: 0, events: 0, uses: None, misses_uses: false };
    let mut logs = BTreeMap::new();
    // A grant comes before its use, so reading the uses first misses no grant.
    if let Some(mut use_log) = archive.open_uses()? {
        let count = saved.uses.insert(0);
        use_log.read(&mut |found| write(uses, found, count))?;
        logs.insert(Log::Uses, use_log.extent);
    }
    let (mut command_log, mut event_log) = (archive.open(Log::Commands)?, archive.open(Log::Audit)?);
    let mut command = |found: Found| {
        saved.misses_uses |= saved.uses.is_none() && found.command().is_ok_and(|it| issues_to_the_gate(&it));
        write(commands, found, &mut saved.commands)
    };
    read_together(&mut [
        (&mut command_log, &mut command),
        (&mut event_log, &mut |found| write(events, found, &mut saved.events)),
    ])?;
    logs.extend([(Log::Commands, command_log.extent), (Log::Audit, event_log.extent)]);
    write_line(manifest, &to_json(&Manifest { version: V1::V1, saved_at, logs }))?;
    Ok(saved)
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
