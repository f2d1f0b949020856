//! What takes a request out of an inbox, and what the page keeps of replaced answers.

use serde_json::{Value, json};

use crate::support::cluster::{PROPOSALS, RESOLVED};
use crate::support::records::{ask, now_millis, stamp, with};
use crate::support::review::{Office, path_of};
use crate::support::signing::{given_by, jwk, signed};
use crate::support::{precedent, wait_until};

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
    ann.click("Approve once").sees("The agent has been given its grant.");
    assert_eq!(cluster.wait_commands("grant.issue", 1)[0]["grant"]["issuer"]["userId"], "ann");
}

#[test]
fn an_answer_that_names_its_escalation_closes_that_one_and_no_later_one() {
    let (office, now) = (Office::new(), now_millis());
    let cluster = &office.cluster;
    let (_processes, ann) = ((cluster.spawn(&[]), office.start(0, "", &[])), office.signed_in("ann"));
    let minutes = |minutes: i64| stamp(now + minutes * 60_000);
    let raise = |path, at| office.raise(&with(ask(path).again(), "/request/requestedAt", minutes(at)));
    let naming = |answer, directions: Value| with(answer, "/metadata", json!({"precedent": directions}));

    raise("ahead", 2);
    ann.sees("files/ahead");
    cluster.answer(&naming(ask("ahead").refused(), json!({"closes": minutes(2)})));
    ann.sees("Nothing needs you here.");

    // This agent's clock is behind, so its next asking is dated before the approval.
    raise("behind", -3);
    cluster.answer(&naming(ask("behind").approved(), json!({"grantFor": minutes(-3), "once": true})));
    cluster.wait_commands("grant.issue", 1);
    let next = raise("behind", -2);
    assert!(!ann.sees("files/behind").text().contains("Asked 2 times"));
    ann.open(&office.url(&next));
    // The first grant is for any purpose, and the page's approval is not.
    ann.click("Approve once").sees("1 live grant will end").click("Approve once").sees("has been given its grant.");
    cluster.wait_commands("grant.issue", 2);
}

#[test]
fn an_answer_that_does_not_count_closes_nothing() {
    let office = Office::new();
    let (cluster, pem) = (&office.cluster, office.files.pem("review"));
    let mut vouching = precedent(&["public-key", &pem, "--vouch-for-humans"]).ok().stdout.parse::<Value>().unwrap();
    let keys = office.files.keys(&[vouching["keys"][0].take(), jwk("ann", "ann"), jwk("eve", "eve")]);
    let _review = office.start(0, &format!("key = '{pem}'"), &["--trust", "signatures", "--keys", &keys]);
    for path in ["unsigned", "echo", "stranger", "good"] {
        office.raise(&ask(path).again());
    }
    let ann = office.signed_in("ann");
    ann.sees("4 requests");

    let marker = json!({"autoDecided": {"matcher": "exact-v1", "citedRequestIds": ["old"], "match": "exact"}});
    cluster.answer(&given_by("ann", ask("unsigned").approved()));
    cluster.answer(&with(ask("echo").refused(), "/metadata", marker));
    cluster.answer(&signed("eve", "eve", ask("stranger").approved()));
    cluster.answer(&signed("ann", "ann", ask("good").approved()));
    // This form makes the page read to the end of the answers.
    assert_eq!(ann.post("/withdraw", json!({})).0, 404);
    ann.click("Inbox").sees("3 requests");
    assert!(!ann.text().contains("files/good"));
}

#[test]
fn a_request_that_is_held_by_the_cap_on_live_grants_says_so_until_a_grant_ends() {
    let (office, docs, cap) = (Office::new(), ask("docs"), ["--max-live-grants", "1"]);
    let cluster = &office.cluster;
    let (_service, _review) = (cluster.start(&cap), office.start(0, "", &cap));
    cluster.answer(&docs.approved());
    assert_eq!(cluster.judge(&ask("docs/a").allow(&docs)), "allowed");
    let held = ask("docs/b").allow(&docs);
    assert_eq!(cluster.judge(&held), "held too_many_grants");

    let cookie = office.signed_in("ann").cookie();
    let says = |text: &str| wait_until(text, || office.get(0, &path_of(&held), &cookie).1.contains(text));
    says("and the limit is 1.");
    let grant = cluster.wait_commands("grant.issue", 1).remove(0);
    cluster.cli(&["grants", "revoke", grant["grant"]["id"].as_str().unwrap(), "--yes"]).ok();
    says("Nothing speaks against that now");
}

#[test]
fn a_topic_that_is_created_again_is_forgotten_and_the_others_are_kept() {
    let mut office = Office::new();
    let _review = office.start(0, "", &[]);
    let [raised, proposed, later] = ["raised", "proposed", "later"].map(|path| ask(path).again());
    office.raise(&raised);
    office.cluster.propose_all([raised.clone(), proposed.clone()]);
    let cookie = office.signed_in("ann").sees("2 requests").cookie();

    office.cluster.delete_topic(PROPOSALS);
    office.cluster.create_topic(PROPOSALS, 1, &[]);
    office.cluster.propose(&later);
    wait_until("the new topic alone", || {
        let inbox = office.get(0, "/", &cookie).1;
        [&raised, &proposed, &later].map(|proposal| inbox.contains(&path_of(proposal))) == [true, false, true]
    });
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
