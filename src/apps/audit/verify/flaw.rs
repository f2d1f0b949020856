//! What a reconciliation can find wrong.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

use crate::apps::audit::found::{Log, RecordPosition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FlawKind {
    Unreadable,
    ConflictingRecords,
    GrantWithoutEvent,
    EventWithoutGrant,
    GrantWiderThanEvent,
    GrantDiffersFromEvent,
    RevocationWithoutIssue,
    RevocationBeforeIssue,
    ReopeningWithoutDecision,
    MissingFromLedger,
    OnlyInLedger,
    LedgerDiffers,
    GrantWithoutAnswer,
    GrantWiderThanAnswer,
    LiveButRevoked,
    LiveButExpired,
    LiveButNeverIssued,
    LiveButWider,
    UseWithoutGrant,
    UseDiffersFromGrant,
    UseWiderThanGrant,
    UseBeforeStart,
    UseAfterExpiry,
    UseAfterRevocation,
    UseTooMany,
    FalseRetry,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Flaw {
    pub kind: FlawKind,
    /// The grant, event, command, escalation or use. A record that can't be read has none.
    pub id: Option<String>,
    /// `None` is the host's list.
    pub log: Option<Log>,
    #[serde(flatten)]
    pub position: RecordPosition,
    pub detail: Cow<'static, str>,
}

impl FlawKind {
    pub(super) fn at(
        self,
        log: Log,
        position: RecordPosition,
        id: String,
        detail: impl Into<Cow<'static, str>>,
    ) -> Flaw {
        Flaw { kind: self, id: Some(id), log: Some(log), position, detail: detail.into() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        if let Some(id) = &self.id {
            write!(f, " {id}")?;
        }
        let log = self.log.map_or_else(|| "the host's list".to_owned(), |log| log.to_string());
        write!(f, " ({log}, {}): {}", self.position, self.detail)
    }
}

#[derive(Default)]
pub(super) struct Flaws {
    pub found: Vec<Flaw>,
    /// How many decisions and uses could not be checked in full, because a record that they need may have been erased.
    pub unverifiable: u64,
}
