//! All that an act would start and end. Every preview says it in these words.

use maud::{Markup, html};
use precedent::review::{Effects, MOST_JUDGED, NextTime, may_see};

use super::answer_parts::{gist, path_of};
use super::words::count;
use crate::apps::web::tally::Tally;
use crate::apps::web::view::{PAGE_SIZE, ReviewerView};

pub fn list(view: &ReviewerView, effects: &Effects) -> Markup {
    let tally = Tally::of(view, effects);
    let shown = Vec::from_iter(effects.stopped.iter().filter(|it| may_see(view.me, it)).take(PAGE_SIZE));
    html! {
        ul.effects {
            @if !effects.granted.is_empty() {
                li { "The agent gets " (count(effects.granted.len(), "grant")) " now, for no more than it asked." }
            }
            @if tally.covered > 0 {
                li { "It covers " strong { (count(tally.covered, "other waiting request")) } ", which the matchers are given again." }
            }
            li { @if tally.ended == 0 { "No live grant ends." } @else { strong { (count(tally.ended, "live grant")) " will end at once." } } }
            @if tally.denials_undone > 0 { li { (count(tally.denials_undone, "automatic denial")) " will be undone." } }
            @if tally.returning > 0 { li { (count(tally.returning, "request")) " will come back to the inbox." } }
            @if tally.stopped > 0 {
                li {
                    strong { (count(tally.stopped, "remembered approval")) " will stop working, wholly or in part." }
                    ul { @for answer in shown { li { a href=(path_of("/answer", answer)) { (gist(answer)) } } } }
                }
            }
            @if effects.is_cut_short { li { "Only " (MOST_JUDGED) " approvals and waiting requests were looked at, so there may be more." } }
            @if let Some(next) = effects.next_time { li { (next_time(next)) } }
        }
    }
}

pub fn next_time(next: NextTime) -> &'static str {
    match next {
        NextTime::Asked => "Next time you are asked again.",
        NextTime::Allowed => "Next time the same request may be granted without you.",
        NextTime::AllowedInPart => {
            "Next time the same request may be given the approved part without you, and you are not asked about the rest."
        }
        NextTime::Denied => "Next time the same request may be denied without you.",
    }
}
