//! How long it takes to end access.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rdkafka::Message;
use rdkafka::consumer::BaseConsumer;
use serde_json::{Value, json};

use crate::contender::Topics;
use crate::reading::tail;
use crate::report::{Report, percentile, rounds};
use crate::support::PATIENCE;
use crate::support::cluster::{COMMANDS, Cluster, PROPOSALS, RESOLVED, producer_config, send};
use crate::support::instance::Instance;
use crate::support::records::{Ask, ask, by, hours_ago, now_millis, stamp, with};
use crate::support::signing::Files;
use crate::support::wire::Registry;

const GRANTS: usize = 100_000;
/// The default limit on one pair's live grants.
const GRANTS_PER_OWNER: usize = 200;
const SAMPLES: usize = 200;

pub fn rollback() {
    let mut report = Report::default();
    for _ in 0..rounds() {
        let Topics(cluster) = &Topics::new();
        let _instance = with_live_grants(cluster, &[]);
        let began = Instant::now();
        let done = cluster.cli(&["matchers", "revoke", "exact-v1", "--yes"]).ok();
        assert!(done.stdout.contains(&format!("{GRANTS} grants revoked")), "{done:#?}");
        report.add("precedent", "seconds for `matchers revoke` of 100,000 grants", began.elapsed().as_secs_f64());
    }
    report.print();
}

pub fn suspension() {
    const OWNED: usize = 10_000;
    let mut report = Report::default();
    for _ in 0..rounds() {
        let Topics(cluster) = &Topics::new();
        let _instance = with_grants_for(cluster, OWNED, |n| ask(&format!("docs/{n}")), &[]);
        let began = Instant::now();
        let done = cluster.cli(&["suspend", "human:ann", "--yes"]).ok();
        assert!(done.stdout.contains(&format!("{OWNED} grants revoked")), "{done:#?}");
        report.add("precedent", "seconds for `suspend` of the owner of 10,000 grants", began.elapsed().as_secs_f64());
    }
    report.print();
}

pub fn prohibition() {
    let rule =
        |folder| format!("[[prohibitions]]\nname = \"no\"\non = {{ namespace = \"files\", path = [\"{folder}\"] }}\n");
    let mut report = Report::default();
    for _ in 0..rounds() {
        let (Topics(cluster), files) = (&Topics::new(), Files::new());
        let _instance = with_live_grants(cluster, &["--policy", &files.text("policy.toml", rule("mail"))]);
        let (commands, began) = (tail(cluster, COMMANDS, false), Instant::now());
        files.replace("policy.toml", rule("docs"));
        (0..GRANTS).for_each(|_| assert_eq!(next(&commands)["cause"], "policy_changed"));
        report.add("precedent", "seconds for a prohibition to revoke 100,000 grants", began.elapsed().as_secs_f64());
    }
    report.print();
}

/// From publishing one answer to reading the revocation that it causes, with 100,000 grants live.
pub fn one_answer() {
    let Topics(cluster) = &Topics::new();
    let _instance = with_live_grants(cluster, &[]);
    let commands = tail(cluster, COMMANDS, false);
    let mut grants: Vec<_> = (0..GRANTS).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut grants);
    let mut measure = |what: &str, answer: fn(Ask) -> Value| {
        let time = |n| {
            let (answer, began) = (answer(folder(n)), Instant::now());
            cluster.answer(&answer);
            assert_eq!(next(&commands)["answerRequestId"], answer["requestId"]);
            began.elapsed()
        };
        print_times(what, grants.drain(..SAMPLES).map(time));
    };
    measure("A withdrawal", |it| it.withdrawn());
    measure("A refusal of a subfolder", |it| ask(&format!("{}/private", it.id)).of(&it.owner).refused());

    let (producer, topic) = (producer_config(&cluster.brokers).create().unwrap(), cluster.name(RESOLVED));
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for n in (0..).take_while(|_| !is_done.load(Ordering::SeqCst)) {
                send(&producer, &topic, None, Some(&format!("unreadable-{n}")), Some(b"{"));
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        measure("A withdrawal among ten unreadable answers a second", |it| it.withdrawn());
        is_done.store(true, Ordering::SeqCst);
    });
}

/// The same, and a rollback, while a proposal waits for a registry that answers 503.
pub fn while_the_registry_is_down() {
    let (Topics(cluster), registry) = (&Topics::new(), Registry::stub(json!({})));
    let instance = cluster.start(&["--registry-url", &registry.url]);
    for n in 0..40 {
        cluster.answer(&folder(n).approved());
        assert_eq!(cluster.judge(&by(&format!("matcher-{n}"), folder(n).again())), "allowed");
    }
    registry.set_down(true);
    cluster.put(PROPOSALS, Some(0), None, Some(b"\0\0\0\0\x07{}"));
    instance.wait_stalled("registry");
    let commands = tail(cluster, COMMANDS, false);
    let withdraw = |n| {
        let began = Instant::now();
        cluster.answer(&folder(n).withdrawn());
        assert_eq!(next(&commands)["cause"], "answer_withdrawn");
        began.elapsed()
    };
    print_times("A withdrawal", (0..20).map(withdraw));
    let roll_back = |n| {
        let began = Instant::now();
        cluster.cli(&["matchers", "revoke", &format!("matcher-{n}"), "--yes"]).ok();
        began.elapsed()
    };
    print_times("`matchers revoke`, from its start to its end", (20..40).map(roll_back));
}

fn print_times(what: &str, times: impl Iterator<Item = Duration>) {
    let millis: Vec<_> = times.map(|time| time.as_secs_f64() * 1000.0).collect();
    let [median, tail, most] = [0.5, 0.99, 1.0].map(|share| percentile(&millis, share));
    println!(
        "{what}, {} times: {median:.0} ms median, {tail:.0} ms at the 99th percentile, {most:.0} ms most.",
        millis.len()
    );
}

fn next(commands: &BaseConsumer) -> Value {
    serde_json::from_slice(commands.poll(PATIENCE).unwrap().unwrap().payload().unwrap()).unwrap()
}

fn folder(n: usize) -> Ask {
    ask(&format!("docs/{n}")).of(&format!("owner-{}", n / GRANTS_PER_OWNER))
}

fn with_live_grants(cluster: &Cluster, args: &[&str]) -> Instance {
    with_grants_for(cluster, GRANTS, folder, args)
}

fn with_grants_for(cluster: &Cluster, grants: usize, folder: fn(usize) -> Ask, args: &[&str]) -> Instance {
    let answer = |n| (folder(n).id, with(folder(n).approved(), "/decidedAt", hours_ago(1)));
    cluster.put_all(RESOLVED, (0..grants).map(answer));
    cluster.propose_all((0..grants).map(|n| with(folder(n).again(), "/request/requestedAt", stamp(now_millis()))));
    let instance = cluster.start(args);
    instance.wait_metric("ledger_entries", grants as u32);
    instance
}
