use std::io::Write;

use anyhow::{Result, ensure};

use super::cluster::ClusterArgs;
use super::{Exit, output};
use crate::infra::codec::Public;

/// Print the public records' schemas, or register them
#[derive(clap::Args)]
pub(super) struct SchemasArgs {
    #[command(subcommand)]
    action: SchemasAction,
}

#[derive(clap::Subcommand)]
enum SchemasAction {
    /// Print one record's schema
    #[command(after_help = "\
Example:
  precedent schemas print proposal --format avro > proposal.avsc

Exit status: 0, or 2 if it could not run.")]
    Print {
        /// The record
        record: Public,

        /// The schema language
        #[arg(long, default_value = "avro")]
        format: Format,
    },
    /// Register the schema of each topic whose encoding is avro or json-schema, under the subject TOPIC-value
    #[command(after_help = "\
Example:
  precedent schemas register --registry-url http://localhost:8081 \\
    --encoding avro

A schema that is already there is left as it is.

Exit status: 0, or 2 if it could not run or the registry refused a schema.")]
    Register {
        /// Also register the schema of humans' grants, as the next version of the command topic's subject
        #[arg(long)]
        human_grants: bool,

        #[command(flatten)]
        cluster: Box<ClusterArgs>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Avro,
    JsonSchema,
}

impl SchemasArgs {
    pub fn run(self) -> Result<Exit> {
        let mut out = output::stdout();
        match self.action {
            SchemasAction::Print { record, format: Format::Avro } => writeln!(out, "{}", record.avro_schema())?,
            SchemasAction::Print { record, format: Format::JsonSchema } => writeln!(out, "{}", record.json_schema())?,
            SchemasAction::Register { human_grants, cluster } => {
                let codec = cluster.resolve()?.codec()?;
                let subjects = codec.register(human_grants)?;
                ensure!(
                    !subjects.is_empty(),
                    "no topic's encoding uses a registry; pass --encoding avro, or TOPIC=avro"
                );
                let rows = subjects.iter().map(|(subject, encoding, registered)| {
                    [(*subject).to_owned(), encoding.to_string(), registered.id.to_string()]
                });
                output::table(&mut out, ["SUBJECT", "ENCODING", "ID"], rows)?;
            }
        }
        out.flush()?;
        Ok(Exit::Success)
    }
}
