//! What may be approved or refused in place of a question.

use precedent::tools::*;
use serde_json::json;

use crate::support::*;

#[track_caller]
fn assert_places(asks: Asks, approved: &[&str], refused: &[&str]) {
    let question = &asks.questions[0];
    let paths = |places: Vec<_>| Vec::from_iter(places.iter().map(ToString::to_string));
    assert_eq!(paths(wider_places(question)), approved);
    assert_eq!(paths([vec![refused_place(question)], wider_refusals(question)].concat()), refused);
}

#[test]
fn places_go_from_narrow_to_wide() {
    let git = ["run shell:/git/push/**", "run shell:/git/**"];
    assert_places(bash("git push"), &git, &git);
    assert_places(bash("sudo ls"), &[], &["run shell:/sudo/ls/**", "run shell:/sudo/**"]);
    assert_places(bash("a $B"), &[], &["run shell:/⟨opaque⟩a $B/**"]);
    assert_places(bash("a <<<b"), &["run shell:/a/**"], &["run shell:/a/**"]);

    let write = claude("Write", json!({"file_path": "/a/b"})).unwrap();
    let above = ["write files:/a/**", "write files:/**"];
    assert_places(write, &above, &[&["write files:/a/b"], &above[..]].concat());
    let below = ["read files:/a/**", "read files:/**"];
    assert_places(read("/a"), &below, &[&["read files:/a"], &below[..]].concat());

    let site = ["fetch web:/a.example/https:443/b/**", "fetch web:/a.example/https:443/**", "fetch web:/a.example/**"];
    assert_places(fetch("https://a.example/b/?c").unwrap(), &site, &site);
    let search = claude("WebSearch", json!({"query": "a"})).unwrap();
    assert_places(search, &["search web:/**"], &["search web:/a", "search web:/**"]);

    let tool = ["call tools:/a/b/c=1/**", "call tools:/a/b/**", "call tools:/a/**"];
    assert_places(claude("mcp__a__b", json!({"c": 1})).unwrap(), &tool[..2], &tool);
}

#[test]
fn a_capability_that_the_mapping_would_not_write_has_no_reading_and_no_wider_place() {
    for text in [
        "run shell:/git/status",
        "run shell:/**",
        "* shell:/git/**",
        "run shell:/⟨U+0067⟩it/**",
        "run shell:/git⟨more⟩/**",
        "run shell:/ls/⟨pattern⟩a; b⟨star⟩/**",
        "run shell:/⟨in⟩a/ls/⟨in⟩b",
        "read files:/100%",
        "read files:/a⟨slash⟩b",
        "read files:/a/⟨dot⟩.",
        "share files:/a",
        "fetch web:/good.example@evil.example/https:443",
        "fetch web:/good.example⟨slash⟩/**",
        "call tools:/a/b/c",
        "call tools:/a/b/c=1, d=2",
        "read mail:/a",
    ] {
        let capability = place(text);
        assert_eq!((reading(&capability), wider_places(&capability)), (None, vec![]), "{text}");
        assert_eq!(refused_place(&capability), capability);
    }
}
