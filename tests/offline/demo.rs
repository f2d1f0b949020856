//! `precedent demo`, on the embedded broker.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::cluster::{REQUESTED, producer_config, send};
use crate::support::{binary, precedent};

#[test]
fn the_story_is_told_from_the_records_in_order() {
    let story = precedent(&["demo"]).ok().stdout;
    let published: Vec<_> = story.lines().filter(|line| line.contains('→')).collect();
    let expected = [
        "may read files:/reports/** (until ",
        "allowed for human:owner by exact-v1",
        "may read files:/handbook/leave/**",
        "(fuzzy match)",
        "denied",
        "inadmissible: wider_than_precedent",
        "answer_withdrawn",
        "inadmissible: precedent_unavailable",
        "matcher_revoked, by human:operator",
        "escalation.reopen: read-leave-rules",
        "held: matcher_revoked",
    ];
    assert_eq!(published.len(), expected.len(), "{story}");
    assert!(published.iter().zip(expected).all(|(line, expected)| line.contains(expected)), "{story}");
}

#[test]
fn serving_grants_the_bare_request_that_it_prints_when_another_producer_sends_it() {
    let mut demo = binary().args(["demo", "--serve"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);
    let hint = lines.find(|line| line.contains("kcat")).unwrap();
    let (sample, address) =
        (hint.split('\'').nth(1).unwrap(), hint.split("-b ").nth(1).unwrap().split(' ').next().unwrap());
    send(&producer_config(address).create().unwrap(), REQUESTED, None, None, Some(sample.as_bytes()));
    let decided = lines.find(|line| line.contains("escalation.audit")).unwrap();
    demo.kill().unwrap();
    demo.wait().unwrap();
    assert!(decided.contains("allowed") && decided.contains("by builtin-within-v1"), "{decided}");
}
