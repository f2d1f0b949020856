//! Keys and signatures from `tests/python/sign.py`, and a folder for the files that commands read.

use std::process::Command;

use serde_json::{Value, json};

use super::records::with;
use super::{Ran, project, write_lines};

pub fn sign_py(args: &[&str], input: &str) -> Ran {
    let mut python = Command::new(project("target/venv/bin/python"));
    Ran::of(python.arg(project("tests/python/sign.py")).args(args), input.as_bytes()).ok()
}

/// The public half of the key `name`, listed as `user`'s.
pub fn jwk(name: &str, user: &str) -> Value {
    sign_py(&["jwk", name, &format!("human:{user}")], "").json().remove(0)
}

pub fn given_by(user: &str, answer: Value) -> Value {
    with(answer, "/decidedBy", json!({"kind": "human", "userId": user}))
}

/// `answer` as given by `user`, and signed with the key `name`.
pub fn signed(name: &str, user: &str, answer: Value) -> Value {
    sign_py(&["sign", name], &given_by(user, answer).to_string()).json().remove(0)
}

/// Each method writes a file and returns its path.
pub struct Files(pub tempfile::TempDir);

impl Files {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn text(&self, name: &str, text: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Renames a whole file into place.
    pub fn replace(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::rename(self.text("next", text), self.0.path().join(name)).unwrap();
    }

    pub fn lines(&self, name: &str, records: &[Value]) -> String {
        write_lines(&self.0.path().join(name), records)
    }

    pub fn keys(&self, keys: &[Value]) -> String {
        self.lines("keys.json", &[json!({"keys": keys})])
    }

    pub fn pem(&self, name: &str) -> String {
        self.text(&format!("{name}.pem"), sign_py(&["pem", name], "").stdout)
    }
}
