//! The limit on nesting is the stated one, wherever a request goes.

use serde_json::{Value, json};

use crate::support::history::{at, decided};
use crate::support::records::{ask, with};
use crate::support::signing::Files;
use crate::support::{check, gist, precedent};

/// `record` with metadata that makes it this many levels deep.
fn nested(levels: usize, record: Value) -> Value {
    with(record, "/metadata", (1..levels).fold(json!(0), |inner, _| json!({"a": inner})))
}

#[test]
fn a_request_of_128_levels_is_judged_in_its_proposal_and_a_deeper_one_is_refused() {
    let approval = ask("docs").approved();
    let proposal = |levels| with(ask("docs").again(), "/request", nested(levels, ask("docs").request()));
    let in_an_envelope = json!({"schema": null, "payload": proposal(128)});
    let verdicts = check(&[proposal(128), in_an_envelope, proposal(129)], &[approval], &[]);
    assert_eq!(verdicts.iter().map(gist).collect::<Vec<_>>(), ["allowed", "allowed", "invalid"]);
    assert_eq!(verdicts[2]["error"]["field"], "$.request.metadata");
    assert!(verdicts[2]["error"]["message"].to_string().contains("128 levels"), "{verdicts:?}");
}

#[test]
fn replay_proposes_for_the_deepest_request_and_names_a_deeper_one() {
    let files = Files::new();
    let answers = files.lines("answers.jsonl", &[decided(0, ask("docs").approved())]);
    let replay = |levels: &[usize]| {
        let request = |&levels: &usize| nested(levels, with(ask("docs").request(), "/requestedAt", at(levels as i64)));
        let requests = files.lines("requests.jsonl", &levels.iter().map(request).collect::<Vec<_>>());
        precedent(&["replay", "--requests", &requests, "--resolved", &answers, "--builtin", "exact", "--json"])
    };
    assert_eq!(replay(&[126, 127, 128]).ok().json()[0]["matchers"]["builtin-exact-v1"]["allowed"], 3);
    let ran = replay(&[128, 129]);
    let said = format!("{}{}", ran.stdout, ran.stderr);
    assert!(ran.status != 0 && said.contains("128 levels") && !said.contains("TMPDIR"), "{ran:?}");
}

#[test]
fn no_depth_hides_an_approval_in_an_event_that_announces_its_end() {
    let files = Files::new();
    let proposals = files.lines("proposals.jsonl", &[ask("docs").again()]);
    let event = json!({"specversion": "1.0", "type": "answer.deleted", "data": nested(128, ask("docs").approved())});
    let ran = precedent(&["check", &proposals, "--resolved", &files.lines("answers.jsonl", &[event])]);
    assert!(ran.status == 2 && ran.stderr.contains("not read as an approval"), "{ran:?}");
}
