//! Enough for the judgment: what approving the request would do.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Choice, Control, UNSEEN_OBJECTION, may_see};
use crate::authority::{Rules, leaves_out};
use crate::contract::{
    Address, Approval, Capability, CapabilityRequest, Digest, Id, Proposal, Purpose, Region, Scope, Timestamp, abridged,
};
use crate::evidence::{Evidence, Slot, Stance, Standing};
use crate::policy::{Dimension, Level, Policy, Risk};

/// The consequences of approving a request as asked. An empty list means that nothing says.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Disclosure {
    /// What the requester could then do.
    pub affected: Vec<String>,
    /// What stays out of its reach.
    pub preserved: Vec<String>,
    /// For whom, what for and how long.
    pub scope: String,
    /// Whether and how the actions can be undone.
    pub reversibility: Vec<String>,
    /// The dimensions that policy rates.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, Rating>"))]
    pub risks: BTreeMap<Dimension, Rating>,
    /// Who hears of the actions.
    pub notifications: Vec<String>,
    /// What the reviewer may do instead.
    pub alternatives: Vec<String>,
    /// What the reviewer should see to be true.
    pub verification: Vec<String>,
    /// The answers that bear on it, cited or not.
    pub evidence: Vec<ShownAnswer>,
    /// Whether an answer that the reviewer may not see speaks against the request.
    #[serde(skip)]
    pub has_unseen_objection: bool,
    /// When each answer that they may not see was given, so that a new one makes their review stale.
    #[serde(skip)]
    pub(super) unseen_times: Vec<Timestamp>,
}

/// The request's level in one risk dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Rating {
    /// The highest among its actions.
    pub level: Level,
    /// The highest that may be decided without a human.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Level>,
}

/// How an answer bears on a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Relation {
    /// The matcher cited it.
    #[strum(to_string = "cited")]
    Cited,
    /// It is the standing answer to this request id, or the latest to the identical question.
    #[strum(to_string = "not cited, same question")]
    SameQuestion,
    /// It refused, withdrew or narrowed something that the request overlaps.
    #[strum(to_string = "not cited, overlaps")]
    OverlappingRefusal,
}

/// One of this owner's answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ShownAnswer {
    /// The request that it answered.
    pub request_id: Id,
    /// Why it is shown.
    pub relation: Relation,
    /// `approved`, `refused`, `withdrawn`, or `doubtful` if another answer contests it.
    #[cfg_attr(test, schemars(extend("enum" = ["approved", "refused", "withdrawn", "doubtful"])))]
    pub outcome: &'static str,
    /// What was approved, or else what was asked.
    pub about: String,
    /// What it was asked for.
    pub purpose: Purpose,
    /// Who gave it, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<Address>,
    /// When it was given, by its giver's clock.
    pub decided_at: Timestamp,
    /// The digest of its outcome, question, capabilities and constraints.
    pub version: Digest,
    /// Why it can't back a decision, if it is no human's or is not signed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// Its row in the table that it was read from.
    #[serde(skip)]
    pub slot: Slot,
    /// Whether it counts: it is no echo and, if it approves, is a human's and signed where it must be.
    #[serde(skip)]
    pub(super) counts: bool,
}

impl ShownAnswer {
    /// Whether it said no to some of the request, or may have.
    pub fn speaks_against(&self) -> bool {
        self.counts && (self.outcome != "approved" || self.relation == Relation::OverlappingRefusal)
    }
}

/// More citations than this would bury the answers that the matcher left out.
const CITATIONS_SHOWN: usize = 16;

impl Disclosure {
    pub(super) fn new(
        proposal: &Proposal,
        key_digest: Digest,
        reviewer: &Address,
        controls: &[Control],
        answers: &Evidence,
        rules: &Rules,
    ) -> Self {
        let request = &proposal.request;
        let policy = rules.policy.as_deref();
        let mut applying: Vec<&Risk> = Vec::new();
        for region in request.capabilities.iter().map(|asked| Region::of(asked, &request.owner)) {
            applying.extend(policy.iter().flat_map(|policy| policy.risks_on(&region)).map(|(risk, _)| risk));
        }
        let risks = ratings(&applying, policy);
        let rated = [(Dimension::Irreversibility, "Irreversibility"), (Dimension::RecoveryCost, "Recovery cost")]
            .into_iter()
            .filter_map(|(dimension, name)| Some(format!("{name} is rated {}.", risks.get(&dimension)?.level)));
        let (evidence, unseen) = evidence(proposal, key_digest, reviewer, answers);
        let has_unseen_objection = unseen.iter().any(ShownAnswer::speaks_against);
        let leave_it = has_unseen_objection.then(|| format!("Leave it to {}. {UNSEEN_OBJECTION}", request.owner));
        let alternatives = controls.iter().filter(|control| control.allowed).filter_map(alternative);
        Self {
            affected: request.capabilities.iter().map(Capability::to_string).collect(),
            preserved: preserved(request),
            scope: scope(request),
            reversibility: rated.chain(distinct(applying.iter().flat_map(|rule| &rule.recovery))).collect(),
            notifications: distinct(applying.iter().flat_map(|rule| &rule.notifies)),
            alternatives: alternatives.chain(leave_it).collect(),
            verification: distinct(applying.iter().flat_map(|rule| &rule.verify)),
            evidence,
            has_unseen_objection,
            unseen_times: unseen.iter().filter(|it| it.counts).map(|it| it.decided_at).collect(),
            risks,
        }
    }

    /// Whether no dimension is rated above low.
    pub fn is_slight(&self) -> bool {
        self.risks.values().all(|rating| rating.level <= Level::Low)
    }
}

fn scope(request: &CapabilityRequest) -> String {
    let CapabilityRequest { requester, namespace_id, purpose, .. } = request;
    let asked = request.constraints.clone().unwrap_or_default();
    let limits = match request.call_ends_at() {
        Some(_) => format!("this call: {asked}; once remembered: {}", request.lasting_constraints()),
        None => asked.to_string(),
    };
    format!("{requester} in {namespace_id}, for \"{purpose}\" ({limits})")
}

fn distinct(texts: impl Iterator<Item = impl ToString>) -> Vec<String> {
    texts.map(|text| text.to_string()).collect::<BTreeSet<_>>().into_iter().collect()
}

fn ratings(rules: &[&Risk], policy: Option<&Policy>) -> BTreeMap<Dimension, Rating> {
    let limits: BTreeMap<_, _> = policy.iter().flat_map(|policy| policy.limits()).collect();
    let mut ratings = BTreeMap::new();
    for (&dimension, &level) in rules.iter().flat_map(|rule| &rule.levels) {
        let rating = ratings.entry(dimension).or_insert(Rating { level, limit: limits.get(&dimension).copied() });
        rating.level = rating.level.max(level);
    }
    ratings
}

/// The edges of the request, for each resource namespace that it names.
fn preserved(request: &CapabilityRequest) -> Vec<String> {
    let namespaces: BTreeSet<_> = request.capabilities.iter().map(|it| &it.resource.namespace).collect();
    let mut edges = Vec::new();
    for namespace in namespaces {
        let asked = request.capabilities.iter().filter(|it| it.resource.namespace == *namespace);
        if !asked.clone().any(Capability::has_every_action) {
            let actions = distinct(asked.clone().flat_map(|it| it.actions.iter()));
            edges.push(format!("every action in {namespace} but {}", actions.join(", ")));
        }
        if !asked.clone().any(|it| it.resource.path.is_empty() && it.scope == Scope::Descendants) {
            edges.push(format!("every other path in {namespace}"));
        }
    }
    edges.push("every other resource namespace".into());
    edges
}

fn alternative(control: &Control) -> Option<String> {
    match (control.choice, &control.approves) {
        (Choice::Narrow, Some(Approval { capabilities, .. })) => Some(format!("Approve only {capabilities}.")),
        (Choice::Refuse, _) => Some("Refuse.".into()),
        _ => None,
    }
}

/// The answers that bear on a proposal: those that `reviewer` may see, and the rest.
fn evidence(
    proposal: &Proposal,
    key_digest: Digest,
    reviewer: &Address,
    answers: &Evidence,
) -> (Vec<ShownAnswer>, Vec<ShownAnswer>) {
    let request = &proposal.request;
    let standing = |id: &Id| answers.standing(&request.namespace_id, id);
    let cited = proposal.cited_request_ids.iter().take(CITATIONS_SHOWN).map(standing);
    let same = answers.latest_to_question(key_digest).into_iter().chain([standing(&request.id)]);
    let refused = request.capabilities.iter().flat_map(|asked| {
        let region = Region::of(asked, &request.owner);
        let overlaps = |standing: &Standing| leaves_out(standing, asked, &region);
        let find = |stance| answers.find(stance, request.into(), &region, (Timestamp::MIN, 0), overlaps);
        [Stance::Refuses, Stance::Withholds].map(find).into_iter().flatten()
    });
    let all = cited
        .map(|it| (it, Relation::Cited))
        .chain(same.map(|it| (it, Relation::SameQuestion)))
        .chain(refused.map(|it| (it, Relation::OverlappingRefusal)));

    let (mut shown, mut unseen) = (Vec::<ShownAnswer>::new(), Vec::<ShownAnswer>::new());
    for (standing, relation) in all {
        // Citing another owner's answer must not be a way to read it.
        let Some(answer) = standing.answer().filter(|answer| answer.key.owner == request.owner) else { continue };
        let list = if may_see(reviewer, answer) { &mut shown } else { &mut unseen };
        if list.iter().any(|it| it.request_id == answer.request_id) {
            continue;
        }
        let unsigned = || answers.verify(answer).err().map(|fault| format!("It {fault}."));
        list.push(ShownAnswer {
            request_id: answer.request_id.clone(),
            relation: if proposal.cited_request_ids.contains(&answer.request_id) { Relation::Cited } else { relation },
            outcome: if matches!(standing, Standing::Doubtful(_)) { "doubtful" } else { answer.outcome.name() },
            about: abridged(
                answer.outcome.approval().map_or_else(|| answer.key.capabilities.to_string(), Approval::to_string),
            ),
            purpose: answer.key.purpose.clone(),
            decided_by: answer.decided_by.clone(),
            decided_at: answer.decided_at,
            version: answer.version(),
            caveat: if answer.is_human() { unsigned() } else { Some("No human gave it.".into()) },
            slot: answer.slot(),
            counts: answers.is_authoritative(answer),
        });
    }
    (shown, unseen)
}

impl std::fmt::Display for ShownAnswer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({}): {} at {}", self.request_id, self.relation, self.outcome, self.decided_at)?;
        if let Some(decider) = &self.decided_by {
            write!(f, " by {decider}")?;
        }
        write!(f, ", {}, for \"{}\".", self.about, self.purpose)?;
        if let Some(caveat) = &self.caveat {
            write!(f, " {caveat}")?;
        }
        Ok(())
    }
}
