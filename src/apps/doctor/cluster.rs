//! The checks of Kafka and the schema registry.

use precedent::engine::Layout;
use uuid::Uuid;

use super::report::GRANT_READ;
use super::state::{check_answers, check_ledger};
use super::{Depth, Report};
use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::kafka::{Connection, LEAST_PUBLISHED_BYTES, Probe, Publisher, Topic, TopicInfo, risky_settings};
use crate::infra::record::Record;
use crate::infra::store::{check_control_readable, read_control};

/// Returns whether the registry answered.
pub(super) fn check_registry(codec: &Codec, report: &mut Report) -> bool {
    // Reading a record that names an unused schema asks the registry as the service does, and changes nothing.
    let framed = [&[0][..], &i32::MAX.to_be_bytes(), b"{}"].concat();
    let asked = codec.json(&Record::new("", Some(framed))).map(drop);
    let fix = "Check --registry-url, and the credentials and ca_file in [wire.registry].";
    report.passed("registry", asked, fix).map(|()| report.ok("registry", "it answers to these credentials")).is_some()
}

pub(super) fn check(
    config: &Config,
    connection: &Connection,
    codec: Option<&Codec>,
    depth: Depth,
    report: &mut Report,
) {
    let Some(topics) = check_topics(config, connection, report) else {
        return report.skipped("topics", "Kafka can't be reached");
    };
    check_transactions(config, connection, report);
    let find = |wanted| topics.iter().find(|(topic, _)| *topic == wanted).map(|(_, info)| info);

    match (find(Topic::Control), find(Topic::Proposals), find(Topic::Ledger)) {
        (Some(control), Some(proposals), Some(ledger)) => {
            check_control(connection, control, [proposals, ledger], report)
        }
        _ => report.skipped("control", "a topic that it needs is missing"),
    }
    match (depth, find(Topic::Resolved), codec) {
        (Depth::Quick, ..) => report.skipped("answers", "--quick"),
        (_, None, _) => report.skipped("answers", "their topic is missing"),
        (_, _, None) => report.skipped("answers", "the encodings or the registry must be mended first"),
        (_, Some(resolved), Some(codec)) => check_answers(connection, resolved, codec, report),
    }
    match (depth, find(Topic::Ledger)) {
        (Depth::Quick, _) => report.skipped("ledger", "--quick"),
        (_, None) => report.skipped("ledger", "its topic is missing"),
        (_, Some(_)) => check_ledger(config, report),
    }
}

/// The topics that exist, or `None` if Kafka does not answer.
fn check_topics(config: &Config, connection: &Connection, report: &mut Report) -> Option<Vec<(Topic, TopicInfo)>> {
    let probe = report.passed("kafka", Probe::new(connection), super::local::MEND_CONFIG)?;
    let mut described = Vec::new();
    for (topic, name) in config.topics.all() {
        match probe.describe([name]) {
            Err(fault @ Fault::Wait(Stall::Broker, _)) => {
                let fix = "Check --brokers and the brokers' advertised addresses, then security.protocol, the CA and \
                           the credentials in [kafka]. docs/reference/security.md has an example of each.";
                report.problem("kafka", fault, fix);
                return None;
            }
            result => described.push((topic, result)),
        }
    }
    report.ok("kafka", format!("{} answers to these credentials", connection.brokers()));

    let mut found = Vec::new();
    for (topic, result) in described {
        // The service's principal need not be allowed to see it.
        if topic.is_optional() && result.as_ref().map_or(true, |[info]| probe.settings(&info.name).is_err()) {
            let name = config.topics.name(topic).unwrap_or_default();
            let user = if topic == Topic::Requested { "match" } else { "gate" };
            report.skipped("topics", &format!("{name} is missing or hidden; only `precedent {user}` needs it"));
            continue;
        }
        let fix = "Run `precedent topics create`, or give this principal DescribeConfigs on the topic.";
        let Some([info]) = report.passed("topics", result, fix) else { continue };
        if let Some(settings) = report.passed("topics", probe.settings(&info.name), fix) {
            let mut risks = risky_settings(topic, &info.name, &settings);
            let limit = settings.max_message_bytes();
            if limit < LEAST_PUBLISHED_BYTES && !matches!(topic, Topic::Requested | Topic::Resolved | Topic::Control) {
                risks.push(format!(
                    "{} has max.message.bytes={limit}: the service will stop. Set it to {LEAST_PUBLISHED_BYTES} or more.",
                    info.name
                ));
            }
            if risks.is_empty() {
                report.ok("topics", format!("{} (partitions: {})", info.name, info.partitions));
            }
            for risk in risks {
                let fix = format!(
                    "kafka-configs.sh --bootstrap-server {} --alter --topic {} --add-config SETTING=VALUE",
                    connection.brokers(),
                    info.name
                );
                report.problem("topics", risk, &fix);
            }
        }
        found.push((topic, info));
    }
    Some(found)
}

fn check_transactions(config: &Config, connection: &Connection, report: &mut Report) {
    // Using an instance's id would abort its transaction.
    let id = format!("{}-doctor-{}", config.group, Uuid::new_v4());
    let fix = format!(
        "Give this principal Write on the transactional ids that start with {}-. With fewer than three brokers, \
         lower their transaction.state.log.replication.factor and transaction.state.log.min.isr.",
        config.group
    );
    let started = Publisher::start(connection, &config.topics, &id, LEAST_PUBLISHED_BYTES);
    if report.passed("transactions", started, &fix).is_some() {
        report.ok("transactions", "this principal can start them");
    }
}

fn check_control(connection: &Connection, topic: &TopicInfo, laid_out: [&TopicInfo; 2], report: &mut Report) {
    let Some(control) = report.passed("control", read_control(connection, &topic.name), GRANT_READ) else { return };
    let fix = "Nothing is decided until then. See that only the service and its operators may write the topic.";
    if report.passed("control", check_control_readable(&control), fix).is_some() {
        report.ok("control", format!("matchers switched off: {}", control.orders().switched_off.len()));
    }
    if control.layout().is_some_and(Layout::needs_migration) {
        let fix = "Stop the earlier release's instances, and run `precedent topics migrate`.";
        report.problem("layout", "the ledger may hold decisions in format 1, so no instance will use it", fix);
    }
    let Some(&Layout { partitions: layout, ledger_topic_id, ref group, .. }) = control.layout() else {
        return report.ok("layout", "the first instance to run will record it");
    };
    if group != connection.group() {
        let fix =
            format!("Use that --group, or stop it and run `precedent topics change-group {}`.", connection.group());
        report.problem("layout", format!("these topics belong to the group {group}"), &fix);
    }
    if !ledger_topic_id.is_nil() && laid_out.iter().all(|topic| topic.id != ledger_topic_id) {
        let fix = "If it is a whole copy, or their loss is acceptable, write a tombstone for the control key `layout`.";
        report.problem("layout", "the ledger is not the topic that earlier decisions were written to", fix);
    }
    let short: Vec<_> = laid_out.into_iter().filter(|topic| topic.partitions < layout).collect();
    if short.is_empty() {
        report.ok("layout", format!("the ledger is laid out over {layout} partitions"));
    }
    for TopicInfo { name, partitions, .. } in short {
        let brokers = connection.brokers();
        report.problem(
            "layout",
            format!("{name} has {partitions} partitions, and the ledger is laid out over {layout}"),
            &format!("kafka-topics.sh --bootstrap-server {brokers} --alter --topic {name} --partitions {layout}"),
        );
    }
}
