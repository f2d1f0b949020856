//! How long each page of `precedent review` takes with a large history. docs/performance.md gives the method.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::cluster::{AUDIT, REQUESTED, RESOLVED};
use support::gate::in_parallel;
use support::records::{Ask, ask, hours_ago, stamp, with};
use support::review::{Office, path_of};

const ANSWERS: usize = 1_000_000;
const OPEN: usize = 10_000;
const DECISIONS: usize = 20_000;
const LOADS: usize = 20;
const CROWD: usize = 200;
const LIMIT: Duration = Duration::from_millis(200);

/// One answer in ten is ann's, and the rest belong to a thousand others.
fn answered(number: usize) -> Ask {
    let owner = if number.is_multiple_of(10) { "ann".into() } else { format!("owner-{}", number % 1111) };
    Ask { id: format!("answer-{number}"), ..ask(&format!("team-{}/file-{number}", number % 500)).of(&owner) }
}

/// Dated by its number: `Ask::approved` takes a new millisecond each time, and a million would run the clock ahead.
fn approval(number: usize) -> (String, Value) {
    let (ask, decided_at) = (answered(number), stamp(1_700_000_000_000 + number as i64));
    let answer = json!({"outcome": "approved", "requestId": ask.id, "key": ask.key(), "capabilities": ask.asked(),
        "constraints": {}, "decidedAt": decided_at, "decidedBy": {"kind": "human", "userId": ask.owner}});
    (ask.id, answer)
}

/// Bo owns nothing and may approve everything, so policy is consulted for each request in his inbox.
fn policy() -> String {
    let members = "{ kind = 'agent', agentId = 'ops-agent' }, { kind = 'human', userId = 'ann' }, { kind = 'human', userId = 'bo' }";
    format!(
        "[roles.all]\nmembers = [{members}]\nmay = [{{ namespace = 'files' }}]\nmay_approve = [{{ namespace = 'files' }}]"
    )
}

fn main() {
    let office = Office::new();
    let (cluster, policy) = (&office.cluster, ["--policy", &office.files.text("policy.toml", policy())]);
    cluster.put_all(RESOLVED, (0..ANSWERS).map(approval));
    let service = cluster.start(&policy);
    // Half of the decisions rest on one answer.
    cluster.propose_all((0..DECISIONS).map(|number| answered(if number % 2 == 0 { 0 } else { number * 10 }).again()));
    let decision = cluster.wait_for(AUDIT, DECISIONS).remove(0)["metadata"]["escalation"]["id"].take();
    drop(service);
    // The proposals above have run the records' clock ahead, and a request from the future can't be approved.
    let asked = |number| with(ask(&format!("new/file-{number}")).again(), "/request/requestedAt", hours_ago(1));
    let open: Vec<Value> = (0..OPEN).map(asked).collect();
    cluster.put_all(REQUESTED, open.iter().map(|it| (path_of(it), it["request"].clone())));

    let began = Instant::now();
    let review = office.start(0, "operators = ['ann']", &policy);
    println!("ready in {:.1} s, with {} MiB resident", began.elapsed().as_secs_f64(), review.resident_mebibytes());
    let [ann, bo] = ["ann", "bo"].map(|name| office.signed_in(name)).map(|person| {
        let cookie = person.cookie();
        person.open(&office.url("/signed-out"));
        cookie
    });
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let get = |cookie: &str, path: &str| agent.get(office.url(path)).header("cookie", cookie).call().unwrap();
    let (request, decision) = (path_of(&open[0]), format!("/decisions/{}", decision.as_str().unwrap()));
    let page = get(&ann, &request).body_mut().read_to_string().unwrap();
    let seen = &page.split_once("name=\"seen\" value=\"").unwrap().1[..64];

    let mut slowest = Duration::ZERO;
    let mut time = |name: &str, expected: &str, load: &dyn Fn() -> ureq::http::Response<ureq::Body>| {
        let once = |_| {
            let began = Instant::now();
            assert!(load().body_mut().read_to_string().unwrap().contains(expected), "{name} lacks {expected:?}");
            began.elapsed()
        };
        let mut times: Vec<_> = (0..LOADS).map(once).collect();
        times.sort();
        let [median, most] = [times[LOADS / 2], times[LOADS - 1]].map(|time| time.as_secs_f64() * 1000.0);
        println!("{}", json!({"page": name, "medianMs": median.ceil(), "slowestMs": most.ceil()}));
        slowest = slowest.max(times[LOADS - 1]);
    };
    for (name, cookie, path, expected) in [
        ("inbox", &ann, "/", "10000 requests"),
        ("inbox, by role", &bo, "/", "10000 requests"),
        ("inbox, searched", &ann, "/?q=file-9999", "1 request"),
        ("a request", &ann, &request, "Your answer"),
        ("my answers", &ann, "/answers", "file-999990"),
        ("my answers, searched in vain", &ann, "/answers?q=nowhere", "older ones"),
        ("an answer", &ann, "/answer?namespace=shop&request=answer-0", "10000 decisions"),
        ("withdrawal preview", &ann, "/withdraw?namespace=shop&request=answer-0", "10000 live grants"),
        ("in my name", &ann, "/decisions", "Automatically"),
        ("in my name, searched in vain", &ann, "/decisions?q=nowhere", "Nothing here matches"),
        ("a decision", &ann, &decision, "End this grant"),
        ("my agents", &ann, "/agents", "ops-agent"),
        ("an agent", &ann, "/agent?namespace=shop&name=ops-agent", "What it may do"),
        ("stop preview", &ann, "/stop?namespace=shop&name=ops-agent", "20000 live grants"),
        ("matchers", &ann, "/matchers", "20000 live"),
        ("rollback preview", &ann, "/matcher?name=exact-v1", "20000 live grants"),
    ] {
        time(name, expected, &|| get(cookie, path));
    }
    let preview =
        || agent.post(office.url(&request)).header("cookie", &ann).send_form([("choice", "preview"), ("seen", seen)]);
    time("remember preview", "Without asking you again", &|| preview().unwrap());
    let inbox = get(&ann, "/").body_mut().read_to_string().unwrap();
    let suggested =
        inbox.split_once("\">Allow that").unwrap().0.rsplit_once("href=\"").unwrap().1.replace("&amp;", "&");
    time("preview of allowing more", "other waiting request", &|| get(&ann, &suggested));
    let (before, site) = (review.resident_mebibytes(), office.url("/"));
    let resident = in_parallel(CROWD, &[(); CROWD], |()| {
        agent.get(&site).header("cookie", &ann).call().unwrap().body_mut().read_to_string().unwrap();
        review.resident_mebibytes()
    });
    println!("{CROWD} inbox loads at once: from {before} to {} MiB resident", resident.iter().max().unwrap());
    assert!(slowest <= LIMIT, "a page took {slowest:?}");
}
