//! `precedent check`, and what `run` refuses before it reaches Kafka.

use serde_json::json;

use crate::support::records::{ask, by, with};
use crate::support::{Ran, binary, gist, precedent, write_lines};

fn check_stdin(proposals: &str, args: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let approval = with(ask("docs").approved(), "/decidedAt", "2020-01-01T00:00:00Z");
    let answers = write_lines(&folder.path().join("answers.jsonl"), &[approval]);
    Ran::of(binary().args(["check", "-", "--resolved", &answers]).args(args), proposals.as_bytes())
}

#[test]
fn a_bad_line_is_named_and_the_next_is_judged() {
    let scored = with(ask("docs").again(), "/score", 0.9);
    let ran = check_stdin(&format!("{scored}\n\n{{\"request\":\n{}\n", ask("docs").again()), &["--json"]);
    let verdicts = ran.json();
    assert_eq!(
        (ran.status, verdicts.iter().map(gist).collect::<Vec<_>>()),
        (1, ["invalid", "invalid", "allowed"].map(String::from).into())
    );
    assert_eq!(json!([verdicts[0]["error"]["line"], verdicts[0]["error"]["field"]]), json!([1, "$.score"]));
    assert_eq!(verdicts[1]["error"]["line"], 3);
}

#[test]
fn the_table_gives_reasons_and_shows_control_characters_as_text() {
    let proposals = format!("{}\n{}\n", by("v1\u{1b}[2J", ask("docs").again()), ask("mail").allow(&ask("docs")));
    let table = check_stdin(&proposals, &[]).ok().stdout;
    for expected in
        ["v1\\u{1b}[2J", "exact match: read,write files:/docs/**", "wider_than_precedent", "1 allowed, 1 inadmissible"]
    {
        assert!(table.contains(expected), "{expected:?} is not in:\n{table}");
    }
}

#[test]
fn an_unreadable_answer_stops_the_check_since_it_may_be_a_refusal() {
    let folder = tempfile::tempdir().unwrap();
    let answers = [ask("docs").approved(), with(ask("docs").refused(), "/decidedAt", "2026-10-03T12:00:00")];
    let answers = write_lines(&folder.path().join("answers.jsonl"), &answers);
    let ran =
        Ran::of(binary().args(["check", "-", "--resolved", &answers]), ask("docs").again().to_string().as_bytes());
    assert_eq!((ran.status, &*ran.stdout), (2, ""));
    assert!(ran.stderr.contains("answers.jsonl:2: $.decidedAt: needs a time and a UTC offset"), "{}", ran.stderr);
}

#[test]
fn run_does_not_start_until_told_why_answers_can_be_believed() {
    let ran = precedent(&["run", "--brokers", "127.0.0.1:1"]);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("--trust topic-acl"), "{}", ran.stderr);
}
