//! The built-in matchers' speed over a million answers, with no Kafka: `cargo bench --bench matchers`. Linux only.
//!
//! Each request is parsed, put to both matchers, and its proposals are written as JSON. It fails if a load is
//! under 10,000 requests per CPU-second, or under half as fast as the first.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "benchmarks")]

use std::process::ExitCode;

use precedent::authority::Rules;
use precedent::contract::{Answer, CapabilityRequest, Digest, Timestamp, from_json, to_json};
use precedent::evidence::Answers;
use precedent::matcher::Builtin;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ANSWERS: usize = 1_000_000;
const OF_ONE_PAIR: usize = 100_000;
const REQUESTS: usize = 100_000;
const START: i64 = 1_790_000_000_000;

/// How the first [`OF_ONE_PAIR`] answers are laid out. The requests are about those.
#[derive(Clone, Copy, PartialEq)]
enum Load {
    /// Like the rest: each on a folder of its own, and about two for each owner and requester.
    Spread,
    /// Between one owner and one requester.
    OnePair,
    /// The same, and all the approvals on one folder, for different purposes.
    OneFolder,
}

fn main() -> ExitCode {
    let loads = [
        (Load::Spread, "spread over 485,000 pairs"),
        (Load::OnePair, "100,000 between one pair"),
        (Load::OneFolder, "the same, with all its approvals on one folder"),
    ];
    println!("| 1,000,000 answers | Requests per CPU-second | Of the first | Proposals |\n|---|---:|---:|---:|");
    let (mut first, mut passed) = (None, true);
    for (load, name) in loads {
        let (rate, proposals) = load.measure();
        let ratio = rate / *first.get_or_insert(rate);
        println!("| {name} | {rate:.0} | {ratio:.2} | {proposals} |");
        passed &= rate >= 10_000.0 && ratio >= 0.5;
    }
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Load {
    /// The median rate of three passes, and the proposals of one.
    fn measure(self) -> (f64, usize) {
        let (answers, rules): (Answers, _) = ((0..ANSWERS).map(|n| self.answer(n)).collect(), Rules::default());
        let mut rng = fastrand::Rng::with_seed(1);
        let requests: Vec<_> = (0..REQUESTS).map(|n| self.request(rng.usize(..OF_ONE_PAIR), n % 2 == 0)).collect();
        let mut passes = [(); 3].map(|()| {
            let (began, mut proposals) = (cpu_seconds(), 0);
            for json in &requests {
                let request: CapabilityRequest = from_json(json.as_bytes()).unwrap();
                for matcher in [Builtin::Exact, Builtin::Within] {
                    let proposal = matcher.propose(&request, &answers, &rules).map(|proposal| to_json(&proposal));
                    proposals += usize::from(std::hint::black_box(proposal).is_some());
                }
            }
            (REQUESTS as f64 / (cpu_seconds() - began), proposals)
        });
        passes.sort_by(|one, other| one.0.total_cmp(&other.0));
        passes[1]
    }

    /// Every tenth is a refusal.
    fn answer(self, n: usize) -> Answer {
        let ((key, width), at) = (self.question(n, ""), Timestamp::from_millis(START + n as i64));
        let outcome = match n % 10 {
            0 => r#""refused""#.to_owned(),
            _ => format!(r#""approved", "capabilities": {width}, "constraints": {{}}"#),
        };
        let id = Digest::of(key.as_bytes());
        let json =
            format!(r#"{{"requestId": "capreq-{id}", "key": {{{key}}}, "decidedAt": "{at}", "outcome": {outcome}}}"#);
        from_json(json.as_bytes()).unwrap()
    }

    /// The `n`th answer's question again, or one for a file in its folder.
    fn request(self, n: usize, is_identical: bool) -> String {
        let (key, _) = self.question(n, if is_identical { "" } else { r#", "plan.csv""# });
        let (id, at) = (Digest::of(key.as_bytes()), Timestamp::from_millis(START + 2 * ANSWERS as i64));
        format!(r#"{{"id": "capreq-{id}", {key}, "requestedAt": "{at}"}}"#)
    }

    /// A question's fields, and its capabilities.
    fn question(self, n: usize, beneath: &str) -> (String, String) {
        let is_crowded = n < OF_ONE_PAIR && self != Self::Spread;
        let (owner, agent) = if is_crowded { (5000, 0) } else { (n % 5000, n % 97) };
        let shares_a_folder = is_crowded && self == Self::OneFolder && !n.is_multiple_of(10);
        let (folder, purpose) = if shares_a_folder { (ANSWERS, n) } else { (n, 0) };
        let resource = format!(r#"{{"namespace": "files", "path": ["projects", "project-{folder}"{beneath}]}}"#);
        let width = format!(r#"[{{"resource": {resource}, "actions": ["read", "search"], "scope": "descendants"}}]"#);
        let key = format!(
            r#""namespaceId": "tenant-1", "purpose": "report {purpose}", "capabilities": {width},
               "owner": {{"kind": "human", "userId": "owner-{owner}"}},
               "requester": {{"kind": "agent", "agentId": "agent-{agent}"}}"#
        );
        (key, width)
    }
}

/// The time that this thread has spent on a core.
fn cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
    let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    ticks.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}
