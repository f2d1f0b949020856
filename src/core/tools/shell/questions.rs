//! The questions of a command line.

use super::commands::{Simple, simple_commands};
use super::programs::least_prefix;
use super::word::Word;
use crate::contract::Scope;
use crate::tools::asks::{Asking, Deed, MAX_TEXT_BYTES, Unaskable};
use crate::tools::disk::Access;
use crate::tools::files::{joined, without_dots};
use crate::tools::segments::Kind;

impl Asking<'_> {
    pub fn ask_command_line(&mut self, line: &str, folder: &str) -> Result<(), Unaskable> {
        if line.len() > MAX_TEXT_BYTES {
            return Err(Unaskable::too_long());
        }
        if line.contains('\0') {
            return Err(Unaskable::malformed("the command has a NUL character, which shells drop or stop at"));
        }
        let named = without_dots(folder);
        match simple_commands(line, &named, self.disk) {
            Some(commands) => {
                let mut names_settings = false;
                for simple in &commands {
                    names_settings |= self.mention_simple(simple)?;
                }
                // No approval of a program is meant to reach the hook's settings, so such a line is asked about whole.
                // So is one that has too many words or commands to be asked about in parts.
                let is_asked = !names_settings && commands.iter().all(|simple| self.ask_simple(simple, line).is_ok());
                if is_asked && !self.questions.is_empty() {
                    return self.ask_file(folder, Access::Read, Scope::Exact);
                }
                self.questions.clear();
            }
            None => self.mention_guesses(line, &named),
        }
        self.ask(Deed::Run, &[Kind::Opaque.of(line), Kind::In.of(named)], Scope::Exact)?;
        self.ask_file(folder, Access::Read, Scope::Exact)
    }

    fn ask_simple(&mut self, simple: &Simple, line: &str) -> Result<(), Unaskable> {
        let assignments = simple.assignments.iter().map(|assignment| Kind::Set.of(assignment));
        let mut parts = Vec::from_iter(assignments.chain(simple.words.iter().map(Word::part)));
        parts.extend(simple.input.as_ref().map(|input| Kind::Input.of(input)));
        // Otherwise approving the `sh` of one `… | sh` would approve whatever is piped to it next.
        let texts = Vec::from_iter(simple.words.iter().map(Word::text));
        let is_wrapper = !texts.is_empty() && least_prefix(&Vec::from_iter(texts.iter().map(String::as_str))).is_none();
        parts.extend((simple.is_fed && is_wrapper).then(|| Kind::PartOf.of(line)));
        for folder in &simple.folders {
            if !parts.is_empty() {
                self.ask(Deed::Run, &[parts.as_slice(), &[Kind::In.of(folder)]].concat(), Scope::Exact)?;
            }
            self.ask_file(folder, Access::Read, Scope::Exact)?;
            for (access, path) in &simple.files {
                self.ask_file(&joined(folder, path), *access, Scope::Exact)?;
            }
        }
        Ok(())
    }
}
