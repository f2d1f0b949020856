//! The envelope of a grant: when, what for and how often it may be used.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::text::{plural_ending, utf16_order};
use super::{Count, List, Purpose, Timestamp, Violation, json_object};

/// Bounds on a grant. An absent bound does not limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "ConstraintFields", rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!try_from))]
pub struct Constraints {
    /// The purposes that it may serve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purposes: Option<List<Purpose>>,
    /// `notBefore` and `expiresAt`.
    #[serde(flatten)]
    pub window: Window,
    /// How many times it may be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_uses: Option<Count<1>>,
    /// How many times over it may be handed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation_depth: Option<Count<0>>,
}

/// A stretch of time, open at either end or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Window {
    /// The first instant at which it is active.
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<Timestamp>,
    /// The first instant at which it no longer is.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
}

impl Window {
    /// Stands in for a bound that names no instant, such as `12:00+24:00`. SharedOS reads such a
    /// record and finds no envelope inside it; dropping the bound would widen the approval.
    pub const NEVER: Self = Self { not_before: Some(Timestamp::MAX), expires_at: Some(Timestamp::MIN) };

    /// `None` if it would start after it expires.
    pub fn new(not_before: Option<Timestamp>, expires_at: Option<Timestamp>) -> Option<Self> {
        let backwards = not_before.zip(expires_at).is_some_and(|(start, end)| start > end);
        (!backwards).then_some(Self { not_before, expires_at })
    }

    /// The first instant inside.
    pub fn not_before(self) -> Option<Timestamp> {
        self.not_before
    }

    /// The first instant after.
    pub fn expires_at(self) -> Option<Timestamp> {
        self.expires_at
    }

    /// Whether it has ended by `now`.
    pub fn has_expired(self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    /// This window, ending by `end`. One that starts after that is left as it is.
    #[must_use]
    pub fn ending_by(self, end: Timestamp) -> Self {
        self.intersection(Self { not_before: None, expires_at: Some(end) }).unwrap_or(self)
    }

    fn intersection(self, other: Self) -> Option<Self> {
        Self::new(self.not_before.max(other.not_before), least(self.expires_at, other.expires_at))
    }
}

fn least<T: Ord>(left: Option<T>, right: Option<T>) -> Option<T> {
    left.into_iter().chain(right).min()
}

fn sorted_purposes(purposes: impl Iterator<Item = Purpose>) -> Vec<Purpose> {
    let mut purposes: Vec<_> = purposes.collect();
    purposes.sort_by(|left, right| utf16_order(left, right));
    purposes.dedup();
    purposes
}

impl Constraints {
    /// The tightest bounds of the two, with purposes sorted. `None` if nothing meets both.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let purposes = match self.purposes.as_ref().or(other.purposes.as_ref()) {
            None => None,
            Some(listed) => {
                let shared = listed.iter().filter(|purpose| other.serves(purpose)).cloned();
                Some(sorted_purposes(shared).try_into().ok()?)
            }
        };
        Some(Self {
            purposes,
            window: self.window.intersection(other.window)?,
            max_uses: least(self.max_uses, other.max_uses),
            delegation_depth: least(self.delegation_depth, other.delegation_depth),
        })
    }

    /// Whether every bound of `outer` is met or tightened here.
    pub fn is_within(&self, outer: &Self) -> bool {
        let purposes_fit = match &self.purposes {
            Some(purposes) => purposes.iter().all(|purpose| outer.serves(purpose)),
            None => outer.purposes.is_none(),
        };
        purposes_fit
            && self.window.intersection(outer.window) == Some(self.window)
            && least(self.max_uses, outer.max_uses) == self.max_uses
            && least(self.delegation_depth, outer.delegation_depth) == self.delegation_depth
    }

    /// Whether a grant under these bounds may serve `purpose`.
    pub fn serves(&self, purpose: &Purpose) -> bool {
        self.purposes.as_ref().is_none_or(|purposes| purposes.contains(purpose))
    }
}

#[derive(Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
struct ConstraintFields {
    purposes: Option<List<Purpose>>,
    not_before: Option<Bound>,
    expires_at: Option<Bound>,
    max_uses: Option<Count<1>>,
    delegation_depth: Option<Count<0>>,
}
json_object!(read ConstraintFields);

/// `None` names no instant: see [`Window::NEVER`].
#[derive(Deserialize)]
#[serde(try_from = "CompactString")]
struct Bound(Option<Timestamp>);

impl TryFrom<CompactString> for Bound {
    type Error = Violation;

    fn try_from(text: CompactString) -> Result<Self, Violation> {
        Timestamp::parse_lenient(&text).map(Self)
    }
}

impl TryFrom<ConstraintFields> for Constraints {
    type Error = Violation;

    fn try_from(fields: ConstraintFields) -> Result<Self, Violation> {
        let ConstraintFields { purposes, not_before, expires_at, max_uses, delegation_depth } = fields;
        let window = match (not_before, expires_at) {
            (Some(Bound(None)), _) | (_, Some(Bound(None))) => Window::NEVER,
            (start, end) => Window::new(start.and_then(|bound| bound.0), end.and_then(|bound| bound.0))
                .ok_or_else(|| Violation::at("notBefore", "is after expiresAt"))?,
        };
        Ok(Self { purposes, window, max_uses, delegation_depth })
    }
}

/// For people: `until 2026-12-31T00:00:00.000Z, 3 uses`, or `no limits`.
impl std::fmt::Display for Constraints {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let purposes = self.purposes.as_ref().map(|purposes| {
            format!("to {}", purposes.iter().map(|purpose| format!("\"{purpose}\"")).collect::<Vec<_>>().join(" or "))
        });
        let bounds = [
            self.window.not_before.map(|start| format!("from {start}")),
            self.window.expires_at.map(|end| format!("until {end}")),
            self.max_uses.map(|uses| format!("{} use{}", uses.get(), plural_ending(uses.get()))),
            purposes,
        ];
        let bounds: Vec<_> = bounds.into_iter().flatten().collect();
        if bounds.is_empty() { f.write_str("no limits") } else { f.write_str(&bounds.join(", ")) }
    }
}
