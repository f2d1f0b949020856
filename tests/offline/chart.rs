//! The Helm chart and its alert rules, checked by the tools that will read them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::chart::{config_file, documents, of_kind, template, tool};
use crate::support::{Ran, binary, project};

const VALUES: [&str; 6] = ["minimal", "scram", "mutual-tls", "everything", "review", "gate"];

fn render(values: &str, args: &[&str]) -> Vec<Value> {
    documents(&template(values, args).ok().stdout)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn selects(selector: &Value, pod: &Value) -> bool {
    selector.as_object().unwrap().iter().all(|(name, value)| pod["metadata"]["labels"][name] == *value)
}

/// The files that a printed config reads.
fn named_files(printed: &str) -> BTreeSet<String> {
    printed.split('"').filter(|text| text.starts_with("/etc/precedent/")).map(String::from).collect()
}

fn mounted_files(pod: &Value) -> BTreeSet<String> {
    let mut mounted = BTreeSet::new();
    for mount in items(&pod["containers"][0]["volumeMounts"]) {
        assert!(mount["subPath"].is_null(), "a subPath is never updated");
        for volume in items(&pod["volumes"]).filter(|volume| volume["name"] == mount["name"]) {
            let files = items(&volume["secret"]["items"]).chain(items(&volume["configMap"]["items"]));
            let folder = mount["mountPath"].as_str().unwrap();
            mounted.extend(files.map(|file| format!("{folder}/{}", file["path"].as_str().unwrap())));
        }
    }
    mounted
}

#[test]
fn it_lints_and_its_manifests_fit_the_kubernetes_schemas() {
    Ran::of(tool("helm").args(["lint", "--strict", "helm"]), b"").ok();
    let mut all = String::new();
    for values in VALUES {
        Ran::of(tool("helm").args(["lint", "--strict", "helm", "-f", &format!("helm/ci/{values}-values.yaml")]), b"")
            .ok();
        all += &template(values, &[]).ok().stdout;
    }
    let validate = |yaml: &str| {
        let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
        std::fs::write(&file, yaml).unwrap();
        Ran::of(tool("kubernetes-validate").arg("--strict").arg(file.path()), b"")
    };
    validate(&all).ok();
    assert_ne!(validate(&template("minimal", &[]).stdout.replace("readinessProbe", "readyProbe")).status, 0);
}

#[test]
fn the_binary_accepts_each_config_and_every_file_that_it_names_is_mounted() {
    for values in VALUES {
        let manifests = render(values, &[]);
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config_file(&manifests)).unwrap();
        let printed = Ran::of(binary().args(["config", "--config"]).arg(file.path()), b"").ok().stdout;

        let pod = &of_kind(&manifests, "StatefulSet")["spec"]["template"]["spec"];
        assert_eq!(named_files(&printed), mounted_files(pod), "{values}");
    }
}

#[test]
fn selectors_take_the_service_pods_and_no_others() {
    let manifests = render("everything", &[]);
    let spec = |kind: &str| {
        let mut of_the_service = manifests.iter().filter(|manifest| manifest["metadata"]["name"] != "precedent-match");
        &of_the_service.find(|manifest| manifest["kind"] == kind).unwrap()["spec"]
    };
    for selector in [
        &spec("StatefulSet")["selector"]["matchLabels"],
        &spec("PodDisruptionBudget")["selector"]["matchLabels"],
        &spec("Service")["selector"],
    ] {
        assert!(selects(selector, &spec("StatefulSet")["template"]));
        assert!(!selects(selector, &spec("Job")["template"]) && !selects(selector, of_kind(&manifests, "Pod")));
    }
    assert!(selects(&spec("ServiceMonitor")["selector"]["matchLabels"], of_kind(&manifests, "Service")));
}

#[test]
fn match_runs_apart_with_its_own_principal_and_arguments_that_the_binary_takes() {
    let enabled = ["--set", "match.enabled=true"];
    assert!(template("scram", &enabled).stderr.contains("a principal of its own"));
    let one_secret = "kafka.sasl.existingSecret=shared,match.overrides.kafka.sasl.existingSecret=shared";
    assert!(template("everything", &["--set", one_secret]).stderr.contains("a principal of its own"));
    let manifests = render("everything", &[]);
    let pod = &of_kind(&manifests, "Deployment")["spec"]["template"];
    assert!(!selects(&of_kind(&manifests, "StatefulSet")["spec"]["selector"]["matchLabels"], pod));
    let source = |name: &str, field: &str| {
        items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == name).unwrap().pointer(field).unwrap().clone()
    };
    assert_eq!(source("sasl", "/secret/secretName"), "match-oidc-client");
    let named = |name: Value| manifests.iter().find(|it| it["kind"] == "ConfigMap" && it["metadata"]["name"] == name);
    assert!(named(source("policy", "/configMap/name")).is_some());
    let config = &named(source("config", "/configMap/name")).unwrap()["data"]["precedent.toml"];
    assert!(config.as_str().unwrap().contains("precedent-match"), "{config}");
    let args = items(&pod["spec"]["containers"][0]["args"]).map(|arg| arg.as_str().unwrap());
    assert!(Ran::of(binary().args(args), b"").stderr.contains("no brokers are given"));
}

#[test]
fn the_cron_job_runs_a_command_that_the_binary_takes_and_is_no_service_pod() {
    let manifests = render("everything", &["--set", "verify.since=2026-01-01"]);
    let pod = &of_kind(&manifests, "CronJob")["spec"]["jobTemplate"]["spec"]["template"];
    assert!(!selects(&of_kind(&manifests, "Service")["spec"]["selector"], pod));
    let args = items(&pod["spec"]["containers"][0]["args"]).map(|arg| arg.as_str().unwrap());
    let folder = project("tests/data/formats/2/export");
    assert!(Ran::of(binary().args(args).arg("--from").arg(folder), b"").ok().stdout.ends_with("Passed.\n"));
}

#[test]
fn review_alone_has_its_secrets_and_is_reached_through_its_ingress() {
    let manifests = render("review", &[]);
    let named = |kind: &str, name: &Value| {
        manifests.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == *name).unwrap()
    };
    let (rule, pod) =
        (&of_kind(&manifests, "Ingress")["spec"]["rules"][0], &of_kind(&manifests, "Deployment")["spec"]["template"]);
    let name = &rule["http"]["paths"][0]["backend"]["service"]["name"];
    assert!(rule["host"] == "review.example.com" && selects(&named("Service", name)["spec"]["selector"], pod));
    assert!(!of_kind(&manifests, "StatefulSet").to_string().contains("precedent-review"));

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, named("ConfigMap", name)["data"]["precedent.toml"].as_str().unwrap()).unwrap();
    let printed = Ran::of(binary().args(["config", "--config"]).arg(file.path()), b"").ok().stdout;
    assert_eq!(named_files(&printed), mounted_files(&pod["spec"]));
    for setting in ["groups = [\"staff\"]", "oidc-ca/ca.crt", "webhook-ca/ca.crt", "remind_after = \"1h\""] {
        assert!(printed.contains(setting), "{setting}: {printed}");
    }
    assert!(selects(&named("PodDisruptionBudget", name)["spec"]["selector"]["matchLabels"], pod));
    assert_eq!(pod["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"], 5);

    assert!(template("review", &["--set", "review.oidc.issuer="]).stderr.contains("people must sign in"));
    assert!(template("scram", &["--set", "review.enabled=true"]).stderr.contains("a principal of its own"));
}

#[test]
fn the_gate_runs_apart_with_its_own_principal_and_is_scraped_under_the_name_that_its_alerts_use() {
    assert!(!template("everything", &[]).ok().stdout.contains("component: gate"));
    let manifests = render("gate", &["--set", "review.url=https://review.example.com"]);
    let named = |kind: &str| {
        manifests.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == "precedent-gate").unwrap()
    };
    let (service, pod) = (named("Service"), &named("Deployment")["spec"]["template"]);
    for selector in [
        &service["spec"]["selector"],
        &named("PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
        &named("NetworkPolicy")["spec"]["podSelector"]["matchLabels"],
    ] {
        assert!(selects(selector, pod) && !selects(selector, &of_kind(&manifests, "StatefulSet")["spec"]["template"]));
    }
    let monitor = &of_kind(&manifests, "ServiceMonitor")["spec"];
    assert!(selects(&monitor["selector"]["matchLabels"], service));
    assert_eq!(monitor["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    assert!(of_kind(&manifests, "PrometheusRule").to_string().contains(r#"job=\"precedent-gate\", namespace"#));

    let volume = |name: &str| items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == name).unwrap();
    assert_eq!(volume("sasl")["secret"]["secretName"], "precedent-gate");
    assert_eq!(volume("policy")["configMap"]["name"], "precedent-policy");
    let container = &pod["spec"]["containers"][0];
    let before_stop = container["lifecycle"]["preStop"]["sleep"]["seconds"].as_u64().unwrap();
    assert!(pod["spec"]["terminationGracePeriodSeconds"].as_u64().unwrap() > before_stop + 8);
    assert!(template("gate", &["--kube-version", "1.29.0"]).ok().stdout.contains("exec: {command: [sleep"));

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, named("ConfigMap")["data"]["precedent.toml"].as_str().unwrap()).unwrap();
    let printed = Ran::of(binary().args(["config", "--config"]).arg(file.path()), b"").ok().stdout;
    let listen = format!("0.0.0.0:{}", container["ports"][0]["containerPort"]);
    for setting in [&listen, "max_waiting = 50", "https://review.example.com", "http://precedent-gate.agents.svc"] {
        assert!(printed.contains(setting), "{setting}: {printed}");
    }

    for (change, cause) in [
        ("gate.overrides.kafka.sasl.existingSecret=precedent", "the service's may write grants"),
        ("gate.overrides.kafka.sasl.existingSecret=precedent-match", "a matcher may not read the orders"),
        ("gate.url=", "set gate.url"),
    ] {
        assert!(template("gate", &["--set", change]).stderr.contains(cause), "{change}");
    }
}

#[test]
fn a_new_config_restarts_the_pods_and_a_new_policy_does_not() {
    let pod = |change| of_kind(&render("everything", &["--set", change]), "StatefulSet")["spec"]["template"].clone();
    let before = pod("replicas=5");
    assert_ne!(pod("config.undo.max_deletions=3"), before);
    assert_eq!(pod("policy.text=# end"), before);
}

#[test]
fn values_that_could_not_work_are_refused_by_name() {
    for (change, cause) in [
        ("trust=", "set trust"),
        ("brokers=", "set brokers"),
        ("image.repository=", "set image.repository"),
        ("trust=signatures", "keys.existingSecret"),
        ("kafka.sasl.mechanism=PLAIN", "kafka.sasl.username"),
        ("replica=2", "replica"),
        ("config.instance=shared", "instance"),
        ("config.kafka.sasl.password=hunter2", "config.kafka.sasl.password would put a secret in a ConfigMap"),
        (r"config.kafka.ssl\.key\.pem=hunter2", "a secret in a ConfigMap"),
        ("config.wire.registry.token=hunter2", "a secret in a ConfigMap"),
    ] {
        let ran = template("minimal", &["--set", change]);
        assert!(ran.status != 0 && ran.stderr.contains(cause), "{change}: {ran:?}");
    }
}

#[test]
fn the_alerts_fire_when_they_should_and_each_has_a_runbook_entry() {
    Ran::of(tool("promtool").args(["test", "rules", "tests/data/alerts.yaml"]), b"").ok();
    let rules = of_kind(&render("everything", &[]), "PrometheusRule")["spec"].clone();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!(rules).to_string()).unwrap();
    Ran::of(tool("promtool").args(["check", "rules"]).arg(file.path()), b"").ok();

    let read = |path| std::fs::read_to_string(project(path)).unwrap();
    let (runbook, tested) = (read("docs/reference/operations.md"), read("tests/data/alerts.yaml"));
    for rule in rules["groups"][0]["rules"].as_array().unwrap() {
        let name = rule["alert"].as_str().unwrap();
        assert!(runbook.contains(&format!("\n### {name}\n")) && tested.contains(name), "{name}");
        assert!(rule["annotations"]["runbook_url"].as_str().unwrap().ends_with(&format!("#{}", name.to_lowercase())));
        assert!(rule["expr"].as_str().unwrap().contains(r#"namespace="agents""#), "{name} would see other releases");
    }
}
