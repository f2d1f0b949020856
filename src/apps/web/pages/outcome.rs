//! What became of a request that no longer waits.

use std::rc::Rc;

use maud::{Markup, html};
use precedent::authority::{Closed, human_grant};
use precedent::contract::{LedgerEntry, Region, Timestamp};
use precedent::evidence::{Recorded, Stance};
use precedent::review::may_see;

use super::answer_parts::{gist, path_of};
use super::decisions::fate;
use super::inbox;
use super::words::{ago, deeds, prose, sentences, you_or};
use crate::apps::web::search::Search;
use crate::apps::web::view::ReviewerView;
use crate::infra::view::KnownEscalation;

/// `None` while it waits.
pub fn of(view: &ReviewerView, escalation: &KnownEscalation) -> Option<Markup> {
    let (is_approved, body) = match view.state.closed(escalation) {
        None if view.state.is_timely(escalation.request(), view.now) => return None,
        None => (
            false,
            html! { p.lead { "This request has run out." } p { "If the agent still needs it, it will ask again." } },
        ),
        Some(Closed::ByMachine(entry)) => (
            false,
            html! {
                p.lead { "This was decided automatically, from an earlier answer." }
                @if view.decision(entry.id).is_some() { p { (fate(view, entry)) " " a href={ "/decisions/" (entry.id) } { "See the decision" } } }
            },
        ),
        Some(Closed::ByHuman { answer, grant: Some(grant) })
            if answer.as_ref().is_none_or(|it| it.is_dismissal()) && view.decision(grant.id).is_some() =>
        {
            (
                false,
                html! { p.lead { "This was approved, and that answer no longer stands." } p { (fate(view, grant)) } },
            )
        }
        Some(Closed::ByHuman { answer: Some(answer), grant }) if may_see(view.me, &answer) => {
            (answer.outcome.approval().is_some(), answered(view, escalation, &answer, grant))
        }
        Some(Closed::ByHuman { .. }) => (false, html! { p.lead { "Somebody else has answered this." } }),
    };
    let next = view.inbox(&Search::default()).first().map(inbox::path_of);
    Some(html! {
        div.notice.good[is_approved] {
            (body)
            div.buttons {
                @if let Some(next) = next { a.button href=(next) autofocus { "Next request" } }
                a.button href="/" data-returns { "Back to the inbox" }
            }
        }
    })
}

/// The answer to a wider place that was given with this one.
fn remembered_with(view: &ReviewerView, answer: &Recorded) -> Option<Rc<Recorded>> {
    let stance = if answer.outcome.approval().is_some() { Stance::Approves } else { Stance::Refuses };
    let (evidence, region) = (view.state.evidence(), Region::of(answer.key.capabilities.first()?, &answer.key.owner));
    let mut near = evidence.near(stance, (&answer.key).into(), &region);
    near.find(|it| {
        it.decided_at == answer.decided_at.plus(Timestamp::TICK)
            && it.decided_by == answer.decided_by
            && !it.directions().once
    })
}

fn answered(
    view: &ReviewerView,
    escalation: &KnownEscalation,
    answer: &Recorded,
    grant: Option<&LedgerEntry>,
) -> Markup {
    let asks = answer.asks_grant_for() == Some(escalation.id);
    let wider = remembered_with(view, answer);
    html! {
        p.lead {
            @if answer.outcome.approval().is_some() { "Approved" } @else { "Refused" }
            @if answer.directions().once && wider.is_none() { " once" }
            " by " (you_or(answer.decided_by.as_ref().unwrap_or(&answer.key.owner), view.me)) ", " (ago(answer.decided_at, view.now)) "."
        }
        @if let Some(wider) = &wider { p { "It is remembered that " (gist(wider)) "." } }
        @if let Some(part) = answer.outcome.approval().filter(|it| it.capabilities != answer.key.capabilities) {
            p { "Only this part:" } (deeds(&part.capabilities))
        }
        @if let Some(note) = view.state.answer_index.note(answer.slot()) { p { "Note: " q { (prose(note)) } } }
        @match (grant, (asks && grant.is_none()).then(|| human_grant(answer, &view.circumstances(escalation.request())))) {
            (Some(grant), _) => p { "The agent has been given its grant. " @if view.decision(grant.id).is_some() { (fate(view, grant)) } },
            (None, Some(Ok(_))) => p { "The answer is recorded. The service has not issued the agent's grant yet." },
            (None, Some(Err(reasons))) => {
                p { "The agent has not been given a grant." }
                // The reasons may quote any of the owner's answers.
                @if answer.key.owner == *view.me { (sentences(&reasons)) } @else { p { "Only the owner is shown why." } }
            },
            (None, None) => {},
        }
        @if (wider.is_some() || !answer.is_dismissal()) && view.answer(&answer.key.namespace_id, &answer.request_id).is_some() {
            p { a href=(path_of("/answer", wider.as_deref().unwrap_or(answer))) { "See or withdraw this answer" } }
        }
    }
}
