//! The fields of each form and query string.
//!
//! A field that is missing or malformed is read as not given, so that the person gets a page and not a bare error.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use precedent::review::Seen;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::infra::view::Cursor;

/// Which part of a list to show.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    #[serde(rename = "q")]
    pub words: String,
    #[serde(deserialize_with = "parsed")]
    pub state: Option<StateFilter>,
    #[serde(deserialize_with = "parsed")]
    pub page: Option<u32>,
    #[serde(deserialize_with = "parsed")]
    pub before: Option<Cursor>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum StateFilter {
    Live,
    Ended,
    Denied,
}

/// Names an answer, and a page of the decisions that are listed under it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AnswerQuery {
    pub namespace: String,
    pub request: String,
    #[serde(deserialize_with = "parsed")]
    pub page: Option<u32>,
}

impl AnswerQuery {
    pub fn naming(&self) -> [(&str, &str); 2] {
        [("namespace", &self.namespace), ("request", &self.request)]
    }
}

/// What a person chose on a request's page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AnswerForm {
    #[serde(deserialize_with = "parsed")]
    pub seen: Option<Seen>,
    #[serde(deserialize_with = "parsed")]
    pub choice: Option<Button>,
    pub note: String,
    /// The tokens of the refusals to take back, with commas between them.
    pub take_back: String,
    #[serde(rename = "purpose", deserialize_with = "ticked")]
    pub only_this_purpose: bool,
    /// The last day of a remembered approval, such as 2027-03-31.
    pub until: String,
    /// How far behind UTC that day is for this person. The page's script fills it in.
    #[serde(rename = "behind", deserialize_with = "parsed")]
    pub minutes_behind: Option<i64>,
    #[serde(rename = "part", deserialize_with = "ticked")]
    pub is_for_part: bool,
    /// By the row's number on the page.
    #[serde(flatten, deserialize_with = "picked_rows")]
    pub rows: BTreeMap<usize, PickedRow>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Button {
    Once,
    Preview,
    Remember,
    Refuse,
}

/// The fields `actionN`, which repeats, `namedN` and `insideN`.
#[derive(Clone, Default)]
pub struct PickedRow {
    pub ticked: Vec<String>,
    /// More actions, with commas between them.
    pub named: String,
    /// A path below the row's own.
    pub inside: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WithdrawalForm {
    pub seen: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MatcherQuery {
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MatcherForm {
    #[serde(deserialize_with = "parsed")]
    pub choice: Option<Switch>,
    pub reason: String,
    /// The id of the rollback to lift.
    pub seen: String,
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Switch {
    RollBack,
    Enable,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SignInFields {
    /// Where to go afterwards.
    pub next: String,
    /// Whether the provider must ask who they are, even if it knows.
    #[serde(deserialize_with = "ticked")]
    pub fresh: bool,
    /// The sample reviewer that they picked.
    pub user: String,
}

/// What the provider sends a person back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CallbackQuery {
    pub state: String,
    pub code: String,
    pub error: String,
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr>(field: D) -> Result<Option<T>, D::Error> {
    Ok(String::deserialize(field)?.parse().ok())
}

fn ticked<'de, D: Deserializer<'de>>(field: D) -> Result<bool, D::Error> {
    Ok(!String::deserialize(field)?.is_empty())
}

fn picked_rows<'de, D: Deserializer<'de>>(fields: D) -> Result<BTreeMap<usize, PickedRow>, D::Error> {
    fields.deserialize_map(RowsVisitor)
}

/// A derived map would keep only one value of a name that repeats.
struct RowsVisitor;

impl<'de> Visitor<'de> for RowsVisitor {
    type Value = BTreeMap<usize, PickedRow>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a form's fields")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        let mut rows = Self::Value::new();
        while let Some((name, value)) = fields.next_entry::<String, String>()? {
            let row = |prefix: &str| name.strip_prefix(prefix)?.parse::<usize>().ok();
            if let Some(row) = row("action") {
                rows.entry(row).or_default().ticked.push(value);
            } else if let Some(row) = row("named") {
                rows.entry(row).or_default().named = value;
            } else if let Some(row) = row("inside") {
                rows.entry(row).or_default().inside = value;
            }
        }
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use axum::extract::Query;

    use super::*;

    fn read<T: serde::de::DeserializeOwned>(fields: &str) -> T {
        Query::try_from_uri(&format!("/?{fields}").parse().unwrap()).unwrap().0
    }

    #[test]
    fn every_ticked_action_is_kept_in_its_row() {
        let form: AnswerForm = read("action0=read&choice=once&action12=7&action0=write&inside12=a%2Fb&part=picked&x=y");
        assert!(form.choice == Some(Button::Once) && form.is_for_part && !form.only_this_purpose);
        assert_eq!(Vec::from_iter(form.rows.keys().copied()), [0, 12]);
        assert_eq!(form.rows[&0].ticked, ["read", "write"]);
        assert_eq!((&*form.rows[&12].ticked[0], &*form.rows[&12].inside), ("7", "a/b"));
    }

    #[test]
    fn a_malformed_field_is_not_given() {
        let form: AnswerForm = read("seen=zz&choice=all&behind=NaN");
        assert!(form.seen.is_none() && form.choice.is_none() && form.minutes_behind.is_none());
        let query: ListQuery = read("page=-1&before=&state=");
        assert!(query.page.is_none() && query.before.is_none() && query.state.is_none());
    }
}
