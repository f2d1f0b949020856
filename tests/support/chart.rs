//! The Helm chart, and the tools that check it.

use std::process::Command;

use serde_json::Value;

use super::wire::python;
use super::{Ran, project};

/// A program that `scripts/prepare` has put in place, run at the top of the project.
pub fn tool(name: &str) -> Command {
    let found = ["target/tools/bin", "target/venv/bin"].map(|folder| project(folder).join(name));
    let found = found.iter().find(|path| path.exists());
    let mut command = Command::new(found.unwrap_or_else(|| panic!("these tests need {name}: run scripts/prepare")));
    command.current_dir(project(""));
    command
}

/// `helm template`, with one of the sets of values in `helm/ci` and then `args`.
pub fn template(values: &str, args: &[&str]) -> Ran {
    let values = format!("helm/ci/{values}-values.yaml");
    Ran::of(tool("helm").args(["template", "precedent", "helm", "-n", "agents", "-f", &values]).args(args), b"")
}

pub fn documents(yaml: &str) -> Vec<Value> {
    Ran::of(&mut python("tests/python/yaml_to_json.py"), yaml.as_bytes()).ok().json()
}

pub fn of_kind<'a>(manifests: &'a [Value], kind: &str) -> &'a Value {
    manifests.iter().find(|manifest| manifest["kind"] == kind).unwrap_or_else(|| panic!("no {kind}"))
}

/// The config file among the manifests.
pub fn config_file(manifests: &[Value]) -> &str {
    manifests.iter().find_map(|manifest| manifest["data"]["precedent.toml"].as_str()).unwrap()
}
