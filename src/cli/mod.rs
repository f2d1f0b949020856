//! The command line. Each command has a file, with its arguments and a `run`.

mod answer;
mod check;
mod cluster;
mod completions;
mod config;
mod dead_letters;
mod deletions;
mod demo;
mod doctor;
mod explain;
mod export;
mod grants;
mod matchers;
mod operator;
mod output;
mod public_key;
mod recheck;
mod replay;
mod rules;
mod run;
mod schemas;
mod topics;
mod world;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::terminal;

/// Answers agents' escalations from their owners' earlier answers, never wider than a human approved.
#[derive(Parser)]
#[command(version, after_help = "Start with `precedent demo`. Every command takes --help.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Run(run::Args),
    Topics(topics::Args),
    Doctor(doctor::Args),
    Config(config::Args),
    Schemas(schemas::Args),
    Check(check::Args),
    Explain(explain::Args),
    Answer(answer::Args),
    Recheck(recheck::Args),
    PublicKey(public_key::Args),
    Replay(Box<replay::Args>),
    Export(export::Args),
    Matchers(matchers::Args),
    Grants(grants::Args),
    DeadLetters(dead_letters::Args),
    Deletions(deletions::Args),
    Completions(completions::Args),
}

/// How a command that could run has ended. One that could not exits with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// Status 0.
    Success,
    /// Status 1: it found something wrong, or left something undone.
    Finding,
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Topics(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Config(args) => args.run(),
        Command::Schemas(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Explain(args) => args.run(),
        Command::Answer(args) => args.run(),
        Command::Recheck(args) => args.run(),
        Command::PublicKey(args) => args.run(),
        Command::Replay(args) => args.run(),
        Command::Export(args) => args.run(),
        Command::Matchers(args) => args.run(),
        Command::Grants(args) => args.run(),
        Command::DeadLetters(args) => args.run(),
        Command::Deletions(args) => args.run(),
        Command::Completions(args) => args.run(),
    };
    match result {
        Ok(Exit::Success) => ExitCode::SUCCESS,
        Ok(Exit::Finding) => ExitCode::from(1),
        Err(error) => {
            _ = writeln!(terminal::stderr(), "error: {error:#}");
            ExitCode::from(2)
        }
    }
}
