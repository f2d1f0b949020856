//! Holds the calls that were allowed against the answers, the grants and the spends, all read as plain JSON.

use std::collections::{BTreeSet, HashMap};

use precedent::contract::{GrantUse, Instruction};
use precedent::engine::Step;
use serde_json::{Value, json};

use super::owner::place_of;
use crate::simulator::checker::Totals;
use crate::simulator::instance::Witness;

const RETRY_MILLIS: i64 = 60_000;

/// A call as it arrived.
#[derive(Clone)]
pub struct Arrival {
    pub id: Option<String>,
    pub files: BTreeSet<&'static str>,
    pub at: i64,
    /// How many answers and revocations had been acknowledged.
    answers: usize,
    revocations: usize,
}

struct Grant {
    escalation: String,
    file: String,
    /// The request id of the answer that it rests on.
    rests_on: String,
    is_humans: bool,
    requested_at: Value,
    ends_at: i64,
}

#[derive(Default)]
pub struct Checker {
    /// The most that two replicas' clocks differ.
    pub clock_spread: i64,
    /// Whether a replica has missed some spends. It may then take more grants for spent than were.
    pub has_lost_spends: bool,
    answers: Vec<Value>,
    revoked: Vec<String>,
    grants: HashMap<String, Grant>,
    /// The last offset at which a bid named each escalation and call.
    named: HashMap<String, usize>,
    /// The escalations of each attempt whose bid won.
    won: HashMap<String, BTreeSet<String>>,
    /// For each escalation, the attempt that spent its grant and the id of its call.
    spent_by: HashMap<String, (String, Option<String>)>,
    /// For each call id, when it first arrived, and the attempt that spent for it within the window.
    ids: HashMap<String, (i64, Option<String>)>,
    pub totals: Totals,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Witness for Checker {
    fn count(&mut self, what: &'static str) {
        *self.totals.entry(what).or_default() += 1;
    }

    fn see(&mut self, _: Option<usize>, step: &Step, _: i64) {
        for (escalation, command) in &step.commands {
            let Instruction::Issue { grant } = &command.instruction else { continue };
            let (issued, ends_at) = (json!(grant), grant.constraints.window.expires_at().unwrap().millis());
            let (basis, cited) =
                (&issued["metadata"]["basis"], &issued["metadata"]["autoDecided"]["citedRequestIds"][0]);
            let seen = Grant {
                escalation: escalation.to_string(),
                file: place_of(&issued["capabilities"]),
                rests_on: text(if cited.is_null() { &basis["requestId"] } else { cited }),
                is_humans: cited.is_null(),
                requested_at: basis["requestedAt"].clone(),
                ends_at,
            };
            self.grants.insert(grant.id.clone(), seen);
        }
    }
}

impl Checker {
    pub fn note_answer(&mut self, answer: Value) {
        self.answers.push(answer);
    }

    /// The grant is the latest for a file, so that a call may be about to spend it.
    pub fn note_revocation(&mut self, file: &str) -> Option<String> {
        let grants = self.grants.iter().filter(|(_, grant)| grant.file == file);
        let (id, _) = grants.max_by_key(|(id, grant)| (grant.ends_at, *id))?;
        self.revoked.push(id.clone());
        Some(id.clone())
    }

    pub fn note_arrival(&mut self, id: Option<String>, files: BTreeSet<&'static str>, at: i64) -> Arrival {
        self.count("calls");
        if let Some(id) = &id {
            self.ids.entry(id.clone()).or_insert((at, None));
        }
        Arrival { id, files, at, answers: self.answers.len(), revocations: self.revoked.len() }
    }

    /// Says who won, from the whole log and with nothing forgotten. Returns whether this bid did.
    pub fn note_spend(&mut self, offset: usize, spend: &Value) -> bool {
        let Some(call) = spend.get("call") else { return false };
        let escalations = BTreeSet::from_iter(call["escalations"].as_array().unwrap().iter().map(text));
        if escalations.iter().any(|it| self.named.contains_key(it) && !self.is_won(it)) {
            self.count("spent after a bid for it was lost");
        }
        let mut has_won = true;
        for name in escalations.iter().cloned().chain([text(&call["retryKey"])]) {
            let last = self.named.insert(name, offset);
            has_won &= last.is_none_or(|last| (last as u64) < spend["readUntil"].as_u64().unwrap());
        }
        self.count(if has_won { "bid won" } else { "bid lost" });
        if has_won {
            self.won.insert(format!("use-{}", text(&call["attempt"]).replace('-', "")), escalations);
        }
        has_won
    }

    pub fn see_allowed(&mut self, call: &Arrival, record: &GrantUse, now: i64) {
        let spender = record.retry_of.clone().unwrap_or_else(|| record.id.clone());
        let grants = Vec::from_iter(record.questions.iter().map(|it| it.grant_id.as_ref().unwrap()));
        let files = BTreeSet::from_iter(grants.iter().map(|id| &*self.grants[*id].file));
        assert_eq!(files, call.files, "a question has no grant of its own");
        for id in &grants {
            self.assert_valid(id, call);
            let (escalation, by) = (self.grants[*id].escalation.clone(), (spender.clone(), call.id.clone()));
            assert_eq!(*self.spent_by.entry(escalation).or_insert(by.clone()), by, "{id} was spent twice");
            let is_humans = self.grants[*id].is_humans;
            self.count(if is_humans { "allowed on a human's grant" } else { "allowed on the machine's grant" });
        }
        let escalations = BTreeSet::from_iter(grants.iter().map(|id| self.grants[*id].escalation.clone()));
        assert_eq!(self.won.get(&spender), Some(&escalations), "allowed without having won all of its grants at once");
        if let Some((first_at, first_spender)) = call.id.as_ref().and_then(|id| self.ids.get_mut(id))
            && now < *first_at + RETRY_MILLIS - self.clock_spread
            && !self.has_lost_spends
        {
            assert_eq!(*first_spender.get_or_insert(spender.clone()), spender, "a retry spent more");
        }
        self.count("allowed");
        if grants.len() > 1 {
            self.count("allowed with several questions");
        }
        if record.retry_of.is_some() {
            self.count("allowed on a retry");
        }
    }

    /// Whether the owner's last word on a file is an approval for once, whose grant no bid has won and is good until then.
    pub fn has_unspent_grant(&self, file: &str, until: i64) -> bool {
        let Some(answer) = self.answers.iter().rfind(|it| place_of(&it["key"]["capabilities"]) == file) else {
            return false;
        };
        self.grants.iter().any(|(id, grant)| {
            grant.rests_on == answer["requestId"]
                && grant.requested_at == answer["metadata"]["precedent"]["grantFor"]
                && grant.ends_at > until
                && !self.revoked.contains(id)
                && !self.is_won(&grant.escalation)
        })
    }

    fn is_won(&self, escalation: &str) -> bool {
        self.won.values().any(|won| won.contains(escalation))
    }

    /// An answer that came while the call was under way may or may not have been seen.
    fn assert_valid(&self, id: &String, call: &Arrival) {
        let (grant, before) = (&self.grants[id], &self.answers[..call.answers]);
        assert!(!self.revoked[..call.revocations].contains(id), "{id} was spent after its revocation");
        assert!(call.at < grant.ends_at + self.clock_spread, "{id} was spent after its end");

        let is_approval = |answer: &Value| answer["outcome"] == "approved";
        let is_basis = |answer: &Value| answer["requestId"] == *grant.rests_on;
        let standing = &self.answers[before.iter().rposition(is_basis).unwrap_or(0)..];
        assert!(standing.iter().any(|it| is_basis(it) && is_approval(it)), "{id} was spent after a withdrawal");

        let is_about = |answer: &Value| grant.file.starts_with(&place_of(&answer["key"]["capabilities"]));
        if let Some(at) = before.iter().rposition(|it| it["outcome"] == "refused" && is_about(it)) {
            let lifts = |it: &Value| it["requestId"] == before[at]["requestId"] || (is_approval(it) && is_about(it));
            assert!(self.answers[at + 1..].iter().any(lifts), "{id} was spent after a refusal");
        }
    }
}
