//! Do the records of one decision agree? This is a pure function of their facts.

use std::mem::discriminant;

use precedent::authority::CLOCK_SKEW;
use precedent::contract::Timestamp;

use super::facts::{Fact, Gist, Says};
use super::flaw::FlawKind::{self, *};
use crate::apps::audit::cuts::Cut;
use crate::apps::audit::found::{Log, RecordPosition};

/// What is known of the history as a whole.
pub(super) struct Horizon<'a> {
    pub cuts: &'a [Cut],
    pub has_ledger: bool,
    /// The latest `requestedAt` among the decisions that the ledger has dropped.
    pub forgotten_until: Option<Timestamp>,
    /// The same among calls, which it drops sooner.
    pub calls_forgotten_until: Option<Timestamp>,
    pub now: Timestamp,
}

/// The records of one decision: the first of each kind, and the ledger's last word.
pub(super) struct DecisionRecords<'a> {
    facts: &'a [Fact],
    horizon: &'a Horizon<'a>,
    pub issue: Option<&'a Fact>,
    pub event: Option<&'a Fact>,
    pub revoke: Option<&'a Fact>,
    pub reopen: Option<&'a Fact>,
    entry: Option<&'a Fact>,
}

#[derive(Default)]
pub(super) struct Reconciled<'a> {
    /// Each fault, with the record that shows it.
    pub flaws: Vec<(FlawKind, &'a Fact, &'static str)>,
    /// A record is missing that retention may have erased.
    pub is_unverifiable: bool,
}

impl<'a> DecisionRecords<'a> {
    /// `facts` share a key, and those of each log are in the order read.
    pub fn new(facts: &'a [Fact], horizon: &'a Horizon) -> Self {
        let first = |is: fn(&Says) -> bool| facts.iter().find(|fact| is(&fact.says));
        Self {
            facts,
            horizon,
            issue: first(|says| matches!(says, Says::Issue { .. })),
            event: first(|says| matches!(says, Says::Event { .. })),
            revoke: first(|says| matches!(says, Says::Revoke { .. })),
            reopen: first(|says| matches!(says, Says::Reopen { .. })),
            entry: standing_entry(facts),
        }
    }

    pub fn reconcile(&self) -> Reconciled<'a> {
        let mut found = Reconciled::default();
        self.compare_repeats(&mut found);
        self.compare_contents(&mut found);
        self.check_order(&mut found);
        // The rest of a late record's transaction may not have been read, so nothing is missing until the next run.
        if !self.facts.iter().any(|fact| fact.is_late) {
            self.pair_up(&mut found);
            self.pair_with_ledger(&mut found);
        }
        found
    }

    /// A record that comes twice, as after mirroring, does no harm: hosts skip an id that they have seen.
    fn compare_repeats(&self, found: &mut Reconciled<'a>) {
        for first in [self.issue, self.event, self.revoke, self.reopen].into_iter().flatten() {
            let differs = |it: &&Fact| discriminant(&it.says) == discriminant(&first.says) && it.says != first.says;
            for other in self.facts.iter().filter(differs) {
                found.flaws.push((ConflictingRecords, other, "Another record has the same id and other contents."));
            }
        }
    }

    fn compare_contents(&self, found: &mut Reconciled<'a>) {
        let gist = |fact: Option<&Fact>| fact.and_then(|fact| fact.says.gist());
        if let (Some(issue), Some(event)) = (self.issue, self.event) {
            if !self.event_allows() {
                found.flaws.push((GrantWithoutEvent, issue, "Its audit event is a denial."));
            } else if issue.says.gist() != event.says.gist() {
                found.flaws.push((GrantDiffersFromEvent, issue, "Its audit event says otherwise."));
            }
        }
        if let Some(entry) = self.entry
            && gist(self.event.or(self.issue)).is_some_and(|published| Some(published) != entry.says.gist())
        {
            found.flaws.push((
                LedgerDiffers,
                entry,
                "The ledger has another decision than the one that was published.",
            ));
        }
    }

    /// A host ignores a revocation that it gets before the grant, and an early date would hide the grant's life.
    fn check_order(&self, found: &mut Reconciled<'a>) {
        let Some((issue, revoke)) = self.issue.zip(self.revoke) else { return };
        let (Says::Issue { issued_at, .. }, Says::Revoke { revoked_at, .. }) = (issue.says, revoke.says) else {
            return;
        };
        let comes_first = match (revoke.position, issue.position) {
            (RecordPosition::Topic { partition: a, .. }, RecordPosition::Topic { partition: b, .. }) if a != b => false,
            (revoked, issued) => revoked < issued,
        };
        if comes_first {
            found.flaws.push((RevocationBeforeIssue, revoke, "It comes before the command that issues the grant."));
        } else if revoked_at < issued_at.minus(CLOCK_SKEW) {
            found.flaws.push((RevocationBeforeIssue, revoke, "It is dated before the grant was issued."));
        }
    }

    fn pair_up(&self, found: &mut Reconciled<'a>) {
        if let (Some(issue @ Fact { says: Says::Issue { is_a_humans: false, .. }, .. }), None) =
            (self.issue, self.event)
        {
            self.miss(found, Log::Audit, (GrantWithoutEvent, issue, "No audit event has this grant."));
        }
        if let Some(event) = self.event.filter(|_| self.event_allows() && self.issue.is_none()) {
            self.miss(found, Log::Commands, (EventWithoutGrant, event, "No command issued the grant that it allows."));
        }
        if let Some(revoke @ Fact { says: Says::Revoke { names_its_grant, .. }, .. }) = self.revoke {
            if !names_its_grant {
                found.flaws.push((RevocationWithoutIssue, revoke, "It names another grant than its id does."));
            } else if self.issue.is_none() {
                self.miss(found, Log::Commands, (RevocationWithoutIssue, revoke, "No command issued this grant."));
            }
        }
        if let Some(reopen @ Fact { says: Says::Reopen { names_its_escalation, .. }, .. }) = self.reopen {
            if !names_its_escalation {
                found.flaws.push((ReopeningWithoutDecision, reopen, "It names another escalation than its id does."));
            } else if self.event.is_none() {
                self.miss(
                    found,
                    Log::Audit,
                    (ReopeningWithoutDecision, reopen, "No audit event closed this escalation."),
                );
            }
        }
    }

    fn pair_with_ledger(&self, found: &mut Reconciled<'a>) {
        let Some(entry @ Fact { says: Says::Entry { allows, revoked_at, is_reopened, .. }, .. }) = self.entry else {
            if let Some(published) = self.issue.or(self.event).filter(|_| self.must_be_in_ledger()) {
                found.flaws.push((
                    MissingFromLedger,
                    published,
                    "The ledger lacks it, though it is live or too recent to have been dropped.",
                ));
            }
            return;
        };
        if self.issue.is_none() && self.event.is_none() {
            let log = if *allows { Log::Commands } else { Log::Audit };
            self.miss(found, log, (OnlyInLedger, entry, "The decision has neither a command nor an audit event."));
        }
        if let Some(revoke @ Fact { says: Says::Revoke { revoked_at: published, .. }, .. }) = self.revoke
            && revoked_at.is_some_and(|at| at != *published)
        {
            found.flaws.push((LedgerDiffers, revoke, "The ledger has it revoked at another time."));
        }
        for (in_ledger, command, unpublished, unrecorded) in [
            (
                &revoked_at.is_some(),
                self.revoke,
                "The ledger has it revoked, but no command revoked it.",
                "The ledger has it unrevoked.",
            ),
            (
                is_reopened,
                self.reopen,
                "The ledger has it reopened, but no command reopened it.",
                "The ledger has it not reopened.",
            ),
        ] {
            match (in_ledger, command, self.issue) {
                (false, Some(command), _) => found.flaws.push((LedgerDiffers, command, unrecorded)),
                // What follows an issue is cut only after it.
                (true, None, Some(_)) => found.flaws.push((LedgerDiffers, entry, unpublished)),
                (true, None, None) => self.miss(found, Log::Commands, (LedgerDiffers, entry, unpublished)),
                _ => {}
            }
        }
    }

    /// The ledger drops no live grant, and says how recent a request it has dropped.
    fn must_be_in_ledger(&self) -> bool {
        let Horizon { has_ledger, forgotten_until, calls_forgotten_until, now, .. } = *self.horizon;
        let needs_it = |fact: &Fact| match fact.says {
            Says::Issue { expires_at, .. } => {
                forgotten_until.or(calls_forgotten_until).is_none()
                    || (self.revoke.is_none() && expires_at > now.plus(CLOCK_SKEW))
            }
            Says::Event { requested_at, may_be_a_call: true, .. } => {
                Some(requested_at) > forgotten_until.max(calls_forgotten_until)
            }
            Says::Event { requested_at, .. } => Some(requested_at) > forgotten_until,
            _ => false,
        };
        has_ledger && self.facts.iter().any(needs_it)
    }

    /// A record is missing from `log`. That is a fault only if retention can't have erased it.
    fn miss(&self, found: &mut Reconciled<'a>, log: Log, flaw: (FlawKind, &'a Fact, &'static str)) {
        let decided_at = [self.issue, self.event, self.entry].into_iter().flatten().map(|fact| fact.at).min();
        if self.horizon.cuts.iter().any(|cut| cut.log == log && cut.may_hide(decided_at)) {
            found.is_unverifiable = true;
        } else {
            found.flaws.push(flaw);
        }
    }

    pub fn event_allows(&self) -> bool {
        matches!(self.event, Some(Fact { says: Says::Event { allows: true, .. }, .. }))
    }
}

impl Says {
    pub fn log(&self) -> Log {
        match self {
            Self::Issue { .. } | Self::Revoke { .. } | Self::Reopen { .. } => Log::Commands,
            Self::Event { .. } => Log::Audit,
            Self::Entry { .. } | Self::Forgotten => Log::Ledger,
        }
    }

    /// How the id starts that a person would look its record up by.
    pub fn id_prefix(&self) -> &'static str {
        match self {
            Self::Issue { .. } | Self::Revoke { .. } => "grant",
            Self::Event { .. } => "audit",
            Self::Reopen { .. } | Self::Entry { .. } | Self::Forgotten => "esc",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Issue { gist, .. } | Self::Event { gist, .. } | Self::Entry { gist, .. } => Some(gist),
            Self::Revoke { .. } | Self::Reopen { .. } | Self::Forgotten => None,
        }
    }
}

/// The ledger's entry, unless a later record on its partition has dropped it. `topics migrate` moves an entry to
/// another partition and drops it from the first, and the two may be read in either order.
fn standing_entry(facts: &[Fact]) -> Option<&Fact> {
    let mut partitions_seen = Vec::new();
    facts.iter().rev().filter(|fact| fact.says.log() == Log::Ledger).find(|fact| {
        let RecordPosition::Topic { partition, .. } = fact.position else { return false };
        let is_last = !partitions_seen.contains(&partition);
        partitions_seen.push(partition);
        is_last && fact.says != Says::Forgotten
    })
}
