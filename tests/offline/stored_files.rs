//! The files that users keep, as each format stored them. A release that can't read one breaks their upgrade.

use std::collections::BTreeMap;

use crate::support::{Ran, binary, gist, project};

fn in_format_1(args: &str) -> Ran {
    Ran::of(binary().args(args.split(' ')).current_dir(project("tests/data/formats/1")), b"")
}

/// Each setting by its dotted name, however the file nests or quotes it.
fn settings(name: &str, value: &toml::Value) -> BTreeMap<String, String> {
    match value.as_table() {
        Some(table) => table.iter().flat_map(|(key, value)| settings(&format!("{name}.{key}"), value)).collect(),
        None => [(name.to_owned(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))].into(),
    }
}

#[test]
fn a_config_keeps_every_setting() {
    let parse = |text: &str| settings("", &toml::Value::Table(text.parse().unwrap()));
    let stored = parse(&std::fs::read_to_string(project("tests/data/formats/1/precedent.toml")).unwrap());
    let mut read = parse(&in_format_1("config --config precedent.toml").ok().stdout);
    read.retain(|name, _| stored.contains_key(name));
    assert_eq!(read, stored);
}

#[test]
fn a_policy_and_an_export_open_whole() {
    let ran = in_format_1(
        "check export/proposals.jsonl --resolved export/resolved.jsonl --policy policy.toml \
         --now 2026-10-03T12:00:00Z --json",
    );
    let verdicts = ran.json();
    let expected = [
        // Its approval has `maxUses`, and this policy has no `[reuse]`.
        "held approval_counted",
        "denied",
        // Its answer was deleted.
        "inadmissible precedent_unavailable",
        "held approval_counted approver_not_authorized risk_over_limit",
        "held approval_counted evidence_unreadable",
        "invalid",
    ];
    assert_eq!(verdicts.iter().map(gist).collect::<Vec<_>>(), expected, "{ran:#?}");
    // Audit events name the policy by this.
    assert_eq!(
        verdicts[1]["audit"]["metadata"]["policyDigest"],
        "198c792f415edba60480f00427c2c4ff3fde2a6536c63b5de7f4390fd2b5b848"
    );
}
