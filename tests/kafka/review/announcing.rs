//! The webhooks.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::support::cluster::REQUESTED;
use crate::support::instance::Instance;
use crate::support::receiver::{Delivery, Receiver, Reply, SECRET_PATH};
use crate::support::records::{ask, now_millis, stamp, with};
use crate::support::review::{Office, path_of};
use crate::support::wait_until;

const LEADS: &str = "this replica sends the announcements";
/// No page is opened here, and a port that was free a while ago may have been taken.
const ANY_PORT: &[&str] = &["--listen", "127.0.0.1:0"];

fn secret(key: u8) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode([key; 32]))
}

fn signature(key: u8, Delivery { headers, body, .. }: &Delivery) -> String {
    let signed = format!("{}.{}.{body}", headers["webhook-id"], headers["webhook-timestamp"]);
    let mac = Hmac::<sha2::Sha256>::new_from_slice(&[key; 32]).unwrap().chain_update(signed);
    format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}

fn webhook(receiver: &Receiver, more: &str) -> String {
    format!("[review.webhook]\nurl = '{}'\nsecret = '{}'\nafter = '1s'\n{more}\n", receiver.url, secret(7))
}

fn id(event: &str, proposal: &Value) -> String {
    path_of(proposal).replace("/requests/", &format!("{event}-"))
}

fn tries(outcome: &str) -> String {
    format!(r#"review_announcements_total{{outcome="{outcome}""#)
}

#[test]
fn each_row_that_waits_is_announced_once_and_signed() {
    let (office, receiver) = (Office::new(), Receiver::failing_once());
    let keys = office.files.text("keys", secret(7));
    let settings = format!("[review.webhook]\nurl = '{}'\nsecret.from_file = '{keys}'\nafter = '1s'", receiver.url);
    let (cluster, docs) = (&office.cluster, ask("docs"));
    let _service = cluster.start(&[]);
    cluster.answer(&docs.approved());
    let decided = docs.again();
    assert_eq!(cluster.judge(&decided), "allowed");
    office.raise(&decided);
    let mut review = office.start(0, &settings, ANY_PORT);

    let plans = ask("plans").of("<!channel>");
    let held = plans.again();
    let url = office.url(&office.raise(&held));
    let retried = receiver.wait_for(&id("waiting", &held));
    let expected = json!({
        "type": "escalation.waiting", "text": format!("A request is waiting for `&lt;!channel&gt;`: {url}"),
        "unfurl_links": false,
        "data": {"escalationId": url.rsplit('/').next(), "owner": held["request"]["owner"], "url": url},
    });
    assert_eq!((retried.json(), &retried.headers["webhook-signature"]), (expected, &signature(7, &retried)));
    let failed = &receiver.deliveries()[0];
    assert_eq!((failed.id(), &failed.body), (retried.id(), &retried.body));

    // Repeats are not announced, and nor is an end unless that is asked for. A new key needs no restart.
    (0..10).for_each(|_| _ = office.raise(&plans.again()));
    office.files.replace("keys", format!("{}\n{}\n", secret(8), secret(7)));
    let mail = ask("mail").again();
    office.raise(&mail);
    let rotated = receiver.wait_for(&id("waiting", &mail));
    assert_eq!(rotated.headers["webhook-signature"], [8, 7].map(|key| signature(key, &rotated)).join(" "));
    cluster.answer(&ask("mail").refused());

    // A call is one row, whatever parts it has or shares.
    for (call, folders) in [("a", ["shared", "a1", "a2"]), ("b", ["shared", "b1", "b2"])] {
        let parts = folders.into_iter().enumerate().map(|(position, folder)| {
            let part = json!({"of": call.repeat(64), "position": position, "count": folders.len()});
            let marks = json!({"precedent": {"call": call, "part": part}});
            let limits = json!({"maxUses": 1, "expiresAt": stamp(now_millis() + 3_600_000)});
            (call.to_owned(), with(with(ask(folder).request(), "/metadata", marks), "/constraints", limits))
        });
        let before = receiver.accepted().len();
        cluster.put_all(REQUESTED, parts);
        wait_until("the call's announcement", || receiver.accepted().len() > before);
    }

    // Another replica takes over. It repeats nothing, and misses nothing that came while there was none.
    review.stop();
    cluster.cli(&["matchers", "revoke", "exact-v1", "--yes"]).ok();
    let only_proposed = ask("notes").again();
    cluster.propose(&only_proposed);
    let other = office.start(1, &settings, ANY_PORT);
    let text = format!("A request is waiting again for `ann`: {}{}", office.sites[1], path_of(&decided));
    assert_eq!(receiver.wait_for(&id("reopened", &decided)).json()["text"], text);
    receiver.wait_for(&id("waiting", &only_proposed));
    other.wait_metric("review_announcements_unsent", 0);
    assert_eq!(receiver.accepted().len(), 6, "{:?}", receiver.accepted());
}

#[test]
fn a_receiver_that_rejects_throttles_and_hangs_for_some_owners_delays_no_other() {
    let receiver = Receiver::start(|body, _| match body["data"]["owner"]["userId"].as_str() {
        Some("rejected") => Reply::Status(404),
        Some("throttled") => Reply::Throttle(600),
        Some("hung") => Reply::Hang,
        _ => Reply::Status(200),
    });
    let office = Office::new();
    let mut command = office.command(&office.config(0, &webhook(&receiver, "")), ANY_PORT);
    command.env("RUST_LOG", "info,ureq=trace,ureq_proto=trace");
    let review = Instance::spawn_as_is(command);
    let tried = |owner: &str| receiver.deliveries().iter().filter(|it| it.body.contains(owner)).count();
    let raise = |owner: &str, count: usize| {
        let requests = (0..count).map(|n| (n.to_string(), ask(&format!("{owner}/{n}")).of(owner).request()));
        office.cluster.put_all(REQUESTED, requests);
    };
    let assert_prompt = |owner: &str| {
        let raised_at = Instant::now();
        raise(owner, 1);
        let took = receiver.wait_for(owner).at - raised_at;
        println!("{owner} was told after {took:.1?}");
        // It has room for a busy machine, and is still less than one time-out.
        assert!(took < Duration::from_secs(15), "{took:?}");
    };

    raise("rejected", 1);
    raise("throttled", 1);
    review.wait_for_log("is tried again in 600 s");
    raise("throttled", 3);
    raise("hung", 6);
    wait_until("a try for each", || ["rejected", "throttled", "hung"].iter().all(|owner| tried(owner) > 0));
    assert_prompt("first");
    review.wait_metric(&tries("given_up"), 1);
    raise("busy", 60);
    receiver.wait_for("busy");
    assert_prompt("second");

    assert_eq!([tried("rejected"), tried("throttled")], [4, 1]);
    let deliveries = receiver.deliveries();
    let seconds = (deliveries.last().unwrap().at - deliveries[0].at).as_secs() as usize;
    assert!(deliveries.len() <= seconds + 3, "{} in {seconds} s", deliveries.len());
    let log = review.log();
    assert!(log.contains("an announcement is given up: it answered 404") && log.contains("/******"), "{log}");
    assert!(!log.contains(SECRET_PATH), "{log}");
}

#[test]
fn owners_get_their_own_webhooks_formats_and_retry_after() {
    let (office, slack, teams, rest) = (Office::new(), Receiver::slack(), Receiver::teams(), Receiver::failing_once());
    let (mention, link) = ("`<!here> @all", "[a](https://example.com) {{DATE(2026-10-03T12:00:00Z)}}");
    let named = |name: &str, url: &str, owners: Value| {
        format!("[review.webhooks.{name}]\nurl = '{url}'\nformat = '{name}'\nafter = '1s'\nowners = {owners}\n")
    };
    let for_slack = named("slack", &slack.url, json!([format!("human:{mention}"), "human:Bo"]));
    for (settings, cause) in [
        (named("slack", "http://example.com/hunter2", json!(["human:bo"])), "must be https"),
        (named("plain", &rest.url, json!(["human:bo"])), "needs a `secret`"),
        (named("teams", &teams.url, json!([])), "needs `owners`"),
        (named("teams", &teams.url, json!(["bo"])), "must be KIND:ID"),
        (named("teams", &teams.url, json!(["human:bo"])) + &for_slack, "each has one webhook"),
    ] {
        let mut review = office.spawn(&office.config(0, &settings), ANY_PORT);
        let (status, log) = (review.wait_exit(), review.log());
        assert!(status == 2 && log.contains(cause) && !log.contains("hunter2"), "{log}");
    }

    let for_teams = named("teams", &teams.url, json!([format!("human:{link}")]));
    let review = office.start(0, &(for_slack + &for_teams + &webhook(&rest, "")), ANY_PORT);
    let raise = |owner| office.url(&office.raise(&ask("payroll").of(owner).again()));
    let mentioned = raise(mention);
    review.wait_for_log("is tried again in 3 s");
    let [_, linked, _] = ["bo", link, "cy"].map(raise);

    let shown = format!("A request is waiting for `'&lt;!here&gt; @all`. <{mentioned}|Open the request>");
    let section = json!({"type": "section", "text": {"type": "mrkdwn", "verbatim": true, "text": shown}});
    assert_eq!(slack.wait_for("@all").json()["blocks"], json!([section]));
    slack.wait_for("`bo`");
    let deliveries = slack.deliveries();
    assert!(deliveries[1].at - deliveries[0].at >= Duration::from_secs(3));

    let card = &teams.wait_for("waiting").json()["attachments"][0]["content"];
    let text = "A request is waiting for [a](https://example.com) ((DATE(2026-10-03T12:00:00Z)}}.";
    assert_eq!(card["body"], json!([{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}]));
    assert_eq!(card["actions"][0]["url"], linked);

    rest.wait_for("`cy`");
    assert_eq!([&slack, &teams, &rest].map(|it| it.accepted().len()), [2, 1, 1]);
    let all = [&slack, &teams, &rest].map(Receiver::deliveries).concat();
    assert!(all.iter().all(|it| !it.body.contains("payroll") && !it.body.contains("ops-agent")));
}

#[test]
fn a_row_gets_one_reminder_and_its_end_through_a_crash_and_a_restart() {
    let (office, receiver) = (Office::new(), Receiver::start(|_, _| Reply::Status(200)));
    let settings = webhook(&receiver, "remind_after = '2s'\nannounce_ends = true\ninterval = '0s'");
    let mut leader = office.start(0, &settings, ANY_PORT);
    leader.wait_for_log(LEADS);
    let mut standby = office.start(1, &settings, ANY_PORT);
    let [docs, mail] = ["docs", "mail"].map(|folder| ask(folder).again());
    for proposal in [&docs, &mail] {
        office.raise(proposal);
    }
    let [waiting, reminder] = ["waiting", "reminder"].map(|event| receiver.wait_for(&id(event, &docs)));
    assert!(reminder.at - waiting.at >= Duration::from_secs(2));
    assert_eq!(reminder.json()["type"], "escalation.reminder");
    receiver.wait_for(&id("reminder", &mail));
    office.raise(&ask("docs").again());

    // On a busy machine a short request may run out before it is announced, so each lasts longer than the last.
    let ending = (2..).map(|power| {
        let ends_at = now_millis() + 1000 * 2_i64.pow(power);
        let proposal = with(ask("notes").again(), "/request/constraints", json!({"expiresAt": stamp(ends_at)}));
        office.raise(&proposal);
        let is_announced = || receiver.accepted().contains(&id("waiting", &proposal));
        wait_until("its announcement or its end", || is_announced() || now_millis() > ends_at);
        is_announced().then_some(proposal)
    });
    let notes = ending.flatten().next().unwrap();

    leader.kill();
    office.cluster.answer(&ask("docs").refused());
    let answered = receiver.wait_for(&id("answered", &docs)).json();
    assert_eq!(answered["data"]["escalationId"], waiting.json()["data"]["escalationId"]);
    let expired = receiver.wait_for(&id("expired", &notes)).json();
    assert_eq!(expired["text"], format!("A request for `ann` has run out unanswered: {}/", office.sites[1]));

    standby.stop();
    office.cluster.answer(&ask("mail").approved());
    let (before, restarted) = (receiver.accepted().len(), office.start(0, &settings, ANY_PORT));
    receiver.wait_for(&id("answered", &mail));
    restarted.wait_metric("review_announcements_unsent", 0);
    assert_eq!(receiver.accepted()[before..], [id("answered", &mail)]);
    let of_docs = receiver.accepted().into_iter().filter(|it| it.ends_with(&id("", &docs)));
    assert_eq!(Vec::from_iter(of_docs), ["waiting", "reminder", "answered"].map(|event| id(event, &docs)));
}
