//! The built-in matchers and `--exec`, through `precedent replay --requests`.

use serde_json::{Value, json};

use crate::support::history::{History, at, decided, pick};
use crate::support::records::{Ask, ask, with};
use crate::support::{Ran, binary, json_lines, project, wait_until};

const SCORES: [&str; 5] = ["proposals", "allowed", "denied", "falseAllows", "falseDenies"];

fn requested(hour: i64, ask: &Ask) -> Value {
    with(ask.request(), "/requestedAt", at(hour))
}

/// A history whose first file holds bare requests.
struct Requests(History);

impl Requests {
    fn new(requests: &[Value], answers: &[Value]) -> Self {
        Self(History::new(requests, answers))
    }

    fn run(&self, args: &[&str]) -> Ran {
        let [requests, answers, saved] = ["proposals.jsonl", "answers.jsonl", "saved"].map(|name| self.0.path(name));
        let mut replay = binary();
        replay.args(["replay", "--requests", &requests, "--resolved", &answers, "--save-proposals", &saved]);
        Ran::of(replay.args(args).env("PRECEDENT_KAFKA_SASL_PASSWORD", "hunter2"), b"")
    }

    #[track_caller]
    fn report(&self, args: &[&str]) -> Value {
        self.run(&[&["--json"], args].concat()).ok().json().remove(0)
    }

    fn saved(&self, name: &str) -> Vec<Value> {
        json_lines(&std::fs::read_to_string(self.0.path(name)).unwrap())
    }

    /// Runs a Python program, whose `body` is run for each `briefing` and may change its `reply`.
    fn exec(&self, body: &str, args: &[&str]) -> Ran {
        let program = format!(
            "import json, os, subprocess, sys, time\nos.chdir(os.path.dirname(__file__))\nfor line in sys.stdin:\n \
             briefing = json.loads(line); asked = briefing['request']['id']; reply = {{'id': briefing['id']}}\n {}\n \
             print(json.dumps(reply), flush=True)",
            body.replace('\n', "\n ")
        );
        let command = format!("python3 '{}'", self.0.file("my matcher.py", &program));
        self.run(&[&["--json", "--exec", &command, "--name", "mine-v1"], args].concat())
    }
}

/// What `within` cites for a request for `docs/plan` at hour 100, and whether that is allowed.
#[track_caller]
fn within(answers: &[Value]) -> Option<(String, bool)> {
    let history = Requests::new(&[requested(100, &ask("docs/plan"))], answers);
    let report = history.report(&["--builtin", "within"]);
    let cited = history.saved("saved").first()?["citedRequestIds"][0].as_str().unwrap().to_owned();
    Some((cited, report["matchers"]["builtin-within-v1"]["allowed"] == 1))
}

#[test]
fn exact_repeats_the_latest_answer_before_each_request_and_is_the_yardstick() {
    let (docs, never_answered) = (ask("docs"), ask("other"));
    let answers = [(1, docs.approved()), (11, docs.refused()), (21, docs.approved()), (25, docs.withdrawn())];
    // The first is answered in its own millisecond, and the second is sent twice.
    let mut requests = [30, 1, 10, 10, 20].map(|hour| requested(hour, &docs)).to_vec();
    requests.push(requested(5, &never_answered));
    let history = Requests::new(&requests, &answers.map(|(hour, answer)| decided(hour, answer)));
    let report = history.report(&["--builtin", "exact"]);
    assert_eq!(pick(&report["matchers"]["builtin-exact-v1"], &SCORES), json!([2, 1, 1, 1, 1]));
    assert_eq!(report["matchers"]["builtin-exact-v1"], report["yardstick"]);
    assert_eq!((&report["escalations"], pick(&report["humanRefusals"], &["count", "of"])), (&json!(5), json!([1, 3])));
    assert_eq!(
        pick(&report["workload"], &["decided", "left", "leftByAgent", "leftByResource"]),
        json!([2, 3, [{"name": "agent:ops-agent", "escalations": 3}],
            [{"name": "files:/docs", "escalations": 2}, {"name": "files:/other", "escalations": 1}]])
    );
    assert_eq!(history.saved("saved")[0]["citedVersions"]["docs"].as_str().map(str::len), Some(64));

    let summary = history.run(&["--html", &history.0.path("page.html")]).ok().stdout;
    let page = std::fs::read_to_string(history.0.path("page.html")).unwrap();
    for text in ["take 2 escalations (40.0%) off humans", "Humans refused 1 of the 3", "files:/other", "within-v1"] {
        assert!(summary.contains(text) && page.contains(text), "{text}: {summary}");
    }
}

#[test]
fn within_cites_the_newest_approval_that_passes() {
    let docs = decided(10, ask("docs").approved());
    let root = |hour| decided(hour, Ask { id: "root".into(), path: vec![], ..ask("") }.approved());
    let cites = |id: &str, allowed| Some((id.to_owned(), allowed));
    assert_eq!(within(&[docs.clone(), root(20)]), cites("root", true));
    for constraints in [json!({"maxUses": 1}), json!({"expiresAt": at(50)}), json!({"purposes": ["another"]})] {
        assert_eq!(within(&[docs.clone(), with(root(20), "/constraints", constraints)]), cites("docs", true));
    }
    // Only an approval as narrow as the refusal lifts it.
    let refused = |hour| decided(hour, Ask { id: "earlier".into(), ..ask("docs") }.refused());
    assert_eq!(within(&[refused(5), docs.clone(), root(20)]), cites("docs", true));
    assert_eq!(within(&[docs, root(20), refused(30)]), cites("root", false));
}

#[test]
fn within_proposes_nothing_from_an_approval_that_is_not_for_all_of_this_request() {
    let docs = ask("docs");
    for answer in [
        docs.approved_for(&["read"]),
        ask("docs/plan/q1").approved(),
        ask("Docs").approved(),
        ask("docs").of("bob").approved(),
        with(docs.approved(), "/key/requester/agentId", "another"),
        with(docs.approved(), "/key/namespaceId", "another"),
        with(docs.approved(), "/decidedBy", json!({"kind": "agent", "agentId": "ops-agent"})),
    ] {
        assert_eq!(within(&[decided(10, answer.clone())]), None, "{answer}");
    }
    assert_eq!(within(&[decided(10, docs.approved()), decided(20, docs.withdrawn())]), None);
}

#[test]
fn a_policy_limits_a_built_in_matcher_like_any_other() {
    let history = Requests::new(&[requested(10, &ask("docs"))], &[decided(1, ask("docs").approved())]);
    let policy = "version = 1\n[matchers.builtin-exact-v1]\nmode = 'enforce'\nmay_allow = [{ namespace = 'files' }]";
    let matchers = &history.report(&["--policy", &history.0.file("policy.toml", policy)])["matchers"];
    assert_eq!(matchers["builtin-exact-v1"]["allowed"], 1);
    assert_eq!(matchers["builtin-within-v1"]["reasons"]["held"], json!({"outside_delegation": 1}));
}

#[test]
fn a_program_is_shown_the_owners_standing_answers_that_matter_most_and_no_secret() {
    let plan = ask("docs/plan");
    let mut answers = vec![
        decided(1, ask("docs").approved()),
        decided(2, plan.approved()),
        decided(3, plan.refused()),
        decided(90, ask("bobs").of("bob").approved()),
        decided(101, ask("future").approved()),
    ];
    answers.push(decided(80, with(ask("theirs").refused(), "/key/requester/agentId", "another")));
    answers.extend((10..70).map(|hour| decided(hour, ask(&format!("other-{hour}")).approved())));
    // The early request has the owner's answers indexed before most of them come.
    let history = Requests::new(&[requested(0, &plan), requested(100, &plan)], &answers);
    let shown = |limit: &str| {
        let body = "assert 'hunter2' not in str(os.environ)\nopen('shown', 'w').write(line)";
        history.exec(body, &["--exec-answers", limit]).ok();
        let answers = history.saved("shown")[0]["answers"].as_array().unwrap().clone();
        Vec::from_iter(answers.iter().map(|it| pick(it, &["requestId", "outcome", "identical", "contains"])))
    };
    let expected = json!([
        ["other-69", "approved", false, false],
        ["docs/plan", "refused", true, false],
        ["docs", "approved", false, true]
    ]);
    assert_eq!(json!(shown("3")), expected);
    let all = shown("1000");
    assert_eq!((all.len(), &all[0][0]), (63, &json!("theirs")));
}

#[test]
fn a_program_that_fails_is_restarted_and_counted_and_only_that_request_is_left() {
    let names = ["slow", "a", "crash", "b", "nonsense", "c", "wrong-id", "d", "score", "e", "endless", "f"];
    let requests: Vec<_> = (10..).zip(names).map(|(hour, id)| with(requested(hour, &ask("docs")), "/id", id)).collect();
    let history = Requests::new(&requests, &[decided(1, ask("docs").approved())]);
    let body = "\
reply |= {'citedRequestIds': ['docs'], 'proposed': {'allowed': True, 'capabilities': briefing['request']['capabilities']}}
if asked == 'slow': child = subprocess.Popen(['sleep', '600']); open('pid', 'w').write(str(child.pid)); child.wait()
if asked == 'crash': sys.exit(1)
if asked == 'nonsense': print('thinking...')
if asked == 'wrong-id': reply['id'] = 'esc-' + '0' * 32
if asked == 'score': reply['score'] = 0.9
while asked == 'endless': sys.stdout.write('x' * 65536)";
    let ran = history.exec(body, &["--exec-timeout", "8s"]);
    let report = ran.json().remove(0);
    assert_eq!((ran.status, &report["matchers"]["mine-v1"]["allowed"]), (1, &json!(6)), "{ran:#?}");
    assert_eq!(report["programFailures"], json!({"slow": 1, "crashed": 1, "invalid_reply": 4}));
    let stat = format!("/proc/{}/stat", history.saved("pid")[0]);
    wait_until("the slow one's child to end", || {
        std::fs::read_to_string(&stat).ok().is_none_or(|it| it.contains(") Z"))
    });

    history.exec("print(json.dumps(reply), flush=True); sys.exit()", &[]).ok();
    let broken = history.exec("sys.exit(1)", &[]);
    assert!(broken.status == 2 && broken.stderr.contains("5 failures in a row"), "{broken:#?}");
}

#[test]
fn the_example_is_twenty_lines_and_is_judged_like_any_other() {
    let example = project("examples/matcher.py");
    assert!(std::fs::read_to_string(&example).unwrap().lines().count() <= 20);
    let [docs, plan, pay] = ["docs", "docs/plan", "pay"].map(ask);
    let history = Requests::new(
        &[requested(10, &plan), requested(11, &pay), requested(12, &ask("new"))],
        &[decided(1, docs.approved()), decided(2, pay.refused())],
    );
    let report = history.report(&["--exec", &format!("python3 {example:?}"), "--name", "newest-v1"]);
    assert_eq!(pick(&report["matchers"]["newest-v1"], &SCORES), json!([2, 1, 1, 0, 0]));
}

#[test]
fn the_manuals_request_is_allowed_under_the_manuals_policy() {
    let first_block = |page: &str, language: &str| {
        let text = std::fs::read_to_string(project(page)).unwrap();
        text.split_once(&format!("```{language}")).unwrap().1.split_once("```").unwrap().0.to_owned()
    };
    let [request, answer] = ["docs/guides/wiring.md", "docs/reference/records.md"]
        .map(|page| serde_json::from_str(&first_block(page, "json")).unwrap());
    let history = Requests::new(&[request], &[answer]);
    let policy = history.0.file("policy.toml", &first_block("docs/reference/matchers.md", "toml"));
    assert_eq!(history.report(&["--policy", &policy])["workload"]["decided"], 1);
}

#[test]
fn mistakes_in_the_arguments_or_the_requests_are_named() {
    let history = Requests::new(&[ask("docs").again()], &[decided(1, ask("docs").approved())]);
    for (args, status, cause) in [
        (&["--exec", "no-such-program", "--name", "a"][..], 2, "can't start \"no-such-program\""),
        (&["--exec", "cat"], 2, "--name"),
        (&["--exec", "cat", "--name", "builtin-exact-v1"], 2, "kept for ours"),
        (&["--builtin", "fuzzy"], 2, "exact, within"),
        (&[], 1, "proposals.jsonl:1"),
    ] {
        let ran = history.run(args);
        assert!(ran.status == status && format!("{}{}", ran.stdout, ran.stderr).contains(cause), "{ran:#?}");
    }
}
