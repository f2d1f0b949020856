//! Two different calls never share a question. Each call is made from a value, which is what "different" means.

use std::collections::HashMap;

use fastrand::Rng;
use precedent::tools::*;
use serde_json::json;

use crate::support::*;

/// Few, so that near misses are common.
const BITS: [&str; 36] = [
    "a",
    "A",
    "b",
    "",
    " ",
    ".",
    "..",
    "/",
    "\\",
    "*",
    "%",
    "%2F",
    "%2e",
    "'",
    "\"",
    "=",
    "\n",
    "\t",
    "⟨",
    "⟩",
    "⟨slash⟩",
    "⟨more⟩",
    "⟨empty⟩",
    "⟨in⟩",
    "⟨set⟩",
    "⟨U+002F⟩",
    "＊",
    "℀",
    "é",
    "e\u{301}",
    "\u{200b}",
    "\u{feff}",
    "😀",
    "≤",
    "~",
    "?",
];

fn text(random: &mut Rng) -> String {
    let start =
        if random.u8(..10) == 0 { "a".repeat(pick(random, &[208, 215, 216, 249, 255, 256, 432])) } else { "".into() };
    start + &String::from_iter((0..random.usize(..3)).map(|_| pick(random, &BITS)))
}

fn texts(random: &mut Rng, least: usize) -> Vec<String> {
    (0..random.usize(least..3)).map(|_| text(random)).collect()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// What it means, and what it asks.
fn some_call(random: &mut Rng) -> (String, Result<Asks, Unaskable>) {
    let name = |text: &String| format!("/{}", text.replace(['/', '\\'], "") + "n");
    match random.u8(..5) {
        0 | 1 => {
            let (words, folder) = (texts(random, 1), String::from_iter(texts(random, 0).iter().map(name)) + "/f");
            let set = (random.u8(..4) == 0).then(|| text(random));
            let input = (random.u8(..4) == 0).then(|| text(random));
            let pattern = (random.u8(..4) == 0).then(|| pick(random, &["*", "a*", "?", "~", "~/a"]));
            let line = set.iter().map(|it| format!("a={}", quoted(it))).chain(words.iter().map(|it| quoted(it)));
            let line = line.chain(pattern.map(String::from)).chain(input.iter().map(|it| format!("<<'E'\n{it}\nE")));
            let line = Vec::from_iter(line).join(" ");
            let asks = bash_in(&folder, &NoDisk, &line);
            asks.iter().for_each(|asks| assert_reads_back(&line, asks, &NoDisk));
            (format!("{:?}", (set, words, pattern, input, folder)), asks)
        }
        2 => {
            let path = String::from_iter(texts(random, 1).iter().map(name));
            let tool = pick(random, &["Read", "Write", "Grep"]);
            let asks = call_in("/", &NoDisk, Client::ClaudeCode, tool, json!({"file_path": path, "path": path}));
            let is_shown = |asks: &Asks| phrases(&asks.questions)[0].contains(&path);
            assert!(asks.as_ref().is_ok_and(is_shown), "{path:?}");
            (format!("{tool} {path}"), asks)
        }
        3 => {
            let start =
                pick(random, &["https://a.example", "http://a.example", "https://a.example:80", "https://b.example"]);
            let end = pick(random, &["", "?", "#", "?a", "#a", "/"]);
            let url = url::Url::parse(&format!("{start}/{}{end}", texts(random, 0).join("/"))).unwrap();
            (url.to_string(), fetch(url.as_str()))
        }
        _ => {
            let value = |random: &mut Rng| match random.u8(..4) {
                0 => json!(random.u8(..2)),
                1 => json!(texts(random, 0)),
                _ => json!(text(random)),
            };
            let arguments = serde_json::Map::from_iter(texts(random, 0).into_iter().map(|name| (name, value(random))));
            let sorted =
                std::collections::BTreeMap::from_iter(arguments.iter().map(|(name, it)| (name, it.to_string())));
            let (server, tool) = (text(random), text(random));
            let asks = Mapping::default().mcp_call(&server, &tool, &json!(arguments).to_string(), &NoDisk);
            (format!("{:?}", (server, tool, sorted)), asks)
        }
    }
}

#[test]
fn two_different_calls_never_share_a_question() {
    let (mut random, cases) = seeded(1000);
    let (mut seen, mut shown) = (HashMap::new(), HashMap::new());
    for _ in 0..cases {
        let (meaning, Ok(asks)) = some_call(&mut random) else { continue };
        assert_sound(&asks);
        let question = &asks.questions[0];
        assert_eq!(*seen.entry(question.clone()).or_insert(meaning.clone()), meaning, "{question}");
        assert_eq!(*shown.entry(format!("{:?}", reading(question))).or_insert(meaning.clone()), meaning);
    }
    println!("{cases} calls asked {} different questions", seen.len());
    assert!(seen.len() > cases / 4);
}
