//! The rules for answers in plain set semantics. It shares no logic with the product.
//!
//! A *point* is one action on one path. Capabilities name two segments and two actions, down to depth two. Points
//! have a third of each, which nothing names, and go one level deeper. So "all beneath" is never the same set as
//! a list of names.

use fastrand::Rng;
use precedent::contract::{
    Address, Answer, AnswerOutcome, Approval, Capability, CapabilityRequest, Marker, PrecedentKey, Proposal, Proposed,
    Resource, Scope, Timestamp,
};
use serde_json::json;

pub type Points = u128;

pub const READ: u8 = 1;
pub const WRITE: u8 = 2;
pub const EVERY: u8 = 4;
pub const PATHS: [&str; 7] = ["", "a", "b", "aa", "ab", "ba", "bb"];

/// The start of 2026. The model's times are milliseconds after it.
pub const EPOCH: i64 = 1_767_225_600_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cap {
    /// One letter for each segment.
    pub path: &'static str,
    pub descendants: bool,
    pub actions: u8,
    pub points: Points,
}

impl Cap {
    pub fn new(path: &'static str, descendants: bool, actions: u8) -> Self {
        let mut paths = vec![String::new()];
        for parent in 0..13 {
            paths.extend(["a", "b", "z"].map(|segment| format!("{}{segment}", paths[parent])));
        }
        let reached =
            paths.iter().enumerate().filter(|(_, it)| if descendants { it.starts_with(path) } else { *it == path });
        let on_one_path = Points::from(if actions & EVERY == 0 { actions } else { 0b111 });
        Self { path, descendants, actions, points: reached.map(|(index, _)| on_one_path << (3 * index)).sum() }
    }

    pub fn each(paths: &[&'static str], actions: &[u8]) -> Vec<Self> {
        let scopes =
            |path| [true, false].map(|descendants| actions.iter().map(move |&it| Self::new(path, descendants, it)));
        paths.iter().flat_map(|&path| scopes(path)).flatten().collect()
    }

    pub fn all() -> Vec<Self> {
        Self::each(&PATHS, &[READ, WRITE, READ | WRITE, EVERY])
    }

    pub fn is_within(self, outer: Self) -> bool {
        self.points & !outer.points == 0
    }

    pub fn real(self) -> Capability {
        let path: Vec<_> = (0..self.path.len()).map(|at| self.path[at..=at].parse().unwrap()).collect();
        let names =
            [(READ, "read"), (WRITE, "write"), (EVERY, "*")].into_iter().filter(|(bit, _)| self.actions & bit != 0);
        Capability {
            resource: Resource { namespace: "files".parse().unwrap(), path: path.try_into().unwrap(), owner: None },
            actions: names.map(|(_, name)| name.parse().unwrap()).collect::<Vec<_>>().try_into().unwrap(),
            scope: if self.descendants { Scope::Descendants } else { Scope::Exact },
        }
    }
}

pub fn points(caps: &[Cap]) -> Points {
    caps.iter().fold(0, |all, cap| all | cap.points)
}

fn fits(inner: &[Cap], outer: &[Cap]) -> bool {
    inner.iter().all(|inner| outer.iter().any(|outer| inner.is_within(*outer)))
}

/// One to `most` capabilities, sorted and each once, so that equal lists are equal questions.
pub fn some_of(rng: &mut Rng, caps: &[Cap], most: usize) -> Vec<Cap> {
    let mut some: Vec<_> = (0..rng.usize(1..=most)).map(|_| caps[rng.usize(..caps.len())]).collect();
    some.sort_unstable();
    some.dedup();
    some
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub purpose: u8,
    pub asked: Vec<Cap>,
}

/// A question with a purpose from this on is written in another spelling of its paths and its requester.
pub const RESPELLED: u8 = 2;
pub const SPELLINGS: [fn(&str) -> String; 4] = [
    |name| name.to_uppercase(),
    |name| format!("{name}."),
    |name| format!("%{:x}", name.as_bytes()[0]),
    |name| format!("{name}::$DATA"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Approved(Vec<Cap>),
    Refused,
    Withdrawn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Giver {
    /// The owner.
    Human,
    /// Another human, whom no role lets approve.
    Colleague,
    Service,
    Echo,
    /// Nobody can tell. The record names the owner, and `ends_grants` if it may be a "no" to this requester.
    Unreadable {
        ends_grants: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Said {
    pub id: u8,
    pub question: Question,
    pub reply: Reply,
    pub time: i64,
    pub by: Giver,
}

/// A proposal. A deny has no `granted`.
#[derive(Clone, Debug)]
pub struct Ask {
    pub question: Question,
    pub cited: Vec<u8>,
    pub granted: Option<Vec<Cap>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expected {
    Inadmissible,
    Held,
    Decided,
}

impl Said {
    pub fn approved(&self) -> &[Cap] {
        if let Reply::Approved(width) = &self.reply { width } else { &[] }
    }

    pub fn left_out(&self) -> Points {
        points(&self.question.asked) & !points(self.approved())
    }

    fn counts(&self) -> bool {
        self.is_a_humans() || (self.by == Giver::Service && self.approved().is_empty())
    }

    fn is_a_humans(&self) -> bool {
        matches!(self.by, Giver::Human | Giver::Colleague)
    }

    pub fn unreadable(ends_grants: bool) -> Self {
        let question = Question { purpose: 0, asked: Vec::new() };
        Self { id: u8::MAX, question, reply: Reply::Withdrawn, time: 0, by: Giver::Unreadable { ends_grants } }
    }

    pub fn is_unreadable(&self) -> bool {
        matches!(self.by, Giver::Unreadable { .. })
    }
}

/// All the answers between one owner and one requester.
#[derive(Clone, Copy)]
pub struct World<'a>(pub &'a [Said]);

impl<'a> World<'a> {
    /// The answer that stands for a request id, and whether it is in doubt.
    fn standing(self, id: u8) -> Option<(&'a Said, bool)> {
        let rows = || self.0.iter().filter(move |it| it.id == id);
        let best = rows().max_by_key(|it| (it.counts(), it.time, it.is_a_humans(), it.by == Giver::Human))?;
        let mut tied = rows().filter(|it| (it.counts(), it.time) == (best.counts(), best.time));
        Some((best, tied.any(|it| (&it.question, &it.reply) != (&best.question, &best.reply))))
    }

    pub fn stands(self, said: &Said) -> bool {
        said.counts() && self.standing(said.id).is_some_and(|(best, _)| best.time == said.time)
    }

    fn is_in_doubt(self, said: &Said) -> bool {
        let ties_with = |best: &Said| (best.counts(), best.time) == (said.counts(), said.time);
        said.by != Giver::Echo && self.standing(said.id).is_some_and(|(best, doubt)| doubt && ties_with(best))
    }

    fn still_objects(self, said: &Said) -> bool {
        let is_same = |it: &&Said| (it.id, &it.question) == (said.id, &said.question);
        said.by != Giver::Echo && !self.0.iter().filter(is_same).any(|it| it.by == Giver::Human && it.time > said.time)
    }

    fn latest_to(self, question: &Question) -> impl Iterator<Item = &'a Said> {
        let rows = move || self.0.iter().filter(move |it| it.question == *question && self.stands(it));
        let latest = rows().map(|it| it.time).max();
        rows().filter(move |it| Some(it.time) == latest)
    }

    /// The latest to a question among refusals and the owner's answers, if one from somebody else is later.
    fn hidden_from(self, question: &Question) -> impl Iterator<Item = &'a Said> {
        let may_hide = self.latest_to(question).any(|it| it.by != Giver::Human);
        let matters = move |it: &Said| it.by == Giver::Human || (it.reply == Reply::Refused && it.counts());
        let rows = move || self.0.iter().filter(move |it| it.question == *question && matters(it));
        let latest = rows().map(|it| it.time).max().filter(|_| may_hide);
        rows().filter(move |it| Some(it.time) == latest)
    }

    /// What becomes of a new proposal.
    pub fn judge(self, ask: &Ask) -> Expected {
        let is_similar = self.cited(ask).is_some_and(|cited| cited.iter().any(|it| it.question != ask.question));
        match &ask.granted {
            Some(granted) if is_similar && !fits(granted, &ask.question.asked) => Expected::Inadmissible,
            Some(_) if self.0.iter().any(Said::is_unreadable) => self.judge_again(ask).min(Expected::Held),
            _ => self.judge_again(ask),
        }
    }

    /// The same without R1, which is about the request and not the answers.
    pub fn judge_again(self, ask: &Ask) -> Expected {
        let Some(cited) = self.cited(ask) else { return Expected::Inadmissible };
        let conflicts = match &ask.granted {
            Some(granted) if !cited.iter().all(|it| fits(granted, it.approved())) => return Expected::Inadmissible,
            Some(granted) => self.conflicts_with_allow(ask, granted, &cited),
            None => self.conflicts_with_deny(ask, &cited),
        };
        let may_back = |it: &&Said| if ask.granted.is_some() { it.by == Giver::Human } else { it.is_a_humans() };
        let may_be_refused =
            ask.granted.is_some() && self.0.iter().any(|it| it.by == Giver::Unreadable { ends_grants: true });
        if conflicts || may_be_refused || !cited.iter().all(may_back) { Expected::Held } else { Expected::Decided }
    }

    pub fn cited(self, ask: &Ask) -> Option<Vec<&'a Said>> {
        let available = |&id: &u8| self.standing(id).filter(|(it, doubt)| !doubt && it.reply != Reply::Withdrawn);
        ask.cited.iter().map(|id| Some(available(id)?.0)).collect()
    }

    fn conflicts_with_allow(self, ask: &Ask, granted: &[Cap], cited: &[&Said]) -> bool {
        let (width, since) = (points(granted), cited.iter().map(|it| it.time).max().unwrap());
        let still_matters = |it: &&Said| it.time >= since || it.reply == Reply::Refused || self.is_in_doubt(it);
        let others = cited.iter().filter(|it| it.question != ask.question).flat_map(|it| self.latest_to(&it.question));
        let mut latest =
            self.latest_to(&ask.question).chain(self.hidden_from(&ask.question)).filter(still_matters).chain(others);
        let first = latest.any(|it| self.is_in_doubt(it) || !fits(granted, it.approved()));

        let left_out = |it: &Said| match self.is_in_doubt(it) {
            true => points(&it.question.asked),
            false if self.still_objects(it) => it.left_out(),
            false => 0,
        };
        let second = self.0.iter().any(|it| it.time >= since && left_out(it) & width != 0);

        let is_refusal = |it: &&Said| self.is_in_doubt(it) || (it.reply == Reply::Refused && self.still_objects(it));
        let outlasts = |refusal: &Said| {
            refusal.question.asked.iter().any(|refused| {
                let later = cited.iter().filter(|it| it.time > refusal.time).flat_map(|it| it.approved());
                let lifted =
                    later.filter(|cap| cap.path.len() >= refused.path.len()).fold(0, |all, cap| all | cap.points);
                // A grant of the folder above reaches the other spelling too, and no approval names that.
                let reaches_its_spelling = refusal.question.purpose >= RESPELLED
                    && granted
                        .iter()
                        .any(|cap| cap.path.len() < refused.path.len() && cap.points & refused.points != 0);
                reaches_its_spelling || refused.points & width & !lifted != 0
            })
        };
        first || second || self.0.iter().filter(is_refusal).any(outlasts)
    }

    fn conflicts_with_deny(self, ask: &Ask, cited: &[&Said]) -> bool {
        let (asked, refusals) = (points(&ask.question.asked), || cited.iter().filter(|it| it.reply == Reply::Refused));
        let fourth = self.latest_to(&ask.question).any(|it| it.reply != Reply::Refused && !self.is_in_doubt(it));
        let fitting = || refusals().filter(|it| points(&it.question.asked) & asked != 0);
        let fifth = fitting().next().is_none();
        let since = fitting().map(|it| it.time).max().unwrap_or(i64::MAX);
        let approvals = self.0.iter().filter(|it| it.time >= since && self.stands(it) && !self.is_in_doubt(it));
        fourth || fifth || asked & !approvals.fold(0, |all, it| all | points(it.approved())) == 0
    }
}

/// Turns the model's records into the product's, for one owner and requester.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair {
    pub owner: usize,
    pub requester: usize,
}

impl Pair {
    pub fn answer(self, said: &Said) -> Answer {
        let marker = || json!({"autoDecided": {"matcher": "m", "citedRequestIds": ["x"], "match": "exact"}});
        Answer {
            request_id: self.request_id(said.id).parse().unwrap(),
            key: self.key(&said.question),
            outcome: match &said.reply {
                Reply::Approved(width) => {
                    AnswerOutcome::Approved(Approval { capabilities: real(width), constraints: Default::default() })
                }
                Reply::Refused => AnswerOutcome::Refused,
                Reply::Withdrawn => AnswerOutcome::Withdrawn,
            },
            decided_at: Timestamp::from_millis(EPOCH + said.time),
            decided_by: match said.by {
                Giver::Service => Some("service:offboarding".parse().unwrap()),
                Giver::Colleague => Some("human:intern".parse().unwrap()),
                _ => None,
            },
            attestation: None,
            metadata: (said.by == Giver::Echo).then(|| marker().as_object().unwrap().clone()),
        }
    }

    pub fn proposal(self, ask: &Ask, request_id: &str, requested_at: i64, matcher: &str) -> Proposal {
        let PrecedentKey { namespace_id, owner, requester, purpose, capabilities } = self.key(&ask.question);
        let (id, requested_at) = (request_id.parse().unwrap(), Timestamp::from_millis(EPOCH + requested_at));
        let (constraints, metadata) = (None, None);
        let cited: Vec<_> = ask.cited.iter().map(|&id| self.request_id(id).parse().unwrap()).collect();
        Proposal {
            request: CapabilityRequest {
                id,
                namespace_id,
                requester,
                owner,
                capabilities,
                purpose,
                requested_at,
                constraints,
                metadata,
            },
            cited_request_ids: cited.try_into().unwrap(),
            proposed: ask.granted.as_ref().map_or(Proposed::Deny, |granted| Proposed::Allow(real(granted))),
            marker: Marker { matcher: matcher.parse().unwrap() },
            trace_id: None,
            proposed_at: None,
            cited_versions: None,
        }
    }

    pub fn owner(self) -> Address {
        format!("human:owner-{}", self.owner).parse().unwrap()
    }

    pub fn requester(self) -> Address {
        format!("agent:bot-{}", self.requester).parse().unwrap()
    }

    fn request_id(self, id: u8) -> String {
        format!("{}-{}-{id}", self.owner, self.requester)
    }

    fn key(self, question: &Question) -> PrecedentKey {
        let mut key = PrecedentKey {
            namespace_id: "shop".parse().unwrap(),
            owner: self.owner(),
            requester: self.requester(),
            purpose: if question.purpose == 0 { "report" } else { "audit" }.parse().unwrap(),
            capabilities: real(&question.asked),
        };
        if let Some(spelling) = question.purpose.checked_sub(RESPELLED) {
            let respell = |mut capability: Capability| {
                let path =
                    capability.resource.path.iter().map(|it| SPELLINGS[usize::from(spelling)](it).parse().unwrap());
                capability.resource.path = path.collect::<Vec<_>>().try_into().unwrap();
                capability
            };
            key.capabilities = key.capabilities.iter().cloned().map(respell).collect::<Vec<_>>().try_into().unwrap();
            key.requester = format!("agent:BOT-{}", self.requester).parse().unwrap();
            key.purpose = format!("spelling {spelling}").parse().unwrap();
        }
        key
    }
}

fn real<const MIN: usize>(caps: &[Cap]) -> precedent::contract::List<Capability, MIN> {
    caps.iter().map(|cap| cap.real()).collect::<Vec<_>>().try_into().unwrap()
}

/// An answer to one of `ids` request ids, with mostly plain approvals.
pub fn any_answer(rng: &mut Rng, caps: &[Cap], ids: u8, time: i64) -> Said {
    let question = Question { purpose: rng.u8(..2), asked: some_of(rng, caps, 2) };
    let reply = match rng.u8(..10) {
        0..=5 => Reply::Approved(question.asked.clone()),
        6 => Reply::Approved(some_of(rng, caps, 3)),
        7 => Reply::Withdrawn,
        _ => Reply::Refused,
    };
    let by = [Giver::Service, Giver::Echo, Giver::Colleague].get(rng.usize(..18)).copied().unwrap_or(Giver::Human);
    if reply == Reply::Refused && rng.u8(..4) == 0 {
        // Under a request id of its own, so that no approval takes over the question.
        let purpose = RESPELLED + rng.u8(..SPELLINGS.len() as u8);
        return Said { id: ids + rng.u8(..2), question: Question { purpose, ..question }, reply, time, by };
    }
    Said { id: rng.u8(..ids), question, reply, time, by }
}

/// A proposal that mostly fits the first answer that it cites.
pub fn any_ask(rng: &mut Rng, caps: &[Cap], answers: &[Said]) -> Ask {
    let first = &answers[rng.usize(..answers.len())];
    let around = if first.approved().is_empty() { &first.question.asked } else { first.approved() };
    let inside: Vec<_> = caps.iter().copied().filter(|cap| fits(&[*cap], around) || rng.u8(..50) == 0).collect();
    let part = some_of(rng, &inside, 2);
    let question = if rng.bool() && first.question.purpose < RESPELLED {
        first.question.clone()
    } else {
        Question { purpose: rng.u8(..2), asked: part.clone() }
    };
    let second = (rng.u8(..5) == 0).then(|| answers[rng.usize(..answers.len())].id).filter(|&id| id != first.id);
    let granted = (first.reply != Reply::Refused).then_some(part);
    Ask { question, cited: [first.id].into_iter().chain(second).collect(), granted }
}
