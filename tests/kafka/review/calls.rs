//! Calls at the gate, as their owner sees and answers them.

use precedent::tools::{self, Mapping, NoDisk};
use serde_json::{Value, json};

use crate::support::cluster::RESOLVED;
use crate::support::gate::{Client, Deciders, Gate, add_agent, reads};
use crate::support::records::{ask, with};
use crate::support::review::Office;
use crate::support::wait_until;

/// The call that a hook makes for a command in `/work`.
fn shell(command: &str) -> Value {
    let input = json!({"tool_name": "Bash", "tool_input": {"command": command}, "cwd": "/work"}).to_string();
    json!(Mapping::default().hook_call(tools::Client::ClaudeCode, input.as_bytes(), &NoDisk).unwrap())
}

#[test]
fn a_waiting_call_comes_first_reads_as_a_command_and_is_answered_whole() {
    let office = Office::new();
    let (cluster, token) = (&office.cluster, add_agent(&office.cluster, "ops-agent"));
    let (_processes, gate) = ((Deciders::start(cluster, &[]), office.start(0, "", &[])), Gate::start(cluster, &[]));
    let (agent, ann) = (gate.client(&token), office.signed_in("ann"));
    let waiting = |agent: &Client, call: Value, answer: &dyn Fn()| {
        std::thread::scope(|scope| {
            let reply = scope.spawn(|| agent.call(&with(call, "/wait", 120)));
            answer();
            reply.join().unwrap()
        })
    };

    // It is asked first with no wait, and another request comes after it.
    let status = shell("git status --short | wc -l");
    assert_eq!(agent.outcome(&status), "pending");
    office.raise(&ask("later").again());
    ann.sees("2 requests").sees("run git status --short in /work");
    // Headless Chromium shows no notification, so this stands in for one.
    ann.evaluate(
        "window.Notification = class { static permission = 'granted'; static requestPermission() {} \
         constructor(text) { document.querySelector('h1').append(` ${text}`) } }; document.getElementById('notify').click()",
    );
    let reply = waiting(&agent, status, &|| {
        ann.sees("An agent is waiting for your answer").sees("Waiting now").inspect("inbox-call").click("asks to");
        ann.sees("asks for 3 things in one call").sees("waiting for your answer right now").inspect("call");
        ann.click("Approve and remember").choose("run git status with any further arguments");
        wait_until("the preview to follow", || ann.text().matches("run git status with any further").count() == 2);
        ann.inspect("call-remember");
        ann.click("Approve and remember").sees("You have answered 3 requests.");
    });
    assert_eq!(reply["outcome"], "allowed");
    assert_eq!([agent.outcome(&shell("git status -b")), agent.outcome(&shell("git status --short"))], ["allowed"; 2]);

    // Only the part that is ticked is remembered, and that in every folder and with further arguments.
    let reply = waiting(&agent, shell("make clean && git push"), &|| {
        ann.click("Inbox")
            .sees("run git push")
            .sees("run make clean")
            .click("Waiting now")
            .sees("2 things in one call");
        ann.click("Refuse").fill("A note", "Never push.").click("Refuse them").sees("Nothing is remembered");
        ann.choose("run git push with any further arguments").sees("From now on, ops-agent may not");
        ann.sees("The same flags in another order").inspect("call-refuse").click("Refuse").sees("Refused");
    });
    assert!(reply["outcome"] == "denied" && reply["reason"].as_str().unwrap().ends_with("Never push."), "{reply}");
    ann.click("Inbox").sees("1 request");
    assert_eq!([agent.outcome(&shell("git push --force")), agent.outcome(&shell("make clean"))], ["denied", "pending"]);

    let reply = waiting(&agent, shell("make clean"), &|| {
        ann.click("Waiting now")
            .click("Refuse")
            .click("Refuse more, or only this time")
            .choose("say no only this time");
        ann.sees("Nothing is remembered").click("Refuse").sees("Refused once by you");
    });
    assert!(reply["reason"].as_str().unwrap().starts_with("The owner has refused"), "{reply}");

    // An approved command could read a file that is refused.
    assert_eq!(agent.outcome(&reads(&["work/.env"])), "pending");
    ann.click("Inbox").click("files/work/.env").click("Refuse").click("Refuse more, or only this time");
    ann.sees("A command that you have approved may still reach it").click("Withdraw…").sees("Withdraw this answer?");
}

#[test]
fn calls_that_share_a_part_are_each_a_row_and_a_no_to_one_leaves_the_others() {
    let office = Office::new();
    let (cluster, token) = (&office.cluster, add_agent(&office.cluster, "ops-agent"));
    let gate = Gate::start(cluster, &["--review-url", &office.sites[0]]);
    let _processes = (Deciders::start(cluster, &[]), office.start(0, "", &[]));
    let (agent, ann) = (gate.client(&token), office.signed_in("ann"));
    let link = |paths: &[&str]| agent.call(&reads(paths))["url"].as_str().unwrap().to_owned();
    let parts = || ann.evaluate("[...document.querySelectorAll('.parts .deeds')].map((it) => it.innerText).join()");
    let [dismissed, _, whole] = [&["both", "z", "a"][..], &["y", "both"], &["both"]].map(link);
    ann.sees("3 requests").sees("read files/both; read files/z; read files/a").sees("read files/y; read files/both");

    ann.open(&whole);
    ann.click("Refuse").click("Refuse this request").sees("This also denies 2 other waiting calls");
    ann.open(&dismissed);
    assert_eq!(parts(), "read files/both,read files/z,read files/a");
    ann.click("Refuse").click("Refuse them").sees("What other waiting calls need too stays open");
    ann.click("Refuse").sees("You have answered 2 requests.").click("Inbox").sees("2 requests");

    // Asked again at once, it is one row again. A no to its shared part ends it, and leaves none of it behind.
    let again = link(&["both", "z", "a"]);
    ann.sees("3 requests").sees("read files/both; read files/z; read files/a").open(&again);
    ann.sees("Several waiting calls need the same part").click("Look at this one alone").click("Refuse");
    ann.click("Refuse this request")
        .sees("This also denies 2 other waiting calls")
        .click("Refuse")
        .sees("Refused once");
    ann.click("Inbox").sees("Nothing needs you here.");

    let approved = link(&["y", "both"]);
    ann.sees("read files/y; read files/both").open(&approved);
    assert_eq!(parts(), "read files/y,read files/both");
    ann.click("Approve once").sees("You have answered 2 requests.");
    assert_eq!(agent.outcome(&reads(&["y", "both"])), "allowed");
    ann.click("Inbox").sees("Nothing needs you here.");

    // Its other part is covered, so a no to this one is not remembered unless they say so.
    cluster.answer(&ask("docs").approved());
    let rest = link(&["docs/a", "c"]);
    ann.sees("read files/c").open(&rest);
    ann.sees("Not shown: 1 other part").click("Refuse").click("Refuse this request").sees("Nothing is remembered");

    // No approval would get this one past the gate any more.
    let overtaken = link(&["keys/a"]);
    cluster.answer(&ask("keys").refused());
    ann.click("My answers").sees("may not read and write files/keys").open(&overtaken);
    assert!(!ann.sees("This has been refused since it was asked").can_use("Approve once"));
}

#[test]
fn an_agents_page_says_what_it_did_refuses_one_thing_and_stops_it_in_three_clicks() {
    let office = Office::new();
    let (cluster, token) = (&office.cluster, add_agent(&office.cluster, "ops-agent"));
    let (_processes, gate) = ((Deciders::start(cluster, &[]), office.start(0, "", &[])), Gate::start(cluster, &[]));
    let (agent, ann) = (gate.client(&token), office.signed_in("ann"));
    let other = with(ask("other").approved(), "/key/requester/agentId", "other-agent");
    [ask("docs").approved(), ask("mail").approved(), ask("keys").refused(), other]
        .iter()
        .for_each(|it| cluster.answer(it));
    let outcomes = |paths: &[&str]| Vec::from_iter(paths.iter().map(|path| agent.outcome(&reads(&[path]))));
    assert_eq!(outcomes(&["mail/a", "docs/a", "docs/b", "site"]), ["allowed", "allowed", "allowed", "pending"]);

    ann.click("My agents").sees("other-agent").click("ops-agent").sees("ops-agent may read and write files/mail");
    wait_until("its calls to be shown", || ann.text().matches("Allowed").count() == 3);
    ann.inspect("agent-busy").click("Refuse this from now on…").sees("read files/docs/b").sees("No live grant ends");
    ann.inspect("refuse-from-now").click("Refuse it from now on").sees("It is refused from now on.");
    assert_eq!(outcomes(&["docs/b", "docs/a"]), ["denied", "allowed"]);
    ann.sees("The owner has refused to let you").click("In my name").sees("A call used it");
    ann.click("Live now").sees("Nothing to show here.");
    // A grant from a host's request is never spent.
    assert_eq!(cluster.judge(&ask("mail").again()), "allowed");

    let clicks = ann.click("Inbox").clicks_for(|| {
        ann.click("My agents").click("Stop…").sees("1 live grant will end").sees("2 approvals will be withdrawn");
        ann.sees("1 waiting request").inspect("stop").click("Stop this agent").sees("The agent is stopped.");
    });
    assert_eq!(clicks, 3);
    assert_eq!(agent.try_call(&reads(&["docs/a"])).unwrap().0, 401);
    cluster.wait_commands("grant.revoke", 5);
    ann.click("Inbox").sees("Nothing needs you here.");
    let again = gate.client(&add_agent(cluster, "ops-agent"));
    assert_eq!([again.outcome(&reads(&["docs/a"])), again.outcome(&reads(&["keys"]))], ["pending", "denied"]);
    assert_eq!(cluster.read(RESOLVED).iter().filter(|it| it["requestId"] == "other").count(), 1);
}

#[test]
fn a_url_reads_as_a_url_and_an_amount_as_an_amount_with_its_steps_to_allow() {
    let office = Office::new();
    let (_review, ann) = (office.start(0, "", &[]), office.signed_in("ann"));
    let steps = "version = 1\n[servers.shop.tools.refund]\narguments = [{name = 'amount', steps = [50, 500]}]";
    let mapping = Mapping::from_toml(steps).unwrap();
    let fetch = json!({"tool_name": "WebFetch", "tool_input": {"url": "https://example.com/a/b"}, "cwd": "/work"});
    let fetch = mapping.hook_call(tools::Client::ClaudeCode, fetch.to_string().as_bytes(), &NoDisk);
    for (id, asks, asked, wider) in [
        ("url", fetch, "fetch https://example.com/a/b", "fetch example.com and everything under it"),
        (
            "refund",
            mapping.mcp_call("shop", "refund", r#"{"amount": 42}"#, &NoDisk),
            "with amount 42",
            "amount up to 50,",
        ),
    ] {
        ann.open(&office.url(&office.raise(&with(
            ask(id).again(),
            "/request/capabilities",
            json!(asks.unwrap().questions),
        ))));
        ann.sees(asked).click("Approve and remember").choose(wider);
        wait_until("the preview to follow", || ann.text().matches(wider).count() == 2);
        ann.click("Approve and remember").sees("It is remembered that").sees(wider);
    }
}
