//! `--trust signatures`, against answers that Python signed.

use std::sync::Arc;

use precedent::authority::{Circumstances, Rules, recheck};
use precedent::contract::{Answer, Digest};
use precedent::evidence::Answers;
use precedent::signing::Keys;
use serde_json::{Value, json};

use crate::library::{self, read};
use crate::support::records::{ask, hours_ago, now, with};
use crate::support::signing::{Files, given_by, jwk, sign_py, signed};
use crate::support::{gist, precedent, project};

fn verdict(keys: &[Value], proposal: Value, answers: &[Value]) -> Value {
    let keys = Keys::parse(&json!({"keys": keys}).to_string()).unwrap();
    library::verdict(&proposal, answers, &Rules { keys: Some(keys.into()), ..Rules::default() })
}

#[test]
fn only_the_deciders_signature_on_this_very_answer_counts() {
    let keys = [jwk("ann", "ann"), jwk("bo", "bo")];
    let docs = ask("docs");
    let good = signed("ann", "ann", with(docs.approved(), "/constraints", json!({"delegationDepth": 3})));
    let changed = |pointer, value: Value| with(good.clone(), pointer, value);
    assert_eq!(gist(&verdict(&keys, docs.again(), std::slice::from_ref(&good))), "allowed");
    let relabelled =
        with(changed("/metadata", json!({"label": "Docs"})), "/capabilities", docs.width(&["write", "read"]));
    assert_eq!(gist(&verdict(&keys, docs.again(), &[relabelled])), "allowed");

    let payload = good["attestation"].as_str().unwrap().split('.').nth(1).unwrap();
    // {"alg":"none","typ":"precedent-answer-v1+jwt"}
    let no_algorithm = format!("eyJhbGciOiJub25lIiwidHlwIjoicHJlY2VkZW50LWFuc3dlci12MStqd3QifQ.{payload}.");
    for (answer, why) in [
        (changed("/attestation", Value::Null), "is not signed."),
        (changed("/attestation", json!("human approved")), "not a JWS"),
        (changed("/attestation", json!(no_algorithm)), "not a JWS"),
        (changed("/decidedBy", Value::Null), "does not say who"),
        (changed("/capabilities", docs.width(&["*"])), "another version"),
        (changed("/constraints", json!({"delegationDepth": 4})), "another version"),
        (changed("/key/purpose", json!("anything")), "another version"),
        (changed("/decidedAt", json!(hours_ago(1))), "another time"),
        (changed("/requestId", json!("other")), "another request"),
        (changed("/key/namespaceId", json!("lab")), "another namespace"),
        (given_by("bo", good.clone()), "listed key of human:bo"),
        (signed("bo", "ann", docs.approved()), "listed key of human:ann"),
    ] {
        let proposal = with(docs.again(), "/citedRequestIds", json!([answer["requestId"]]));
        let proposal = with(proposal, "/request/namespaceId", answer["key"]["namespaceId"].clone());
        let hold = &verdict(&keys, proposal, &[answer])["holds"][0];
        assert!(
            hold["code"] == "approval_unsigned" && hold["message"].as_str().unwrap().contains(why),
            "{why}: {hold}"
        );
    }
    let by_another = [signed("bo", "bo", docs.approved())];
    assert_eq!(gist(&verdict(&keys, docs.again(), &by_another)), "held approver_not_authorized");
}

#[test]
fn an_unsigned_answer_can_stop_a_decision_but_never_back_one() {
    let keys = [jwk("ann", "ann")];
    let (docs, logs) = (ask("docs"), ask("logs"));
    let (approval, refusal) = (signed("ann", "ann", docs.approved()), signed("ann", "ann", logs.refused()));
    let again = |answer| with(answer, "/requestId", "again");
    for later in [
        again(docs.refused()),
        again(docs.withdrawn()),
        again(docs.approved_for(&["read"])),
        ask("docs/plan").refused(),
    ] {
        assert_eq!(gist(&verdict(&keys, docs.again(), &[approval.clone(), later])), "held evidence_conflict");
    }
    let deny = |answers: &[Value]| gist(&verdict(&keys, logs.deny(&logs), answers));
    assert_eq!(deny(std::slice::from_ref(&refusal)), "denied");
    assert_eq!(deny(&[logs.refused()]), "held approval_unsigned");
    assert_eq!(deny(&[refusal, again(logs.withdrawn())]), "held evidence_conflict");
}

#[test]
fn a_key_verifies_only_if_it_says_that_it_may_and_typ_is_a_media_type() {
    let (docs, key) = (ask("docs"), jwk("ann", "ann"));
    let outcome = |key: &Value, answer: &Value| {
        gist(&verdict(std::slice::from_ref(key), docs.again(), std::slice::from_ref(answer)))
    };
    let answer = signed("ann", "ann", docs.approved());
    for (field, fit, unfit) in [
        ("/use", json!("sig"), json!("enc")),
        ("/key_ops", json!(["verify"]), json!(["deriveKey"])),
        ("/alg", json!("EdDSA"), json!("ES256")),
        ("/alg", json!("Ed25519"), json!("ECDH-ES")),
    ] {
        let judged = [fit, unfit].map(|value| outcome(&with(key.clone(), field, value), &answer));
        assert_eq!(judged, ["allowed", "held approval_unsigned"], "{field}");
    }
    let typed = |typ| sign_py(&["sign", "ann", typ], &given_by("ann", docs.approved()).to_string()).json().remove(0);
    let types = ["application/precedent-answer-v1+jwt", "Precedent-Answer-V1+JWT", "text/precedent-answer-v1+jwt"];
    assert_eq!(types.map(|typ| outcome(&key, &typed(typ))), ["allowed", "allowed", "held approval_unsigned"]);
}

#[test]
fn keys_rotate_without_losing_older_answers() {
    let docs = ask("docs");
    let before = signed("ann", "ann", with(docs.approved(), "/decidedAt", hours_ago(2)));
    let (late, renewed) = (signed("ann", "ann", docs.approved()), signed("p256-ann", "ann", docs.approved()));
    let keys = [with(jwk("ann", "ann"), "/retiredAt", hours_ago(1)), jwk("p256-ann", "ann")];
    let outcome = |keys, answer: &Value| gist(&verdict(keys, docs.again(), std::slice::from_ref(answer)));
    assert_eq!(
        [&before, &renewed, &late].map(|it| outcome(&keys, it)),
        ["allowed", "allowed", "held approval_unsigned"]
    );
    assert_eq!(outcome(&keys[1..], &before), "held approval_unsigned");
}

#[test]
fn anyone_may_take_a_grants_support_away_and_only_a_signature_gives_it() {
    let (docs, key) = (ask("docs"), jwk("ann", "ann"));
    let approval = signed("ann", "ann", docs.approved());
    let grant = read(&verdict(std::slice::from_ref(&key), docs.again(), std::slice::from_ref(&approval))["grant"]);
    let stands = |keys: Value, later: &[Value]| {
        let rules = Rules {
            keys: Some(Arc::new(Keys::parse(&json!({"keys": keys}).to_string()).unwrap())),
            ..Rules::default()
        };
        let answers: Answers = [&approval].into_iter().chain(later).map(read::<Answer>).collect();
        recheck(&grant, &Circumstances::new(&answers, &rules, now().parse().unwrap())).ok
    };
    assert!(stands(json!([key]), &[docs.approved_for(&["*"])]) && !stands(json!([]), &[]));
    for no in [docs.withdrawn(), docs.approved_for(&["read"]), with(docs.refused(), "/requestId", "again")] {
        assert!(!stands(json!([key]), std::slice::from_ref(&no)));
        assert!(!stands(json!([key]), &[no.clone(), docs.approved(), signed("bo", "ann", docs.approved())]));
        assert!(stands(json!([key]), &[no, signed("ann", "ann", docs.approved())]));
    }
}

#[test]
fn a_key_file_that_cannot_be_trusted_stops_the_command() {
    let (files, key) = (Files::new(), jwk("ann", "ann"));
    let empty = files.text("empty.jsonl", "");
    let fails = |args: &[&str], why: &str| {
        let ran = precedent(&[&["check", &empty, "--resolved", &empty], args].concat());
        assert!(ran.status == 2 && ran.stderr.contains(why), "{why}: {ran:#?}");
    };
    for (keys, why) in [
        (vec![with(key.clone(), "/d", "AAAA")], "is a private key"),
        (vec![with(key.clone(), "/x", "AAAA")], "not 32 bytes"),
        (vec![with(key.clone(), "/sub", "ann")], "$.keys[0].sub: must be KIND:ID"),
        (vec![json!({"kty": "oct", "k": "AAAA", "sub": "human:ann"})], "Ed25519 or P-256"),
        (vec![key.clone(), with(key.clone(), "/sub", "human:bo")], "the same key"),
    ] {
        fails(&["--trust", "signatures", "--keys", &files.keys(&keys)], why);
    }
    fails(&["--trust", "signatures"], "pass --keys");
    fails(&["--keys", &files.keys(&[key])], "only --trust signatures");
}

#[test]
fn the_documented_vectors_hold() {
    let page = std::fs::read_to_string(project("docs/reference/signing.md")).unwrap();
    let (_, vectors) = page.split_once("## Test vectors").unwrap();
    let blocks: Vec<_> =
        vectors.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap().1.trim()).collect();
    let [answer, key_bytes, version_bytes, keys, token] = blocks[..] else { panic!("{blocks:?}") };
    let answer: Value = serde_json::from_str(answer).unwrap();
    assert_eq!(signed("ann", "ann", answer.clone())["attestation"], token);
    let answer: Answer = read(&with(answer, "/attestation", token));
    assert_eq!(answer.key.digest(), Digest::of(key_bytes.as_bytes()));
    assert_eq!(answer.version(), Digest::of(version_bytes.as_bytes()));
    assert!(vectors.contains(&answer.version().to_string()));
    assert_eq!(Keys::parse(keys).unwrap().verify(&answer), Ok(()));
}
