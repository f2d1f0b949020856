use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use precedent::contract::{Action, Address, Capability, EvidenceRef, Id, MatcherName, Timestamp, fold};

use super::ArchiveArgs;
use crate::apps::audit::{AccessFilter, AccessHistory, GrantLife};
use crate::cli::moment::moment;
use crate::cli::resource::everything_under;
use crate::cli::{Exit, output};
use crate::infra::clock::now;
use crate::infra::fault::Fault;
use crate::infra::terminal::{self, spreadsheet, spreadsheet_text, warn};

/// A table is laid out in memory, so a long one comes in parts.
const ROWS_IN_A_TABLE: usize = 10_000;

/// List who had access to what, on whose word, until when, and what they used
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  precedent audit access --brokers localhost:9092 --resource files:/hr \\
    --at 2026-12-01T09:00:00Z
  precedent audit access --from history/ --decided-by human:ann \\
    --since 2026-10-01 --until 2027-01-01 --csv

A time is a timestamp, the start of a date in UTC such as 2026-12-01, or how long ago, such as 1d.

Exit status: 0, or 3 if the list may lack grants or uses because history is gone or unreadable, or 2 if it could not \
run or no grant was ever in the namespace of --resource.")]
pub(super) struct AccessArgs {
    /// Only grants that reach this resource or anything beneath it, such as files:/hr/payroll
    #[arg(long, value_name = "NAMESPACE:/PATH", value_parser = everything_under)]
    resource: Option<Capability>,

    /// Only grants of this action
    #[arg(long)]
    action: Option<Action>,

    /// Only for this requester, such as agent:report-bot
    #[arg(long, value_name = "KIND:ID")]
    requester: Option<Address>,

    /// Only on this owner's behalf, such as human:ann
    #[arg(long, value_name = "KIND:ID")]
    owner: Option<Address>,

    /// Only those that rest on an answer which this person gave
    #[arg(long, visible_alias = "decider", value_name = "KIND:ID")]
    decided_by: Option<Address>,

    /// Only this matcher's
    #[arg(long, value_name = "NAME")]
    matcher: Option<MatcherName>,

    /// Only in this tenant
    #[arg(long, value_name = "ID")]
    namespace: Option<Id>,

    /// Only this grant
    #[arg(long, value_name = "ID")]
    grant: Option<String>,

    /// Only those that were live at this instant
    #[arg(long, value_name = "WHEN", value_parser = moment, conflicts_with_all = ["since", "until"])]
    at: Option<Timestamp>,

    /// Only those that were live at some instant from this one on
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,

    /// Only those that were live at some instant before this one
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,

    /// Print one grant a line, as JSON
    #[arg(long)]
    json: bool,

    /// Print CSV for a spreadsheet: UTF-8 with a byte-order mark, and no cell is a formula
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    #[command(flatten)]
    archive: ArchiveArgs,
}

impl AccessArgs {
    pub fn run(self) -> Result<Exit> {
        let Self { resource, action, requester, owner, decided_by, matcher, namespace, grant, at, json, csv, .. } =
            self;
        let (since, until) = (at.or(self.since), at.map(|at| at.plus(Duration::from_millis(1))).or(self.until));
        ensure!(since.zip(until).is_none_or(|(since, until)| since < until), "--since must be before --until");
        let filter = AccessFilter {
            grant_id: grant,
            namespace_id: namespace,
            resource,
            action,
            requester,
            owner,
            decided_by,
            matcher,
            since,
            until,
        };
        self.archive.with(|archive, _| {
            let history = AccessHistory::read(archive, &filter)?;
            history.cuts.iter().for_each(warn);
            let saved_too_soon =
                archive.saved_at().filter(|&saved_at| until.or(since.map(|since| since.max(now()))) > Some(saved_at));
            let gaps =
                history.unreadable().chain(saved_too_soon.map(|at| format!("The files hold nothing after {at}.")));
            let is_whole =
                gaps.inspect(|gap| warn(gap)).count() == 0 && !history.cuts.iter().any(|cut| cut.may_hide(since));
            if let Some(resource) = &filter.resource {
                check_namespace(resource, &history)?;
            }

            let (mut lives, mut out) =
                (history.lives(archive.saved_at().unwrap_or_else(now)).peekable(), output::stdout());
            if let Some(heading) = heading(at, &filter, lives.peek().is_none()) {
                if json || csv { writeln!(terminal::stderr(), "{heading}") } else { writeln!(out, "{heading}") }?;
            }
            match (json, csv) {
                (true, _) => lives.try_for_each(|life| anyhow::Ok(output::json_line(&mut out, &life?)?))?,
                (_, true) => write_csv(&mut out, lives)?,
                _ => write_tables(&mut out, lives)?,
            }
            out.flush()?;
            Ok(if is_whole { Exit::Success } else { Exit::Incomplete })
        })
    }
}

/// An empty list for a misspelt namespace would read as "nobody had access".
fn check_namespace(wanted: &Capability, history: &AccessHistory) -> Result<()> {
    const MOST_NAMED: usize = 20;
    let (name, known) = (&wanted.resource.namespace, history.namespaces());
    if known.iter().any(|it| fold(it) == fold(name)) {
        return Ok(());
    }
    let mut named: Vec<&str> = known.iter().take(MOST_NAMED).map(|it| &***it).collect();
    named.extend((known.len() > MOST_NAMED).then_some("and more"));
    let others = match named.first() {
        Some(first) if wanted.resource.path.is_empty() => {
            format!("Its grants are in: {}. For a path, write it as in {first}:/{name}", named.join(", "))
        }
        Some(_) => format!("Its grants are in: {}", named.join(", ")),
        None => "It has no grants at all".to_owned(),
    };
    bail!("no grant in this history is in the resource namespace \"{name}\". {others}")
}

/// Says how the times that were typed have been read.
fn heading(at: Option<Timestamp>, filter: &AccessFilter, is_empty: bool) -> Option<String> {
    let when = match (at, filter.since, filter.until) {
        (Some(at), ..) if is_empty => format!("at the instant {at}. For a whole day, give --since and --until"),
        (Some(at), ..) => format!("at the instant {at}"),
        (None, Some(since), Some(until)) => format!("at some instant from {since} and before {until}"),
        (None, Some(since), None) => format!("at some instant from {since} on"),
        (None, None, Some(until)) => format!("at some instant before {until}"),
        (None, None, None) => return None,
    };
    Some(if is_empty { format!("No such grant was live {when}.") } else { format!("Grants that were live {when}:") })
}

fn write_tables(out: &mut impl Write, lives: impl Iterator<Item = Result<GrantLife, Fault>>) -> Result<()> {
    let header = ["FROM", "UNTIL", "STATE", "REQUESTER", "GRANTED", "OWNER", "ON THE WORD OF", "MATCHER", "USED", "ID"];
    let mut rows = lives.map(|life| life.map(|life| table_row(&life))).peekable();
    loop {
        output::table(out, header, rows.by_ref().take(ROWS_IN_A_TABLE).collect::<Result<Vec<_>, _>>()?)?;
        if rows.peek().is_none() {
            return Ok(());
        }
        writeln!(out)?;
    }
}

fn table_row(life: &GrantLife) -> [String; 10] {
    let grant = &life.origin;
    let cause = life.revocation.as_ref().map(|it| format!(" ({})", <&str>::from(it.cause))).unwrap_or_default();
    let word = |answer: &EvidenceRef| format!("{} ({})", decider(answer), output::short(&answer.request_id));
    [
        life.live_from.to_string(),
        life.live_until.map_or_else(|| "-".to_owned(), |until| until.to_string()),
        format!("{}{cause}", life.state),
        text(&grant.requester),
        text(&grant.granted.as_ref().map(|granted| &granted.capabilities)),
        grant.owner.to_string(),
        grant.answers.iter().map(word).collect::<Vec<_>>().join(", "),
        grant.matcher.as_ref().map_or_else(|| "-".to_owned(), ToString::to_string),
        used(life),
        text(&grant.grant_id),
    ]
}

fn used(life: &GrantLife) -> String {
    let Some(uses) = life.uses else { return "unknown".to_owned() };
    match uses.count {
        0 => "never".to_owned(),
        1 => format!("once, at {}", text(&uses.first_at)),
        count => format!("{count} times, from {} to {}", text(&uses.first_at), text(&uses.last_at)),
    }
}

type CsvColumn = (&'static str, fn(&GrantLife) -> String);

const CSV_COLUMNS: [CsvColumn; 26] = [
    ("grantId", |life| text(&life.origin.grant_id)),
    ("state", |life| life.state.to_string()),
    ("liveFrom", |life| life.live_from.to_string()),
    ("liveUntil", |life| text(&life.live_until)),
    ("namespaceId", |life| life.origin.namespace_id.to_string()),
    ("requester", |life| text(&life.origin.requester)),
    ("owner", |life| life.origin.owner.to_string()),
    ("capabilities", |life| text(&life.origin.granted.as_ref().map(|it| &it.capabilities))),
    ("constraints", |life| text(&life.origin.granted.as_ref().map(|it| &it.constraints))),
    ("purpose", |life| life.origin.purpose.to_string()),
    ("requestId", |life| text(&life.origin.request_id)),
    ("requestedAt", |life| text(&life.origin.requested_at)),
    ("decidedAt", |life| life.origin.decided_at.to_string()),
    ("matcher", |life| text(&life.origin.matcher)),
    ("answerRequestIds", |life| of_each_answer(life, |it| it.request_id.to_string())),
    ("answeredBy", |life| of_each_answer(life, decider)),
    ("answeredAt", |life| of_each_answer(life, |it| it.decided_at.to_string())),
    ("policyDigest", |life| text(&life.origin.policy_digest)),
    ("traceId", |life| text(&life.origin.trace_id)),
    ("revokedBy", |life| text(&life.revocation.as_ref().map(|it| &it.by))),
    ("revocationCause", |life| text(&life.revocation.as_ref().map(|it| <&str>::from(it.cause)))),
    ("revocationReason", |life| text(&life.revocation.as_ref().map(|it| &it.reason))),
    ("revocationAnswer", |life| text(&life.revocation.as_ref().and_then(|it| it.answer_request_id.as_ref()))),
    ("uses", |life| text(&life.uses.map(|it| it.count))),
    ("firstUsedAt", |life| text(&life.uses.and_then(|it| it.first_at))),
    ("lastUsedAt", |life| text(&life.uses.and_then(|it| it.last_at))),
];

fn write_csv(out: &mut impl Write, lives: impl Iterator<Item = Result<GrantLife, Fault>>) -> Result<()> {
    let mut csv = spreadsheet(out)?;
    csv.write_record(CSV_COLUMNS.map(|(name, _)| name))?;
    for life in lives {
        let life = life?;
        csv.write_record(CSV_COLUMNS.map(|(_, cell)| spreadsheet_text(&cell(&life))))?;
    }
    Ok(csv.flush()?)
}

fn of_each_answer(life: &GrantLife, part: fn(&EvidenceRef) -> String) -> String {
    life.origin.answers.iter().map(part).collect::<Vec<_>>().join(" ")
}

fn decider(answer: &EvidenceRef) -> String {
    answer.decided_by.as_ref().map_or_else(|| "unknown".to_owned(), Address::to_string)
}

fn text(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}
