//! Holds what the engines commit against the model. It is told what the load did, and knows nothing of the engine.

use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use precedent::contract::{Address, Cause, EscalationId, Instruction};
use precedent::decision::{Outcome, Verdict};
use precedent::engine::{ControlRecord, Step};
use uuid::Uuid;

use super::humans::Races;
use super::instance::Witness;
use crate::model::{Ask, Cap, EVERY, Expected, Pair, Points, Reply, Said, WRITE, World, points};

pub const MAX_LIVE: usize = 25;
pub const BUDGET_GRANTS: usize = 8;
pub const BUDGET_MILLIS: i64 = 25_000;

pub type Totals = BTreeMap<&'static str, u64>;

pub struct Sent {
    pub pair: Pair,
    pub ask: Ask,
    pub matcher: &'static str,
    pub requested_at: i64,
    /// The request's own `expiresAt`.
    pub wanted_until: Option<i64>,
}

struct Proposal {
    sent: Sent,
    /// How many states its pair's answers, and its matcher, had been through when it was sent.
    answers_seen: usize,
    orders_seen: usize,
    /// How many parties had been suspended or resumed.
    suspensions_seen: usize,
    is_judged: bool,
}

struct Decision {
    proposal: usize,
    at: i64,
    /// `None` for a denial.
    expires_at: Option<i64>,
    /// How many states its matcher had been through when it was committed.
    orders_by_then: usize,
    suspensions_by_then: usize,
    is_revoked: bool,
    is_reopened: bool,
    is_ordered_revoked: bool,
}

#[derive(Default)]
struct History {
    by_key: BTreeMap<u8, Said>,
    states: Vec<Vec<Said>>,
    decisions: Vec<EscalationId>,
}

#[derive(Default)]
pub struct Checker {
    pairs: HashMap<Pair, History>,
    /// Each matcher's states in turn: the rollback in force, or none.
    matchers: HashMap<String, Vec<Option<Uuid>>>,
    /// Each suspension, with its id, and each lifting of one.
    suspensions: Vec<(Address, Option<Uuid>)>,
    prohibited: Points,
    prohibited_path: Option<&'static str>,
    pub races: Races,
    proposals: Vec<Proposal>,
    decisions: BTreeMap<EscalationId, Decision>,
    /// The parties of the first proposal to name each escalation, unless another named it with others.
    named_for: HashMap<i64, Option<Pair>>,
    totals: Totals,
}

impl Witness for Checker {
    fn count(&mut self, what: &'static str) {
        Checker::count(self, what);
    }

    fn see(&mut self, proposal: Option<usize>, step: &Step, now: i64) {
        Checker::see(self, proposal, step, now);
    }
}

impl Checker {
    pub fn count(&mut self, what: &'static str) {
        *self.totals.entry(what).or_default() += 1;
    }

    pub fn sent(&self) -> usize {
        self.proposals.len()
    }

    pub fn answers(&self, pair: Pair) -> &[Said] {
        self.pairs.get(&pair).and_then(|history| history.states.last()).map_or(&[], Vec::as_slice)
    }

    pub fn rollback_in_force(&self, matcher: &str) -> Option<Uuid> {
        *self.orders(matcher).last()?
    }

    pub fn any_suspension_in_force(&self) -> Option<(Address, Uuid)> {
        let is_latest =
            |(at, (party, _)): &(usize, &(Address, _))| self.suspensions[at + 1..].iter().all(|it| it.0 != *party);
        self.suspensions.iter().enumerate().filter(is_latest).find_map(|(_, (party, id))| Some((party.clone(), (*id)?)))
    }

    /// Whether either of a pair was suspended, in each state from the `seen`th order on.
    fn suspended_since(&self, pair: Pair, seen: usize) -> impl Iterator<Item = bool> {
        let parties = [pair.owner(), pair.requester()];
        (seen..=self.suspensions.len()).map(move |count| {
            let latest = |party: &Address| self.suspensions[..count].iter().rfind(|it| it.0 == *party);
            parties.iter().filter_map(latest).any(|(_, id)| id.is_some())
        })
    }

    pub fn any_grant(&self, rng: &mut Rng) -> Option<EscalationId> {
        let mut grants = self.decisions.iter().filter(|(_, it)| it.expires_at.is_some() && !it.is_revoked);
        grants.nth(rng.usize(..30)).map(|(id, _)| *id)
    }

    pub fn open_denials(&self) -> usize {
        self.decisions.values().filter(|it| it.expires_at.is_none() && !it.is_reopened).count()
    }

    pub fn note_answer(&mut self, pair: Pair, key: u8, said: Option<Said>) {
        let History { by_key, states, .. } = self.pairs.entry(pair).or_default();
        by_key.remove(&key);
        by_key.extend(said.map(|said| (key, said)));
        states.push(by_key.values().cloned().collect());
    }

    pub fn note_proposal(&mut self, sent: Sent) {
        let (answers_seen, orders_seen) = (self.pairs[&sent.pair].states.len(), self.orders(sent.matcher).len());
        self.named_for.entry(sent.requested_at).or_insert(Some(sent.pair)).take_if(|pair| *pair != sent.pair);
        let suspensions_seen = self.suspensions.len();
        self.proposals.push(Proposal { sent, answers_seen, orders_seen, suspensions_seen, is_judged: false });
        self.count("proposals");
    }

    pub fn note_order(&mut self, record: &ControlRecord) {
        let (matcher, state) = match record {
            ControlRecord::RevokeMatcher(rollback) => (&rollback.matcher, Some(rollback.id)),
            ControlRecord::EnableMatcher { matcher, .. } => (matcher, None),
            ControlRecord::RevokeGrant(it) => {
                return self.decisions.get_mut(&it.escalation).unwrap().is_ordered_revoked = true;
            }
            ControlRecord::Suspend(it) => return self.suspensions.push((it.party.clone(), Some(it.id))),
            ControlRecord::Resume { party, .. } => return self.suspensions.push((party.clone(), None)),
            ControlRecord::SignOut(_)
            | ControlRecord::AddAgent(_)
            | ControlRecord::Confirm(_)
            | ControlRecord::Layout(_) => return,
        };
        self.matchers.entry(matcher.clone()).or_insert_with(|| vec![None]).push(state);
    }

    pub fn note_prohibition(&mut self, path: Option<&'static str>) {
        self.prohibited_path = path;
        self.prohibited = path.map_or(0, |path| Cap::new(path, true, EVERY).points);
    }

    /// Checks a step that has just committed. `proposal` is the number of the one that it is for.
    pub fn see(&mut self, proposal: Option<usize>, step: &Step, now: i64) {
        if let Some(what) = self.races.see(step, self.prohibited_path) {
            return self.count(what);
        }
        if let Some((number, verdict)) = proposal.zip(step.verdict.as_ref()) {
            let issued =
                step.commands.iter().filter(|(_, it)| matches!(it.instruction, Instruction::Issue { .. })).count();
            assert_eq!(issued, usize::from(verdict.outcome.name() == "allowed"), "a grant and its event go together");
            self.see_verdict(number, verdict, now);
        }
        for (id, command) in &step.commands {
            match &command.instruction {
                Instruction::Issue { .. } => {}
                Instruction::Revoke { undoing, .. } => {
                    self.assert_has_cause(*id, undoing.cause);
                    let decision = self.decisions.get_mut(id).unwrap();
                    assert!(decision.expires_at > Some(now) && !decision.is_revoked, "revoked what was not live");
                    decision.is_revoked = true;
                    self.count(undoing.cause.into());
                }
                Instruction::Reopen { undoing, .. } => {
                    self.assert_has_cause(*id, undoing.cause);
                    let decision = self.decisions.get_mut(id).unwrap();
                    assert!(!std::mem::replace(&mut decision.is_reopened, true), "reopened twice");
                    let what = if decision.expires_at.is_some() { "reopened grant" } else { "reopened denial" };
                    self.count(what);
                }
            }
        }
    }

    pub fn into_totals(self) -> Totals {
        self.totals
    }

    /// Every proposal has been judged, and nothing is left that would not be decided again.
    pub fn assert_settled(&self, now: i64) {
        assert!(self.proposals.iter().all(|proposal| proposal.is_judged), "a proposal was lost");
        for (id, decision) in &self.decisions {
            let Sent { pair, ask, matcher, requested_at, .. } = &self.proposals[decision.proposal].sent;
            let (world, is_rolled_back) =
                (World(self.answers(*pair)), self.orders(matcher).len() > decision.orders_by_then);
            if let Some(granted) =
                ask.granted.as_ref().filter(|_| decision.expires_at > Some(now) && !decision.is_revoked)
            {
                assert!(!is_rolled_back && !decision.is_ordered_revoked, "{id} has outlived an order");
                let was_suspended = self.suspended_since(*pair, decision.suspensions_by_then).any(|it| it);
                assert!(!was_suspended, "{id} has outlived a suspension");
                assert_eq!(points(granted) & self.prohibited, 0, "{id} is live under a prohibition");
                assert_eq!(world.judge_again(ask), Expected::Decided, "{id} is live: {ask:?} {:#?}", world.0);
            } else if ask.granted.is_none() && !decision.is_reopened && *requested_at > now - 19_000 {
                let has_refusal =
                    world.cited(ask).is_some_and(|cited| cited.iter().any(|it| it.reply == Reply::Refused));
                assert!(has_refusal && !is_rolled_back, "the denial of {id} has outlived its refusal or its matcher");
            }
        }
    }

    fn orders(&self, matcher: &str) -> &[Option<Uuid>] {
        self.matchers.get(matcher).map_or(&[None], Vec::as_slice)
    }

    /// Each state of the answers that a judgement of this proposal may have seen: none from before it was sent.
    fn worlds_since(&self, proposal: &Proposal) -> impl Iterator<Item = World<'_>> + use<'_> {
        self.pairs[&proposal.sent.pair].states[proposal.answers_seen - 1..].iter().map(|state| World(state))
    }

    fn see_verdict(&mut self, number: usize, verdict: &Verdict, now: i64) {
        self.proposals[number].is_judged = true;
        let (proposal, id) = (&self.proposals[number], verdict.escalation_id);
        let Sent { pair, ask, matcher, requested_at, wanted_until } = &proposal.sent;
        let orders = &self.orders(matcher)[proposal.orders_seen - 1..];
        let (live, budgeted) = self.counts(*pair, now);
        let granted = ask.granted.as_deref().map_or(0, points);
        let uses_budget = writes(ask);
        let suspended: Vec<_> = self.suspended_since(*pair, proposal.suspensions_seen).collect();
        match &verdict.outcome {
            Outcome::Decided(decision) => {
                let is_backed = self.worlds_since(proposal).any(|world| world.judge(ask) == Expected::Decided);
                assert!(is_backed, "{id} is stale, or wider than its answers: {ask:?}");
                assert!(orders.contains(&None), "{id} was decided by a matcher that was off");
                assert!(suspended.contains(&false), "{id} was decided for a suspended party");
                assert_eq!(granted & self.prohibited, 0, "{id} is prohibited");
                assert!(granted == 0 || live < MAX_LIVE, "{id} passes the limit on live grants");
                assert!(!uses_budget || budgeted < BUDGET_GRANTS, "{id} passes the budget");
                let expires_at = decision.grant.as_ref().map(|it| it.constraints.window.expires_at().unwrap().millis());
                assert!(wanted_until.is_none() || expires_at <= *wanted_until, "{id} lasts longer than was asked");
                let (is_revoked, is_reopened, is_ordered_revoked, pair) = (false, false, false, *pair);
                let orders_by_then = self.orders(matcher).len();
                let decision = Decision {
                    proposal: number,
                    at: now,
                    expires_at,
                    orders_by_then,
                    suspensions_by_then: self.suspensions.len(),
                    is_revoked,
                    is_reopened,
                    is_ordered_revoked,
                };
                assert!(self.decisions.insert(id, decision).is_none(), "{id} was decided twice");
                self.pairs.get_mut(&pair).unwrap().decisions.push(id);
            }
            Outcome::Duplicate => {
                assert!(
                    self.decisions.contains_key(&id) || self.named_for[requested_at].is_none(),
                    "{id} is no duplicate"
                );
            }
            outcome => {
                for reason in outcome.reasons() {
                    let is_true = match reason {
                        "too_many_grants" => live >= MAX_LIVE,
                        "over_budget" => uses_budget && budgeted >= BUDGET_GRANTS,
                        "prohibited" => granted & self.prohibited != 0,
                        "matcher_revoked" => orders.iter().any(Option::is_some),
                        "party_suspended" => suspended.contains(&true),
                        "request_stale" => *requested_at < now - 20_000 || wanted_until.is_some_and(|end| end <= now),
                        "evidence_missing" => true,
                        // While the owner is suspended, what they took back counts again.
                        "evidence_conflict" if outcome.reasons().contains(&"party_suspended") => true,
                        _ => self.worlds_since(proposal).any(|world| world.judge(ask) != Expected::Decided),
                    };
                    assert!(is_true, "{id} was left undecided for no reason: {}", verdict.why());
                }
                let limits = ["too_many_grants", "over_budget", "evidence_missing"];
                outcome.reasons().into_iter().filter(|it| limits.contains(it)).for_each(|reason| self.count(reason));
            }
        }
        self.count(verdict.outcome.name());
    }

    /// A pair's live grants, and those within the budget's time that count against it.
    fn counts(&self, pair: Pair, now: i64) -> (usize, usize) {
        let decisions = || self.pairs[&pair].decisions.iter().map(|id| &self.decisions[id]);
        (
            decisions().filter(|it| it.expires_at > Some(now) && !it.is_revoked).count(),
            decisions()
                .filter(|it| it.at + BUDGET_MILLIS > now && writes(&self.proposals[it.proposal].sent.ask))
                .count(),
        )
    }

    fn assert_has_cause(&self, id: EscalationId, cause: Cause) {
        let decision = self.decisions.get(&id).expect("undone before it was decided");
        let proposal = &self.proposals[decision.proposal];
        let ask = &proposal.sent.ask;
        let has_cause = match cause {
            Cause::MatcherRevoked => {
                self.orders(proposal.sent.matcher)[proposal.orders_seen..].iter().any(Option::is_some)
            }
            Cause::OperatorRevoked => decision.is_ordered_revoked,
            Cause::PartySuspended => {
                ask.granted.is_some()
                    && self.suspended_since(proposal.sent.pair, proposal.suspensions_seen).any(|it| it)
            }
            Cause::PolicyChanged => ask.granted.as_deref().map_or(0, points) & self.prohibited != 0,
            // A denial is also reopened when an approval that it cites beside its refusal changes.
            Cause::AnswerApproved if ask.cited.len() > 1 => self.worlds_since(proposal).count() > 1,
            _ => self.worlds_since(proposal).any(|world| world.judge_again(ask) != Expected::Decided),
        };
        assert!(has_cause, "{id} was undone needlessly, for {cause:?}: {ask:?}");
    }
}

/// Whether it asks for a grant that counts against the budget.
fn writes(ask: &Ask) -> bool {
    ask.granted.iter().flatten().any(|cap| cap.actions & (WRITE | EVERY) != 0)
}
