//! A file system in memory, and short ways to make calls and to look at their questions.

use std::collections::BTreeMap;

use precedent::contract::{Address, Capability, fold, from_json};
use precedent::tools::*;
use serde_json::{Value as Json, json};

pub const FOLDER: &str = "/work/app";

pub struct Files(BTreeMap<String, Entry>);

impl Files {
    /// Each is a file, `FOLDER/` or `LINK -> TARGET`.
    pub fn of(entries: &[&str]) -> Self {
        let mut files = BTreeMap::new();
        for entry in entries {
            let (path, entry) = match entry.split_once(" -> ") {
                Some((path, target)) => (path, Entry::Link(target.into())),
                None => entry.strip_suffix('/').map_or((*entry, Entry::File), |path| (path, Entry::Folder)),
            };
            files.extend(path.match_indices('/').map(|(at, _)| (path[..at].to_owned(), Entry::Folder)));
            files.insert(path.to_owned(), entry);
        }
        Self(files)
    }

    pub fn usual() -> Self {
        Self::of(&[
            "/work/app/.env",
            "/work/app/a.txt",
            "/work/app/key.pem",
            "/work/app/src/main.rs",
            "/work/app/.claude/settings.json",
            "/work/app/notes -> /secret/notes",
            "/work/app/out -> ../../secret/deep",
            "/work/app/dangling -> /secret/new",
            "/work/app/loop -> loop",
            "/work/app/caf\u{e9} -> /secret/notes",
            "/work/app/harmless -> .claude/settings.json",
            "/secret/notes",
            "/secret/deep/",
            "/home/ann/.ssh/id",
            "/home/ann/.config/precedent/token",
        ])
    }
}

impl Disk for Files {
    fn home(&self) -> Option<String> {
        Some("/home/ann".into())
    }

    fn entry(&self, path: &str) -> Entry {
        assert!(path.starts_with('/') && !path.split('/').any(|name| name == "." || name == ".."), "{path}");
        self.0.get(path).cloned().unwrap_or(Entry::Missing)
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let inside = self.0.keys().filter_map(|path| path.rsplit_once('/'));
        inside.filter(|(parent, _)| *parent == folder.trim_end_matches('/')).map(|(_, name)| name.into()).collect()
    }

    fn is_settings(&self, path: &str) -> bool {
        ["/.claude", "/.claude/settings.json", "/precedent/token"].iter().any(|end| path.ends_with(end))
    }

    fn settings_below(&self, folder: &str, access: Access) -> Vec<String> {
        let below = self.0.keys().filter(|path| path.starts_with(&format!("{folder}/")) && self.is_settings(path));
        below.filter(|path| access != Access::Read || path.ends_with("token")).cloned().collect()
    }
}

pub fn call_in(folder: &str, disk: &dyn Disk, client: Client, tool: &str, input: Json) -> Result<Asks, Unaskable> {
    let input = json!({"cwd": folder, "tool_name": tool, "tool_input": input, "a_new_field": [1]});
    Mapping::default().hook_call(client, input.to_string().as_bytes(), disk)
}

pub fn call(client: Client, tool: &str, input: Json) -> Result<Asks, Unaskable> {
    call_in(FOLDER, &Files::usual(), client, tool, input)
}

pub fn claude(tool: &str, input: Json) -> Result<Asks, Unaskable> {
    call(Client::ClaudeCode, tool, input)
}

pub fn bash_in(folder: &str, disk: &dyn Disk, line: &str) -> Result<Asks, Unaskable> {
    call_in(folder, disk, Client::ClaudeCode, "Bash", json!({"command": line}))
}

#[track_caller]
pub fn bash(line: &str) -> Asks {
    bash_in(FOLDER, &Files::usual(), line).unwrap()
}

#[track_caller]
pub fn read(path: &str) -> Asks {
    claude("Read", json!({"file_path": path})).unwrap()
}

pub fn fetch(url: &str) -> Result<Asks, Unaskable> {
    claude("WebFetch", json!({"url": url, "prompt": "sum it up"}))
}

#[track_caller]
pub fn phrases(capabilities: &[Capability]) -> Vec<String> {
    capabilities.iter().map(|it| reading(it).unwrap_or_else(|| panic!("{it} has no reading")).to_string()).collect()
}

#[track_caller]
pub fn asked(asks: Result<Asks, Unaskable>) -> Vec<String> {
    phrases(&asks.unwrap().questions)
}

/// What a command line asks, without what goes without saying: reading the usual folder, and running there.
#[track_caller]
pub fn parts(line: &str) -> Vec<String> {
    let mut phrases = phrases(&bash(line).questions);
    assert!(phrases.contains(&format!("read {FOLDER}")), "{line}: {phrases:?}");
    phrases.retain(|phrase| *phrase != format!("read {FOLDER}"));
    phrases.iter().map(|phrase| phrase.strip_suffix(&format!(" in {FOLDER}")).unwrap_or(phrase).to_owned()).collect()
}

pub fn is_opaque(asks: &Asks) -> bool {
    matches!(reading(&asks.questions[0]), Some(Reading::Command { opaque: true, .. }))
}

#[track_caller]
pub fn assert_opaque(lines: &[&str]) {
    for line in lines {
        let asks = bash(line);
        assert!(is_opaque(&asks), "{line:?} asks {:?}", phrases(&asks.questions));
        assert_eq!(parts(line), [format!("run `{line}`")]);
        assert_eq!(wider_places(&asks.questions[0]), [], "{line}");
    }
}

/// From `read files:/work/**`.
pub fn place(text: &str) -> Capability {
    let (actions, resource) = text.split_once(' ').unwrap();
    let (namespace, path) = resource.split_once(":/").unwrap();
    let scope = if path.ends_with("**") { "descendants" } else { "exact" };
    let path = Vec::from_iter(path.trim_end_matches("**").split('/').filter(|name| !name.is_empty()));
    let actions = Vec::from_iter(actions.split(','));
    let place = json!({"resource": {"namespace": namespace, "path": path}, "actions": actions, "scope": scope});
    from_json(place.to_string().as_bytes()).unwrap()
}

pub fn owner() -> Address {
    "human:ann".parse().unwrap()
}

/// Whether these approvals, and one to read, write and delete in the usual folder, cover each question.
pub fn is_covered(asks: &Asks, approvals: &[&str]) -> bool {
    let approvals =
        Vec::from_iter(approvals.iter().chain(&["read,write,delete files:/work/app/**"]).map(|it| place(it)));
    asks.questions.iter().all(|question| approvals.iter().any(|approval| question.is_within(approval, &owner())))
}

pub fn meets(asks: &Asks, refusal: &Capability) -> bool {
    asks.questions.iter().chain(&asks.mentions).any(|asked| refusal.overlaps(asked, &owner()))
}

/// What must hold of whatever the mapping gives.
#[track_caller]
pub fn assert_sound(asks: &Asks) {
    let body: precedent::gate::CallBody = from_json(&serde_json::to_vec(asks).unwrap()).unwrap();
    assert!(body.questions.len() <= 64 && body.mentions.len() <= 1000);
    for segment in asks.questions.iter().chain(&asks.mentions).flat_map(|it| it.resource.path.iter()) {
        assert!(!fold(segment).contains(['*', '%', '/', '\\']) && !segment.may_climb(), "{segment}");
    }
    for question in &asks.questions {
        let shown = reading(question).unwrap_or_else(|| panic!("{question} has no reading"));
        assert!(question.is_within(&refused_place(question), &owner()), "{question}");
        for wider in [wider_places(question), wider_refusals(question)] {
            let mut inner = question;
            for place in &wider {
                assert!(inner.is_within(place, &owner()) && inner != place && reading(place).is_some(), "{place}");
                inner = place;
            }
        }
        if let Reading::Url { url, .. } = shown {
            assert_eq!(fetch(&url).unwrap().questions, std::slice::from_ref(question), "{url}");
        }
    }
}

/// Checks that the text shown for each command of a line is a command that asks the same question.
#[track_caller]
pub fn assert_reads_back(line: &str, asks: &Asks, disk: &dyn Disk) {
    assert_reads_back_unless(line, asks, disk, |_| false);
}

#[track_caller]
pub fn assert_reads_back_unless(line: &str, asks: &Asks, disk: &dyn Disk, may_be_opaque: fn(&str) -> bool) {
    for question in &asks.questions {
        let Some(Reading::Command { text, folder, opaque, part_of }) = reading(question) else { continue };
        assert!(!opaque || text == line, "{line:?} is shown as {text:?}");
        assert!(part_of.as_ref().is_none_or(|whole| whole == line));
        let folder = folder.unwrap();
        let again = bash_in(&folder, disk, &text).unwrap_or_else(|error| panic!("{line:?} as {text:?}: {error}"));
        if !opaque && is_opaque(&again) && may_be_opaque(&text) {
            continue;
        }
        let same = Reading::Command { text: text.clone(), folder: Some(folder), opaque, part_of: None };
        let shown_again = reading(&again.questions[0]).unwrap();
        assert_eq!(shown_again, same, "{line:?}");
        assert!(part_of.is_some() || again.questions[0] == *question, "{line:?} is shown as {text:?}");
    }
}

/// The seed and the number of cases, from `TOOLS_SEED` and `TOOLS_SIZE`, which multiplies `cases`.
pub fn seeded(cases: usize) -> (fastrand::Rng, usize) {
    let number = |name| std::env::var(name).map_or(1, |it| it.parse::<usize>().unwrap());
    (fastrand::Rng::with_seed(number("TOOLS_SEED") as u64), cases * number("TOOLS_SIZE"))
}

pub fn pick<T: Copy>(random: &mut fastrand::Rng, from: &[T]) -> T {
    from[random.usize(..from.len())]
}
