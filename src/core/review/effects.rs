//! All that an act would start and end, by the service's own judgement on the answers as they would then be.
//!
//! The table is too large to copy, so the new answers are added to an excerpt with the rows that bear on the matter.

use std::collections::HashMap;

use foldhash::HashSet;
use uuid::Uuid;

use super::act::Act;
use super::forecast::{NextTime, approved_question, holds_on_reuse, machine_decision, next_call, next_time};
use super::nearness::{Touched, may_climb};
use crate::authority::{Circumstances, Code, GrantCounts, Hold, Orders, closed, ending, human_grant, staleness};
use crate::contract::{
    Answer, AnswerOutcome, Capability, CapabilityRequest, Cause, DecisionState, EscalationId, Id, LedgerEntry, Parties,
    PrecedentKey, Region, Scope, Timestamp,
};
use crate::evidence::{Answers, Excerpt};

/// Of the approvals, and of the waiting requests, no more than this many are judged.
pub const MOST_JUDGED: usize = 500;

/// An escalation, open or closed.
pub type Asking<'a> = (EscalationId, &'a CapabilityRequest);

/// What an act could bear on. Each list may hold more.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// The ledger's entries, newest first.
    pub decisions: Vec<&'a LedgerEntry>,
    /// The escalations, in the order in which they would be put to the matchers.
    pub askings: Vec<Asking<'a>>,
    /// The approvals that stand.
    pub approvals: Vec<Answer>,
}

/// What follows from an act.
#[derive(Default)]
pub struct Effects<'a> {
    /// The live grants that are revoked.
    pub ended: Vec<&'a LedgerEntry>,
    /// The decisions that are reopened.
    pub reopened: Vec<&'a LedgerEntry>,
    /// The grants that its approvals ask for, and get.
    pub granted: Vec<LedgerEntry>,
    /// The remembered approvals that stop working, wholly or in part.
    pub stopped: Vec<Answer>,
    /// The escalations that were closed, and wait for a human again because of its answers.
    pub returning: Vec<Asking<'a>>,
    /// The waiting escalations that lie inside one of its approvals, and so go to the matchers again.
    pub again: Vec<Asking<'a>>,
    /// Those of them that the built-in matchers then get granted.
    pub covered: Vec<Asking<'a>>,
    /// For [`Act::about`].
    pub next_time: Option<NextTime>,
    /// Whether there were more than [`MOST_JUDGED`], so that `stopped` or `covered` may lack some.
    pub is_cut_short: bool,
}

/// What would follow if `act` were published now, and the orders in force became `orders`.
pub fn effects<'a>(act: &Act, orders: &Orders, around: Surroundings<'a>, before: &Circumstances) -> Effects<'a> {
    let touched = touched_by(act, before);
    let withdrawn = withdrawn_by(act);
    let cites_withdrawn =
        |it: &LedgerEntry| it.cited_request_ids().iter().any(|id| withdrawn.contains(&(&it.namespace_id, id)));
    let is_ordered_anew = |it: &LedgerEntry| ordered(it, orders) != ordered(it, before.orders);
    let open = around.decisions.iter().copied().filter(|it| is_live(it, before) || can_reopen(it, before));
    let near = Vec::from_iter(open.filter(|it| is_ordered_anew(it) || touched.may_bear_on(it)));

    let mut approvals = around.approvals;
    approvals.retain(|it| it.outcome.approval().is_some() && !it.directions().once);
    approvals.retain(|it| touched.has_request_id(&it.request_id) || touched.may_overlap((&it.key).into(), width(it)));
    let is_undecided = |id| before.ledger.is_none_or(|ledger| !ledger.contains_key(id));
    let inside = around.askings.iter().filter(|(id, request)| is_undecided(id) && is_inside(request, act));
    let inside = Vec::from_iter(inside.copied().filter(|(_, request)| staleness(request, before).is_none()));
    let is_cut_short = approvals.len().max(inside.len()) > MOST_JUDGED;
    approvals.truncate(MOST_JUDGED);

    // Thousands of grants may rest on one answer, and judging each would be most of the work.
    let needs_judging = |it: &&LedgerEntry| !is_ordered(it, orders) && !cites_withdrawn(it);
    let table = (!act.answers.is_empty()).then(|| {
        let mut excerpt = Excerpt::of(before.answers);
        near.iter().copied().filter(needs_judging).for_each(|it| add_decision(&mut excerpt, it));
        for denial in near.iter().filter(|it| it.granted.is_none()) {
            excerpt.add_request(&denial.namespace_id, &denial.basis.request_id);
        }
        for answer in act.all().chain(&approvals) {
            add_question(&mut excerpt, &answer.request_id, &answer.key);
            approved_question(answer).iter().for_each(|it| add_question(&mut excerpt, &answer.request_id, it));
        }
        inside.iter().take(MOST_JUDGED).for_each(|(_, it)| add_question(&mut excerpt, &it.id, &it.key()));
        let mut table: Answers = excerpt.into_table();
        act.all().for_each(|answer| table.add(answer.clone()));
        table
    });
    // An act dates some of its answers a moment apart.
    let now = before.now.plus(2 * Timestamp::TICK);
    let after = Circumstances { answers: table.as_ref().unwrap_or(before.answers), orders, now, ..*before };

    let mut effects = Effects { is_cut_short, ..Effects::default() };
    for entry in near {
        let cause = match cites_withdrawn(entry) && !is_ordered(entry, orders) {
            true => Some(Cause::AnswerWithdrawn),
            false => ending(entry, &after, false).map(|ending| ending.cause),
        };
        let Some(cause) = cause else { continue };
        effects.ended.extend(is_live(entry, before).then_some(entry));
        let goes_back = entry.granted.is_none() || cause == Cause::MatcherRevoked;
        effects.reopened.extend((goes_back && can_reopen(entry, before)).then_some(entry));
    }
    if table.is_none() {
        return effects;
    }
    effects.granted = act.answers.iter().filter_map(|answer| human_grant(answer, &after).ok()).collect();
    effects.stopped = approvals.into_iter().filter(|it| stops_working(it, before, &after)).collect();
    let forecast = if act.is_about_a_call { next_call } else { next_time };
    effects.next_time = act.about.as_ref().map(|question| forecast(question, &after));

    let closing = Closing::new(&around.decisions, &effects.reopened);
    let may_return = |(id, request): &Asking| {
        closing.reopened.contains(id) || (touched.has_request_id(&request.id) && !closing.is_the_machines(*id, before))
    };
    let returns = |&(id, request): &Asking| {
        staleness(request, before).is_none()
            && closing.was_closed(request, before)
            && !closing.is_closed((id, request), &after)
    };
    effects.returning = around.askings.iter().copied().filter(may_return).filter(returns).collect();
    let waits = |&(id, request): &Asking| match touched.has_request_id(&request.id) {
        true => !closing.is_closed((id, request), &after),
        false => !closing.was_closed(request, before),
    };
    effects.again = inside.into_iter().filter(waits).collect();
    effects.covered = covered(&effects.again, &after);
    effects
}

fn touched_by(act: &Act, before: &Circumstances) -> Touched {
    let mut touched = Touched::default();
    for answer in act.all() {
        touched.add(&answer.request_id, &answer.key);
        if let Some(replaced) = before.evidence().standing(&answer.key.namespace_id, &answer.request_id).answer() {
            touched.add(&answer.request_id, &replaced.key);
        }
    }
    touched
}

fn withdrawn_by(act: &Act) -> HashSet<(&Id, &Id)> {
    let withdrawals = act.all().filter(|answer| answer.outcome == AnswerOutcome::Withdrawn);
    withdrawals.map(|answer| (&answer.key.namespace_id, &answer.request_id)).collect()
}

fn is_live(entry: &LedgerEntry, circumstances: &Circumstances) -> bool {
    entry.state(circumstances.now) == DecisionState::Live
}

fn can_reopen(entry: &LedgerEntry, circumstances: &Circumstances) -> bool {
    entry.can_reopen(circumstances.rules.fresh_from(circumstances.now))
}

/// Whether an order ends a decision, and which rollback does.
fn ordered(entry: &LedgerEntry, orders: &Orders) -> (bool, Option<Uuid>) {
    let rollback = entry.matcher().and_then(|matcher| orders.rollback_since(matcher, entry.after_rollback));
    (orders.revocations.contains_key(&entry.id), rollback.map(|rollback| rollback.id))
}

fn is_ordered(entry: &LedgerEntry, orders: &Orders) -> bool {
    ordered(entry, orders) != (false, None)
}

fn width(answer: &Answer) -> &[Capability] {
    answer.outcome.approval().map_or(&[], |approval| &approval.capabilities)
}

fn is_inside(request: &CapabilityRequest, act: &Act) -> bool {
    act.answers.iter().any(|answer| {
        Parties::from(&answer.key) == Parties::from(request)
            && answer.outcome.approval().is_some_and(|approval| approval.constraints.serves(&request.purpose))
            && Capability::all_within(&request.capabilities, width(answer), &request.owner)
            && !answer.directions().once
    })
}

fn add_decision(excerpt: &mut Excerpt, entry: &LedgerEntry) {
    for id in entry.cited_request_ids().iter().chain([&entry.basis.request_id]) {
        excerpt.add_request(&entry.namespace_id, id);
    }
    excerpt.add_question(entry.basis.key_digest);
    entry.granted.iter().for_each(|granted| add_width(excerpt, entry.parties(), &granted.capabilities));
}

fn add_question(excerpt: &mut Excerpt, request_id: &Id, question: &PrecedentKey) {
    excerpt.add_request(&question.namespace_id, request_id);
    excerpt.add_question(question.digest());
    add_width(excerpt, question.into(), &question.capabilities);
}

fn add_width(excerpt: &mut Excerpt, parties: Parties, width: &[Capability]) {
    for capability in width {
        let region = Region::of(capability, parties.owner);
        if may_climb(capability) {
            let root = Region { path: Default::default(), depth: 0, scope: Scope::Descendants, ..region.clone() };
            excerpt.add_region(parties, root);
        }
        excerpt.add_region(parties, region);
    }
}

fn stops_working(approval: &Answer, before: &Circumstances, after: &Circumstances) -> bool {
    let is_spent = |hold: &Hold| matches!(hold.code, Code::ApprovalCounted | Code::AnswerTooOld | Code::GrantUnusable);
    let Some(earlier) = holds_on_reuse(approval, before).filter(|holds| !holds.iter().any(is_spent)) else {
        return false;
    };
    let is_new = |hold: &Hold| !earlier.iter().any(|it| it.message == hold.message);
    holds_on_reuse(approval, after).is_none_or(|holds| holds.iter().any(is_new))
        && approved_question(approval).is_some_and(|question| next_time(&question, after) != NextTime::Allowed)
}

/// They are judged in turn, since each grant counts towards the limits on the next.
fn covered<'a>(again: &[Asking<'a>], after: &Circumstances) -> Vec<Asking<'a>> {
    let (mut counts, mut covered) = (GrantCounts::default(), Vec::new());
    for &(id, request) in again.iter().take(MOST_JUDGED) {
        let decision = machine_decision(request, &Circumstances { planned_grants: Some(&counts), ..*after });
        if let Some(grant) = decision.filter(|decision| decision.granted.is_some()) {
            counts.add(after.rules, &grant);
            covered.push((id, request));
        }
    }
    covered
}

/// Says whether an escalation is closed, before the act and after.
struct Closing<'a> {
    human_grants: HashMap<(&'a Id, &'a Id), Vec<&'a LedgerEntry>>,
    reopened: HashSet<EscalationId>,
}

impl<'a> Closing<'a> {
    fn new(decisions: &[&'a LedgerEntry], reopened: &[&LedgerEntry]) -> Self {
        let mut human_grants = HashMap::<_, Vec<_>>::new();
        for &grant in decisions.iter().filter(|it| it.approver().is_some()) {
            human_grants.entry((&grant.namespace_id, &grant.basis.request_id)).or_default().push(grant);
        }
        Self { human_grants, reopened: reopened.iter().map(|it| it.id).collect() }
    }

    fn is_the_machines(&self, id: EscalationId, circumstances: &Circumstances) -> bool {
        circumstances.ledger.and_then(|ledger| ledger.get(&id)).is_some_and(|it| it.reopened_at.is_none())
    }

    fn was_closed(&self, request: &CapabilityRequest, circumstances: &Circumstances) -> bool {
        let resting = self.human_grants.get(&(&request.namespace_id, &request.id));
        closed(request, resting.into_iter().flatten().copied(), circumstances).is_some()
    }

    fn is_closed(&self, (id, request): Asking, after: &Circumstances) -> bool {
        let ledger = after.ledger.filter(|_| !self.reopened.contains(&id));
        self.was_closed(request, &Circumstances { ledger, ..*after })
    }
}
