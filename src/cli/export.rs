use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::cluster::ClusterArgs;
use super::replay::PeriodArgs;
use super::{Exit, output};
use crate::apps::audit::{SAVED_FILES, USES_ARE_MISSING, save};
use crate::apps::replay::{Export, Exported, count};
use crate::infra::terminal::warn;

/// Save the requests, proposals and answers as files that replay, check and audit read
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent export history/ --brokers localhost:9092 \\
    --since 2026-09-01T00:00:00Z
  precedent replay history/proposals.jsonl --resolved history/resolved.jsonl

Each record keeps its key, place and time, and deletions are kept too. The period selects requests and proposals; \
every answer is saved, as evidence. It joins no group and publishes nothing.

Exit status: 0, or 3 if --audit could not save the gate's uses, or 2 if it could not run.")]
pub(super) struct ExportArgs {
    /// The folder for proposals.jsonl, resolved.jsonl and, if that topic exists, requests.jsonl
    folder: PathBuf,

    /// Replace an earlier export, which may hold answers that compaction has since erased
    #[arg(long)]
    force: bool,

    /// Also save all commands, audit events and uses, for `precedent audit --from FOLDER`
    #[arg(long)]
    audit: bool,

    #[command(flatten)]
    period: PeriodArgs,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl ExportArgs {
    pub fn run(self) -> Result<Exit> {
        let (config, period) = (self.cluster.resolve()?, self.period.resolve()?);
        let source = Export { connection: &config.connection()?, topics: &config.topics, codec: &config.codec()? };
        let path_of = |topic: Exported| self.folder.join(format!("{topic}.jsonl"));
        let audit_paths = SAVED_FILES.map(|name| self.folder.join(name));
        for path in
            [Exported::Proposals, Exported::Resolved, Exported::Requests].map(path_of).iter().chain(&audit_paths)
        {
            ensure!(self.force || !path.exists(), "{} exists; choose another folder, or pass --force", path.display());
        }
        std::fs::create_dir_all(&self.folder).with_context(|| format!("can't create {}", self.folder.display()))?;

        // Half a file of answers would read as a whole one, so the files get their names only when complete.
        let mut drafts = Vec::new();
        let mut exit = Exit::Success;
        // These go first, so that the answer behind each saved grant is saved too.
        if self.audit {
            let mut files = [draft(&self.folder)?, draft(&self.folder)?, draft(&self.folder)?, draft(&self.folder)?];
            let saved = save(&config, &mut files)?;
            let [commands, events, uses, manifest] = files;
            let [commands_path, events_path, uses_path, manifest_path] = audit_paths;
            drafts.push((Some(saved.commands), commands, commands_path));
            drafts.push((Some(saved.events), events, events_path));
            if saved.uses.is_some() {
                drafts.push((saved.uses, uses, uses_path));
            } else {
                // An earlier export's uses would pass for this one's, and may be the only copy.
                ensure!(
                    !uses_path.exists(),
                    "there are no uses to replace {} with; choose another folder",
                    uses_path.display()
                );
            }
            drafts.push((None, manifest, manifest_path));
            if saved.misses_uses {
                warn(USES_ARE_MISSING);
                exit = Exit::Incomplete;
            }
        }
        for topic in source.available()? {
            let mut file = draft(&self.folder)?;
            drafts.push((Some(source.write(topic, period, &mut file)?), file, path_of(topic)));
        }
        let mut out = output::stdout();
        for (records, file, path) in drafts {
            publish(file, &path).with_context(|| format!("can't write {}", path.display()))?;
            let holds = records.map(|records| format!(": {} records", count(records))).unwrap_or_default();
            writeln!(out, "{}{holds}", path.display())?;
        }
        out.flush()?;
        Ok(exit)
    }
}

fn draft(folder: &Path) -> Result<BufWriter<NamedTempFile>> {
    let file = NamedTempFile::new_in(folder).with_context(|| format!("can't write in {}", folder.display()))?;
    Ok(BufWriter::with_capacity(1 << 16, file))
}

fn publish(draft: BufWriter<NamedTempFile>, path: &Path) -> std::io::Result<File> {
    let file = draft.into_inner()?;
    file.as_file().sync_all()?;
    Ok(file.persist(path)?)
}
