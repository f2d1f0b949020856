//! From what a person chose on a request's page to their reply.

use std::collections::HashSet;
use std::time::Duration;

use precedent::contract::{
    Answer, Capabilities, Capability, Constraints, Count, Digest, Id, Resource, Timestamp, Violation, Window,
};
use precedent::review::{Choice, Reply};

use super::fields::{AnswerForm, Button};
use super::view::{CaseFile, ReviewerView};

pub const MOST_NOTE_CHARS: usize = 1000;

/// The rows that a part is picked from: what was asked, and then the smaller places that policy suggests.
pub fn pickable<'a>(case: &'a CaseFile) -> Vec<&'a Capability> {
    let asked = &case.escalation.request().capabilities;
    let is_new =
        |it: &&Capability| !asked.iter().any(|asked| (&asked.resource, asked.scope) == (&it.resource, it.scope));
    asked.iter().chain(suggested(case).iter().filter(is_new)).collect()
}

/// The widest part that policy has nothing against, if it has something against the whole.
pub fn suggested<'a>(case: &'a CaseFile) -> &'a [Capability] {
    let narrow = case.review.controls.iter().find(|control| control.choice == Choice::Narrow && control.allowed);
    narrow.and_then(|control| control.approves.as_ref()).map_or(&[], |approval| &approval.capabilities)
}

/// The reply that a form amounts to, or what is wrong with the form.
pub fn reply(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Result<Reply, String> {
    let damaged = || "The form was incomplete. Please choose again.".to_owned();
    let refusal = Reply {
        reviewer: view.me.clone(),
        choice: Choice::Refuse,
        part: None,
        seen: form.seen.ok_or_else(damaged)?,
        bounds: Constraints::default(),
        any_purpose: false,
        grant: false,
        once: false,
        take_back: Vec::new(),
        note: None,
    };
    let button = form.choice.ok_or_else(damaged)?;
    let bounds = match button {
        Button::Refuse => return Ok(Reply { note: note(&form.note)?, ..refusal }),
        Button::Once => Constraints { max_uses: Some(Count::LEAST), ..Constraints::default() },
        Button::Preview | Button::Remember => Constraints { window: until(form, view.now)?, ..Constraints::default() },
    };
    let once = button == Button::Once;
    Ok(Reply {
        choice: Choice::Approve,
        part: form.is_for_part.then(|| part(case, form)).transpose()?,
        bounds,
        any_purpose: !once && !form.only_this_purpose,
        once,
        grant: view.asks_for_grant(case),
        take_back: take_back(case, form),
        ..refusal
    })
}

/// Names a refusal as it was shown. A request id may hold characters that a form would change.
pub fn refusal_token(refusal: &Answer) -> String {
    format!("{:.32}", Digest::of_json(&(&refusal.request_id, refusal.version(), refusal.decided_at)))
}

fn take_back(case: &CaseFile, form: &AnswerForm) -> Vec<Id> {
    let ticked: HashSet<_> = form.take_back.split(',').collect();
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

/// To the end of the chosen day.
fn until(form: &AnswerForm, now: Timestamp) -> Result<Window, String> {
    let day = &form.until;
    if day.is_empty() {
        return Ok(Window::default());
    }
    let start: Timestamp = format!("{day}T00:00:00Z").parse().map_err(|_| "That is not a date, such as 2027-03-31.")?;
    let behind = form.minutes_behind.filter(|it| (-840..=720).contains(it)).unwrap_or(0);
    let end = Timestamp::from_millis(start.plus(Duration::from_secs(24 * 3600)).millis() + behind * 60_000);
    Window::new(None, Some(end)).filter(|_| end > now).ok_or_else(|| "That date has passed.".into())
}

fn part(case: &CaseFile, form: &AnswerForm) -> Result<Capabilities, String> {
    let mut part = Vec::new();
    for (number, offered) in pickable(case).into_iter().enumerate() {
        let Some(row) = form.rows.get(&number) else { continue };
        let typed = row.named.split(',').map(str::trim).filter(|name| !name.is_empty());
        let actions: Vec<_> = row.ticked.iter().map(String::as_str).chain(typed).collect();
        if !actions.is_empty() {
            let picked = pick(offered, &actions, &row.inside);
            part.push(picked.map_err(|fault| format!("What you picked can't be used: {fault}."))?);
        }
    }
    let fault = if part.is_empty() { "Tick at least one thing to allow." } else { "Pick up to 64 things." };
    part.try_into().map_err(|_| fault.into())
}

fn pick(offered: &Capability, actions: &[&str], inside: &str) -> Result<Capability, Violation> {
    let deeper = inside.split('/').map(str::trim).filter(|segment| !segment.is_empty()).map(str::parse);
    let path = offered.resource.path.iter().cloned().map(Ok).chain(deeper).collect::<Result<Vec<_>, _>>()?;
    let actions = actions.iter().map(|action| action.parse()).collect::<Result<Vec<_>, _>>()?;
    let resource = Resource { path: path.try_into()?, ..offered.resource.clone() };
    Ok(Capability { resource, actions: actions.try_into()?, scope: offered.scope })
}
