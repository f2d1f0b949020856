//! The options that `hook` and `mcp` share.

use std::time::Duration;

use precedent::gate::MAX_WAIT;

use crate::infra::caller::{CallerSettings, expand_home};

#[derive(clap::Args)]
pub(super) struct CallerArgs {
    /// The gate's address, with HTTPS unless it is on loopback
    #[arg(long, value_name = "URL", env = "PRECEDENT_GATE")]
    gate: Option<String>,

    /// A file with the agent's token. Without one, the token is in PRECEDENT_TOKEN
    #[arg(long, value_name = "FILE", env = "PRECEDENT_TOKEN_FILE")]
    token_file: Option<String>,

    /// How long to wait for a human. The client's own time-out must be over 10 seconds longer
    #[arg(long, value_name = "SECONDS", default_value_t = 45)]
    #[arg(value_parser = clap::value_parser!(u64).range(..=MAX_WAIT.as_secs()))]
    wait: u64,

    /// Says which of a tool's arguments are files, URLs or amounts
    // It has no variable, since a client may take those from a file in the project, which its agent can write.
    #[arg(long, value_name = "FILE")]
    mapping: Option<String>,

    /// Trust these certificates for the gate, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<String>,

    /// Allow plain HTTP beyond loopback, on a network that keeps it private, such as a service mesh
    #[arg(long)]
    plain_http: bool,
}

impl CallerArgs {
    pub fn settings(&self) -> CallerSettings {
        let [token_file, ca_file, mapping_file] = [&self.token_file, &self.ca_file, &self.mapping]
            .map(|path| path.as_deref().filter(|path| !path.is_empty()).map(expand_home));
        let wait = Duration::from_secs(self.wait);
        CallerSettings { gate: self.gate.clone(), token_file, ca_file, mapping_file, wait, plain_http: self.plain_http }
    }
}
