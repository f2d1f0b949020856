//! The command line. Each command has a file, with its arguments and a `run`.

mod agents;
mod answer;
mod audit;
mod caller;
mod check;
mod cluster;
mod completions;
mod config;
mod dead_letters;
mod delete_unreadable;
mod deletions;
mod demo;
mod doctor;
mod explain;
mod export;
mod gate;
mod grants;
mod help;
mod hook;
mod r#match;
mod matchers;
mod mcp;
mod moment;
mod one_of;
mod operator;
mod output;
mod policy;
mod public_key;
mod recheck;
mod replay;
mod resource;
mod review;
mod rules;
mod run;
mod schemas;
mod snapshot;
mod supervisor;
mod suspension;
mod topics;
mod withdraw;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::infra::terminal;

/// Answers agents' escalations from their owners' earlier answers, never wider than a human approved.
#[derive(Parser)]
#[command(version, after_help = "Start with `precedent demo`. Every command takes --help.")]
struct Cli {
    #[command(subcommand)]
    command: Subcommand,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    Demo(demo::DemoArgs),
    Run(run::RunArgs),
    Match(r#match::MatchArgs),
    Review(review::ReviewArgs),
    Agents(agents::AgentsArgs),
    Gate(gate::GateArgs),
    Hook(hook::HookArgs),
    Mcp(mcp::McpArgs),
    Topics(topics::Args),
    Doctor(doctor::DoctorArgs),
    Config(config::ConfigArgs),
    Schemas(schemas::SchemasArgs),
    Check(check::CheckArgs),
    Explain(explain::ExplainArgs),
    Answer(answer::AnswerArgs),
    Withdraw(withdraw::WithdrawArgs),
    Recheck(recheck::RecheckArgs),
    PublicKey(public_key::PublicKeyArgs),
    Replay(Box<replay::ReplayArgs>),
    Export(export::ExportArgs),
    Audit(Box<audit::AuditArgs>),
    Policy(policy::PolicyArgs),
    Matchers(matchers::MatchersArgs),
    Suspend(suspension::SuspendArgs),
    Resume(suspension::ResumeArgs),
    Grants(Box<grants::GrantsArgs>),
    DeadLetters(dead_letters::DeadLettersArgs),
    Deletions(deletions::DeletionsArgs),
    DeleteUnreadable(delete_unreadable::DeleteUnreadableArgs),
    Completions(completions::CompletionsArgs),
}

/// How a command that could run has ended. One that could not exits with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    /// Status 0.
    Success,
    /// Status 1: it found something wrong, or left something undone.
    Finding,
    /// Status 3: it found nothing wrong, but some of the history that it was asked about is gone.
    Incomplete,
    /// A status that a client expects, or that another program ended with.
    Status(u8),
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let matches = help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = match cli.command {
        Subcommand::Demo(args) => args.run(),
        Subcommand::Run(args) => args.run(),
        Subcommand::Match(args) => args.run(),
        Subcommand::Review(args) => args.run(),
        Subcommand::Agents(args) => args.run(),
        Subcommand::Gate(args) => args.run(),
        Subcommand::Hook(args) => args.run(),
        Subcommand::Mcp(args) => args.run(),
        Subcommand::Topics(args) => args.run(),
        Subcommand::Doctor(args) => args.run(),
        Subcommand::Config(args) => args.run(),
        Subcommand::Schemas(args) => args.run(),
        Subcommand::Check(args) => args.run(),
        Subcommand::Explain(args) => args.run(),
        Subcommand::Answer(args) => args.run(),
        Subcommand::Withdraw(args) => args.run(),
        Subcommand::Recheck(args) => args.run(),
        Subcommand::PublicKey(args) => args.run(),
        Subcommand::Replay(args) => args.run(),
        Subcommand::Export(args) => args.run(),
        Subcommand::Audit(args) => args.run(),
        Subcommand::Policy(args) => args.run(),
        Subcommand::Matchers(args) => args.run(),
        Subcommand::Suspend(args) => args.run(),
        Subcommand::Resume(args) => args.run(),
        Subcommand::Grants(args) => args.run(),
        Subcommand::DeadLetters(args) => args.run(),
        Subcommand::Deletions(args) => args.run(),
        Subcommand::DeleteUnreadable(args) => args.run(),
        Subcommand::Completions(args) => args.run(),
    };
    match result {
        Ok(Exit::Success) => ExitCode::SUCCESS,
        Ok(Exit::Finding) => ExitCode::from(1),
        Ok(Exit::Incomplete) => ExitCode::from(3),
        Ok(Exit::Status(status)) => ExitCode::from(status),
        Err(error) => {
            _ = writeln!(terminal::stderr(), "error: {error:#}");
            ExitCode::from(2)
        }
    }
}
