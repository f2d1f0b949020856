//! The simple commands of a command line, each with the folders that it may run in.
//!
//! Every function here gives `None` for what it does not follow, which makes the whole line opaque.

use std::collections::BTreeSet;

use brush_parser::ast::{
    self, AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, IoFileRedirectKind as Way,
    IoFileRedirectTarget as Target, IoRedirect, Pipeline, SeparatorOperator,
};

use super::programs::{is_risky_assignment, is_unfollowed};
use super::syntax::Syntax;
use super::word::{Word, quoted_tag};
use crate::tools::disk::{Access, Disk};
use crate::tools::files::{home, joined, target_of, without_dots};

/// Each `cd` that may fail doubles them.
const MAX_FOLDERS: usize = 8;

type Folders = BTreeSet<String>;

/// One command. The redirects of a group are one with no words.
#[derive(Default)]
pub(super) struct Simple {
    pub assignments: Vec<String>,
    pub words: Vec<Word>,
    /// A here-document.
    pub input: Option<String>,
    /// Whether it reads from a pipe or a file.
    pub is_fed: bool,
    /// The files of its redirects, absolute or from its folder.
    pub files: Vec<(Access, String)>,
    pub folders: Folders,
}

/// Where the shell may be after a command.
struct After {
    success: Folders,
    failure: Folders,
}

impl After {
    fn anywhere_in(folders: &Folders) -> Self {
        Self { success: folders.clone(), failure: folders.clone() }
    }

    fn either(&self) -> Folders {
        &self.success | &self.failure
    }
}

pub(super) fn simple_commands(line: &str, folder: &str, disk: &dyn Disk) -> Option<Vec<Simple>> {
    let syntax = Syntax::of(line)?;
    let mut walk = Walk { syntax: &syntax, disk, found: Vec::new() };
    let mut folders = Folders::from([folder.to_owned()]);
    for list in &syntax.program.complete_commands {
        folders = walk.list(list, &folders, false)?.either();
    }
    Some(walk.found)
}

struct Walk<'a> {
    syntax: &'a Syntax,
    disk: &'a dyn Disk,
    found: Vec<Simple>,
}

impl Walk<'_> {
    fn list(&mut self, list: &CompoundList, folders: &Folders, is_fed: bool) -> Option<After> {
        let mut after = After::anywhere_in(folders);
        for ast::CompoundListItem(chain, separator) in &list.0 {
            let before = after.either();
            after = self.pipeline(&chain.first, &before, is_fed)?;
            for link in &chain.additional {
                after = match link {
                    AndOr::And(next) => {
                        let next = self.pipeline(next, &after.success, is_fed)?;
                        After { failure: &next.failure | &after.failure, ..next }
                    }
                    AndOr::Or(next) => {
                        let next = self.pipeline(next, &after.failure, is_fed)?;
                        After { success: &next.success | &after.success, ..next }
                    }
                };
            }
            // zsh puts only the last pipeline of a chain in the background.
            if matches!(separator, SeparatorOperator::Async) {
                after =
                    After::anywhere_in(&if chain.additional.is_empty() { before } else { &before | &after.either() });
            }
        }
        Some(after)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, folders: &Folders, is_fed: bool) -> Option<After> {
        if pipeline.timed.is_some() || folders.len() > MAX_FOLDERS {
            return None;
        }
        let (first, rest) = pipeline.seq.split_first()?;
        let mut after = self.command(first, folders, is_fed)?;
        for command in rest {
            // zsh runs the last one in the shell itself, and bash does not.
            after = After::anywhere_in(&(folders | &self.command(command, folders, true)?.either()));
        }
        Some(if pipeline.bang { After { success: after.failure, failure: after.success } } else { after })
    }

    fn command(&mut self, command: &Command, folders: &Folders, is_fed: bool) -> Option<After> {
        let mut simple = Simple { is_fed, folders: folders.clone(), ..Simple::default() };
        match command {
            Command::Simple(command) => {
                self.read_into(&mut simple, command)?;
                let success = self.after_success(&simple)?;
                self.found.push(simple);
                Some(After { success, failure: folders.clone() })
            }
            Command::Compound(group, redirects) => {
                redirects.iter().flat_map(|it| &it.0).try_for_each(|it| self.redirect(&mut simple, it))?;
                let is_fed = simple.input.is_none().then_some(simple.is_fed)?;
                self.found.push(simple);
                match group {
                    CompoundCommand::BraceGroup(group) => {
                        let after = self.list(&group.list, folders, is_fed)?;
                        Some(After { failure: &after.failure | folders, ..after })
                    }
                    CompoundCommand::Subshell(group) => {
                        self.list(&group.list, folders, is_fed).map(|_| After::anywhere_in(folders))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn read_into(&self, simple: &mut Simple, command: &ast::SimpleCommand) -> Option<()> {
        let name = command.word_or_name.clone().map(Item::Word);
        let (prefix, suffix) = (command.prefix.iter().flat_map(|it| &it.0), command.suffix.iter().flat_map(|it| &it.0));
        for item in prefix.chain(&name).chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => self.redirect(simple, redirect)?,
                Item::Word(word) => match self.word(word)? {
                    word if simple.words.is_empty() && word.is_assignment() => simple.assignments.push(word.text()),
                    word => simple.words.push(word),
                },
                _ => return None,
            }
        }
        let texts = Vec::from_iter(simple.words.iter().map(Word::text));
        let has_glob = simple.words.iter().any(|word| word.glob().is_some());
        // Where a program is expected, bash reads `name[` on to its `]`, spaces and all.
        let is_named = |word: &Word| word.glob().is_none() && (word.text() == "[" || !word.text().contains('['));
        let is_followed = simple.words.first().map_or(simple.input.is_none(), is_named)
            && !simple.assignments.iter().any(|assignment| is_risky_assignment(assignment))
            && !is_unfollowed(&Vec::from_iter(texts.iter().map(String::as_str)), has_glob);
        is_followed.then_some(())
    }

    fn word(&self, word: &ast::Word) -> Option<Word> {
        Word::read(self.syntax.raw(word)?)
    }

    /// The one file that a word names.
    fn path(&self, word: &Word) -> Option<String> {
        let word = if word.starts_at_home() { &word.at_home(&home(self.disk).ok()?) } else { word };
        word.glob().is_none().then(|| word.text())
    }

    fn redirect(&self, simple: &mut Simple, redirect: &IoRedirect) -> Option<()> {
        let (accesses, target): (&[Access], _) = match redirect {
            IoRedirect::HereDocument(None | Some(0), document) => {
                quoted_tag(self.syntax.raw(&document.here_end)?)?;
                return give_input(simple, self.syntax.raw(&document.doc)?.to_owned());
            }
            IoRedirect::HereString(None | Some(0), word) => {
                let word = self.word(word).filter(|word| !word.text().contains('~'))?;
                return give_input(simple, word.text() + "\n");
            }
            // What `|&` stands for.
            IoRedirect::File(_, Way::DuplicateOutput, Target::Fd(1)) => return Some(()),
            // bash expands any other word after `>&` twice.
            IoRedirect::File(None | Some(1 | 2), Way::DuplicateOutput, Target::Duplicate(word)) => {
                return ["1", "2", "-"].contains(&self.syntax.raw(word)?).then_some(());
            }
            IoRedirect::File(None | Some(0), Way::Read, Target::Filename(word)) => (&[Access::Read], word),
            IoRedirect::File(None | Some(0), Way::ReadAndWrite, Target::Filename(word)) => {
                (&[Access::Read, Access::Write], word)
            }
            IoRedirect::File(None | Some(1..), Way::Write | Way::Append | Way::Clobber, Target::Filename(word))
            | IoRedirect::OutputAndError(word, _) => (&[Access::Write], word),
            _ => return None,
        };
        let path = self.path(&self.word(target)?)?;
        let is_read = accesses.contains(&Access::Read);
        // In zsh `>!` is one operator. In bash, these two folders are the network.
        let is_special = path.starts_with('!') || path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/");
        if is_special || path.is_empty() || (is_read && simple.input.is_some()) {
            return None;
        }
        if path != "/dev/null" && (is_read || !["/dev/stdout", "/dev/stderr"].contains(&path.as_str())) {
            simple.is_fed |= is_read;
            simple.files.extend(accesses.iter().map(|access| (*access, path.clone())));
        }
        Some(())
    }

    fn after_success(&self, simple: &Simple) -> Option<Folders> {
        let Some((_, arguments)) = simple.words.split_first().filter(|(program, _)| program.text() == "cd") else {
            return Some(simple.folders.clone());
        };
        let path = match arguments {
            [] => home(self.disk).ok()?,
            [word] => self.path(word).filter(|path| !path.starts_with(['-', '+']))?,
            _ => return None,
        };
        let mut folders = Folders::new();
        for path in simple.folders.iter().map(|folder| joined(folder, &path)) {
            // `cd` takes `..` out as text, and leaves it to the kernel if that leads nowhere.
            let (by_name, by_kernel) = (without_dots(&path), target_of(&path, self.disk).ok()?);
            if target_of(&by_name, self.disk).ok()? != by_kernel {
                folders.insert(by_kernel);
            }
            folders.insert(by_name);
        }
        Some(folders)
    }
}

fn give_input(simple: &mut Simple, text: String) -> Option<()> {
    (!simple.is_fed && simple.input.replace(text).is_none()).then_some(())
}
