//! Any text as segments of a path, and back. No two lists of parts have the same path.
//!
//! What a segment can't hold, or a refusal would read as something else, is spelled out in angle brackets:
//! `a/*` is `a⟨slash⟩⟨star⟩`. Letter case and Unicode form are left alone, so that refusals still fold them.

use strum::{EnumString, IntoStaticStr};

use crate::contract::{Segment, fold, fold_segment};

const OPEN: char = '⟨';
const CLOSE: char = '⟩';
/// Ends a segment whose part goes on in the next. So no part's segments are the first ones of another's.
const MORE: &str = "⟨more⟩";
const EMPTY: &str = "⟨empty⟩";
/// In UTF-16 units. It leaves room in a segment for its marks, and for spelling out its first and last characters.
const PIECE: usize = 216;
const NAMES: [(char, &str); 8] = [
    ('/', "slash"),
    ('\\', "backslash"),
    ('*', "star"),
    ('%', "percent"),
    (OPEN, "bracket"),
    ('.', "dot"),
    (' ', "space"),
    ('\n', "newline"),
];

/// What a part is. Any but a plain one starts with its name in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Kind {
    Plain,
    /// A word that the shell expands to names of files, as it was written.
    Pattern,
    /// `NAME=value`, before a command.
    Set,
    /// A here-document.
    Input,
    /// The whole command line, which decides what a wrapper reads.
    PartOf,
    /// A command line that could not be taken apart.
    Opaque,
    /// The folder that a command runs in.
    In,
    Query,
    Fragment,
    /// Stands where an MCP server's name would, for a client's own tool.
    Client,
}

/// One word, name or argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Part {
    pub kind: Kind,
    pub text: String,
}

impl Kind {
    pub fn of(self, text: impl Into<String>) -> Part {
        Part { kind: self, text: text.into() }
    }
}

pub(super) fn path_of(parts: &[Part]) -> Option<Vec<Segment>> {
    let mut path = Vec::new();
    for Part { kind, text } in parts {
        let mut start = match kind {
            Kind::Plain if text.is_empty() => EMPTY.to_owned(),
            Kind::Plain => String::new(),
            kind => format!("{OPEN}{}{CLOSE}", <&str>::from(kind)),
        };
        if let Some(whole) = segment(&start, text, "") {
            path.push(whole);
            continue;
        }
        let mut pieces = pieces(text).into_iter().peekable();
        while let Some(piece) = pieces.next() {
            path.push(segment(&std::mem::take(&mut start), &piece, if pieces.peek().is_some() { MORE } else { "" })?);
        }
    }
    Some(path)
}

/// `None` for a path that [`path_of`] does not write.
pub(super) fn parts_of(path: &[Segment]) -> Option<Vec<Part>> {
    let (mut parts, mut spelled) = (Vec::new(), String::new());
    for segment in path {
        spelled.push_str(segment.strip_suffix(MORE).unwrap_or(segment));
        if !segment.ends_with(MORE) {
            parts.push(part(&std::mem::take(&mut spelled))?);
        }
    }
    (path_of(&parts)? == path).then_some(parts)
}

fn part(spelled: &str) -> Option<Part> {
    let mut pieces = spelled.split(OPEN);
    let mut part = Kind::Plain.of(pieces.next()?);
    for piece in pieces {
        let (name, rest) = piece.split_once(CLOSE)?;
        match name.parse() {
            Ok(kind) => part.kind = kind,
            Err(_) if spelled == EMPTY => {}
            Err(_) => part.text.push(named(name)?),
        }
        part.text.push_str(rest);
    }
    Some(part)
}

fn named(name: &str) -> Option<char> {
    match name.strip_prefix("U+") {
        Some(number) => char::from_u32(u32::from_str_radix(number, 16).ok()?),
        None => NAMES.iter().find(|(_, it)| *it == name).map(|(c, _)| *c),
    }
}

fn spelled_out(c: char) -> String {
    match NAMES.iter().find(|(it, _)| *it == c) {
        Some((_, name)) => format!("{OPEN}{name}{CLOSE}"),
        None => format!("{OPEN}U+{:04X}{CLOSE}", u32::from(c)),
    }
}

fn is_always_spelled_out(c: char) -> bool {
    const SPECIAL: [char; 4] = ['/', '\\', '*', '%'];
    // A refusal reads the full-width `＊` as `*`, and `℀` as `a/c`.
    let folds_to_special = || !c.is_ascii() && fold(c.encode_utf8(&mut [0; 4])).contains(SPECIAL);
    c == OPEN || c.is_control() || SPECIAL.contains(&c) || folds_to_special()
}

/// `None` if it is too long for one.
fn segment(start: &str, text: &str, end: &str) -> Option<Segment> {
    let spell = |spells_first: bool| {
        let mut spelled = start.to_owned();
        for (at, c) in text.char_indices() {
            let (is_first, is_last) = (at == 0, at + c.len_utf8() == text.len());
            let is_padding = (is_first || is_last) && (c.is_whitespace() || c == '\u{feff}');
            if is_padding || (is_first && spells_first) || is_always_spelled_out(c) {
                spelled.push_str(&spelled_out(c));
            } else {
                spelled.push(c);
            }
        }
        (spelled + end).parse::<Segment>().ok()
    };
    // A store would read `.` as no name at all, and `..;` as the folder above.
    let is_a_name = |it: &Segment| {
        it.starts_with(|c: char| c == OPEN || c.is_ascii_alphanumeric())
            || !(it.may_climb() || fold_segment(it).is_empty())
    };
    spell(false).filter(is_a_name).or_else(|| spell(true))
}

fn pieces(text: &str) -> Vec<String> {
    let (mut pieces, mut piece, mut units) = (Vec::new(), String::new(), 0);
    for c in text.chars() {
        let more = if is_always_spelled_out(c) { spelled_out(c).chars().count() } else { c.len_utf16() };
        if units + more > PIECE {
            pieces.push(std::mem::take(&mut piece));
            units = 0;
        }
        piece.push(c);
        units += more;
    }
    pieces.push(piece);
    pieces
}
