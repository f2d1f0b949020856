//! What one tool call asks of the gate.

use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use super::disk::{Access, Disk};
use super::segments::{Part, path_of};
use crate::contract::{Capability, Resource, Scope, Segment, abridged, to_json};
use crate::gate::{MAX_MENTIONS, MAX_QUESTIONS};

const MAX_SEGMENTS: usize = 64;
/// No longer text fits in a path.
pub(super) const MAX_TEXT_BYTES: usize = MAX_SEGMENTS * 256 * 3;
/// The gate takes 256 KiB, and its client adds an id and a note.
const MAX_BODY_BYTES: usize = 248 * 1024;

/// The questions and mentions of one call, within the gate's limits. It serializes as those two fields of a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Asks {
    /// Each is a question of its own, so that separate approvals can cover them. A tool that touches nothing has none.
    #[serde(serialize_with = "as_questions")]
    pub questions: Vec<Capability>,
    /// Checked only against refusals and prohibitions.
    pub mentions: Vec<Capability>,
}

fn as_questions<S: Serializer>(questions: &[Capability], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Question<'a> {
        capabilities: [&'a Capability; 1],
    }
    serializer.collect_seq(questions.iter().map(|capability| Question { capabilities: [capability] }))
}

/// Why a call can't be put to the gate, and so must be denied. The text is for the agent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unaskable {
    /// It is not a call as its client writes them.
    #[error("The call can't be read: {0}.")]
    Malformed(String),
    /// It is not sure which file is meant.
    #[error("The path {path:?} {fault}.")]
    Path {
        /// As it was given.
        path: String,
        /// What is wrong, and what to do.
        fault: &'static str,
    },
    /// It is not sure what would be fetched.
    #[error("The URL {url:?} {fault}.")]
    Url {
        /// As it was given.
        url: String,
        /// What is wrong, and what to do.
        fault: &'static str,
    },
    /// It can't be shown whole.
    #[error("The call is too large to put to its owner: {0}.")]
    TooLarge(String),
}

impl Unaskable {
    pub(super) fn malformed(fault: impl ToString) -> Self {
        Self::Malformed(abridged(fault.to_string()))
    }

    pub(super) fn path(path: &str, fault: &'static str) -> Self {
        Self::Path { path: abridged(path.to_owned()), fault }
    }

    pub(super) fn too_long() -> Self {
        Self::TooLarge(format!(
            "a question has at most {MAX_SEGMENTS} words, names or arguments, and about 13,000 characters. \
             Write long text to a file and name that, or split the call"
        ))
    }
}

/// A resource namespace, with what is done there.
#[derive(Clone, Copy)]
pub(super) enum Deed<'a> {
    Files(&'a [Access]),
    Settings(&'a [Access]),
    Run,
    Fetch,
    Search,
    Call,
}

impl Deed<'_> {
    pub fn on(self, parts: &[Part], scope: Scope) -> Result<Capability, Unaskable> {
        let is_short = parts.iter().map(|part| part.text.len()).sum::<usize>() <= MAX_TEXT_BYTES;
        let path = is_short.then(|| path_of(parts)).flatten();
        path.and_then(|path| self.on_path(path, scope)).ok_or_else(Unaskable::too_long)
    }

    fn on_path(self, path: Vec<Segment>, scope: Scope) -> Option<Capability> {
        let names = |accesses: &[Access]| accesses.iter().map(<&str>::from).collect();
        let (namespace, actions): (_, Vec<&str>) = match self {
            Self::Files(accesses) => ("files", names(accesses)),
            Self::Settings(accesses) => ("settings", names(accesses)),
            Self::Run => ("shell", vec!["run"]),
            Self::Fetch => ("web", vec!["fetch"]),
            Self::Search => ("web", vec!["search"]),
            Self::Call => ("tools", vec!["call"]),
        };
        let actions: Vec<_> = actions.into_iter().map(|action| action.parse().ok()).collect::<Option<_>>()?;
        let resource = Resource { namespace: namespace.parse().ok()?, path: path.try_into().ok()?, owner: None };
        Some(Capability { resource, actions: actions.try_into().ok()?, scope })
    }
}

/// Gathers the questions and mentions of one call, each once.
pub(super) struct Asking<'a> {
    pub disk: &'a dyn Disk,
    pub questions: IndexSet<Capability>,
    mentions: IndexSet<Capability>,
    /// How many names its patterns have been matched against.
    pub names_listed: usize,
}

impl<'a> Asking<'a> {
    pub fn new(disk: &'a dyn Disk) -> Self {
        Self { disk, questions: IndexSet::new(), mentions: IndexSet::new(), names_listed: 0 }
    }

    pub fn ask(&mut self, deed: Deed, parts: &[Part], scope: Scope) -> Result<(), Unaskable> {
        self.questions.insert(deed.on(parts, scope)?);
        if self.questions.len() > MAX_QUESTIONS {
            return Err(Unaskable::TooLarge(format!("it asks over {MAX_QUESTIONS} questions. Split it into several")));
        }
        Ok(())
    }

    /// Nobody approves a mention, so a long one is cut short: it still meets every refusal that the whole would.
    pub fn mention(&mut self, deed: Deed, parts: &[Part], scope: Scope) -> Result<(), Unaskable> {
        let mut path = path_of(parts).ok_or_else(Unaskable::too_long)?;
        path.truncate(MAX_SEGMENTS);
        let mention = deed.on_path(path, scope).ok_or_else(Unaskable::too_long)?;
        if self.mentions.len() == MAX_MENTIONS && !self.mentions.contains(&mention) {
            return Err(Unaskable::TooLarge(format!("it names over {MAX_MENTIONS} files. Name fewer at a time")));
        }
        self.mentions.insert(mention);
        Ok(())
    }

    pub fn finish(self) -> Result<Asks, Unaskable> {
        let mentions = self.mentions.into_iter().filter(|it| !self.questions.contains(it)).collect();
        let asks = Asks { questions: self.questions.into_iter().collect(), mentions };
        if to_json(&asks).len() > MAX_BODY_BYTES {
            let limit = MAX_BODY_BYTES / 1024;
            return Err(Unaskable::TooLarge(format!("what it names takes over {limit} KiB. Split it into several")));
        }
        Ok(asks)
    }
}
