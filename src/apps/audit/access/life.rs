//! One grant, from its request to its end.

use precedent::authority::CLOCK_SKEW;
use precedent::contract::{Timestamp, Undoing};
use serde::Serialize;

use crate::apps::audit::origin::DecisionOrigin;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GrantLife {
    pub state: LifeState,
    /// The first instant at which it could be used.
    pub live_from: Timestamp,
    /// The first at which it could not. `None` is never.
    pub live_until: Option<Timestamp>,
    #[serde(flatten)]
    pub origin: DecisionOrigin,
    /// What ended it before it expired.
    pub revocation: Option<Undoing>,
    /// `None` is not known, as for a grant that a host enforces.
    pub uses: Option<Usage>,
}

/// The calls that the gate has allowed on one grant.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// A call and its retries are one.
    pub count: u64,
    pub first_at: Option<Timestamp>,
    pub last_at: Option<Timestamp>,
}

impl Usage {
    pub(super) fn add(&mut self, at: Timestamp) {
        self.count += 1;
        self.first_at = Some(self.first_at.map_or(at, |first| first.min(at)));
        self.last_at = self.last_at.max(Some(at));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LifeState {
    Live,
    Expired,
    Revoked,
    /// Its commands are cut away, or its revocation is dated before its issue. It ended by its expiry at the latest.
    Unknown,
}

impl GrantLife {
    /// `has_its_commands` says that a revocation would be known, if there was one.
    pub(super) fn new(
        origin: DecisionOrigin,
        revocation: Option<Undoing>,
        uses: Option<Usage>,
        has_its_commands: bool,
        now: Timestamp,
    ) -> Self {
        let (live_from, expires_at) = window(&origin);
        let is_misdated = revocation.as_ref().is_some_and(|it| it.at < origin.decided_at.minus(CLOCK_SKEW));
        let revocation = revocation.filter(|it| !is_misdated && expires_at.is_none_or(|end| it.at < end));
        let state = match revocation {
            Some(_) => LifeState::Revoked,
            None if !has_its_commands || is_misdated => LifeState::Unknown,
            None if expires_at.is_some_and(|end| end <= now) => LifeState::Expired,
            None => LifeState::Live,
        };
        let live_until = revocation.as_ref().map(|it| it.at).or(expires_at);
        Self { state, live_from, live_until, origin, revocation, uses }
    }
}

/// When a grant begins, and when it ends unless it is revoked.
pub(super) fn window(origin: &DecisionOrigin) -> (Timestamp, Option<Timestamp>) {
    let window = origin.granted.as_ref().map(|granted| granted.constraints.window).unwrap_or_default();
    (window.not_before().map_or(origin.decided_at, |start| start.max(origin.decided_at)), window.expires_at())
}
