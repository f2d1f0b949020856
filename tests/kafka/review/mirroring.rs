//! What takes a request out of an inbox, and what the page keeps of replaced answers.

use serde_json::json;

use crate::support::cluster::RESOLVED;
use crate::support::records::{ask, stamp, with};
use crate::support::review::Office;
use crate::support::wait_until;

#[test]
fn a_decision_between_other_parties_leaves_a_request_with_its_owner() {
    let (office, docs) = (Office::new(), ask("docs"));
    let cluster = &office.cluster;
    let (service, _review) = (cluster.spawn(&[]), office.start(0, "", &[]));
    let (asked, eves, refused) = (docs.again(), docs.clone().of("eve"), ask("docs/old").of("eve"));
    let path = office.raise(&asked);
    service.wait_ready();
    cluster.answer(&refused.refused());
    let deny = with(eves.deny(&refused), "/request/requestedAt", asked["request"]["requestedAt"].clone());
    assert_eq!(cluster.judge(&deny), "denied");

    office.signed_in("eve").click("In my name").sees("Automatically");
    let ann = office.signed_in("ann");
    ann.sees("1 request").open(&office.url(&path));
    ann.click("Refuse").click("Refuse this request").sees("Refused by you");
}

/// `REWRITES=1000000` with `--nocapture` measures it at another size.
#[test]
fn rewriting_one_key_takes_no_more_memory_and_leaves_other_answers_as_they_were() {
    const AT_ONCE: usize = 5_000;
    let most: usize = std::env::var("REWRITES").map_or(100_000, |it| it.parse().unwrap());
    let office = Office::new();
    let (cluster, review, ann) = (&office.cluster, office.start(0, "", &[]), office.signed_in("ann"));
    let cookie = ann.cookie();
    // Dropping the deleted row moves the one after it.
    cluster.put(RESOLVED, Some(0), Some("gone"), Some(ask("gone").refused().to_string().as_bytes()));
    let kept = with(ask("kept").refused(), "/metadata", json!({"note": "Ask Bo first."}));
    cluster.put(RESOLVED, Some(0), Some("kept"), Some(kept.to_string().as_bytes()));
    cluster.put(RESOLVED, Some(0), Some("gone"), None);

    let first = ask("docs").refused();
    let version = |number: usize| {
        let answer = with(first.clone(), "/decidedAt", stamp(1_700_000_000_000 + number as i64));
        let answer = with(answer, "/key/purpose", format!("{number:0200}"));
        ("docs".to_owned(), with(answer, "/metadata", json!({"note": format!("Version {number}.")})))
    };
    let rewrite = |numbers: std::ops::Range<usize>| {
        for from in numbers.step_by(AT_ONCE) {
            cluster.put_all(RESOLVED, (from..from + AT_ONCE).map(version));
            let (page, last) = ("/answer?namespace=shop&request=docs", format!("Version {}.", from + AT_ONCE - 1));
            wait_until(&last, || office.get(0, page, &cookie).1.contains(&last));
        }
        review.resident_mebibytes()
    };
    let (early, late) = (rewrite(0..most / 10), rewrite(most / 10..most));
    eprintln!("{early} MiB after {} rewrites, and {late} MiB after {most}", most / 10);
    assert!(late < early + 12, "it grew from {early} to {late} MiB");

    assert!(!ann.click("My answers").sees("files/docs").text().contains("files/gone"));
    ann.click("files/kept").sees("Ask Bo first.");
}
