//! What every command owes its user.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::{Ran, binary, precedent};

/// The help, on a terminal so wide that no line is wrapped.
fn help(path: &[&str]) -> String {
    Ran::of(binary().args(path).arg("--help").env("COLUMNS", "10000"), b"").ok().stdout
}

/// The commands that a help lists, each with its heading.
fn listed(help: &str) -> Vec<(&str, &str)> {
    let sections = help.split("\n\n").filter_map(|section| section.split_once(":\n"));
    let rows = sections.flat_map(|(heading, rows)| rows.lines().map(move |row| (heading, row)));
    let names = rows.filter_map(|(heading, row)| Some((heading, row.strip_prefix("  ")?.split_once("  ")?.0)));
    names.filter(|(_, name)| name.starts_with(char::is_lowercase) && *name != "help").collect()
}

/// The help of each command under `path` that has none under it.
pub fn leaves(path: &[&str]) -> Vec<(String, String)> {
    let help = help(path);
    let commands = listed(&help);
    if commands.is_empty() {
        return vec![(path.join(" "), help)];
    }
    commands.iter().flat_map(|&(_, name)| leaves(&[path, &[name]].concat())).collect()
}

fn bash_completions(start: &str) -> String {
    let script = precedent(&["completions", "bash"]).ok().stdout;
    let ask = format!("COMP_WORDS=(precedent '{start}') COMP_CWORD=1; _precedent precedent '{start}' precedent");
    let script = format!("{script}\n{ask}; echo \"${{COMPREPLY[@]}}\"");
    Ran::of(&mut Command::new("bash"), script.as_bytes()).ok().stdout
}

#[test]
fn the_help_lists_each_command_once_under_who_uses_it() {
    let (help, completions) = (help(&[]), bash_completions(""));
    let listed = listed(&help);
    assert!(listed.contains(&("On call", "suspend")) && listed.contains(&("Auditing", "audit")), "{help}");

    let commands =
        BTreeSet::from_iter(completions.split_whitespace().filter(|it| !it.starts_with('-') && *it != "help"));
    let mut names = Vec::from_iter(listed.iter().map(|&(_, name)| name));
    names.sort_unstable();
    assert_eq!(names, Vec::from_iter(commands));
}

/// clap wraps each line to the terminal, so a line break of ours would leave a stub of a line.
#[test]
fn no_help_breaks_a_line_in_mid_sentence() {
    for (name, help) in leaves(&[]).into_iter().chain([("grants".into(), help(&["grants"]))]) {
        for line in help.split_once("\nExample").unwrap().1.lines().skip(1) {
            if line.starts_with(' ') {
                assert!(line.len() <= 80, "{name} has an example that a terminal would wrap: {line}");
            } else {
                assert!(line.is_empty() || line.ends_with('.'), "{name} breaks a sentence: {line}");
            }
        }
    }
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
    assert_eq!(bash_completions("doc"), "doctor\n");
    for shell in ["zsh", "fish"] {
        assert!(precedent(&["completions", shell]).ok().stdout.contains("max-request-age"));
    }
}
