//! The allows that one policy lets through and another holds.
//!
//! Each is put down to the first of the stricter policy's rules that holds it, so one change makes few lines.

use std::collections::HashMap;

use super::classes::{Class, Participant};
use super::example::spelled;
use super::places::is_above;
use super::rights::{Rights, RightsTable};
use super::{Difference, Example, Pair, Twist, budgets};
use crate::contract::{ActionSet, Address, Capability, Decided, Region};
use crate::policy::Policy;

/// The differences and, for each place, an allow of every action that the looser policy can grant there.
pub(super) fn differences(pair: &Pair) -> (Vec<Difference>, Vec<Vec<Example>>) {
    let (mut list, mut grantable) = (DifferenceList::default(), Vec::new());
    let mut tables = pair.classes.parts.each_ref().map(|part| RightsTable::new(pair, part));
    let [.., matchers] = &pair.classes.parts;
    let sampled = |(position, matcher)| Some((position, smaller_sample(pair, matcher, "allows")?));
    let smaller_samples: Vec<_> = matchers.iter().enumerate().filter_map(sampled).collect();
    for asked in &pair.places.capabilities {
        tables.iter_mut().for_each(|table| table.enter(asked));
        let mut comparison = PathComparison::new(pair, asked, &tables);
        grantable
            .push(comparison.each(comparison.open).filter_map(|action| comparison.example(action, None)).collect());
        if !comparison.open.is_empty() {
            comparison.compare_obstacles(&mut list);
            comparison.compare_participants(&mut list, &mut tables);
            comparison.compare_reuse(&mut list);
            comparison.compare_budgets(&mut list);
            let [.., matchers] = &tables;
            comparison.compare_samples(&mut list, matchers, &smaller_samples);
            comparison.compare_reviewers(&mut list);
        }
    }
    (list.differences, grantable)
}

#[derive(Default)]
struct DifferenceList {
    differences: Vec<Difference>,
    /// For each rule, where it is already known to make a difference.
    listed: HashMap<String, Vec<Capability>>,
}

impl DifferenceList {
    /// Returns the `actions` that are not yet listed for `rule` at this path or above it, and marks them as listed.
    fn claim(&mut self, rule: String, asked: &Capability, actions: ActionSet) -> ActionSet {
        if actions.is_empty() {
            return actions;
        }
        let listed = self.listed.entry(rule).or_default();
        // The walk never returns to a path that it has left.
        listed.retain(|it| is_above(it, asked));
        let known = ActionSet::of(&asked.actions, |it| listed.iter().any(|up| up.actions.contains(it)));
        let unlisted = actions.without(known);
        listed.extend(unlisted.part_of(asked));
        unlisted
    }

    /// Lists a difference that is the same at every path, the first time that it has an example.
    fn once(&mut self, section: &'static str, permits: String, example: Option<Example>, twist: Twist) {
        if let Some(example) = example
            && self.listed.insert(permits.clone(), Vec::new()).is_none()
        {
            self.differences.push(Difference { section, permits, example: Example { twist: Some(twist), ..example } });
        }
    }
}

/// The comparison at one path.
struct PathComparison<'a> {
    pair: &'a Pair<'a>,
    asked: &'a Capability,
    /// For each part, a few participants who stand for all.
    parts: [Vec<(&'a Class, Rights)>; 4],
    /// The actions still to be compared. It starts as those that the looser policy can grant here, and loses each one
    /// that a rule of the stricter policy holds for everyone.
    open: ActionSet,
}

impl<'a> PathComparison<'a> {
    fn new(pair: &'a Pair<'a>, asked: &'a Capability, tables: &[RightsTable<'a>; 4]) -> Self {
        let parts = tables.each_ref().map(RightsTable::few);
        let obstructed = any(obstacles(pair.loose, asked).into_iter().map(|(.., actions)| actions));
        let unobstructed = ActionSet::all(asked).without(obstructed);
        let open = parts.iter().fold(unobstructed, |open, part| open.and(any(part.iter().map(|(_, it)| it.loose))));
        Self { pair, asked, parts, open }
    }

    fn compare_obstacles(&mut self, list: &mut DifferenceList) {
        let open = self.open;
        for (section, despite, stopped) in obstacles(self.pair.strict, self.asked) {
            let unlisted = list.claim(format!("{section}{despite}"), self.asked, open.and(stopped));
            let permits = |part: &Capability| format!("{part} may be granted{despite}");
            list.differences.extend(self.difference(section, unlisted, None, permits));
            self.open = self.open.without(stopped);
        }
    }

    fn compare_participants(&mut self, list: &mut DifferenceList, tables: &mut [RightsTable; 4]) {
        // Requesters and approvers share a section, so both are compared on the same actions. Otherwise each path that
        // some role may ask for would list every approver again.
        let before_roles = self.open;
        for (part, table) in self.parts.iter().zip(tables) {
            let is_role = part
                .iter()
                .any(|(it, _)| matches!(it.participant, Participant::Requester(_) | Participant::Approver(_)));
            let open = if is_role { before_roles } else { self.open };
            let mut gains = Vec::<(ActionSet, &Participant, Vec<&str>)>::new();
            let gained = table.having(|it| open.and(it.loose).without(it.strict).without(it.listed));
            for (position, Class { participant, names }, unlisted) in gained {
                table.change(position, |it| Rights { listed: it.listed.or(unlisted), ..it });
                match gains.iter_mut().find(|(actions, ..)| *actions == unlisted) {
                    Some((.., all)) => all.push(names),
                    None => gains.push((unlisted, participant, vec![names.as_str()])),
                }
            }
            for (unlisted, participant, names) in gains {
                let (section, may) = participant.words();
                let permits = |part: &Capability| format!("{} {may} {part}", names.join(", "));
                list.differences.extend(self.difference(section, unlisted, Some(participant), permits));
            }
            self.open = self.open.and(any(part.iter().map(|(_, it)| it.both())));
        }
    }

    fn compare_reuse(&self, list: &mut DifferenceList) {
        let Pair { loose, strict, .. } = self.pair;
        let gained = self.open.and(loose.repeats_counted(self.asked)).without(strict.repeats_counted(self.asked));
        let unlisted = list.claim("counted".into(), self.asked, gained);
        let permits = |part: &Capability| format!("an approval with maxUses may be repeated for {part}");
        if let Some(mut difference) = self.difference("reuse", unlisted, None, permits) {
            difference.example.twist = Some(Twist::CountedApproval);
            list.differences.push(difference);
        }
        if let Some(age) = strict.max_answer_age().filter(|&age| loose.max_answer_age().is_none_or(|it| it > age)) {
            let permits = format!("an approval may be cited when it is over {} old", spelled(age));
            list.once("reuse", permits, self.example(self.open, None), Twist::OldApproval { older_than: age });
        }
        if strict.holds_new_purposes() && !loose.holds_new_purposes() {
            let permits = "an approval may be cited for a purpose that it was not given for".into();
            list.once("interpretation", permits, self.example(self.open, None), Twist::OtherPurpose);
        }
    }

    fn compare_budgets(&self, list: &mut DifferenceList) {
        for budget in self.pair.strict.budgets() {
            let name = budget.name.as_ref().map_or_else(|| "a budget".into(), |name| format!("the budget \"{name}\""));
            let on = budget.on.as_ref().map(|on| format!(" on {}", on.get_ref())).unwrap_or_default();
            let permits = format!("{name} of {} in {}{on} may be exceeded", budget.grants, spelled(budget.per()));
            for action in self.each(self.open) {
                let Some(example) = self.example(action, None) else { continue };
                if let Some(earlier) = budgets::spent_only_in(budget, self.pair, &example) {
                    list.once("budgets", permits, Some(example), Twist::Spent { earlier, within: budget.per() });
                    break;
                }
            }
        }
    }

    fn compare_samples(&self, list: &mut DifferenceList, matchers: &RightsTable, smaller: &[(usize, String)]) {
        for (position, permits) in smaller {
            let Some((matcher, rights)) = matchers.get(*position) else { continue };
            let example = self.example(self.open.and(rights.both()), Some(&matcher.participant));
            list.once("matchers", permits.clone(), example, Twist::Sampled);
        }
    }

    fn compare_reviewers(&self, list: &mut DifferenceList) {
        if !self.pair.adds_reviewers() {
            return;
        }
        let [requesters, approvers, ..] = &self.parts;
        let example = approvers.iter().find_map(|(approver, approves)| {
            let Participant::Approver(reviewer) = &approver.participant else { return None };
            let example = |(requester, asks): &(&Class, Rights)| {
                self.example(self.open.and(approves.loose).and(asks.loose), Some(&requester.participant))
            };
            let example = requesters.iter().filter_map(example).find(|it| it.requester != *reviewer)?;
            Some(Example { answered_by: reviewer.clone(), ..example })
        });
        list.once("roles", "an approval may be cited though it is not the owner's".into(), example, Twist::OtherOwner);
    }

    fn difference(
        &self,
        section: &'static str,
        actions: ActionSet,
        participant: Option<&Participant>,
        permits: impl Fn(&Capability) -> String,
    ) -> Option<Difference> {
        Some(Difference {
            section,
            permits: permits(&actions.part_of(self.asked)?),
            example: self.example(actions, participant)?,
        })
    }

    /// An allow of the first of `actions` with `participant` in it. The others are, if possible, ones that both permit.
    fn example(&self, actions: ActionSet, participant: Option<&Participant>) -> Option<Example> {
        let action = self.each(actions).next()?;
        let others = self.parts.iter().filter_map(|part| {
            let able = part.iter().filter(|(_, it)| !it.loose.and(action).is_empty());
            able.min_by_key(|(_, it)| (it.strict.and(action).is_empty(), it.is_odd))
                .map(|(class, _)| &class.participant)
        });
        Some(self.pair.classes.example(Decided::Allowed, action.part_of(self.asked)?, others.chain(participant)))
    }

    fn each(&self, actions: ActionSet) -> impl Iterator<Item = ActionSet> {
        actions.actions(self.asked).map(|action| ActionSet::of(&self.asked.actions, |it| it == action))
    }
}

/// The sentence for a matcher of whose `decisions` the looser policy leaves fewer to humans.
pub(super) fn smaller_sample(pair: &Pair, Class { participant, names }: &Class, decisions: &str) -> Option<String> {
    let [loose, strict] = [pair.loose, pair.strict].map(|policy| participant.share_decided(policy));
    let percent = |decided: f64| ((1.0 - decided) * 100.0) as f32;
    (loose > strict).then(|| {
        format!("{names} leaves {}% of its {decisions} to humans, and not {}%", percent(loose), percent(strict))
    })
}

/// What stops some of `asked` whoever asks: the section, the end of a sentence that names the rule, and the actions.
fn obstacles(policy: &Policy, asked: &Capability) -> Vec<(&'static str, String, ActionSet)> {
    // A pattern is about every owner, so any will do.
    let region = Region::of(asked, &Address::Service(asked.resource.namespace.clone()));
    let lacking = policy.adapter_can(asked).map(|can| ("adapters", String::new(), ActionSet::all(asked).without(can)));
    let prohibited = policy
        .prohibitions_on(&region)
        .map(|(name, actions)| ("prohibitions", format!(", free of the prohibition \"{name}\""), actions));
    let risky = policy.limits().map(|(dimension, limit)| {
        let over = policy.risks_on(&region).filter(|(risk, _)| risk.levels.get(&dimension) > Some(&limit));
        ("risk_limits", format!(", within the limit on {dimension}"), any(over.map(|(_, actions)| actions)))
    });
    lacking.into_iter().chain(prohibited).chain(risky).collect()
}

fn any(sets: impl Iterator<Item = ActionSet>) -> ActionSet {
    sets.fold(ActionSet::NONE, ActionSet::or)
}
