//! Picking a part of a request: the rows that are offered, and what the ticks in them come to.

use precedent::contract::{Capabilities, Capability, Digest, Parties, Resource, Violation};
use precedent::evidence::PlaceMark;
use precedent::review::{Choice, holds_on_reuse};

use super::fields::{AnswerForm, PickedRow};
use super::view::{CaseFile, ReviewerView};

const MOST_ALLOWED_SHOWN: usize = 16;

pub struct Rows {
    /// What was asked, and then the smaller places that policy suggests or that are allowed already.
    pub offered: Vec<Capability>,
    /// What starts ticked.
    pub ticked: Vec<Capability>,
}

impl Rows {
    pub fn of(view: &ReviewerView, case: &CaseFile) -> Self {
        let ticked = Vec::from_iter(suggested(case).iter().cloned().chain(allowed_already(view, case)));
        let mut offered = case.escalation.request().capabilities.to_vec();
        for part in &ticked {
            if !offered.iter().any(|row| is_same_place(row, part)) {
                let here = ticked.iter().filter(|it| is_same_place(it, part));
                let mut actions = Vec::from_iter(here.flat_map(|it| it.actions.iter().cloned()));
                actions.sort();
                actions.dedup();
                offered.extend(actions.try_into().ok().map(|actions| Capability { actions, ..part.clone() }));
            }
        }
        Self { offered, ticked }
    }

    pub fn starts_ticked(&self, row: &Capability, action: &str) -> bool {
        self.ticked.iter().any(|it| is_same_place(it, row) && it.actions.iter().any(|ticked| **ticked == *action))
    }

    /// A form names rows by number, so it must have been for these very rows.
    pub fn token(&self) -> String {
        format!("{:.32}", Digest::of_json(&self.offered))
    }
}

/// The widest part that policy has nothing against, if it has something against the whole.
pub fn suggested<'a>(case: &'a CaseFile) -> &'a [Capability] {
    let narrow = case.review.controls.iter().find(|control| control.choice == Choice::Narrow && control.allowed);
    narrow.and_then(|control| control.approves.as_ref()).map_or(&[], |approval| &approval.capabilities)
}

pub fn part(view: &ReviewerView, case: &CaseFile, form: &AnswerForm) -> Result<Capabilities, String> {
    let (rows, picked) = (Rows::of(view, case), form.rows());
    let asked = case.escalation.request().capabilities.len();
    if picked.keys().any(|&number| number >= asked) && form.text("rows") != rows.token() {
        return Err("The parts to pick from have changed. Please look at them again.".into());
    }
    let mut part = Vec::new();
    for (number, offered) in rows.offered.iter().enumerate() {
        part.extend(picked.get(&number).map(|row| picked_in(offered, row)).transpose()?.flatten());
    }
    let fault = if part.is_empty() { "Tick at least one thing to allow." } else { "Pick up to 64 things." };
    part.try_into().map_err(|_| fault.into())
}

fn picked_in(offered: &Capability, row: &PickedRow) -> Result<Option<Capability>, String> {
    let typed = row.named.split(',').map(str::trim).filter(|name| !name.is_empty());
    let actions: Vec<_> = row.ticked.iter().map(String::as_str).chain(typed).collect();
    if actions.is_empty() && row.inside.trim().is_empty() {
        Ok(None)
    } else if actions.is_empty() {
        Err(format!("You typed the place “{}”, but ticked no action for it. Tick one, or clear it.", row.inside.trim()))
    } else if actions.len() > 1 && actions.contains(&"*") {
        Err("“Do anything” would allow more than the actions that you named. Untick it, or clear those.".into())
    } else {
        pick(offered, &actions, &row.inside)
            .map(Some)
            .map_err(|fault| format!("What you picked can't be used: {fault}."))
    }
}

fn pick(offered: &Capability, actions: &[&str], inside: &str) -> Result<Capability, Violation> {
    let deeper = inside.split('/').map(str::trim).filter(|segment| !segment.is_empty()).map(str::parse);
    let path = offered.resource.path.iter().cloned().map(Ok).chain(deeper).collect::<Result<Vec<_>, _>>()?;
    let actions = actions.iter().map(|action| action.parse()).collect::<Result<Vec<_>, _>>()?;
    let resource = Resource { path: path.try_into()?, ..offered.resource.clone() };
    Ok(Capability { resource, actions: actions.try_into()?, scope: offered.scope })
}

/// The parts of the request that their approvals allow as it is. Leaving one out would stop that approval working.
fn allowed_already(view: &ReviewerView, case: &CaseFile) -> Vec<Capability> {
    let request = case.escalation.request();
    let (parties, circumstances) = (Parties::from(request), view.circumstances(request));
    let approvals = view.approvals_near(view.me, &[PlaceMark::of(parties, &*request.capabilities)]).take(100);
    let mut allowed = Vec::new();
    for answer in approvals.filter(|it| Parties::from(&it.key) == parties) {
        let Some(approval) = answer.outcome.approval().filter(|it| it.constraints.serves(&request.purpose)) else {
            continue;
        };
        let pairs =
            approval.capabilities.iter().flat_map(|it| request.capabilities.iter().map(move |asked| (it, asked)));
        let shared = Vec::from_iter(pairs.filter_map(|(approved, asked)| shared(approved, asked, parties)));
        if !shared.is_empty() && holds_on_reuse(&answer, &circumstances).is_some_and(|holds| holds.is_empty()) {
            allowed.extend(shared);
        }
    }
    allowed.truncate(MOST_ALLOWED_SHOWN);
    allowed
}

/// What is within both.
fn shared(a: &Capability, b: &Capability, parties: Parties) -> Option<Capability> {
    [a, b].into_iter().find_map(|place| {
        let is_in_both = |action: &&_| {
            let one = vec![Clone::clone(*action)].try_into().map(|actions| Capability { actions, ..place.clone() });
            one.is_ok_and(|one| one.is_within(a, parties.owner) && one.is_within(b, parties.owner))
        };
        let candidates = if a.has_every_action() { &b.actions } else { &a.actions };
        let actions = Vec::from_iter(candidates.iter().filter(is_in_both).cloned());
        Some(Capability { actions: actions.try_into().ok()?, ..place.clone() })
    })
}

fn is_same_place(a: &Capability, b: &Capability) -> bool {
    (&a.resource, a.scope) == (&b.resource, b.scope)
}
