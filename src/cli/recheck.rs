use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::world::{World, WorldArgs};
use super::{Exit, output};
use crate::authority::{HeldGrant, Recheck, recheck};
use crate::clock::now;
use crate::contract::{Approval, Command, EscalationId, Instruction, Timestamp, V1};
use crate::control::Control;
use crate::files::{FileError, InvalidLine, Line, RecordFile};
use crate::ledger::{Entry, LedgerView};
use crate::terminal::printable;

/// Tell whether a grant may still be used, by the answers and policy of now
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent recheck grant.json --brokers localhost:9092 --policy policy.toml --json

From Kafka it also sees revoked grants and matchers that are switched off.
Exit status: 0 if every grant is good, or 1 if any is not, or 2 if it could not run.")]
pub(super) struct Args {
    /// Grants, or records of the command topic; - reads standard input
    grants: PathBuf,

    /// Judge as of this time, such as 2026-10-03T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,

    /// Print {grantId, ok, reasons} for each grant, one a line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    world: WorldArgs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    grant_id: &'a str,
    #[serde(flatten)]
    check: Recheck,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let input = Input::read(&self.grants)?;
        let world = self.world.read(&self.grants)?;
        let issued = world.control.as_ref().map(|_| input.ledger_entries(&world)).transpose()?.unwrap_or_default();
        let circumstances = world.at(self.now.unwrap_or_else(now));

        let mut rows = Vec::new();
        for grant in &input.grants {
            let revoked = input.revocations.get(&grant.id).cloned().into_iter();
            let undone = world.control.as_ref().and_then(|control| undone(grant, issued.get(&grant.id), control));
            let check = revoked.chain(undone).chain(recheck(grant, &circumstances).reasons).collect();
            rows.push(Row { grant_id: &grant.id, check });
        }
        let shown: HashSet<_> = input.grants.iter().map(|grant| &grant.id).collect();
        for (id, why) in input.revocations.iter().filter(|(id, _)| !shown.contains(id)) {
            rows.push(Row { grant_id: id, check: [why.clone()].into_iter().collect() });
        }
        ensure!(!rows.is_empty(), "{} holds no grant", self.grants.display());

        let good = rows.iter().all(|row| row.check.ok);
        print(&rows, self.json)?;
        Ok(if good { Exit::Success } else { Exit::Finding })
    }
}

fn print(rows: &[Row], json: bool) -> io::Result<()> {
    let mut out = output::stdout();
    for row in rows {
        if json {
            output::json_line(&mut out, row)?;
            continue;
        }
        writeln!(out, "{}: {}", printable(row.grant_id), if row.check.ok { "ok" } else { "not ok" })?;
        row.check.reasons.iter().try_for_each(|reason| writeln!(out, "  {}", printable(reason)))?;
    }
    out.flush()
}

#[derive(Default)]
struct Input {
    grants: Vec<HeldGrant>,
    /// A grant's id, and its revocation in words.
    revocations: BTreeMap<String, String>,
}

impl Input {
    fn read(path: &Path) -> Result<Self> {
        let file = RecordFile::open(path)?;
        let (name, mut input) = (file.name().to_owned(), Self::default());
        for line in file {
            input.add(&line?, &name).map_err(FileError::Invalid)?;
        }
        Ok(input)
    }

    fn add(&mut self, line: &Line, file: &str) -> Result<(), InvalidLine> {
        #[derive(Deserialize)]
        struct Kind {
            r#type: Option<String>,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Issue {
            #[serde(rename = "version")]
            _version: V1,
            #[serde(rename = "id")]
            _id: IgnoredAny,
            #[serde(rename = "type")]
            _type: IgnoredAny,
            grant: HeldGrant,
        }
        match line.parse::<Kind>(file)?.r#type.as_deref() {
            None => self.grants.push(line.parse(file)?),
            Some("grant.issue") => self.grants.push(line.parse::<Issue>(file)?.grant),
            Some(_) => {
                if let Instruction::Revoke { grant_id, undoing } = line.parse::<Command>(file)?.instruction {
                    self.revocations
                        .insert(grant_id, format!("The grant was revoked at {}: {}", undoing.at, undoing.reason));
                }
            }
        }
        Ok(())
    }

    /// The ledger's entries for these grants, by grant id.
    fn ledger_entries(&self, world: &World) -> Result<HashMap<String, Entry>> {
        let wanted: HashSet<_> = self.grants.iter().filter_map(escalation_of).collect();
        let config = &world.config;
        let view = LedgerView::read(&config.connection()?, &config.topics.ledger, |entry| wanted.contains(&entry.id))?;
        Ok(view.entries().map(|entry| (entry.id.grant_id(), entry.clone())).collect())
    }
}

/// `None` for a grant that a host named itself.
fn escalation_of(grant: &HeldGrant) -> Option<EscalationId> {
    format!("esc-{}", grant.id.strip_prefix("grant-")?).parse().ok()
}

/// What the ledger and the control topic have against a grant.
fn undone(grant: &HeldGrant, entry: Option<&Entry>, control: &Control) -> Option<String> {
    let rollback = match entry {
        None if escalation_of(grant).is_some() => {
            return Some("The ledger has no such grant: it has ended, or was never issued.".into());
        }
        None => {
            let marker = grant.metadata.as_ref()?.auto_decided.as_ref()?;
            control.rollbacks().get(marker.matcher.handle()).filter(|rollback| rollback.at >= grant.issued_at)
        }
        Some(Entry { revoked: Some(revoked), .. }) => {
            return Some(format!("The grant was revoked at {} ({}).", revoked.at, <&str>::from(revoked.cause)));
        }
        Some(entry) if !was_issued(grant, entry) => return Some("The grant is not as it was issued.".into()),
        Some(entry) => control.undoing(entry.auto_decided.matcher.handle(), entry.after_rollback),
    };
    rollback.map(|it| format!("The matcher {} was rolled back at {} by {}.", it.matcher, it.at, it.by))
}

fn was_issued(grant: &HeldGrant, entry: &Entry) -> bool {
    let held = Approval { capabilities: grant.capabilities.clone(), constraints: grant.constraints.clone() };
    (&grant.namespace_id, &grant.subject, &grant.issuer) == (&entry.namespace_id, &entry.requester, &entry.owner)
        && entry.granted.as_ref().is_some_and(|granted| granted.contains(&held, &entry.owner))
        && grant.metadata.as_ref().is_some_and(|metadata| {
            metadata.auto_decided.as_ref() == Some(&entry.auto_decided)
                && metadata.basis.as_ref().is_none_or(|basis| *basis == entry.basis)
        })
}
