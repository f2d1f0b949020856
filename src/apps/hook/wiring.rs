//! Finds our hook in a client's settings, and each way in which a call could get past it. It changes nothing.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use precedent::tools::Client;
use serde_json::Value;

use super::trust::{codex_trusts, gemini_trusts};
use crate::infra::caller::{HookFile, expand_home, hook_files};

pub struct WiredHook {
    pub file: PathBuf,
    /// Its command's words, from `hook` on.
    pub arguments: Vec<String>,
    /// When the client gives up on it.
    pub timeout: Duration,
    /// Each with its remedy.
    pub faults: Vec<String>,
}

/// One hook of a client's settings, which may be anybody's.
struct Listed<'a> {
    client: Client,
    file: &'a HookFile,
    place: (usize, usize),
    group: &'a Value,
    hook: &'a Value,
}

pub(super) fn event_of(client: Client) -> &'static str {
    if client == Client::Gemini { "BeforeTool" } else { "PreToolUse" }
}

/// Those that apply in the current folder.
pub fn wired_hooks(client: Client) -> Result<Vec<WiredHook>> {
    let files = hook_files(client, &std::env::current_dir()?).into_iter();
    let all: Vec<_> = files.map(|file| Ok((file.read()?, file))).collect::<Result<_>>()?;
    let mut wired = Vec::new();
    for (settings, file) in &all {
        for (group_number, group) in items(settings, &format!("/hooks/{}", event_of(client))).enumerate() {
            for (number, hook) in items(group, "/hooks").enumerate() {
                wired.extend(Listed { client, file, place: (group_number, number), group, hook }.if_ours(&all));
            }
        }
    }
    Ok(wired)
}

impl Listed<'_> {
    fn if_ours(&self, all: &[(Value, HookFile)]) -> Option<WiredHook> {
        let mut words = shlex::split(&self.text("command")?.replace("$HOME/", "~/"))?;
        words.extend(items(self.hook, "/args").filter_map(Value::as_str).map(String::from));
        let is_ours =
            |pair: &[String]| matches!(pair, [program, hook] if program.ends_with("precedent") && hook == "hook");
        let (program, rest) = words.get(words.windows(2).position(is_ours)?..)?.split_first()?;
        let (arguments, fallback) = rest.split_at(rest.iter().position(|word| word == "||").unwrap_or(rest.len()));

        let matcher = self.group.get("matcher").and_then(Value::as_str).unwrap_or_default();
        let blocks_on_failure = self.client == Client::ClaudeCode && self.text("onFailure") == Some("block");
        let faults = [
            (!can_be_run(program), "its program can't be found; install it, or give its whole path"),
            (self.text("type") != Some("command"), "its `type` must be \"command\""),
            (!["", "*", ".*"].contains(&matcher), "it does not see every tool; remove its `matcher`"),
            (self.hook.get("if").is_some(), "it does not see every call; remove its `if`"),
            (is_set(self.hook, "/async", true), "the client does not wait for it; remove its `async`"),
            (
                fallback != ["||", "exit", "2"] && !(fallback.is_empty() && blocks_on_failure),
                "a call runs if the hook is killed or missing; end its command with `|| exit 2`",
            ),
        ];
        let faults = faults.into_iter().chain(self.faults_of_client(all));
        let faults = faults.filter(|(applies, _)| *applies).map(|(_, fault)| fault.to_owned());
        let switches = all.iter().filter_map(|(settings, file)| {
            Some(format!(
                "it is switched off by `{}` in {}",
                self.switched_off_by(settings, file)?,
                file.path.display()
            ))
        });
        let (file, faults) = (self.file.path.clone(), faults.chain(switches).collect());
        Some(WiredHook { file, arguments: arguments.to_vec(), timeout: self.timeout(), faults })
    }

    /// Each with whether it applies.
    fn faults_of_client(&self, all: &[(Value, HookFile)]) -> Vec<(bool, &'static str)> {
        let is_off = |switch| all.iter().any(|(settings, _)| is_set(settings, switch, false));
        match self.client {
            Client::ClaudeCode => Vec::new(),
            Client::Codex => {
                let Self { file, place, group, hook, .. } = *self;
                let is_trusted = file.is_managed
                    || all.iter().any(|(config, _)| codex_trusts(config, &file.path, place, group, hook));
                let has_terminals = !is_off("/features/unified_exec_tty");
                vec![
                    (!is_trusted, "Codex skips it until you trust it, as it now stands, in /hooks"),
                    (has_terminals, "it can't see what is typed into a terminal; set `unified_exec_tty` to false"),
                ]
            }
            Client::Gemini => {
                let here = std::env::current_dir().unwrap_or_default();
                let is_trusted =
                    is_off("/security/folderTrust/enabled") || all.iter().any(|(_, file)| gemini_trusts(file, &here));
                vec![(!is_trusted, "Gemini CLI skips it until you trust this folder")]
            }
        }
    }

    fn switched_off_by(&self, settings: &Value, file: &HookFile) -> Option<&'static str> {
        let name = self.text("name").or(self.text("command"));
        let switches = match self.client {
            Client::ClaudeCode => [
                (
                    "disableAllHooks",
                    is_set(settings, "/disableAllHooks", true) && (file.is_managed || !self.file.is_managed),
                ),
                (
                    "allowManagedHooksOnly",
                    is_set(settings, "/allowManagedHooksOnly", true) && file.is_managed && !self.file.is_managed,
                ),
            ],
            Client::Codex => [
                ("features.hooks", is_set(settings, "/features/hooks", false)),
                ("features.codex_hooks", is_set(settings, "/features/codex_hooks", false)),
            ],
            Client::Gemini => [
                ("hooksConfig.enabled", is_set(settings, "/hooksConfig/enabled", false)),
                ("hooksConfig.disabled", items(settings, "/hooksConfig/disabled").any(|it| it.as_str() == name)),
            ],
        };
        switches.into_iter().find_map(|(switch, is_off)| is_off.then_some(switch))
    }

    fn timeout(&self) -> Duration {
        let given = self.hook.get("timeout").and_then(Value::as_f64);
        let seconds = match self.client {
            Client::Gemini => given.map_or(60.0, |milliseconds| milliseconds / 1000.0),
            Client::ClaudeCode | Client::Codex => given.unwrap_or(600.0),
        };
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.hook.get(field)?.as_str()
    }
}

fn items<'a>(value: &'a Value, pointer: &str) -> std::slice::Iter<'a, Value> {
    value.pointer(pointer).and_then(Value::as_array).map(|items| items.iter()).unwrap_or_default()
}

fn is_set(value: &Value, pointer: &str, to: bool) -> bool {
    value.pointer(pointer) == Some(&Value::Bool(to))
}

fn can_be_run(program: &str) -> bool {
    let is_program = |path: &Path| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    if program.contains('/') {
        return is_program(&expand_home(program));
    }
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| is_program(&folder.join(program)))
}
