//! What every command owes its user.

use std::process::Command;

use crate::support::{Ran, precedent};

/// The help of each command under `path` that has none under it.
pub fn leaves(path: &[&str]) -> Vec<(String, String)> {
    let help = precedent(&[path, &["--help"]].concat()).ok().stdout;
    let Some((_, listed)) = help.split_once("Commands:\n") else { return vec![(path.join(" "), help)] };
    let lines = listed.lines().take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = lines.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    names.flat_map(|name| leaves(&[path, &[name]].concat())).collect()
}

#[test]
fn every_help_has_an_example_and_exit_codes() {
    let commands = leaves(&[]);
    assert!(commands.iter().any(|(name, _)| name == "topics create"));
    for (name, help) in commands {
        let example = help.split_once("\nExample").unwrap_or_else(|| panic!("{name} has no example")).1;
        assert!(example.contains(&format!("precedent {name}")), "{name}: {example}");
        assert!(help.contains("Exit status: 0"), "{name} has no exit codes");
    }
}

#[test]
fn bash_completes_a_command() {
    let script = precedent(&["completions", "bash"]).ok().stdout;
    let ask = "COMP_WORDS=(precedent doc) COMP_CWORD=1; _precedent precedent doc precedent; echo \"${COMPREPLY[@]}\"";
    assert_eq!(Ran::of(&mut Command::new("bash"), format!("{script}\n{ask}").as_bytes()).ok().stdout, "doctor\n");
    for shell in ["zsh", "fish"] {
        assert!(precedent(&["completions", shell]).ok().stdout.contains("max-request-age"));
    }
}
