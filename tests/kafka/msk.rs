//! Amazon MSK's IAM authentication, against a loopback broker that checks the signature.
//!
//! `scripts/test --features msk-iam --test kafka msk` runs it.

use crate::support::cluster::Cluster;

const METHOD: &str = "sasl.oauthbearer.method=aws-msk-iam";

#[cfg(not(feature = "msk-iam"))]
#[test]
fn a_build_without_the_feature_names_it() {
    let ran = Cluster::new().cli(&["grants", "-X", "security.protocol=SASL_SSL", "-X", METHOD]);
    assert!(ran.status == 2 && ran.stderr.contains("needs a build with `--features msk-iam`"), "{ran:#?}");
}

#[cfg(feature = "msk-iam")]
#[test]
fn every_client_signs_in_with_the_right_key_and_a_wrong_one_is_named() {
    use crate::support::broker::PrivateBroker;
    use crate::support::instance::Instance;
    use crate::support::records::ask;
    use crate::support::{Ran, free_port};

    let [port, sasl_port, controller_port] = [(); 3].map(|()| free_port());
    let listeners = format!("PLAINTEXT://127.0.0.1:{port},SASL_PLAINTEXT://127.0.0.1:{sasl_port}");
    let listener = "listener.name.sasl_plaintext.oauthbearer";
    let module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";
    let broker = PrivateBroker::start_with_plugin(
        port,
        "MskValidator",
        &[
            &format!("listeners={listeners},CONTROLLER://127.0.0.1:{controller_port}"),
            &format!("advertised.listeners={listeners}"),
            &format!("controller.quorum.voters=1@127.0.0.1:{controller_port}"),
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms=OAUTHBEARER",
            &format!("{listener}.sasl.jaas.config={module} required unsecuredLoginStringClaim_sub=\"broker\";"),
            &format!("{listener}.sasl.server.callback.handler.class=MskValidator"),
        ],
    );
    let (cluster, home) = (Cluster::bare(&broker.address()), tempfile::tempdir().unwrap());
    let with_key = |secret: &str, args: &[&str]| {
        let mut command = cluster.command(args);
        command.args(["-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanism=OAUTHBEARER", "-X", METHOD]);
        // The SDK must find these made-up credentials, and look nowhere else.
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.env("HOME", home.path()).env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_REGION", "eu-west-1");
        command
            .env("AWS_ACCESS_KEY_ID", "MADEUP")
            .env("AWS_SECRET_ACCESS_KEY", secret)
            .env("AWS_SESSION_TOKEN", "a/b+c=");
        command.env("PRECEDENT_BROKERS", format!("127.0.0.1:{sasl_port}"));
        command
    };
    Ran::of(&mut with_key("made-up-secret", &["topics", "create"]), b"").ok();
    let instance = Instance::spawn(with_key("made-up-secret", &["run"]));
    cluster.answer(&ask("docs").approved());
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
    Ran::of(&mut with_key("made-up-secret", &["doctor"]), b"").ok();
    assert!(!instance.log().contains("MADEUP"), "{}", instance.log());

    let refused = Ran::of(&mut with_key("another-secret", &["grants"]), b"");
    assert!(refused.status == 2 && refused.stderr.contains("access_denied"), "{refused:#?}");
}
