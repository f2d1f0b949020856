//! Which folders a program such as `grep -r` goes through. Where its options leave doubt, it is more folders.

use super::programs::{family, lists};
use super::word::Word;
use crate::tools::disk::Access;

/// These search all below the folders that they name, or else below the one that they run in.
const SEARCHERS: &str = "ack ag rg";
/// These do so with an option.
const GREPS: &str = "egrep fgrep grep ugrep";
/// These read all that is in the folders that they name.
const ARCHIVERS: &str = "7z diff tar";
/// These do so with an option, in all but their destination.
const COPIERS: &str = "cp rsync scp";

/// The options that take no value in any program that searches. The word after any other may be its value.
const SEARCH_LETTERS: &str = "FHILPSUabchilnoqsuvwxz0123456789";
const SEARCH_SWITCHES: &str = "--case-sensitive --count --extended-regexp --files-with-matches --fixed-strings \
    --hidden --ignore-case --line-number --no-heading --no-ignore --recursive --smart-case --word-regexp";
/// These take none in grep.
const GREP_LETTERS: &str = "ERr";

/// An owner who refused to have a file changed does not want it removed.
const REMOVE: &[Access] = &[Access::Write, Access::Delete];
const MOVE: &[Access] = &[Access::Read, Access::Write, Access::Delete];
const READ: &[Access] = &[Access::Read];

pub(super) struct Descent<'a> {
    /// What it does to all that is below a folder.
    pub accesses: &'static [Access],
    /// The words that may name such a folder.
    pub operands: Vec<&'a Word>,
    /// Whether it may go through the folder that it runs in.
    pub starts_here: bool,
}

/// `is_fed` is whether the command reads from a pipe or a file.
pub(super) fn descent<'a>(program: &str, arguments: &'a [Word], is_fed: bool) -> Option<Descent<'a>> {
    let line = Arguments::of(arguments);
    let named = |accesses, operands| Some(Descent { accesses, operands, starts_here: false });
    // `--recursive`, `--dereference-recursive` and `--archive` may be cut short, and grep takes `-d recurse`.
    let recurses = |letters| {
        line.has_option(letters, &["--rec", "--der", "--arc"])
            || arguments.iter().any(|word| word.text().ends_with("recurse"))
    };
    match family(program).as_str() {
        _ if matches!(arguments, [only] if lists("--help --version", &only.text())) => None,
        "rgrep" => Some(line.search(GREP_LETTERS, true)),
        // One that is fed searches its input, unless it names a folder.
        name if lists(SEARCHERS, name) => Some(line.search("", !is_fed)),
        name if lists(GREPS, name) && recurses(&['r', 'R']) => Some(line.search(GREP_LETTERS, true)),
        name if lists(ARCHIVERS, name) => named(READ, line.words()),
        name if lists(COPIERS, name) && recurses(&['r', 'R', 'a']) => named(READ, line.sources()),
        // Its operands may be revisions or patterns of its own, so they don't narrow the search.
        "git" if arguments.first().is_some_and(|first| first.text() == "grep") => {
            Some(Descent { accesses: READ, operands: line.words().split_off(1), starts_here: true })
        }
        "zip" if recurses(&['r', 'R']) => named(READ, line.words()),
        "mv" => named(MOVE, line.sources()),
        "rm" if recurses(&['r', 'R']) => named(REMOVE, line.words()),
        _ => None,
    }
}

/// A command's arguments, as options and the rest.
#[derive(Default)]
struct Arguments<'a> {
    options: Vec<String>,
    /// Each with the option that comes just before it, whose value it may be.
    others: Vec<(Option<String>, &'a Word)>,
}

impl<'a> Arguments<'a> {
    fn of(words: &'a [Word]) -> Self {
        let (mut arguments, mut before, mut has_ended) = (Self::default(), None, false);
        for word in words {
            match word.text() {
                text if has_ended || text == "-" || !text.starts_with('-') => {
                    arguments.others.push((before.take(), word));
                }
                text if text == "--" => (before, has_ended) = (None, true),
                text => {
                    before = Some(text.clone());
                    arguments.options.push(text);
                }
            }
        }
        arguments
    }

    fn has_option(&self, letters: &[char], long_starts: &[&str]) -> bool {
        self.options.iter().any(|option| match option.starts_with("--") {
            true => long_starts.iter().any(|start| option.starts_with(start)),
            false => option.contains(letters),
        })
    }

    fn words(&self) -> Vec<&'a Word> {
        self.others.iter().map(|(_, word)| *word).collect()
    }

    /// All but the destination, which comes last unless `-t` gives it.
    fn sources(&self) -> Vec<&'a Word> {
        let mut words = self.words();
        if !self.has_option(&['t'], &["--t"]) {
            words.pop_if(|last| last.glob().is_none());
        }
        words
    }

    /// The pattern is the first operand, unless an option gives it. `more_letters` are options that take no value.
    fn search(&self, more_letters: &str, may_start_here: bool) -> Descent<'a> {
        let takes_no_value = |option: &String| match option.starts_with("--") {
            true => option.contains('=') || lists(SEARCH_SWITCHES, option),
            false => option.ends_with(|last| SEARCH_LETTERS.contains(last) || more_letters.contains(last)),
        };
        let sure_operands = self.others.iter().filter(|(before, _)| before.as_ref().is_none_or(takes_no_value)).count();
        let has_pattern = self.options.iter().any(|option| option == "-e" || option.starts_with("--regexp"));
        let names_a_place = sure_operands > usize::from(!has_pattern);

        let may_have_pattern = self.has_option(&['e', 'f'], &["--reg", "--file", "--match"]);
        let mut operands = self.words();
        if !may_have_pattern && operands.first().is_some_and(|pattern| pattern.glob().is_none()) {
            operands.remove(0);
        }
        Descent { accesses: READ, operands, starts_here: may_start_here && !names_a_place }
    }
}
