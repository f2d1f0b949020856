//! The fields of each form and query string.
//!
//! A field that is missing or malformed is read as not given, so that the person gets a page and not a bare error.

use std::collections::BTreeMap;
use std::str::FromStr;

use precedent::contract::{Digest, EscalationId};
use precedent::review::Seen;
use serde::{Deserialize, Deserializer};

/// Which part of a list to show.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListQuery {
    #[serde(rename = "q")]
    pub words: String,
    #[serde(deserialize_with = "parsed")]
    pub state: Option<StateFilter>,
    /// Names the last row of the page before.
    pub before: String,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum StateFilter {
    Live,
    Ended,
    Denied,
    /// The approvals to renew or drop.
    Due,
}

/// Names an answer, and a page of the decisions that are listed under it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AnswerQuery {
    pub namespace: String,
    pub request: String,
    pub before: String,
    #[serde(deserialize_with = "parsed")]
    pub change: Option<Change>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Change {
    Renew,
    AnyReason,
}

impl AnswerQuery {
    pub fn naming(&self) -> [(&str, &str); 2] {
        [("namespace", &self.namespace), ("request", &self.request)]
    }
}

/// What a person chose for one request, or for several. Its names repeat, and some hold a number or an id.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct AnswerForm(pub Vec<(String, String)>);

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Button {
    Once,
    /// Shows what remembering would do.
    Preview,
    Remember,
    /// Shows what refusing would do.
    PreviewRefusal,
    Refuse,
}

impl Button {
    pub fn refuses(self) -> bool {
        matches!(self, Self::Refuse | Self::PreviewRefusal)
    }

    pub fn remembers(self) -> bool {
        matches!(self, Self::Remember | Self::Preview)
    }

    pub fn only_shows(self) -> bool {
        matches!(self, Self::Preview | Self::PreviewRefusal)
    }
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

impl AnswerForm {
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(it, _)| it == name).map(|(_, value)| &**value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(it, _)| it == name).map(|(_, value)| &**value)
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn choice(&self) -> Option<Button> {
        self.text("choice").parse().ok()
    }

    pub fn is_for_part(&self) -> bool {
        !self.text("part").is_empty()
    }

    /// The requests that are answered with the one in the URL, each with the version that was shown.
    pub fn others(&self) -> impl Iterator<Item = (EscalationId, Seen)> {
        self.all("also")
            .filter_map(|it| it.split_once('.').and_then(|(id, seen)| id.parse().ok().zip(seen.parse().ok())))
    }

    /// The calls that those requests are the parts of.
    pub fn calls(&self) -> Vec<Digest> {
        self.all("call").filter_map(|it| it.parse().ok()).collect()
    }

    pub fn seen(&self, id: EscalationId) -> Option<Seen> {
        self.others().find(|(other, _)| *other == id).map(|(_, seen)| seen).or_else(|| self.text("seen").parse().ok())
    }

    /// By the row's number on the page.
    pub fn rows(&self) -> BTreeMap<usize, PickedRow> {
        let mut rows = BTreeMap::<_, PickedRow>::new();
        for (name, value) in &self.0 {
            let row = |prefix: &str| name.strip_prefix(prefix)?.parse::<usize>().ok();
            if let Some(row) = row("action") {
                rows.entry(row).or_default().ticked.push(value.clone());
            } else if let Some(row) = row("named") {
                rows.entry(row).or_default().named.clone_from(value);
            } else if let Some(row) = row("inside") {
                rows.entry(row).or_default().inside.clone_from(value);
            }
        }
        rows
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SeenForm {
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
    /// The sample reviewer, or the spelling of their address, that they picked.
    pub user: String,
    /// From the address that the demo prints.
    pub key: String,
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
        let rows = form.rows();
        assert!(form.choice() == Some(Button::Once) && form.is_for_part());
        assert_eq!(Vec::from_iter(rows.keys().copied()), [0, 12]);
        assert_eq!(rows[&0].ticked, ["read", "write"]);
        assert_eq!((&*rows[&12].ticked[0], &*rows[&12].inside), ("7", "a/b"));
    }

    #[test]
    fn a_malformed_field_is_not_given() {
        let form: AnswerForm = read("seen=zz&choice=all&also=.");
        assert!(form.seen(EscalationId::MIN).is_none() && form.choice().is_none() && form.others().count() == 0);
        assert!(read::<ListQuery>("state=").state.is_none());
    }
}
