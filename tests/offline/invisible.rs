//! A character that can't be seen reaches the terminal as an escape.

use crate::support::history::{History, asked, decided};
use crate::support::records::{ask, by, with};
use crate::support::signing::Files;
use crate::support::{precedent, project};

#[test]
fn explain_shows_a_zero_width_space_in_the_question() {
    let file = |name: &str| project("tests/data/reports/terminal-invisible").join(name).display().to_string();
    let (proposals, answers) = (file("proposals.jsonl"), file("answers.jsonl"));
    let shown =
        precedent(&["explain", &proposals, "--resolved", &answers, "--now", "2026-10-03T12:00:00Z"]).ok().stdout;
    assert!(shown.contains("write files:/re\\u{200b}ports/**?") && !shown.contains('\u{200b}'), "{shown}");
}

#[test]
fn tables_summaries_and_errors_escape_what_is_invisible_and_keep_what_is_not() {
    for hidden in ['\u{200b}', '\u{ad}', '\u{a0}', '\u{2028}', '\u{202e}', '\u{2800}', '\u{3164}', '\u{e0041}'] {
        let (name, files) = (format!("é{hidden}語"), Files::new());
        let proposal = by(&name, asked(1, ask("docs").again()));
        let history = History::new(std::slice::from_ref(&proposal), &[decided(0, ask("docs").approved())]);
        let (proposals, answers) = (history.path("proposals.jsonl"), history.path("answers.jsonl"));
        let unreadable = files.lines("bad.jsonl", &[with(ask("docs").refused(), "/outcome", &*name)]);
        for ran in [
            precedent(&["check", &proposals, "--resolved", &answers]),
            precedent(&["check", &proposals, "--resolved", &unreadable]),
            history.run(&[]),
        ] {
            let shown = format!("{}{}", ran.stdout, ran.stderr);
            assert!(shown.contains(&format!("é{}語", hidden.escape_unicode())) && !shown.contains(hidden), "{shown}");
        }
    }
}
