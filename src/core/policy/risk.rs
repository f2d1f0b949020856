//! Risk as a vector. Levels are compared within a dimension, and never added up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::pattern::Pattern;
use crate::contract::Text;

/// One way in which an action can matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Dimension {
    /// It spends or moves money.
    Money,
    /// It exposes personal data.
    Privacy,
    /// It touches many objects.
    BlastRadius,
    /// It can't be undone.
    Irreversibility,
    /// Its effects spread to other systems.
    Propagation,
    /// A mistake would go unnoticed.
    Undetectability,
    /// Putting a mistake right is costly.
    RecoveryCost,
    /// It matters when it happens.
    TimeSensitivity,
    /// Earlier answers say little about it.
    EvidenceGap,
    /// It is unclear whose decision it is.
    AuthorityAmbiguity,
}

/// How much an action matters in one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Level {
    /// Not at all.
    None,
    /// A little.
    Low,
    /// Enough to be told about.
    Medium,
    /// A great deal.
    High,
}

/// What policy knows about the consequences of some actions.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Risk {
    pub(super) on: toml::Spanned<Pattern>,
    /// The dimensions that it rates.
    pub levels: BTreeMap<Dimension, Level>,
    /// Who hears of the action when it happens.
    #[serde(default)]
    pub notifies: Vec<Text<512>>,
    /// What a reviewer should see to be true.
    #[serde(default)]
    pub verify: Vec<Text<512>>,
    /// How the action is undone.
    pub recovery: Option<Text<512>>,
}
