//! The codec under other writers' schemas, and under damage.

use apache_avro::Schema;
use apache_avro::types::Value as Avro;
use apache_avro::writer::datum::GenericDatumWriter;
use precedent::contract::{Answer, GrantUse, from_json, to_json};
use precedent::evidence::Entry;
use serde_json::{Value, json};

use super::support::decisions::made;
use super::support::records::{ask, with};
use super::support::wire::{Registry, answers_with_twins, avro_schema};
use crate::infra::codec::{Codec, Output};
use crate::infra::config::Config;
use crate::infra::fault::{Fault, Stall};
use crate::infra::files::RecordFile;
use crate::infra::record::{Header, Record};

fn codec(wire: &str) -> Codec {
    toml::from_str::<Config>(&format!("[wire]\n{wire}")).unwrap().codec().unwrap()
}

fn codec_of(registry: &Registry) -> Codec {
    codec(&format!("registry.url = '{}'", registry.url))
}

fn record(value: impl Into<Vec<u8>>) -> Record {
    Record::new("key", Some(value.into()))
}

/// The answer as JSON, or why it is unreadable.
fn read(codec: &Codec, record: &Record) -> Result<Value, String> {
    match codec.entry(record).unwrap() {
        Entry::Answer(answer) => Ok(json!(answer)),
        Entry::Unreadable(unreadable) => Err(unreadable.cause),
        Entry::Deleted => Ok(Value::Null),
    }
}

fn answers() -> Vec<Answer> {
    let json = answers_with_twins().into_iter().chain([with(
        with(ask("docs").approved(), "/metadata", json!({"ticket": [1, null, {"metadata": "text"}]})),
        "/constraints/expiresAt",
        "9999-12-31T23:59:59.999Z",
    )]);
    json.map(|json| from_json(json.to_string().as_bytes()).unwrap()).collect()
}

#[test]
fn a_use_survives_avro() {
    let codec = codec("uses = 'avro-single-object'");
    let retry = with(with(made(0, 0).used("use-2", 9), "/retryOf", "use-1"), "/note", "check the totals");
    for json in [made(0, 0).stopped("use-0", 9), retry] {
        let written: GrantUse = from_json(json.to_string().as_bytes()).unwrap();
        assert_eq!(json!(written), json);
        let avro = record(codec.encode(Output::Use(&written), None).unwrap().value);
        assert!(avro.value.as_ref().unwrap().starts_with(&[0xC3, 1]));
        assert_eq!(from_json::<GrantUse>(&codec.json(&avro).unwrap().unwrap()), Ok(written));
    }
}

#[test]
fn an_answer_survives_avro_and_no_cut_or_extra_byte_goes_unnoticed() {
    let codec = codec("resolved = 'avro-single-object'");
    for (index, answer) in answers().iter().rev().enumerate() {
        let bytes = codec.encode(Output::Answer(answer), None).unwrap().value;
        assert_eq!(read(&codec, &record(&*bytes)), Ok(json!(answer)));
        if index % 100 == 0 {
            (1..bytes.len()).for_each(|len| assert!(read(&codec, &record(&bytes[..len])).is_err(), "cut at {len}"));
            let longer = read(&codec, &record([&bytes[..], &[0]].concat()));
            assert_eq!(longer, Err("$: not valid Avro: 1 bytes follow the record".into()));
        }
    }
}

#[test]
fn an_approval_whose_header_announces_its_end_is_not_read_as_one() {
    let approval = answers().into_iter().find(|answer| answer.outcome.approval().is_some()).unwrap();
    let typed = |kind| Record { headers: vec![Header::new("ce_type", kind)], ..record(to_json(&approval)) };
    assert!(read(&codec(""), &typed("com.host.answer.created")).is_ok());
    assert!(read(&codec(""), &typed("com.host.answer.deleted")).unwrap_err().contains("Publish a withdrawal"));
}

#[test]
fn a_huge_declared_length_is_refused_before_it_is_allocated() {
    let codec = codec("resolved = 'avro-single-object'");
    let bytes = codec.encode(Output::Answer(&answers()[0]), None).unwrap().value;
    // The outcome, and then a request id of 256 MiB.
    let cause = read(&codec, &record([&bytes[..11], &[0x80, 0x80, 0x80, 0x80, 0x02]].concat())).unwrap_err();
    assert!(cause.contains("declares more than the 33554432 bytes"), "{cause}");
}

fn damage(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        match random.u8(..4) {
            0 => bytes[at] = random.u8(..),
            1 => bytes[at] = *random.choice(b"{}[]\",\\\n\x00\x01\xff").unwrap(),
            2 => drop(bytes.splice(at..at, vec![0xff; random.usize(1..10)])),
            _ => drop(bytes.remove(at)),
        }
    }
}

#[test]
fn a_damaged_record_is_refused_or_valid_and_never_a_panic_a_wait_or_a_deletion() {
    let (codecs, answers) = ([codec(""), codec("resolved = 'avro-single-object'")], answers());
    let mut refused = 0;
    for seed in 0..6000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let codec = random.choice(&codecs).unwrap();
        let mut bytes = codec.encode(Output::Answer(random.choice(&answers).unwrap()), None).unwrap().value;
        damage(&mut bytes, &mut random);
        let damaged = record(bytes);
        assert!(codec.proposal(&damaged).unwrap().is_err(), "seed {seed}");
        match read(codec, &damaged) {
            Ok(json) => assert_eq!(json!(from_json::<Answer>(json.to_string().as_bytes()).unwrap()), json, "{seed}"),
            Err(_) => refused += 1,
        }
    }
    assert!((3000..6000).contains(&refused), "{refused}");
}

#[test]
fn a_damaged_array_of_answers_fails_or_keeps_every_record() {
    let (answers, file) = (answers(), tempfile::NamedTempFile::new().unwrap());
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = serde_json::to_vec_pretty(&random.choose_multiple(&answers[..20], 3)).unwrap();
        damage(&mut bytes, &mut random);
        std::fs::write(file.path(), bytes).unwrap();
        let lines = RecordFile::open(file.path()).unwrap();
        let read: Option<Vec<Answer>> = lines.map(|line| line.ok()?.parse("answers").ok()).collect();
        assert!(read.is_none_or(|read| read.len() == 3), "seed {seed}");
    }
}

/// An approval of the `docs` question by a writer with its own idea of `constraints`, which it takes from
/// another subject. That record has the one field `name`, of type `kind`.
fn approval_with(registry: &Registry, name: &str, kind: Value, value: Avro) -> Record {
    let bounds = json!({"type": "record", "name": "host.Bounds", "fields": [{"name": name, "type": kind}]});
    let subject = format!("bounds-{}", fastrand::u64(..));
    registry.register(&subject, &json!({"schema": bounds.to_string()}));
    let mut schema = avro_schema("answer");
    schema["fields"][4] = json!({"name": "constraints", "type": "host.Bounds"});
    let references = json!([{"name": "host.Bounds", "subject": subject, "version": 1}]);
    let request = json!({"schema": schema.to_string(), "references": references});
    let mut bytes = registry.register(&format!("answers-{subject}"), &request);

    let ours = codec("resolved = 'avro-single-object'");
    let answer = from_json(ask("docs").approved().to_string().as_bytes()).unwrap();
    let plain = ours.encode(Output::Answer(&answer), None).unwrap().value;
    let our_schema = Schema::parse(avro_schema("answer")).unwrap();
    let reader = apache_avro::reader::datum::GenericDatumReader::builder(&our_schema).build().unwrap();
    let Avro::Record(mut fields) = reader.read_value(&mut &plain[10..]).unwrap() else { panic!("not a record") };
    fields[4].1 = Avro::Record(vec![(name.into(), value)]);
    schema["fields"][4]["type"] = bounds;
    let schema = Schema::parse(schema).unwrap();
    GenericDatumWriter::builder(&schema).build().unwrap().write_value(&mut bytes, Avro::Record(fields)).unwrap();
    record(bytes)
}

#[test]
fn another_writers_schema_is_read_rightly_or_refused_by_name() {
    const MILLIS: i64 = 1_798_761_599_999;
    let registry = Registry::stub(json!({}));
    let codec = codec_of(&registry);
    let time = |unit: &str| json!({"type": "long", "logicalType": unit});
    let (expiry, nullable) = (json!({"expiresAt": "2026-12-31T23:59:59.999Z"}), json!(["string", "null"]));
    let union = |index, value| Avro::Union(index, Box::new(value));
    for (name, kind, value, expected) in [
        ("expiresAt", time("timestamp-millis"), Avro::TimestampMillis(MILLIS), Ok(&expiry)),
        ("expiresAt", time("timestamp-micros"), Avro::TimestampMicros(MILLIS * 1000 + 999), Ok(&expiry)),
        ("expiresAt", time("timestamp-nanos"), Avro::TimestampNanos(MILLIS * 1_000_000), Ok(&expiry)),
        ("expiresAt", json!("string"), "2027-01-01T00:59:59.999+01:00".into(), Ok(&expiry)),
        ("maxUses", json!("int"), Avro::Int(3), Ok(&json!({"maxUses": 3}))),
        ("ipRange", nullable.clone(), union(1, Avro::Null), Ok(&json!({}))),
        ("ipRange", nullable, union(0, "10.0.0.0/8".into()), Err("unknown field")),
        ("expires_at", time("timestamp-millis"), Avro::TimestampMillis(MILLIS), Err("unknown field")),
        ("expiresAt", time("timestamp-millis"), Avro::TimestampMillis(MILLIS * 1000), Err("another unit")),
        ("expiresAt", time("local-timestamp-millis"), Avro::LocalTimestampMillis(MILLIS), Err("no UTC offset")),
        ("expiresAt", json!("long"), Avro::Long(MILLIS), Err("is a number")),
        ("maxUses", json!("double"), Avro::Double(f64::NAN), Err("not a finite number")),
        ("purposes", json!("bytes"), Avro::Bytes(vec![]), Err("Avro type Bytes")),
    ] {
        match (read(&codec, &approval_with(&registry, name, kind, value)), expected) {
            (Ok(answer), Ok(constraints)) => assert_eq!(&answer["constraints"], constraints),
            (Err(cause), Err(why)) => {
                assert!(cause.starts_with(&format!("$.constraints.{name}: ")) && cause.contains(why), "{cause}");
            }
            (read, expected) => panic!("{name}: {read:?}, not {expected:?}"),
        }
    }
}

#[test]
fn only_the_registrys_own_word_makes_a_record_bad_and_no_failure_is_remembered() {
    let registry = Registry::stub(json!({}));
    let (codec, answer) = (codec_of(&registry), ask("docs").refused());
    let framed = |id: u8| record([&[0, 0, 0, 0, id], answer.to_string().as_bytes()].concat());
    let waits = |codec: &Codec| matches!(codec.entry(&framed(1)), Err(Fault::Wait(Stall::Registry, _)));

    registry.set_down(true);
    assert!(waits(&codec));
    registry.set_down(false);
    assert!(waits(&self::codec(&format!("registry.url = '{}/wrong/path'", registry.url))));
    assert_eq!(read(&codec, &framed(1)), Err("$: the registry has no schema 1".into()));

    let prefix = registry.register("json", &json!({"schemaType": "JSON", "schema": "{}"}));
    registry.register("proto", &json!({"schemaType": "PROTOBUF", "schema": "syntax = \"proto3\";"}));
    assert_eq!(read(&codec, &framed(1)), Ok(answer.clone()));
    assert!(read(&codec, &framed(2)).unwrap_err().contains("is PROTOBUF"));
    assert!(read(&codec, &record(&*prefix)).unwrap_err().contains("nothing follows"));
    assert!(read(&self::codec(""), &framed(1)).unwrap_err().contains("no --registry-url"));

    registry.set_down(true);
    let headers = vec![Header::new("__value_schema_id", prefix)];
    assert_eq!(read(&codec, &Record { headers: headers.clone(), ..record(answer.to_string()) }), Ok(answer));
    assert_eq!(read(&codec, &Record { headers, ..Record::new("key", None) }), Ok(Value::Null));
}

#[test]
fn a_hosts_own_single_object_schema_is_read_unless_its_fingerprint_is_ambiguous() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let config = |schema: &str| {
        std::fs::write(file.path(), schema).unwrap();
        toml::from_str::<Config>(&format!("wire.writer_schemas = [{:?}]", file.path())).unwrap()
    };
    let micros = avro_schema("answer").to_string().replace("timestamp-millis", "timestamp-micros");
    assert!(config(&micros).codec().err().unwrap().to_string().contains("only in logical types"));

    let theirs = micros.replace("\"Answer\"", "\"Resolution\"");
    let fingerprint = Schema::parse_str(&theirs).unwrap().fingerprint::<apache_avro::rabin::Rabin>().bytes;
    let answer = with(ask("docs").refused(), "/decidedAt", "2026-01-01T00:00:00.000Z");
    let ours = codec("resolved = 'avro-single-object'");
    let mut bytes =
        ours.encode(Output::Answer(&from_json(answer.to_string().as_bytes()).unwrap()), None).unwrap().value;
    bytes[2..10].copy_from_slice(&fingerprint);
    assert!(read(&ours, &record(&*bytes)).unwrap_err().contains("add the writer's to writer_schemas"));
    let as_micros = read(&config(&theirs).codec().unwrap(), &record(bytes));
    assert!(as_micros.unwrap_err().contains("$.decidedAt: is before the year 2000"));
}

#[test]
fn only_a_well_formed_traceparent_gives_a_proposal_its_trace_id() {
    let (codec, trace) = (codec(""), "0af7651916cd43dd8448eb211c80319c");
    let trace_id = |proposal: Value, parent: String| {
        let traced = Record { headers: vec![Header::new("traceparent", parent)], ..record(proposal.to_string()) };
        codec.proposal(&traced).unwrap().unwrap().trace_id.map(|id| id.to_string())
    };
    let good = format!("00-{trace}-b7ad6b7169203331-01");
    assert_eq!(trace_id(ask("docs").again(), good.clone()).as_deref(), Some(trace));
    assert_eq!(trace_id(ask("docs").again(), format!("01{}-more", &good[2..])).as_deref(), Some(trace));
    assert_eq!(trace_id(with(ask("docs").again(), "/traceId", "own"), good.clone()).as_deref(), Some("own"));
    let zeros = good.replace(trace, &"0".repeat(32));
    for bad in [good.to_uppercase(), format!("{good}-more"), format!("ff{}", &good[2..]), good[..54].into(), zeros] {
        assert_eq!(trace_id(ask("docs").again(), bad), None);
    }
}

#[test]
fn text_is_written_as_serde_json_writes_it_wherever_an_escape_falls() {
    // The writer takes 16 or 32 bytes at a time.
    for special in (0..=0x80).filter_map(char::from_u32).chain(['\u{2028}', '\u{feff}', '🦀']) {
        for (before, after) in (0..70).flat_map(|before| [0, 1, 33].map(|after| (before, after))) {
            let text = format!("{}{special}{}", "a".repeat(before), "b".repeat(after));
            let record = json!({&text: [text]});
            assert_eq!(to_json(&record), record.to_string().as_bytes());
        }
    }
}
