//! The service as the chart sets it up, and as Prometheus sees it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::chart::{config_file, documents, template, tool};
use crate::support::cluster::{Cluster, DEAD_LETTERS, PROPOSALS, RESOLVED};
use crate::support::instance::Instance;
use crate::support::records::ask;
use crate::support::wire::Registry;
use crate::support::{Ran, binary, json_lines, project, wait_until};

fn metrics_named_in(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.starts_with("precedent_")).collect()
}

#[test]
fn on_the_charts_config_it_decides_logs_no_contents_and_exports_all_that_is_watched() {
    let cluster = Cluster::new();
    let values = format!("brokers={},group={},config.topics.verdicts=verdicts", cluster.brokers, cluster.group());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config_file(&documents(&template("minimal", &["--set", &values]).ok().stdout))).unwrap();
    let mut command = binary();
    command.args(["run", "--topic-prefix", &cluster.prefix]).env("PRECEDENT_CONFIG", file.path());
    let instance = Instance::spawn(command);
    instance.wait_ready();

    let salaries = ask("salaries");
    cluster.answer(&salaries.approved());
    assert_eq!(cluster.judge(&salaries.again()), "allowed");
    cluster.put(PROPOSALS, None, None, Some(br#"{"request": "salaries"}"#));
    cluster.wait_for(DEAD_LETTERS, 1);
    cluster.turn();
    wait_until("the reason to be counted", || instance.metric("verdict_reasons_total") > 0.0);

    assert!(json_lines(&instance.log()).iter().any(|line| line["message"] == "ready"));
    assert!(!instance.log().contains("salaries"), "{}", instance.log());
    assert_eq!(instance.get("/").0, 404);

    let metrics = instance.get("/metrics").1;
    Ran::of(tool("promtool").args(["check", "metrics"]), metrics.as_bytes()).ok();
    let matching = Instance::spawn(cluster.command(&["match", "--builtin", "exact"]));
    matching.wait_ready();
    let of_match = matching.get("/metrics").1;
    Ran::of(tool("promtool").args(["check", "metrics"]), of_match.as_bytes()).ok();
    let gate = Instance::spawn_as_is(cluster.command(&["gate", "--listen", "127.0.0.1:0"]));
    gate.wait_ready();
    let of_gate = gate.get("/metrics").1;
    Ran::of(tool("promtool").args(["check", "metrics"]), of_gate.as_bytes()).ok();
    let metrics = metrics + &of_match + &of_gate;
    let read = |path| std::fs::read_to_string(project(path)).unwrap();
    for path in ["helm/files/alerts.yaml", "helm/files/dashboard.json", "docs/reference/operations.md"] {
        let text = read(path);
        let named = metrics_named_in(&text);
        assert!(named.len() > 10, "{path}");
        assert_eq!(&named - &metrics_named_in(&metrics), BTreeSet::new(), "{path}");
    }
    let manual = read("docs/reference/operations.md");
    for name in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}`")), "{name} is not documented");
    }
    let stalls = metrics.lines().filter_map(|line| line.strip_prefix("precedent_stalled{reason=\"")?.split('"').next());
    let in_the_runbook: Vec<_> =
        stalls.map(|reason| (reason, manual.contains(&format!("\n| `{reason}` | ")))).collect();
    assert!(!in_the_runbook.is_empty() && in_the_runbook.iter().all(|(_, found)| *found), "{in_the_runbook:?}");
}

#[test]
fn the_fullest_log_holds_no_registry_credentials() {
    let (cluster, registry) = (Cluster::new(), Registry::stub(json!({})));
    registry.set_down(true);
    cluster.put(RESOLVED, None, Some("framed"), Some(b"\0\0\0\0\x01{}"));
    let mut command = cluster.command(&["run", "--registry-url", &registry.url]);
    // Long enough to show whole on one line of a hex dump.
    command.env("RUST_LOG", "trace").env("PRECEDENT_REGISTRY_TOKEN", "hunter2".repeat(10));
    let instance = Instance::spawn(command);
    instance.wait_for_log("503 Service Unavailable for /schemas/ids/1");
    let log = instance.log();
    assert!(log.contains("TRACE") && !log.contains("hunter2"), "{log}");
}

#[test]
fn the_clients_own_log_holds_no_hidden_property() {
    let cluster = Cluster::new();
    let secret = "sasl.oauthbearer.extensions=token=hunter2";
    let mut command = cluster.command(&["run", "-X", "debug=all", "-X", "security.protocol=plaintext", "-X", secret]);
    command.env("RUST_LOG", "debug");
    let instance = Instance::spawn(command);
    instance.wait_for_log("Sent MetadataRequest");
    assert!(!instance.log().contains("hunter2"));
}

#[test]
fn an_empty_log_filter_or_item_hides_nothing() {
    let cluster = Cluster::new();
    for filter in ["", "info,"] {
        let mut command = cluster.command(&["run"]);
        command.env("RUST_LOG", filter);
        Instance::spawn(command).wait_for_log("starting");
    }
}

#[test]
fn the_dashboards_queries_are_promql() {
    let dashboard = std::fs::read_to_string(project("helm/files/dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_str(&dashboard.replace("$__rate_interval", "5m")).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let rules: Vec<_> =
        targets.enumerate().map(|(n, target)| json!({"record": format!("q{n}"), "expr": target["expr"]})).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string()).unwrap();
    Ran::of(tool("promtool").args(["check", "rules"]).arg(file.path()), b"").ok();
}
