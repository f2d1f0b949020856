//! What each client's hook input says, and what the client's own tools do.

use percent_encoding::percent_decode_str;
use strum::{Display, EnumString, VariantNames};

use super::asks::{Asking, Asks, Deed, Unaskable};
use super::disk::{Access, Disk, Entry};
use super::files::{absolute, target_of};
use super::globs::{folder_of_pattern, has_wildcard};
use super::json::{Json, Object};
use super::mapping::{Mapping, ask_unmapped};
use super::segments::Kind;
use crate::contract::Scope;

/// A coding agent that has hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Client {
    /// Claude Code, and its Agent SDK.
    ClaudeCode,
    /// Codex CLI.
    Codex,
    /// Gemini CLI.
    Gemini,
}

/// Arguments of a shell tool with which a command leaves the client's sandbox. Each is a question besides the command.
const OUT_OF_THE_SANDBOX: [&str; 3] = ["dangerouslyDisableSandbox", "sandbox_permissions", "additional_permissions"];

impl Client {
    /// The tools that reach nothing outside the conversation. A subagent's calls come to the hook one by one.
    fn harmless_tools(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[
                "Agent",
                "AskUserQuestion",
                "BashOutput",
                "EnterPlanMode",
                "ExitPlanMode",
                "Task",
                "TaskCreate",
                "TaskGet",
                "TaskList",
                "TaskOutput",
                "TaskUpdate",
                "TodoRead",
                "TodoWrite",
                "ToolSearch",
            ],
            Self::Codex => &["request_user_input", "update_plan"],
            Self::Gemini => &["ask_user", "enter_plan_mode", "write_todos"],
        }
    }
}

impl Mapping {
    /// `input` is all that the client gave its hook. Fields that are not known are ignored.
    pub fn hook_call(&self, client: Client, input: &[u8], disk: &dyn Disk) -> Result<Asks, Unaskable> {
        let (input, none) = (Object::read(input)?, Object::default());
        let (tool, arguments) = (input.text("tool_name")?, input.object("tool_input")?.unwrap_or(&none));
        let mut asking = Asking::new(disk);
        match mcp_tool(client, tool, &input)? {
            Some((server, tool)) => self.ask_mcp(server, tool, arguments, &mut asking)?,
            None => {
                let folder = input.optional_text("cwd")?.filter(|folder| folder.starts_with('/'));
                OwnTool { client, tool, arguments, folder, disk }.ask(&mut asking)?;
            }
        }
        asking.finish()
    }
}

/// The server and the tool, if it is an MCP server's.
fn mcp_tool<'a>(client: Client, name: &'a str, input: &'a Object) -> Result<Option<(&'a str, &'a str)>, Unaskable> {
    if client == Client::Gemini {
        let Some(context) = input.object("mcp_context")? else { return Ok(None) };
        return Ok(Some((context.text("server_name")?, context.text("tool_name")?)));
    }
    let Some(both) = name.strip_prefix("mcp__") else { return Ok(None) };
    // A server's own name may have `__` in it.
    let server = input.object("mcp_server")?.map(|server| server.optional_text("name")).transpose()?.flatten();
    let named = server.and_then(|server| Some((server, both.strip_prefix(server)?.strip_prefix("__")?)));
    Ok(named.or_else(|| both.split_once("__")))
}

struct OwnTool<'a> {
    client: Client,
    tool: &'a str,
    arguments: &'a Object,
    folder: Option<&'a str>,
    disk: &'a dyn Disk,
}

impl OwnTool<'_> {
    fn ask(&self, asking: &mut Asking) -> Result<(), Unaskable> {
        use Client::{ClaudeCode, Codex, Gemini};
        let arguments = self.arguments;
        match (self.client, self.tool) {
            (ClaudeCode | Codex, "Bash") => self.ask_shell(&self.own_folder()?, asking),
            (Gemini, "run_shell_command") => self.ask_shell(&self.folder_in("dir_path")?, asking),
            (Codex, "apply_patch") => asking.ask_patch(arguments.text("command")?, self.folder),

            (ClaudeCode, "Read") | (Gemini, "read_file") => {
                asking.ask_file(&self.path("file_path")?, Access::Read, Scope::Exact)
            }
            (Codex, "view_image") => asking.ask_file(&self.path("path")?, Access::Read, Scope::Exact),
            (ClaudeCode, "Write") | (Gemini, "write_file") => {
                asking.ask_file(&self.path("file_path")?, Access::Write, Scope::Exact)
            }
            (ClaudeCode, "Edit" | "MultiEdit") => asking.ask_edit(&self.path("file_path")?),
            (Gemini, "replace") => asking.ask_edit(&self.path_without_search("file_path")?),
            (ClaudeCode, "NotebookEdit") => asking.ask_edit(&self.path("notebook_path")?),

            (ClaudeCode, "LS") | (Gemini, "list_directory") => {
                asking.ask_file(&self.searched_folder()?, Access::Read, Scope::Exact)
            }
            (ClaudeCode, "Glob") | (Gemini, "glob") => {
                let fixed = folder_of_pattern(arguments.text("pattern")?)?;
                let folder = absolute(fixed, Some(&self.searched_folder()?), self.disk)?;
                asking.ask_file(&folder, Access::Read, Scope::Exact)
            }
            // Their patterns of file names only leave some out.
            (ClaudeCode, "Grep") | (Gemini, "grep_search" | "search_file_content") => {
                asking.ask_file(&self.searched_folder()?, Access::Read, Scope::Descendants)
            }
            (Gemini, "read_many_files") => self.ask_many_files(asking),

            (ClaudeCode, "WebFetch") => asking.ask_url(arguments.text("url")?),
            (Gemini, "web_fetch") => self.ask_urls_in_prompt(asking),
            (ClaudeCode, "WebSearch") | (Gemini, "google_web_search") => {
                asking.ask(Deed::Search, &[Kind::Plain.of(arguments.text("query")?)], Scope::Exact)
            }

            // A subagent that is isolated gets a new checkout.
            (client, tool) if client.harmless_tools().contains(&tool) && arguments.get("isolation").is_none() => Ok(()),
            _ => self.ask_by_name(arguments, asking),
        }
    }

    fn ask_by_name(&self, arguments: &Object, asking: &mut Asking) -> Result<(), Unaskable> {
        ask_unmapped([Kind::Client.of(self.client.to_string()), Kind::Plain.of(self.tool)], arguments, asking)
    }

    fn path(&self, name: &str) -> Result<String, Unaskable> {
        self.absolute(self.arguments.text(name)?)
    }

    fn absolute(&self, path: &str) -> Result<String, Unaskable> {
        let is_rewritten = || path.starts_with('@') || percent_decode_str(path).ne(path.bytes());
        if self.client == Client::Gemini && is_rewritten() {
            let fault = "starts with `@` or has a percent-escape, so another file may be opened. Give its plain path";
            return Err(Unaskable::path(path, fault));
        }
        absolute(path, self.folder, self.disk)
    }

    /// For a tool that searches the whole project for a relative path that does not exist.
    fn path_without_search(&self, name: &str) -> Result<String, Unaskable> {
        let (given, path) = (self.arguments.text(name)?, self.path(name)?);
        if !given.starts_with('/') && self.disk.entry(&target_of(&path, self.disk)?) == Entry::Missing {
            return Err(Unaskable::path(given, "is not there, so another file may be opened. Give the absolute path"));
        }
        Ok(path)
    }

    /// The folder that this argument names, or else the client's.
    fn folder_in(&self, name: &str) -> Result<String, Unaskable> {
        if self.arguments.get(name).is_some() { self.path(name) } else { self.own_folder() }
    }

    fn own_folder(&self) -> Result<String, Unaskable> {
        self.folder.map(str::to_owned).ok_or_else(|| Unaskable::malformed("`cwd` is not an absolute path"))
    }

    fn searched_folder(&self) -> Result<String, Unaskable> {
        self.folder_in(if self.client == Client::Gemini { "dir_path" } else { "path" })
    }

    fn ask_shell(&self, folder: &str, asking: &mut Asking) -> Result<(), Unaskable> {
        asking.ask_command_line(self.arguments.text("command")?, folder)?;
        for name in OUT_OF_THE_SANDBOX {
            let is_off = |value: &&Json| ["false", r#""use_default""#].contains(&value.to_string().as_str());
            if let Some(value) = self.arguments.get(name).filter(|value| !is_off(value)) {
                self.ask_by_name(&Object([(name.to_owned(), value.clone())].into()), asking)?;
            }
        }
        Ok(())
    }

    fn ask_many_files(&self, asking: &mut Asking) -> Result<(), Unaskable> {
        let patterns = [self.arguments.texts("include")?, self.arguments.texts("paths")?].concat();
        if patterns.is_empty() {
            return Err(Unaskable::malformed("`include` is missing"));
        }
        patterns.into_iter().try_for_each(|pattern| {
            let fixed = if has_wildcard(pattern) { folder_of_pattern(pattern)? } else { pattern };
            asking.ask_file(&self.absolute(fixed)?, Access::Read, Scope::Descendants)
        })
    }

    fn ask_urls_in_prompt(&self, asking: &mut Asking) -> Result<(), Unaskable> {
        let prompt = self.arguments.optional_text("prompt")?.unwrap_or_default();
        let words = prompt.split(|c: char| c.is_whitespace() || c == '\u{feff}');
        let urls =
            Vec::from_iter(words.filter(|word| word.contains("://")).chain(self.arguments.optional_text("url")?));
        if urls.is_empty() {
            return Err(Unaskable::malformed("it names no URL. Give one that starts with https://"));
        }
        urls.into_iter().try_for_each(|url| asking.ask_url(url))
    }
}
