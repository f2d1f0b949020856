//! One word of a command, if what it says is known beforehand.

use crate::tools::globs::Glob;
use crate::tools::segments::{Kind, Part};

/// A word with no substitution in it.
#[derive(Clone, Debug)]
pub(super) struct Word {
    /// As it was written.
    raw: String,
    /// Without its quotes. Each character comes with whether it was unquoted.
    chars: Vec<(char, bool)>,
}

impl Word {
    /// `None` for anything that is not known to mean the same text, or the same pattern, in bash and zsh.
    pub fn read(raw: &str) -> Option<Self> {
        let (mut chars, mut rest) = (Vec::new(), raw);
        while let Some(c) = take(&mut rest) {
            match c {
                '\'' => {
                    let (quoted, after) = rest.split_once('\'')?;
                    chars.extend(quoted.chars().map(|c| (c, false)));
                    rest = after;
                }
                '"' => chars.extend(double_quoted(&mut rest)?.chars().map(|c| (c, false))),
                // The parser takes `\$'` for the start of `$'…'`.
                '\\' if rest.starts_with("$'") => return None,
                '\\' => chars.push((take(&mut rest)?, false)),
                '$' if rest.is_empty() => chars.push((c, false)),
                '$' | '`' | ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')' => return None,
                c => chars.push((c, true)),
            }
        }
        Some(Self { raw: raw.to_owned(), chars }).filter(|word| !word.may_expand())
    }

    /// Whether it has braces, a `~` or an `=` that a shell may replace with something unknown.
    fn may_expand(&self) -> bool {
        let bare: String = self.chars.iter().map(|(c, is_bare)| if *is_bare { *c } else { '_' }).collect();
        let braced = bare.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}')).map(|(inside, _)| inside);
        let has_choices = braced.is_some_and(|inside| inside.contains(',') || inside.contains(".."));
        // `{name}>file` sets a variable.
        let is_in_braces = bare.starts_with('{') && bare.ends_with('}') && !bare.starts_with("{}");
        let is_other_home = self.raw.starts_with('~') && !self.starts_at_home();
        let assigns_home = !bare.starts_with('-') && bare.contains('=') && (bare.contains("=~") || bare.contains(":~"));
        // In zsh, `=name` is that program's path.
        let is_program_path = bare.starts_with('=') && bare.contains(|c| c != '=');
        has_choices || is_in_braces || is_other_home || assigns_home || is_program_path
    }

    pub fn text(&self) -> String {
        self.chars.iter().map(|(c, _)| c).collect()
    }

    pub fn starts_at_home(&self) -> bool {
        self.raw == "~" || self.raw.starts_with("~/")
    }

    pub fn glob(&self) -> Option<Glob> {
        Glob::new(&self.chars)
    }

    /// With `home` in place of its `~`.
    pub fn at_home(&self, home: &str) -> Self {
        let chars = home.chars().map(|c| (c, false)).chain(self.chars.iter().skip(1).copied());
        Self { raw: String::new(), chars: chars.collect() }
    }

    /// Whether it is `NAME=value`, were it to come before the program.
    pub fn is_assignment(&self) -> bool {
        self.raw.split_once('=').is_some_and(|(name, _)| is_name(name.strip_suffix('+').unwrap_or(name)))
    }

    pub fn part(&self) -> Part {
        let is_pattern = self.starts_at_home() || self.glob().is_some();
        if is_pattern { Kind::Pattern.of(&self.raw) } else { Kind::Plain.of(self.text()) }
    }
}

fn is_name(text: &str) -> bool {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_word && text.starts_with(|c: char| !c.is_ascii_digit())
}

fn take(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let first = chars.next()?;
    *rest = chars.as_str();
    Some(first)
}

/// Reads on from an opening `"`, past the closing one.
fn double_quoted(rest: &mut &str) -> Option<String> {
    let mut text = String::new();
    loop {
        match take(rest)? {
            '"' => return Some(text),
            '\\' if rest.starts_with(['$', '`', '"', '\\']) => text.push(take(rest)?),
            '$' if rest.starts_with('(') => text.push_str(printed_document(rest)?),
            '$' if !rest.starts_with(['"', ' ', '/', '|', ')', '\\', '.', ',']) => return None,
            '`' => return None,
            c => text.push(c),
        }
    }
}

/// Reads on from the `$` of `$(cat <<'EOF' … EOF)`, and gives the text that it stands for.
fn printed_document<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let (tag, lines) = rest.strip_prefix("(cat <<")?.split_once('\n')?;
    let tag = quoted_tag(tag.trim_start_matches(' '))?;
    // Here bash also ends the document at `EOF)`, so the first line that so much as starts with the tag must be the end.
    let length = lines.split_inclusive('\n').take_while(|line| !line.starts_with(tag)).map(str::len).sum();
    let (document, after) = lines.split_at_checked(length)?;
    *rest = after.strip_prefix(tag)?.strip_prefix('\n')?.trim_start_matches([' ', '\t', '\n']).strip_prefix(')')?;
    let is_plain = !document.contains("\\\n") && !may_end_early(document);
    is_plain.then_some(document.trim_end_matches('\n'))
}

/// The bash of macOS ends the substitution at a stray `)` even in the document, and expands what follows.
fn may_end_early(document: &str) -> bool {
    let (mut open, mut has_ended, mut last) = (0_usize, false, ' ');
    for c in document.chars() {
        match c {
            '$' | '`' | '"' if has_ended => return true,
            '(' if last != '\\' => open += 1,
            ')' if open > 0 => open -= 1,
            ')' => has_ended = true,
            // Any of these may have hidden a `(`.
            '\'' | '"' | '`' | '\n' => open = 0,
            _ => {}
        }
        last = c;
    }
    false
}

/// The tag of a here-document, if it is quoted, so that nothing in the document is expanded.
pub(super) fn quoted_tag(raw: &str) -> Option<&str> {
    let inside = |quote| raw.strip_prefix(quote)?.strip_suffix(quote);
    let tag = inside('\'').or_else(|| inside('"')).or_else(|| raw.strip_prefix('\\'))?;
    (!tag.is_empty() && tag.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))).then_some(tag)
}
