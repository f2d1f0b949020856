//! The manual works, and leaves nothing out. `tests/kafka/operating.rs` checks that it has every metric.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use precedent::admission::Reason;
use precedent::authority::Code;
use precedent::contract::Cause;
use strum::VariantArray;

use crate::commands::leaves;
use crate::support::manual::{Page, Shell, pages};
use crate::support::project;

#[test]
fn the_examples_that_need_no_kafka_run() {
    let pages: Vec<_> = pages().into_iter().filter(|page| !page.needs_kafka() && page.runs("precedent")).collect();
    assert!(pages.iter().any(|page| page.path == "docs/reference/decisions.md"));
    pages.iter().for_each(|page| Shell::new().follow(page));
}

/// The anchors that GitHub gives a page's headings.
fn anchors(path: &Path) -> BTreeSet<String> {
    let page = Page::read(path.to_str().unwrap());
    let anchor = |heading: String| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    page.headings().map(anchor).collect()
}

fn leads_somewhere(from: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').map_or((link, None), |(path, anchor)| (path, Some(anchor)));
    let target = if path.is_empty() { from.into() } else { from.with_file_name(path) };
    target.exists() && anchor.is_none_or(|anchor| anchors(&target).contains(anchor))
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let dead =
            page.links().filter(|link| !link.starts_with("https://") && !leads_somewhere(&project(&page.path), link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.path)));
    }
    assert_eq!(broken, [""; 0]);
}

fn files_under(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(&path) else { return vec![path] };
    entries.flat_map(|entry| files_under(entry.unwrap().path())).collect()
}

#[test]
fn every_page_that_a_message_or_an_alert_names_is_there() {
    let mut named = BTreeSet::new();
    for file in ["src", "helm", "config"].into_iter().flat_map(|folder| files_under(project(folder))) {
        let text = std::fs::read_to_string(file).unwrap();
        let words = text.split(|c: char| !c.is_alphanumeric() && !"/.#-".contains(c));
        let links = words.filter(|word| word.starts_with("docs/") && word.contains(".md"));
        named.extend(links.map(|link| link.trim_end_matches('.').to_owned()));
    }
    assert!(named.contains("docs/reference/operations.md#precedentdown"));
    named.retain(|link| !leads_somewhere(&project("README.md"), link));
    assert_eq!(named, BTreeSet::new());
}

#[track_caller]
fn assert_none_missing(names: impl IntoIterator<Item = String>, is_there: impl Fn(&str) -> bool) {
    let names = BTreeSet::from_iter(names);
    assert!(names.len() >= 10, "{names:?}");
    assert_eq!(Vec::from_iter(names.iter().filter(|name| !is_there(name))), [""; 0], "missing from the manual");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::read("README.md").text;
    let manual = readme.split_once("\n## Manual\n").unwrap().1;
    let paths = pages().into_iter().map(|page| page.path).filter(|path| path.starts_with("docs/"));
    assert_none_missing(paths, |path| manual.contains(&format!("]({path})")));
}

#[test]
fn every_reason_hold_and_cause_has_a_row() {
    fn names<T: VariantArray + Copy + Into<&'static str>>() -> impl Iterator<Item = String> {
        T::VARIANTS.iter().map(|&variant| format!("`{}`", variant.into()))
    }
    let [decisions, undoing, records] =
        ["docs/reference/decisions.md", "docs/reference/undoing.md", "docs/reference/records.md"]
            .map(|path| Page::read(path).text);
    let has_row = |page: &str, name: &str| page.lines().any(|line| line.starts_with('|') && line.contains(name));
    assert_none_missing(names::<Reason>().chain(names::<Code>()), |name| has_row(&decisions, name));
    assert_none_missing(names::<Cause>(), |name| has_row(&undoing, name));
    assert_none_missing(names::<Cause>(), |name| has_row(&records, name));
}

/// `tests/internal/config.rs` checks that the example file has every setting.
#[test]
fn every_setting_is_listed_with_its_section() {
    let mut section = String::new();
    let mut settings = Vec::new();
    for line in Page::read("config/precedent.toml").text.lines() {
        match line.trim_start_matches("# ").split(' ').collect::<Vec<_>>()[..] {
            [name] if name.starts_with('[') => section = format!("`{name}`"),
            // Those are librdkafka's.
            [_, "=", ..] if ["`[kafka]`", "`[wire.registry.headers]`"].contains(&&*section) => {}
            [name, "=", ..] => settings.push(format!("{section} `{name}`")),
            _ => {}
        }
    }
    let page = Page::read("docs/reference/configuration.md").text;
    assert_none_missing(settings, |setting| page.lines().any(|row| setting.split(' ').all(|part| row.contains(part))));
}

#[test]
fn every_command_and_variable_is_named() {
    let in_docs = pages().into_iter().filter(|page| page.path.starts_with("docs/"));
    let manual: String = in_docs.map(|page| page.text).collect();
    let commands = leaves(&[]);
    let words = commands.iter().flat_map(|(_, help)| help.split(|c: char| !c.is_ascii_uppercase() && c != '_'));
    let variables = words.filter(|word| word.starts_with("PRECEDENT_")).map(String::from);
    let names = commands.iter().map(|(name, _)| format!("precedent {name}"));
    assert_none_missing(names.chain(variables), |name| manual.contains(name));
}
