//! Files as people save them.

use std::io::Write;

use apache_avro::Codec;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::records::{ask, with};
use crate::support::wire::clients;
use crate::support::{Ran, binary, gist, write_lines};

fn proposals() -> Vec<Value> {
    let tricky = with(ask("docs").again(), "/request/metadata", json!({"note": "a \"quote\", a ] and a \\"}));
    vec![tricky, ask("mail").allow(&ask("docs")), ask("docs/é").allow(&ask("docs"))]
}

const GISTS: [&str; 3] = ["allowed", "inadmissible wider_than_precedent", "allowed"];

fn check(proposals: &[u8]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let approval = with(ask("docs").approved(), "/decidedAt", "2020-01-01T00:00:00Z");
    let answers = write_lines(&folder.path().join("answers.jsonl"), &[approval]);
    Ran::of(binary().args(["check", "-", "--resolved", &answers, "--json"]), proposals)
}

fn gists(ran: &Ran) -> Vec<String> {
    ran.json().iter().map(gist).collect()
}

fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(value).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_layout_reads_alike_however_it_was_saved() {
    let proposals = proposals();
    let each = |show: fn(&Value) -> String| proposals.iter().map(show).collect::<Vec<_>>();
    let layouts = [
        each(Value::to_string).join("\n"),
        each(pretty).join("\n"),
        pretty(&json!(proposals)),
        json!(proposals).to_string(),
        format!("[{}]", each(Value::to_string).join(",\n")),
    ];
    for text in layouts {
        let windows = format!("\u{feff}\r\n{}\r\n\r\n", text.replace('\n', "\r\n\r\n"));
        let (front, back) = text.as_bytes().split_at(text.len() / 2);
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [text.clone().into(), gzip(windows.as_bytes()), [gzip(front), gzip(back)].concat(), utf16] {
            assert_eq!(gists(&check(&saved).ok()), GISTS, "{text}");
        }
    }
    assert_eq!(gists(&check(pretty(&proposals[0]).as_bytes()).ok()), ["allowed"]);
    for empty in ["", "\n", "[]", "[\n]\n"] {
        assert_eq!(check(empty.as_bytes()).ok().stdout, "");
    }
}

#[test]
fn a_bad_first_line_does_not_take_the_next_with_it() {
    for first in ["{", "{\"request\":", "[1, 2]", "null", "not json", "\"open", "{}}", "{},"] {
        let ran = check(format!("{first}\n{}\n", ask("docs").again()).as_bytes());
        assert_eq!(gists(&ran), ["invalid", "allowed"], "{first}");
    }
}

#[test]
fn a_fault_in_an_array_is_named_by_line_and_field() {
    let mut proposals = proposals();
    proposals[1]["request"]["requestedAt"] = json!("2026-10-03T12:00:00");
    let text = pretty(&json!(proposals));
    let starts: Vec<_> = (1..).zip(text.lines()).filter(|(_, line)| *line == "  {").map(|(number, _)| number).collect();
    let ran = check(text.as_bytes());
    assert_eq!(gists(&ran), ["allowed", "invalid", "allowed"]);
    let error = &ran.json()[1]["error"];
    assert_eq!(json!([error["line"], error["field"]]), json!([starts[1], "$.request.requestedAt"]));
    assert!(error["message"].as_str().unwrap().contains("UTC offset"), "{error}");

    let line = text.lines().position(|line| line.contains("\"allowed\": true")).unwrap() + 1;
    assert_eq!(check(text.replacen("true", "True", 1).as_bytes()).json()[0]["error"]["line"], line);
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    let (array, lines) =
        (pretty(&json!(proposals())), proposals().iter().map(|it| format!("{it}\n")).collect::<String>());
    let zipped = gzip(lines.as_bytes());
    for (cut, cause) in [
        (&array.as_bytes()[..array.len() - 1], "the file ends inside its array"),
        (&array.as_bytes()[..array.len() - 9], "the file ends inside this record"),
        (&zipped[..zipped.len() - 20], "can't read standard input"),
    ] {
        let ran = check(cut);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{ran:#?}");
    }
}

#[test]
fn an_avro_file_never_ends_early_unnoticed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let step = json!({"do": "save", "record": "proposal", "file": file.path(), "codec": "null", "values": proposals()});
    clients(&json!({"steps": [step]}));
    let whole = std::fs::read(file.path()).unwrap();
    let marker = &whole[whole.len() - 16..];
    let (header, block) = whole.split_at(whole.windows(16).position(|bytes| bytes == marker).unwrap() + 16);

    let after_an_empty_block = [header, &[0, 0], marker, block].concat();
    let compressed = |codec| {
        let reader = apache_avro::Reader::new(&whole[..]).unwrap();
        let schema = reader.writer_schema().clone();
        let mut writer = apache_avro::Writer::with_codec(&schema, Vec::new(), codec).unwrap();
        writer.extend(reader.map(Result::unwrap)).unwrap();
        writer.into_inner().unwrap()
    };
    let [snappy, zstd] = [Codec::Snappy, Codec::Zstandard(Default::default())].map(compressed);
    for saved in [&whole, &gzip(&whole), &after_an_empty_block, &snappy, &zstd] {
        assert_eq!(gists(&check(saved).ok()), GISTS);
    }
    assert_eq!(block[0], 6, "three records, as Avro writes a count");
    for count in [0, 4] {
        let ran = check(&[header, &[count], &block[1..]].concat());
        assert!(ran.status == 2 && ran.stderr.contains("holds more records than it says"), "{ran:#?}");
    }
    let cut_in_a_count = [&whole[..], &[0x80]].concat();
    for cut in [&whole[..40], &whole[..whole.len() - 1], &whole[..whole.len() - 100], &cut_in_a_count] {
        let ran = check(cut);
        assert!(ran.status == 2 && ran.stderr.contains("cut short"), "{ran:#?}");
    }
}

#[test]
fn a_record_past_a_limit_is_refused_and_the_next_is_judged() {
    let padded = |bytes: usize| with(ask("docs").again(), "/request/metadata", json!({"note": "x".repeat(bytes)}));
    let nested = |depth: usize| {
        let deep = format!("{{\"deep\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
        with(ask("docs").again(), "/request/metadata", "HERE").to_string().replace("\"HERE\"", &deep)
    };
    let records = [padded(4 << 20).to_string(), nested(100_000), padded(4_000_000).to_string(), nested(100)];
    for text in [records.join("\n"), format!("[{}]", records.join(","))] {
        let ran = check(text.as_bytes());
        assert_eq!(gists(&ran), ["invalid", "invalid", "allowed", "allowed"]);
        let message = |index: usize| ran.json()[index]["error"]["message"].to_string();
        assert!(message(0).contains("over 4194304 bytes") && message(1).contains("128 levels"), "{}", ran.stdout);
    }
}
