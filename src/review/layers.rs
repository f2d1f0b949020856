//! The five layers' findings, action by action.

use serde::Serialize;

use super::Matter;
use crate::admission::Admission;
use crate::authority::{Hold, Layer, Rules};
use crate::policy::Act;

/// What one layer found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// It has no objection.
    Passed,
    /// It has.
    Held,
    /// The policy has none of its sections.
    NotConfigured,
    /// It judges grants, and this is a deny.
    NotApplicable,
}

/// The actions of one capability that every layer treats alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LayerRow {
    /// Those actions and their resource, or `deny`.
    pub action: String,
    /// Can the adapter do it?
    pub capability: Status,
    /// Does policy allow this role?
    pub permission: Status,
    /// Is it inside what was delegated?
    pub delegation: Status,
    /// Did the right person approve this version?
    pub approval: Status,
    /// Is all of that still true now?
    pub validity: Status,
}

const LAYERS: [Layer; 5] = [Layer::Capability, Layer::Permission, Layer::Delegation, Layer::Approval, Layer::Validity];

pub(super) fn rows(matter: &Matter, rules: &Rules) -> Vec<LayerRow> {
    let Admission::Admitted(admitted) = matter.admission else { return Vec::new() };
    let configured = |sections: &[&str]| {
        let present = rules.policy.as_ref().is_some_and(|policy| sections.iter().any(|name| policy.has_section(name)));
        if present { Status::Passed } else { Status::NotConfigured }
    };
    let statuses = |act: Option<Act>| {
        LAYERS.map(|layer| match layer {
            _ if matter.holds.iter().any(|hold| hold.layer == layer && is_about(hold, act)) => Status::Held,
            Layer::Capability | Layer::Permission if act.is_none() => Status::NotApplicable,
            Layer::Capability => configured(&["adapters"]),
            Layer::Permission => configured(&["roles", "prohibitions", "risk_limits"]),
            Layer::Delegation if act.is_none() => configured(&["matchers"]),
            Layer::Delegation => configured(&["purposes", "matchers"]),
            Layer::Approval | Layer::Validity => Status::Passed,
        })
    };
    let Some(granted) = admitted.granted() else { return vec![row("deny".into(), statuses(None))] };

    let mut rows = Vec::new();
    for capability in granted.capabilities.iter() {
        let mut findings = Vec::new();
        for action in capability.actions.iter() {
            let found = statuses(Some(Act { capability, action }));
            if !findings.contains(&found) {
                findings.push(found);
                let alike = Act::part_of(capability, |act| statuses(Some(act)) == found);
                rows.extend(alike.map(|alike| row(alike.to_string(), found)));
            }
        }
    }
    rows
}

fn is_about(hold: &Hold, act: Option<Act>) -> bool {
    hold.part.as_ref().zip(act).is_none_or(|(part, Act { capability, action })| {
        (part.scope, &part.resource) == (capability.scope, &capability.resource) && part.actions.contains(action)
    })
}

fn row(action: String, [capability, permission, delegation, approval, validity]: [Status; 5]) -> LayerRow {
    LayerRow { action, capability, permission, delegation, approval, validity }
}
