//! Other people's ends of the wire: Python's clients, schema registries and certificates.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Ran, data, free_port, project, wait_until};

/// A script of the project, run by the Python that `scripts/prepare` sets up.
pub fn python(script: &str) -> Command {
    let python = project("target/venv/bin/python");
    assert!(python.exists(), "these tests need Python's packages: run scripts/prepare");
    let mut command = Command::new(python);
    command.arg(project(script));
    command
}

/// Runs a job of `tests/python/clients.py`, and returns the records that it read.
#[track_caller]
pub fn clients(job: &Value) -> Vec<Value> {
    Ran::of(&mut python("tests/python/clients.py"), job.to_string().as_bytes()).ok().json()
}

/// What the published JSON Schema of each topic finds wrong with each record: `null` for nothing.
#[track_caller]
pub fn schema_faults(records: &[(&str, &Value)]) -> Vec<Value> {
    let faults = Ran::of(&mut python("tests/python/validate.py"), json!(records).to_string().as_bytes()).ok().json();
    assert_eq!(faults.len(), records.len());
    faults
}

pub fn avro_schema(record: &str) -> Value {
    serde_json::from_slice(&std::fs::read(project(&format!("schemas/avro/{record}.avsc"))).unwrap()).unwrap()
}

/// The conformance vectors' answers, less those with a bound such as `12:00+24:00`. That names no instant,
/// so it has no twin in Avro.
pub fn answers_with_twins() -> Vec<Value> {
    let names_no_instant = |bound: &Value| bound.as_str().is_some_and(|text| text.contains("24:00"));
    let mut answers = data("conformance/resolved.jsonl");
    answers.retain(|answer| !["notBefore", "expiresAt"].iter().any(|it| names_no_instant(&answer["constraints"][it])));
    answers
}

/// A schema registry on a loopback port.
pub struct Registry {
    pub url: String,
    process: Child,
    folder: TempDir,
}

impl Registry {
    pub fn apicurio() -> Self {
        let port = free_port().to_string();
        let process = Command::new(project("scripts/registry")).arg(&port).stdout(Stdio::null()).spawn().unwrap();
        let url = format!("http://127.0.0.1:{port}/apis/ccompat/v6");
        let registry = Self { url, process, folder: tempfile::tempdir().unwrap() };
        wait_until("Apicurio to start", || ureq::get(format!("{}/subjects", registry.url)).call().is_ok());
        registry
    }

    /// `tests/python/stub_server.py`, with these settings.
    pub fn stub(mut settings: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        settings["outage"] = json!(folder.path().join("outage"));
        let mut command = python("tests/python/stub_server.py");
        let mut process = command.arg(settings.to_string()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let scheme = if settings["certificates"].is_null() { "http" } else { "https" };
        Self { url: format!("{scheme}://127.0.0.1:{port}"), process, folder }
    }

    /// Makes the stub answer 503, or stop doing so.
    pub fn set_down(&self, down: bool) {
        let flag = self.folder.path().join("outage");
        if down { std::fs::write(flag, "") } else { std::fs::remove_file(flag) }.unwrap();
    }

    /// Makes the stub keep every request waiting, or stop doing so.
    pub fn set_hanging(&self, hanging: bool) {
        let flag = self.folder.path().join("hang");
        if hanging { std::fs::write(flag, "") } else { std::fs::remove_file(flag) }.unwrap();
    }

    /// Registers a schema, and returns the bytes that go before a record of it.
    pub fn register(&self, subject: &str, request: &Value) -> Vec<u8> {
        let post = ureq::post(format!("{}/subjects/{subject}/versions", self.url));
        let mut reply = post.content_type("application/json").send(request.to_string()).unwrap();
        let reply: Value = serde_json::from_reader(reply.body_mut().as_reader()).unwrap();
        [&[0][..], &(reply["id"].as_u64().unwrap() as u32).to_be_bytes()].concat()
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// A private CA's `ca.crt`, with `server.crt` for 127.0.0.1 and `user.crt` for `service`, and their keys.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let leaf = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        for (name, subject, more) in
            [("ca", "test-ca", "-addext keyUsage=keyCertSign"), ("server", "server", leaf), ("user", "service", leaf)]
        {
            let request = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
            let args = format!("{request} -subj /CN={subject} -keyout {name}.key -out {name}.crt {more}");
            Ran::of(Command::new("openssl").args(args.split(' ')).current_dir(&folder), b"").ok();
        }
        Self(folder)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Puts another file beside them.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name).into()
    }
}
