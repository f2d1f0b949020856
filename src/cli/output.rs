//! Writing to the terminal.

use std::io::{self, BufWriter, Write};

use comfy_table::{Table, presets};
use precedent::contract::to_json;
use serde::Serialize;

use crate::infra::terminal::{self, printable};

/// Buffered standard output. Flush it before returning.
pub(super) fn stdout() -> impl Write {
    BufWriter::with_capacity(1 << 16, terminal::stdout())
}

pub(super) fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    out.write_all(&to_json(value))?;
    out.write_all(b"\n")
}

/// Aligned columns. Cells may hold text from records, so invisible characters are escaped.
pub(super) fn table<const N: usize>(
    out: &mut impl Write,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    writeln!(out, "{}", table.trim_fmt())
}

/// An id cut to fit a column.
pub(super) fn short(id: &str) -> String {
    const WIDTH: usize = 24;
    if id.chars().count() <= WIDTH { id.to_owned() } else { format!("{id:.*}…", WIDTH - 1) }
}
