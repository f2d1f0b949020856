//! Lines in and out. Each pipe has a thread, so that a side which stops reading holds up nothing else.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{Sender, channel};
use std::thread::Builder;

const MAX_LINE_BYTES: u64 = 64 << 20;

/// Writes the lines that are sent to it. `done` is called once every sender has gone, or the reader has.
pub(super) fn write_lines(
    mut pipe: impl Write + Send + 'static,
    done: impl FnOnce() + Send + 'static,
) -> io::Result<Sender<Vec<u8>>> {
    let (sender, lines) = channel::<Vec<u8>>();
    Builder::new().spawn(move || {
        _ = lines.iter().try_for_each(|line| pipe.write_all(&line).and_then(|()| pipe.flush()));
        done();
    })?;
    Ok(sender)
}

/// Whole lines, so that none of the proxy's own lands inside one.
pub(super) fn pass_on_lines(pipe: impl Read + Send + 'static, to: Sender<Vec<u8>>) -> io::Result<()> {
    let mut lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
    Builder::new().spawn(move || lines.try_for_each(|line| to.send(with_line_end(line)))).map(drop)
}

/// The client's lines, each with its end. `None` stands for one that is too long.
pub(super) fn client_lines(mut pipe: impl BufRead) -> impl Iterator<Item = Option<Vec<u8>>> {
    let lines = std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length = pipe.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|it| *it > 0)?;
        if line.pop_if(|last| *last == b'\n').is_none() && length as u64 == MAX_LINE_BYTES {
            return pipe.skip_until(b'\n').ok().map(|_| None);
        }
        Some(Some(with_line_end(line)))
    });
    lines.filter(|line| line.as_ref().is_none_or(|line| !line.trim_ascii().is_empty()))
}

/// To Python's servers a carriage return ends a line, and in valid JSON it means the same as a space.
pub(super) fn as_one_line(mut json: Vec<u8>) -> Vec<u8> {
    let length = json.trim_ascii_end().len();
    json.iter_mut().take(length).filter(|byte| **byte == b'\r').for_each(|byte| *byte = b' ');
    json
}

fn with_line_end(mut line: Vec<u8>) -> Vec<u8> {
    line.push(b'\n');
    line
}
