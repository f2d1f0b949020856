//! A tool's argument as a part of a path: `currency="EUR"`, or `amount≤50`.

use super::amount::Amount;
use super::json::{Json, quoted};
use super::segments::{Kind, Part};

/// One argument that a question or an approval fixes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// As the tool knows it.
    pub name: String,
    /// What it is, or may be.
    pub value: Value,
}

/// What an argument is, or may be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// This, as compact JSON.
    Json(String),
    /// Any amount from zero to this.
    UpTo(String),
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
}

impl Argument {
    pub(super) fn part(&self) -> Part {
        Kind::Plain.of(self.to_string())
    }

    pub(super) fn of(part: &Part) -> Option<Self> {
        let (name, rest) = if part.text.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(&part.text).into_iter::<String>();
            (strings.next()?.ok()?, part.text.get(strings.byte_offset()..)?)
        } else {
            let (name, rest) = part.text.split_at_checked(part.text.find(|c| !is_plain(c))?)?;
            (name.to_owned(), rest)
        };
        let value = match rest.strip_prefix('≤') {
            Some(step) => Value::UpTo(Amount::read(step)?.to_string()),
            None => Value::Json(Json::read(rest.strip_prefix('=')?.as_bytes()).ok()?.to_string()),
        };
        Some(Self { name, value }).filter(|argument| argument.part() == *part)
    }
}

/// Any name but a plain one is quoted, so that it can't pass for a name and a value.
impl std::fmt::Display for Argument {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let is_plain = !self.name.is_empty() && self.name.chars().all(is_plain);
        f.write_str(&if is_plain { self.name.clone() } else { quoted(&self.name) })?;
        match &self.value {
            Value::Json(json) => write!(f, "={json}"),
            Value::UpTo(step) => write!(f, "≤{step}"),
        }
    }
}
