//! A command's parts, written as shell again.

use super::word::Word;
use crate::tools::segments::{Kind, Part};

/// Unquoted, these would not be the name of a program.
const KEYWORDS: &str = "case coproc do done elif else esac fi for function if in select then time until while";

/// `None` unless they are assignments, then words, then a here-document.
pub(in crate::tools) fn command_of(parts: &[Part]) -> Option<String> {
    let assignments = parts.iter().take_while(|part| part.kind == Kind::Set).count();
    let mut words = Vec::new();
    for (at, part) in parts.iter().enumerate() {
        let text = &part.text;
        words.push(match part.kind {
            Kind::Set if at < assignments => {
                let (name, value) = text.split_once('=')?;
                Some(format!("{name}={}", word(value)))
                    .filter(|it| Word::read(it).is_some_and(|it| it.is_assignment()))?
            }
            Kind::Plain if at == assignments && text.contains('=') => quoted(text),
            Kind::Plain if KEYWORDS.split(' ').any(|it| it == text) && (at == 0 || text == "time") => quoted(text),
            Kind::Plain => word(text),
            Kind::Pattern => Word::read(text).filter(|word| word.part() == *part).map(|_| text.clone())?,
            Kind::Input if at + 1 == parts.len() && (text.is_empty() || text.ends_with('\n')) => {
                let tag = (0..).map(|n| format!("EOF{}", "_".repeat(n))).find(|tag| !text.contains(tag))?;
                format!("<<'{tag}'\n{text}{tag}")
            }
            _ => return None,
        });
    }
    (!words.is_empty()).then(|| words.join(" "))
}

fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(c);
    if !text.is_empty() && !text.starts_with('=') && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        quoted(text)
    }
}

fn quoted(text: &str) -> String {
    if text.contains('\'') && !text.contains(['"', '$', '`', '\\', '!']) {
        return format!("\"{text}\"");
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
