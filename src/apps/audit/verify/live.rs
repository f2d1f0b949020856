//! The grants that a host says are live, held against the commands that it was sent.

use std::collections::HashMap;
use std::path::Path;

use precedent::contract::{
    AUTO_DECIDED_METADATA_KEY, Address, Approval, Capabilities, CapabilityGrant, Constraints, EscalationId, Id,
    Instruction, Invalid, Metadata, Timestamp,
};
use serde::Deserialize;

use super::flaw::{Flaw, FlawKind, Flaws};
use crate::apps::audit::cuts::Cut;
use crate::apps::audit::found::{Log, RecordPosition};
use crate::apps::audit::key::DecisionKey;
use crate::infra::files::{FileError, InvalidLine, Line, RecordFile};

#[derive(Default)]
pub struct LiveGrants {
    /// A store may keep an id in upper case, or without its prefix, and may have several rows for one.
    by_key: HashMap<DecisionKey, Vec<ListedGrant>>,
}

/// As much of a grant as the host gives. Its other fields are its own business.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct HostCopy {
    #[serde(alias = "grantId")]
    id: String,
    namespace_id: Option<Id>,
    issuer: Option<Address>,
    subject: Option<Address>,
    capabilities: Option<Capabilities>,
    constraints: Option<Constraints>,
    issued_at: Option<Timestamp>,
    revoked_at: Option<Timestamp>,
    metadata: Option<Metadata>,
    /// In a command, or a row that wraps its grant.
    grant: Option<Box<HostCopy>>,
}

struct ListedGrant {
    line: u64,
    copy: HostCopy,
    was_issued: bool,
    flaw: Option<(FlawKind, String)>,
}

impl LiveGrants {
    /// Reads a file of grants, or of their ids. One that the host marks as revoked is not live.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let file = RecordFile::open(path)?;
        let (name, mut by_key, mut file) = (file.name().to_owned(), HashMap::<_, Vec<_>>::new(), file.peekable());
        if file.peek().is_none() {
            // A query that failed leaves such a file, and must not pass.
            let invalid = Invalid::whole("it holds no grant; if the host has none, leave out --live");
            return Err(FileError::Invalid(InvalidLine { file: name, line: 1, invalid }));
        }
        for line in file {
            let line = line?;
            let copy = HostCopy::read(&line, &name).map_err(FileError::Invalid)?;
            if copy.revoked_at.is_none() {
                let rows = by_key.entry(DecisionKey::of(&copy.id.to_lowercase())).or_default();
                rows.push(ListedGrant { line: line.number, copy, was_issued: false, flaw: None });
            }
        }
        Ok(Self { by_key })
    }

    pub(super) fn apply(&mut self, instruction: &Instruction, now: Timestamp) {
        match instruction {
            Instruction::Issue { grant } => {
                for listed in self.rows_of(&grant.id).filter(|listed| !listed.was_issued) {
                    listed.was_issued = true;
                    listed.flaw = listed.flaw.take().or_else(|| listed.copy.against(grant, now));
                }
            }
            Instruction::Revoke { grant_id, undoing } => {
                for listed in self.rows_of(grant_id) {
                    let detail = format!("It was revoked at {}: {}", undoing.at, undoing.reason);
                    listed.flaw = Some((FlawKind::LiveButRevoked, detail));
                }
            }
            Instruction::Reopen { .. } => {}
        }
    }

    fn rows_of(&mut self, grant_id: &str) -> impl Iterator<Item = &mut ListedGrant> {
        self.by_key.get_mut(&DecisionKey::of(&grant_id.to_lowercase())).into_iter().flatten()
    }

    /// Adds the faults, once every command has been applied. Returns how many grants are ours, and how many the host's.
    pub(super) fn conclude(self, cuts: &[Cut], flaws: &mut Flaws) -> (u64, u64) {
        let (mut ours, mut theirs) = (0, 0);
        for ListedGrant { line, copy, was_issued, mut flaw } in self.by_key.into_values().flatten() {
            let marker = copy.metadata.as_ref().and_then(|metadata| metadata.get(AUTO_DECIDED_METADATA_KEY));
            let (id, is_marked) = (copy.id, marker.is_some_and(|marker| !marker.is_null() && *marker != false));
            if !was_issued && flaw.is_none() {
                if !is_marked && EscalationId::of_grant(&id.to_lowercase()).is_none() {
                    theirs += 1;
                    continue;
                }
                match cuts.iter().any(|cut| cut.log == Log::Commands && cut.may_hide(copy.issued_at)) {
                    true => flaws.unverifiable += 1,
                    false => flaw = Some((FlawKind::LiveButNeverIssued, "No committed command issued it.".into())),
                }
            }
            ours += 1;
            let position = RecordPosition::File { line };
            flaws.found.extend(flaw.map(|(kind, why)| Flaw {
                kind,
                id: Some(id),
                log: None,
                position,
                detail: why.into(),
            }));
        }
        (ours, theirs)
    }
}

impl HostCopy {
    /// A grant, its id as a JSON string, or its bare id.
    fn read(line: &Line, file: &str) -> Result<Self, InvalidLine> {
        let text = line.json.as_deref().ok().and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or("{").trim();
        if text.starts_with('{') {
            let mut row: Self = line.parse(file)?;
            return Ok(row
                .grant
                .take()
                .map(|grant| Self { revoked_at: row.revoked_at.or(grant.revoked_at), ..*grant })
                .unwrap_or(row));
        }
        // A row of a table must not pass for the id of one of the host's own grants.
        let id = text.trim_matches('"');
        if id.is_empty() || !id.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c)) {
            let invalid = Invalid::whole("this is neither a grant in JSON nor a grant's id alone");
            return Err(InvalidLine { file: file.to_owned(), line: line.number, invalid });
        }
        Ok(Self { id: id.to_owned(), ..Self::default() })
    }

    fn against(&self, issued: &CapabilityGrant, now: Timestamp) -> Option<(FlawKind, String)> {
        if let Some(end) = issued.constraints.window.expires_at().filter(|&end| end <= now) {
            return Some((FlawKind::LiveButExpired, format!("It expired at {end}.")));
        }
        if self.namespace_id.as_ref().is_some_and(|it| *it != issued.namespace_id)
            || self.issuer.as_ref().is_some_and(|it| *it != issued.issuer)
        {
            let detail = format!(
                "It was issued for {} in {}, and the host has another owner or tenant.",
                issued.issuer, issued.namespace_id
            );
            return Some((FlawKind::LiveButWider, detail));
        }
        let held = Approval {
            capabilities: self.capabilities.as_ref().unwrap_or(&issued.capabilities).clone(),
            constraints: self.constraints.as_ref().unwrap_or(&issued.constraints).clone(),
        };
        let (holder, granted) = (self.subject.as_ref().unwrap_or(&issued.subject), issued.granted());
        (*holder != issued.subject || !granted.contains(&held, &issued.issuer)).then(|| {
            (
                FlawKind::LiveButWider,
                format!("The host gives {holder} {held}, and {} was issued {granted}.", issued.subject),
            )
        })
    }
}
