//! Replay's page, rows and summary, and the sample history that the README shows.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::history::{History, asked, at, decided};
use crate::support::records::{ask, by, with};
use crate::support::{Ran, gist, json_lines, precedent, project};

const MARKUP: &str = "</title></style><script>document.title='ran'</script><img src=x>";
const FORMULA: &str = "=1+1;@SUM(A1),\"x\"";

/// One false allow, with awkward text wherever a record can carry it.
fn awkward_history() -> History {
    let (docs, mut plan) = (ask("docs").of(MARKUP), ask("docs/<b>plan").of(MARKUP));
    plan.id = FORMULA.into();
    let proposal = with(asked(1, plan.allow(&docs)), "/request/purpose", "-2\n\u{1b}[2J");
    History::new(&[by(MARKUP, proposal)], &[decided(0, docs.approved()), decided(2, plan.refused())])
}

/// The document as headless Chromium has it after loading. `CHROMIUM` names another browser.
fn rendered(page: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut browser = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]);
    let is_root = profile.path().metadata().unwrap().uid() == 0;
    browser.args(is_root.then_some("--no-sandbox")).arg(format!("--user-data-dir={}", profile.path().display()));
    let ran = Ran::of(browser.args(["--dump-dom", &format!("file://{page}")]), b"").ok();
    assert!(!ran.stderr.contains(":CONSOLE"), "the page logged an error:\n{}", ran.stderr);
    ran.stdout
}

fn sample(name: &str) -> String {
    project("samples").join(name).to_str().unwrap().to_owned()
}

#[test]
fn chromium_shows_the_samples_page_with_its_figures_charts_and_evidence() {
    let scratch = History::new(&[], &[]);
    let (proposals, resolved, page) = (sample("proposals.jsonl"), sample("resolved.jsonl"), scratch.path("page.html"));
    let args = ["replay", &proposals, "--resolved", &resolved, "--baseline", "folder-v3", "--json", "--html", &page];
    let report = precedent(&args).ok().json().remove(0);
    let rate = &report["matchers"]["folder-v4"]["rates"]["falseAllow"];

    let document = rendered(&page);
    for expected in [&format!("{} of {} allows", rate["count"], rate["of"]), "in place of folder-v3", "<th>Cited</th>"]
    {
        assert!(document.contains(expected), "{expected:?} is not on the page");
    }
    let count = |part| document.matches(part).count();
    assert_eq!(
        [count("role=\"img\""), count("class=\"point\""), count("NaN"), count(" src="), count(" href=")],
        [3, 3, 0, 0, 0]
    );
    assert!(count("<rect class=\"wrong\"") > 0 && count("class=\"reason\"") > 0);
}

#[test]
fn text_from_records_stays_text_in_chromium() {
    let history = awkward_history();
    history.run(&["--html", &history.path("page.html"), "--baseline", "exact-match", "--min-coverage", "0"]).ok();
    let document = rendered(&history.path("page.html"));
    assert!(document.contains("&lt;script&gt;document.title='ran'&lt;/script&gt;"), "{document}");
    assert!(document.contains("&lt;b&gt;plan") && document.contains("<title>Replay"), "{document}");
    assert!(!document.contains("<script") && !document.contains("<img"), "{document}");
}

#[test]
fn text_from_records_stays_text_in_a_spreadsheet_and_is_exact_in_json() {
    let history = awkward_history();
    history.run(&["--csv", &history.path("rows.csv"), "--rows", &history.path("rows.jsonl")]).ok();
    let json = json_lines(&std::fs::read_to_string(history.path("rows.jsonl")).unwrap()).remove(0);
    assert!(std::fs::read_to_string(history.path("rows.csv")).unwrap().starts_with('\u{feff}'));
    let mut csv = csv::Reader::from_path(history.path("rows.csv")).unwrap();
    let row: BTreeMap<String, String> = csv.deserialize().next().unwrap().unwrap();

    assert_eq!(json["requestId"], FORMULA);
    assert_eq!([&row["requestId"], &row["purpose"]], ["'=1+1;'@SUM(A1),\"x\"", "'-2\\n\\u{1b}[2J"]);
    assert_eq!([&row["score"], &row["human"], &row["humanDecidedAt"]], ["false_allow", "refused", &at(2)]);
    let mut fields: Vec<_> = json.as_object().unwrap().keys().collect();
    fields.sort();
    assert_eq!(row.keys().collect::<Vec<_>>(), fields);
}

#[test]
fn the_summary_shows_control_characters_as_text() {
    let history = History::new(&[by("v1\u{1b}[2J", asked(1, ask("docs").again()))], &[]);
    let summary = history.run(&["--baseline", "exact-match", "--min-coverage", "0"]).ok().stdout;
    assert!(summary.contains("v1\\u{1b}[2J in place of") && !summary.contains('\u{1b}'), "{summary}");
}

#[test]
fn an_output_never_overwrites_an_input() {
    let history = awkward_history();
    assert_eq!(history.run(&["--rows", &history.path("./proposals.jsonl")]).status, 2);
    assert_eq!(history.rows(&[]), ["allowed false_allow"]);

    let file = history.file("policy.toml", "[adapters]");
    for mistake in [["--policy", &file], ["--matcher", "mistyped"]] {
        assert_eq!(history.run(&[&mistake[..], &["--html", &file]].concat()).status, 2);
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "[adapters]");
    }
}

#[test]
fn the_samples_are_what_their_generator_writes_and_show_every_common_verdict() {
    let fresh = History::new(&[], &[]);
    Ran::of(Command::new("python3").args([sample("generate.py"), fresh.path("")]), b"").ok();
    for name in ["requests.jsonl", "proposals.jsonl", "resolved.jsonl", "pending.jsonl"] {
        assert!(std::fs::read(fresh.path(name)).unwrap() == std::fs::read(sample(name)).unwrap(), "{name} is stale");
    }
    let (pending, resolved) = (sample("pending.jsonl"), sample("resolved.jsonl"));
    let ran = precedent(&["check", &pending, "--resolved", &resolved, "--now", "2026-09-01T09:00:00Z", "--json"]).ok();
    let verdicts: Vec<_> = ran.json().iter().map(gist).collect();
    assert_eq!(verdicts, ["allowed", "denied", "inadmissible wider_than_precedent", "held request_stale"]);
}
