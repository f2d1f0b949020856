//! Reads the proposals, requests and answers at the same time, since parsing is most of the work.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use super::progress::ProgressMeter;
use super::{Input, ReplayError};
use crate::infra::files::{Line, RecordFile};

const BATCH: usize = 128;

impl Input {
    /// Adds files of plain or exported records.
    pub fn read_files(
        &mut self,
        proposals: &[PathBuf],
        requests: &[PathBuf],
        resolved: &Path,
    ) -> Result<(), ReplayError> {
        self.reads_requests = !requests.is_empty();
        let shared =
            SharedInput { input: Mutex::new((self, ProgressMeter::new("reading".into(), None))), failed: false.into() };
        std::thread::scope(|scope| {
            let answers = scope.spawn(|| shared.read(resolved, Line::entry, Self::add_entry));
            proposals.iter().try_for_each(|path| shared.read(path, Line::proposal, Self::add_proposal))?;
            requests.iter().try_for_each(|path| shared.read(path, Line::request, Self::add_request))?;
            answers.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

struct SharedInput<'a> {
    input: Mutex<(&'a mut Input, ProgressMeter)>,
    /// Tells the other reader to stop.
    failed: AtomicBool,
}

impl SharedInput<'_> {
    fn read<T>(
        &self,
        path: &Path,
        parse: fn(&Line, &str) -> T,
        add: fn(&mut Input, &Line, T) -> Result<(), ReplayError>,
    ) -> Result<(), ReplayError> {
        let read_all = || {
            let file = RecordFile::open(path)?;
            let name = file.name().to_owned();
            let mut parsed = file.map(|line| line.map(|line| (parse(&line, &name), line))).fuse();
            loop {
                let batch = parsed.by_ref().take(BATCH).collect::<Result<Vec<_>, _>>()?;
                if batch.is_empty() || self.failed.load(Ordering::Relaxed) {
                    return Ok(());
                }
                let (input, progress) = &mut *self.input.lock().unwrap_or_else(PoisonError::into_inner);
                progress.advance(batch.len());
                batch.into_iter().try_for_each(|(record, line)| add(input, &line, record))?;
            }
        };
        read_all().inspect_err(|_| self.failed.store(true, Ordering::Relaxed))
    }
}
