//! The five layers' findings, action by action.

use serde::Serialize;

use crate::admission::Admission;
use crate::authority::{Hold, Layer, Rules};
use crate::contract::{ActionSet, Capability};
use crate::decision::Verdict;

/// What one layer found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum LayerStatus {
    /// It has no objection.
    Passed,
    /// It objects to these actions.
    Held,
    /// The policy has none of its sections.
    NotConfigured,
    /// It judges grants, and this is a deny.
    NotApplicable,
}

/// The actions of one capability that every layer treats alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LayerRow {
    /// Those actions and their resource, or `deny`.
    pub action: String,
    /// Can the adapter do it?
    pub capability: LayerStatus,
    /// Does policy allow this role?
    pub permission: LayerStatus,
    /// Is it inside what was delegated?
    pub delegation: LayerStatus,
    /// Did the right person approve this version?
    pub approval: LayerStatus,
    /// Is all of that still true now?
    pub validity: LayerStatus,
}

pub(super) const LAYERS: [Layer; 5] =
    [Layer::Capability, Layer::Permission, Layer::Delegation, Layer::Approval, Layer::Validity];

pub(super) fn rows(verdict: &Verdict, rules: &Rules) -> Vec<LayerRow> {
    let Admission::Admitted(admitted) = &verdict.admission else { return Vec::new() };
    let holds_of = |layer| verdict.outcome.holds().iter().filter(move |hold: &&Hold| hold.layer == layer);
    let is_deny = admitted.granted().is_none();
    let status = |layer, is_held| match layer {
        _ if is_held => LayerStatus::Held,
        Layer::Capability | Layer::Permission if is_deny => LayerStatus::NotApplicable,
        Layer::Delegation if is_deny => configured(&["matchers"], rules),
        _ => unopposed(layer, rules),
    };
    let Some(granted) = admitted.granted() else {
        return vec![row("deny".into(), LAYERS.map(|layer| status(layer, holds_of(layer).next().is_some())))];
    };

    let mut rows = Vec::new();
    for capability in granted.capabilities.iter() {
        let held = |layer| holds_of(layer).fold(ActionSet::NONE, |held, hold| held.or(actions_of(hold, capability)));
        let held = LAYERS.map(|layer| (layer, held(layer)));
        let statuses_of = |position| held.map(|(layer, actions)| status(layer, actions.has(position)));
        let by_action: Vec<_> = (0..capability.actions.len()).map(statuses_of).collect();
        for (position, statuses) in by_action.iter().enumerate() {
            if !by_action.iter().take(position).any(|earlier| earlier == statuses) {
                let alike = ActionSet::of(&by_action, |other| other == statuses).part_of(capability);
                rows.extend(alike.map(|alike| row(alike.to_string(), *statuses)));
            }
        }
    }
    rows
}

/// The status of a layer that has no objection to a grant.
pub(super) fn unopposed(layer: Layer, rules: &Rules) -> LayerStatus {
    match layer {
        Layer::Capability => configured(&["adapters"], rules),
        Layer::Permission => configured(&["roles", "prohibitions", "risk_limits"], rules),
        Layer::Delegation => configured(&["purposes", "matchers", "budgets"], rules),
        Layer::Approval | Layer::Validity => LayerStatus::Passed,
    }
}

fn configured(sections: &[&str], rules: &Rules) -> LayerStatus {
    let present = rules.policy.as_ref().is_some_and(|policy| sections.iter().any(|name| policy.has_section(name)));
    if present { LayerStatus::Passed } else { LayerStatus::NotConfigured }
}

/// The actions of `capability` that a hold is about.
pub(super) fn actions_of(hold: &Hold, capability: &Capability) -> ActionSet {
    match &hold.part {
        None => ActionSet::all(capability),
        Some(part) if (part.scope, &part.resource) != (capability.scope, &capability.resource) => ActionSet::NONE,
        Some(part) => ActionSet::of(&capability.actions, |action| part.actions.contains(action)),
    }
}

fn row(action: String, [capability, permission, delegation, approval, validity]: [LayerStatus; 5]) -> LayerRow {
    LayerRow { action, capability, permission, delegation, approval, validity }
}
