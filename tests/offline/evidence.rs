//! The indexed table against a model that works everything out from the log each time.

use std::collections::BTreeMap;

use precedent::contract::{Answer, Capability, Outcome, Timestamp};
use precedent::evidence::{Answers, Entry, Origin, Parties, Standing};
use serde_json::{Value, json, to_value};

use crate::conformance::read;
use crate::generate::{answer, capability, for_seeds, permitted, pick};
use crate::support::records::with;

/// Enough that some refusals are filed as well as listed.
const IDS: [&str; 8] = ["a1", "a2", "a3", "a4", "a5", "a6", "a7", "a8"];
const KEYS: [&str; 12] = ["k1", "k2", "k3", "k4", "k5", "k6", "k7", "k8", "k9", "k10", "k11", "k12"];

/// The last record of each key and partition, with when it was written.
type Log = BTreeMap<(&'static str, i32), (i64, Option<Answer>)>;

/// The rows that rank highest for `id`, and whether they are in doubt.
fn top(log: &Log, id: &str) -> (Vec<Answer>, bool) {
    let rows = || {
        log.iter()
            .filter_map(|(at, (written, it))| Some((at, written, it.as_ref().filter(|it| &*it.request_id == id)?)))
    };
    let best = rows().map(|(.., it)| (it.is_human(), it.decided_at)).max();
    let top: Vec<_> = rows().filter(|(.., it)| Some((it.is_human(), it.decided_at)) == best).collect();
    let split = top.iter().any(|((key, partition), written, _)| {
        log.get(&(key, 1 - partition)).is_some_and(|(other_written, other)| other.is_some() || other_written >= written)
    });
    let differ = top.iter().any(|(.., it)| it.version() != top[0].2.version());
    (top.into_iter().map(|(.., it)| it.clone()).collect(), split || differ)
}

fn assert_agrees(table: &Answers, log: &Log, probe: &Value, since: Timestamp) {
    let tops = IDS.map(|id| top(log, id));
    for (id, (rows, doubtful)) in IDS.iter().zip(&tops) {
        match table.standing("shop", id) {
            Standing::Absent => assert!(rows.is_empty()),
            Standing::Doubtful(_) => assert!(doubtful),
            Standing::Sure(sure) => assert!(!doubtful && rows.contains(&sure)),
        }
    }
    assert_eq!(table.doubtful_count(), tops.iter().filter(|(_, doubtful)| *doubtful).count());

    let owners_word = || {
        tops.iter().flat_map(|(rows, doubtful)| rows.iter().filter(|it| it.is_human()).map(move |it| (it, *doubtful)))
    };
    for key in log.values().filter_map(|(_, it)| Some(&it.as_ref()?.key)) {
        let latest = owners_word().filter(|(it, _)| it.key.digest() == key.digest()).map(|(it, _)| it.decided_at).max();
        assert_eq!(table.latest_to_question(key.digest()).first().map(|it| it.answer().unwrap().decided_at), latest);
    }

    let touches =
        |it: &Answer| !permitted(&to_value(&it.key.capabilities).unwrap()).is_disjoint(&permitted(&json!([probe])));
    let refusals = owners_word().filter(|(it, doubtful)| (*doubtful || it.outcome == Outcome::Refused) && touches(it));
    let (owner, requester) = ("human:ann".parse().unwrap(), "agent:ops-agent".parse().unwrap());
    let parties = Parties { namespace_id: &"shop".parse().unwrap(), owner: &owner, requester: &requester };
    let found = table.refusal_overlapping(parties, &read::<Capability>(probe), since);
    assert_eq!(
        found.map(|it| it.answer().unwrap().decided_at),
        refusals.map(|(it, _)| it.decided_at).filter(|at| *at >= since).max()
    );
}

#[test]
fn the_table_agrees_with_the_model_after_every_record_and_after_a_restore() {
    for_seeds(120, |rng| {
        let (mut table, mut log) = (Answers::default(), Log::new());
        for offset in 0..50 {
            let (key, partition) = (pick(rng, &KEYS), i32::from(rng.u8(..12) == 0));
            let (id, outcome) = (pick(rng, &IDS), pick(rng, &["approved", "refused", "refused", "withdrawn"]));
            let decided_by = (rng.u8(..6) == 0).then(|| json!({"kind": "service", "serviceId": "echo"}));
            let value =
                (rng.u8(..6) > 0).then(|| read::<Answer>(&with(answer(rng, id, outcome), "/decidedBy", decided_by)));
            let origin = Origin { partition, offset, written_at: offset };
            table.apply(Some(key.as_bytes()), origin, value.clone().map_or(Entry::Deleted, Entry::Answer));
            log.insert((key, partition), (offset, value));
            assert_agrees(&table, &log, &capability(rng), Timestamp::from_millis(rng.i64(0..6) * 1000));
        }
        let mut restored = Answers::default();
        table.words(0).for_each(|word| restored.restore_word(word));
        table.rows().iter().for_each(|row| _ = restored.restore(row.clone()));
        assert_agrees(&restored, &log, &capability(rng), Timestamp::MIN);
    });
}

#[test]
fn a_hashed_request_id_comes_out_as_it_went_in() {
    let hex = "0123456789abcdef".repeat(4);
    for id in [
        hex.clone(),
        format!("capreq-{hex}"),
        hex.to_uppercase(),
        format!("0x{}", &hex[2..]),
        format!("é{}", &hex[1..]),
    ] {
        let answer = read::<Answer>(&answer(&mut fastrand::Rng::with_seed(1), &id, "approved"));
        let table: Answers = [answer.clone()].into_iter().collect();
        assert_eq!(**table.standing("shop", &id).answer().unwrap(), answer);
    }
}
