//! Grants, denials, revocations and reopenings as one trail.
//!
//! It goes in rounds: gather what is new, deliver it, and only then note how far that was. So a crash repeats some
//! lines, under the same ids, and loses none.

mod batch;
mod checkpoint;
mod entry;
mod ocsf;

pub use batch::{Destination, TrailFormat};

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::archive::{Archive, TopicReader};
use super::cuts::Cut;
use super::found::{Found, Log, RecordPosition};
use crate::config::Config;
use crate::contract::{Invalid, V1};
use crate::engine::Offsets;
use crate::fault::Fault;
use crate::terminal::{self, printable};
use batch::TrailBatch;
use checkpoint::{Bookmark, TrailCheckpoint};
use entry::{IssuedGrants, TrailEntry};

const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);

pub struct TrailExport<'a> {
    pub format: TrailFormat,
    pub to: Destination<'a>,
    pub skips_unreadable: bool,
}

impl TrailExport<'_> {
    /// Delivers all that there is. Returns where retention has cut that.
    pub fn all(&mut self, archive: &Archive) -> Result<Vec<Cut>, Fault> {
        let (mut commands, mut events) = (archive.open(Log::Commands)?, archive.open(Log::Audit)?);
        let mut round = self.round(IssuedGrants::new()?, Offsets::new())?;
        commands.read(&mut |found| round.command(&found))?;
        events.read(&mut |found| round.event(&found))?;
        round.batch.deliver(&mut self.to)?;
        Ok(commands.cuts().chain(events.cuts()).collect())
    }

    /// Delivers what has come since `checkpoint` was written and then, if it `follows`, whatever comes. Returns
    /// whether the trail is whole, which it is not if it had to start from topics that retention has cut.
    pub fn resume(&mut self, config: &Config, checkpoint: Option<&Path>, follows: bool) -> Result<bool, Fault> {
        let mut done = checkpoint.map(TrailCheckpoint::read).transpose()?.flatten();
        let mut has_run = false;
        loop {
            let ended = self.read_on(config, done.clone(), |reached| {
                has_run = true;
                if done.as_ref() != Some(&reached) {
                    checkpoint.map_or(Ok(()), |path| reached.write(path))?;
                }
                done = Some(reached);
                Ok(follows)
            });
            match ended {
                Err(Fault::Wait(_, cause)) if has_run => _ = writeln!(terminal::stderr(), "waiting: {cause}"),
                ended => return ended,
            }
            std::thread::sleep(BETWEEN_ROUNDS);
        }
    }

    /// After each round it tells `delivered` how far it has got, which says whether to go on.
    fn read_on(
        &mut self,
        config: &Config,
        from: Option<TrailCheckpoint>,
        mut delivered: impl FnMut(TrailCheckpoint) -> Result<bool, Fault>,
    ) -> Result<bool, Fault> {
        let (told, events_from) =
            from.as_ref().map(|it| (it.commands.next.clone(), it.audit.next.clone())).unwrap_or_default();
        // Commands are always read from their start, for the grants that later ones revoke.
        let mut commands = TopicReader::open(config, Log::Commands, &Offsets::new())?;
        let mut events = TopicReader::open(config, Log::Audit, &events_from)?;
        from.iter().try_for_each(|it| it.commands.check(&commands).and_then(|()| it.audit.check(&events)))?;
        let mut is_whole = true;
        for reader in [&commands, &events].into_iter().filter(|_| from.is_none()) {
            if reader.extent()?.is_cut() {
                is_whole = false;
                let topic = &reader.topic().name;
                _ = writeln!(
                    terminal::stderr(),
                    "warning: Retention has cut {topic}: the trail starts with what is left."
                );
            }
        }
        let mut issued = IssuedGrants::new()?;
        loop {
            let mut round = self.round(issued, told.clone())?;
            // Commands first: a revocation that is read then has its grant's event in this round or an earlier one.
            commands.read(|found| round.command(&found))?;
            events.read(|found| round.event(&found))?;
            round.batch.deliver(&mut self.to)?;
            issued = round.issued;
            if !delivered(TrailCheckpoint {
                version: V1::V1,
                commands: Bookmark::of(&commands),
                audit: Bookmark::of(&events),
            })? {
                return Ok(is_whole);
            }
            std::thread::sleep(BETWEEN_ROUNDS);
        }
    }

    fn round(&self, issued: IssuedGrants, told: Offsets) -> Result<TrailRound, Fault> {
        Ok(TrailRound { batch: TrailBatch::new(self.format)?, issued, told, skips_unreadable: self.skips_unreadable })
    }
}

struct TrailRound {
    batch: TrailBatch,
    issued: IssuedGrants,
    /// The commands below these offsets have been delivered before.
    told: Offsets,
    skips_unreadable: bool,
}

impl TrailRound {
    fn command(&mut self, found: &Found) -> Result<(), Fault> {
        let is_told = matches!(found.position, RecordPosition::Topic { partition, offset } if Some(&offset) < self.told.get(&partition));
        match found.command() {
            Ok(command) => self.issued.tell(command)?.filter(|_| !is_told).map_or(Ok(()), |it| self.batch.add(&it)),
            Err(_) if is_told => Ok(()),
            Err(invalid) => self.cannot_read(Log::Commands, found, &invalid),
        }
    }

    fn event(&mut self, found: &Found) -> Result<(), Fault> {
        match found.parse() {
            Ok(event) => self.batch.add(&TrailEntry::of_event(event)),
            Err(invalid) => self.cannot_read(Log::Audit, found, &invalid),
        }
    }

    fn cannot_read(&self, log: Log, found: &Found, invalid: &Invalid) -> Result<(), Fault> {
        let what = printable(&format!("the record in {log} at {} can't be read ({invalid})", found.position));
        if !self.skips_unreadable {
            return Err(Fault::Stop(format!("{what}; --skip-unreadable leaves it out of the trail")));
        }
        _ = writeln!(terminal::stderr(), "skipped: {what}");
        Ok(())
    }
}
