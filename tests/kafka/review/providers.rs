//! Signing in with the settings that the manual gives for each provider, and with an address in two cases.

use std::fs::File;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::support::cluster::RESOLVED;
use crate::support::instance::Instance;
use crate::support::manual::Page;
use crate::support::records::ask;
use crate::support::review::{Office, config};
use crate::support::stub::Stub;
use crate::support::{free_port, precedent, project, wait_until};

/// The code in the last cell of a provider's row.
fn settings_for(provider: &str) -> String {
    let page = Page::read("docs/reference/sign-in.md").text;
    let row = page.lines().find(|line| line.starts_with(&format!("| {provider} |"))).unwrap();
    Vec::from_iter(row.rsplit('|').nth(1).unwrap().split('`').skip(1).step_by(2)).join("\n")
}

/// The first replica's config, with `oidc` in place of the usual claim and scopes.
fn config_with(office: &Office, issuer: &str, oidc: &str, settings: &str) -> String {
    config(&office.sites[0], issuer, settings).replace("claim = 'staff_id'\nscopes = ['profile', 'email']", oidc)
}

fn start(office: &Office, config: &str, args: &[&str]) -> Instance {
    let review = office.spawn(config, args);
    review.wait_for_log("INFO ready");
    review
}

/// What `doctor` says is wrong with the review page's settings.
fn problems(office: &Office, config: &str) -> Vec<String> {
    let findings = precedent(&["doctor", "--json", "--config", &office.files.text("doctor.toml", config)]).json();
    let is_ours = |it: &&Value| ["review", "sign-in", "webhook"].iter().any(|check| it["check"] == *check);
    let ours = Vec::from_iter(findings.iter().filter(is_ours));
    assert!(!ours.is_empty(), "{findings:#?}");
    ours.iter().filter(|it| it["status"] != "ok").map(|it| it["message"].as_str().unwrap().into()).collect()
}

#[test]
fn the_manuals_settings_sign_in_an_owner_at_each_provider_and_no_outsider_at_google() {
    let office = Office::new();
    for (provider, name, user_id) in [
        ("Okta", "ann", "ann@example.com"),
        ("Entra ID", "bo", "object-bo"),
        ("Google", "cy", "cy@example.com"),
        ("Zitadel", "dee", "dee@example.com"),
    ] {
        let issuer = office.browser.provider_like(provider, &office.sites);
        let review = start(&office, &config_with(&office, &issuer, &settings_for(provider), ""), &[]);
        let request = office.url(&office.raise(&ask(name).of(user_id).again()));
        office.browser.person(name).sign_in(&office.url("/")).sees("ops-agent asks to");
        if provider == "Google" {
            office.browser.person("private-cy").sign_in(&request).sees("You could not be signed in");
            review.wait_for_log("the claim hd is missing");
        }
    }
}

#[test]
fn doctor_finds_what_would_keep_everyone_from_signing_in() {
    let office = Office::new();
    let good = office.config(0, "");
    assert_eq!(problems(&office, &good), [""; 0]);
    let post_only = office.browser.provider_like("Zitadel", &office.sites);
    let no_tokens = Stub::start(|request| {
        let host = request.head.lines().find_map(|line| line.strip_prefix("host: ")).unwrap();
        let url = format!("http://{host}");
        // This serves as its metadata and as its keys.
        let found = json!({"issuer": url, "authorization_endpoint": url, "token_endpoint": url, "jwks_uri": url,
            "response_types_supported": ["code"], "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"], "keys": []});
        if request.head.starts_with("GET") { (200, found.to_string()) } else { (500, String::new()) }
    });
    for (config, why) in [
        (good.replace(&office.issuer, &no_tokens.url), "token endpoint"),
        (good.replace("session_secret", "# session_secret"), "set `session_secret`"),
        (good.replace(&office.issuer, &format!("http://127.0.0.1:{}", free_port())), "can't use the OpenID Connect"),
        (good.replace("the client's secret", "an old one"), "does not accept"),
        (good.replace(&office.issuer, &post_only), "does not accept"),
        (good.replace("'staff_id'", "'upn'"), "people can change the claim upn"),
        (office.config(0, "key = 'absent.pem'"), "absent.pem"),
        (office.config(0, &format!("[review.webhook]\nurl = '{}'\nsecret = 'short'", office.issuer)), "`secret`"),
    ] {
        let found = problems(&office, &config);
        assert!(found.len() == 1 && found[0].contains(why), "{why}: {found:?}");
    }
}

#[test]
fn an_address_in_another_case_is_answered_as_the_host_writes_it_and_opens_nobody_elses_inbox() {
    let office = Office::new();
    let (cluster, pem) = (&office.cluster, office.files.pem("review"));
    let keys = office.files.text("keys.json", precedent(&["public-key", &pem, "--vouch-for-humans"]).ok().stdout);
    let trust = ["--trust", "signatures", "--keys", &keys];
    let by_email = config_with(&office, &office.issuer, "claim = 'email'", &format!("key = '{pem}'"));
    let _processes = (cluster.spawn(&trust), start(&office, &by_email, &trust), office.start(1, "", &[]));
    let kim = office.signed_in("kim");
    let others = ["eve@example.com", "\u{212a}im@example.com"].map(|id| (id, office.raise(&ask("hr").of(id).again())));
    office.raise(&ask("docs").of("Kim@Example.com").again());

    kim.sees("1 request").click("asks to").click("Approve once").sees("The agent has been given its grant.");
    let (answer, as_the_host) =
        (cluster.read(RESOLVED).remove(0), json!({"kind": "human", "userId": "Kim@Example.com"}));
    assert_eq!((&answer["key"]["owner"], &answer["decidedBy"]), (&as_the_host, &as_the_host));
    for (id, path) in &others {
        assert_eq!((kim.post("/spelling", json!({"user": id})).0, kim.open(&office.url(path))), (200, 404), "{id}");
    }

    office.raise(&ask("plans").of("kim@example.com").again());
    kim.click("Inbox").sees("Switch to kim@example.com (1 waiting)").inspect("two-spellings");
    kim.click("Switch to kim@example.com").sees("files/plans").sees("Switch to Kim@Example.com");

    // Under any other claim, an id in another case is another person.
    let path = office.raise(&ask("pay").of("Bo").again());
    let owner = office.browser.person("Bo");
    owner.sign_in(&office.sites[1]).sees("files/pay");
    let other = office.browser.person("bo");
    other.sign_in(&office.sites[1]).sees("Nothing needs you here.");
    assert_eq!([owner, other].map(|it| office.get(1, &path, &it.cookie()).0), [200, 404]);
}

struct Keycloak(Child);

impl Drop for Keycloak {
    fn drop(&mut self) {
        // SIGTERM, so that the script removes its folder.
        _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
        _ = self.0.wait();
    }
}

/// ann is in the group `reviewers` and eve is not. ID tokens have a second audience.
fn keycloak_realm(site: &str) -> Value {
    let user = |name: &str, email: &str, groups: &[&str]| {
        json!({"username": name, "email": email, "emailVerified": true, "firstName": name, "lastName": name,
            "enabled": true, "groups": groups, "credentials": [{"type": "password", "value": "a password"}]})
    };
    let mapper = |kind: &str, config: Value| json!({"name": kind, "protocol": "openid-connect", "protocolMapper": kind, "config": config});
    let mappers = [
        mapper("oidc-audience-mapper", json!({"included.custom.audience": "wiki", "id.token.claim": "true"})),
        mapper("oidc-group-membership-mapper", json!({"claim.name": "groups", "userinfo.token.claim": "true"})),
    ];
    let client = json!({"clientId": "precedent", "secret": "the client's secret", "protocolMappers": mappers,
        "redirectUris": [format!("{site}/sign-in/callback")], "attributes": {"pkce.code.challenge.method": "S256"}});
    json!({"realm": "shop", "enabled": true, "clients": [client], "groups": [{"name": "reviewers"}],
        "users": [user("ann", "Ann.Lee@example.com", &["/reviewers"]), user("eve", "eve@example.com", &[])]})
}

#[test]
#[ignore = "fetches Keycloak, 176 MB, which takes a minute or two to start"]
fn a_person_signs_in_through_keycloak() {
    let (office, port) = (Office::new(), free_port());
    let realm = office.files.text("realm.json", keycloak_realm(&office.sites[0]).to_string());
    let (log, mut command) = (office.files.text("keycloak.log", ""), Command::new(project("scripts/keycloak")));
    let mut keycloak =
        Keycloak(command.arg(port.to_string()).arg(realm).stdout(File::create(&log).unwrap()).spawn().unwrap());
    // Its start has two long steps, and each gets its own time.
    for step in ["Starting Keycloak", "Initializing database schema", "Listening on"] {
        wait_until(step, || {
            let log = std::fs::read_to_string(&log).unwrap();
            assert!(keycloak.0.try_wait().unwrap().is_none(), "{log}");
            log.contains(step)
        });
    }
    let oidc = format!("{}\nrequired_claims.groups = ['reviewers']", settings_for("Keycloak"));
    let config = config_with(&office, &format!("http://127.0.0.1:{port}/realms/shop"), &oidc, "");
    wait_until("doctor to find no problem", || problems(&office, &config).is_empty());
    assert!(problems(&office, &config.replace("the client's secret", "an old one"))[0].contains("does not accept"));

    let (_service, review) = (office.cluster.spawn(&[]), start(&office, &config, &[]));
    office.raise(&ask("docs").of("Ann.Lee@example.com").again());
    let [ann, eve] = ["ann", "eve"].map(|name| {
        let person = office.browser.person(name);
        person.open(&office.url("/"));
        person.fill("Username", name).fill("Password", "a password").click("Sign In");
        person
    });
    eve.sees("You could not be signed in");
    review.wait_for_log("the claim groups");
    review.wait_for_log("human:ann.lee@example.com");
    ann.click("asks to").click("Approve once").sees("The agent has been given its grant.");
    assert_eq!(office.cluster.read(RESOLVED)[0]["decidedBy"]["userId"], "Ann.Lee@example.com");
    ann.click("Sign out").click("Sign in").fill("Password", "a password").click("Sign In").sees("Waiting for you");
}
