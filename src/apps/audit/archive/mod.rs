//! The history, on its topics or in the folder that `precedent export --audit` has filled.

mod file;
mod topic;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use precedent::contract::{Timestamp, V1};
use precedent::engine::Offsets;
use serde::{Deserialize, Serialize};
pub(super) use topic::{Presence, TopicReader};

use super::cuts::Cut;
use super::found::{Found, Log, RecordPosition};
use crate::infra::clock::now;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::files::RecordFile;
use crate::infra::kafka::Probe;
use crate::infra::terminal::warn;

pub(super) const MANIFEST_FILE: &str = "extents.json";

pub enum Archive<'a> {
    Topics(&'a Config),
    Folder(PathBuf, Option<Manifest>),
}

/// What the saved files can't say of themselves. This is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    pub(super) version: V1,
    pub(super) saved_at: Timestamp,
    pub(super) logs: BTreeMap<Log, Extent>,
}

/// Where each partition of a log started and ended when reading began.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Extent {
    pub starts: Offsets,
    pub ends: Offsets,
    /// And where reading has stopped.
    pub read_to: Offsets,
    /// How many records there were up to there.
    pub records: u64,
}

impl Extent {
    /// Whether retention has cut the log.
    pub fn is_cut(&self) -> bool {
        self.starts.values().any(|&start| start > 0)
    }
}

impl Archive<'_> {
    pub fn folder(folder: &Path) -> Result<Self, Fault> {
        let path = folder.join(MANIFEST_FILE);
        if path.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Self::Folder(folder.to_owned(), None));
        }
        let name = path.display().to_string();
        let line = RecordFile::open(&path).and_then(|mut file| file.next().transpose()).map_err(file::stop)?;
        let manifest = line.ok_or_else(|| Fault::Stop(format!("{name} is empty")))?.parse(&name);
        let manifest = manifest.map_err(|line| Fault::Stop(format!("{name}:{}: {}", line.line, line.invalid)))?;
        Ok(Self::Folder(folder.to_owned(), Some(manifest)))
    }

    /// When the files were saved, if these are files and they say.
    pub fn saved_at(&self) -> Option<Timestamp> {
        match self {
            Self::Folder(_, Some(manifest)) => Some(manifest.saved_at),
            _ => None,
        }
    }

    /// Whether it is a folder that has no file for `log`.
    pub(super) fn lacks(&self, log: Log) -> bool {
        matches!(self, Self::Folder(folder, _) if file::find(folder, log).is_err())
    }

    /// Only the gate needs this log, so a history may be without it.
    pub(super) fn has_uses(&self) -> Result<bool, Fault> {
        match self {
            Self::Topics(config) => {
                let topic = &config.topics.uses;
                let presence = Presence::of(&Probe::new(&config.connection()?)?, topic)?;
                if presence == Presence::Hidden {
                    warn(format!(
                        "Uses are left out, since you may not see {topic}. If there is a gate, ask for Read on it."
                    ));
                }
                Ok(presence == Presence::There)
            }
            Self::Folder(_, Some(manifest)) if manifest.logs.contains_key(&Log::Uses) => Ok(true),
            Self::Folder(..) => Ok(!self.lacks(Log::Uses)),
        }
    }

    pub(super) fn open_uses(&self) -> Result<Option<LogReader>, Fault> {
        self.has_uses()?.then(|| self.open(Log::Uses)).transpose()
    }

    pub(super) fn open(&self, log: Log) -> Result<LogReader, Fault> {
        let (medium, extent) = match self {
            Self::Topics(config) => {
                let reader = TopicReader::open(config, log, &Offsets::new())?;
                let extent = reader.extent()?;
                (Medium::Topic(Box::new(reader)), extent)
            }
            Self::Folder(folder, manifest) => {
                let extent = manifest.as_ref().and_then(|manifest| manifest.logs.get(&log));
                (Medium::File(Some(file::find(folder, log)?)), extent.cloned().unwrap_or_default())
            }
        };
        let opened_at = self.saved_at().unwrap_or_else(now);
        Ok(LogReader { log, medium, extent, opened_at, partitions: BTreeMap::new(), has_gaps: false })
    }
}

/// Reads one log from its start.
pub(super) struct LogReader {
    log: Log,
    medium: Medium,
    pub extent: Extent,
    opened_at: Timestamp,
    /// The time of each partition's first record, and its next offset.
    partitions: BTreeMap<i32, (Option<Timestamp>, i64)>,
    /// Whether some offset held no record, as after compaction.
    pub has_gaps: bool,
}

enum Medium {
    Topic(Box<TopicReader>),
    /// `None` once it is read.
    File(Option<PathBuf>),
}

pub(super) type Visitor<'a> = &'a mut (dyn FnMut(Found) -> Result<(), Fault> + Send);

impl LogReader {
    /// Reads on to where the log ends now.
    pub fn read(&mut self, visit: Visitor) -> Result<(), Fault> {
        let is_live = matches!(self.medium, Medium::Topic(_));
        let saved = self.extent.records;
        let note = |mut found: Found| {
            self.extent.records += u64::from(is_live);
            if let RecordPosition::Topic { partition, offset } = found.position {
                let (_, next) = self.partitions.entry(partition).or_insert((found.written_at, 0));
                self.has_gaps |= offset != std::mem::replace(next, offset.saturating_add(1));
                let is_from = |offsets: &Offsets| Some(&offset) >= offsets.get(&partition);
                found.is_late = is_from(&self.extent.ends) && (is_live || !is_from(&self.extent.read_to));
            }
            visit(found)
        };
        match &mut self.medium {
            Medium::Topic(reader) => reader.read(note).map(|()| self.extent.read_to.clone_from(reader.position())),
            Medium::File(path) => path.take().map_or(Ok(()), |path| file::read(&path, saved, note)),
        }
    }

    /// Where retention has cut it. The times are known once the log is read.
    pub fn cuts(&self) -> impl Iterator<Item = Cut> {
        self.extent.starts.iter().filter(|(_, start)| **start > 0).map(|(&partition, &starts_at)| {
            let first = self.partitions.get(&partition).and_then(|(first, _)| *first);
            Cut { log: self.log, partition, starts_at, whole_from: first.unwrap_or(self.opened_at) }
        })
    }
}

/// Reads logs side by side, so that with any record that is not late, its whole transaction is read.
///
/// A transaction's records reach their topics one by one. But a read ends only once every transaction in it has, so
/// a second read of each log finds all that is left of those.
pub(super) fn read_together(logs: &mut [(&mut LogReader, Visitor)]) -> Result<(), Fault> {
    (0..2).try_for_each(|_| {
        std::thread::scope(|scope| {
            let threads: Vec<_> = logs.iter_mut().map(|(reader, visit)| scope.spawn(|| reader.read(*visit))).collect();
            threads.into_iter().try_for_each(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })
}
