use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use precedent::policy::{Difference, PolicyDiff};
use serde::Serialize;

use super::cluster::ClusterArgs;
use super::rules::policy_file;
use super::{Exit, output};
use crate::apps::operate::{DoomedGrant, doomed_grants};
use crate::infra::config::{AuthorityConfig, Trust};
use crate::infra::terminal::printable;

/// See what a change of policy would loosen, tighten and revoke
#[derive(clap::Args)]
pub(super) struct PolicyArgs {
    #[command(subcommand)]
    action: PolicyAction,
}

#[derive(clap::Subcommand)]
enum PolicyAction {
    Diff(DiffArgs),
}

/// Show what a new policy permits that the old did not, the reverse, and the live grants that it would revoke
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  precedent policy diff policy.toml new.toml --fail-on-loosening
  precedent policy diff none policy.toml --brokers localhost:9092

It lists live grants only if it is given brokers, and it changes nothing.

Exit status: 0, or 1 if --fail-on-loosening finds any, or 2 if it could not run.")]
struct DiffArgs {
    /// The policy in force, or none
    old: PathBuf,

    /// The policy to replace it, or none
    new: PathBuf,

    /// Exit with 1 if the new policy permits anything that the old did not
    #[arg(long)]
    fail_on_loosening: bool,

    /// Print {loosened, tightened, revokes} as JSON
    #[arg(long)]
    json: bool,

    /// Why the service believes answers, to judge live grants
    #[arg(long, env = "PRECEDENT_TRUST", value_name = "WHY")]
    trust: Option<Trust>,

    /// The reviewers' public keys, to judge live grants under --trust signatures
    #[arg(long, env = "PRECEDENT_KEYS", value_name = "FILE")]
    keys: Option<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Serialize)]
struct PolicyChange {
    #[serde(flatten)]
    diff: PolicyDiff,
    /// `null` if no cluster was asked.
    revokes: Option<Vec<DoomedGrant>>,
}

impl PolicyArgs {
    pub fn run(self) -> Result<Exit> {
        let PolicyAction::Diff(args) = self.action;
        let mut config = args.cluster.resolve()?;
        let authority = &mut config.authority;
        authority.trust = args.trust.or(authority.trust);
        authority.keys = args.keys.or(authority.keys.take());
        authority.policy = policy_file(&args.new);

        let read = |path: &Path| AuthorityConfig { policy: policy_file(path), ..AuthorityConfig::default() }.rules();
        let (old, new) = (read(&args.old)?.policy, read(&args.new)?.policy);
        let diff = PolicyDiff::between(old.as_deref(), new.as_deref());
        let revokes = config.brokers.is_some().then(|| doomed_grants(config)).transpose()?;

        let (change, mut out) = (PolicyChange { diff, revokes }, output::stdout());
        if args.json { output::json_line(&mut out, &change) } else { change.write(&mut out) }?;
        out.flush()?;
        Ok(if args.fail_on_loosening && !change.diff.loosened.is_empty() { Exit::Finding } else { Exit::Success })
    }
}

impl PolicyChange {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write_differences(out, "new", "old", &self.diff.loosened)?;
        writeln!(out)?;
        write_differences(out, "old", "new", &self.diff.tightened)?;
        let Some(doomed) = &self.revokes else { return Ok(()) };
        if doomed.is_empty() {
            return writeln!(out, "\nThe new policy would revoke no live grant.");
        }
        writeln!(out, "\nLive grants that the new policy would revoke: {}", doomed.len())?;
        let row = |it: &DoomedGrant| {
            let granted = it.granted.capabilities.to_string();
            [it.grant_id.clone(), it.owner.to_string(), it.requester.to_string(), granted, it.reason.clone()]
        };
        output::table(out, ["ID", "OWNER", "REQUESTER", "GRANTED", "WHY"], doomed.iter().map(row))
    }
}

fn write_differences(out: &mut impl Write, loose: &str, strict: &str, differences: &[Difference]) -> io::Result<()> {
    if differences.is_empty() {
        return writeln!(out, "The {loose} policy permits nothing that the {strict} one does not.");
    }
    writeln!(out, "Only under the {loose} policy:")?;
    differences.iter().try_for_each(|Difference { section, permits, example }| {
        writeln!(out, "  [{section}] {}", printable(permits))?;
        writeln!(out, "      Example: {}.", printable(&example.to_string()))
    })
}
