//! A text line by line, in the sections that `---` divides it into.
//!
//! kubectl also cuts a stream at these lines before it parses, which is why one section can be JSON and the next YAML,
//! and why a mistake in one section costs no other.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, BufRead, Read, Write};
use std::rc::Rc;

/// A longer line, such as a whole dump in compact JSON, is held in parts.
const MAX_PART: u64 = 64 << 10;
/// Helm prints a chart's notes, which are free text, under this line.
const HELM_NOTES: &[u8] = b"NOTES:";

/// As a [`BufRead`], it offers one line at a time, and ends where the section does.
pub struct Lines<R> {
    text: R,
    read_ahead: VecDeque<u8>,
    line: Vec<u8>,
    consumed: usize,
    number: Rc<Cell<u64>>,
    /// What ended the section.
    end: Option<End>,
    may_have_helm_notes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Separator,
    HelmNotes,
    NoMoreText,
}

impl<R: BufRead> Lines<R> {
    pub fn new(text: R) -> Self {
        Self {
            text,
            read_ahead: VecDeque::new(),
            line: Vec::new(),
            consumed: 0,
            number: Rc::default(),
            end: None,
            may_have_helm_notes: false,
        }
    }

    /// The number of the current line, from 1. It can be read while a parser holds the lines.
    pub fn number(&self) -> Rc<Cell<u64>> {
        self.number.clone()
    }

    pub fn expect_helm_notes(&mut self) {
        self.may_have_helm_notes = true;
    }

    /// Goes past the end of a section, and tells whether another follows.
    pub fn enter_next_section(&mut self) -> bool {
        if self.end == Some(End::NoMoreText) {
            return false;
        }
        if self.end.take() == Some(End::HelmNotes) {
            self.consumed = self.line.len();
        }
        true
    }

    pub fn is_at_helm_notes(&self) -> bool {
        self.end == Some(End::HelmNotes)
    }

    pub fn skip_line(&mut self) -> io::Result<()> {
        self.skip_until(b'\n').map(drop)
    }

    pub fn skip_section(&mut self) -> io::Result<()> {
        while !self.fill_buf()?.is_empty() {
            self.skip_line()?;
        }
        Ok(())
    }

    /// Copies the section up to the next line that starts with this byte.
    pub fn read_up_to_line_with(&mut self, first: u8, out: &mut impl Write) -> io::Result<()> {
        loop {
            let is_at_line_start = match self.consumed {
                0 => true,
                consumed => self.line[consumed - 1] == b'\n',
            };
            let part = self.fill_buf()?;
            if part.is_empty() || (is_at_line_start && part[0] == first) {
                return Ok(());
            }
            out.write_all(part)?;
            self.consumed = self.line.len();
        }
    }

    /// YAML also ends a line at a carriage return that stands alone.
    fn read_to_line_break(&mut self) -> io::Result<()> {
        if self.read_ahead.is_empty() {
            let mut part = self.text.by_ref().take(MAX_PART);
            part.read_until(b'\n', &mut self.line)?;
            if self.line.ends_with(b"\n") || !self.line.contains(&b'\r') {
                return Ok(());
            }
            let with_line_feeds = |byte| if byte == b'\r' { b'\n' } else { byte };
            self.read_ahead = self.line.drain(..).map(with_line_feeds).collect();
        }
        self.read_ahead.read_until(b'\n', &mut self.line)?;
        Ok(())
    }

    fn read_part(&mut self) -> io::Result<()> {
        let starts_line = self.line.last().is_none_or(|last| *last == b'\n');
        self.line.clear();
        self.consumed = 0;
        // An error ends the text too, since the next read would only repeat it.
        self.end = Some(End::NoMoreText);
        self.read_to_line_break()?;
        if self.line.is_empty() {
            return Ok(());
        }
        self.end = None;
        if !starts_line {
            return Ok(());
        }
        self.number.set(self.number.get() + 1);
        if let [b'-', b'-', b'-', rest @ ..] | [b'.', b'.', b'.', rest @ ..] = &self.line[..]
            && matches!(rest, [] | [b' ' | b'\t' | b'\r' | b'\n' | b'#', ..])
        {
            self.consumed = self.line.len() - rest.len();
            self.end = Some(End::Separator);
        } else if self.may_have_helm_notes && self.line.trim_ascii_end() == HELM_NOTES {
            self.end = Some(End::HelmNotes);
        }
        Ok(())
    }
}

impl<R: BufRead> BufRead for Lines<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.end.is_none() && self.consumed == self.line.len() {
            self.read_part()?;
        }
        Ok(match self.end {
            Some(_) => &[],
            None => &self.line[self.consumed..],
        })
    }

    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
    }
}
