//! What a command's words may name. None of it is asked about, but a refusal of any of it stops the command.

use super::commands::Simple;
use super::descent::{Descent, descent};
use super::programs::{least_prefix, makes_files};
use super::word::Word;
use crate::contract::Scope;
use crate::tools::asks::{Asking, Deed, Unaskable};
use crate::tools::disk::{Access, Entry};
use crate::tools::files::{MAX_PATH_BYTES, home, joined, target_of, without_dots};
use crate::tools::segments::{Kind, Part};

/// It is not known what a program does with a file.
const ANY_ACCESS: [Access; 3] = [Access::Read, Access::Write, Access::Delete];
const MAX_NAME_BYTES: usize = 255;
/// A pattern with more matches than this mentions all of its folder.
const MAX_MATCHES: usize = 400;
/// How far into a wrapper's words the command that it runs may start.
const MAX_WRAPPER_WORDS: usize = 12;
/// How many options may be run together before one that takes a file.
const MAX_OPTION_LETTERS: usize = 6;
/// How many words of an opaque command are looked at.
const MAX_GUESSES: usize = 200;

impl Asking<'_> {
    /// Tells whether it names the hook's settings.
    pub(super) fn mention_simple(&mut self, simple: &Simple) -> Result<bool, Unaskable> {
        self.mention_commands(&simple.words)?;
        let mut names_settings = false;
        for folder in &simple.folders {
            self.mention_file(folder, &[Access::Read], Scope::Exact)?;
            for (access, path) in &simple.files {
                self.mention_file(&joined(folder, path), &[*access], Scope::Exact)?;
            }
            for assignment in &simple.assignments {
                names_settings |= self.mention_text(assignment, folder)?;
            }
            let Some((program, arguments)) = simple.words.split_first() else { continue };
            let program = self.expanded(program)?.text();
            if program.contains('/') && program.len() <= MAX_PATH_BYTES {
                names_settings |= self.mention_file(&joined(folder, &program), &[Access::Read], Scope::Exact)?;
            }
            for word in arguments {
                if program == "cd" {
                    self.mention_file(&joined(folder, &self.expanded(word)?.text()), &[Access::Read], Scope::Exact)?;
                } else {
                    names_settings |= self.mention_word(word, folder)?;
                }
                let name = word.text();
                if makes_files(&program) && !name.starts_with(['-', '~']) && name.len() <= MAX_NAME_BYTES {
                    self.mention_file(&joined(folder, &name), &ANY_ACCESS, Scope::Exact)?;
                }
            }
            if let Some(descent) = descent(&program, arguments, simple.is_fed) {
                names_settings |= self.mention_descent(&descent, folder)?;
            }
        }
        Ok(names_settings)
    }

    /// All that is below the folders that a program such as `grep -r` goes through.
    fn mention_descent(&mut self, descent: &Descent, folder: &str) -> Result<bool, Unaskable> {
        let mut folders = Vec::from_iter(descent.starts_here.then(|| folder.to_owned()));
        for word in &descent.operands {
            for path in self.paths_of(word, folder)? {
                if self.disk.entry(&target_of(&path, self.disk)?) == Entry::Folder {
                    folders.push(path);
                }
            }
        }
        let mut names_settings = false;
        for folder in folders {
            names_settings |= self.mention_file(&folder, descent.accesses, Scope::Descendants)?;
            let folder = target_of(&folder, self.disk)?;
            names_settings |=
                descent.accesses.iter().any(|access| !self.disk.settings_below(&folder, *access).is_empty());
        }
        Ok(names_settings)
    }

    /// What a word would name, if it were meant as a file.
    fn paths_of(&mut self, word: &Word, folder: &str) -> Result<Vec<String>, Unaskable> {
        let word = self.expanded(word)?;
        let text = word.text();
        if !may_be_a_path(&text) {
            return Ok(Vec::new());
        }
        word.glob().map_or_else(|| Ok(vec![joined(folder, &text)]), |glob| glob.expand(folder, self))
    }

    /// Guesses at the commands and files in an opaque line. Its owner sees all of it, so a miss lets nothing through.
    pub(super) fn mention_guesses(&mut self, line: &str, folder: &str) {
        let commands = line.split([';', '&', '|', '(', ')', '`', '\n']).map(|command| {
            let words = command.split([' ', '\t', '<', '>']).map(|word| word.trim_matches(['"', '\'']));
            let is_keyword =
                |word: &&str| ["", "!", "{", "do", "elif", "else", "if", "then", "until", "while"].contains(word);
            let words = words.skip_while(is_keyword).filter(|word| !word.is_empty()).filter_map(Word::read);
            Vec::from_iter(words.skip_while(Word::is_assignment))
        });
        let mut left = MAX_GUESSES;
        for words in commands.filter(|words| !words.is_empty()) {
            left = left.saturating_sub(words.len());
            let simple = Simple { words, folders: [folder.to_owned()].into(), ..Simple::default() };
            if self.mention_simple(&simple).is_err() || left == 0 {
                return;
            }
        }
    }

    /// The command without its assignments or its program's folder, and each that it may run if it is a wrapper.
    fn mention_commands(&mut self, words: &[Word]) -> Result<(), Unaskable> {
        let texts = Vec::from_iter(words.iter().map(Word::text));
        let is_wrapper = least_prefix(&Vec::from_iter(texts.iter().map(String::as_str))).is_none();
        let parts = Vec::from_iter(words.iter().map(Word::part));
        for (at, program) in texts.iter().enumerate().take(if is_wrapper { MAX_WRAPPER_WORDS } else { 1 }) {
            if program.starts_with('-') || program.len() > MAX_NAME_BYTES {
                continue;
            }
            for name in [program, program.rsplit('/').next().unwrap_or(program)] {
                let arguments =
                    parts.iter().skip(at + 1).take_while(|part| at == 0 || part.text.len() <= MAX_NAME_BYTES);
                let command: Vec<Part> = [Kind::Plain.of(name)].into_iter().chain(arguments.cloned()).collect();
                self.mention(Deed::Run, &command, Scope::Exact)?;
            }
        }
        Ok(())
    }

    fn expanded(&self, word: &Word) -> Result<Word, Unaskable> {
        Ok(if word.starts_at_home() { word.at_home(&home(self.disk)?) } else { word.clone() })
    }

    fn mention_word(&mut self, word: &Word, folder: &str) -> Result<bool, Unaskable> {
        let word = self.expanded(word)?;
        let mut names_settings = self.mention_text(&word.text(), folder)?;
        let Some(glob) = word.glob().filter(|_| word.text().len() <= MAX_PATH_BYTES) else { return Ok(names_settings) };
        let paths = glob.expand(folder, self)?;
        let (is_too_many, fixed) = (paths.len() > MAX_MATCHES, glob.fixed_part(folder));
        if is_too_many || glob.is_recursive() {
            names_settings |= self.mention_file(&fixed, &ANY_ACCESS, Scope::Descendants)?;
        }
        let inside = joined(&target_of(&fixed, self.disk)?, "");
        for path in paths {
            let target = target_of(&path, self.disk)?;
            let is_settings = self.disk.is_settings(&target) || self.disk.is_settings(&without_dots(&path));
            if !is_too_many || !target.starts_with(&inside) || is_settings {
                names_settings |= self.mention_file(&path, &ANY_ACCESS, Scope::Exact)?;
            }
        }
        Ok(names_settings)
    }

    /// The text itself, and what follows the start of `--file=x`, `-vfx`, `@x`, `HEAD:x` or `file://x`.
    fn mention_text(&mut self, text: &str, folder: &str) -> Result<bool, Unaskable> {
        let after = |mark| text.split_once(mark).map(|(_, rest)| rest);
        let options = text.strip_prefix('-').filter(|it| !it.starts_with('-')).unwrap_or_default();
        let letters = options.bytes().take(MAX_OPTION_LETTERS).take_while(u8::is_ascii_alphanumeric).count();
        let after_letters = (1..=letters.max(1)).map(|at| options.get(at..));
        let mut names_settings = false;
        for path in [Some(text), after('='), after('@'), after(':')].into_iter().chain(after_letters).flatten() {
            self.mention_url(path)?;
            if !may_be_a_path(path) {
                continue;
            }
            // Many programs expand a `~` themselves.
            let at_home = path.strip_prefix("~/").and_then(|rest| Some(joined(&home(self.disk).ok()?, rest)));
            for whole in at_home.into_iter().chain([joined(folder, path)]) {
                let exists = self.disk.entry(&target_of(&whole, self.disk)?) != Entry::Missing;
                // Otherwise a folder that may not be written to would stop `git status`, for its file `status`.
                if exists || path.contains(['/', '.']) {
                    names_settings |= self.mention_file(&whole, &ANY_ACCESS, Scope::Exact)?;
                } else if path == text && !path.starts_with('-') {
                    names_settings |= self.mention_file(&whole, &[Access::Read], Scope::Exact)?;
                }
            }
        }
        Ok(names_settings)
    }
}

fn may_be_a_path(text: &str) -> bool {
    !text.is_empty() && text.len() <= MAX_PATH_BYTES && text.split('/').all(|name| name.len() <= MAX_NAME_BYTES)
}
