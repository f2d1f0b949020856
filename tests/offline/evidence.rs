//! What the table makes of partitions, tombstones and unreadable records. `tests/core` has the rules for answers.

use precedent::authority::{Circumstances, Rules, ending};
use precedent::contract::{Answer, Invalid};
use precedent::decision::{Outcome, decide};
use precedent::evidence::{Answers, Entry, Evidence, Origin, Standing, Unreadable};
use serde_json::Value;

use crate::generate::answer;
use crate::library::read;
use crate::support::records::{ask, hours_ago, with};

fn write(table: &mut Answers, key: &str, (partition, offset): (i32, i64), value: &Value) {
    let entry = match serde_json::from_value::<Option<Answer>>(value.clone()) {
        Ok(answer) => answer.map_or(Entry::Deleted, Entry::Answer),
        Err(_) => Entry::Unreadable(Unreadable::of(value.to_string().as_bytes(), &Invalid::whole("junk"))),
    };
    table.apply(Some(key.as_bytes()), Origin { partition, offset, written_at: offset }, entry);
}

fn standing(table: &Answers, id: &str) -> &'static str {
    match Evidence::new(table, None).standing("shop", id) {
        Standing::Absent => "absent",
        Standing::Doubtful(_) => "doubtful",
        Standing::Sure(answer) => answer.outcome.name(),
    }
}

#[test]
fn a_key_on_two_partitions_is_in_doubt_in_either_order_until_an_older_tombstone_mends_it() {
    for other in [ask("docs").withdrawn(), Value::Null] {
        let records = [((0, 1), ask("docs").approved()), ((1, 2), other)];
        for order in [[0, 1], [1, 0]] {
            let mut table = Answers::default();
            order.iter().for_each(|&index| write(&mut table, "k", records[index].0, &records[index].1));
            assert_eq!((standing(&table, "docs"), table.doubtful_count()), ("doubtful", 1));
            write(&mut table, "k", (1, 3), &Value::Null);
            (0..5).for_each(|n| write(&mut table, "waste", (0, 4 + n), &Value::Null));
            assert!(table.compact());
            assert_eq!(standing(&table, "docs"), "doubtful", "a tombstone that contests an answer is kept");
            write(&mut table, "k", (0, 10), &ask("docs").approved());
            assert_eq!((standing(&table, "docs"), table.doubtful_count()), ("approved", 0));
        }
    }
}

#[test]
fn deleted_answers_and_their_strings_are_freed() {
    let mut table = Answers::default();
    let asks: Vec<_> = (0..100).map(|n| ask(&format!("docs/{n}")).of(&format!("owner-{n}"))).collect();
    (0..).zip(&asks).for_each(|(offset, ask)| write(&mut table, &ask.id, (0, offset), &ask.approved()));
    assert!(!table.compact());
    (100..).zip(&asks[1..]).for_each(|(offset, ask)| write(&mut table, &ask.id, (0, offset), &Value::Null));
    assert!(table.compact());
    assert_eq!((table.rows().len(), standing(&table, "docs/0")), (1, "approved"));
    assert_eq!(table.strings(0).filter(|it| it.starts_with("owner-")).collect::<Vec<_>>(), ["owner-0"]);
}

#[test]
fn only_the_deletion_of_a_standing_answer_is_a_loss() {
    let mut table = Answers::default();
    let (old, new) = (ask("docs").refused(), ask("docs").approved());
    let records = [("old", &old), ("new", &new), ("old", &Value::Null), ("never", &Value::Null), ("new", &Value::Null)];
    (0..).zip(records).for_each(|(offset, (key, value))| write(&mut table, key, (0, offset), value));
    write(&mut table, "new", (0, 5), &Value::Null);
    let seen =
        |from| table.deletions_from(|_| from).map(|it| (it.origin.offset, it.lost.is_some())).collect::<Vec<_>>();
    assert_eq!((seen(0), seen(5)), (vec![(2, false), (4, true)], vec![]));
}

#[test]
fn an_unreadable_record_that_replaces_another_owners_answer_holds_everyone() {
    let (mut table, ann) = (Answers::default(), "human:ann".parse().unwrap());
    write(&mut table, "other", (0, 0), &with(ask("mail").of("bo").refused(), "/score", 1));
    write(&mut table, "k", (0, 1), &ask("docs").refused());
    assert_eq!(Evidence::new(&table, None).unreadable_for(&ann), None);
    write(&mut table, "k", (0, 2), &with(ask("logs").of("bo").refused(), "/score", 1));
    let evidence = Evidence::new(&table, None);
    assert!(evidence.unreadable_for(&ann).is_some());
    assert_eq!(
        ["docs", "logs", "mail", "x"].map(|id| evidence.unreadable_answer_to("shop", id).is_some()),
        [true, true, true, false]
    );
}

#[test]
fn a_row_that_cannot_be_unpacked_is_refused_and_never_reads_as_absent() {
    let table: Answers = [read::<Answer>(&ask("docs").refused())].into_iter().collect();
    let row = postcard::from_bytes(&postcard::to_stdvec(&table.rows()[0]).unwrap()).unwrap();
    assert!(!Answers::default().restore(row), "its strings are missing");
}

#[test]
fn a_restored_row_has_the_version_of_its_answer() {
    let mut random = fastrand::Rng::with_seed(1);
    for outcome in ["approved", "refused", "withdrawn"].repeat(100) {
        let answer = read::<Answer>(&answer(&mut random, "docs", outcome));
        let (table, mut restored) = (Answers::from_iter([answer.clone()]), Answers::default());
        table.strings(0).for_each(|string| restored.restore_string(string));
        assert!(restored.restore(postcard::from_bytes(&postcard::to_stdvec(&table.rows()[0]).unwrap()).unwrap()));
        let standing = Evidence::new(&restored, None).standing("shop", "docs");
        let recorded = standing.answer().unwrap();
        assert_eq!([recorded.version(), Answer::version(recorded)], [answer.version(); 2]);
    }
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
        assert_eq!(***Evidence::new(&table, None).standing("shop", &id).answer().unwrap(), answer);
    }
}

#[test]
fn a_clock_that_is_set_back_ends_no_grant() {
    let (table, rules): (Answers, _) =
        ([read::<Answer>(&ask("docs").approved())].into_iter().collect(), Rules::default());
    let at = |hours| Circumstances::new(&table, &rules, hours_ago(hours).parse().unwrap());
    let Outcome::Decided(decision) = decide(&read(&ask("docs").again()), &at(0)).outcome else { panic!() };
    assert_eq!(ending(&decision.entry, &at(72), false), None);
}
