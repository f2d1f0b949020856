//! What a denied request asked for. Its audit event does not say, and the proposal to deny it does.

use std::collections::HashMap;

use precedent::contract::{
    Address, AuditEvent, Capabilities, Digest, EscalationId, MatcherName, Proposal, Proposed, Purpose, to_json,
};
use precedent::engine::Span;

use crate::apps::audit::archive::{Archive, LogReader};
use crate::apps::audit::found::{Found, Log};
use crate::infra::fault::{Fault, Stall};
use crate::infra::files::Spool;
use crate::infra::terminal::warn;

/// The proposals are many, so they are read only once a denial needs them.
pub(super) struct DeniedRequests<'a> {
    archive: &'a Archive<'a>,
    reader: Option<LogReader>,
    /// Whether every proposal that came before this round's events has been read.
    is_current: bool,
    has_warned: bool,
    spool: Spool,
    /// By [`denial_key`], the digest of the question and where its capabilities are. `None` if proposals disagree.
    asked: HashMap<Digest, Option<(Digest, Span)>>,
}

impl<'a> DeniedRequests<'a> {
    pub fn new(archive: &'a Archive) -> Result<Self, Fault> {
        let (spool, asked) = (Spool::new()?, HashMap::new());
        Ok(Self { archive, reader: None, is_current: false, has_warned: false, spool, asked })
    }

    pub fn start_round(&mut self) {
        self.is_current = false;
    }

    /// `None` if the proposals that are left don't tell.
    pub fn asked(&mut self, denial: &AuditEvent) -> Result<Option<Capabilities>, Fault> {
        let Some(escalation) = &denial.metadata.escalation else { return Ok(None) };
        if !std::mem::replace(&mut self.is_current, true) {
            self.read_on()?;
        }
        let id = EscalationId::of(&denial.namespace_id, &escalation.request_id, escalation.requested_at);
        let matcher = &denial.metadata.auto_decided.matcher;
        let key = denial_key(id, [&denial.owner, &escalation.requester], &denial.purpose, matcher);
        self.asked.get(&key).copied().flatten().map(|(_, span)| self.spool.get(span)).transpose()
    }

    fn read_on(&mut self) -> Result<(), Fault> {
        if self.reader.is_none() {
            self.reader = self.open()?;
        }
        let Some(reader) = &mut self.reader else { return Ok(()) };
        reader.read(&mut |found: Found| {
            // One that can't be read has decided nothing.
            let Ok(Proposal { request, marker, proposed: Proposed::Deny, .. }) = found.parse() else { return Ok(()) };
            let parties = [&request.owner, &request.requester];
            let key = denial_key(request.escalation_id(), parties, &request.purpose, &marker.matcher);
            let question = request.key_digest();
            match self.asked.get_mut(&key) {
                Some(known) => *known = known.filter(|(earlier, _)| *earlier == question),
                None => _ = self.asked.insert(key, Some((question, self.spool.put(&request.capabilities)?))),
            }
            Ok(())
        })
    }

    /// The trail goes on without the proposals, since it loses no line by that.
    fn open(&mut self) -> Result<Option<LogReader>, Fault> {
        let cause = match self.archive.open(Log::Proposals) {
            Err(_) if self.archive.lacks(Log::Proposals) => "the folder has no proposals.jsonl".to_owned(),
            Err(Fault::Wait(Stall::Topic, cause)) => cause,
            opened => return opened.map(Some),
        };
        if !self.has_warned {
            self.has_warned = true;
            warn(format!("Denials don't say what was asked: {cause}."));
        }
        Ok(None)
    }
}

/// What a denial's event and its proposal have in common. Any matcher may name an escalation, so its id is not enough.
fn denial_key(id: EscalationId, parties: [&Address; 2], purpose: &Purpose, matcher: &MatcherName) -> Digest {
    Digest::of(&to_json(&(id, parties, purpose, matcher.handle())))
}
