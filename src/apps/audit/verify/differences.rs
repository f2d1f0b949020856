//! Hashes say only that a grant and its event differ. This reads them again, to say how.

use std::collections::HashMap;

use precedent::contract::{AuditEvent, Instruction};
use precedent::engine::Span;

use super::flaw::{Flaw, FlawKind};
use crate::apps::audit::archive::{Archive, read_together};
use crate::apps::audit::found::{Found, Log, RecordPosition};
use crate::apps::audit::origin::DecisionOrigin;
use crate::infra::fault::Fault;
use crate::infra::files::Spool;

/// Each of `differing` is a fault at a grant, and where that grant's event is.
pub(super) fn describe(archive: &Archive, differing: Vec<(Flaw, RecordPosition)>) -> Result<Vec<Flaw>, Fault> {
    if differing.is_empty() {
        return Ok(Vec::new());
    }
    let mut grants = Wanted::new(differing.iter().map(|(flaw, _)| flaw.position))?;
    let mut events = Wanted::new(differing.iter().map(|(_, event)| *event))?;
    let grant = |found: &Found| match found.command().ok()?.instruction {
        Instruction::Issue { grant } => Some(grant.into()),
        _ => None,
    };
    read_together(&mut [
        (&mut archive.open(Log::Commands)?, &mut |found| grants.offer(&found, grant)),
        (&mut archive.open(Log::Audit)?, &mut |found| {
            events.offer(&found, |it| it.parse::<AuditEvent>().ok().map(Into::into))
        }),
    ])?;
    let explained = |(flaw, event): (Flaw, RecordPosition)| {
        let Some((grant, event)) = grants.get(flaw.position)?.zip(events.get(event)?) else { return Ok(flaw) };
        let (kind, detail) = difference(&grant, &event);
        Ok(Flaw { kind, detail: detail.into(), ..flaw })
    };
    differing.into_iter().map(explained).collect()
}

fn difference(grant: &DecisionOrigin, event: &DecisionOrigin) -> (FlawKind, String) {
    if let (Some(given), Some(audited)) = (&grant.granted, &event.granted)
        && !audited.contains(given, &event.owner)
    {
        return (FlawKind::GrantWiderThanEvent, format!("It gives {given}, and its audit event has {audited}."));
    }
    let fields = [
        ("the grant's id", grant.grant_id != event.grant_id),
        ("the tenant", grant.namespace_id != event.namespace_id),
        ("the owner", grant.owner != event.owner),
        ("the requester", grant.requester != event.requester),
        ("the request", (&grant.request_id, grant.requested_at) != (&event.request_id, event.requested_at)),
        ("the purpose", grant.purpose != event.purpose),
        ("the time", grant.decided_at != event.decided_at),
        ("what is granted", grant.granted != event.granted),
        ("the matcher", grant.matcher != event.matcher),
    ];
    let differing: Vec<_> = fields.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect();
    let what = if differing.is_empty() { "what it rests on".to_owned() } else { differing.join(" and ") };
    (FlawKind::GrantDiffersFromEvent, format!("It and its audit event disagree on {what}."))
}

struct Wanted {
    spool: Spool,
    spans: HashMap<RecordPosition, Option<Span>>,
}

impl Wanted {
    fn new(positions: impl Iterator<Item = RecordPosition>) -> Result<Self, Fault> {
        Ok(Self { spool: Spool::new()?, spans: positions.map(|position| (position, None)).collect() })
    }

    fn offer(&mut self, found: &Found, read: impl Fn(&Found) -> Option<DecisionOrigin>) -> Result<(), Fault> {
        if let Some(span) = self.spans.get_mut(&found.position) {
            *span = read(found).map(|record| self.spool.put(&record)).transpose()?;
        }
        Ok(())
    }

    fn get(&self, position: RecordPosition) -> Result<Option<DecisionOrigin>, Fault> {
        self.spans.get(&position).copied().flatten().map(|span| self.spool.get(span)).transpose()
    }
}
