//! The version of a review: what was material in front of the reviewer.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::{Choice, Control, Disclosure};
use crate::contract::{Address, Approval, CapabilityRequest, Digest, Violation};
use crate::decision::Verdict;

/// Digests of the request, the evidence and what policy says. Being apart, they tell which changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline, with = "String"))]
pub struct Seen {
    /// The longest, because the requester chooses what goes into it.
    request: [u8; 16],
    evidence: [u8; 8],
    policy: [u8; 8],
}

impl Seen {
    pub(super) fn of(
        request: &CapabilityRequest,
        verdict: &Verdict,
        disclosure: &Disclosure,
        controls: &[Control],
    ) -> Self {
        let short = |digest: Digest| digest.0.first_chunk().copied().unwrap_or_default();
        let bounds = request.constraints.clone().unwrap_or_default();
        let mut evidence: Vec<_> = disclosure
            .evidence
            .iter()
            .filter(|it| it.counts)
            .map(|it| (&it.request_id, it.version, it.outcome, it.caveat.is_some()))
            .collect();
        evidence.sort_unstable();
        let evidence = match &*disclosure.unseen_times {
            [] => Digest::of_json(&evidence),
            unseen => Digest::of_json(&(evidence, BTreeSet::from_iter(unseen))),
        };
        let part = narrower_part(controls);
        let Disclosure { risks, reversibility, notifications, verification, .. } = disclosure;
        let asked = (verdict.escalation_id, verdict.key_digest, bounds);
        // An approval of a call outlasts its request, so whether it is one is material.
        let asked =
            request.call_ends_at().map_or_else(|| Digest::of_json(&asked), |end| Digest::of_json(&(&asked, end)));
        Self {
            request: asked.half(),
            evidence: short(evidence),
            policy: short(Digest::of_json(&(part, risks, reversibility, notifications, verification))),
        }
    }

    /// What has changed since `seen`, in sentences. The other arguments are of the review that has this version.
    pub(super) fn changes_since(
        &self,
        seen: &Self,
        reviewer: &Address,
        disclosure: &Disclosure,
        controls: &[Control],
    ) -> Vec<String> {
        if self.request != seen.request {
            let asked = disclosure.affected.join("; ");
            return vec![format!(
                "The request is not the one that was reviewed. This one is {asked}, by {}.",
                disclosure.scope
            )];
        }
        let mut changes = Vec::new();
        if self.evidence != seen.evidence {
            changes.push(match disclosure.evidence.iter().filter(|it| it.counts).max_by_key(|it| it.decided_at) {
                _ if !disclosure.unseen_times.is_empty() => "The answers have changed since the review.".to_owned(),
                Some(latest) => format!("The answers have changed since the review. The latest is now {latest}"),
                None => "The answers that were shown in the review are gone.".to_owned(),
            });
        }
        if self.policy != seen.policy {
            let risks: Vec<_> = disclosure.risks.iter().map(|(name, it)| format!("{name} {}", it.level)).collect();
            let part = narrower_part(controls);
            changes.push(format!(
                "What policy says has changed since the review, or the review was for someone else. \
                 For {reviewer} the narrower part is now {}, and the risks are {}.",
                part.map_or_else(|| "none".into(), |part| part.capabilities.to_string()),
                if risks.is_empty() { "not rated".into() } else { risks.join(", ") }
            ));
        }
        changes
    }
}

fn narrower_part(controls: &[Control]) -> Option<&Approval> {
    controls.iter().find(|control| control.choice == Choice::Narrow)?.approves.as_ref()
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&const_hex::encode([&self.request[..], &self.evidence, &self.policy].concat()))
    }
}

impl FromStr for Seen {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        let whole: Digest = text.parse()?;
        let evidence = whole.0.last_chunk::<16>().and_then(|rest| rest.first_chunk()).copied().unwrap_or_default();
        Ok(Self { request: whole.half(), evidence, policy: whole.0.last_chunk().copied().unwrap_or_default() })
    }
}

impl Serialize for Seen {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
