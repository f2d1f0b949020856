//! A limit on how many grants an owner and requester get in some time.

use std::hash::BuildHasher;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use super::pattern::Pattern;
use super::sections::Period;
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
