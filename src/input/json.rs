//! Reads one JSON document.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::lines::Lines;
use super::mistake::Mistake;
use super::pieces::{Cutter, Piece, Syntax};

/// How much of a document is kept, in case it turns out to be YAML in braces.
const MAX_KEPT: usize = 256 << 10;
/// One level of kubectl's indentation.
const INDENT: &[u8] = b"    ";

pub struct NotJson {
    pub mistake: Mistake,
    /// What has been read of the document, if it can be read again from its start.
    pub start: Option<Vec<u8>>,
}

/// Reads the object or array that the lines start with, and nothing after it.
pub fn read(lines: &mut Lines<impl BufRead>, hand_over: &dyn Fn(Piece)) -> Result<(), NotJson> {
    let line = lines.number();
    let first_line = line.get();
    let cutter = Cutter::new(JsonSyntax { line }, first_line, hand_over);
    let mut feed = Feed {
        lines,
        kept: Vec::new(),
        is_at_line_start: false,
        expects_value: true,
    };
    let text = BufReader::new(&mut feed);
    let Err(error) = cutter.cut(&mut serde_json::Deserializer::from_reader(text)) else {
        return Ok(());
    };
    // Column 0 means that the mistake is the line break itself.
    let line = (error.line() - usize::from(error.column() == 0 && error.line() > 1)).max(1);
    let can_start_again = feed.kept.len() <= MAX_KEPT && !cutter.has_handed_over();
    Err(NotJson {
        mistake: Mistake::of_parser(&error, first_line + line as u64 - 1),
        start: can_start_again.then_some(feed.kept),
    })
}

struct JsonSyntax {
    /// The line that the parser is on, which serde_json tells only in an error.
    line: Rc<Cell<u64>>,
}

impl Syntax for JsonSyntax {
    fn read<'de, D: Deserializer<'de>>(&self, source: D) -> Result<(Box<RawValue>, u64), D::Error> {
        let json = Box::<RawValue>::deserialize(source)?;
        let line_breaks = memchr::memchr_iter(b'\n', json.get().as_bytes()).count();
        Ok((json, self.line.get() - line_breaks as u64))
    }
}

/// Feeds the parser's buffer, never past the end of a line or of what could be the document.
struct Feed<'a, R> {
    lines: &'a mut Lines<R>,
    kept: Vec<u8>,
    is_at_line_start: bool,
    expects_value: bool,
}

impl<R: BufRead> Read for Feed<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let line = self.lines.fill_buf()?;
        // This is the next of several documents, so the current one was cut short.
        if self.is_at_line_start && !self.expects_value && line.starts_with(b"{") {
            return Ok(0);
        }
        // Over half of what kubectl prints is indentation, which every later pass would have to skip again.
        let mut text = line;
        while self.is_at_line_start && text.len() > INDENT.len() && text.starts_with(INDENT) {
            text = &text[INDENT.len()..];
        }
        let indentation = line.len() - text.len();
        let end = memchr::memchr2(b'}', b']', text).map_or(text.len(), |bracket| bracket + 1);
        let length = (&text[..end]).read(out)?;

        self.is_at_line_start = text[..length].ends_with(b"\n");
        if let Some(last) = text[..length].trim_ascii_end().last() {
            self.expects_value = matches!(last, b'[' | b',' | b':');
        }
        if self.kept.len() <= MAX_KEPT {
            self.kept.extend(&line[..indentation + length]);
        }
        self.lines.consume(indentation + length);
        Ok(length)
    }
}
