use std::io::Write;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use precedent::tools::Client;
use strum::VariantNames;

use super::Exit;
use super::caller::CallerArgs;
use crate::apps::hook::{WiredHook, decide_in_time, dry_run, judge, wired_hooks};
use crate::infra::caller::{CallerSettings, Decision, GRACE, GateClient};
use crate::infra::terminal::{self, printable};

/// Ask the gate before each tool call of Claude Code, Codex or Gemini CLI
#[derive(Parser)]
#[command(after_help = "\
Examples:
  precedent hook claude-code --gate https://gate.example.com \\
    --token-file ~/.config/precedent/laptop.token
  precedent hook --check

The client runs it, with the call on standard input. `precedent agents add` prints the settings for that.

Exit status: 0 if the call may run, or 2 if it is denied or still waits, or if anything failed. The client then \
stops the call, and shows the agent standard error. With --check: 0, or 1 if it found a problem.")]
pub(super) struct HookArgs {
    /// The client that runs it
    #[arg(required_unless_present = "check")]
    #[arg(value_parser = PossibleValuesParser::new(Client::VARIANTS).try_map(|name| name.parse::<Client>()))]
    client: Option<Client>,

    /// Print what it would send to the gate, and contact nobody
    #[arg(long, conflicts_with = "check")]
    dry_run: bool,

    /// Say whether the client's settings, and the gate and token that they name, work. It asks nobody
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    caller: CallerArgs,
}

/// What was checked, and what is right or wrong with it.
type Finding = (String, Result<String>);

impl HookArgs {
    pub fn run(self) -> Result<Exit> {
        let settings = self.caller.settings();
        match self.client {
            Some(client) if self.dry_run => {
                terminal::stdout().write_all(&[dry_run(client, &settings)?, b"\n".into()].concat())?;
                Ok(Exit::Success)
            }
            Some(client) if !self.check => answer(client, settings),
            client => report(check(client, &settings)),
        }
    }
}

/// Every client obeys status 2 with a reason on standard error, whatever else its shell has printed.
fn answer(client: Client, settings: CallerSettings) -> Result<Exit> {
    let judged = decide_in_time(settings.wait + GRACE, move || judge(client, &settings));
    let (decision, line) = judged.unwrap_or_else(|error| (Decision::failed(error), None));
    if let Decision::Stopped(reason) = decision {
        _ = writeln!(terminal::stderr(), "{reason}");
        return Ok(Exit::Status(2));
    }
    line.into_iter().try_for_each(|line| writeln!(terminal::stdout(), "{line}"))?;
    Ok(Exit::Success)
}

/// With no client, it checks each that has the hook.
fn check(only: Option<Client>, settings: &CallerSettings) -> Vec<Finding> {
    let every = Client::VARIANTS.iter().filter_map(|name| name.parse().ok());
    let mut findings = Vec::new();
    for client in every.filter(|client| only.is_none_or(|only| only == *client)) {
        let found = match wired_hooks(client) {
            Ok(hooks) => hooks.into_iter().flat_map(|hook| check_hook(client, hook)).collect(),
            Err(error) => vec![Err(error)],
        };
        findings.extend(found.into_iter().map(|result| (client.to_string(), result)));
    }
    if findings.is_empty() {
        let missing = anyhow!("no settings run the hook here; paste those that `precedent agents add` prints");
        findings.extend([("settings".into(), Err(missing)), ("gate".into(), check_gate(settings))]);
    }
    findings
}

fn check_hook(client: Client, hook: WiredHook) -> Vec<Result<String>> {
    let WiredHook { file, arguments, timeout, mut faults } = hook;
    let args = HookArgs::try_parse_from(arguments);
    match &args {
        Err(error) => faults.extend(error.to_string().lines().next().map(|line| format!("its command has an {line}"))),
        Ok(args) if args.dry_run || args.check => {
            faults.push("it allows everything; remove --dry-run or --check".into())
        }
        Ok(args) if args.client != Some(client) => faults.push(format!("its command must say `hook {client}`")),
        Ok(args) if timeout <= args.caller.settings().wait + GRACE => faults.push(format!(
            "the client runs the call after {} seconds; make its `timeout` over {} seconds longer than --wait",
            timeout.as_secs_f64(),
            GRACE.as_secs()
        )),
        Ok(_) => {}
    }
    let file = file.display();
    let mut findings = Vec::from_iter(faults.iter().map(|fault| Err(anyhow!("the hook in {file}: {fault}"))));
    if findings.is_empty() {
        findings.push(Ok(format!("{file} runs the hook before every tool")));
    }
    findings.extend(args.ok().map(|args| check_gate(&args.caller.settings())));
    findings
}

fn check_gate(settings: &CallerSettings) -> Result<String> {
    settings.mapping().context("the mapping is broken")?;
    let gate = GateClient::new(settings)?;
    gate.check_token(GRACE)?;
    Ok(format!("{} is up, and knows the token", gate.origin()))
}

fn report(findings: Vec<Finding>) -> Result<Exit> {
    let exit = if findings.iter().all(|(_, result)| result.is_ok()) { Exit::Success } else { Exit::Finding };
    for (subject, result) in findings {
        let (status, message) = result.map_or_else(|error| ("problem", format!("{error:#}")), |it| ("ok", it));
        writeln!(terminal::stdout(), "{status:9}{subject:14}{}", printable(&message))?;
    }
    Ok(exit)
}
