//! The config file, `precedent config`, and what `doctor` finds without a cluster.

use crate::support::{Ran, binary, precedent, project};

fn with_file(bytes: impl AsRef<[u8]>, args: &[&str]) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Ran::of(binary().args(args).arg("--config").arg(file.path()), b"")
}

fn example() -> String {
    std::fs::read_to_string(project("config/precedent.toml")).unwrap()
}

#[test]
fn the_example_states_the_defaults() {
    let defaults = precedent(&["config"]).ok().stdout;
    assert_eq!(example().parse::<toml::Table>().unwrap(), defaults.parse::<toml::Table>().unwrap());
}

#[test]
fn flags_override_variables_and_variables_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "brokers = 'file'\ngroup = 'file'\ninstance = 'file'").unwrap();
    let mut command = binary();
    command.args(["config", "--instance", "flag"]).env("PRECEDENT_CONFIG", file.path());
    let printed = Ran::of(command.env("PRECEDENT_GROUP", "variable").env("PRECEDENT_INSTANCE", "variable"), b"").ok();
    assert!(printed.stdout.contains("brokers = \"file\"\ngroup = \"variable\"\ninstance = \"flag\""), "{printed:?}");
    assert_eq!(with_file(&printed.stdout, &["config"]).ok().stdout, printed.stdout);
}

#[test]
fn secrets_are_hidden() {
    let file = "[kafka]\nsasl.password = 'hunter2'\n[wire.registry]\ntoken = 'hunter2'";
    let printed = with_file(file, &["config", "-X", "ssl.key.password=hunter2"]).ok().stdout;
    assert_eq!((printed.matches("[hidden]").count(), printed.contains("hunter2")), (3, false), "{printed}");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved_or_says_why_not() {
    let clean = with_file(example(), &["config"]).ok().stdout;
    for saved in [format!("\u{feff}{}", example()), example().replace('\n', "\r\n"), example().trim_end().into()] {
        assert_eq!(with_file(saved, &["config"]).ok().stdout, clean);
    }
    for (bytes, cause) in [
        (&b"[undo]\nmax_deletion = 1"[..], ":2: unknown field `max_deletion`"),
        (b"group = ''", "the group's name is empty"),
        (b"version = 2", "this release reads version 1"),
        (b"\xff\xfeg\0", "UTF-8"),
    ] {
        let ran = with_file(bytes, &["config"]);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn doctor_reports_every_local_problem_at_once_each_with_a_fix() {
    let not_a_folder = project("Cargo.toml/state");
    let ran =
        precedent(&["doctor", "--json", "--policy", "absent.toml", "--state-dir", not_a_folder.to_str().unwrap()]);
    let findings = ran.json();
    let problems = findings.iter().filter(|finding| finding["status"] == "problem" && finding["fix"].is_string());
    assert_eq!(problems.map(|it| &it["check"]).collect::<Vec<_>>(), ["config", "trust", "policy", "state"]);
    assert_eq!(ran.status, 1);

    let ran = with_file("broker = 'x'", &["doctor"]);
    assert!(ran.status == 1 && ran.stdout.starts_with("problem  config"), "{ran:?}");
}

#[test]
fn doctor_names_a_variable_that_sets_nothing() {
    let mut command = binary();
    command.args(["doctor", "--json", "-X", "sasl.password.from_env=PRECEDENT_PASSWORD"]);
    for name in ["POLCY", "PASSWORD", "GROUP", "OPERATOR", "REGISTRY_TOKEN", "KAFKA_CLIENT_ID", "SERVICE_HOST"] {
        command.env(format!("PRECEDENT_{name}"), "value");
    }
    let findings = Ran::of(&mut command, b"").json();
    let unread = findings.iter().filter(|finding| finding["check"] == "config" && finding["status"] == "skipped");
    let expected = ["the variable PRECEDENT_POLCY sets nothing; is it misspelt?"];
    assert_eq!(unread.map(|finding| &finding["message"]).collect::<Vec<_>>(), expected);
}

#[test]
fn no_server_starts_with_a_misspelt_variable() {
    let servers = [&["run"][..], &["match", "--builtin", "exact"], &["gate"], &["review"]];
    for (server, variable) in servers.into_iter().zip(["PRECEDENT_POLCY", "PRECEDENT_POLICY_FILE"].repeat(2)) {
        let mut command = binary();
        command.args(server).args(["--brokers", "127.0.0.1:1", "--trust", "topic-acl"]).env(variable, "p");
        let ran = Ran::of(&mut command, b"");
        assert!(ran.status == 2 && ran.stderr.contains("rename it to PRECEDENT_POLICY"), "{ran:?}");
    }
}
