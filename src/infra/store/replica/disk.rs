//! The replica on disk: the strings, pages of rows and a checkpoint, in sled.
//!
//! They are written in that order, and sled recovers a prefix of its writes.
//! A crash can leave pages newer than the checkpoint, which is harmless: reading those
//! records again ends in the same rows.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use precedent::evidence::{Answers, Row, Slot};
use serde::Serialize;

use crate::infra::fault::Fault;
use crate::infra::kafka::Checkpoint;

/// Raise this when the packing of rows changes. A store from any other release is rebuilt too,
/// since that release may have read the same bytes differently.
const FORMAT: &str = concat!("9/", env!("CARGO_PKG_VERSION"));

/// sled's cost is per key, so rows share one.
const ROWS_PER_PAGE: usize = 8;
/// sled's cache keeps whatever its last 16,000 or so lookups touched, even past its capacity. Looking each key up
/// several times makes those lookups cover fewer keys, which keeps the cache to a few megabytes.
const LOOKUPS_PER_KEY: usize = 4;
const SEGMENT_BYTES: usize = 256 << 10;

const CHECKPOINT_KEY: &[u8] = b"checkpoint";
const PAGE_PREFIX: &[u8] = b"page/";
const STRINGS_PREFIX: &[u8] = b"strings/";

pub(super) struct Store {
    db: sled::Db,
    path: PathBuf,
    changed_pages: BTreeSet<usize>,
    /// How often each page has been written. A page that damage has set back is caught by this.
    revisions: Vec<u64>,
    strings_saved: usize,
    /// Whether a damaged store was set aside to open this one.
    pub replaced_damaged: bool,
    _lock: File,
}

/// What a store held.
struct Loaded {
    db: sled::Db,
    revisions: Vec<u64>,
    answers: Answers,
    checkpoint: Checkpoint,
}

enum Unusable {
    /// The contents are at fault.
    Damaged(String),
    /// Another release gave sled other settings.
    Outdated(String),
    /// The disk is at fault, and a new store would fare no better.
    Disk(String),
}

impl From<sled::Error> for Unusable {
    fn from(error: sled::Error) -> Self {
        use ErrorKind::{FileTooLarge, OutOfMemory, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        match &error {
            sled::Error::Io(io)
                if matches!(
                    io.kind(),
                    FileTooLarge | OutOfMemory | PermissionDenied | QuotaExceeded | ReadOnlyFilesystem | StorageFull
                ) =>
            {
                Self::Disk(error.to_string())
            }
            // A garbled settings file is "unsupported" too.
            sled::Error::Unsupported(why) if why.contains("across restarts") => Self::Outdated(error.to_string()),
            _ => Self::Damaged(error.to_string()),
        }
    }
}

impl From<postcard::Error> for Unusable {
    fn from(error: postcard::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl Store {
    pub fn open(folder: &Path) -> Result<(Self, Answers, Checkpoint), Fault> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Fault::Stop(format!("can't use the state folder {}: {cause}", folder.display()))
        };
        // It holds every answer, so other users of the machine may not look in.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| unusable(&error))?;
        // Our own lock, so that a second instance is never mistaken for damage.
        let lock = File::create(folder.join("lock")).map_err(|error| unusable(&error))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => unusable(&"it is locked by another instance; give each its own --state-dir"),
            TryLockError::Error(error) => unusable(&error),
        })?;

        let path = folder.join("replica");
        let found = load_guarded(&path);
        let replaced_damaged = matches!(found, Err(Unusable::Damaged(_)));
        let loaded = match found {
            Err(Unusable::Damaged(cause)) => {
                let aside = folder.join("replica.damaged");
                tracing::warn!("the replica can't be used ({cause}); moving it to {} and rebuilding", aside.display());
                _ = fs::remove_dir_all(&aside);
                fs::rename(&path, &aside).map_err(|error| unusable(&error))?;
                load_guarded(&path)
            }
            Err(Unusable::Outdated(_)) => {
                tracing::info!("the replica is another release's; rebuilding it");
                fs::remove_dir_all(&path).map_err(|error| unusable(&error))?;
                load_guarded(&path)
            }
            loaded => loaded,
        };
        let Loaded { db, revisions, answers, checkpoint } =
            loaded.map_err(|(Unusable::Damaged(cause) | Unusable::Outdated(cause) | Unusable::Disk(cause))| {
                unusable(&cause)
            })?;
        let strings_saved = answers.string_count();
        Ok((
            Self { db, path, changed_pages: BTreeSet::new(), revisions, strings_saved, replaced_damaged, _lock: lock },
            answers,
            checkpoint,
        ))
    }

    pub fn mark_changed(&mut self, slot: Slot) {
        self.changed_pages.insert(slot as usize / ROWS_PER_PAGE);
    }

    pub fn has_changes(&self) -> bool {
        !self.changed_pages.is_empty()
    }

    pub fn save(&mut self, answers: &Answers, checkpoint: &Checkpoint) -> Result<(), Fault> {
        let strings: Vec<_> = answers.strings(self.strings_saved).collect();
        if !strings.is_empty() {
            self.put(&strings_key(self.strings_saved), &strings)?;
            self.strings_saved += strings.len();
        }
        let pages = answers.rows().chunks(ROWS_PER_PAGE);
        self.revisions.resize(pages.len(), 0);
        for page in std::mem::take(&mut self.changed_pages) {
            let (Some(revision), Some(rows)) = (self.revisions.get_mut(page), pages.clone().nth(page)) else {
                continue;
            };
            *revision += 1;
            let revision = *revision;
            self.put(&page_key(page), &(revision, rows))?;
        }
        self.put(CHECKPOINT_KEY, &(FORMAT, self.strings_saved, answers.rows().len(), &self.revisions, checkpoint))
    }

    pub fn clear(&mut self) -> Result<(), Fault> {
        self.changed_pages.clear();
        self.revisions.clear();
        self.strings_saved = 0;
        // Without its checkpoint, whatever a crash leaves of the rest is discarded.
        self.db.remove(CHECKPOINT_KEY).and_then(|_| self.db.clear()).map_err(|error| self.failed(&error))
    }

    pub fn flush(&self) -> Result<(), Fault> {
        self.db.flush().map(drop).map_err(|error| self.failed(&error))
    }

    pub fn disk_bytes(&self) -> u64 {
        self.db.size_on_disk().unwrap_or(0)
    }

    fn put(&self, key: &[u8], value: &impl Serialize) -> Result<(), Fault> {
        let value = postcard::to_stdvec(value).map_err(|error| self.failed(&error))?;
        self.db.insert(key, value).and_then(|_| look_up(&self.db, key)).map(drop).map_err(|error| self.failed(&error))
    }

    fn failed(&self, cause: &dyn std::fmt::Display) -> Fault {
        Fault::Stop(format!("can't write the replica in {}: {cause}", self.path.display()))
    }
}

fn look_up(db: &sled::Db, key: &[u8]) -> sled::Result<Option<sled::IVec>> {
    (0..LOOKUPS_PER_KEY).try_fold(None, |_, _| db.get(key))
}

fn page_key(page: usize) -> Vec<u8> {
    [PAGE_PREFIX, &(page as u64).to_be_bytes()].concat()
}

fn strings_key(first: usize) -> Vec<u8> {
    [STRINGS_PREFIX, &(first as u64).to_be_bytes()].concat()
}

/// sled 0.34 answers some kinds of damage with a panic.
fn load_guarded(path: &Path) -> Result<Loaded, Unusable> {
    std::panic::catch_unwind(|| load(path)).unwrap_or_else(|_| Err(Unusable::Damaged("sled could not read it".into())))
}

fn load(path: &Path) -> Result<Loaded, Unusable> {
    // Every row is in memory anyway, so sled's own cache can be small.
    read(sled::Config::new().path(path).segment_size(SEGMENT_BYTES).cache_capacity(4 << 20).open()?)
}

fn read(db: sled::Db) -> Result<Loaded, Unusable> {
    let mut answers = Answers::default();
    let stored = db.get(CHECKPOINT_KEY)?;
    let Some(stored) = stored.filter(|stored| postcard::from_bytes::<&str>(stored) == Ok(FORMAT)) else {
        return Ok(Loaded { db, revisions: Vec::new(), answers, checkpoint: Checkpoint::default() });
    };
    let (_, strings, rows, mut revisions, checkpoint): (&str, usize, usize, Vec<u64>, Checkpoint) =
        postcard::from_bytes(&stored)?;
    while let Some(next) = db.get(strings_key(answers.string_count()))? {
        let before = answers.string_count();
        for string in postcard::from_bytes::<Vec<&str>>(&next)? {
            answers.restore_string(string);
        }
        if answers.string_count() == before {
            return Err(Unusable::Damaged("strings are repeated".into()));
        }
    }
    answers.reserve(rows);
    for (page, least) in revisions.iter_mut().enumerate() {
        let (revision, page): (u64, Vec<Row>) =
            postcard::from_bytes(&look_up(&db, &page_key(page))?.unwrap_or_default())?;
        if revision < std::mem::replace(least, revision) {
            return Err(Unusable::Damaged("a page is older than the checkpoint".into()));
        }
        // Rows past the checkpoint's count are read from the topic again.
        for row in page.into_iter().take(rows - answers.rows().len()) {
            if !answers.restore(row) {
                return Err(Unusable::Damaged("a row can't be unpacked".into()));
            }
        }
    }
    if answers.rows().len() != rows || answers.string_count() < strings {
        return Err(Unusable::Damaged("rows are missing".into()));
    }
    Ok(Loaded { db, revisions, answers, checkpoint })
}

#[cfg(test)]
mod tests {
    use precedent::evidence::{Entry, Origin};

    use super::*;

    #[test]
    fn a_store_with_other_sled_settings_is_replaced_and_not_kept_as_damaged() {
        let [folder, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        // Only its settings are copied, since sled may keep its lock for a while after closing.
        let _db = sled::Config::new().path(other.path()).segment_size(SEGMENT_BYTES * 2).open().unwrap();
        fs::create_dir(folder.path().join("replica")).unwrap();
        fs::copy(other.path().join("conf"), folder.path().join("replica/conf")).unwrap();
        assert_eq!(Store::open(folder.path()).unwrap().2, Checkpoint::default());
        assert!(!folder.path().join("replica.damaged").exists());
    }

    #[test]
    fn a_page_older_than_the_checkpoint_is_damage() {
        let folder = tempfile::tempdir().unwrap();
        let (mut store, mut answers, _) = Store::open(folder.path()).unwrap();
        let checkpoint = Checkpoint { offsets: [(0, 2)].into(), ..Checkpoint::default() };
        let mut write = || {
            store.mark_changed(answers.apply(Some(b"key"), Origin::default(), Entry::Deleted));
            store.save(&answers, &checkpoint).unwrap();
            store.db.get(page_key(0)).unwrap().unwrap()
        };
        let (older, _) = (write(), write());
        assert_eq!(read(store.db.clone()).ok().unwrap().checkpoint, checkpoint);
        store.db.insert(page_key(0), older).unwrap();
        assert!(matches!(read(store.db), Err(Unusable::Damaged(_))));
    }
}
