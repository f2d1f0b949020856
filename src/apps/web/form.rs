//! From what a person chose on a request's page to their reply.

use std::collections::HashSet;
use std::time::Duration;

use precedent::contract::{Answer, Capability, Constraints, Count, Digest, EscalationId, Id, Timestamp, Window};
use precedent::review::{Choice, Remembered, Reply, places_to_approve, places_to_refuse};

use super::fields::{AnswerForm, Button};
use super::picking::part;
use super::view::{CaseFile, ReviewerView};

pub const MOST_NOTE_CHARS: usize = 1000;

/// How long an approval is remembered, unless its giver says otherwise.
pub const REMEMBER_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

/// The values of a request's `place` field that name no wider place.
pub const AS_ASKED: &str = "asked";
pub const NOT_REMEMBERED: &str = "none";

/// The reply that a form amounts to, or what is wrong with the form.
pub fn reply(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Result<Reply, String> {
    let damaged = || "The form was incomplete. Please choose again.".to_owned();
    let refusal = Reply {
        reviewer: view.me.clone(),
        choice: Choice::Refuse,
        part: None,
        seen: form.seen(case.escalation.id).ok_or_else(damaged)?,
        bounds: Constraints::default(),
        any_purpose: false,
        grant: false,
        once: false,
        take_back: Vec::new(),
        note: None,
    };
    let button = form.choice().ok_or_else(damaged)?;
    let bounds = match button {
        Button::Refuse | Button::PreviewRefusal => return Ok(Reply { note: note(form.text("note"))?, ..refusal }),
        Button::Once => Constraints { max_uses: Some(Count::LEAST), ..Constraints::default() },
        Button::Preview | Button::Remember => Constraints { window: until(form, view.now)?, ..Constraints::default() },
    };
    let once = button == Button::Once;
    Ok(Reply {
        choice: Choice::Approve,
        part: form.is_for_part().then(|| part(view, case, form)).transpose()?,
        bounds,
        any_purpose: !once && !is_for_its_purpose(form),
        once,
        grant: view.asks_for_grant(case),
        take_back: take_back(case, form),
        ..refusal
    })
}

/// The box for it starts ticked, on the page that has the date.
pub fn is_for_its_purpose(form: &AnswerForm) -> bool {
    form.get("until").is_none() || !form.text("purpose").is_empty()
}

/// The last day of a remembered approval, such as 2027-03-31. It is empty if there is none.
pub fn last_day(form: &AnswerForm, now: Timestamp) -> String {
    form.get("until").map_or_else(|| format!("{:.10}", now.plus(REMEMBER_FOR).to_string()), str::to_owned)
}

pub fn place_field(id: EscalationId) -> String {
    format!("place-{id}")
}

/// Names a place by what it is, since the list that it was picked from may have changed.
pub fn place_token(place: &Capability) -> String {
    format!("{:.32}", Digest::of_json(place))
}

/// The wider places that this choice may be remembered for.
pub fn places(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Vec<Capability> {
    let request = case.escalation.request();
    match form.choice() {
        Some(button) if button.refuses() => places_to_refuse(&request.key(), view.me),
        Some(button) if button.remembers() && !form.is_for_part() => {
            places_to_approve(&request.key(), view.me, &view.circumstances(request))
        }
        _ => Vec::new(),
    }
}

/// What the choice for `case` is remembered for.
pub fn remembered(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Result<Remembered, String> {
    let refuses = form.choice().is_some_and(Button::refuses);
    match form.get(&place_field(case.escalation.id)) {
        None if refuses && case.escalation.is_one_of_several() => Ok(Remembered::Nothing),
        Some(NOT_REMEMBERED) if refuses => Ok(Remembered::Nothing),
        None | Some(AS_ASKED) => Ok(Remembered::AsAsked),
        Some(token) => {
            let place = places(view, case, form).into_iter().find(|place| place_token(place) == token);
            place.map(Remembered::Place).ok_or_else(|| "That place is not one that you can choose here.".into())
        }
    }
}

/// Names a refusal as it was shown. A request id may hold characters that a form would change.
pub fn refusal_token(refusal: &Answer) -> String {
    format!("{:.32}", Digest::of_json(&(&refusal.request_id, refusal.version(), refusal.decided_at)))
}

fn take_back(case: &CaseFile, form: &AnswerForm) -> Vec<Id> {
    let ticked: HashSet<_> = form.text("take_back").split(',').collect();
    let refusals = case.refusals.shown.iter().map(|refusal| &refusal.answer);
    refusals.filter(|it| ticked.contains(&*refusal_token(it))).map(|it| it.request_id.clone()).collect()
}

fn note(text: &str) -> Result<Option<String>, String> {
    let text = text.trim().replace("\r\n", "\n");
    if text.chars().count() > MOST_NOTE_CHARS {
        return Err(format!("A note can have up to {MOST_NOTE_CHARS} characters."));
    }
    Ok(Some(text).filter(|text| !text.is_empty()))
}

/// To the end of the chosen day. The page's script says how many minutes that day is `behind` UTC.
fn until(form: &AnswerForm, now: Timestamp) -> Result<Window, String> {
    let day = last_day(form, now);
    if day.is_empty() {
        return Ok(Window::default());
    }
    let start: Timestamp = format!("{day}T00:00:00Z").parse().map_err(|_| "That is not a date, such as 2027-03-31.")?;
    let behind = form.text("behind").parse().ok().filter(|it: &i64| (-840..=720).contains(it)).unwrap_or(0);
    let end = Timestamp::from_millis(start.plus(Duration::from_secs(24 * 3600)).millis() + behind * 60_000);
    Window::new(None, Some(end)).filter(|_| end > now).ok_or_else(|| "That date has passed.".into())
}
