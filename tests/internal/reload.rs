//! A changed policy is in force once it is known to be whole. Until then it can only add holds.

use std::os::unix::fs::symlink;

use precedent::authority::{Circumstances, ending};
use precedent::contract::{Answer, Digest, from_json};
use precedent::decision::{Outcome, decide};
use precedent::evidence::Answers;
use serde_json::Value;

use super::support::records::{ask, now};
use super::support::signing::Files;
use super::support::{project, wait_until};
use crate::infra::config::{AuthorityConfig, RulesSource};

const LOOSE: &str = "[adapters]\nfiles = [\"*\"]\n";
const STRICT: &str =
    "[adapters]\nfiles = [\"*\"]\n[[prohibitions]]\nname = \"hr\"\non = { namespace = \"files\", path = [\"hr\"] }\n";

fn watch(path: impl Into<std::path::PathBuf>) -> RulesSource {
    RulesSource::watch(&AuthorityConfig { policy: Some(path.into()), ..AuthorityConfig::default() }).unwrap()
}

fn is(rules: Option<&precedent::authority::Rules>, text: &str) -> bool {
    rules.is_some_and(|rules| rules.policy.as_ref().unwrap().digest() == Digest::of(text.as_bytes()))
}

fn enforces(source: &RulesSource, text: &str) -> bool {
    is(Some(source.current()), text)
}

#[track_caller]
fn reload_until(source: &mut RulesSource, holds: impl Fn(&RulesSource) -> bool) {
    wait_until("the change to be noticed", || source.reload(false) && holds(source));
}

#[track_caller]
fn wait_for_draft(source: &mut RulesSource, text: &str) {
    reload_until(source, |source| is(source.current().draft.as_deref(), text));
}

fn read<T: serde::de::DeserializeOwned>(json: &Value) -> T {
    from_json(json.to_string().as_bytes()).unwrap()
}

#[test]
fn a_change_in_place_adds_holds_and_neither_loosens_nor_revokes_until_the_signal() {
    let answers: Answers = [read::<Answer>(&ask("hr").approved())].into_iter().collect();
    let judge = |source: &RulesSource| {
        decide(&read(&ask("hr").again()), &Circumstances::new(&answers, source.current(), now().parse().unwrap()))
            .outcome
    };
    let files = Files::new();
    let mut source = watch(files.text("policy.toml", LOOSE));
    let Outcome::Decided(granted) = judge(&source) else { panic!() };
    let is_revoked = |source: &RulesSource| {
        ending(&granted.entry, &Circumstances::new(&answers, source.current(), now().parse().unwrap()), false).is_some()
    };

    files.text("policy.toml", STRICT);
    wait_for_draft(&mut source, STRICT);
    assert_eq!(
        (judge(&source).reasons(), is_revoked(&source), source.is_outdated()),
        (vec!["prohibited"], false, true)
    );
    source.reload(true);
    assert!(is_revoked(&source) && !source.is_outdated() && source.current().draft.is_none());

    files.text("policy.toml", LOOSE);
    wait_for_draft(&mut source, LOOSE);
    assert_eq!(judge(&source).reasons(), ["prohibited"]);
    source.reload(true);
    assert_eq!(judge(&source).name(), "allowed");
}

#[test]
fn a_bad_file_is_reported_until_it_is_mended_however_it_came() {
    let files = Files::new();
    let path = files.text("policy.toml", STRICT);
    let mut source = watch(&path);
    for bad in [Some(""), Some("[adapters"), None] {
        bad.map_or_else(|| std::fs::remove_file(&path).unwrap(), |bad| _ = files.text("policy.toml", bad));
        source.reload(true);
        assert!(enforces(&source, STRICT) && source.is_outdated(), "{bad:?}");
    }
    files.text("policy.toml", STRICT);
    source.reload(false);
    assert!(!source.is_outdated());
}

#[test]
fn a_file_renamed_into_place_is_whole_but_one_made_anew_there_may_not_be() {
    let files = Files::new();
    let path = files.text("policy.toml", STRICT);
    let mut source = watch(&path);
    for text in [LOOSE, STRICT] {
        std::fs::rename(files.text("next.toml", text), &path).unwrap();
        reload_until(&mut source, |source| enforces(source, text) && !source.is_outdated());
    }

    // As an editor saves: the old file is moved away, and a new one is written under its name.
    std::fs::rename(&path, format!("{path}~")).unwrap();
    files.text("policy.toml", LOOSE);
    wait_for_draft(&mut source, LOOSE);
    assert!(enforces(&source, STRICT) && source.is_outdated());
}

#[test]
fn no_part_of_a_policy_that_is_written_in_place_is_ever_in_force() {
    let whole = std::fs::read_to_string(project("config/policy.toml")).unwrap();
    let files = Files::new();
    let mut source = watch(files.text("policy.toml", &whole));
    for cut in 0..whole.len() {
        files.text("policy.toml", &whole[..cut]);
        (0..3).for_each(|_| _ = source.reload(false));
        assert!(enforces(&source, &whole), "took up {:?}", &whole[..cut]);
    }
}

#[test]
fn a_config_map_swap_is_followed() {
    let files = Files::new();
    let at = |name: &str| files.0.path().join(name);
    let swap_in = |generation: &str, text: &str| {
        std::fs::create_dir(at(generation)).unwrap();
        files.text(&format!("{generation}/policy.toml"), text);
        symlink(generation, at("..data_tmp")).unwrap();
        std::fs::rename(at("..data_tmp"), at("..data")).unwrap();
    };
    swap_in("..1", STRICT);
    symlink("..data/policy.toml", at("policy.toml")).unwrap();
    let mut source = watch(at("policy.toml"));

    swap_in("..2", "");
    std::fs::remove_dir_all(at("..1")).unwrap();
    reload_until(&mut source, RulesSource::is_outdated);
    assert!(enforces(&source, STRICT));
    swap_in("..3", LOOSE);
    reload_until(&mut source, |source| enforces(source, LOOSE) && !source.is_outdated());
}

#[test]
fn a_file_written_where_a_link_was_may_not_be_whole_and_one_renamed_over_a_link_is() {
    let files = Files::new();
    let path = files.0.path().join("policy.toml");
    symlink(files.text("first.toml", STRICT), &path).unwrap();
    let mut source = watch(&path);
    std::fs::remove_file(&path).unwrap();
    files.text("policy.toml", LOOSE);
    wait_for_draft(&mut source, LOOSE);
    assert!(enforces(&source, STRICT));

    let path = files.0.path().join("other.toml");
    symlink("first.toml", &path).unwrap();
    let mut source = watch(&path);
    std::fs::rename(files.text("next.toml", LOOSE), &path).unwrap();
    reload_until(&mut source, |source| enforces(source, LOOSE));
}

#[test]
fn renames_are_heard_after_the_folder_has_been_made_anew() {
    let files = Files::new();
    let folder = files.0.path().join("rules");
    std::fs::create_dir(&folder).unwrap();
    let path = files.text("rules/policy.toml", STRICT);
    let mut source = watch(&path);
    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::create_dir(&folder).unwrap();
    files.text("rules/policy.toml", LOOSE);
    wait_for_draft(&mut source, LOOSE);
    std::fs::rename(files.text("rules/next.toml", LOOSE), &path).unwrap();
    reload_until(&mut source, |source| enforces(source, LOOSE));
}
