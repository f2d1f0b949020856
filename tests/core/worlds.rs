//! The real judgement against the model: on every small world, and on seeded larger ones.

use std::collections::BTreeMap;

use precedent::authority::{Circumstances, Rules};
use precedent::contract::{Proposal, Timestamp};
use precedent::decision::{Outcome, decide};
use precedent::evidence::{Answers, Entry, Origin};

use crate::for_seeds;
use crate::model::{
    Ask, Cap, EPOCH, EVERY, Expected, Giver, Pair, Question, READ, RESPELLED, Reply, SPELLINGS, Said, WRITE, World,
    any_answer, any_ask, points,
};

const PAIR: Pair = Pair { owner: 0, requester: 0 };
const NOW: i64 = 100;

#[derive(Debug, Default)]
struct Tally {
    worlds: u64,
    decided: u64,
    held: u64,
}

impl Tally {
    fn check(&mut self, answers: &[Said], table: &Answers, ask: &Ask, proposal: &Proposal) {
        let (rules, world) = (Rules::default(), World(answers));
        let verdict = decide(proposal, &Circumstances::new(table, &rules, Timestamp::from_millis(EPOCH + NOW)));
        let found = match verdict.outcome {
            Outcome::Decided(_) => Expected::Decided,
            Outcome::Held(_) => Expected::Held,
            _ => Expected::Inadmissible,
        };
        assert_eq!(found, world.judge(ask), "{}\n{ask:?}\n{answers:#?}", verdict.why());
        if let (Expected::Decided, Some(granted)) = (found, &ask.granted) {
            assert_no_point_was_last_left_out(world, points(granted));
        }
        self.worlds += 1;
        self.decided += u64::from(found == Expected::Decided);
        self.held += u64::from(found == Expected::Held);
    }

    fn report(&self, what: &str) {
        println!("{what}: {self:?}");
        assert!(self.decided * 20 > self.worlds && self.held * 20 > self.worlds, "too few to prove anything");
    }
}

/// The promise itself, apart from the rules that keep it: on each granted point, the latest answer says yes.
fn assert_no_point_was_last_left_out(world: World, granted: u128) {
    let standing = || world.0.iter().filter(|it| world.stands(it));
    let approved_after = |time| standing().filter(|it| it.time > time).fold(0, |all, it| all | points(it.approved()));
    assert_eq!(granted & !approved_after(i64::MIN), 0, "{:#?}", world.0);
    standing().for_each(|it| assert_eq!(granted & it.left_out() & !approved_after(it.time), 0, "{:#?}", world.0));
}

fn said(id: u8, purpose: u8, asked: Cap, reply: Reply, time: i64) -> Said {
    Said { id, question: Question { purpose, asked: vec![asked] }, reply, time, by: Giver::Human }
}

/// Every refusal, withdrawal and overlapping approval of each of `caps`: before, with and after the cited approval.
fn others(caps: &[Cap], ids_and_purposes: &[(u8, u8)], widths: impl Fn(Cap, Cap) -> bool) -> Vec<Said> {
    let mut others = Vec::new();
    for &asked in caps {
        let approvals = caps.iter().filter(|&&width| widths(asked, width)).map(|&width| Reply::Approved(vec![width]));
        for reply in approvals.chain([Reply::Refused, Reply::Withdrawn]) {
            for &(id, purpose) in ids_and_purposes {
                others.extend([1, 2, 3].map(|time| said(id, purpose, asked, reply.clone(), time)));
            }
        }
    }
    others
}

/// Every allow inside an approval: for its own question, and for a question about just what is granted.
fn asks(cited: &Said, caps: &[Cap], citing: &[&[u8]]) -> Vec<(Ask, Proposal)> {
    let mut asks = Vec::new();
    for &granted in caps.iter().filter(|cap| cap.is_within(cited.approved()[0])) {
        for question in [cited.question.clone(), Question { purpose: 1, asked: vec![granted] }] {
            let ask =
                |cited: &&[u8]| Ask { question: question.clone(), cited: cited.to_vec(), granted: Some(vec![granted]) };
            asks.extend(citing.iter().map(ask).map(|ask| (ask.clone(), PAIR.proposal(&ask, "new", NOW, "m"))));
        }
    }
    asks
}

fn table(answers: &[Said]) -> Answers {
    answers.iter().map(|said| PAIR.answer(said)).collect()
}

#[test]
fn containment_and_overlap_are_exact() {
    let (caps, owner) = (Cap::all(), "human:ann".parse().unwrap());
    for (one, other) in caps.iter().flat_map(|one| caps.iter().map(move |other| (one, other))) {
        assert_eq!(one.real().is_within(&other.real(), &owner), one.is_within(*other), "{one:?} in {other:?}");
        assert_eq!(one.real().overlaps(&other.real(), &owner), one.points & other.points != 0, "{one:?}, {other:?}");
    }
}

/// Swapping the two names at one depth, or the two actions, changes no verdict. So the cited approval takes only the
/// first of each, and everything else takes all.
#[test]
fn every_world_of_two_answers() {
    let (caps, mut tally) = (Cap::all(), Tally::default());
    let mut others = others(&caps, &[(1, 0), (1, 1), (0, 0)], |asked, width| asked.points & width.points != 0);
    for (&asked, time) in caps.iter().flat_map(|cap| [1, 2, 3].map(|time| (cap, time))) {
        let spellings = RESPELLED..RESPELLED + SPELLINGS.len() as u8;
        others.extend(spellings.map(|spelling| said(1, spelling, asked, Reply::Refused, time)));
        others.push(Said { by: Giver::Colleague, ..said(0, 0, asked, Reply::Approved(vec![asked]), time) });
    }
    for approved in Cap::each(&["", "a", "aa"], &[READ, READ | WRITE, EVERY]) {
        for asked in [approved, Cap::new("", true, EVERY)] {
            let cited = said(0, 0, asked, Reply::Approved(vec![approved]), 2);
            let asks = asks(&cited, &caps, &[&[0]]);
            for other in &others {
                let answers = [cited.clone(), other.clone()];
                let table = table(&answers);
                asks.iter().for_each(|(ask, proposal)| tally.check(&answers, &table, ask, proposal));
            }
        }
    }
    tally.report("two answers");
}

/// On one branch and a sibling, with one action and `*`. The second answer may be cited too, or replaced by the third.
#[test]
fn every_world_of_three_answers_on_one_branch() {
    let (caps, mut tally) = (Cap::each(&["", "a", "aa", "ab"], &[READ, EVERY]), Tally::default());
    let narrowing = |asked, width: Cap| width.is_within(asked) && width.descendants == asked.descendants;
    let (seconds, thirds) = (others(&caps, &[(1, 1)], narrowing), others(&caps, &[(1, 1), (2, 0)], narrowing));
    for approved in Cap::each(&["", "a", "aa"], &[READ]) {
        let cited = said(0, 0, approved, Reply::Approved(vec![approved]), 2);
        let asks = asks(&cited, &caps, &[&[0], &[0, 1]]);
        for (second, third) in seconds.iter().flat_map(|second| thirds.iter().map(move |third| (second, third))) {
            let answers = [cited.clone(), second.clone(), third.clone()];
            let table = table(&answers);
            asks.iter().for_each(|(ask, proposal)| tally.check(&answers, &table, ask, proposal));
        }
    }
    tally.report("three answers");
}

/// Several capabilities and citations, denies, services, echoes and ties. The table is written to, overwritten,
/// deleted from, compacted and restored, and must agree with the model after every record.
#[test]
fn seeded_larger_worlds() {
    let (caps, mut tally) = (Cap::all(), Tally::default());
    for_seeds(0..3000, |rng| {
        let (mut table, mut by_key) = (Answers::default(), BTreeMap::new());
        let (keys, ids, times) = (rng.u8(2..24), rng.u8(2..12), rng.i64(2..30));
        for offset in 0..40 {
            let (key, time) = (rng.u8(..keys), rng.i64(0..times));
            let copy = by_key.values().nth(rng.usize(..8)).filter(|_| rng.u8(..4) == 0).cloned();
            let said = copy.or_else(|| (rng.u8(..6) > 0).then(|| any_answer(rng, &caps, ids, time)));
            let entry = said.as_ref().map_or(Entry::Deleted, |said| Entry::Answer(PAIR.answer(said)));
            table.apply(Some(&[key]), Origin { partition: 0, offset, written_at: offset }, entry);
            _ = match said {
                Some(said) => by_key.insert(key, said),
                None => by_key.remove(&key),
            };
            match rng.u8(..20) {
                0 => _ = table.compact(),
                1 => table = restored(&table),
                _ => {}
            }
            let answers: Vec<_> = by_key.values().cloned().collect();
            for _ in 0..answers.len().min(6) {
                let ask = any_ask(rng, &caps, &answers);
                tally.check(&answers, &table, &ask, &PAIR.proposal(&ask, "new", NOW, "m"));
            }
        }
    });
    tally.report("seeded");
}

fn restored(table: &Answers) -> Answers {
    let mut restored = Answers::default();
    table.strings(0).for_each(|string| restored.restore_string(string));
    for row in table.rows() {
        assert!(restored.restore(postcard::from_bytes(&postcard::to_stdvec(row).unwrap()).unwrap()));
    }
    restored
}
