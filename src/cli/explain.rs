use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::snapshot::SnapshotArgs;
use super::{Exit, output};
use crate::clock::now;
use crate::contract::{Address, Capability, Parties, Proposal, Proposed, Timestamp};
use crate::decision::{Outcome, Verdict, decide};
use crate::operate::read_proposals;
use crate::review::{Control, Review, ReviewedVerdict};
use crate::terminal::printable;

/// Show why a proposal gets its verdict, and what its human can choose
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent explain proposal.json --resolved answers.jsonl --policy policy.toml --reviewer human:ann

Exit status: 0, or 2 if it could not run.")]
pub(super) struct ExplainArgs {
    /// The proposals; - reads standard input
    proposals: PathBuf,

    /// Explain only the proposal on this line
    #[arg(long, value_name = "N")]
    line: Option<u64>,

    /// Whose choices to show, as KIND:ID [default: the request's owner]
    #[arg(long, value_name = "ADDRESS")]
    reviewer: Option<Address>,

    /// Judge as of this time, such as 2026-10-03T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,

    /// Show everything, even for a small decision that needs no human
    #[arg(long)]
    full: bool,

    /// Print each verdict with its review, as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    snapshot: SnapshotArgs,
}

impl ExplainArgs {
    pub fn run(self) -> Result<Exit> {
        let proposals = read_proposals(&self.proposals, self.line)?;
        let mut snapshot = self.snapshot.read(Some(&self.proposals))?;
        let parties: HashSet<Parties> = proposals.iter().map(|proposal| (&proposal.request).into()).collect();
        snapshot.read_ledger(|entry| parties.contains(&entry.parties()))?;
        let now = self.now.unwrap_or_else(now);
        let mut out = output::stdout();
        let mut gap = "";
        for proposal in proposals {
            let reviewer = self.reviewer.as_ref().unwrap_or(&proposal.request.owner);
            let (verdict, review) = snapshot.judge((&proposal.request).into(), now, |circumstances| {
                let verdict = decide(&proposal, circumstances);
                let review = Review::new(&proposal, &verdict, reviewer, circumstances);
                (verdict, review)
            });
            if self.json {
                output::json_line(&mut out, &ReviewedVerdict { verdict: &verdict, review: Some(Box::new(review)) })?;
                continue;
            }
            let brief = !self.full && is_small(&proposal, &verdict, &review);
            writeln!(out, "{gap}{}", printable(&headline(&proposal, &verdict)))?;
            if !brief {
                lay_out(&mut out, &proposal, &verdict, &review)?;
            }
            gap = if brief { "" } else { "\n" };
        }
        out.flush()?;
        Ok(Exit::Success)
    }
}

/// The disclosure rates what was asked, so it vouches only for a grant inside that.
fn is_small(proposal: &Proposal, verdict: &Verdict, review: &Review) -> bool {
    let Outcome::Decided(decision) = &verdict.outcome else { return false };
    let request = &proposal.request;
    decision.grant.as_ref().is_none_or(|grant| {
        review.disclosure.is_slight()
            && Capability::all_within(&grant.capabilities, &request.capabilities, &request.owner)
            && !grant.capabilities.iter().any(Capability::has_every_action)
    })
}

fn headline(proposal: &Proposal, verdict: &Verdict) -> String {
    let request = &proposal.request;
    let (requester, asked) = (&request.requester, &request.capabilities);
    let Outcome::Decided(decision) = &verdict.outcome else {
        return format!("For {} to decide: may {requester} {asked}?", request.owner);
    };
    let cited: Vec<_> = proposal.citations().iter().map(|id| output::short(id)).collect();
    let grounds = format!("by {}, on {}'s answer to {}", verdict.matcher.handle(), request.owner, cited.join(", "));
    match &decision.grant {
        Some(grant) => format!("Allowed: {requester} may {}, {grounds}.", grant.granted()),
        None => format!("Denied: {requester} may not {asked}, {grounds}."),
    }
}

fn lay_out(out: &mut impl Write, proposal: &Proposal, verdict: &Verdict, review: &Review) -> io::Result<()> {
    let proposed = match &proposal.proposed {
        Proposed::Allow(width) => format!("allow {width}"),
        Proposed::Deny => "deny".into(),
    };
    let why = match verdict.outcome.holds() {
        [] if matches!(verdict.outcome, Outcome::Decided(_)) => Vec::new(),
        [] => vec![verdict.why()],
        holds => holds.iter().map(|hold| format!("{}: {}", hold.layer, hold.message)).collect(),
    };
    writeln!(out)?;
    field(out, "Proposed", [format!("{proposed}, by {} ({})", verdict.matcher.handle(), verdict.outcome.name())], "")?;
    field(out, "Judgment", &review.judgment_points, "none is needed")?;
    field(out, "Because", why, "every layer passes")?;
    if !review.layers.is_empty() {
        writeln!(out)?;
        let rows = review.layers.iter().map(|row| {
            let [a, b, c, d, e] = [row.capability, row.permission, row.delegation, row.approval, row.validity]
                .map(|status| status.to_string().replace('_', " "));
            [row.action.clone(), a, b, c, d, e]
        });
        output::table(out, ["ACTION", "CAPABILITY", "PERMISSION", "DELEGATION", "APPROVAL", "VALIDITY"], rows)?;
    }

    let disclosure = &review.disclosure;
    let risks = disclosure.risks.iter().map(|(dimension, rating)| match rating.limit {
        Some(limit) => format!("{dimension} {} (limit {limit})", rating.level),
        None => format!("{dimension} {}", rating.level),
    });
    let unstated = "policy does not say";
    writeln!(out)?;
    field(out, "Affected", &disclosure.affected, "")?;
    field(out, "Preserved", &disclosure.preserved, "")?;
    field(out, "Scope", [&disclosure.scope], "")?;
    field(out, "Risk", risks, unstated)?;
    field(out, "Reversibility", &disclosure.reversibility, unstated)?;
    field(out, "Notifies", &disclosure.notifications, unstated)?;
    field(out, "Verify", &disclosure.verification, unstated)?;
    field(out, "Evidence", &disclosure.evidence, "none")?;
    field(out, "Alternatives", &disclosure.alternatives, "none")?;

    writeln!(out, "\nChoices for {}", printable(&review.reviewer.to_string()))?;
    for control in &review.controls {
        field(out, &format!("  {}", control.choice), describe(control), "allowed")?;
    }
    writeln!(out, "\nTo record one, run `precedent answer` with --seen {}", review.version)
}

fn describe(control: &Control) -> Vec<String> {
    match control.allowed {
        true => control.approves.iter().map(|approval| format!("allowed: {approval}")).collect(),
        false => control.reasons.iter().map(|reason| format!("not allowed: {reason}")).collect(),
    }
}

/// A label, and beside it one value a line.
fn field(
    out: &mut impl Write,
    mut label: &str,
    values: impl IntoIterator<Item = impl ToString>,
    if_none: &str,
) -> io::Result<()> {
    let mut values: Vec<_> = values.into_iter().map(|value| printable(&value.to_string())).collect();
    if values.is_empty() {
        values.push(if_none.into());
    }
    values.iter().try_for_each(|value| writeln!(out, "{:<15}{value}", std::mem::take(&mut label)))
}
