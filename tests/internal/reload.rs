//! A changed policy is taken up, but not a broken one, nor one that is still being written.

use std::os::unix::fs::symlink;

use crate::config::{AuthorityConfig, RulesSource};
use crate::contract::Digest;

use super::support::project;
use super::support::signing::Files;

const STRICT: &str = "[adapters]\nfiles = [\"read\"]\n[[prohibitions]]\nname = \"hr\"\non = { namespace = \"hr\" }\n";
const LOOSE: &str = "[adapters]\nfiles = [\"read\"]\n";

fn watch(path: impl Into<std::path::PathBuf>) -> RulesSource {
    RulesSource::load(&AuthorityConfig { policy: Some(path.into()), ..AuthorityConfig::default() }).unwrap()
}

fn enforces(source: &RulesSource, text: &str) -> bool {
    source.current().policy.as_ref().unwrap().digest() == Digest::of(text.as_bytes())
}

fn wait_long(source: &mut RulesSource) {
    (0..12).for_each(|_| _ = source.reload());
}

fn settle(source: &mut RulesSource) {
    source.reload();
    source.reload();
}

#[test]
fn a_change_counts_once_it_has_settled_and_a_bad_one_is_reported_until_mended() {
    let files = Files::new();
    let path = files.text("policy.toml", LOOSE);
    let mut source = watch(&path);
    files.text("policy.toml", STRICT);
    source.reload();
    assert!(enforces(&source, LOOSE));
    source.reload();
    assert!(enforces(&source, STRICT) && !source.is_outdated());

    for bad in [Some(""), Some("# end\n"), Some("[adapters"), None] {
        bad.map_or_else(|| std::fs::remove_file(&path).unwrap(), |bad| _ = files.text("policy.toml", bad));
        settle(&mut source);
        assert!(enforces(&source, STRICT) && source.is_outdated(), "{bad:?}");
    }
    files.text("policy.toml", STRICT);
    settle(&mut source);
    assert!(!source.is_outdated());

    let meant = format!("{LOOSE}# end\n");
    files.text("policy.toml", &meant);
    settle(&mut source);
    assert!(enforces(&source, &meant));
    files.text("policy.toml", STRICT);
    wait_long(&mut source);
    assert!(enforces(&source, &meant) && source.is_outdated(), "a file that had its last line must keep it");
}

#[test]
fn a_rule_removed_in_place_goes_once_the_file_has_stayed_the_same() {
    let files = Files::new();
    let mut source = watch(files.text("policy.toml", STRICT));
    for slowly_written in ["[adapters]\n", LOOSE] {
        files.text("policy.toml", slowly_written);
        (0..11).for_each(|_| _ = source.reload());
        assert!(enforces(&source, STRICT) && source.is_outdated());
    }
    source.reload();
    assert!(enforces(&source, LOOSE) && !source.is_outdated());
}

#[test]
fn a_prohibition_appended_after_the_last_line_is_taken_up() {
    let files = Files::new();
    let mut source = watch(files.text("policy.toml", format!("{LOOSE}# end\n")));
    let appended = STRICT.replace("[[", "# end\n[[");
    files.text("policy.toml", &appended);
    settle(&mut source);
    assert!(enforces(&source, &appended) && !source.is_outdated());
}

#[test]
fn a_file_renamed_into_place_is_whole_but_one_made_anew_there_may_not_be() {
    let files = Files::new();
    let path = files.text("policy.toml", format!("{STRICT}# end\n"));
    let mut source = watch(&path);
    for text in [LOOSE, STRICT] {
        std::fs::rename(files.text("next.toml", text), &path).unwrap();
        settle(&mut source);
        assert!(enforces(&source, text) && !source.is_outdated());
    }

    std::fs::rename(&path, format!("{path}~")).unwrap();
    files.text("policy.toml", "");
    source.reload();
    files.text("policy.toml", LOOSE);
    settle(&mut source);
    assert!(enforces(&source, STRICT) && source.is_outdated());
}

#[test]
fn no_prefix_of_a_policy_that_lacks_a_rule_is_taken_up_at_once() {
    let example = std::fs::read_to_string(project("config/policy.toml")).unwrap().replace("# end", "");
    let tables = "[[purposes.p.delegates]]\nnamespace = \"files\"\npath = [\"docs\"]";
    let sample = "[matchers.v1]\nmode = \"enforce\"\nreview_sample = 0.25";
    for (whole, last_rule) in [(&*example, "recovery_cost = \"medium\""), (tables, "[\"docs\"]"), (sample, "0.25")] {
        let files = Files::new();
        let mut source = watch(files.text("policy.toml", whole));
        for cut in 0..whole.rfind(last_rule).unwrap() + last_rule.len() {
            files.text("policy.toml", &whole[..cut]);
            settle(&mut source);
            assert!(enforces(&source, whole), "took up {:?}", &whole[..cut]);
        }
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
    settle(&mut source);
    assert!(enforces(&source, STRICT) && source.is_outdated());
    swap_in("..3", LOOSE);
    settle(&mut source);
    assert!(enforces(&source, LOOSE) && !source.is_outdated());
}
