//! Grants, denials, refusals, revocations, reopenings and uses as one trail.
//!
//! It goes in rounds: gather what is new, deliver it, and only then note how far that was. So a crash repeats some
//! lines, under the same ids, and loses none.

mod batch;
mod checkpoint;
mod denied;
mod entry;
mod ocsf;

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use batch::TrailBatch;
pub use batch::{Destination, TrailFormat};
use checkpoint::{Bookmark, TrailCheckpoint};
use denied::DeniedRequests;
use entry::{IssuedGrants, TrailEntry};
use precedent::contract::{Answer, AnswerOutcome, AuditEvent, Decided, Invalid, V1};
use precedent::engine::Offsets;

use super::archive::{Archive, Presence, TopicReader};
use super::calls::{USES_ARE_MISSING, issues_to_the_gate};
use super::found::{Found, Log, RecordPosition};
use crate::infra::codec::is_deletion;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::terminal::{self, printable, warn};

const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);
/// How often a trail that has no uses looks for their topic. A broker may log each time that it refuses to say.
const BETWEEN_LOOKS: Duration = Duration::from_secs(10);

pub struct TrailExport<'a> {
    pub format: TrailFormat,
    pub to: Destination<'a>,
    pub skips_unreadable: bool,
}

impl TrailExport<'_> {
    /// Delivers all that there is. Returns whether the trail is whole.
    pub fn all(&mut self, archive: &Archive) -> Result<bool, Fault> {
        let (mut commands, mut events) = (archive.open(Log::Commands)?, archive.open(Log::Audit)?);
        let mut answers = (!archive.lacks(Log::Resolved)).then(|| archive.open(Log::Resolved)).transpose()?;
        let mut lines = self.gatherer(archive, Offsets::new())?;
        let mut uses = archive.open_uses()?;
        match &mut uses {
            Some(uses) => uses.read(&mut |found| lines.grant_use(&found))?,
            None => lines.expects_no_gate = true,
        }
        commands.read(&mut |found| lines.command(&found))?;
        events.read(&mut |found| lines.event(&found))?;
        match &mut answers {
            Some(answers) => answers.read(&mut |found| lines.answer(&found))?,
            None => warn("The folder has no resolved.jsonl, so the trail has no refusals."),
        }
        lines.deliver(self.format, &mut self.to)?;
        let cuts = commands.cuts().chain(events.cuts()).chain(answers.iter().chain(&uses).flat_map(|it| it.cuts()));
        Ok(cuts.inspect(|cut| warn(cut)).count() == 0 && lines.is_whole)
    }

    /// Delivers what has come since `checkpoint` was written and then, if it `follows`, whatever comes. Returns
    /// whether the trail is whole, which it is not if retention had cut a topic at its start, or an answer or a use
    /// could not be read.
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
        let answers_from = from.as_ref().and_then(|it| it.resolved.as_ref());
        // Commands are always read from their start, for the grants that later ones revoke.
        let mut commands = TopicReader::open(config, Log::Commands, &Offsets::new())?;
        let mut events = TopicReader::open(config, Log::Audit, &events_from)?;
        let mut answers =
            TopicReader::open(config, Log::Resolved, answers_from.map_or(&Offsets::new(), |it| &it.next))?;
        let archive = Archive::Topics(config);
        let mut lines = self.gatherer(&archive, told)?;
        for (reader, bookmark) in [
            (&commands, from.as_ref().map(|it| &it.commands)),
            (&events, from.as_ref().map(|it| &it.audit)),
            (&answers, answers_from),
        ] {
            lines.check_start(reader, bookmark)?;
        }
        let uses_from = from.as_ref().and_then(|it| it.uses.as_ref());
        let open_uses = |lines: &mut Gatherer| {
            let reader = TopicReader::open(config, Log::Uses, uses_from.map_or(&Offsets::new(), |it| &it.next))?;
            lines.check_start(&reader, uses_from).map(|()| reader)
        };
        // Once the trail has had uses, it does not go on without them.
        let mut uses = (uses_from.is_some() || archive.has_uses()?).then(|| open_uses(&mut lines)).transpose()?;
        lines.expects_no_gate = uses.is_none();
        let mut looked_at = Instant::now();
        loop {
            if uses.is_none() && looked_at.elapsed() >= BETWEEN_LOOKS {
                looked_at = Instant::now();
                if Presence::of(commands.probe(), &config.topics.uses)? == Presence::There {
                    uses = Some(open_uses(&mut lines)?);
                    lines.expects_no_gate = false;
                }
            }
            // A use is read before the commands, so that its grant's line is in this round or an earlier one.
            if let Some(uses) = &mut uses {
                uses.read(|found| lines.grant_use(&found))?;
            }
            // Commands before events: a revocation that is read then has its grant's event in this round or an earlier one.
            commands.read(|found| lines.command(&found))?;
            events.read(|found| lines.event(&found))?;
            answers.read(|found| lines.answer(&found))?;
            lines.deliver(self.format, &mut self.to)?;
            if !delivered(TrailCheckpoint {
                version: V1::V1,
                commands: Bookmark::of(&commands),
                audit: Bookmark::of(&events),
                resolved: Some(Bookmark::of(&answers)),
                uses: uses.as_ref().map(Bookmark::of),
            })? {
                return Ok(lines.is_whole);
            }
            std::thread::sleep(BETWEEN_ROUNDS);
        }
    }

    fn gatherer<'a>(&self, archive: &'a Archive, told: Offsets) -> Result<Gatherer<'a>, Fault> {
        Ok(Gatherer {
            batch: TrailBatch::new(self.format)?,
            issued: IssuedGrants::new()?,
            denied: DeniedRequests::new(archive)?,
            told,
            skips_unreadable: self.skips_unreadable,
            expects_no_gate: false,
            is_whole: true,
        })
    }
}

/// Turns records into lines.
struct Gatherer<'a> {
    batch: TrailBatch,
    issued: IssuedGrants,
    denied: DeniedRequests<'a>,
    /// The commands below these offsets have been delivered before.
    told: Offsets,
    skips_unreadable: bool,
    /// There are no uses to read, and no grant of the gate's has been seen yet.
    expects_no_gate: bool,
    is_whole: bool,
}

impl Gatherer<'_> {
    /// Fails if the topic no longer holds all that follows the bookmark. With none, it warns of what is gone.
    fn check_start(&mut self, reader: &TopicReader, bookmark: Option<&Bookmark>) -> Result<(), Fault> {
        if let Some(bookmark) = bookmark {
            bookmark.check(reader)?;
        } else if reader.extent()?.is_cut() {
            self.is_whole = false;
            warn(format!("Retention has cut {}: the trail starts with what is left.", reader.topic().name));
        }
        Ok(())
    }

    /// Ends a round.
    fn deliver(&mut self, format: TrailFormat, to: &mut Destination) -> Result<(), Fault> {
        self.denied.start_round();
        std::mem::replace(&mut self.batch, TrailBatch::new(format)?).deliver(to)
    }

    fn command(&mut self, found: &Found) -> Result<(), Fault> {
        let is_told = matches!(found.position, RecordPosition::Topic { partition, offset } if Some(&offset) < self.told.get(&partition));
        let command = found.command();
        if self.expects_no_gate && command.as_ref().is_ok_and(issues_to_the_gate) {
            self.expects_no_gate = false;
            self.is_whole = false;
            warn(USES_ARE_MISSING);
        }
        match command {
            Ok(command) => self.issued.tell(command)?.filter(|_| !is_told).map_or(Ok(()), |it| self.batch.add(&it)),
            Err(_) if is_told => Ok(()),
            Err(invalid) => self.cannot_read(Log::Commands, found, &invalid),
        }
    }

    fn event(&mut self, found: &Found) -> Result<(), Fault> {
        match found.parse::<AuditEvent>() {
            Ok(event) => {
                let asked = if event.outcome == Decided::Denied { self.denied.asked(&event)? } else { None };
                self.batch.add(&TrailEntry { asked, ..TrailEntry::of_event(event) })
            }
            Err(invalid) => self.cannot_read(Log::Audit, found, &invalid),
        }
    }

    fn answer(&mut self, found: &Found) -> Result<(), Fault> {
        match found.parse::<Answer>() {
            // An echo repeats a denial, which has its own line.
            Ok(answer) if answer.outcome == AnswerOutcome::Refused && !answer.is_echo() => {
                self.batch.add(&TrailEntry::of_refusal(answer))
            }
            Ok(_) => Ok(()),
            Err(_) if found.json.as_ref().is_ok_and(|json| is_deletion(json)) => Ok(()),
            Err(invalid) => self.cannot_read(Log::Resolved, found, &invalid),
        }
    }

    fn grant_use(&mut self, found: &Found) -> Result<(), Fault> {
        match found.grant_use() {
            Ok(call) => TrailEntry::of_use(&call).try_for_each(|line| self.batch.add(&line)),
            Err(invalid) => self.cannot_read(Log::Uses, found, &invalid),
        }
    }

    fn cannot_read(&mut self, log: Log, found: &Found, invalid: &Invalid) -> Result<(), Fault> {
        let what = printable(&format!("the record in {log} at {} can't be read ({invalid})", found.position));
        // A bad answer or use must not keep the service's revocations out of the trail.
        if !self.skips_unreadable && !matches!(log, Log::Resolved | Log::Uses) {
            return Err(Fault::Stop(format!("{what}; --skip-unreadable leaves it out of the trail")));
        }
        self.is_whole &= self.skips_unreadable;
        _ = writeln!(terminal::stderr(), "skipped: {what}");
        Ok(())
    }
}
