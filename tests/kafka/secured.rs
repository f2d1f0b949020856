//! A cluster with TLS, SASL and ACLs, where each role has only what docs/reference/security.md gives it.

use std::process::Command;

use futures_executor::block_on;
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::{Value, json};

use crate::support::broker::{PrivateBroker, tool};
use crate::support::browser::Browser;
use crate::support::cluster::{
    AUDIT, COMMANDS, CONTROL, Cluster, DEAD_LETTERS, LEDGER, PROPOSALS, REQUESTED, RESOLVED, producer_config,
};
use crate::support::decisions::{Made, made};
use crate::support::instance::Instance;
use crate::support::records::ask;
use crate::support::review;
use crate::support::wire::{Certificates, Registry, python};
use crate::support::{Ran, free_port, wait_until};

const PASSWORD: &str = "hunter2";
const USES: &str = "grant.uses";
const SPENDS: &str = "precedent.spends";

struct Secured {
    /// By way of a plain listener, as a super user.
    cluster: Cluster,
    certificates: Certificates,
    sasl_port: u16,
    tls_port: u16,
    _broker: PrivateBroker,
}

impl Secured {
    fn start() -> Self {
        let certificates = Certificates::new();
        let read = |name| std::fs::read_to_string(certificates.path(name)).unwrap();
        let keystore = certificates.write("server.pem", &(read("server.key") + &read("server.crt")));
        let [port, sasl_port, tls_port, controller_port] = [(); 4].map(|()| free_port());
        let listeners =
            format!("PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{sasl_port},SSL://127.0.0.1:{tls_port}");
        let login = |mechanism: &str, module: &str, options: &str| {
            let module = format!("org.apache.kafka.common.security.{module}LoginModule");
            format!("listener.name.sasl_ssl.{mechanism}.sasl.jaas.config={module} required {options};")
        };
        let broker = PrivateBroker::start_on(
            port,
            &[
                &format!("listeners={listeners},CONTROLLER://127.0.0.1:{controller_port}"),
                &format!("advertised.listeners={listeners}"),
                &format!("controller.quorum.voters=1@127.0.0.1:{controller_port}"),
                "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
                "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users=User:ANONYMOUS",
                "ssl.keystore.type=PEM",
                &format!("ssl.keystore.location={}", keystore.display()),
                "ssl.truststore.type=PEM",
                &format!("ssl.truststore.location={}", certificates.path("ca.crt")),
                "ssl.client.auth=required",
                "ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/",
                "sasl.enabled.mechanisms=SCRAM-SHA-512,PLAIN,OAUTHBEARER",
                &login("scram-sha-512", "scram.Scram", ""),
                &login("plain", "plain.Plain", &format!("user_service=\"{PASSWORD}\"")),
                &login("oauthbearer", "oauthbearer.OAuthBearer", "unsecuredLoginStringClaim_sub=\"broker\""),
            ],
        );
        let cluster = Cluster::bare(&broker.address());
        Ran::of(python("tests/python/secure.py").args([&cluster.brokers, &cluster.prefix, PASSWORD]), b"").ok();
        Self { cluster, certificates, sasl_port, tls_port, _broker: broker }
    }

    /// The binary with this `[kafka]` section, and our CA.
    fn with(&self, port: u16, kafka: &str, args: &[&str]) -> Command {
        let config = format!("[kafka]\nssl.ca.location = {:?}\n{kafka}", self.certificates.path("ca.crt"));
        let config = self.certificates.write(&format!("{}.toml", fastrand::u64(..)), &config);
        let mut command = self.cluster.command(args);
        command.env("PRECEDENT_BROKERS", format!("127.0.0.1:{port}")).env("PRECEDENT_CONFIG", config);
        command
    }

    fn as_role(&self, role: &str, args: &[&str]) -> Command {
        self.as_role_with(role, "", args)
    }

    fn as_role_with(&self, role: &str, more_sections: &str, args: &[&str]) -> Command {
        let password = self.certificates.write("password", &format!("{PASSWORD}\n"));
        let kafka = format!(
            "security.protocol = 'SASL_SSL'\nsasl.mechanism = 'SCRAM-SHA-512'\n\
             sasl.username = '{role}'\nsasl.password = {{ from_file = {password:?} }}\n{more_sections}"
        );
        self.with(self.sasl_port, &kafka, args)
    }

    fn run_as(&self, role: &str, args: &[&str]) -> Ran {
        Ran::of(&mut self.as_role(role, args), b"")
    }

    /// Kafka's error when this role writes to a topic that it should not.
    fn error_of_writing(&self, role: &str, topic: &str) -> String {
        let mut config = producer_config(&format!("127.0.0.1:{}", self.sasl_port));
        config.set("security.protocol", "SASL_SSL").set("ssl.ca.location", self.certificates.path("ca.crt"));
        config.set("sasl.mechanism", "SCRAM-SHA-512").set("sasl.username", role).set("sasl.password", PASSWORD);
        let (producer, topic): (FutureProducer, _) = (config.create().unwrap(), self.cluster.name(topic));
        let sent = producer.send_result(FutureRecord::to(&topic).key("key").payload("{}")).unwrap();
        block_on(sent).unwrap().expect_err("it was written").0.to_string()
    }

    /// Runs the service until it has granted once, and returns its log.
    fn grant_once(&self, command: Command, question: &str) -> String {
        let mut instance = Instance::spawn(command);
        self.cluster.answer(&ask(question).approved());
        assert_eq!(self.cluster.judge(&ask(question).again()), "allowed");
        instance.stop();
        instance.log()
    }
}

/// One test, because a broker takes longer to start than all of these take to run.
#[test]
fn every_way_in_works_with_the_documented_acls_and_no_secret_is_shown() {
    let secured = Secured::start();
    wait_until("the users and ACLs to apply", || secured.run_as("setup", &["topics", "create"]).status == 0);
    each_role_does_its_job_over_tls_with_scram(&secured);
    match_proposes_and_dead_letters(&secured);
    with_no_gate_hidden_uses_are_only_a_warning(&secured);
    the_gate_lets_a_call_through_and_alone_writes_its_topics(&secured);
    mutual_tls_plain_and_oidc_connect(&secured);
    review_answers_orders_and_announces(&secured);
    a_wrong_ca_or_password_is_named(&secured);
    a_group_that_cannot_be_described_is_not_taken_for_empty(&secured);
    uses_that_may_not_be_read_are_not_taken_for_none(&secured);
}

fn each_role_does_its_job_over_tls_with_scram(secured: &Secured) {
    let cluster = &secured.cluster;
    let mut instance = Instance::spawn(secured.as_role("service", &["run"]));
    cluster.answer(&ask("docs").approved());
    assert_eq!(cluster.judge(&ask("docs").again()), "allowed");
    assert_eq!((cluster.commands("grant.issue").len(), cluster.read(AUDIT).len()), (1, 1));
    cluster.put(PROPOSALS, None, None, Some(b"{}"));
    cluster.wait_for(DEAD_LETTERS, 1);

    secured.run_as("doctor", &["doctor"]).ok();
    secured.run_as("service", &["doctor"]).ok();
    assert_eq!(secured.run_as("operator", &["grants", "--json"]).ok().json().len(), 1);
    let folder = secured.certificates.path("export");
    secured.run_as("analyst", &["export", &folder]).ok();
    secured.run_as("auditor", &["audit", "verify"]).ok();
    assert_eq!(secured.run_as("auditor", &["audit", "export"]).ok().json().len(), 1);
    let grant = secured.certificates.write("grant.json", &cluster.read(COMMANDS)[0].to_string());
    secured.run_as("analyst", &["recheck", grant.to_str().unwrap()]).ok();
    let letter = secured.run_as("operator", &["dead-letters", "list", "--json"]).ok().json().remove(0);
    let mut resend = secured.as_role("operator", &["dead-letters", "resend", letter["id"].as_str().unwrap()]);
    Ran::of(resend.args(["--mended", "-"]), ask("docs/a").allow(&ask("docs")).to_string().as_bytes()).ok();
    cluster.wait_commands("grant.issue", 2);
    secured.run_as("operator", &["matchers", "revoke", "exact-v1", "--yes", "--reason", "a test"]).ok();
    assert_eq!(cluster.commands("grant.revoke").len(), 2);
    secured.run_as("operator", &["matchers", "enable", "exact-v1"]).ok();
    instance.stop();
    assert!(!instance.log().to_lowercase().contains("authoriz"), "{}", instance.log());

    let refused = secured.run_as("matcher", &["grants"]);
    assert!(refused.status == 2 && refused.stderr.contains("authorization failed"), "{refused:#?}");
}

fn with_no_gate_hidden_uses_are_only_a_warning(secured: &Secured) {
    let args = ["audit", "access", "--json", "--grant", &made(0, 0).id("grant")];
    let ran = Ran::of(&mut secured.as_role_with("auditor", "[topics]\nuses = 'other.uses'", &args), b"");
    assert!(ran.ok().stderr.contains("you may not see"));
}

fn uses_that_may_not_be_read_are_not_taken_for_none(secured: &Secured) {
    let (cluster, grant) = (&secured.cluster, made(0, 0));
    let access = || {
        let args = ["audit", "access", "--json", "--grant", &grant.id("grant")];
        Ran::of(&mut secured.as_role_with("auditor", "[topics]\nuses = 'other.uses'", &args), b"")
    };
    cluster.create_topic("other.uses", 1, &[]);
    cluster.put("other.uses", None, None, Some(grant.used("a", 0).to_string().as_bytes()));
    cluster.put(COMMANDS, None, None, Some(grant.for_a_call(Made::issue).as_bytes()));
    let ran = access();
    assert!(ran.status == 3 && ran.json()[0]["uses"].is_null(), "{ran:#?}");

    let allow = |operation: &str| {
        let (brokers, topic) = (&cluster.brokers, cluster.name("other.uses"));
        let args = format!(
            "--bootstrap-server {brokers} --add --allow-principal User:auditor --operation {operation} --topic {topic}"
        );
        tool("org.apache.kafka.tools.AclCommand", &args.split(' ').collect::<Vec<_>>()).ok();
    };
    allow("Describe");
    wait_until("the topic to be seen, and not read", || access().status == 2);
    allow("Read");
    wait_until("the use to be read", || access().json().first().is_some_and(|life| life["uses"]["count"] == 1));
}

fn a_group_that_cannot_be_described_is_not_taken_for_empty(secured: &Secured) {
    let cluster = &secured.cluster;
    let layout = json!({"version": "1", "type": "ledger.layout", "partitions": 3,
        "ledgerTopicId": "00000000-0000-0000-0000-000000000001", "group": "hidden"});
    cluster.put(CONTROL, Some(0), Some("layout"), Some(layout.to_string().as_bytes()));
    let ran = secured.run_as("operator", &["topics", "change-group", &cluster.group()]);
    assert!(ran.status == 2 && ran.stderr.contains("can't tell whether the group hidden is running"), "{ran:#?}");
}

fn match_proposes_and_dead_letters(secured: &Secured) {
    let cluster = &secured.cluster;
    let mut instances = [("service", &["run"][..]), ("match", &["match", "--builtin", "exact"])]
        .map(|(role, args)| Instance::spawn(secured.as_role(role, args)));
    cluster.put(REQUESTED, None, None, Some(b"{}"));
    cluster.put(REQUESTED, None, None, Some(ask("docs").request().to_string().as_bytes()));
    cluster.wait_for(DEAD_LETTERS, 2);
    cluster.wait_commands("grant.issue", 3);
    instances.iter_mut().for_each(Instance::stop);
    assert!(!instances[1].log().to_lowercase().contains("authoriz"), "{}", instances[1].log());
    secured.run_as("analyst", &["replay", "--builtin", "exact", "--since", "1d", "--until", "1h"]).ok();
    // This role may not see the requests, like an analyst whose ACLs predate that topic.
    let exported = secured.run_as("service", &["export", &secured.certificates.path("without-requests")]).ok().stdout;
    assert!(exported.contains("proposals.jsonl") && !exported.contains("requests.jsonl"), "{exported}");
}

fn the_gate_lets_a_call_through_and_alone_writes_its_topics(secured: &Secured) {
    let add =
        ["agents", "add", "ops-agent", "--owner", "human:ann", "--namespace", "shop", "--purpose", "run the shop"];
    let token = secured.run_as("operator", &add).ok().stdout;
    assert_eq!(secured.run_as("operator", &["agents", "list", "--json"]).ok().json().len(), 1);
    let mut instances = [("service", &["run"][..]), ("match", &["match", "--builtin", "exact"])]
        .map(|(role, args)| Instance::spawn(secured.as_role(role, args)));
    let address = format!("127.0.0.1:{}", free_port());
    let mut gate = Instance::spawn_as_is(secured.as_role("gate", &["gate", "--listen", &address]));
    instances.iter().chain([&gate]).for_each(Instance::wait_ready);
    let call = || {
        let agent = ureq::Agent::from(ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build());
        let request = agent.post(format!("http://{address}/v1/calls")).content_type("application/json");
        let body = json!({"wait": 60, "questions": [{"capabilities": ask("docs").asked()}]});
        let mut reply =
            request.header("authorization", format!("Bearer {}", token.trim())).send(body.to_string()).unwrap();
        serde_json::from_str::<Value>(&reply.body_mut().read_to_string().unwrap()).unwrap()["outcome"].take()
    };
    assert_eq!(call(), "allowed");
    assert_eq!(secured.cluster.read(USES).len(), 1);
    secured.run_as("auditor", &["audit", "verify"]).ok();
    secured.run_as("operator", &["agents", "remove", "ops-agent", "--namespace", "shop"]).ok();
    assert_eq!(call(), "denied");
    instances.iter_mut().chain([&mut gate]).for_each(Instance::stop);
    assert!(!gate.log().to_lowercase().contains("authoriz") && !gate.log().contains(token.trim()), "{}", gate.log());

    let not_the_gates = [RESOLVED, PROPOSALS, COMMANDS, LEDGER, CONTROL].map(|topic| ("gate", topic));
    let others = ["service", "match", "review", "operator", "escalation-service"];
    let the_gates = others.into_iter().flat_map(|role| [(role, USES), (role, SPENDS)]);
    for (role, topic) in the_gates.chain(not_the_gates) {
        let error = secured.error_of_writing(role, topic);
        assert!(error.contains("authorization failed"), "{role} on {topic}: {error}");
    }
}

fn review_answers_orders_and_announces(secured: &Secured) {
    let (browser, site) = (Browser::start(), format!("http://127.0.0.1:{}", free_port()));
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, secret) = (receiver.local_addr().unwrap(), "a".repeat(32));
    let settings =
        format!("operators = ['ann']\n[review.webhook]\nurl = 'http://{address}'\nsecret = '{secret}'\nafter = '1h'");
    let config = review::config(&site, &browser.provider(std::slice::from_ref(&site)), &settings);
    let instance = Instance::spawn_as_is(secured.as_role_with("review", &config, &["review"]));
    secured.cluster.put(REQUESTED, None, None, Some(ask("plans").request().to_string().as_bytes()));
    instance.wait_for_log("this replica sends the announcements");
    let ann = browser.person("ann");
    ann.sign_in(&site).click("files/plans").click("Approve once").sees("Approved once by you");
    ann.click("Matchers").click("builtin-exact").click("Roll this matcher back").sees("Being rolled back");
    ann.click("My agents").fill("Its name", "laptop").click("Add this agent").sees("Copy its token now.");
    ann.click("Done").click("laptop").click("Remove this agent").sees("You have no agents.");
    assert!(!instance.log().to_lowercase().contains("authoriz"), "{}", instance.log());
}

fn mutual_tls_plain_and_oidc_connect(secured: &Secured) {
    let (certificate, key) = (secured.certificates.path("user.crt"), secured.certificates.path("user.key"));
    let mutual =
        format!("security.protocol = 'SSL'\nssl.certificate.location = {certificate:?}\nssl.key.location = {key:?}");
    secured.grant_once(secured.with(secured.tls_port, &mutual, &["run"]), "tls");

    let mut plain = secured.with(secured.sasl_port, "debug = 'security,conf'", &["run", "-X", "sasl.mechanism=PLAIN"]);
    plain.env("PRECEDENT_KAFKA_SECURITY_PROTOCOL", "SASL_SSL").env("PRECEDENT_KAFKA_SASL_USERNAME", "service");
    plain.env("PRECEDENT_KAFKA_SASL_PASSWORD", PASSWORD).env("RUST_LOG", "debug");
    // As Kubernetes sets for a Service of that name.
    plain.env("PRECEDENT_KAFKA_PORT", "tcp://127.0.0.1:1").env("PRECEDENT_KAFKA_SERVICE_HOST", "127.0.0.1");
    assert!(!secured.grant_once(plain, "plain").contains(PASSWORD));

    // The credentials are ann:hunter2.
    let issuer = Registry::stub(json!({"subject": "service", "authorizations": ["Basic YW5uOmh1bnRlcjI="],
        "certificates": secured.certificates.folder(), "mutual": false}));
    let oidc = format!(
        "security.protocol = 'SASL_SSL'\nsasl.mechanism = 'OAUTHBEARER'\n[kafka.sasl.oauthbearer]\nmethod = 'oidc'\n\
         client.id = 'ann'\nclient.secret.from_env = 'CLIENT_SECRET'\ntoken.endpoint.url = '{}/token'",
        issuer.url
    );
    let mut command = secured.with(secured.sasl_port, &oidc, &["run"]);
    command
        .env("CLIENT_SECRET", PASSWORD)
        .env("PRECEDENT_KAFKA_HTTPS_CA_LOCATION", secured.certificates.path("ca.crt"));
    secured.grant_once(command, "oidc");
}

fn a_wrong_ca_or_password_is_named(secured: &Secured) {
    let strangers = Certificates::new();
    for (property, cause) in [
        (format!("ssl.ca.location={}", strangers.path("ca.crt")), "certificate verify failed"),
        (format!("sasl.password={PASSWORD}-mistyped"), "invalid credentials"),
    ] {
        let instance = Instance::spawn(secured.as_role("service", &["run", "-X", &property]));
        let ran = secured.run_as("operator", &["grants", "-X", &property]);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{ran:#?}");
        instance.wait_for_log(cause);
        assert!(!(ran.stderr + &instance.log() + &instance.get("/readyz").1).contains(PASSWORD));
    }
}
