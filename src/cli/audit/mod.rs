mod access;
mod export;
mod verify;

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Exit;
use super::cluster::ClusterArgs;
use crate::apps::audit::Archive;
use crate::infra::config::Config;

/// Ask who had access, check that the records agree, or feed a SIEM
#[derive(clap::Args)]
pub(super) struct AuditArgs {
    #[command(subcommand)]
    action: AuditAction,
}

#[derive(clap::Subcommand)]
enum AuditAction {
    Access(Box<access::AccessArgs>),
    Verify(verify::VerifyArgs),
    Export(export::TrailArgs),
}

impl AuditArgs {
    pub fn run(self) -> Result<Exit> {
        match self.action {
            AuditAction::Access(args) => args.run(),
            AuditAction::Verify(args) => args.run(),
            AuditAction::Export(args) => args.run(),
        }
    }
}

#[derive(clap::Args)]
struct ArchiveArgs {
    /// Read the files that `precedent export FOLDER --audit` saved, and not Kafka
    #[arg(long, value_name = "FOLDER")]
    from: Option<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl ArchiveArgs {
    fn with<T>(self, read: impl FnOnce(&Archive, &Config) -> Result<T>) -> Result<T> {
        let config = self.cluster.resolve()?;
        ensure!(
            self.from.is_some() || config.brokers.is_some(),
            "say where the history is: --brokers HOST:PORT or --from FOLDER"
        );
        read(&self.from.as_deref().map_or(Ok(Archive::Topics(&config)), Archive::folder)?, &config)
    }
}
