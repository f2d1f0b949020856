//! What admission promises for any input, checked against permissions counted out one by one.

use precedent::admission::{Admission, InMemoryLookup, admit};
use precedent::contract::{Answer, PrecedentKey};
use serde_json::{Value, json, to_value};

use crate::generate::{allow, answer, capability, for_seeds, key, permitted, pick, some};
use crate::library::read;
use crate::support::records::with;

/// Calls `holds` with the proposal, the cited approvals and the decision of each admitted allow.
fn for_admitted_allows(mut holds: impl FnMut(&Value, &[Value], &Value)) {
    let mut matches = [0, 0];
    for_seeds(6000, |rng| {
        let ids = &["a1", "a2"][..rng.usize(1..=2)];
        let approvals: Vec<_> = ids.iter().map(|id| answer(rng, id, "approved")).collect();
        let question = if rng.bool() { approvals[0]["key"].clone() } else { key(rng) };
        let proposal = allow(rng, question, ids);
        let lookup: InMemoryLookup = approvals.iter().filter_map(|it| read::<Answer>(it).into_precedent()).collect();
        if let Admission::Admitted(decision) = admit(&read(&proposal), &lookup) {
            matches[usize::from(decision.is_narrowed())] += 1;
            holds(&proposal, &approvals, &to_value(decision).unwrap());
        }
    });
    assert!(matches.iter().all(|&count| count > 100), "too few exact or fuzzy allows to prove anything: {matches:?}");
}

#[test]
fn an_admitted_allow_lies_within_every_cited_approval() {
    for_admitted_allows(|_, approvals, decision| {
        let granted = &decision["constraints"];
        assert_eq!(granted["delegationDepth"], 0);
        for approval in approvals {
            assert!(permitted(&decision["capabilities"]).is_subset(&permitted(&approval["capabilities"])));
            let bounds = &approval["constraints"];
            assert!(granted["notBefore"].as_str() >= bounds["notBefore"].as_str());
            assert!(bounds["expiresAt"].as_str().is_none_or(|end| granted["expiresAt"].as_str().unwrap() <= end));
            assert!(bounds["maxUses"].as_u64().is_none_or(|uses| granted["maxUses"].as_u64().unwrap() <= uses));
            let within = |listed: &Vec<_>| granted["purposes"].as_array().unwrap().iter().all(|it| listed.contains(it));
            assert!(bounds["purposes"].as_array().is_none_or(within));
        }
    });
}

#[test]
fn a_fuzzy_allow_lies_within_the_request() {
    for_admitted_allows(|proposal, _, decision| {
        let within = permitted(&decision["capabilities"]).is_subset(&permitted(&proposal["request"]["capabilities"]));
        assert!(within || decision["match"] == "exact");
    });
}

#[test]
fn order_and_repeats_never_change_a_digest() {
    // The first three collate as equal, or nearly so.
    let names = ["é", "e\u{301}", "e\u{301}\u{200b}", "E", "漢", "😀", "～"];
    for_seeds(1000, |rng| {
        let mut capabilities = some(rng, 2..=5, |rng| with(capability(rng), "/resource/namespace", pick(rng, &names)));
        capabilities.push(with(capabilities[0].clone(), "/resource/namespace", pick(rng, &names)));
        let before = with(answer(rng, "a1", "approved"), "/key/capabilities", capabilities.clone());
        let before = with(before, "/capabilities", capabilities.clone());

        capabilities.push(capabilities[0].clone());
        rng.shuffle(&mut capabilities);
        capabilities.iter_mut().for_each(|it| rng.shuffle(it["actions"].as_array_mut().unwrap()));
        let after =
            with(with(before.clone(), "/key/capabilities", capabilities.clone()), "/capabilities", capabilities);
        let after = with(with(after, "/decidedAt", "2030-01-01T00:00:00Z"), "/metadata", json!({"label": "new"}));

        assert_eq!(read::<PrecedentKey>(&before["key"]).digest(), read::<PrecedentKey>(&after["key"]).digest());
        assert_eq!(read::<Answer>(&before).version(), read::<Answer>(&after).version());
    });
}
