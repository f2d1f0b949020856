//! A person's own agents.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::cluster::CONTROL;
use crate::support::records::{ANN_AND_BO_APPROVE, ask, with};
use crate::support::review::Office;
use crate::support::signing::given_by;

fn listed(office: &Office) -> Vec<Value> {
    office.cluster.cli(&["agents", "list", "--json"]).ok().json()
}

#[test]
fn a_person_adds_and_removes_only_their_own_agents_and_sees_a_token_once() {
    let office = Office::new();
    let cluster = &office.cluster;
    cluster.cli(&["agents", "add", "bos-bot", "--owner", "human:bo"]).ok();
    cluster.cli(&["agents", "add", "platform", "--owner", "human:ann", "--platform"]).ok();
    let review = office.start(0, "[gate]\nurl = 'https://gate.example.com'", &[]);
    let ann = office.signed_in("ann");
    ann.click("My agents").sees("You have no agents.").fill("Its name", "laptop").click("Add this agent");
    ann.sees("PRECEDENT_GATE=https://gate.example.com");
    ann.sees("Gemini CLI");
    let settings = ann.evaluate("document.querySelector('details pre').textContent");
    let hook = "hook claude-code --gate https://gate.example.com --token-file ~/.config/precedent/laptop.token";
    assert!(settings.as_str().unwrap().contains(hook), "{settings}");
    let token = ann.evaluate("document.getElementById('token').textContent").as_str().unwrap().to_owned();
    assert_eq!(ann.url(), office.url("/agents"));
    let stored = cluster.read(CONTROL).pop().unwrap();
    assert_eq!(stored["tokenHash"], const_hex::encode(Sha256::digest(&token)));
    assert!(!ann.click("Done").sees("Added by you").text().contains(&token));

    // The form can choose nothing but the name.
    let cookie = ann.cookie();
    let more = [("name", "desk"), ("namespace", "shop"), ("purpose", "pay"), ("owner", "bo"), ("platform", "true")];
    assert_eq!(office.post(0, "/agents", &cookie, &more).0, 200);
    let desk = listed(&office).into_iter().find(|agent| agent["name"] == "desk").unwrap();
    let fixed = ["/namespaceId", "/purpose", "/owner/userId", "/isPlatform"].map(|at| desk.pointer(at).unwrap());
    assert_eq!(json!(fixed), json!(["default", "general", "ann", false]));

    for name in ["bos-bot", "platform"] {
        let path = format!("/agent?namespace=default&name={name}");
        assert_eq!((office.get(0, &path, &cookie).0, office.post(0, &path, &cookie, &[]).0), (404, 404));
    }
    assert_eq!(office.post(0, "/agents", "", &[("name", "nobodys")]).0, 403);
    ann.click("laptop").click("Remove this agent").sees("desk").stops_seeing("laptop");
    let names = Value::from_iter(listed(&office).iter().map(|agent| agent["name"].clone()));
    assert_eq!(names, json!(["bos-bot", "desk", "platform"]));
    assert!(!review.log().contains(&token));
}

#[test]
fn a_name_that_carries_anything_of_anothers_is_declined() {
    let office = Office::new();
    let cluster = &office.cluster;
    let to = |agent: &str, answer: Value| with(answer, "/key/requester/agentId", agent);
    cluster.answer(&to("bos-old-bot", ask("a").of("bo").approved()));
    cluster.answer(&to("approved-by-bo", given_by("bo", ask("b").approved())));
    cluster.answer(&to("anns-old-bot", ask("c").approved()));
    office.raise(&with(ask("d").of("bo").again(), "/request/requester/agentId", "asking-bo"));
    cluster.cli(&["agents", "add", "elsewhere", "--owner", "human:bo", "--namespace", "shop"]).ok();
    let _service = cluster.start(&[]);
    cluster.cli(&["suspend", "agent:stopped", "--in-advance", "--yes"]).ok();
    let policy = office.files.text("policy.toml", ANN_AND_BO_APPROVE);
    let _review = office.start(0, "operators = ['dee']", &["--policy", &policy]);
    let [ann, dee] = ["ann", "dee"].map(|name| office.signed_in(name).cookie());
    let add = |cookie: &str, name: &str| office.post(0, "/agents", cookie, &[("name", name)]);
    let is_declined = |name: &str, reason: &str| {
        let (status, page) = add(&ann, name);
        assert!(status == 409 && page.contains(reason), "{name}: {status} {page}");
    };

    is_declined("OPS-agent", "only an operator may add it");
    for name in ["Bos-Old-Bot", "approved-by-bo", "asking-bo", "ELSEWHERE", "stopped"] {
        is_declined(name, "That name is in use");
    }
    for name in ["", "two words", "\u{43e}ps-agent", "<b>", &"a".repeat(65)] {
        is_declined(name, "A name has 1 to 64 characters");
    }
    assert_eq!(listed(&office).len(), 1);

    assert_eq!((add(&ann, "anns-old-bot").0, add(&dee, "ops-agent").0), (200, 200));
    is_declined("Anns-Old-Bot", "You have an agent of that name");
    for n in 1..100 {
        let agent = json!({"version": "4", "type": "agent.add", "name": format!("bot-{n}"), "namespaceId": "default",
            "owner": {"kind": "human", "userId": "ann"}, "purpose": "general", "tokenHash": format!("{n:064}"),
            "by": {"kind": "human", "userId": "ann"}, "at": crate::support::records::now()});
        let key = format!(r#"agent/["default","bot-{n}"]"#);
        cluster.put(CONTROL, Some(0), Some(&key), Some(agent.to_string().as_bytes()));
    }
    is_declined("one-more", "You have 100 agents already");
}
