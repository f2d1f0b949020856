//! The gate's speed, with 100,000 answers. docs/performance.md gives the method.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic, reason = "benchmarks")]

#[path = "../../tests/support/mod.rs"]
mod support;

mod load;
mod peer;

use std::io::Write;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use load::{ANSWERS, CALLS, CLIENTS, any_file, folder};
use serde_json::{Value, json};
use support::cluster::{Cluster, REQUESTED, RESOLVED};
use support::gate::{Client, Deciders, Gate, add_agent, approval_once, in_parallel, reads, request_for};
use support::instance::Instance;
use support::records::{ask, stamp, with};
use support::review::Office;
use support::signing::Files;

const WAITING: usize = 5000;

fn approval(number: usize) -> (String, Value) {
    let ask = ask(&folder(number));
    let answer = json!({"outcome": "approved", "requestId": ask.id, "key": ask.key(), "capabilities": ask.asked(),
        "constraints": {}, "decidedAt": stamp(1_700_000_000_000 + number as i64)});
    (ask.id, answer)
}

struct Setup<'a> {
    cluster: &'a Cluster,
    deciders: Deciders,
    gate: Gate,
    token: String,
}

impl<'a> Setup<'a> {
    fn start(cluster: &'a Cluster, request_lifetime: &str) -> Self {
        cluster.put_all(RESOLVED, (0..ANSWERS).map(approval));
        let files = Files::new();
        let settings = format!(
            "[gate]\nmax_calls_per_second = 1000000\nmax_waiting = 10000\nrequest_lifetime = '{request_lifetime}'"
        );
        let (token, deciders) = (add_agent(cluster, "ops-agent"), Deciders::without_verdicts(cluster));
        let gate = Gate::start(cluster, &["--config", &files.text("gate.toml", settings)]);
        Self { cluster, deciders, gate, token }
    }

    fn processes(&self) -> [&Instance; 3] {
        [&self.gate.instance, &self.deciders.matchers, &self.deciders.service]
    }

    fn call_many(&self, calls: usize) {
        let agents = Vec::from_iter((0..CLIENTS).map(|_| self.gate.client(&self.token)));
        in_parallel(CLIENTS, &agents, |agent| (0..calls / CLIENTS).for_each(|_| _ = covered_call(agent, 1)));
    }

    fn quiet_calls(&self, name: &str, questions: usize) {
        let agent = self.gate.client(&self.token);
        let paced = |_| {
            std::thread::sleep(Duration::from_millis(50));
            covered_call(&agent, questions)
        };
        report(name, (0..200).map(paced).collect());
    }

    fn throughput(&self) {
        self.call_many(CALLS / 5);
        let (before, began) = (self.processes().map(Instance::cpu_seconds), Instant::now());
        self.call_many(CALLS);
        let (after, calls) = (self.processes().map(Instance::cpu_seconds), (CALLS / CLIENTS * CLIENTS) as f64);
        let spent = [0, 1, 2].map(|process| after[process] - before[process]);
        let (per_cpu, per_second) = (calls / spent.iter().sum::<f64>(), calls / began.elapsed().as_secs_f64());
        println!("{per_cpu:.0} calls per CPU-second, {per_second:.0} a second; gate, match and run took {spent:.1?} s");
    }

    fn approvals(&self) {
        let agent = self.gate.client(&self.token);
        let approve = |number| {
            let path = format!("new/{number}");
            assert_eq!(agent.outcome(&reads(&[&path])), "pending");
            let approval = approval_once(&request_for(self.cluster, &path));
            std::thread::scope(|scope| {
                let call = scope.spawn(|| agent.outcome(&with(reads(&[&path]), "/wait", 60)));
                self.gate.instance.wait_metric("gate_waiting_calls", 1);
                let began = Instant::now();
                self.cluster.answer(&approval);
                assert_eq!(call.join().unwrap(), "allowed");
                began.elapsed()
            })
        };
        report("From publishing an approval to the waiting call's reply", (0..50).map(approve).collect());
    }

    fn crowd(&self) {
        let (threads, raised) = (self.gate.instance.threads(), self.cluster.ends(REQUESTED).iter().sum::<i64>());
        let wait = |number| {
            let body = with(reads(&[&format!("waiting/{number}")]), "/wait", 600).to_string();
            let mut stream = TcpStream::connect(self.gate.url.trim_start_matches("http://")).unwrap();
            let head = format!("POST /v1/calls HTTP/1.1\r\nhost: gate\r\nauthorization: Bearer {}", self.token);
            stream.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
            stream
        };
        let _connections = Vec::from_iter((0..WAITING).map(wait));
        self.gate.instance.wait_metric("gate_waiting_calls", WAITING as u32);
        assert_eq!(self.cluster.ends(REQUESTED).iter().sum::<i64>() - raised, WAITING as i64);
        println!("{WAITING} calls wait on {} threads, against {threads} before", self.gate.instance.threads());
        self.quiet_calls("A covered call beside them", 1);
    }
}

fn covered_call(agent: &Client, questions: usize) -> Duration {
    let files = Vec::from_iter((0..questions).map(|_| any_file()));
    let call = reads(&Vec::from_iter(files.iter().map(String::as_str)));
    let call = with(with(call, "/wait", 60), "/id", fastrand::u128(..).to_string());
    let began = Instant::now();
    let reply = agent.call_once(&call);
    assert_eq!(reply["outcome"], "allowed", "{reply}");
    began.elapsed()
}

fn report(name: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let [median, worst] = [50, 99].map(|percent| times[times.len() * percent / 100]);
    println!("{name}: {median:.1?} at the median, {worst:.1?} at the 99th percentile");
}

/// Requests last 30 seconds, so that most of them run out while it goes on.
fn memory(calls: usize) {
    let office = Office::new();
    let setup = Setup::start(&office.cluster, "30s");
    let (page, began) = (office.start(0, "", &[]), Instant::now());
    for part in 1..=10 {
        setup.call_many(calls / 10);
        let [gate, matchers, service] = setup.processes().map(Instance::resident_mebibytes);
        let (done, page) = (part * calls / 10, page.resident_mebibytes());
        println!(
            "{done} calls, {:.0?}: gate {gate}, match {matchers}, run {service}, page {page} MiB",
            began.elapsed()
        );
    }
}

fn main() {
    let is_asked = |name: &str| std::env::args().any(|argument| argument == name);
    if is_asked("memory") {
        return memory(std::env::var("BENCH_CALLS").map_or(1_000_000, |calls| calls.parse().unwrap()));
    } else if is_asked("peer") {
        return peer::measure();
    }
    let cluster = Cluster::new();
    let setup = Setup::start(&cluster, "1h");
    setup.call_many(CALLS / 10);
    setup.quiet_calls("A covered call", 1);
    setup.quiet_calls("A covered call of 8 questions", 8);
    setup.approvals();
    setup.throughput();
    setup.crowd();
}
