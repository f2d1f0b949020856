//! The manual's examples that need Kafka. Each page gets topics of its own.

use serde_json::json;

use crate::support::cluster::{Cluster, DEAD_LETTERS, RESOLVED, VERDICTS};
use crate::support::instance::Instance;
use crate::support::manual::{Page, Shell, pages};
use crate::support::records::{Ask, ask, by, with};
use crate::support::wire::Registry;
use crate::support::{broker, project};

const PAGES_AT_ONCE: usize = 3;

#[test]
fn the_examples_that_need_kafka_run() {
    let pages: Vec<_> = pages().into_iter().filter(Page::needs_kafka).collect();
    assert!(pages.iter().any(|page| page.path == "docs/guides/wiring.md"));
    std::thread::scope(|scope| {
        for share in pages.chunks(pages.len().div_ceil(PAGES_AT_ONCE)) {
            scope.spawn(|| share.iter().for_each(follow));
        }
    });
}

fn follow(page: &Page) {
    let cluster = if page.runs("topics create") { Cluster::bare(&broker::shared()) } else { Cluster::new() };
    let mut shell = Shell::new();
    shell.bash.env("PRECEDENT_TOPIC_PREFIX", &cluster.prefix).env("PRECEDENT_GROUP", cluster.group());
    shell.bash.env("PRECEDENT_VERDICTS_TOPIC", VERDICTS);
    shell.files.text("precedent.toml", format!("brokers = {:?}\nauthority.trust = \"topic-acl\"", cluster.brokers));
    shell.stand_ins.extend([
        ("localhost:9092", cluster.brokers.clone()),
        ("target/host/bin/python", project("target/venv/bin/python").display().to_string()),
        ("examples/host.py", format!("examples/host.py --topic-prefix {}", cluster.prefix)),
        ("VERSION", "$(precedent explain proposal.json --config precedent.toml | awk 'END { print $NF }')".into()),
        ("--by human:on-call", "--by human:on-call --yes".into()),
        ("suspend agent:analyst", "suspend agent:ops-agent".into()),
    ]);
    let registry = page.runs("--registry-url").then(|| Registry::stub(json!({})));
    shell.stand_ins.extend(registry.as_ref().map(|registry| ("http://localhost:8081", registry.url.clone())));
    let _service = (!page.runs("precedent run")).then(|| deployment(&cluster, page, &mut shell));
    shell.follow(page);
}

/// A running service with two live grants, and whatever mishap the page goes on to mend.
fn deployment(cluster: &Cluster, page: &Page, shell: &mut Shell) -> Instance {
    let asks = [Ask { id: "read-reports".into(), ..ask("reports") }, ask("hr/payroll")];
    asks.iter().for_each(|ask| cluster.answer(&ask.approved()));
    cluster.propose_all(asks.iter().map(|ask| by("jaccard-v3", ask.again())));
    let service = cluster.start(&[]);
    let grant = cluster.wait_commands("grant.issue", 2).remove(0)["grant"].take();
    shell.files.text("grant.json", grant.to_string());
    shell.files.text("live-grants.jsonl", grant.to_string());
    shell.files.text("proposal.json", ask("invoices").again().to_string());
    shell.stand_ins.push(("grant-5f0c3b1e9a7d4c2b8e6f1a0d9c7b5e3f", grant["id"].as_str().unwrap().into()));

    if page.runs("dead-letters show") {
        cluster.propose(&with(asks[0].again(), "/score", 0.9));
        cluster.wait_for(DEAD_LETTERS, 1);
        let letter = cluster.records(DEAD_LETTERS).remove(0);
        shell.stand_ins.push((" 0:17", format!(" {}:{}", letter.partition, letter.offset)));
    }
    if page.runs("delete-unreadable") {
        let (partition, offset) = cluster.put(RESOLVED, None, Some("broken"), Some(b"{"));
        shell.stand_ins.push(("--partition 2 --offset 1041", format!("--partition {partition} --offset {offset}")));
    }
    service
}
