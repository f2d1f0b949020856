//! The service as the chart sets it up, and as Prometheus sees it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::chart::{config_file, documents, template, tool};
use crate::support::cluster::{Cluster, DEAD_LETTERS, PROPOSALS};
use crate::support::instance::Instance;
use crate::support::records::ask;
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
    let read = |path| std::fs::read_to_string(project(path)).unwrap();
    for path in ["helm/files/alerts.yaml", "helm/files/dashboard.json", "docs/operations.md"] {
        let text = read(path);
        let named = metrics_named_in(&text);
        assert!(named.len() > 10, "{path}");
        assert_eq!(&named - &metrics_named_in(&metrics), BTreeSet::new(), "{path}");
    }
    let manual = read("docs/operations.md");
    for name in metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(&format!("`{name}`")), "{name} is not documented");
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
