//! Signing out, being suspended, and a replica that stops.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::support::browser::Person;
use crate::support::cluster::{CONTROL, RESOLVED};
use crate::support::proxy::{Fate, Proxy};
use crate::support::records::ask;
use crate::support::review::Office;
use crate::support::wait_until;

/// The version of the request that is on their screen, without which no answer is taken.
fn seen_by(person: &Person) -> String {
    person.sees("Your answer").evaluate("document.querySelector('[name=seen]').value").as_str().unwrap().into()
}

#[test]
fn signing_out_ends_every_session_on_every_replica_and_takes_a_fresh_sign_in_to_undo() {
    let office = Office::new();
    let (cluster, _replicas) = (&office.cluster, [0, 1].map(|replica| office.start(replica, "", &[])));
    let path = office.raise(&ask("docs").again());
    let (ann, bo, phone) = (office.signed_in("ann"), office.signed_in("bo"), office.browser.person("phone"));
    phone.open(&format!("{}{path}", office.sites[1]));
    phone.fill("Name", "ann").click("Continue").sees("Your answer");
    let (seen, copy) = (seen_by(ann.click("asks to")), ann.cookie());
    assert_eq!([0, 1].map(|replica| office.get(replica, &path, &copy).0), [200, 200]);

    ann.click("Sign out").sees("You are signed out");
    for replica in [1, 0] {
        let (status, page) = office.post(replica, &path, &copy, &[("choice", "once"), ("seen", &seen)]);
        assert!(status == 403 && page.contains("Your session has ended."), "{page}");
        assert_eq!(office.get(replica, &path, &copy).0, 303);
    }
    // The provider still knows her, and would sign her in without a word.
    assert!(ann.back().sees("You are signed out").url().contains("next=%2Frequests"));
    assert_eq!(ann.post(&path, json!({"choice": "once", "seen": seen})).0, 403);
    for url in [office.url("/sign-in"), office.sites[1].clone()] {
        ann.open(&url);
        ann.sees("You are signed out");
    }
    phone.sees("Your session has ended.").click("Sign in again").sees("You are signed out");
    assert!(cluster.read(RESOLVED).is_empty());
    assert_eq!(office.get(1, "/", &bo.cookie()).0, 200);

    ann.click("Sign in").fill("Name", "cy").click("Continue").sees("Nothing needs you here.");
    assert_eq!(ann.evaluate("document.querySelector('.me span').innerText"), "cy");

    // A new session is good on both replicas at once. The old one stays ended, and can't end it.
    phone.click("Sign in").fill("Name", "ann").click("Continue").sees("Your answer");
    assert_eq!(office.get(0, &path, &phone.cookie()).0, 200);
    assert_eq!(office.post(0, "/sign-out", &copy, &[]).0, 303);
    phone.click("Approve once").sees("Approved once by you");
    assert_eq!((office.get(1, &path, &copy).0, cluster.read(CONTROL).len()), (303, 1));
}

#[test]
fn a_sign_in_that_was_begun_before_a_sign_out_does_not_undo_it() {
    let office = Office::new();
    let (_review, ann) = (office.start(0, "", &[]), office.browser.person("ann"));
    ann.open(&office.url("/"));
    let at_provider = ann.url();
    office.signed_in("ann").click("Sign out").sees("You are signed out").open(&at_provider);
    ann.fill("Name", "ann").click("Continue").sees("You are signed out");
}

#[test]
fn signing_out_while_kafka_is_away_says_what_it_did_not_end() {
    let office = Office::new();
    let proxy = Proxy::to(&office.cluster.brokers);
    let (_review, ann) = (office.start(0, "", &["--brokers", &proxy.address()]), office.signed_in("ann"));
    proxy.set(|_, _| Fate::Cut);
    ann.click("Sign out").sees("You are signed out of this browser only").inspect("signed-out-here-only");
    ann.open(&office.url("/"));
    assert!(ann.url().contains("/signed-out"));
}

#[test]
fn a_suspended_person_sees_and_does_nothing_until_they_are_resumed() {
    let office = Office::new();
    let (cluster, _review) = (&office.cluster, office.start(0, "operators = ['ann']", &[]));
    let path = office.raise(&ask("docs").again());
    let (ann, bo) = (office.signed_in("ann"), office.signed_in("bo"));
    let (seen, cookie) = (seen_by(ann.click("asks to")), ann.cookie());

    cluster.cli(&["suspend", "human:ann", "--in-advance", "--yes"]).ok();
    let orders = cluster.ends(CONTROL);
    let is_barred = |(status, page): (u16, String)| {
        assert!(status == 403 && page.contains("You are suspended") && !page.contains("ops-agent"), "{page}");
    };
    is_barred(office.post(0, &path, &cookie, &[("choice", "refuse"), ("seen", &seen)]));
    is_barred(office.post(0, "/matcher?name=exact-v1", &cookie, &[("choice", "roll-back")]));
    for page in ["/", &path, "/answers", "/decisions", "/matchers"] {
        is_barred(office.get(0, page, &cookie));
    }
    assert_eq!((cluster.read(RESOLVED).len(), cluster.ends(CONTROL)), (0, orders));
    assert_eq!(office.get(0, "/", &bo.cookie()).0, 200);
    ann.sees("An operator has suspended you.").click("Approve once").sees("You are suspended").inspect("suspended");
    ann.click("Sign out").click("Sign in").fill("Name", "ann").click("Continue").sees("You are suspended");

    cluster.cli(&["resume", "human:ann", "--yes"]).ok();
    ann.click("Try again").click("asks to").click("Approve once").sees("Approved once by you");
}

#[test]
fn a_click_that_is_under_way_when_its_replica_is_stopped_is_recorded() {
    let office = Office::new();
    let (mut review, path) = (office.start(0, "", &[]), office.raise(&ask("docs").again()));
    let ann = office.signed_in("ann");
    let form = format!("choice=once&seen={}", seen_by(ann.click("asks to")));
    let (address, cookie, length) = (office.sites[0].trim_start_matches("http://"), ann.cookie(), form.len());
    let mut stream = TcpStream::connect(address).unwrap();
    let mut statuses =
        BufReader::new(stream.try_clone().unwrap()).lines().map(Result::unwrap).filter(|it| !it.is_empty());
    write!(
        stream,
        "POST {path} HTTP/1.1\r\nhost: {address}\r\ncookie: {cookie}\r\nexpect: 100-continue\r\n\
         content-type: application/x-www-form-urlencoded\r\ncontent-length: {length}\r\n\r\n"
    )
    .unwrap();
    assert_eq!(statuses.next().unwrap(), "HTTP/1.1 100 Continue");

    review.signal("TERM");
    wait_until("it to stop listening", || TcpStream::connect(address).is_err());
    stream.write_all(form.as_bytes()).unwrap();
    assert_eq!(statuses.next().unwrap(), "HTTP/1.1 303 See Other");
    assert_eq!((review.wait_exit(), office.cluster.read(RESOLVED).len()), (0, 1));
}
