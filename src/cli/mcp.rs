use anyhow::Result;

use super::Exit;
use super::caller::CallerArgs;
use crate::apps::mcp::{Server, proxy};

/// Run an MCP server, and ask the gate before it runs a tool or reads a file
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent mcp --name filesystem \\
    -- npx -y @modelcontextprotocol/server-filesystem /srv/reports

The MCP client runs it in place of the server, over standard input and output.

Exit status: 0 if the client ended the session, or 2 if it could not start. If the server ended it or failed, it is \
the server's status. If a signal stopped either, it is 128 plus the signal's number.")]
pub(super) struct McpArgs {
    /// What questions and the mapping call this server. The default is its program's name and a digest of its command
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,

    #[command(flatten)]
    caller: CallerArgs,

    /// The server's command and arguments
    #[arg(last = true, required = true, value_name = "SERVER")]
    command: Vec<String>,
}

impl McpArgs {
    pub fn run(self) -> Result<Exit> {
        proxy(&Server::new(self.name, self.command), self.caller.settings()).map(Exit::Status)
    }
}
