//! What a person chose on a request's page.

use std::collections::HashSet;
use std::time::Duration;

use precedent::contract::{
    Answer, Capabilities, Capability, Constraints, Count, Digest, Id, Resource, Timestamp, Violation, Window,
};
use precedent::review::{Choice, Reply};
use serde::Deserialize;

use super::view::{CaseFile, ReviewerView};

pub const MOST_NOTE_CHARS: usize = 1000;

/// A form's fields, in order. A name may repeat.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct FormFields(pub Vec<(String, String)>);

impl FormFields {
    /// The first value with this name, or nothing.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let name = name.to_owned();
        self.0.iter().filter(move |(key, _)| *key == name).map(|(_, value)| &**value)
    }
}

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
pub fn reply(view: &ReviewerView, case: &CaseFile, fields: &FormFields) -> Result<Reply, String> {
    let damaged = || "The form was incomplete. Please choose again.".to_owned();
    let refusal = Reply {
        reviewer: view.me.clone(),
        choice: Choice::Refuse,
        part: None,
        seen: fields.get("seen").parse().map_err(|_| damaged())?,
        bounds: Constraints::default(),
        any_purpose: false,
        grant: false,
        once: false,
        take_back: Vec::new(),
        note: None,
    };
    let (bounds, once) = match fields.get("choice") {
        "refuse" => return Ok(Reply { note: note(fields.get("note"))?, ..refusal }),
        "once" => (Constraints { max_uses: Some(Count::LEAST), ..Constraints::default() }, true),
        "preview" | "remember" => (Constraints { window: until(fields, view.now)?, ..Constraints::default() }, false),
        _ => return Err(damaged()),
    };
    let part = (!fields.get("part").is_empty()).then(|| part(case, fields)).transpose()?;
    let any_purpose = !once && fields.get("purpose") != "same";
    let (grant, take_back) = (view.config.issue_grants, take_back(case, fields));
    Ok(Reply { choice: Choice::Approve, part, bounds, any_purpose, once, grant, take_back, ..refusal })
}

/// Names a refusal as it was shown. A request id may hold characters that a form would change.
pub fn refusal_token(refusal: &Answer) -> String {
    format!("{:.32}", Digest::of_json(&(&refusal.request_id, refusal.version(), refusal.decided_at)))
}

fn take_back(case: &CaseFile, fields: &FormFields) -> Vec<Id> {
    let ticked: HashSet<_> = fields.get("take_back").split(',').collect();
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

/// To the end of the chosen day. The page's script says how many minutes behind UTC that day is for this person.
fn until(fields: &FormFields, now: Timestamp) -> Result<Window, String> {
    let day = fields.get("until");
    if day.is_empty() {
        return Ok(Window::default());
    }
    let start: Timestamp = format!("{day}T00:00:00Z").parse().map_err(|_| "That is not a date, such as 2027-03-31.")?;
    let behind = fields.get("behind").parse::<i64>().ok().filter(|it| (-840..=720).contains(it)).unwrap_or(0);
    let end = Timestamp::from_millis(start.plus(Duration::from_secs(24 * 3600)).millis() + behind * 60_000);
    Window::new(None, Some(end)).filter(|_| end > now).ok_or_else(|| "That date has passed.".into())
}

fn part(case: &CaseFile, fields: &FormFields) -> Result<Capabilities, String> {
    let mut part = Vec::new();
    for (row, offered) in pickable(case).into_iter().enumerate() {
        let typed = fields.get(&format!("named{row}")).split(',').map(str::trim).filter(|name| !name.is_empty());
        let actions: Vec<_> = fields.all(&format!("action{row}")).chain(typed).collect();
        if !actions.is_empty() {
            let picked = pick(offered, &actions, fields.get(&format!("inside{row}")));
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
