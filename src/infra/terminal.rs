//! Writing to the terminal.

use std::io::{self, ErrorKind, Write};

use icu_properties::props::{DefaultIgnorableCodePoint, GeneralCategory};
use icu_properties::{CodePointMapData, CodePointSetData};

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
///
/// It is only ever for people, and any error may quote a record, so each line is made [`printable`].
pub fn stderr() -> impl Write {
    PrintableLines(IgnoreClosedPipe(io::stderr()))
}

struct PrintableLines<W>(W);

impl<W: Write> Write for PrintableLines<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let lines: Vec<_> = String::from_utf8_lossy(bytes).split('\n').map(printable).collect();
        self.0.write_all(lines.join("\n").as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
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

/// Whether a reader can't see this character, can't tell it from a space, or would find text turned around by it.
pub fn is_invisible(c: char) -> bool {
    use GeneralCategory::{Control, Format, PrivateUse, Unassigned};
    const BLANK_BRAILLE: char = '\u{2800}';
    !matches!(c, ' '..='~')
        && (c.is_whitespace()
            || c == BLANK_BRAILLE
            || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
            || matches!(CodePointMapData::<GeneralCategory>::new().get(c), Control | Format | PrivateUse | Unassigned))
}

/// Text from a record made safe for a terminal: invisible characters are shown as escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// A writer of CSV that starts with a byte-order mark, without which Excel does not take it for UTF-8.
pub fn spreadsheet<W: Write>(mut out: W) -> io::Result<csv::Writer<W>> {
    out.write_all("\u{feff}".as_bytes())?;
    Ok(csv::Writer::from_writer(out))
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
    format!("{number} {noun}{}", precedent::contract::plural_ending(number as u64))
}

/// Says on standard error what the output may lack.
pub fn warn(sentence: impl ToString) {
    _ = writeln!(stderr(), "warning: {}", printable(&sentence.to_string()));
}
