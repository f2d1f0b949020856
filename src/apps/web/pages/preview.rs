//! Before an answer that does more than to settle one request: what it is remembered for, and all that follows.

use std::collections::BTreeSet;

use maud::{Markup, html};
use precedent::authority::Code;
use precedent::contract::{Answer, AnswerOutcome, Capability, Constraints, Parties, PrecedentKey, Region};
use precedent::evidence::PlaceMark;
use precedent::review::{Refusals, Remembered, objections, refused_width};
use precedent::tools::{Reading, reading};

use super::answer_parts::{gist, path_of};
use super::frame::Tab;
use super::words::{self, bounds, count, deed, deeds, deeds_in_brief, name, said, span};
use super::{Page, calls, effects, grounds, link};
use crate::apps::web::answering::Draft;
use crate::apps::web::fields::{AnswerForm, Button};
use crate::apps::web::form::{self, AS_ASKED, MOST_NOTE_CHARS, NOT_REMEMBERED, place_field, place_token};
use crate::apps::web::view::{CaseFile, ReviewerView};

const MOST_COMMANDS_NAMED: usize = 5;

pub fn is_from_preview(form: &AnswerForm) -> bool {
    form.get("previewed").is_some()
}

/// The preview that a form was sent from, if it was, with what was typed.
pub fn again(view: &ReviewerView, cases: &[CaseFile], form: &AnswerForm) -> Option<Page> {
    let draft = is_from_preview(form).then(|| view.draft(cases, form))?;
    cases.first().filter(|case| view.is_waiting(case.escalation)).map(|_| page(view, cases, &draft, form))
}

pub fn page(view: &ReviewerView, cases: &[CaseFile], draft: &Result<Draft, Vec<String>>, form: &AnswerForm) -> Page {
    let (title, choice, label) = match form.choice() {
        Some(button) if button.refuses() => ("Refuse this?", Button::Refuse, "Refuse"),
        Some(button) if button.remembers() => ("Remember this approval?", Button::Remember, "Approve and remember"),
        _ => ("Approve this once?", Button::Once, "Approve once"),
    };
    let path = cases.first().map(|case| format!("/requests/{}", case.escalation.id)).unwrap_or_default();
    let calls = Vec::from_iter(form.all("call").map(|call| ("call", call)));
    let back = link(&path, &calls);
    let is_set_here = |name: &str| {
        ["choice", "note", "until", "behind", "purpose", "shown", "previewed"].contains(&name)
            || name.starts_with("place-")
    };
    let body = html! {
        p.back { a href=(back) { "← Back to the request" } }
        h1 { (title) }
        div #outcome data-live role="status" {}
        form #controls method="post" action=(path) data-previews=(<&str>::from(choice)) {
            @for (name, value) in form.0.iter().filter(|(name, _)| !is_set_here(name)) { input type="hidden" name=(name) value=(value); }
            input type="hidden" name="previewed" value="yes";
            // A link may have brought them here, past the request's own page.
            @for case in cases { (grounds::weighty(view, case)) }
            @for case in cases { (places(view, case, cases, form)) }
            section.card.weighty #preview data-live aria-live="polite" {
                @match draft {
                    Ok(draft) => {
                        (what_is_remembered(view, cases, draft))
                        (effects::list(view, &draft.effects))
                        input type="hidden" name="shown" value=(draft.token());
                    },
                    Err(reasons) => { p.lead { "This can't be recorded as it is." } (words::objections(reasons)) },
                }
            }
            div.card {
                @if choice == Button::Remember { (limits(view, cases, form)) }
                @if choice == Button::Refuse {
                    label for="note" { "A note, if you like" }
                    textarea #note name="note" rows="2" maxlength=(MOST_NOTE_CHARS) { (form.text("note")) }
                }
                div.buttons {
                    button.primary[choice != Button::Refuse].danger[choice == Button::Refuse] name="choice" value=(<&str>::from(choice)) { (label) }
                    a href=(back) { "Cancel" }
                }
            }
        }
    };
    // An empty date means that there is no last day, so it must stay in the query.
    let fields = form.0.iter().filter(|(name, _)| name != "note").map(|(name, value)| (&**name, &**value));
    let no_end = if form.get("until") == Some("") { "&until=" } else { "" };
    let fields = fields.chain((!is_from_preview(form)).then_some(("previewed", "yes")));
    Page { address: Some(link(&path, &Vec::from_iter(fields)) + no_end), ..Page::new(title, Tab::Inbox, body) }
}

/// The choice of what one request's answer is remembered for, if there is any.
fn places(view: &ReviewerView, case: &CaseFile, cases: &[CaseFile], form: &AnswerForm) -> Markup {
    let (request, refuses) = (case.escalation.request(), form.choice().is_some_and(Button::refuses));
    let (wider, chosen) = (form::places(view, case, form), form::remembered(view, case, form).ok());
    let option = |value: &str, it: Remembered, label: Markup| {
        html! { label { input type="radio" name=(place_field(case.escalation.id)) value=(value) checked[chosen == Some(it)]; span { (label) } } }
    };
    let as_asked = if refuses { refused_width(&request.capabilities) } else { request.capabilities.clone() };
    html! {
        @if refuses || !wider.is_empty() {
            fieldset.card.places {
                legend {
                    @if refuses { "Refuse from now on" } @else { "Remember it for" }
                    @if cases.len() > 1 { span.faint { " (it asks to " (deeds_in_brief(&request.capabilities)) ")" } }
                }
                @if refuses { (option(NOT_REMEMBERED, Remembered::Nothing, html! { "Nothing: say no only this time" })) }
                (option(AS_ASKED, Remembered::AsAsked, deeds_in_brief(&as_asked)))
                @for place in &wider { (option(&place_token(place), Remembered::Place(place.clone()), deed(place))) }
            }
        }
    }
}

fn limits(view: &ReviewerView, cases: &[CaseFile], form: &AnswerForm) -> Markup {
    let mut purposes = Vec::from_iter(cases.iter().map(|case| &case.escalation.request().purpose));
    purposes.dedup();
    html! {
        div.ticks {
            label {
                input type="checkbox" name="purpose" value="same" checked[form::is_for_its_purpose(form)];
                span { "Only when its reason is " @if let [only] = *purposes { q { (said(only)) } } @else { "the same" } }
            }
        }
        label for="until" { "Remember until the end of this day. Clear it for no end" }
        input #until type="date" name="until" value=(form::last_day(form, view.now));
        input type="hidden" name="behind";
        p.faint { "You can withdraw it at any time under " a href="/answers" { "My answers" } ". That also ends its grants." }
    }
}

fn what_is_remembered(view: &ReviewerView, cases: &[CaseFile], draft: &Draft) -> Markup {
    let lasting = Vec::from_iter(draft.act.answers.iter().filter(|answer| !answer.directions().once));
    html! {
        @for answers in lasting.chunk_by(|a, b| is_alike(&a.key, &b.key)) {
            @if answers.iter().any(|it| it.outcome == AnswerOutcome::Refused) { (refusals(view, answers)) }
            @else { (approvals(view, cases, answers, &draft.act.withdrawals)) }
        }
        @if lasting.is_empty() {
            @let approved = draft.act.answers.iter().filter(|it| cases.iter().any(|case| case.escalation.request().id == it.request_id));
            h2 { "Nothing is remembered" }
            @for approval in approved.filter_map(|it| it.outcome.approval()) { p { "It may, this once:" } (deeds(&approval.capabilities)) }
        }
        @if !draft.act.withdrawals.is_empty() {
            p { strong { "This also takes back the refusal to" } }
            @for withdrawal in &draft.act.withdrawals { (deeds(&withdrawal.key.capabilities)) }
        }
        @if !draft.calls.left_open.is_empty() { p { "What other waiting calls need too stays open for them." } }
        @if draft.calls.ended > 0 { p { strong { "This also denies " (count(draft.calls.ended, "other waiting call")) ", with the same part." } } }
        @if draft.repeats > 0 { p { "It also answers " (count(draft.repeats, "request")) " for just the same." } }
    }
}

fn is_alike(a: &PrecedentKey, b: &PrecedentKey) -> bool {
    (Parties::from(a), &a.purpose) == (Parties::from(b), &b.purpose)
}

/// `answers` are [alike](is_alike).
fn approvals(view: &ReviewerView, cases: &[CaseFile], answers: &[&Answer], taken_back: &[Answer]) -> Markup {
    let mut requests = cases.iter().map(|case| case.escalation.request());
    let Some(request) = requests.find(|it| answers.iter().any(|answer| is_alike(&it.key(), &answer.key))) else {
        return html! {};
    };
    let (rules, approved) = (&view.state.rules, || answers.iter().filter_map(|it| it.outcome.approval()));
    let (asked, policy) = (request.lasting_constraints(), rules.policy.as_deref());
    let width = &Vec::from_iter(approved().flat_map(|it| it.capabilities.iter().cloned()));
    let holds = objections(request, view.me, width, rules).into_iter();
    let held = Vec::from_iter(holds.filter(|hold| hold.code != Code::Prohibited).map(|hold| hold.message));
    let regions = Vec::from_iter(width.iter().map(|it| Region::of(it, &request.owner)));
    let prohibitions = regions.iter().flat_map(|region| policy.into_iter().flat_map(|it| it.prohibitions_on(region)));
    let prohibitions = BTreeSet::from_iter(prohibitions.map(|(name, _)| name));
    let is_counted = approved().any(|it| {
        it.constraints.max_uses.is_some() && !policy.is_some_and(|policy| policy.may_repeat_counted(&it.capabilities))
    });
    let inside = Vec::from_iter(answers.iter().map(|it| Refusals::inside(it, view.me, &view.circumstances(request))));
    let staying = inside.iter().flat_map(|it| &it.shown).map(|it| &it.answer);
    let staying =
        Vec::from_iter(staying.filter(|it| !taken_back.iter().any(|other| other.request_id == it.request_id)));
    let has_unseen = inside.iter().any(|it| it.has_unseen);
    html! {
        h2 { "Without asking you again, " (name(&request.requester)) " could be allowed to" }
        (deeds(width))
        p {
            "That includes any smaller part of it, each time that it asks. Each grant lasts up to "
            (span(rules.max_grant_lifetime)) ". No other agent gains anything. "
            @if request.call_ends_at().is_some() { "The limits of this one call do not apply to later ones. " }
            @if asked != Constraints::default() {
                "The request's " @if request.call_ends_at().is_some() { "other" } @else { "own" } " limits stay. " (bounds(&asked))
            }
            @if let Some(age) = policy.and_then(|policy| policy.max_answer_age()) { "After " (span(age)) " you are asked again." }
        }
        @if width.iter().any(is_command) { p { "An allowed command can do whatever its program does." } }
        @if has_unseen || !staying.is_empty() {
            p { strong { "What has been refused stays refused, so a request that takes it in is not granted on this." } }
            @for refusal in staying { (deeds(&refusal.key.capabilities)) }
            @if has_unseen { p { (Refusals::UNSEEN) } }
        }
        @for prohibition in prohibitions {
            p { strong { "Some of it is under the prohibition " q { (said(prohibition)) } ", and stays prohibited." } }
        }
        @if is_counted { p { strong { "This request limits its uses, so it will not be repeated without you." } } }
        @if !held.is_empty() { div.notice.warn { p.lead { "The rules will not let all of this be granted without you." } (words::objections(&held)) } }
    }
}

/// What some refusals to one agent cover, and what can still pass.
pub fn refusals(view: &ReviewerView, refusals: &[&Answer]) -> Markup {
    let Some(key) = refusals.first().map(|it| &it.key) else { return html! {} };
    let width = &Vec::from_iter(refusals.iter().flat_map(|it| it.key.capabilities.iter().cloned()));
    let is_file = width.iter().any(|it| matches!(reading(it), Some(Reading::File { .. })));
    let lasts = |it: &Answer| {
        let approval = it.outcome.approval().filter(|_| !it.directions().once && it.key.requester == key.requester);
        approval
            .is_some_and(|it| !it.constraints.window.has_expired(view.now) && it.capabilities.iter().any(is_command))
    };
    let approvals = is_file.then(|| view.approvals_near(view.me, &[PlaceMark::anywhere(&key.requester)]));
    let commands =
        Vec::from_iter(approvals.into_iter().flatten().take(2000).filter(|it| lasts(it)).take(MOST_COMMANDS_NAMED));
    html! {
        h2 { "From now on, " (name(&key.requester)) " may not" }
        (deeds(width))
        @if let Some(caveat) = width.iter().find_map(calls::still_passing) { p { (caveat) " This refusal does not stop that." } }
        @if !commands.is_empty() {
            p { "A command that you have approved may still reach it without naming it, such as:" }
            ul { @for it in &commands { li { (gist(it)) ". " a href=(path_of("/withdraw", it)) { "Withdraw…" } } } }
        }
    }
}

fn is_command(capability: &Capability) -> bool {
    matches!(reading(capability), Some(Reading::Command { .. }))
}
