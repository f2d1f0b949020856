//! Finding words in what is listed.

use precedent::contract::{Address, Answer, Capability, CapabilityRequest, LedgerEntry, Scope, fold};
use precedent::tools::reading;

const MOST_WORDS: usize = 8;

/// Matches what has every one of some words, in any letter case and Unicode form.
#[derive(Default)]
pub struct Search(Vec<String>);

impl Search {
    pub fn new(text: &str) -> Self {
        let words = text.split_whitespace().map(|word| fold(word).trim_matches('/').to_owned());
        Self(words.filter(|word| !word.is_empty()).take(MOST_WORDS).collect())
    }

    pub fn finds_request(&self, request: &CapabilityRequest) -> bool {
        let width = [&*request.capabilities, &[]];
        self.finds([&request.requester, &request.owner], width, [&request.purpose, &request.id, ""])
    }

    pub fn finds_answer(&self, answer: &Answer) -> bool {
        let Answer { key, request_id, outcome, .. } = answer;
        let part = outcome.approval().map(|it| &it.capabilities).filter(|it| **it != key.capabilities);
        let width = [&*key.capabilities, part.map_or(&[], |it| it)];
        self.finds([&key.requester, &key.owner], width, [&key.purpose, request_id, outcome.name()])
    }

    /// A denial does not say what was asked, so that comes from its `request`.
    pub fn finds_decision(&self, entry: &LedgerEntry, request: Option<&CapabilityRequest>) -> bool {
        let width = entry.granted.as_ref().map(|it| &it.capabilities).or(request.map(|it| &it.capabilities));
        let texts = [&*entry.basis.purpose, &*entry.basis.request_id, entry.matcher().unwrap_or_default()];
        self.finds([&entry.requester, &entry.owner], [width.map_or(&[], |it| it), &[]], texts)
    }

    fn finds(&self, parties: [&Address; 2], widths: [&[Capability]; 2], texts: [&str; 3]) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let width = || widths.into_iter().flatten();
        let mut all = String::with_capacity(256);
        all.extend(texts.into_iter().flat_map(|text| [text, " "]));
        for capability @ Capability { resource, actions, .. } in width() {
            all.extend(actions.iter().flat_map(|action| [action, " "]).chain([&*resource.namespace]));
            all.extend(resource.path.iter().flat_map(|segment| ["/", segment]).chain([" "]));
            let is_plain =
                resource.path.iter().all(|it| it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)));
            if !is_plain && let Some(reading) = reading(capability) {
                all.push_str(&format!("{reading} "));
            }
        }
        let all = fold(&all);
        self.0.iter().all(|word| {
            // A name is matched whole, or one agent's would find another's.
            all.contains(word)
                || parties.iter().any(|party| fold(party.id()) == word)
                || (word.contains('/') && width().any(|capability| is_inside(word, capability)))
        })
    }
}

/// Whether a typed path, with or without its namespace, lies in a folder.
fn is_inside(path: &str, folder: &Capability) -> bool {
    let starts_with_folder = |names: &[&str]| {
        let folder = &folder.resource.path;
        names.len() >= folder.len() && folder.iter().zip(names).all(|(segment, name)| fold(segment) == *name)
    };
    let names = Vec::from_iter(path.split('/'));
    let in_namespace = names.split_first().filter(|(first, _)| fold(&folder.resource.namespace) == **first);
    folder.scope == Scope::Descendants
        && (starts_with_folder(&names) || in_namespace.is_some_and(|(_, rest)| starts_with_folder(rest)))
}
