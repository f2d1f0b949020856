//! Reads the ledger partitions that have become ours.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use precedent::authority::Rules;
use precedent::contract::{EscalationId, LedgerFormat};
use precedent::engine::{Layout, LedgerPartition, LedgerRecord, Offsets};

use super::decode_ledger;
use crate::infra::fault::{Fault, Stall};
use crate::infra::files::ScratchFile;
use crate::infra::kafka::{Connection, Follower, Probe};

pub const MIGRATION_NEEDED: &str = "the ledger may hold decisions in format 1; stop the earlier release's instances, and run `precedent topics migrate`";

pub struct Restorer {
    connection: Connection,
    topic: String,
    folder: PathBuf,
    restore: Option<Restore>,
}

struct Restore {
    follower: Follower,
    /// The high watermarks, so that the last owner's open transaction is waited for.
    ends: Offsets,
    ledgers: BTreeMap<i32, LedgerPartition>,
    marked: BTreeSet<i32>,
    /// The decisions whose last record so far is in format 1, by partition.
    unmigrated: BTreeSet<(i32, EscalationId)>,
}

/// A ledger partition could not use its scratch file.
pub fn scratch_fault(error: std::io::Error) -> Fault {
    Fault::Stop(format!("can't keep the ledger's scratch files in the state folder: {error}"))
}

impl Restorer {
    /// The ledger partitions' scratch files go in `folder`.
    pub fn new(connection: &Connection, topic: &str, folder: &Path) -> Self {
        Self { connection: connection.clone(), topic: topic.to_owned(), folder: folder.to_owned(), restore: None }
    }

    /// Drops what has been read of these partitions, because someone else may now write to them.
    pub fn release(&mut self, partitions: &BTreeSet<i32>) {
        self.restore.take_if(|restore| restore.ledgers.keys().any(|partition| partitions.contains(partition)));
    }

    /// Works for at most `budget` on the partitions in `wanted`, and fails with a wait until it has them all.
    pub fn restore(
        &mut self,
        wanted: &BTreeSet<i32>,
        layout: &Layout,
        probe: &Probe,
        rules: &Rules,
        budget: Duration,
    ) -> Result<BTreeMap<i32, LedgerPartition>, Fault> {
        let partitions = Vec::from_iter(wanted.iter().copied());
        let mut restore = match self.restore.take().filter(|restore| restore.ledgers.keys().eq(wanted)) {
            Some(restore) => restore,
            None if wanted.is_empty() => return Ok(BTreeMap::new()),
            None => self.begin(&partitions, layout, probe)?,
        };
        let Restore { follower, ends, ledgers, marked, unmigrated } = &mut restore;
        let lag = follower.read_until(ends, budget, |record| {
            let Some(ledger) = ledgers.get_mut(&record.partition) else { return Ok(()) };
            match decode_ledger(record)? {
                Some(decoded) => {
                    match &decoded {
                        LedgerRecord::Entry(entry) if entry.version == LedgerFormat::V1 => {
                            unmigrated.insert((record.partition, entry.id));
                        }
                        LedgerRecord::Entry(entry) => _ = unmigrated.remove(&(record.partition, entry.id)),
                        LedgerRecord::ForgetEntry(id) => _ = unmigrated.remove(&(record.partition, *id)),
                        _ => {}
                    }
                    ledger.apply(decoded, record.value.as_deref().unwrap_or_default(), rules).map_err(scratch_fault)?
                }
                None => _ = marked.insert(record.partition),
            }
            Ok(())
        })?;
        follower.check_place().map_err(|lost| Stall::Ledger.because(lost))?;
        if lag > 0 {
            let waiting = Stall::Ledger.because(follower.describe_lag(lag));
            self.restore = Some(restore);
            return Err(waiting);
        }
        // The layout says so too, unless it was deleted and written anew.
        if !unmigrated.is_empty() {
            return Err(Fault::Stop(MIGRATION_NEEDED.into()));
        }
        if layout.ledger_is_marked && marked != wanted {
            return Err(self.not_the_ledger());
        }
        tracing::info!(
            ?partitions,
            entries = ledgers.values().map(LedgerPartition::len).sum::<usize>(),
            "ledger restored"
        );
        Ok(restore.ledgers)
    }

    fn begin(&self, partitions: &[i32], layout: &Layout, probe: &Probe) -> Result<Restore, Fault> {
        let [topic] = probe.describe([&self.topic])?;
        if !layout.ledger_is_marked && topic.id != layout.ledger_topic_id {
            return Err(self.not_the_ledger());
        }
        let [mut ends] = probe.ends([&topic])?;
        ends.retain(|partition, _| partitions.contains(partition));
        if ends.len() < partitions.len() {
            return Err(Stall::Ledger.because(format!("a broker does not know every partition of {} yet", self.topic)));
        }
        let follower =
            Follower::open_partitions(&self.connection, &topic, partitions.iter().map(|&p| (p, 0)).collect())?;
        let open =
            |&partition| ScratchFile::new(&self.folder).map(|file| (partition, LedgerPartition::new(Box::new(file))));
        let ledgers = partitions.iter().map(open).collect::<Result<_, _>>().map_err(scratch_fault)?;
        Ok(Restore { follower, ends, ledgers, marked: BTreeSet::new(), unmigrated: BTreeSet::new() })
    }

    fn not_the_ledger(&self) -> Fault {
        Fault::Stop(format!(
            "{} is not the topic that earlier decisions were written to, so they could be repeated and never \
             revoked. If it is a whole copy, or that is acceptable, delete the control record `layout`",
            self.topic
        ))
    }
}
