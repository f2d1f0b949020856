//! This machine's files, for the mapping from a tool call to questions.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use precedent::tools::{Access, Client, Disk, Entry};

use super::client_files::hook_files;
use super::settings::{CallerSettings, read_text};
use crate::infra::client_settings::TOKEN_FOLDER;

/// In any folder, each of these can switch a hook off or change an MCP server's command. They are in lower case.
const SETTINGS_FILES: [&str; 13] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude.json",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/.env",
    ".gemini/settings.json",
    ".gemini/trustedfolders.json",
    ".gemini/.env",
    ".cursor/mcp.json",
    ".vscode/mcp.json",
    "claude_desktop_config.json",
];
/// A folder that is moved to one of these names brings its files with it.
const SETTINGS_FOLDERS: [&str; 5] = [".claude", ".codex", ".gemini", ".cursor", ".vscode"];

/// Each path is kept by its name and by its target, since a settings file is often a link into another folder.
pub struct RealDisk {
    /// The token file, and the folder of this user's tokens.
    tokens: BTreeSet<PathBuf>,
    /// Those, this program, its other files, and the clients' settings for this user and this project.
    settings: BTreeSet<PathBuf>,
    /// The same, folded once, since a glob may name a thousand files.
    folded_settings: Vec<PathBuf>,
}

impl RealDisk {
    pub fn new(caller: &CallerSettings) -> Self {
        let (home, here) = (std::env::home_dir(), std::env::current_dir().unwrap_or_default());
        let project = std::env::var_os("CLAUDE_PROJECT_DIR").map_or(here, PathBuf::from);
        let tokens = caller.token_file.clone().into_iter().chain(home.as_ref().map(|home| home.join(TOKEN_FOLDER)));
        let tokens = with_targets(tokens);

        let clients = [Client::ClaudeCode, Client::Codex, Client::Gemini];
        let hooks = clients.into_iter().flat_map(|client| hook_files(client, &project));
        // A client reads further managed files beside its own.
        let hooks = hooks.map(|file| file.path.parent().filter(|_| file.is_managed).unwrap_or(&file.path).to_owned());
        let named = home.iter().chain([&project]).flat_map(|folder| existing_settings_in(folder));
        let own = [caller.mapping_file.clone(), caller.ca_file.clone(), std::env::current_exe().ok()];
        let mut settings = with_targets(hooks.chain(named).chain(own.into_iter().flatten()));
        settings.extend(tokens.iter().cloned());
        Self { tokens, folded_settings: settings.iter().map(|path| folded(path)).collect(), settings }
    }

    fn holds_a_token(&self, path: &Path) -> bool {
        let names_one = || read_text(path).is_ok_and(|text| text.contains(CallerSettings::TOKEN_VARIABLE));
        let is_this_program = || std::env::current_exe().is_ok_and(|program| program == path);
        self.tokens.contains(path) || (path.is_file() && !is_this_program() && names_one())
    }
}

impl Disk for RealDisk {
    fn home(&self) -> Option<String> {
        std::env::home_dir()?.into_os_string().into_string().ok()
    }

    fn entry(&self, path: &str) -> Entry {
        use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
        match fs::symlink_metadata(path).map_err(|error| error.kind()) {
            Ok(found) if found.is_symlink() => {
                let target = fs::read_link(path).ok().and_then(|target| target.into_os_string().into_string().ok());
                target.map_or(Entry::Unknown, Entry::Link)
            }
            Ok(found) if found.is_dir() => Entry::Folder,
            Ok(_) => Entry::File,
            Err(NotFound | NotADirectory | InvalidFilename | PermissionDenied) => Entry::Missing,
            Err(_) => Entry::Unknown,
        }
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    fn is_settings(&self, path: &str) -> bool {
        let path = folded(Path::new(path));
        SETTINGS_FILES.iter().chain(&SETTINGS_FOLDERS).any(|name| path.ends_with(name))
            || self.folded_settings.iter().any(|settings| path.starts_with(settings))
    }

    fn settings_below(&self, folder: &str, access: Access) -> Vec<String> {
        let folder = Path::new(folder);
        let known = self.settings.iter().filter(|path| folded(path).starts_with(folded(folder))).cloned();
        let below = BTreeSet::from_iter(known.chain(existing_settings_in(folder)));
        let is_touched = |path: &PathBuf| match access {
            Access::Read => path.exists() && self.holds_a_token(path),
            Access::Delete => path.exists(),
            Access::Write => true,
        };
        below.into_iter().filter(is_touched).map(|path| path.to_string_lossy().into_owned()).collect()
    }
}

fn existing_settings_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    SETTINGS_FILES.iter().map(|name| folder.join(name)).filter(|path| path.exists())
}

fn with_targets(paths: impl Iterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
    let names = paths.filter_map(|path| std::path::absolute(path).ok());
    names.flat_map(|name| [target_of(&name), name]).collect()
}

/// For a file that does not exist yet, the links on the way to it are followed.
fn target_of(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => target_of(parent).join(name),
        _ => path.to_owned(),
    })
}

/// Some disks ignore letter case. Going through capitals also turns a long s into an s.
fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_uppercase().to_lowercase().into()
}
