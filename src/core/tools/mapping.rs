//! The mapping file, which says what the arguments of an MCP server's tools are.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::amount::Amount;
use super::arguments::{Argument, Value};
use super::asks::{Asking, Asks, Deed, Unaskable};
use super::disk::{Access, Disk};
use super::files::absolute;
use super::json::{Json, Object, quoted};
use super::segments::{Kind, Part};
use crate::contract::{Scope, Violation, fold};

const FILESYSTEM: &str = "filesystem";
const FILESYSTEM_TOOLS: &str = include_str!("filesystem.toml");

/// Turns tool calls into questions. With no file, it knows the tools of an MCP server named `filesystem`.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    servers: BTreeMap<String, Server>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MappingFile {
    #[serde(default)]
    servers: BTreeMap<String, Server>,
    #[serde(rename = "version")]
    _version: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Server {
    like: Option<Ready>,
    #[serde(default)]
    tools: BTreeMap<String, Tool>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ready {
    Filesystem,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tool {
    /// It does nothing but what its files and URLs say, so it needs no question of its own.
    places_only: bool,
    arguments: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenRule")]
struct Rule {
    name: String,
    role: Role,
}

#[derive(Clone, Debug)]
enum Role {
    Fixed,
    Dropped,
    /// Its steps, largest first.
    Amount(Vec<Amount>),
    File(Vec<Access>, Scope),
    /// Where the file of that other argument is put.
    DestinationOf(String),
    Url,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    name: String,
    #[serde(default)]
    drop: bool,
    steps: Option<Vec<toml::Value>>,
    file: Option<Vec<Access>>,
    #[serde(default)]
    below: bool,
    destination_of: Option<String>,
    #[serde(default)]
    url: bool,
}

impl TryFrom<WrittenRule> for Rule {
    type Error = String;

    fn try_from(rule: WrittenRule) -> Result<Self, String> {
        let WrittenRule { name, drop, steps, file, below, destination_of, url } = rule;
        if file.as_ref().map_or(below, Vec::is_empty) {
            return Err(format!("`{name}` needs `file` with one or more of read, write and delete"));
        }
        let roles = [
            drop.then_some(Role::Dropped),
            steps.as_deref().map(largest_first).transpose()?.map(Role::Amount),
            file.map(|accesses| Role::File(accesses, if below { Scope::Descendants } else { Scope::Exact })),
            destination_of.map(Role::DestinationOf),
            url.then_some(Role::Url),
        ];
        let mut roles = roles.into_iter().flatten();
        match (roles.next(), roles.next()) {
            (role, None) => Ok(Self { name, role: role.unwrap_or(Role::Fixed) }),
            _ => Err(format!("`{name}` may have only one of drop, steps, file, destination_of and url")),
        }
    }
}

fn largest_first(steps: &[toml::Value]) -> Result<Vec<Amount>, String> {
    let amounts = steps.iter().map(|step| match step {
        toml::Value::Integer(step) => Amount::read(&step.to_string()),
        toml::Value::Float(step) => Amount::read(&step.to_string()),
        _ => None,
    });
    match amounts.collect::<Option<BTreeSet<_>>>() {
        Some(amounts) if (1..=16).contains(&amounts.len()) => Ok(amounts.into_iter().rev().collect()),
        _ => Err("`steps` must be 1 to 16 numbers, none below zero".into()),
    }
}

impl Mapping {
    /// Reads a mapping file. A key that it does not know is an error.
    pub fn from_toml(text: &str) -> Result<Self, Violation> {
        let invalid = |error: toml::de::Error| Violation::new(error.to_string());
        let version = text.parse::<toml::Table>().map_err(invalid)?.remove("version");
        if version != Some(toml::Value::Integer(1)) {
            return Err(Violation::new(
                "a mapping file starts with `version = 1`, the only one that this release reads",
            ));
        }
        let MappingFile { servers, .. } = toml::from_str(text).map_err(invalid)?;
        for (server, tools) in &servers {
            for (name, tool) in &tools.tools {
                tool.check().map_err(|fault| Violation::new(format!("servers.{server}.tools.{name}: {fault}")))?;
            }
        }
        Ok(Self { servers })
    }

    /// Gives a server the ready entries of the MCP filesystem server, unless the file has that server.
    pub fn with_filesystem_server(mut self, server: &str) -> Self {
        self.servers.entry(server.to_owned()).or_insert(Server { like: Some(Ready::Filesystem), ..Server::default() });
        self
    }

    /// `arguments` is the JSON text of the call's arguments, as it will be forwarded.
    pub fn mcp_call(&self, server: &str, tool: &str, arguments: &str, disk: &dyn Disk) -> Result<Asks, Unaskable> {
        let mut asking = Asking::new(disk);
        self.ask_mcp(server, tool, &Object::read(arguments.as_bytes())?, &mut asking)?;
        asking.finish()
    }

    /// A `resources/read` of a `file:` URI. It asks to read that file.
    ///
    /// Servers differ on any spelling but `file:///…`, so such a URI is also a call with that one argument.
    pub fn mcp_file_resource(server: &str, uri: &str, disk: &dyn Disk) -> Result<Asks, Unaskable> {
        let mut asking = Asking::new(disk);
        match uri.strip_prefix("file://").filter(|path| path.starts_with('/')) {
            Some(path) => {
                let decoded = percent_decode_str(path.split(['?', '#']).next().unwrap_or(path)).decode_utf8_lossy();
                asking.ask_file(&absolute(&decoded, None, disk)?, Access::Read, Scope::Exact)?;
                // Some servers take the URI as it stands.
                asking.ask_file(&absolute(path, None, disk)?, Access::Read, Scope::Exact)?;
            }
            None => {
                let url =
                    Url::parse(uri).map_err(|_| Unaskable::path(uri, "is not a URL. Write file:/// and the path"))?;
                let uri = Argument { name: "uri".into(), value: Value::Json(quoted(uri)) };
                let parts = [Kind::Plain.of(server), Kind::Plain.of("resources/read"), uri.part()];
                asking.ask(Deed::Call, &parts, Scope::Exact)?;
                let path = percent_decode_str(url.path()).decode_utf8_lossy();
                asking.ask_file(&absolute(&path, None, disk)?, Access::Read, Scope::Exact)?;
            }
        }
        asking.finish()
    }

    pub(super) fn ask_mcp(
        &self,
        server: &str,
        tool: &str,
        arguments: &Object,
        asking: &mut Asking,
    ) -> Result<(), Unaskable> {
        self.tool(server, tool).unwrap_or_default().ask([server, tool].map(|it| Kind::Plain.of(it)), arguments, asking)
    }

    fn tool(&self, server: &str, tool: &str) -> Option<Tool> {
        let written = self.servers.get(server);
        let is_filesystem = written.map_or(server == FILESYSTEM, |server| server.like.is_some());
        let ready = || toml::from_str::<Server>(FILESYSTEM_TOOLS).ok()?.tools.remove(tool);
        written.and_then(|server| server.tools.get(tool).cloned()).or_else(|| is_filesystem.then(ready)?)
    }
}

/// Asks about a tool of which nothing is known, with all its arguments.
pub(super) fn ask_unmapped(name: [Part; 2], arguments: &Object, asking: &mut Asking) -> Result<(), Unaskable> {
    Tool::default().ask(name, arguments, asking)
}

impl Tool {
    fn check(&self) -> Result<(), String> {
        let mut names = BTreeSet::new();
        for Rule { name, role } in &self.arguments {
            if !names.insert(fold(name)) {
                return Err(format!("`{name}` is listed twice"));
            }
            let is_file = |source: &String| {
                self.arguments.iter().any(|it| it.name == *source && matches!(it.role, Role::File(..)))
            };
            match role {
                Role::DestinationOf(source) if !is_file(source) => return Err(format!("`{source}` is not a `file`")),
                Role::Fixed | Role::Amount(_) if self.places_only => {
                    return Err(format!("with `places_only`, `{name}` must be a file or a URL, or be dropped"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn ask(&self, name: [Part; 2], arguments: &Object, asking: &mut Asking) -> Result<(), Unaskable> {
        self.check_spellings(arguments)?;
        let mut fixed = Vec::new();
        let mut lacks_a_place = false;
        for rule in &self.arguments {
            let as_given = || arguments.0.get(&rule.name).map(|value| exactly(&rule.name, value));
            match &rule.role {
                Role::Dropped => {}
                Role::Fixed => fixed.extend(as_given()),
                Role::Amount(steps) => fixed.extend(amount(&rule.name, steps, arguments)),
                Role::File(..) | Role::DestinationOf(_) | Role::Url => {
                    lacks_a_place |= !rule.ask_places(arguments, asking)?;
                    // To be allowed to read a file is not to be allowed to mail it.
                    fixed.extend(as_given().filter(|_| !self.places_only));
                }
            }
        }
        let is_listed = |name: &String| self.arguments.iter().any(|rule| rule.name == *name);
        fixed.extend(arguments.0.iter().filter(|(name, _)| !is_listed(name)).map(|(name, value)| exactly(name, value)));
        // Without its place, the tool may use a default of its own.
        if self.places_only && fixed.is_empty() && !lacks_a_place {
            return asking.mention(Deed::Call, &name, Scope::Exact);
        }
        let parts = Vec::from_iter(name.into_iter().chain(fixed.iter().map(Argument::part)));
        asking.ask(Deed::Call, &parts, Scope::Exact)
    }

    /// Some servers match names without their case, and would take `Amount` for `amount`.
    fn check_spellings(&self, arguments: &Object) -> Result<(), Unaskable> {
        let mut spellings = BTreeMap::new();
        for name in self.arguments.iter().map(|rule| &rule.name).chain(arguments.0.keys()) {
            if let Some(other) = spellings.insert(fold(name), name).filter(|other| *other != name) {
                return Err(Unaskable::malformed(format!("the argument {name:?} may be taken for {other:?}")));
            }
        }
        Ok(())
    }
}

impl Rule {
    /// Tells whether the argument named any.
    fn ask_places(&self, arguments: &Object, asking: &mut Asking) -> Result<bool, Unaskable> {
        let (places, disk) = (arguments.texts(&self.name)?, asking.disk);
        for place in &places {
            match &self.role {
                Role::File(accesses, scope) => {
                    let path = absolute(place, None, disk)?;
                    accesses.iter().try_for_each(|access| asking.ask_file(&path, *access, *scope))?;
                }
                Role::DestinationOf(source) => {
                    for source in arguments.texts(source)? {
                        asking.ask_destination(&absolute(place, None, disk)?, &absolute(source, None, disk)?)?;
                    }
                }
                _ => asking.ask_url(place)?,
            }
        }
        Ok(!places.is_empty())
    }
}

fn exactly(name: &str, value: &Json) -> Argument {
    Argument { name: name.to_owned(), value: Value::Json(value.to_string()) }
}

/// Every step that it is under, and then the value. Anything but a plain number is under none.
fn amount(name: &str, steps: &[Amount], arguments: &Object) -> Vec<Argument> {
    let Some(value) = arguments.0.get(name) else { return Vec::new() };
    let amount = if let Json::Bare(number) = value { Amount::read(number) } else { None };
    let above = steps.iter().filter(|step| amount.as_ref().is_some_and(|amount| amount <= step));
    let above = above.map(|step| Argument { name: name.to_owned(), value: Value::UpTo(step.to_string()) });
    above.chain([exactly(name, value)]).collect()
}
