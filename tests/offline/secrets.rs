//! Kafka properties, the registry's credentials, and that no secret is ever shown.

use serde_json::json;

use crate::support::wire::{Certificates, Registry};
use crate::support::{Ran, binary};

const SECRET: &str = "hunter2";

#[track_caller]
fn assert_refused(ran: &Ran, cause: &str) {
    assert!(ran.status == 2 && ran.stderr.contains(cause) && !ran.stderr.contains(SECRET), "{cause}: {ran:#?}");
}

#[test]
fn a_setting_that_cannot_be_used_is_refused_by_name_and_without_its_secret() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let secured = "kafka.security.protocol = 'SASL_SSL'\nkafka";
    for (config, args, cause) in [
        ("", &["-X", "isolation.level=read_uncommitted"][..], "isolation.level can't be set"),
        ("", &["-X", "topic.acks=1"], "topic.acks can't be set"),
        ("", &["-X", "transactional.id.from_env=HOME"], "transactional.id can't be set"),
        ("kafka.enable.idempotence = false", &[], "enable.idempotence can't be set"),
        ("", &["-X", "linger.ms=soon"], "linger.ms: Invalid value"),
        ("", &["-X", SECRET], "-X takes NAME=VALUE"),
        ("", &["-X", "sasl.password=hunter2"], "no effect until security.protocol"),
        (&format!("{secured}.sasl.pasword = 'hunter2'"), &[], "No such configuration property"),
        (&format!("{secured}.sasl.password = hunter2"), &[], ":2: "),
        (&format!("{secured}.sasl.password.from_file = '/no/such/file'"), &[], "can't read /no/such/file"),
        (&format!("{secured}.sasl.password.from_env = 'NO_SUCH_VARIABLE'"), &[], "NO_SUCH_VARIABLE is not set"),
        ("wire.registry.password = ['hunter2']", &[], "expected { from_file"),
        ("wire.registry.url = 'https://ann:hunter2@127.0.0.1:1'", &[], "may not hold credentials"),
        ("", &["--registry-url", "https://ann:hunter2@127.0.0.1:1"], "may not hold credentials"),
    ] {
        std::fs::write(file.path(), config).unwrap();
        let mut command = binary();
        command.args(["topics", "create", "--brokers", "127.0.0.1:1", "--config"]).arg(file.path()).args(args);
        assert_refused(&Ran::of(&mut command, b""), cause);
    }
}

#[test]
fn the_registry_is_reached_over_mutual_tls_with_a_password_or_a_token() {
    let (ours, others) = (Certificates::new(), Certificates::new());
    // The first is ann:hunter2.
    let authorizations = ["Basic YW5uOmh1bnRlcjI=", "Bearer hunter2"];
    let incompatible = ["escalation.audit-value"];
    let registry = Registry::stub(
        json!({"certificates": ours.folder(), "authorizations": authorizations, "incompatible": incompatible}),
    );
    let register = |ca: &Certificates, credentials: &str, encoding: &str| {
        let config = format!(
            "[wire.registry]\nca_file = {:?}\ncertificate_file = {:?}\nkey_file = {:?}\n{credentials}",
            ca.path("ca.crt"),
            ours.path("user.crt"),
            ours.path("user.key")
        );
        let mut command = binary();
        command.args(["schemas", "register", "--registry-url", &registry.url, "--encoding", encoding, "--config"]);
        Ran::of(command.arg(ours.write("precedent.toml", &config)).env("TOKEN", SECRET), b"")
    };
    let basic = format!("username = 'ann'\npassword.from_file = {:?}", ours.write("password", "hunter2\r\n"));
    let first = register(&ours, &basic, "commands=avro,resolved=json-schema").ok().stdout;
    let words: Vec<_> = first.split_whitespace().skip(3).collect();
    assert_eq!(words, ["grant.commands-value", "avro", "1", "escalation.resolved-value", "json-schema", "2"]);
    assert_eq!(register(&ours, "token.from_env = 'TOKEN'", "commands=avro,resolved=json-schema").ok().stdout, first);

    assert_refused(&register(&others, &basic, "avro"), "certificate verify failed");
    assert_refused(&register(&ours, "username = 'bob'\npassword = 'hunter2'", "avro"), "401 Unauthorized");
    assert_refused(&register(&ours, &basic, "avro"), "escalation.audit-value: incompatible with an earlier schema");
}
