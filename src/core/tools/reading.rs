//! What a capability of this mapping means, read from the capability alone.

use std::fmt;

use super::arguments::{Argument, Value};
use super::disk::Access;
use super::segments::{Kind, Part, parts_of};
use super::shell::command_of;
use super::web::url_of;
use crate::contract::{Capability, Scope};

/// A question, or a place that covers many. Its text is the agent's, and may have any character.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A shell command.
    Command {
        /// Shell that runs the same command.
        text: String,
        /// Where it runs. `None` is any folder, with any further arguments.
        folder: Option<String>,
        /// Whether it could not be taken apart, and is as the agent wrote it.
        opaque: bool,
        /// The whole command line, if the command is a wrapper that the rest of the line feeds.
        part_of: Option<String>,
    },
    /// A file or a folder.
    File {
        /// Absolute.
        path: String,
        /// What is done to it.
        actions: Vec<Access>,
        /// Whether all that is below it is meant too.
        below: bool,
        /// Whether it is the hook's own settings or token.
        settings: bool,
    },
    /// A page to fetch.
    Url {
        /// For a whole host, only its name.
        url: String,
        /// Whether all that is below it is meant too.
        below: bool,
    },
    /// A search of the web.
    Search {
        /// `None` is every search.
        query: Option<String>,
    },
    /// Any other tool.
    Tool {
        /// The MCP server, or the client whose own tool it is.
        server: String,
        /// `None` is each of the server's tools.
        tool: Option<String>,
        /// Those that are fixed.
        arguments: Vec<Argument>,
        /// Whether it may have any further ones.
        open: bool,
    },
}

/// `None` for a capability that this mapping would not write.
pub fn reading(capability: &Capability) -> Option<Reading> {
    let Capability { resource, actions, scope } = capability;
    let parts = parts_of(&resource.path).filter(|_| resource.owner.is_none())?;
    let actions = Vec::from_iter(actions.iter().map(|action| &**action));
    let below = *scope == Scope::Descendants;
    match (&*resource.namespace, actions.as_slice()) {
        ("shell", ["run"]) => command(&parts, below),
        (namespace @ ("files" | "settings"), actions) => {
            let is_name = |name: &&str| !matches!(*name, "" | "." | "..") && !name.contains('/');
            let names: Vec<_> = parts.iter().map(|part| plain(part).filter(is_name)).collect::<Option<_>>()?;
            let actions = actions.iter().map(|action| action.parse().ok()).collect::<Option<_>>()?;
            Some(Reading::File {
                path: format!("/{}", names.join("/")),
                actions,
                below,
                settings: namespace != "files",
            })
        }
        ("web", ["fetch"]) => Some(Reading::Url { url: url_of(&parts)?, below }),
        ("web", ["search"]) => match parts.as_slice() {
            [] if below => Some(Reading::Search { query: None }),
            [query] => Some(Reading::Search { query: Some(plain(query)?.to_owned()) }),
            _ => None,
        },
        ("tools", ["call"]) => tool(&parts, below),
        _ => None,
    }
}

fn plain(part: &Part) -> Option<&str> {
    (part.kind == Kind::Plain).then_some(&part.text)
}

/// Takes off the last part, if it is of this kind.
fn last_of(kind: Kind, parts: &mut &[Part]) -> Option<String> {
    let (last, rest) = parts.split_last().filter(|(last, _)| last.kind == kind)?;
    *parts = rest;
    Some(last.text.clone())
}

fn command(mut parts: &[Part], is_open: bool) -> Option<Reading> {
    let (folder, part_of) = (last_of(Kind::In, &mut parts), last_of(Kind::PartOf, &mut parts));
    let (text, opaque) = match parts {
        [Part { kind: Kind::Opaque, text }] => (text.clone(), true),
        parts => (command_of(parts)?, false),
    };
    (folder.is_none() == is_open).then_some(Reading::Command { text, folder, opaque, part_of })
}

fn tool(parts: &[Part], open: bool) -> Option<Reading> {
    let (server, rest) = parts.split_first().filter(|(server, _)| matches!(server.kind, Kind::Plain | Kind::Client))?;
    let Some((tool, rest)) = rest.split_first() else {
        return open.then(|| Reading::Tool { server: server.text.clone(), tool: None, arguments: Vec::new(), open });
    };
    let mut arguments: Vec<Argument> = Vec::new();
    for part in rest {
        let argument = Argument::of(part)?;
        // Each step of an amount says more than the one before it.
        arguments.pop_if(|last| last.name == argument.name && matches!(last.value, Value::UpTo(_)));
        arguments.push(argument);
    }
    Some(Reading::Tool { server: server.text.clone(), tool: Some(plain(tool)?.to_owned()), arguments, open })
}

/// One phrase, such as "read /work and all below it".
impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let and_below = |below: &bool| if *below { " and all below it" } else { "" };
        match self {
            Self::Command { text, folder, opaque, part_of } => {
                write!(f, "run `{text}`")?;
                part_of.iter().try_for_each(|line| write!(f, " as part of `{line}`"))?;
                match folder {
                    Some(folder) => write!(f, " in {folder}"),
                    None if *opaque => f.write_str(" in any folder"),
                    None => f.write_str(" with any further arguments, in any folder"),
                }
            }
            Self::File { path, actions, below, settings } => {
                let actions = Vec::from_iter(actions.iter().map(Access::to_string)).join(", ");
                write!(f, "{actions} {}{path}{}", if *settings { "the hook's settings " } else { "" }, and_below(below))
            }
            Self::Url { url, below } => write!(f, "fetch {url}{}", and_below(below)),
            Self::Search { query: Some(query) } => write!(f, "search the web for {query:?}"),
            Self::Search { query: None } => f.write_str("search the web for anything"),
            Self::Tool { server, tool: None, .. } => write!(f, "call any tool of {server}"),
            Self::Tool { server, tool: Some(tool), arguments, open } => {
                let fixed = Vec::from_iter(arguments.iter().map(Argument::to_string)).join(", ");
                match (fixed.is_empty(), open) {
                    (true, true) => write!(f, "call {tool} of {server} with any arguments"),
                    (true, false) => write!(f, "call {tool} of {server} with no arguments"),
                    (false, true) => write!(f, "call {tool} of {server} with {fixed}, and any further arguments"),
                    (false, false) => write!(f, "call {tool} of {server} with {fixed}"),
                }
            }
        }
    }
}
