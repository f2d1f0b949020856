//! The list of commands in `precedent --help`. clap has only one heading for them all, so each group is drawn by itself.

use clap::Command;

const GROUPS: [(&str, &[&str]); 8] = [
    ("Trying it", &["demo", "completions"]),
    ("Putting an agent behind the gate", &["agents", "hook", "mcp"]),
    ("Deploying", &["topics", "run", "match", "review", "gate", "doctor", "config", "policy", "public-key"]),
    ("Wiring a host", &["schemas", "recheck"]),
    ("Writing a matcher", &["check", "replay"]),
    ("Answering requests", &["explain", "answer", "withdraw"]),
    ("On call", &["grants", "matchers", "suspend", "resume", "dead-letters", "deletions", "delete-unreadable"]),
    ("Auditing", &["audit", "export"]),
];

/// The same command line, with its commands listed by who uses them.
pub(super) fn grouped(cli: Command) -> Command {
    // The hook starts once for each tool call, and should not pay for a list that it never shows.
    if std::env::args_os().nth(1).is_some_and(|name| cli.find_subcommand(name).is_some()) {
        return cli;
    }
    let groups = GROUPS.map(|(heading, names)| group(&cli, heading, names)).join("\n");
    let style = cli.get_styles().get_header();
    let options = format!("{style}Options:{style:#}\n{{options}}");
    cli.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}\n{options}{{after-help}}"
    ))
}

fn group(cli: &Command, heading: &'static str, names: &[&'static str]) -> String {
    let about = |name| cli.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
    Command::new(heading)
        .subcommands(names.iter().map(|&name| Command::new(name).about(about(name))))
        .subcommand_help_heading(heading)
        .disable_help_subcommand(true)
        .disable_help_flag(true)
        .help_template("{all-args}")
        .render_help()
        .ansi()
        .to_string()
}
