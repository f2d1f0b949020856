use std::io::Write;

use anyhow::{Context, Result};
use precedent::contract::{Address, Id, Purpose, Timestamp};
use precedent::gate::Agent;
use serde::Serialize;

use super::cluster::ClusterArgs;
use super::operator::Operator;
use super::{Exit, output};
use crate::infra::client_settings::{ClientSettings, client_settings, plain_http_notice, save_token};
use crate::infra::config::GateConfig;
use crate::infra::sample_call::sample_call;
use crate::infra::store::{
    DEFAULT_NAMESPACE, DEFAULT_PURPOSE, NewAgent, add_agent, check_control_readable, read_control, remove_agent,
};
use crate::infra::terminal::{self, printable};

/// Give an agent a token for the gate, list the agents, or remove one
#[derive(clap::Args)]
pub(super) struct AgentsArgs {
    #[command(subcommand)]
    action: AgentsAction,
}

#[derive(clap::Subcommand)]
enum AgentsAction {
    Add(AddArgs),
    List(ListArgs),
    Remove(RemoveArgs),
}

/// Add an agent, and print its token. Only its hash is stored, so it is never shown again
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  PRECEDENT_TOKEN=$(precedent agents add reports-bot --owner human:ann \\
    --brokers localhost:9092)

The token is the only line on standard output. It fixes the agent's name, namespace, owner and purpose. Standard \
error has the settings to paste for Claude Code, Codex, Gemini CLI and MCP clients. The agent has any role that the \
policy gives to agent:NAME, and the answers that its owner has given to that name.

Exit status: 0, or 2 if the name is taken or it could not run.")]
struct AddArgs {
    /// It calls as agent:NAME. No other agent of its namespace may have this name, in any letter case
    name: Id,

    /// Who is asked about its calls, as KIND:ID
    #[arg(long, value_name = "ADDRESS", required_unless_present = "platform")]
    owner: Option<Address>,

    /// Its tenant
    #[arg(long, value_name = "NAME", default_value = DEFAULT_NAMESPACE)]
    namespace: Id,

    /// The purpose of all its requests
    #[arg(long, default_value = DEFAULT_PURPOSE)]
    purpose: Purpose,

    /// Let each call name its owner and requester. Such a token can use every approval in its namespace
    #[arg(long)]
    platform: bool,

    #[command(flatten)]
    operator: Operator,

    #[command(flatten)]
    cluster: ClusterArgs,
}

/// Show the agents that may call the gate
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent agents list --brokers localhost:9092

Exit status: 0, or 2 if it could not run.")]
struct ListArgs {
    /// Print one agent a line, as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

/// Remove an agent. Its token fails on its next call
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent agents remove reports-bot --brokers localhost:9092

Its owner's answers stay, and apply again if the name is added for that owner. So to replace a token, remove and \
add.

Exit status: 0, or 2 if there is no such agent or it could not run.")]
struct RemoveArgs {
    /// The agent, in any letter case
    name: Id,

    /// Its tenant
    #[arg(long, value_name = "NAME", default_value = DEFAULT_NAMESPACE)]
    namespace: Id,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl AgentsArgs {
    pub fn run(self) -> Result<Exit> {
        match self.action {
            AgentsAction::Add(args) => args.run(),
            AgentsAction::List(args) => args.run(),
            AgentsAction::Remove(args) => args.run(),
        }
    }
}

impl AddArgs {
    fn run(self) -> Result<Exit> {
        let Self { name, owner, namespace, purpose, platform, operator, cluster } = self;
        let config = cluster.resolve()?;
        let described = printable(&format!("agent:{name} to the namespace {namespace}"));
        let by = operator.address()?;
        let agent = NewAgent { name: name.clone(), namespace_id: namespace, owner, purpose, is_platform: platform, by };
        let token = add_agent(&config.connection()?, &config.topics.control, agent)
            .with_context(|| format!("can't add {described}"))?;
        writeln!(terminal::stdout(), "{token}")?;
        writeln!(
            terminal::stderr(),
            "Added {described}. Its token is not shown again. With that in PRECEDENT_TOKEN, try:\n\n  {}\n",
            sample_call(&config.gate, "$PRECEDENT_TOKEN")
        )?;
        // A hook names no owner or requester, which a platform's calls must.
        if !platform {
            show_client_settings(&config.gate, &name)?;
        }
        Ok(Exit::Success)
    }
}

fn show_client_settings(gate: &GateConfig, name: &str) -> Result<()> {
    let mut out = terminal::stderr();
    writeln!(out, "To put a client behind the gate, save the token where the agent runs:\n\n{}\n", save_token(name))?;
    for ClientSettings { client, instruction, text } in client_settings(gate, name) {
        writeln!(out, "{client}: {instruction}\n\n{text}\n")?;
    }
    if let Some(notice) = plain_http_notice(gate) {
        writeln!(out, "{notice}")?;
    }
    Ok(writeln!(out, "Then run `precedent hook --check` there.")?)
}

/// An agent, without its token's hash.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Listed<'a> {
    name: &'a Id,
    namespace_id: &'a Id,
    owner: Option<&'a Address>,
    purpose: &'a Purpose,
    is_platform: bool,
    by: &'a Address,
    at: Timestamp,
}

impl<'a> Listed<'a> {
    fn of(agent: &'a Agent) -> Self {
        let Agent { name, namespace_id, owner, purpose, is_platform, token_hash: _, by, at } = agent;
        Self { name, namespace_id, owner: owner.as_ref(), purpose, is_platform: *is_platform, by, at: *at }
    }

    fn row(&self) -> [String; 7] {
        [
            self.namespace_id.to_string(),
            self.name.to_string(),
            self.owner.map_or_else(|| "-".into(), Address::to_string),
            self.purpose.to_string(),
            if self.is_platform { "yes" } else { "no" }.into(),
            self.by.to_string(),
            self.at.to_string(),
        ]
    }
}

impl ListArgs {
    fn run(self) -> Result<Exit> {
        let config = self.cluster.resolve()?;
        let control = read_control(&config.connection()?, &config.topics.control)?;
        check_control_readable(&control)?;
        let mut agents: Vec<_> = control.agents().map(Listed::of).collect();
        agents.sort_by_key(|agent| (agent.namespace_id, agent.name));
        let mut out = output::stdout();
        if self.json {
            agents.iter().try_for_each(|agent| output::json_line(&mut out, agent))?;
        } else if agents.is_empty() {
            writeln!(out, "There are no agents. Add one with `precedent agents add`.")?;
        } else {
            let header = ["NAMESPACE", "NAME", "OWNER", "PURPOSE", "PLATFORM", "ADDED BY", "AT"];
            output::table(&mut out, header, agents.iter().map(Listed::row))?;
        }
        out.flush()?;
        Ok(Exit::Success)
    }
}

impl RemoveArgs {
    fn run(self) -> Result<Exit> {
        let Self { name, namespace, cluster } = self;
        let config = cluster.resolve()?;
        let connection = config.connection()?;
        let control = read_control(&connection, &config.topics.control)?;
        let described = printable(&format!("agent:{name} in the namespace {namespace}"));
        let agent = control
            .agent_named(&namespace, &name)
            .with_context(|| format!("there is no {described}; `precedent agents list` shows them all"))?;
        remove_agent(&connection, &config.topics.control, agent)?;
        writeln!(terminal::stdout(), "Removed {described}. Its token fails from now on.")?;
        Ok(Exit::Success)
    }
}
