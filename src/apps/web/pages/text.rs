//! Somebody else's text, shown so that nothing in it can hide.

use std::fmt::Write;

use icu_properties::CodePointSetData;
use icu_properties::props::{EmojiModifier, ExtendedPictographic};
use maud::{Markup, html};

use crate::infra::terminal::is_invisible;

const JOINER: char = '\u{200d}';
const AS_EMOJI: char = '\u{fe0f}';
const WIDE_SPACE: char = '\u{3000}';

/// Text in which every character can be seen. One that is invisible, or changes the direction of writing, is
/// replaced by its number.
pub fn visible(text: &str) -> String {
    visible_but(text, |_, _| false)
}

/// Written right to left, it does not carry our words around it along.
pub fn said(text: &str) -> Markup {
    html! { bdi { (visible(text)) } }
}

/// A person's note, which may have lines, wide spaces and emoji.
pub fn prose(text: &str) -> Markup {
    let is_emoji = |c| {
        CodePointSetData::new::<ExtendedPictographic>().contains(c)
            || CodePointSetData::new::<EmojiModifier>().contains(c)
    };
    let is_kept = |before: Option<char>, c| match c {
        JOINER | AS_EMOJI => before.is_some_and(|before| is_emoji(before) || (before, c) == (AS_EMOJI, JOINER)),
        _ => matches!(c, '\n' | WIDE_SPACE),
    };
    html! { bdi { (visible_but(text, is_kept)) } }
}

/// A command, which may have lines. Each break is marked, so that it can't pass for wrapping.
pub fn code(text: &str) -> Markup {
    html! { code.place dir="ltr" { (visible_but(text, |_, c| c == '\n').replace('\n', "↵\n")) } }
}

/// `is_kept` is also given the character before.
fn visible_but(text: &str, is_kept: impl Fn(Option<char>, char) -> bool) -> String {
    let (mut shown, mut before) = (String::with_capacity(text.len()), None);
    for c in text.chars() {
        match is_invisible(c) && !is_kept(before, c) {
            true => _ = write!(shown, "⟦U+{:04X}⟧", u32::from(c)),
            false => shown.push(c),
        }
        before = Some(c);
    }
    shown
}
