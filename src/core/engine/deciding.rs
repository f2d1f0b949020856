//! Turns proposals into steps: once for each escalation, and within each pair's counts.

use std::collections::{BTreeMap, btree_set};
use std::io;

use foldhash::{HashMap, HashSet};

use super::{
    Claim, ClaimProof, Engine, Forward, Inputs, LedgerRecord, LedgerWrite, OwnedPartition, Plan, Step, escalation_home,
    parties_home,
};
use crate::authority::{Circumstances, ClusterState, GrantCounts};
use crate::contract::{Command, EscalationId, Instruction, Parties, PartiesId, Proposal};
use crate::decision::{Outcome, decide_escalation, judge_repeat};
use crate::evidence::GrantAsk;
use crate::review::Review;

/// Few enough that the record is about as large as a decision's.
const MOST_CLAIMS_IN_A_RECORD: usize = 16;

/// Plans one batch of proposals.
pub struct DecidingPlanner<'a> {
    engine: &'a Engine,
    inputs: &'a Inputs<'a>,
    with_reviews: bool,
    asks: btree_set::Iter<'a, GrantAsk>,
    plan: Plan,
    /// What this plan has decided, claimed and granted, which no ledger partition has yet.
    decided: HashSet<EscalationId>,
    claimed: HashMap<EscalationId, PartiesId>,
    counts: GrantCounts,
    /// By partition, and by whether they are for calls, since those are forgotten much sooner.
    claims: BTreeMap<(i32, bool), Vec<(EscalationId, Claim)>>,
}

impl<'a> DecidingPlanner<'a> {
    pub(super) fn new(engine: &'a Engine, inputs: &'a Inputs<'a>) -> Self {
        Self {
            engine,
            inputs,
            with_reviews: false,
            asks: engine.asks.iter(),
            plan: Plan::default(),
            decided: HashSet::default(),
            claimed: HashMap::default(),
            counts: GrantCounts::default(),
            claims: BTreeMap::new(),
        }
    }

    /// Whether to fill in [`Step::review`], which takes time.
    #[must_use]
    pub fn with_reviews(self, with_reviews: bool) -> Self {
        Self { with_reviews, ..self }
    }

    /// Looks at the next approval that may be owed a grant. The step is empty if it is not, and there is none once
    /// all have been looked at. A driver may stop at any point. A step that it does not accept is passed over.
    pub fn human_step(&mut self) -> io::Result<Option<Step>> {
        let Some(ask) = self.asks.next() else { return Ok(None) };
        self.plan.asks.push(*ask);
        let is_taken = [ask.escalation, ask.escalation.for_human_grant()].iter().any(|id| self.decided.contains(id));
        let step = if is_taken { None } else { self.engine.grant(ask, self.inputs)? };
        Ok(Some(step.unwrap_or_default()))
    }

    /// What to write for a proposal, which came with `proof` if another instance sent it on.
    ///
    /// Nothing changes until the step is given to [`Self::accept`], so a driver may find that it can't write it.
    pub fn step(&self, proposal: &Proposal, proof: Option<ClaimProof>) -> Step {
        let Inputs { partitions, claim_key, .. } = *self.inputs;
        let request = &proposal.request;
        let (id, parties) = (request.escalation_id(), Parties::from(request).id());
        let (claim_home, home) = (escalation_home(request, partitions), parties_home(parties, partitions));
        let (at_claim_home, at_home) = (self.engine.partitions.get(&claim_home), self.engine.partitions.get(&home));
        let forward = |partition, proof| Step { forward: Some(Forward { partition, proof }), ..Step::default() };
        let send_home = || forward(home, claim_key.prove(id, parties));

        let claimed_for = match at_claim_home {
            Some(it) => it.ledger.claimed_for(id).or_else(|| self.claimed.get(&id).copied()),
            None if proof.is_some_and(|proof| claim_key.accepts(proof, id, parties)) => Some(parties),
            None => return forward(claim_home, None),
        };
        if at_home.is_none() && claimed_for == Some(parties) {
            return send_home();
        }
        let is_decided = |id| {
            self.decided.contains(&id) || [at_claim_home, at_home].iter().flatten().any(|it| it.ledger.has_decided(id))
        };
        let is_claimed_for_others = claimed_for.is_some_and(|claimed_for| claimed_for != parties);
        let is_taken = is_claimed_for_others || is_decided(id) || is_decided(id.for_human_grant());

        let mut step = self.verdict_step(id, proposal, is_taken, at_claim_home, at_home);
        let Some(Outcome::Decided(decision)) = step.verdict.as_ref().map(|verdict| &verdict.outcome) else {
            return step;
        };
        if at_home.is_some() {
            step.ledger.push(LedgerWrite::new(home, LedgerRecord::Entry(&decision.entry), self.inputs.rules));
            if let Some(grant) = decision.grant.clone() {
                step.commands.push((id, Command::new(id, Instruction::Issue { grant })));
            }
        } else {
            // Only a proposal that would be decided makes a claim, so a bad one can't shut out a good one.
            step = send_home();
        }
        // Where the two homes are one, the entry is its own claim.
        if claimed_for.is_none() && claim_home != home {
            step.claim = Some((claim_home, id, Claim::new(parties, request.requested_at, request.call_ends_at())));
        }
        step
    }

    /// Adds a step to the plan, so that later proposals are judged with it.
    pub fn accept(&mut self, step: Step) {
        for write in step.ledger {
            if let LedgerRecord::Entry(entry) = &write.record {
                self.decided.insert(entry.id);
                self.counts.add_counted(&entry.counted);
            }
            self.plan.writes.add(write);
        }
        if let Some((partition, id, claim)) = step.claim {
            self.claimed.insert(id, claim.parties);
            let records = self.claims.entry((partition, claim.call_ends_at.is_some())).or_default();
            match records.last_mut().filter(|(_, last)| last.others.len() + 1 < MOST_CLAIMS_IN_A_RECORD) {
                Some((_, last)) => last.absorb(id, &claim),
                None => records.push((id, claim)),
            }
        }
    }

    /// The plan of the accepted steps. `write` is given the records of their claims, which must commit with them.
    pub fn finish(mut self, mut write: impl FnMut(&LedgerWrite)) -> Plan {
        for ((partition, _), records) in self.claims {
            for (id, claim) in records {
                let record = LedgerWrite::new(partition, LedgerRecord::Claim(id, claim), self.inputs.rules);
                write(&record);
                self.plan.writes.add(record);
            }
        }
        self.plan
    }

    fn verdict_step(
        &self,
        id: EscalationId,
        proposal: &Proposal,
        is_taken: bool,
        at_claim_home: Option<&OwnedPartition>,
        at_home: Option<&OwnedPartition>,
    ) -> Step {
        let Inputs { answers, rules, control, now, .. } = *self.inputs;
        let homes = || [at_home, at_claim_home].into_iter().flatten();
        let cluster = ClusterState {
            orders: control.orders(),
            // A repeat would add no grant, so it must not be reported as held for one too many.
            earlier_grants: at_home.filter(|_| !is_taken).map(|it| it.ledger.counts()),
            ledger: None,
            missing: homes().filter_map(|it| it.guard.missing()).find(|it| it.covers(&proposal.request.owner)),
            forgotten_until: homes().filter_map(|it| it.ledger.progress().forgotten_until).max(),
        };
        let mut circumstances = Circumstances::in_cluster(answers, rules, cluster, now);
        circumstances.planned_grants = Some(&self.counts);
        let judge = if is_taken { judge_repeat } else { decide_escalation };
        let evidence = circumstances.evidence();
        let verdict = judge(id, proposal, &evidence, &circumstances);
        let review =
            self.with_reviews.then(|| Review::for_owner(proposal, &verdict, evidence, &circumstances)).flatten();
        Step { verdict: Some(verdict), review, ..Step::default() }
    }
}
