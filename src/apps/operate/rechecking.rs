//! Reads the grants that `precedent recheck` is given, in any of the forms that people have them in.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use precedent::authority::{HeldGrant, Recheck, recheck};
use precedent::contract::{Command, EscalationId, Instruction, Parties, Timestamp, V1};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::infra::files::{FileError, InvalidLine, Line, RecordFile};
use crate::infra::view::Snapshot;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecheckRow<'a> {
    pub grant_id: &'a str,
    #[serde(flatten)]
    pub check: Recheck,
}

#[derive(Default)]
pub struct GrantsToRecheck {
    grants: Vec<HeldGrant>,
    /// The revocations among the commands that were given: a grant's id, and its end in words.
    revocations: BTreeMap<String, String>,
}

impl GrantsToRecheck {
    /// Takes grants, records of the command topic, and lines of `precedent grants --json`.
    pub fn read(path: &Path) -> Result<Self> {
        let file = RecordFile::open(path)?;
        let (name, mut read) = (file.name().to_owned(), Self::default());
        for line in file {
            read.add(&line?, &name).map_err(FileError::Invalid)?;
        }
        ensure!(!read.grants.is_empty() || !read.revocations.is_empty(), "{name} holds no grant");
        Ok(read)
    }

    /// A row for each grant, and for each revocation whose grant was not given.
    pub fn recheck(&self, snapshot: &mut Snapshot, now: Option<Timestamp>) -> Result<Vec<RecheckRow<'_>>> {
        let wanted: HashSet<_> = self.grants.iter().filter_map(|grant| EscalationId::of_grant(&grant.id)).collect();
        snapshot.read_ledger(move |entry| wanted.contains(&entry.id))?;
        let now = now.unwrap_or_else(crate::infra::clock::now);
        let mut rows = Vec::new();
        for grant in &self.grants {
            let parties =
                Parties { namespace_id: &grant.namespace_id, owner: &grant.issuer, requester: &grant.subject };
            let check = recheck(grant, &snapshot.circumstances(parties, now));
            let check = self.revocations.get(&grant.id).cloned().into_iter().chain(check.reasons).collect();
            rows.push(RecheckRow { grant_id: &grant.id, check });
        }
        let shown: HashSet<_> = self.grants.iter().map(|grant| &grant.id).collect();
        for (id, why) in self.revocations.iter().filter(|(id, _)| !shown.contains(id)) {
            rows.push(RecheckRow { grant_id: id, check: [why.clone()].into_iter().collect() });
        }
        Ok(rows)
    }

    fn add(&mut self, line: &Line, file: &str) -> Result<(), InvalidLine> {
        #[derive(Deserialize)]
        struct Kind {
            r#type: Option<String>,
            state: Option<IgnoredAny>,
        }
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct IssueCommand {
            #[serde(rename = "version")]
            _version: V1,
            #[serde(rename = "id")]
            _id: IgnoredAny,
            #[serde(rename = "type")]
            _type: IgnoredAny,
            grant: HeldGrant,
        }
        #[derive(Deserialize)]
        struct Listing {
            /// `null` for a denial. A line without the field is no listing, and must not pass for a denial.
            #[serde(deserialize_with = "Option::deserialize")]
            grant: Option<HeldGrant>,
        }
        let Kind { r#type, state } = line.parse(file)?;
        match r#type.as_deref() {
            None if state.is_some() => self.grants.extend(line.parse::<Listing>(file)?.grant),
            None => self.grants.push(line.parse(file)?),
            Some("grant.issue") => self.grants.push(line.parse::<IssueCommand>(file)?.grant),
            Some(_) => {
                if let Instruction::Revoke { grant_id, undoing } = line.parse::<Command>(file)?.instruction {
                    let ended = format!("The grant was revoked at {}: {}", undoing.at, undoing.reason);
                    self.revocations.insert(grant_id, ended);
                }
            }
        }
        Ok(())
    }
}
