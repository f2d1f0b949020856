//! Past escalations in files, for `precedent replay`. Times are hours from a fixed start.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::records::{stamp, with};
use super::{Ran, json_lines, precedent, write_lines};

pub fn at(hour: i64) -> String {
    stamp(1_780_000_000_000 + hour * 3_600_000)
}

pub fn decided(hour: i64, answer: Value) -> Value {
    with(answer, "/decidedAt", at(hour))
}

pub fn asked(hour: i64, proposal: Value) -> Value {
    with(proposal, "/request/requestedAt", at(hour))
}

/// A line of an export. `body` holds its `value`, `deleted` or `unreadable`.
pub fn exported(offset: i64, hour: i64, key: &str, mut body: Value) -> Value {
    let place = json!({"export": "1", "partition": 0, "offset": offset, "timestamp": at(hour), "key": key});
    body.as_object_mut().unwrap().extend(place.as_object().unwrap().clone());
    body
}

/// Some fields of an object, as an array.
pub fn pick(object: &Value, fields: &[&str]) -> Value {
    fields.iter().map(|field| object[field].clone()).collect()
}

pub struct History {
    folder: TempDir,
}

impl History {
    pub fn new(proposals: &[Value], answers: &[Value]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        write_lines(&folder.path().join("proposals.jsonl"), proposals);
        write_lines(&folder.path().join("answers.jsonl"), answers);
        Self { folder }
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    /// Writes a file beside the history, and returns its path.
    pub fn file(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        precedent(
            &[&["replay", &self.path("proposals.jsonl"), "--resolved", &self.path("answers.jsonl")], args].concat(),
        )
    }

    #[track_caller]
    pub fn report(&self, args: &[&str]) -> Value {
        self.run(&[&["--json"], args].concat()).ok().json().remove(0)
    }

    /// Each row as its outcome, reasons and score, such as `allowed agreed`.
    #[track_caller]
    pub fn rows(&self, args: &[&str]) -> Vec<String> {
        self.run(&[&["--rows", &self.path("rows.jsonl")], args].concat()).ok();
        let gist = |row: &Value| {
            let words = [&row["outcome"]].into_iter().chain(row["reasons"].as_array().unwrap()).chain([&row["score"]]);
            words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
        };
        json_lines(&std::fs::read_to_string(self.path("rows.jsonl")).unwrap()).iter().map(gist).collect()
    }
}
