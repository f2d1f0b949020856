//! `precedent agents`.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::cluster::{CONTROL, Cluster};

fn listed(cluster: &Cluster) -> Vec<Value> {
    cluster.cli(&["agents", "list", "--json"]).ok().json()
}

#[test]
fn an_agent_is_added_listed_and_removed_and_only_its_tokens_hash_is_stored() {
    let cluster = Cluster::new();
    assert!(cluster.cli(&["agents", "list"]).ok().stdout.contains("There are no agents"));
    let added = cluster.cli(&["agents", "add", "Bot", "--owner", "human:ann", "--by", "human:dee"]).ok();
    let token = added.stdout.strip_suffix('\n').unwrap();
    assert_eq!(const_hex::decode(token.strip_prefix("precedent_").unwrap()).unwrap().len(), 32);
    assert!(!added.stderr.contains(token) && added.stderr.contains("Bearer $PRECEDENT_TOKEN"), "{added:?}");
    let stored = cluster.read(CONTROL).remove(0);
    assert_eq!(stored["tokenHash"], const_hex::encode(Sha256::digest(token)));
    assert!(!stored.to_string().contains(token));

    let other = cluster.cli(&["agents", "add", "bot", "--platform", "--namespace", "shop", "--purpose", "sell"]).ok();
    assert_ne!(other.stdout, added.stdout);
    let agents = listed(&cluster);
    let person = |name| json!({"kind": "human", "userId": name});
    let expected = json!({"name": "Bot", "namespaceId": "default", "owner": person("ann"), "purpose": "general",
        "isPlatform": false, "by": person("dee"), "at": stored["at"]});
    assert_eq!(agents[0], expected);
    assert_eq!((&agents[1]["owner"], &agents[1]["isPlatform"]), (&Value::Null, &json!(true)));
    let table = cluster.cli(&["agents", "list"]).ok().stdout;
    assert!(table.lines().nth(2).unwrap().split_whitespace().take(5).eq(["shop", "bot", "-", "sell", "yes"]));

    cluster.cli(&["agents", "remove", "BOT"]).ok();
    assert_eq!(listed(&cluster), agents[1..]);
    let again = cluster.cli(&["agents", "add", "Bot", "--owner", "human:ann"]).ok();
    assert_ne!(again.stdout, added.stdout);
}

#[test]
fn settings_for_a_gate_on_plain_http_say_what_they_still_need() {
    let cluster = Cluster::new();
    let config = tempfile::NamedTempFile::new().unwrap();
    let mentions_plain_http = |agent: &str, url: &str| {
        std::fs::write(&config, format!("gate.url = '{url}'")).unwrap();
        let config = config.path().to_str().unwrap();
        let added = cluster.cli(&["agents", "add", agent, "--owner", "human:ann", "--config", config]).ok();
        assert!(added.stderr.contains(url), "{added:?}");
        added.stderr.contains("--plain-http")
    };
    assert!(mentions_plain_http("a", "http://gate.invalid"));
    assert!(!mentions_plain_http("b", "https://gate.invalid"));
    assert!(!mentions_plain_http("c", "http://localhost:8090"));
}

#[test]
fn a_command_that_changes_nothing_fails_and_prints_no_token() {
    let cluster = Cluster::new();
    cluster.cli(&["agents", "add", "bot", "--owner", "human:ann"]).ok();
    let fails = |args: &[&str], cause: &str| {
        let ran = cluster.cli(&[&["agents"], args].concat());
        assert!(ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains(cause), "{ran:?}");
    };
    fails(&["add", "BOT", "--owner", "human:bo"], "that name is taken");
    fails(&["add", "other"], "--owner");
    fails(&["add", "other", "--owner", "agent:Other"], "can't own itself");
    fails(&["remove", "bot", "--namespace", "shop"], "there is no agent:bot in the namespace shop");
    assert_eq!(cluster.read(CONTROL).len(), 1);

    cluster.put(CONTROL, Some(0), Some(r#"agent/["default","other"]"#), Some(b"{}"));
    fails(&["add", "other", "--owner", "human:bo"], "can't be read");
    // Ending access never waits for that.
    cluster.cli(&["agents", "remove", "bot"]).ok();
}
