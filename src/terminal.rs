//! Writing to the terminal.

use std::io::{self, ErrorKind, Write};

/// Standard output. Once its reader has gone, as `head` does, the rest is dropped.
///
/// The command then still finishes its job, and its exit status says how that went.
#[expect(clippy::disallowed_methods, reason = "this is the wrapper")]
pub fn stdout() -> impl Write {
    IgnoreClosedPipe(io::stdout())
}

/// Standard output for a stream that remembers what it has delivered. Here a closed pipe is an error.
#[expect(clippy::disallowed_methods, reason = "what nobody has read must not count as delivered")]
pub fn strict_stdout() -> impl Write {
    io::stdout()
}

/// Standard error, with the same treatment as [`stdout`]. `eprintln!` would panic at a closed pipe.
pub fn stderr() -> impl Write {
    IgnoreClosedPipe(io::stderr())
}

struct IgnoreClosedPipe<W>(W);

impl<W: Write> Write for IgnoreClosedPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

fn unless_closed<T>(result: io::Result<T>, if_closed: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(if_closed) } else { Err(error) })
}

/// Text from a record made safe for a terminal: control characters are shown as escapes.
pub fn printable(text: &str) -> String {
    let reorders_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders_text(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Text from a record as a cell that no spreadsheet will run as a formula.
pub fn spreadsheet_text(text: &str) -> String {
    // Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
    let defuse = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    printable(text).split(';').map(defuse).collect::<Vec<_>>().join(";")
}

/// A number and its noun, as in "1 grant" and "2 grants".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
