//! The config as it is read and printed.

use serde_json::{Value, json};

use super::support::project;
use crate::infra::config::Config;

fn unset(settings: &Value) -> Vec<String> {
    let entries = settings.as_object().into_iter().flatten();
    entries.flat_map(|(name, value)| if value.is_null() { vec![name.clone()] } else { unset(value) }).collect()
}

#[test]
fn the_example_names_every_setting() {
    let example = std::fs::read_to_string(project("config/precedent.toml")).unwrap();
    let uncommented = example.lines().fold(String::new(), |text, line| {
        let setting =
            line.strip_prefix("# ").filter(|rest| rest.split(' ').nth(1) == Some("=") || rest.starts_with('['));
        text + setting.unwrap_or(line) + "\n"
    });
    let config: Config = toml::from_str(&uncommented).unwrap();
    assert_eq!(unset(&serde_json::to_value(config).unwrap()), [""; 0]);
}

#[test]
fn properties_are_taken_as_people_write_them_and_printed_without_secrets() {
    let text = r#"
        [kafka]
        security.protocol = "SASL_SSL"
        "linger.ms" = 5
        socket.keepalive.enable = false
        debug = ["broker", "security"]
        ssl.key.password = { from_file = "/run/secrets/key-password" }
        sasl.password = "hunter2"
        sasl.pasword = "hunter2"
        sasl.oauthbearer.config = "hunter2"
        "ssl.key.pem" = "hunter2"
        [wire.registry]
        password = "hunter2"
        token.from_env = "TOKEN"
    "#;
    let config: Config = toml::from_str(text).unwrap();
    let printed = json!(config);
    let expected = json!({
        "security.protocol": "SASL_SSL", "linger.ms": "5", "socket.keepalive.enable": "false",
        "debug": "broker,security", "ssl.key.password.from_file": "/run/secrets/key-password",
        "sasl.password": "[hidden]", "sasl.pasword": "[hidden]", "sasl.oauthbearer.config": "[hidden]",
        "ssl.key.pem": "[hidden]",
    });
    assert_eq!(printed["kafka"], expected);
    assert_eq!(printed["wire"]["registry"]["token"], json!({"from_env": "TOKEN"}));
    assert!(!format!("{}{:?}", toml::to_string(&config).unwrap(), config.wire).contains("hunter2"));
}
