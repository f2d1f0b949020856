//! R4's marker: the handle by which everything that one matcher decided can be found.

use serde::{Deserialize, Serialize};

use super::json::null_as_default;
use super::{Id, MatcherName, Metadata, json_object};

/// The metadata key that every auto-decided grant and audit event carries.
pub const AUTO_DECIDED_METADATA_KEY: &str = "autoDecided";

/// The most answers that one proposal may cite.
pub const MAX_CITATIONS: usize = 2048;

/// What a host declares about the matcher behind a proposal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(!remote))]
pub struct Marker {
    /// One generation of a matcher, such as `jaccard-v3`: the unit that is rolled back.
    /// Without one the proposal is inadmissible.
    #[serde(default, deserialize_with = "null_as_default")]
    pub matcher: MatcherName,
}
json_object!(Marker);

/// Whether the cited answers are to this very question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Match {
    /// Every one has the request's key digest.
    Exact,
    /// At least one does not.
    Fuzzy,
}

/// The marker as it reaches a grant and an audit event.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AutoDecided {
    /// Who proposed it.
    pub matcher: MatcherName,
    /// What it cited, each id once.
    #[cfg_attr(test, schemars(length(max = MAX_CITATIONS)))]
    pub cited_request_ids: Vec<Id>,
    /// Exact if every cited answer is to this very question. Admission derives it.
    pub r#match: Match,
}

/// The marker in a grant's metadata. A grant without one was decided by a person.
///
/// ```
/// use precedent::contract::read_auto_decided;
/// use serde_json::json;
///
/// let metadata = json!({"autoDecided": {"matcher": "v3", "citedRequestIds": ["a1"], "match": "exact"}});
/// assert_eq!(&*read_auto_decided(metadata.as_object()).unwrap().matcher, "v3");
/// assert_eq!(read_auto_decided(json!({"ticket": 7}).as_object()), None);
/// ```
pub fn read_auto_decided(metadata: Option<&Metadata>) -> Option<AutoDecided> {
    let marker = metadata?.get(AUTO_DECIDED_METADATA_KEY).filter(|marker| marker.is_object())?;
    AutoDecided::deserialize(marker).ok()
}
