//! The admission library against the vectors of SharedOS's reference package.

use precedent::admission::{Admission, AuditContext, InMemoryLookup, PrecedentLookup, Reason, admit, audit_event};
use precedent::contract::{
    Answer, CapabilityRequest, Id, Precedent, Proposal, Timestamp, from_json, read_auto_decided,
};
use serde_json::{Value, json, to_value};

use crate::library::read;
use crate::support::records::{ask, by, with};
use crate::support::{check, data};

fn precedents(answers: &[Value]) -> Vec<Precedent> {
    answers.iter().filter_map(|answer| read::<Answer>(answer).into_precedent()).collect()
}

/// The reference keeps timestamps and numbers as they were spelled.
fn normalised(value: &Value) -> Value {
    let field = |(name, value): (&String, &Value)| {
        let value = match name.as_str() {
            "notBefore" | "expiresAt" | "requestedAt" => {
                let instant: jiff::Timestamp = value.as_str().unwrap().parse().unwrap();
                Timestamp::from_millis(instant.as_millisecond()).to_string().into()
            }
            "maxUses" | "delegationDepth" => value.as_f64().into(),
            _ => normalised(value),
        };
        (name.clone(), value)
    };
    value.as_object().map_or_else(|| value.clone(), |object| object.iter().map(field).collect())
}

#[test]
fn the_library_and_check_both_admit_as_the_reference_does() {
    let (answers, proposals) = (data("conformance/resolved.jsonl"), data("conformance/proposals.jsonl"));
    let lookup: InMemoryLookup = precedents(&answers).into_iter().collect();
    let (expected, verdicts) = (data("conformance/expected.jsonl"), check(&proposals, &answers, &[]));
    assert_eq!((expected.len(), verdicts.len()), (600, 600));
    for ((proposal, expected), verdict) in proposals.iter().zip(expected).zip(verdicts) {
        let proposal: Proposal = read(proposal);
        let library =
            json!([proposal.request.key().digest(), normalised(&to_value(admit(&proposal, &lookup)).unwrap())]);
        assert_eq!(library, json!([expected["keyDigest"], normalised(&expected["admission"])]), "{}", expected["kind"]);
        assert_eq!(library, json!([verdict["keyDigest"], normalised(&verdict["admission"])]), "{}", expected["kind"]);
    }
}

#[test]
fn requests_that_the_reference_rejects_are_invalid_at_the_same_field() {
    let cases = data("conformance/invalid.jsonl");
    assert_eq!(cases.len(), 50);
    for case in cases {
        let invalid = from_json::<CapabilityRequest>(case["request"].to_string().as_bytes()).unwrap_err();
        assert_eq!(invalid.field, case["field"], "{}: {invalid}", case["kind"]);
    }
}

#[test]
fn odd_requests_that_the_reference_accepts_read_the_same() {
    let cases = data("conformance/accepted.jsonl");
    assert_eq!(cases.len(), 18);
    for case in cases {
        let request = to_value(read::<CapabilityRequest>(&case["request"])).unwrap();
        assert_eq!(normalised(&request), normalised(&case["parsed"]), "{}", case["kind"]);
    }
}

#[test]
fn audit_events_are_the_references() {
    let [exact, similar, refused] = [("p-exact", "q3"), ("p-similar", "q3"), ("p-refused", "q3")]
        .map(|(id, path)| crate::support::records::Ask { id: id.into(), ..ask(path) });
    let answers = [exact.approved(), with(similar.approved(), "/key/purpose", "another"), refused.refused()];
    let lookup: InMemoryLookup = precedents(&answers).into_iter().collect();
    for case in data("conformance/audit.jsonl") {
        let (context, decision) = (&case["context"], &case["decision"]);
        let proposal = if decision["allowed"] == true { exact.again() } else { exact.deny(&refused) };
        let proposal = by("jaccard-v3", with(proposal, "/citedRequestIds", decision["citedRequestIds"].clone()));
        let Admission::Admitted(admitted) = admit(&read(&proposal), &lookup) else { panic!("{proposal}") };
        let context = AuditContext {
            event_id: read(&case["event"]["id"]),
            namespace_id: read(&context["namespaceId"]),
            actor: read(&context["actor"]),
            authority: read(&context["authority"]),
            owner: read(&context["owner"]),
            purpose: read(&context["purpose"]),
            trace_id: read(&context["traceId"]),
            now: read(&context["now"]),
        };
        assert_eq!(to_value(audit_event(context, &admitted)).unwrap(), case["event"]);
        assert_eq!(read_auto_decided(decision["metadata"].as_object()).as_ref(), Some(admitted.marker()));
    }
}

#[test]
fn a_lookup_that_fails_or_answers_with_other_rows_admits_nothing() {
    struct Fixed(Result<Vec<Precedent>, ()>);
    impl PrecedentLookup for Fixed {
        type Error = ();

        fn load(&self, _: &Id, _: &[Id]) -> Result<Vec<Precedent>, ()> {
            self.0.clone()
        }
    }
    let (right, other) = (ask("docs").approved(), ask("mail").approved());
    let elsewhere = with(right.clone(), "/key/namespaceId", "lab");
    let proposal = read(&ask("docs").again());
    assert!(matches!(admit(&proposal, &Fixed(Ok(precedents(std::slice::from_ref(&right))))), Admission::Admitted(_)));
    let wrong = [vec![], vec![other.clone()], vec![elsewhere], vec![right.clone(), other], vec![right.clone(), right]];
    for answer in wrong.iter().map(|rows| Ok(precedents(rows))).chain([Err(())]) {
        assert_eq!(admit(&proposal, &Fixed(answer)), Admission::Inadmissible(Reason::PrecedentUnavailable));
    }
}
