//! Runs brush-parser on what it is known to read quickly, and as bash does. Anything else is left unparsed.

use std::panic::catch_unwind;

use brush_parser::ast::{self, Program};
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str};

/// The tokenizer recurses for each substitution.
const MAX_SUBSTITUTIONS: usize = 32;
/// The grammar backtracks, in time that can double with each level.
const MAX_LEVELS: usize = 8;
const MAX_TOKENS: usize = 2000;
const OPENING: [&str; 10] = ["(", "{", "[[", "case", "coproc", "for", "function", "if", "until", "while"];

pub(super) struct Syntax {
    pub program: Program,
    /// The grammar is given `#N` in place of word N of these. Its own reading of words can take exponential time.
    words: Vec<String>,
}

impl Syntax {
    pub fn of(line: &str) -> Option<Self> {
        is_safe_to_tokenize(line).then(|| catch_unwind(|| parse(line)).ok())??
    }

    /// The word as it was written.
    pub fn raw<'a>(&'a self, word: &'a ast::Word) -> Option<&'a str> {
        match word.value.strip_prefix('#') {
            Some(index) => self.words.get(index.parse::<usize>().ok()?).map(String::as_str),
            None => Some(&word.value),
        }
    }
}

fn is_safe_to_tokenize(line: &str) -> bool {
    let substitutions: usize = ["$(", "${", "$["].iter().map(|start| line.matches(start).count()).sum();
    // It never returns from a here-document whose tag is empty.
    let has_tag = |after: &str| {
        let after = after.strip_prefix('-').unwrap_or(after);
        let after = after.strip_prefix(' ').unwrap_or(after);
        let after = after.strip_prefix(['\'', '"', '\\']).unwrap_or(after);
        after.starts_with(|c: char| !c.is_whitespace() && !"'\"\\<>|&;(){}[]#$`".contains(c))
    };
    let after_each = |mark: &'static str| {
        line.char_indices().filter_map(move |(at, _)| Some((line.get(..at)?, line.get(at..)?.strip_prefix(mark)?)))
    };
    // bash joins the halves of an operator that a continued line splits, and the tokenizer does not.
    let operators = ['&', '|', '<', '>', ';', '(', '$'];
    let splits_operator = |(before, after): (&str, &str)| {
        before.ends_with(operators) && (after.starts_with(operators) || after.starts_with(['\\', '\'', '"']))
    };
    substitutions <= MAX_SUBSTITUTIONS
        && after_each("<<").all(|(_, after)| after.starts_with('<') || has_tag(after))
        && !after_each("\\\n").any(splits_operator)
}

fn parse(line: &str) -> Option<Syntax> {
    let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
    let mut tokens = uncached_tokenize_str(line, &options.tokenizer_options()).ok()?;
    let levels = tokens.iter().filter(|token| OPENING.contains(&token.to_str())).count();
    // After `((` it takes `<<` for a shift.
    let opens_oddly =
        |pair: &[Token]| matches!(pair, [a, b] if b.to_str() == "(" && ["(", "<", ">"].contains(&a.to_str()));
    if tokens.len() > MAX_TOKENS || levels > MAX_LEVELS || tokens.windows(2).any(opens_oddly) {
        return None;
    }
    let mut words = Vec::new();
    for token in &mut tokens {
        let Token::Word(text, span) = token else { continue };
        // It puts a substitution together again from its tokens, and not always as it was.
        let is_as_written = || line.chars().take(span.end.index).collect::<String>().ends_with(text.as_str());
        if text.contains("$(cat <<") && !text.ends_with('\n') && !is_as_written() {
            return None;
        }
        let is_short_and_plain = (1..10).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_alphanumeric());
        if !is_short_and_plain && !["{", "}", "!", "[[", "]]"].contains(&text.as_str()) {
            words.push(std::mem::replace(text, format!("#{}", words.len())));
        }
    }
    Some(Syntax { program: parse_tokens(&tokens, &options).ok()?, words })
}
