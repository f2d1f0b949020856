//! Registries that hang, lag, hide what they lack, or want OAuth.

use serde_json::json;

use super::support::records::{ask, now_millis};
use super::support::wire::{Certificates, Registry};
use super::support::{wait_for, wait_until};
use crate::infra::codec::Codec;
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::record::Record;

const FIRST_ID: [u8; 5] = [0, 0, 0, 0, 1];

fn codec(registry: &Registry, more: &str) -> Codec {
    toml::from_str::<Config>(&format!("[wire.registry]\nurl = '{}'\n{more}", registry.url)).unwrap().codec().unwrap()
}

/// A proposal after `prefix`, written long ago.
fn framed(prefix: &[u8]) -> Record {
    Record::new("", Some([prefix, ask("docs").again().to_string().as_bytes()].concat()))
}

/// `read`, or why the record is unreadable, or what is waited for.
fn outcome(codec: &Codec, record: &Record) -> String {
    match codec.proposal(record) {
        Ok(Ok(_)) => "read".into(),
        Ok(Err(invalid)) => format!("unreadable: {}", invalid.message),
        Err(Fault::Wait(Stall::Registry, cause)) => format!("waiting: {cause}"),
        Err(fault) => panic!("{fault}"),
    }
}

fn register(registry: &Registry) {
    assert_eq!(registry.register("proposals", &json!({"schemaType": "JSON", "schema": "{}"})), FIRST_ID);
}

#[test]
fn the_services_codec_does_not_wait_for_a_registry_that_hangs() {
    let registry = Registry::stub(json!({}));
    register(&registry);
    let codec = codec(&registry, "").without_blocking();
    registry.set_hanging(true);
    assert_eq!(outcome(&codec, &framed(&FIRST_ID)), "waiting: the schema registry has not answered yet");
    registry.set_hanging(false);
    wait_until("the lookup to end", || outcome(&codec, &framed(&FIRST_ID)) == "read");
}

#[test]
fn a_schema_that_may_be_new_is_asked_for_again_but_not_for_ever() {
    let registry = Registry::stub(json!({}));
    let (service, command) = (codec(&registry, "").without_blocking(), codec(&registry, ""));
    let written_at = |millis, prefix: &[u8]| Record { timestamp: Some(millis), ..framed(prefix) };
    let new = written_at(now_millis() + 3_600_000, &FIRST_ID);
    wait_until("the first answer", || outcome(&service, &new).ends_with("no schema 1, but it may be new"));
    register(&registry);
    wait_until("the schema", || outcome(&service, &new) == "read");

    let junk = written_at(now_millis() + 3_600_000, &[0, 0, 0, 0, 9]);
    let settled = wait_for("an end to it", || Some(outcome(&service, &junk)).filter(|it| !it.starts_with("waiting")));
    assert_eq!(settled, "unreadable: the registry has no schema 9");
    assert_eq!(outcome(&command, &written_at(now_millis() - 4000, &[0, 0, 0, 0, 9])), settled);
}

#[test]
fn a_registry_that_is_well_may_say_no_in_its_own_way() {
    let registry = Registry::stub(json!({"guids": false, "forbids_unknown": true}));
    let (guid, id) = (framed(&[1; 17]), framed(&FIRST_ID));
    assert!(outcome(&codec(&registry, ""), &guid).ends_with("as it has no GUIDs"));
    assert!(outcome(&codec(&registry, ""), &id).starts_with("waiting"), "an empty list may be for lack of rights");
    register(&registry);
    let unknown = framed(&[0, 0, 0, 0, 9]);
    assert!(outcome(&codec(&registry, ""), &unknown).ends_with("no schema 9 that these credentials may read"));

    let mut misplaced = Registry::stub(json!({}));
    misplaced.url += "/wrong";
    assert!(outcome(&codec(&misplaced, ""), &guid).starts_with("waiting"));
    let closed = Registry::stub(json!({"authorizations": [], "refusal": 403}));
    assert!(outcome(&codec(&closed, ""), &id).starts_with("waiting"));
}

#[test]
fn oauth_works_with_a_private_ca_and_confluent_clouds_headers() {
    let certificates = Certificates::new();
    let headers = json!({"target-sr-cluster": "lsrc-1", "Confluent-Identity-Pool-Id": "pool-1"});
    // The credentials are ann:hunter2.
    let registry = Registry::stub(json!({"subject": "ann", "authorizations": ["Basic YW5uOmh1bnRlcjI="],
        "headers": headers, "certificates": certificates.folder(), "mutual": false}));
    let ask_with = |secret: &str, pool: &str| {
        let (ca, url) = (certificates.path("ca.crt"), &registry.url);
        let config = format!(
            "ca_file = {ca:?}\nheaders = {{ target-sr-cluster = 'lsrc-1', Confluent-Identity-Pool-Id = '{pool}' }}\n\
             oauth = {{ token_url = '{url}/token', client_id = 'ann', client_secret = '{secret}', ca_file = {ca:?} }}"
        );
        outcome(&codec(&registry, &config), &framed(&FIRST_ID))
    };
    assert_eq!(ask_with("hunter2", "pool-1"), "unreadable: the registry has no schema 1");
    assert!(ask_with("hunter2", "pool-2").contains("401 Unauthorized for /schemas/ids/1"));
    let refused = ask_with("hunter3", "pool-1");
    assert!(refused.contains("no token from") && !refused.contains("hunter"), "{refused}");
}
