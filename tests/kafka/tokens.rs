//! Signing in to Kafka with tokens that expire: Amazon MSK's IAM, and OIDC.
//!
//! A loopback broker checks each token, and a stub stands in for AWS and for the provider.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;

use crate::support::broker::PrivateBroker;
use crate::support::browser::Browser;
use crate::support::cluster::Cluster;
use crate::support::gate::{Gate, add_agent, reads};
use crate::support::instance::Instance;
use crate::support::signing::Files;
use crate::support::stub::{Request, Stub};
use crate::support::{Ran, free_port, review, wait_until};

/// librdkafka looks at an OIDC token once a second, so it can't renew a much shorter one in time.
const LIFETIME: Duration = Duration::from_secs(10);
const SECRET: &str = "made-up-secret";

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Oidc,
    /// IAM, with the role of a Kubernetes service account.
    WebIdentity,
    /// IAM, with EKS Pod Identity, whose session has a new name each time.
    PodIdentity,
    /// IAM, with this secret key.
    Key(&'static str),
}

struct Secured {
    broker: PrivateBroker,
    sasl_port: u16,
    issuer: Stub,
    files: Files,
}

impl Secured {
    fn start() -> Self {
        let [port, sasl_port, controller_port] = [(); 3].map(|()| free_port());
        let listeners = format!("PLAINTEXT://127.0.0.1:{port},SASL_PLAINTEXT://127.0.0.1:{sasl_port}");
        let listener = "listener.name.sasl_plaintext.oauthbearer";
        let module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";
        let settings = [
            &format!("listeners={listeners},CONTROLLER://127.0.0.1:{controller_port}"),
            &format!("advertised.listeners={listeners}"),
            &format!("controller.quorum.voters=1@127.0.0.1:{controller_port}"),
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms=OAUTHBEARER",
            // With any limit set, a connection must sign in again before its token expires.
            "connections.max.reauth.ms=3600000",
            &format!("{listener}.sasl.jaas.config={module} required unsecuredLoginStringClaim_sub=\"broker\";"),
            &format!("{listener}.sasl.server.callback.handler.class=TokenValidator"),
        ];
        let broker = PrivateBroker::start_with_plugin(port, "TokenValidator", &settings);
        Self { broker, sasl_port, issuer: Stub::start(issue), files: Files::new() }
    }

    fn command(&self, way: Way, cluster: &Cluster, args: &[&str]) -> Command {
        let mut command = cluster.command(args);
        command.env("PRECEDENT_BROKERS", format!("127.0.0.1:{}", self.sasl_port));
        command.args(["-X", "security.protocol=SASL_PLAINTEXT", "-X", "sasl.mechanism=OAUTHBEARER"]);
        // It must find these made-up credentials, and look nowhere else.
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        let url = &self.issuer.url;
        command.env("HOME", self.files.0.path()).env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_ENDPOINT_URL", url);
        command.env("AWS_REGION", "eu-west-1").env("PRECEDENT_KAFKA_SASL_OAUTHBEARER_METHOD", "aws-msk-iam");
        match way {
            Way::Oidc => command
                .env("PRECEDENT_KAFKA_SASL_OAUTHBEARER_METHOD", "oidc")
                .env("PRECEDENT_KAFKA_SASL_OAUTHBEARER_CLIENT_ID", "precedent")
                .env("PRECEDENT_KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET", SECRET)
                .env("PRECEDENT_KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL", format!("{url}/token")),
            Way::WebIdentity => command
                .env("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/precedent")
                .env("AWS_WEB_IDENTITY_TOKEN_FILE", self.files.text(&format!("{}.jwt", fastrand::u64(..)), "made-up")),
            Way::PodIdentity => command.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{url}/pod")),
            Way::Key(secret) => command
                .env("AWS_ACCESS_KEY_ID", "MADEUP")
                .env("AWS_SECRET_ACCESS_KEY", secret)
                .env("AWS_SESSION_TOKEN", session_token("user", i32::MAX.into())),
        };
        command
    }
}

/// In the form that the broker's validator reads.
fn session_token(name: &str, expires_at: i64) -> String {
    format!("{name}/{expires_at}+=")
}

fn session_name(request: &Request) -> Option<&str> {
    request.text.split('&').find_map(|field| field.strip_prefix("RoleSessionName="))
}

fn issue(request: &Request) -> (u16, String) {
    let expiry = jiff::Timestamp::now() + LIFETIME;
    let second = expiry.as_second();
    let reply = if request.head.starts_with("POST /token ") {
        let parts = [json!({"alg": "none"}), json!({"sub": "oidc", "exp": second})];
        let token = String::from_iter(parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()) + "."));
        json!({"access_token": token, "token_type": "Bearer"}).to_string()
    } else if request.head.starts_with("GET /pod ") {
        let token = session_token(&format!("pod-{}", fastrand::u64(..)), second);
        json!({"AccessKeyId": "MADEUP", "SecretAccessKey": SECRET, "Token": token, "Expiration": expiry.to_string()})
            .to_string()
    } else if let Some(name) = session_name(request).filter(|_| !request.text.contains("forbidden")) {
        format!(
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
             <AccessKeyId>MADEUP</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey>\
             <SessionToken>{}</SessionToken><Expiration>{expiry}</Expiration>\
             </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
            session_token(name, second)
        )
    } else {
        let error = "<Code>AccessDenied</Code><Message>Not authorized to assume this role</Message>";
        return (403, format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>"));
    };
    (200, reply)
}

/// A service, a gate and a page, on topics of their own.
struct Deployment {
    cluster: Cluster,
    service: Instance,
    gate: Gate,
    page: Instance,
    site: String,
    browser: Browser,
}

impl Deployment {
    fn start(secured: &Secured, way: Way) -> Self {
        let cluster = Cluster::bare(&secured.broker.address());
        let command = |args: &[&str]| secured.command(way, &cluster, args);
        Ran::of(&mut command(&["topics", "create", "--partitions", "1"]), b"").ok();
        let (address, site) = (format!("127.0.0.1:{}", free_port()), format!("http://127.0.0.1:{}", free_port()));
        let browser = Browser::start();
        let config = review::config(&site, &browser.provider(std::slice::from_ref(&site)), "");
        let config = secured.files.text(&format!("{}.toml", fastrand::u64(..)), config);
        let service = Instance::spawn(command(&["run"]));
        let gate = Instance::spawn_as_is(command(&["gate", "--listen", &address]));
        let page = Instance::spawn_as_is(command(&["review", "--config", &config]));
        service.wait_ready();
        gate.wait_ready();
        page.wait_for_log("INFO ready");
        Self { cluster, service, gate: Gate { instance: gate, url: format!("http://{address}") }, page, site, browser }
    }

    /// The gate writes a request, the page its answer, the service a grant, and the gate its use.
    fn let_a_call_through(&self) {
        let agent = self.gate.client(&add_agent(&self.cluster, "ops-agent"));
        wait_until("the call to wait for Ann", || agent.outcome(&reads(&["plans"])) == "pending");
        let ann = self.browser.person("ann");
        ann.sign_in(&self.site).click("files/plans").click("Approve once").sees("Approved once by you");
        wait_until("the call to be allowed", || agent.outcome(&reads(&["plans"])) == "allowed");
        for log in [&self.service, &self.gate.instance, &self.page].map(Instance::log) {
            assert!(!log.contains(SECRET) && !log.contains("MADEUP"), "{log}");
        }
    }
}

fn idle_and_then_write(secured: &Secured, ways: &[Way], lifetimes: u32) {
    let deployments = Vec::from_iter(ways.iter().map(|&way| Deployment::start(secured, way)));
    let began = Instant::now();
    for lifetime in 1..=lifetimes {
        wait_until("another token to expire", || began.elapsed() > LIFETIME * lifetime);
    }
    deployments.iter().for_each(Deployment::let_a_call_through);

    let requests = secured.issuer.requests();
    let names = Vec::from_iter(requests.iter().filter_map(session_name));
    assert!(names.len() > 3 * lifetimes as usize && BTreeSet::from_iter(&names).len() == 1, "{names:?}");
}

/// One test, because a broker is slow to start.
#[test]
fn an_idle_page_gate_and_service_outlast_their_tokens_and_a_refusal_is_named() {
    let secured = Secured::start();
    std::thread::scope(|scope| {
        scope.spawn(|| commands_sign_in_or_say_why_not(&secured));
        idle_and_then_write(&secured, &[Way::WebIdentity, Way::Oidc], 3);
    });
}

fn commands_sign_in_or_say_why_not(secured: &Secured) {
    let cluster = Cluster::bare(&secured.broker.address());
    let run = |way, args: &[&str]| Ran::of(&mut secured.command(way, &cluster, args), b"");
    run(Way::Key(SECRET), &["topics", "create", "--partitions", "1"]).ok();
    run(Way::PodIdentity, &["grants"]).ok();
    let ran = run(Way::Key("another-secret"), &["grants"]);
    assert!(ran.status == 2 && ran.stderr.contains("access_denied"), "{ran:#?}");

    let mut forbidden = secured.command(Way::WebIdentity, &cluster, &["grants"]);
    let ran = Ran::of(forbidden.env("AWS_ROLE_ARN", "arn:aws:iam::000000000000:role/forbidden"), b"");
    assert!(ran.status == 2 && ran.stderr.contains("Not authorized to assume this role"), "{ran:#?}");

    let ran = run(Way::Oidc, &["grants", "-X", "sasl.oauthbearer.method=default"]);
    assert!(ran.status == 2 && ran.stderr.contains("oidc or aws-msk-iam"), "{ran:#?}");
}

#[test]
#[ignore = "takes five minutes, and a busy machine may renew a token late"]
fn no_client_shows_an_expired_token_in_thirty_lifetimes() {
    let secured = Secured::start();
    idle_and_then_write(&secured, &[Way::WebIdentity, Way::Oidc, Way::PodIdentity], 30);
    let output = secured.broker.output();
    assert!(!output.contains("An expired token"), "{output}");
}
