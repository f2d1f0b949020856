use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use precedent::contract::{CapabilityRequest, Proposal, to_json};
use serde::Serialize;

use super::cluster::ClusterArgs;
use super::{Exit, output};
use crate::infra::codec::DeadLetter;
use crate::infra::config::Config;
use crate::infra::fault::Fault;
use crate::infra::files::{FileError, Line, RecordFile};
use crate::infra::kafka::{Follower, Writer};
use crate::infra::terminal::{is_invisible, printable};

/// See the proposals and requests that could not be read, and send them again
#[derive(clap::Args)]
pub(super) struct DeadLettersArgs {
    #[command(subcommand)]
    action: DeadLettersAction,
}

#[derive(clap::Subcommand)]
enum DeadLettersAction {
    /// List the dead letters, each with its source and cause
    #[command(after_help = "\
Example:
  precedent dead-letters list --brokers localhost:9092

Exit status: 0, or 2 if it could not run.")]
    List {
        /// Print one a line, as JSON
        #[arg(long)]
        json: bool,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
    /// Print one dead letter's value as JSON, whatever its encoding, ready to be mended
    #[command(after_help = "\
Example:
  precedent dead-letters show 0:17 --brokers localhost:9092 > proposal.json

Exit status: 0, or 2 if it could not run or the value can't be decoded.")]
    Show {
        /// The dead letter, as `list` names it
        id: String,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
    /// Send dead letters to the topic that each came from again, if they can now be read
    #[command(after_help = "\
Examples:
  precedent dead-letters resend 0:17 --mended proposal.json \\
    --brokers localhost:9092
  precedent dead-letters resend --all --config precedent.toml

Sending one twice is safe: an escalation gets one decision. The dead letter stays on its topic.

Exit status: 0, or 1 if any is still unreadable and was not sent, or 2 if it could not run.")]
    Resend {
        /// The dead letters, as `list` names them
        #[arg(required_unless_present = "all")]
        ids: Vec<String>,

        /// Every dead letter
        #[arg(long, conflicts_with_all = ["ids", "mended"])]
        all: bool,

        /// Send the record in this file in place of the one dead letter's value; - reads standard input
        #[arg(long, value_name = "FILE")]
        mended: Option<PathBuf>,

        #[command(flatten)]
        cluster: ClusterArgs,
    },
}

#[derive(Serialize)]
struct ListedLetter {
    id: String,
    topic: String,
    partition: Option<i32>,
    offset: Option<i64>,
    field: String,
    cause: String,
    truncated: bool,
}

impl DeadLettersArgs {
    pub fn run(self) -> Result<Exit> {
        let mut out = output::stdout();
        let exit = match self.action {
            DeadLettersAction::List { json, cluster } => list(&mut out, &cluster.resolve()?, json)?,
            DeadLettersAction::Show { id, cluster } => show(&mut out, &cluster.resolve()?, id)?,
            DeadLettersAction::Resend { ids, mended, cluster, .. } => {
                ensure!(mended.is_none() || ids.len() == 1, "--mended goes with one dead letter");
                let mended = mended.as_deref().map(read_mended).transpose()?;
                resend(&mut out, &cluster.resolve()?, ids, mended)?
            }
        };
        out.flush()?;
        Ok(exit)
    }
}

/// Visits the dead letters with these ids, or all if there are none. An id that is not found is an error.
fn each(config: &Config, mut ids: Vec<String>, mut visit: impl FnMut(DeadLetter) -> Result<(), Fault>) -> Result<()> {
    let all = ids.is_empty();
    Follower::read_all(&config.connection()?, &config.topics.dead_letters, |record| {
        let letter = DeadLetter(record);
        let named = ids.extract_if(.., |id| *id == letter.id()).count() > 0;
        if all || named { visit(letter) } else { Ok(()) }
    })?;
    ensure!(ids.is_empty(), "{} has no dead letter {}", config.topics.dead_letters, ids.join(", "));
    Ok(())
}

fn list(out: &mut impl Write, config: &Config, json: bool) -> Result<Exit> {
    let mut letters = Vec::new();
    each(config, Vec::new(), |letter| {
        letters.push(ListedLetter {
            id: letter.id(),
            topic: letter.note("topic"),
            partition: letter.note("partition").parse().ok(),
            offset: letter.note("offset").parse().ok(),
            field: letter.note("field"),
            cause: letter.note("cause"),
            truncated: letter.is_truncated(),
        });
        Ok(())
    })?;
    if json {
        letters.iter().try_for_each(|letter| output::json_line(out, letter))?;
    } else if letters.is_empty() {
        writeln!(out, "no dead letters")?;
    } else {
        let rows = letters.into_iter().map(|ListedLetter { id, topic, partition, offset, field, cause, .. }| {
            let source = partition.zip(offset).map(|(partition, offset)| format!("{partition}:{offset}"));
            [id, topic, source.unwrap_or_default(), field, cause]
        });
        output::table(out, ["ID", "TOPIC", "SOURCE", "FIELD", "CAUSE"], rows)?;
    }
    Ok(Exit::Success)
}

fn show(out: &mut impl Write, config: &Config, id: String) -> Result<Exit> {
    let (codec, mut text) = (config.codec()?, String::new());
    each(config, vec![id], |letter| {
        let undecodable = |invalid| Fault::Stop(format!("{} can't be shown: {invalid}", letter.id()));
        let original = letter.original().map_err(undecodable)?;
        text = String::from_utf8_lossy(&codec.json(&original)?.map_err(undecodable)?).into_owned();
        Ok(())
    })?;
    // JSON escapes, unlike Rust's, leave the text the same JSON.
    for c in text.trim_end().chars() {
        match c {
            '\r' => {}
            '\n' | '\t' => write!(out, "{c}")?,
            c if is_invisible(c) => {
                c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?
            }
            c => write!(out, "{c}")?,
        }
    }
    writeln!(out)?;
    Ok(Exit::Success)
}

/// The file's one record, and its name.
fn read_mended(path: &Path) -> Result<(Line, String)> {
    let mut file = RecordFile::open(path)?;
    let line = file.next().with_context(|| format!("{} holds no record", file.name()))??;
    if file.next().is_some() {
        bail!("{} holds more than one record", file.name());
    }
    Ok((line, file.name().to_owned()))
}

fn mended_json((line, file): &(Line, String), is_request: bool) -> Result<Vec<u8>, Fault> {
    let json = match is_request {
        true => line.parse::<CapabilityRequest>(file).map(|request| to_json(&request)),
        false => line.parse::<Proposal>(file).map(|proposal| to_json(&proposal)),
    };
    json.map_err(|invalid| Fault::Stop(FileError::Invalid(invalid).to_string()))
}

fn resend(out: &mut impl Write, config: &Config, ids: Vec<String>, mended: Option<(Line, String)>) -> Result<Exit> {
    let (codec, writer) = (config.codec()?, Writer::new(&config.connection()?)?);
    let (mut sent, mut kept) = (0, Vec::new());
    let visited = each(config, ids, |letter| {
        // Whoever may write requests must not reach the proposals topic by way of a dead letter.
        let topic = letter.note("topic");
        let is_request = topic == config.topics.requested;
        if !is_request && topic != config.topics.proposals {
            let why = "which these settings name for neither requests nor proposals";
            kept.push(format!("{} was not sent: it came from {topic:?}, {why}", letter.id()));
            return Ok(());
        }
        let mended = mended.as_ref().map(|mended| mended_json(mended, is_request)).transpose()?;
        let checked = match mended.map_or_else(|| letter.original(), |json| Ok(letter.mended(json))) {
            Ok(record) if is_request => codec.request(&record)?.map(|_| record),
            Ok(record) => codec.proposal(&record)?.map(|_| record),
            Err(invalid) => Err(invalid),
        };
        match checked {
            Ok(record) => {
                writer.send(&topic, None, &record)?;
                sent += 1;
            }
            Err(invalid) => kept.push(format!("{} was not sent: {invalid}", letter.id())),
        }
        Ok(())
    });
    writer.flush()?;
    kept.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    writeln!(out, "{sent} sent again, {} still unreadable", kept.len())?;
    visited.map(|()| if kept.is_empty() { Exit::Success } else { Exit::Finding })
}
