//! A limit on how many grants an owner and requester get in some time.

use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::pattern::Pattern;
use crate::contract::{Address, Capability, Region, Text};

/// One `[[budgets]]` entry.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// What a hold calls it.
    pub name: Option<Text<512>>,
    pub(super) on: Option<Spanned<Pattern>>,
    /// How many grants may be issued.
    pub grants: NonZeroUsize,
    per: Period,
}

/// A length of time, such as `90d`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Period(pub Duration);

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let length = humantime::parse_duration(&text).ok().filter(|length| !length.is_zero());
        length
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a length of time; write one such as \"12h\" or \"90d\""))
    }
}

impl Budget {
    /// The time in which [`Self::grants`] may be issued.
    pub fn per(&self) -> Duration {
        self.per.0
    }

    /// Whether a grant of `width` counts against it.
    pub fn counts(&self, width: &[Capability], owner: &Address) -> bool {
        let overlaps = |on: &Region| width.iter().any(|it| !on.overlap(&Region::of(it, owner)).is_empty());
        self.on.as_ref().is_none_or(|on| overlaps(&on.get_ref().region))
    }

    /// The same for budgets that count the same grants over the same time.
    pub fn id(&self) -> u64 {
        let on = self.on.as_ref().map(|on| &on.get_ref().region);
        foldhash::quality::FixedState::default().hash_one((on, self.per()))
    }
}
