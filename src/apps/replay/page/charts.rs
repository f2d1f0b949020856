//! The page's charts, in SVG and CSS.

use maud::{Markup, html};
use strum::VariantArray;

use super::names::name;
use crate::apps::replay::ReplayReport;
use crate::apps::replay::numbers::{count, counted, percent};
use crate::apps::replay::timeline::{Band, Timeline};
use crate::infra::terminal::printable;

/// The area inside a chart's axes, and the values at its far edges.
struct Plot {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
    x_max: f64,
    y_max: f64,
}

impl Plot {
    fn x(&self, value: f64) -> f64 {
        tenths(self.left + (self.right - self.left) * value / self.x_max)
    }

    fn y(&self, value: f64) -> f64 {
        tenths(self.bottom - (self.bottom - self.top) * value / self.y_max)
    }

    fn grid(&self, ticks: &[f64], label: impl Fn(f64) -> String) -> Markup {
        html! {
            @for &tick in ticks {
                line.grid x1=(self.left) x2=(self.right) y1=(self.y(tick)) y2=(self.y(tick)) {}
                text.tick x=(self.left - 6.0) y=(self.y(tick) + 4.0) text-anchor="end" { (label(tick)) }
            }
        }
    }
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// Round values from zero to just past `most`, in about `steps` steps, and the last of them.
fn ticks(most: f64, steps: f64) -> (Vec<f64>, f64) {
    let magnitude = 10_f64.powf((most / steps).log10().floor());
    let sizes = [1.0, 2.0, 5.0].map(|factor| factor * magnitude);
    let step = sizes.into_iter().find(|step| step * steps >= most).unwrap_or(10.0 * magnitude);
    let last = (most / step).ceil();
    ((0..=last as u32).map(|index| f64::from(index) * step).collect(), last * step)
}

fn round_percent(share: f64) -> String {
    format!("{}%", (share * 1e6).round() / 1e4)
}

/// Outlines that differ in shape as well as colour, so that matchers with the same figures all stay visible.
const SYMBOLS: [(&str, &str); 6] = [
    ("#0072b2", "M-5-5h10v10h-10z"),
    ("#d55e00", "M0-7l7 7-7 7-7-7z"),
    ("#009e73", "M-5-5l10 10M5-5l-10 10"),
    ("#b8508c", "M0-8l7.5 13h-15z"),
    ("#a67400", "M0 8l7.5-13h-15z"),
    ("#5b4bc4", "M-8 0h16M0-8v16"),
];
const YARDSTICK_SYMBOL: (&str, &str) = ("#59636e", "M-8 0a8 8 0 1 0 16 0a8 8 0 1 0-16 0");

pub(super) fn tradeoff(report: &ReplayReport) -> Markup {
    let symbols = SYMBOLS.into_iter().cycle().take(report.matchers.len()).chain([YARDSTICK_SYMBOL]);
    let points: Vec<_> = report
        .entrants()
        .zip(symbols)
        .filter_map(|((matcher, it), symbol)| {
            Some((matcher, symbol, it.coverage, it.rates.false_allow.rate?, it.rates.false_allow))
        })
        .collect();
    if points.is_empty() {
        return html! { p.note { "No human checked any allow, so there is nothing to plot." } };
    }
    let (x_ticks, x_max) = ticks(points.iter().map(|point| point.2).fold(0.001, f64::max), 5.0);
    let (y_ticks, y_max) = ticks(points.iter().map(|point| point.4.high).fold(0.001, f64::max), 5.0);
    let plot = Plot { left: 62.0, right: 500.0, top: 10.0, bottom: 215.0, x_max, y_max };
    html! {
        svg viewBox="0 0 520 258" role="img" aria-label="Each matcher's coverage and false-allow rate" {
            (plot.grid(&y_ticks, round_percent))
            @for tick in x_ticks { text.tick x=(plot.x(tick)) y="232" text-anchor="middle" { (round_percent(tick)) } }
            text.tick x="281" y="252" text-anchor="middle" { "Escalations taken off humans" }
            text.tick transform="translate(12 112) rotate(-90)" text-anchor="middle" { "False allows" }
            @for (matcher, (colour, outline), coverage, observed, rate) in &points {
                @let x = plot.x(*coverage);
                g.point stroke=(colour) {
                    title { (name(matcher)) ": coverage " (percent(*coverage)) ", false allows " (rate) }
                    line x1=(x) x2=(x) y1=(plot.y(rate.low)) y2=(plot.y(rate.high)) {}
                    path d=(outline) transform={ "translate(" (x) " " (plot.y(*observed)) ")" } {}
                }
            }
        }
        .legend {
            @for (matcher, (colour, outline), ..) in &points {
                span { svg viewBox="-10 -10 20 20" stroke=(colour) { path d=(outline) {} } (name(matcher)) }
            }
        }
        p.note { "Lower and further right is better. Lines are 95% intervals." }
    }
}

fn style(band: Band) -> (&'static str, &'static str) {
    match band {
        Band::Wrong => ("wrong", "Wrong"),
        Band::Agreed => ("agreed", "Agreed with the human"),
        Band::Unchecked => ("unchecked", "No human checked"),
        Band::Undecided => ("undecided", "Not decided"),
        Band::Lost => ("lost", "Lost history"),
    }
}

pub(super) fn timelines(report: &ReplayReport) -> Markup {
    let periods = || report.timelines.values().flat_map(|timeline| timeline.counts.values());
    let tallest = periods().map(|bands| bands.values().sum::<u64>()).max().unwrap_or(0);
    let shown = Band::VARIANTS.iter().filter(|band| periods().any(|bands| bands.contains_key(band)));
    html! {
        .legend {
            @for (class, label) in shown.copied().map(style) { span { i class=(class) {} (label) } }
            @if let Some(timeline) = report.timelines.values().next() {
                span.muted { "Each bar is " (period_length(timeline)) " of proposals. Times are UTC." }
            }
        }
        .cards {
            @for (matcher, it) in &report.timelines { .card { h3 { (name(matcher)) } (timeline(it, tallest)) } }
        }
    }
}

fn period_length(timeline: &Timeline) -> String {
    let minutes = timeline.step.unsigned_abs() / 60_000;
    let (unit, size) = [("day", 1440), ("hour", 60)].into_iter().find(|it| minutes >= it.1).unwrap_or(("minute", 1));
    counted(minutes / size, unit)
}

fn timeline(timeline: &Timeline, tallest: u64) -> Markup {
    let (y_ticks, y_max) = ticks(tallest.max(5) as f64, 5.0);
    let plot = Plot { left: 48.0, right: 516.0, top: 8.0, bottom: 128.0, x_max: timeline.periods as f64, y_max };
    let width = tenths((plot.x(1.0) - plot.left) * 0.85);
    let bars = timeline.counts.iter().flat_map(|(&period, bands)| {
        bands.iter().scan(0, move |stacked, (&band, &number)| {
            *stacked += number;
            Some((period, style(band), number, *stacked))
        })
    });
    html! {
        svg viewBox="0 0 520 150" role="img" aria-label="Proposals in each period, by how they ended" {
            (plot.grid(&y_ticks, |tick| count(tick as u64)))
            @for (period, (class, label), number, stacked) in bars {
                @let height = tenths(plot.bottom - plot.y(number as f64));
                rect class=(class) x=(plot.x(period as f64)) y=(plot.y(stacked as f64)) width=(width) height=(height) {
                    title { (timeline.label(period)) ". " (label) ": " (count(number)) }
                }
            }
            text.tick x=(plot.left) y="145" { (timeline.label(0)) }
            text.tick x=(plot.right) y="145" text-anchor="end" { (timeline.label(timeline.periods)) }
        }
    }
}

pub(super) fn reasons(report: &ReplayReport) -> Markup {
    html! {
        .cards {
            @for (matcher, figures) in &report.matchers {
                .card {
                    h3 { (name(matcher)) }
                    @if figures.reasons.is_empty() { p.note { "Nothing was held or inadmissible." } }
                    @for (outcome, code, number) in figures.ranked_reasons() {
                        @let share = number as f64 / figures.proposals as f64;
                        .reason {
                            span { code { (code) } " " span.muted { (outcome.replace('_', " ")) } }
                            span { (count(number)) span.muted { " (" (percent(share)) ")" } }
                            .track { div style={ "width:" (tenths(share * 100.0)) "%" } {} }
                            @if let Some((_, example)) = figures.examples.get(code) { small { (printable(example)) } }
                        }
                    }
                }
            }
        }
    }
}
