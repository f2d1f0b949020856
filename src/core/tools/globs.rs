//! Patterns of file names. Where shells differ, a pattern is taken to match more.

use super::asks::{Asking, Unaskable};
use super::files::{joined, target_of};

const MAX_NAMES_LISTED: usize = 50_000;
/// What has a meaning in the patterns of the clients' search tools.
const WILDCARDS: [char; 7] = ['*', '?', '[', '{', '(', '!', '\\'];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    Char(char),
    /// `?`, or a class in brackets, whose members depend on the locale.
    AnyChar,
    AnyText,
}

/// A shell's pattern, as one list of pieces for each name.
pub(super) struct Glob(Vec<Vec<Piece>>);

impl Glob {
    /// Each character comes with whether it is unquoted. `None` if it has no wildcard.
    pub fn new(chars: &[(char, bool)]) -> Option<Self> {
        let names = Vec::from_iter(chars.split(|(c, _)| *c == '/').map(pieces));
        names.iter().any(|name| literal(name).is_none()).then_some(Self(names))
    }

    /// Whether it has `**`, which in some shells goes to any depth.
    pub fn is_recursive(&self) -> bool {
        self.0.iter().any(|name| name.starts_with(&[Piece::AnyText, Piece::AnyText]))
    }

    /// The folder that it names before its first wildcard.
    pub fn fixed_part(&self, folder: &str) -> String {
        let names = Vec::from_iter(self.0.iter().map_while(|name| literal(name)));
        joined(folder, &names.iter().map(|name| format!("{name}/")).collect::<String>())
    }

    /// The absolute paths that it may expand to in `folder`.
    pub fn expand(&self, folder: &str, asking: &mut Asking) -> Result<Vec<String>, Unaskable> {
        let mut paths = vec![self.fixed_part(folder)];
        for name in self.0.iter().skip_while(|name| literal(name).is_some()) {
            if let Some(name) = literal(name) {
                paths = paths.iter().map(|path| joined(path, &name)).collect();
                continue;
            }
            for parent in std::mem::take(&mut paths) {
                let mut found = asking.disk.names_in(&target_of(&parent, asking.disk)?);
                asking.names_listed += found.len();
                if asking.names_listed > MAX_NAMES_LISTED {
                    let excess = format!("its patterns go through over {MAX_NAMES_LISTED} names. Make them narrower");
                    return Err(Unaskable::TooLarge(excess));
                }
                found.sort();
                paths.extend(found.iter().filter(|it| matches(name, it)).map(|it| joined(&parent, it)));
            }
        }
        Ok(paths)
    }
}

fn pieces(name: &[(char, bool)]) -> Vec<Piece> {
    let (mut pieces, mut rest) = (Vec::new(), name);
    let after_last_bracket = name.iter().rev().take_while(|(c, _)| *c != ']').count();
    while let Some((first, after)) = rest.split_first() {
        rest = after;
        pieces.push(match first {
            ('*', true) => Piece::AnyText,
            ('?', true) => Piece::AnyChar,
            ('[', true) if rest.len() > after_last_bracket => {
                let (piece, after) = class(rest);
                rest = after;
                piece
            }
            (c, _) => Piece::Char(*c),
        });
    }
    pieces
}

/// Reads on from a `[`. A class whose end is not plain to see stands for any text, up to the last `]`.
fn class(rest: &[(char, bool)]) -> (Piece, &[(char, bool)]) {
    let members = rest.iter().take_while(|(c, is_bare)| *is_bare && !matches!(c, '[' | ']')).count();
    match rest.split_at_checked(members) {
        Some(([] | [('!' | '^', _)], _)) | None => {}
        Some((_, [(']', true), after @ ..])) => return (Piece::AnyChar, after),
        Some(_) => {}
    }
    (Piece::AnyText, rest.rsplit(|(c, _)| *c == ']').next().unwrap_or_default())
}

fn literal(name: &[Piece]) -> Option<String> {
    name.iter().map(|piece| if let Piece::Char(c) = piece { Some(*c) } else { None }).collect()
}

fn matches(pattern: &[Piece], name: &str) -> bool {
    if name.starts_with('.') && pattern.first() != Some(&Piece::Char('.')) {
        return false;
    }
    // Where in the name the pattern so far may have ended, in order. In the C locale, `?` is one byte.
    let mut ends = vec![0];
    let bytes = name.as_bytes();
    for piece in pattern {
        let Some(&earliest) = ends.first() else { return false };
        ends = match piece {
            Piece::AnyText => (earliest..=bytes.len()).collect(),
            Piece::Char(c) => {
                let is_next = |at: &usize| name.get(*at..).is_some_and(|rest| rest.starts_with(*c));
                ends.into_iter().filter(is_next).map(|at| at + c.len_utf8()).collect()
            }
            Piece::AnyChar => {
                let starts = ends.into_iter().filter(|at| *at < bytes.len());
                let mut ends = Vec::from_iter(starts.flat_map(|at| [at + 1, name.ceil_char_boundary(at + 1)]));
                ends.sort_unstable();
                ends.dedup();
                ends
            }
        };
    }
    ends.last() == Some(&bytes.len())
}

pub(super) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(WILDCARDS)
}

/// The folder that a search tool's pattern names before its first wildcard, relative to where it searches.
pub(super) fn folder_of_pattern(pattern: &str) -> Result<&str, Unaskable> {
    let wildcard = pattern.find(WILDCARDS).unwrap_or(pattern.len());
    let fixed = pattern.get(..wildcard).and_then(|fixed| fixed.rfind('/')).map_or(0, |slash| slash + 1);
    let (folder, rest) = pattern.split_at_checked(fixed).unwrap_or(("", pattern));
    // Braces, classes and escapes can put `..` together, or start a choice at the root.
    let bare = rest.replace(['{', '}', '[', ']', '(', ')', '\\'], "");
    let has_dots = bare.contains("..") || [".,", ".|", ",./"].iter().any(|choice| bare.contains(choice));
    let has_root = folder.is_empty() && (bare.starts_with('/') || bare.contains(",/") || bare.contains("|/"));
    if has_dots || has_root {
        return Err(Unaskable::path(pattern, "may leave its folder after a wildcard. Give that folder as the path"));
    }
    Ok(folder)
}
