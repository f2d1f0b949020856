//! How much TOML is parsed.
//!
//! The parser holds a whole file before any of it is checked, at about a kilobyte for each table and a hundred bytes
//! for each other token. So a limit on bytes does not bound its memory.

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

const MAX_TABLES: usize = 250_000;
const MAX_TOKENS: usize = 4_000_000;

/// The offset at which `text` passes a limit, and which limit that is.
pub fn too_much_toml(text: &str) -> Option<(usize, String)> {
    let (mut tables, mut tokens) = (0, 0);
    Source::new(text).lex().find_map(|token| {
        let kind = token.kind();
        // Each dot in a key opens a table too.
        tables +=
            usize::from(matches!(kind, TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket | TokenKind::Dot));
        tokens += usize::from(kind != TokenKind::Whitespace);
        let excess = if tables > MAX_TABLES {
            format!("{MAX_TABLES} tables and arrays")
        } else if tokens > MAX_TOKENS {
            format!("{MAX_TOKENS} keys, values, punctuation marks and lines")
        } else {
            return None;
        };
        Some((token.span().start(), format!("the file is too large: it has over {excess}")))
    })
}
