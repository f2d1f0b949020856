//! Races between a matcher and one or two reviewers for the same escalation, and the check on what comes of them.
//!
//! Each race has parties of its own, so that nothing else bears on it.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use precedent::contract::{Answer, Cause, EscalationId, Instruction, Proposal, Timestamp, from_json, to_json};
use precedent::decision::Outcome;
use precedent::engine::Step;
use serde_json::{Value, json};

/// One record of a race.
pub enum Move {
    Answer(Box<Answer>),
    Propose(Box<Proposal>),
}

#[derive(Default)]
struct Race {
    path: &'static str,
    /// The actions of each approval so far.
    approvals: Vec<usize>,
    is_withdrawn: bool,
    answered_at: i64,
    machine_decided: bool,
    machine_stands: bool,
    machine_allows: bool,
    /// The id, actions and end of the human's grant.
    grant: Option<(String, usize, i64)>,
    is_revoked: bool,
}

#[derive(Default)]
pub struct Races {
    races: BTreeMap<EscalationId, Race>,
    moves: VecDeque<(EscalationId, Value)>,
}

impl Races {
    pub fn len(&self) -> usize {
        self.races.len()
    }

    /// The next record of the race that is on, or of a new one.
    pub fn next_move(&mut self, rng: &mut Rng, now: Timestamp) -> Move {
        if self.moves.is_empty() {
            self.start(rng, now);
        }
        let (id, mut record) = self.moves.pop_front().unwrap();
        if record.get("request").is_some() {
            return Move::Propose(from_json(&to_json(&record)).unwrap());
        }
        let race = self.races.get_mut(&id).unwrap();
        if record["decidedAt"].is_null() {
            race.answered_at = now.millis().max(race.answered_at + 1);
            record["decidedAt"] = json!(Timestamp::from_millis(race.answered_at));
            race.approvals.extend(record["capabilities"][0]["actions"].as_array().map(Vec::len));
            race.is_withdrawn |= record["outcome"] == "withdrawn";
        }
        Move::Answer(from_json(&to_json(&record)).unwrap())
    }

    fn start(&mut self, rng: &mut Rng, now: Timestamp) {
        let (name, path) = (format!("race-{}", self.races.len()), if rng.u8(..4) == 0 { "a" } else { "z" });
        let width = |actions: usize| {
            let actions = &["read", "list"][..actions];
            json!([{"resource": {"namespace": "files", "path": [path]}, "actions": actions, "scope": "exact"}])
        };
        let key = json!({"namespaceId": "races", "purpose": "race", "capabilities": width(2),
            "owner": {"kind": "human", "userId": name}, "requester": {"kind": "agent", "agentId": "bot"}});
        let said = |outcome: &str| json!({"outcome": outcome, "requestId": name, "key": key});
        let approval = |actions| {
            let mut approval = said("approved");
            (approval["capabilities"], approval["constraints"]) = (width(actions), json!({}));
            approval
        };
        let mut request = key.clone();
        // Some hosts' clocks are two minutes fast.
        let requested_at = Timestamp::from_millis(now.millis() + if rng.u8(..4) == 0 { 120_000 } else { 0 });
        (request["id"], request["requestedAt"]) = (json!(name), json!(requested_at));
        let allows = rng.bool();
        let mut precedent = if allows { approval(2) } else { said("refused") };
        precedent["decidedAt"] = json!(Timestamp::from_millis(now.millis() - 1));
        // A denial may rest on the answer to another request, and the human may then approve less under a key of its own.
        let is_keyed_on_part = !allows && rng.bool();
        let cited = if is_keyed_on_part { format!("{name}-earlier") } else { name.clone() };
        precedent["requestId"] = json!(cited);
        let proposed =
            if allows { json!({"allowed": true, "capabilities": width(2)}) } else { json!({"allowed": false}) };
        let proposal =
            json!({"request": request, "citedRequestIds": [cited], "proposed": proposed, "marker": {"matcher": "m1"}});

        let mut moves = vec![proposal.clone(), proposal];
        for _ in 0..rng.u8(1..=2) {
            let mut click = approval(rng.usize(1..=2));
            click["metadata"] = json!({"precedent": {"grantFor": requested_at}});
            if is_keyed_on_part {
                click["key"]["capabilities"] = click["capabilities"].clone();
            }
            moves.push(click);
        }
        rng.shuffle(&mut moves);
        moves.extend((rng.u8(..3) == 0).then(|| said("withdrawn")));
        let id = EscalationId::of("races", &name, requested_at);
        self.moves.extend([precedent].into_iter().chain(moves).map(|record| (id, record)));
        self.races.insert(id, Race { path, machine_allows: allows, ..Race::default() });
    }

    /// Checks a committed step if it belongs to a race, and says what happened in it.
    pub fn see(&mut self, step: &Step, prohibited: Option<&str>) -> Option<&'static str> {
        let verdict = step.verdict.as_ref();
        let id = verdict.map(|it| it.escalation_id).or(step.commands.first().map(|(id, _)| *id))?;
        let (race, mut what) = (self.races.get_mut(&id)?, "race");
        if verdict.is_some_and(|verdict| matches!(verdict.outcome, Outcome::Decided(_))) {
            assert!(!race.machine_decided && race.grant.is_none(), "the machine decided {id}, which was decided");
            (race.machine_decided, race.machine_stands) = (true, true);
        }
        for (_, command) in &step.commands {
            match &command.instruction {
                Instruction::Issue { grant } if grant.metadata.auto_decided.is_none() => {
                    let actions = grant.capabilities[0].actions.len();
                    assert!(!race.machine_stands, "{id} has a human's grant beside the machine's decision");
                    assert!(race.approvals.contains(&actions), "nobody approved the grant of {id}");
                    assert!(prohibited != Some(race.path), "the human's grant of {id} is prohibited");
                    let end = grant.constraints.window.expires_at().unwrap().millis();
                    assert!(race.grant.replace((grant.id.clone(), actions, end)).is_none(), "{id} was granted twice");
                    what = if race.machine_decided { "human's grant after the machine's" } else { "human's grant" };
                }
                Instruction::Issue { .. } => {}
                Instruction::Revoke { grant_id, undoing } if *grant_id == id.grant_id() => {
                    race.machine_stands &= !matches!(undoing.cause, Cause::Overruled | Cause::AnswerNarrowed);
                }
                Instruction::Revoke { grant_id, .. } => {
                    let (issued, actions, _) = race.grant.as_ref().unwrap();
                    let has_cause =
                        race.is_withdrawn || race.approvals.last() < Some(actions) || prohibited == Some(race.path);
                    assert!(issued == grant_id && has_cause && !race.is_revoked, "{id} was revoked needlessly");
                    (race.is_revoked, what) = (true, "human's grant revoked");
                }
                Instruction::Reopen { .. } => race.machine_stands = false,
            }
        }
        Some(what)
    }

    /// No grant has outlived its approval, and each approval since `calm_from` has had its grant.
    pub fn finish(&self, calm_from: i64, now: i64) {
        for (id, race) in &self.races {
            if let Some((_, actions, _)) = race.grant.as_ref().filter(|(.., end)| *end > now && !race.is_revoked) {
                assert!(!race.is_withdrawn && race.approvals.last() >= Some(actions), "{id} has outlived its approval");
            }
            let is_owed = race.answered_at >= calm_from && race.path == "z" && !race.is_withdrawn;
            let has_machines_grant = race.machine_stands && race.machine_allows;
            assert!(!is_owed || has_machines_grant || race.grant.is_some(), "the approval of {id} got no grant");
        }
    }
}
