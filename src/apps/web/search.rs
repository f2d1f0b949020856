//! Finding words in what is listed.

use precedent::contract::{Address, Answer, Capability, CapabilityRequest, LedgerEntry};

const MOST_WORDS: usize = 8;

/// Matches what has every one of some words, in any letter case.
pub struct Search(Vec<String>);

impl Search {
    pub fn new(text: &str) -> Self {
        Self(text.split_whitespace().take(MOST_WORDS).map(str::to_lowercase).collect())
    }

    pub fn finds_request(&self, request: &CapabilityRequest) -> bool {
        self.finds([&request.requester, &request.owner], &request.capabilities, [&request.purpose, &request.id, ""])
    }

    pub fn finds_answer(&self, answer: &Answer) -> bool {
        let Answer { key, request_id, outcome, .. } = answer;
        self.finds([&key.requester, &key.owner], &key.capabilities, [&key.purpose, request_id, outcome.name()])
    }

    pub fn finds_decision(&self, entry: &LedgerEntry) -> bool {
        let width = entry.granted.as_ref().map_or(&[][..], |granted| &granted.capabilities);
        let texts = [&*entry.basis.purpose, &*entry.basis.request_id, entry.matcher().unwrap_or_default()];
        self.finds([&entry.requester, &entry.owner], width, texts)
    }

    fn finds(&self, parties: [&Address; 2], width: &[Capability], texts: [&str; 3]) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let mut all = String::with_capacity(256);
        all.extend(parties.map(|party| &**party.id()).into_iter().chain(texts).flat_map(|text| [text, " "]));
        for Capability { resource, actions, .. } in width {
            all.extend(actions.iter().flat_map(|action| [action, " "]).chain([&*resource.namespace]));
            all.extend(resource.path.iter().flat_map(|segment| ["/", segment]).chain([" "]));
        }
        let all = all.to_lowercase();
        self.0.iter().all(|word| all.contains(word))
    }
}
