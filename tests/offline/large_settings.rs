//! A file of settings that would take gigabytes to parse is refused by name, under a cap on memory.

use std::process::Command;

use crate::support::Ran;
use crate::support::binary;
use crate::support::signing::Files;

/// `precedent check` on no records, with 2 GB of address space.
fn capped(files: &Files, args: &[&str]) -> Ran {
    let (mut command, empty) = (Command::new("sh"), files.text("empty.jsonl", ""));
    command.args(["-c", "ulimit -v 2000000; exec \"$@\"", "sh"]).arg(binary().get_program());
    Ran::of(command.args(["check", &empty, "--resolved", &empty]).args(args), b"")
}

fn of_15_megabytes(item: &str) -> String {
    item.repeat(15_000_000 / item.len())
}

#[test]
fn a_policy_or_a_config_with_too_many_parts_is_refused() {
    let files = Files::new();
    for item in ["1,", "{a=1},", "[],", "{a.a.a.a.a.a.a.a=1},"] {
        let file = files.text("huge.toml", format!("\nrisks = [{}]", of_15_megabytes(item)));
        for option in ["--policy", "--config"] {
            let ran = capped(&files, &[option, &file]);
            assert!(ran.status == 2 && ran.stderr.contains("huge.toml:2: the file is too large"), "{item} {ran:?}");
        }
    }
    let ran = capped(&files, &["--config", &files.text("long.toml", "#".repeat(16 << 20))]);
    assert!(ran.status == 2 && ran.stderr.contains("16 MiB or more"), "{ran:?}");
}

#[test]
fn a_policy_at_the_limit_on_tables_is_read() {
    let files = Files::new();
    let members: String = (0..249_990).map(|n| format!("{{ kind = \"human\", userId = \"u{n}\" }},\n")).collect();
    capped(&files, &["--policy", &files.text("staff.toml", format!("[roles.staff]\nmembers = [{members}]"))]).ok();
}

#[test]
fn a_huge_key_is_refused() {
    let files = Files::new();
    let keys = format!(r#"{{"keys": [{{"sub": "human:ann", "kty": "OKP", "more": [{}0]}}]}}"#, of_15_megabytes("[0],"));
    let ran = capped(&files, &["--trust", "signatures", "--keys", &files.text("keys.json", keys)]);
    assert!(ran.status == 2 && ran.stderr.contains("$.keys[0]: is too large"), "{ran:?}");
}
