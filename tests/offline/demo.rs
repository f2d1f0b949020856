//! `precedent demo`, on the embedded broker.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use crate::pages::Demo;
use crate::support::browser::Browser;
use crate::support::cluster::{REQUESTED, producer_config, send};
use crate::support::{Ran, binary, free_port, precedent};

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

#[test]
fn the_curl_command_that_it_prints_is_allowed_and_another_folder_waits_for_ann() {
    let [page, gate] = [(); 2].map(|()| free_port().to_string());
    let args = ["demo", "--serve", "--page-port", &page, "--gate-port", &gate];
    let mut demo = Demo(binary().args(args).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(demo.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let sign_in = lines.find(|line| line.starts_with("  http://")).unwrap();
    let curl = lines.find(|line| line.starts_with("  curl ")).unwrap();
    assert!(curl.contains(&format!("http://127.0.0.1:{gate}/v1/calls")), "{curl}");
    let run = |command: &str| {
        Ran::of(Command::new("sh").args(["-c", command]).env("no_proxy", "127.0.0.1"), b"").ok().json().remove(0)
    };
    let reply = run(&curl);
    assert_eq!(reply["outcome"], "allowed", "{reply}");

    let other = curl.replace("reports", "plans");
    let reply = run(&other);
    assert_eq!(reply["outcome"], "pending", "{reply}");
    let url = reply["url"].as_str().unwrap();
    assert!(url.starts_with(&format!("http://127.0.0.1:{page}/requests/")), "{url}");
    let browser = Browser::start();
    let ann = browser.person("ann");
    ann.open(sign_in.trim());
    ann.click("Runs the shop").sees("Inbox");
    ann.open(url);
    ann.click("Approve once").sees("Approved once by you");
    assert_eq!(run(&other)["outcome"], "allowed");
}

#[test]
fn a_port_that_is_taken_is_named_before_the_story_begins() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    for option in ["--page-port", "--gate-port"] {
        let ran = precedent(&["demo", "--serve", option, &taken.local_addr().unwrap().port().to_string()]);
        assert!(ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains(option), "{ran:?}");
    }
}
