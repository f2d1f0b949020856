//! The report for a terminal.

use std::io::{self, Write};

use crate::apps::replay::{Figures, Rate, ReplayReport, count, percent};
use crate::cli::output::table;
use crate::infra::terminal::printable;

pub(super) fn write(out: &mut impl Write, report: &ReplayReport) -> io::Result<()> {
    for warning in &report.warnings {
        writeln!(out, "warning: {}\n", printable(warning))?;
    }
    writeln!(out, "{}", report.headline())?;
    report.upshot().iter().try_for_each(|sentence| writeln!(out, "{sentence}"))?;
    writeln!(out)?;
    outcomes(out, report)?;
    errors(out, report)?;
    samples(out, report)?;
    reasons(out, report)?;
    left(out, report)?;
    for (matcher, it) in &report.comparisons {
        writeln!(out, "\n{}", printable(&format!("{matcher} in place of {}:", it.against())))?;
        let [newly, lost, flipped, same] = [it.newly_decided, it.lost, it.flipped, it.same].map(count);
        writeln!(out, "  {newly} newly decided, {lost} no longer decided, {flipped} flipped, {same} the same")?;
        for (kind, errors) in it.by_kind() {
            let [shared, fixed, new] = [errors.shared, errors.fixed, errors.new].map(count);
            writeln!(out, "  {kind}: {shared} shared, {fixed} fixed, {new} new")?;
        }
        if it.not_compared > 0 {
            writeln!(out, "  {} not compared: history is lost on one side", count(it.not_compared))?;
        }
    }
    if !report.checks.is_empty() {
        let rows = report.checks.iter().map(|check| {
            [if check.passed { "pass" } else { "FAIL" }.to_owned(), check.matcher.clone(), check.message.clone()]
        });
        writeln!(out)?;
        table(out, ["RESULT", "MATCHER", "THRESHOLD"], rows)?;
    }
    Ok(())
}

fn outcomes(out: &mut impl Write, report: &ReplayReport) -> io::Result<()> {
    let rows = report.entrants().map(|(name, it)| {
        let [proposals, allowed, denied, held, inadmissible, duplicate, lost] =
            [it.proposals, it.allowed, it.denied, it.held, it.inadmissible, it.duplicate, it.lost_history].map(count);
        [name.to_owned(), proposals, allowed, denied, held, inadmissible, duplicate, lost, percent(it.coverage)]
    });
    let header =
        ["MATCHER", "PROPOSALS", "ALLOWED", "DENIED", "HELD", "INADMISSIBLE", "DUPLICATE", "LOST HISTORY", "COVERAGE"];
    table(out, header, rows)
}

fn errors(out: &mut impl Write, report: &ReplayReport) -> io::Result<()> {
    let cell = |rate: Rate| if rate.of == 0 { rate.to_string() } else { format!("{} = {rate}", count(rate.count)) };
    let rows = report.entrants().map(|(name, Figures { rates, decided, .. })| {
        let [allows, wider, denies] = [rates.false_allow, rates.wider_than_human, rates.false_deny].map(cell);
        [name.to_owned(), count(rates.error.of), count(decided.unchecked), allows, wider, denies]
    });
    writeln!(out)?;
    table(out, ["MATCHER", "CHECKED", "UNCHECKED", "FALSE ALLOWS", "WIDER THAN HUMAN", "FALSE DENIES"], rows)?;
    writeln!(
        out,
        "Coverage is of all escalations. Rates are of the allows or denies that a human checked (95% intervals)."
    )
}

fn samples(out: &mut impl Write, report: &ReplayReport) -> io::Result<()> {
    for (name, Figures { sampled, .. }) in report.entrants() {
        let left = sampled.answered + sampled.unchecked;
        if left > 0 {
            let [left, answered, agreed] = [left, sampled.answered, sampled.agreed].map(count);
            writeln!(out, "{}: {left} sampled for review, {answered} answered, {agreed} agreed.", printable(name))?;
        }
    }
    Ok(())
}

fn left(out: &mut impl Write, report: &ReplayReport) -> io::Result<()> {
    let Some(workload) = report.workload.as_ref().filter(|workload| workload.left > 0) else { return Ok(()) };
    for (title, shares) in workload.lists() {
        let rows = shares.iter().map(|share| {
            [share.name.clone(), count(share.escalations), percent(share.escalations as f64 / workload.left as f64)]
        });
        writeln!(out)?;
        table(out, [&title.to_uppercase(), "LEFT TO HUMANS", "SHARE"], rows)?;
    }
    Ok(())
}

fn reasons(out: &mut impl Write, report: &ReplayReport) -> io::Result<()> {
    let rows = report.entrants().flat_map(|(name, figures)| {
        let reasons = figures.ranked_reasons().into_iter();
        reasons.map(|(outcome, code, number)| [name.to_owned(), outcome.to_owned(), code.to_owned(), count(number)])
    });
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    table(out, ["MATCHER", "NOT DECIDED", "REASON", "PROPOSALS"], rows)
}
