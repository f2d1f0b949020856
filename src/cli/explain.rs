use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use precedent::authority::Hold;
use precedent::contract::{
    Address, Approval, Capability, CapabilityRequest, EscalationId, Id, Parties, Proposal, Proposed, Timestamp,
};
use precedent::decision::{Outcome, Verdict, decide};
use precedent::review::{Control, Refusals, Review, ReviewedVerdict, UNSEEN_OBJECTION, for_its_purpose, holds_for};
use serde::Serialize;

use super::snapshot::SnapshotArgs;
use super::{Exit, output};
use crate::apps::operate::{Asked, read_asked};
use crate::infra::clock::now;
use crate::infra::terminal::printable;

/// Show what a human can choose for a request, and why a proposal for it gets its verdict
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  precedent explain proposal.json --resolved answers.jsonl \\
    --policy policy.toml --reviewer human:ann

Exit status: 0, or 2 if it could not run.")]
pub(super) struct ExplainArgs {
    /// The requests or proposals; - reads standard input
    file: PathBuf,

    /// Explain only the one on this line
    #[arg(long, value_name = "N")]
    line: Option<u64>,

    /// Whose choices to show, as KIND:ID. Answers that they may not see are left out [default: the request's owner]
    #[arg(long, value_name = "ADDRESS")]
    reviewer: Option<Address>,

    /// Judge as of this time, such as 2026-10-03T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Timestamp>,

    /// Show everything, even for a small decision that needs no human
    #[arg(long)]
    full: bool,

    /// Print each review as JSON. The owner's review of a proposal comes with its whole verdict
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    snapshot: SnapshotArgs,
}

impl ExplainArgs {
    pub fn run(self) -> Result<Exit> {
        let asked = read_asked(&self.file, self.line)?;
        let mut snapshot = self.snapshot.read(Some(&self.file))?;
        let parties: HashSet<_> = asked.iter().map(|it| Parties::from(&it.proposal.request).id()).collect();
        snapshot.read_ledger(move |entry| parties.contains(&entry.parties().id()))?;
        let now = self.now.unwrap_or_else(now);
        let mut out = output::stdout();
        let mut gap = "";
        for Asked { proposal, is_proposed } in &asked {
            let request = &proposal.request;
            let reviewer = self.reviewer.as_ref().unwrap_or(&request.owner);
            let circumstances = snapshot.circumstances(request.into(), now);
            let verdict = decide(proposal, &circumstances);
            let review = Review::new(proposal, &verdict, reviewer, &circumstances);
            let refusals = Refusals::inside_request(request, reviewer, &circumstances);
            let verdict = is_proposed.then_some(&verdict);
            if self.json {
                print_json(&mut out, request, verdict, review)?;
                continue;
            }
            let brief = !self.full && verdict.is_some_and(|verdict| is_small(proposal, verdict, &review));
            writeln!(out, "{gap}{}", printable(&headline(proposal, verdict, reviewer)))?;
            if !brief {
                lay_out_verdict(&mut out, proposal, verdict, &review)?;
                lay_out_review(&mut out, request, &review)?;
                lay_out_refusals(&mut out, &refusals)?;
                writeln!(out, "\nTo record one, run `precedent answer` with --seen {}", review.version)?;
            }
            gap = if brief { "" } else { "\n" };
        }
        out.flush()?;
        Ok(Exit::Success)
    }
}

/// A review without a whole verdict: a bare request has none, and one tells of answers that only their owner may see.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReviewAlone<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<&'static str>,
    escalation_id: EscalationId,
    request_id: &'a Id,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    holds: Vec<Hold>,
    review: Review,
}

fn print_json(
    out: &mut impl Write,
    request: &CapabilityRequest,
    verdict: Option<&Verdict>,
    review: Review,
) -> Result<()> {
    if let Some(verdict) = verdict.filter(|_| review.reviewer == request.owner) {
        return Ok(output::json_line(out, &ReviewedVerdict { verdict, review: Some(Box::new(review)) })?);
    }
    let alone = ReviewAlone {
        outcome: verdict.map(|verdict| verdict.outcome.name()),
        escalation_id: request.escalation_id(),
        request_id: &request.id,
        holds: verdict.map(|verdict| holds_for(&review.reviewer, request, verdict)).unwrap_or_default(),
        review,
    };
    Ok(output::json_line(out, &alone)?)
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

fn headline(proposal: &Proposal, verdict: Option<&Verdict>, reviewer: &Address) -> String {
    let request = &proposal.request;
    let (requester, asked) = (&request.requester, &request.capabilities);
    let Some(verdict @ Verdict { outcome: Outcome::Decided(decision), .. }) = verdict else {
        return format!("For {} to decide: may {requester} {asked}?", request.owner);
    };
    if *reviewer != request.owner {
        return format!("The request of {requester} to {asked} is {} automatically.", verdict.outcome.name());
    }
    let cited: Vec<_> = proposal.citations().iter().map(|id| output::short(id)).collect();
    let grounds = format!("by {}, on {}'s answer to {}", verdict.matcher.handle(), request.owner, cited.join(", "));
    match &decision.grant {
        Some(grant) => format!("Allowed: {requester} may {}, {grounds}.", grant.granted()),
        None => format!("Denied: {requester} may not {asked}, {grounds}."),
    }
}

fn lay_out_verdict(
    out: &mut impl Write,
    proposal: &Proposal,
    verdict: Option<&Verdict>,
    review: &Review,
) -> io::Result<()> {
    writeln!(out)?;
    let Some(verdict) = verdict else { return field(out, "Proposed", ["nothing"], "") };
    let proposed = match &proposal.proposed {
        Proposed::Allow(width) => format!("allow {width}"),
        Proposed::Deny => "deny".into(),
    };
    let why = match (&*holds_for(&review.reviewer, &proposal.request, verdict), &verdict.outcome) {
        ([], Outcome::Decided(_)) => Vec::new(),
        // The whole of it would give the limits of the cited approvals.
        ([], Outcome::Shadowed(would_be)) if review.reviewer != proposal.request.owner => {
            vec![format!("would be {}", would_be.name())]
        }
        ([], _) => vec![verdict.why()],
        (holds, _) => holds.iter().map(|hold| format!("{}: {}", hold.layer, hold.message)).collect(),
    };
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
    Ok(())
}

fn lay_out_review(out: &mut impl Write, request: &CapabilityRequest, review: &Review) -> io::Result<()> {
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
    let unseen = disclosure.has_unseen_objection.then(|| UNSEEN_OBJECTION.to_owned());
    let none = if review.reviewer == request.owner { "none" } else { "none that you may see" };
    field(out, "Evidence", disclosure.evidence.iter().map(ToString::to_string).chain(unseen), none)?;
    field(out, "Alternatives", &disclosure.alternatives, "none")?;

    writeln!(out, "\nChoices for {}", printable(&review.reviewer.to_string()))?;
    for control in &review.controls {
        field(out, &format!("  {}", control.choice), describe(control, request), "allowed")?;
    }
    Ok(())
}

fn lay_out_refusals(out: &mut impl Write, refusals: &Refusals) -> io::Result<()> {
    if refusals.is_empty() {
        return Ok(());
    }
    let shown = refusals.shown.iter().map(|refusal| match refusal.withdrawal {
        Ok(_) => format!("{refusal}. To lift it, approve with --take-back and that request id."),
        Err(reason) => format!("{refusal}. {reason}"),
    });
    writeln!(out, "\nRefusals that an approval does not lift, and that stop its grant")?;
    field(out, "", shown.chain(refusals.has_unseen.then(|| Refusals::UNSEEN.to_owned())), "")
}

fn describe(control: &Control, request: &CapabilityRequest) -> Vec<String> {
    let by_default = |approval: &Approval| match for_its_purpose(&approval.constraints, request) {
        Some(constraints) => format!("allowed: {}", Approval { constraints, ..approval.clone() }),
        None => format!("allowed with --any-purpose: {approval}"),
    };
    match control.allowed {
        true => control.approves.iter().map(by_default).collect(),
        false => control.reasons.iter().map(|reason| format!("not allowed: {reason}")).collect(),
    }
}

/// A label, and beside it one value a line.
fn field(
    out: &mut impl Write,
    label: &str,
    values: impl IntoIterator<Item = impl ToString>,
    if_none: &str,
) -> io::Result<()> {
    let mut values: Vec<_> = values.into_iter().map(|value| printable(&value.to_string())).collect();
    if values.is_empty() {
        values.push(if_none.into());
    }
    for (index, value) in values.iter().enumerate() {
        writeln!(out, "{:<15}{value}", if index == 0 { label } else { "" })?;
    }
    Ok(())
}
