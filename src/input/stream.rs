//! Cuts a text into the JSON of its objects, on a thread of its own.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};

use super::files::decode;
use super::json::{self, NotJson};
use super::lines::Lines;
use super::mistake::Mistake;
use super::pieces::Piece;
use super::yaml;

/// How many objects the reader may be ahead of the command.
const READ_AHEAD: usize = 256;
const BUFFER_BYTES: usize = 64 << 10;
/// The YAML parser recurses, and unoptimized it needs more than a thread's default for the deepest nesting allowed.
const STACK_BYTES: usize = 16 << 20;
const HELM_SOURCE: &[u8] = b"# Source: ";
/// How Helm starts what it prints above a release's manifests.
const HELM_HEADINGS: [&[u8]; 4] = [b"NAME: ", b"Release \"", b"Pulled: ", b"Digest: "];

pub enum Chunk {
    /// A document starts. `source` is the chart's template that Helm names above it.
    Document {
        source: Option<Arc<str>>,
    },
    Piece(Piece),
    /// The rest of the document is skipped.
    Mistake(Mistake),
}

pub fn for_each_chunk(
    bytes: impl Read + Send + 'static,
    visit: impl FnMut(Chunk),
) -> io::Result<()> {
    let (chunks, receiver) = mpsc::sync_channel(READ_AHEAD);
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let reader = thread.spawn(move || {
        let lines = Lines::new(BufReader::with_capacity(BUFFER_BYTES, decode(bytes)));
        DocumentReader { lines, chunks }.read_all()
    })?;
    // The channel closes when the reader's thread ends.
    receiver.into_iter().for_each(visit);
    reader
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

struct DocumentReader<R> {
    lines: Lines<R>,
    chunks: SyncSender<Chunk>,
}

impl<R: BufRead> DocumentReader<R> {
    fn read_all(mut self) -> io::Result<()> {
        loop {
            self.read_section()?;
            let is_at_notes = self.lines.is_at_helm_notes();
            if !self.lines.enter_next_section() {
                return Ok(());
            }
            if is_at_notes {
                self.skip_notes()?;
            }
        }
    }

    /// A section holds one YAML document, or any number of JSON documents.
    fn read_section(&mut self) -> io::Result<()> {
        let mut source = None;
        loop {
            let line = self.lines.fill_buf()?;
            if line.is_empty() {
                return Ok(());
            }
            if HELM_HEADINGS.iter().any(|words| line.starts_with(words)) {
                self.lines.expect_helm_notes();
                return self.lines.skip_section();
            }
            if source.is_none()
                && let Some(template) = line.strip_prefix(HELM_SOURCE)
            {
                source = Some(String::from_utf8_lossy(template.trim_ascii()).into());
            }
            match line.trim_ascii() {
                // A blank line, a comment or a directive. After a carriage return it could hold anything.
                text @ ([] | [b'#' | b'%', ..]) if !text.contains(&b'\r') => {
                    self.lines.skip_line()?;
                }
                [b'{' | b'[', ..] => self.read_json(source.clone())?,
                _ => self.read_yaml(source.clone())?,
            }
        }
    }

    /// Notes can hold `---` too, so only the next manifest ends them.
    fn skip_notes(&mut self) -> io::Result<()> {
        loop {
            match self.lines.fill_buf()? {
                line if line.starts_with(HELM_SOURCE) => return Ok(()),
                [] => {
                    if !self.lines.enter_next_section() {
                        return Ok(());
                    }
                }
                _ => self.lines.skip_line()?,
            }
        }
    }

    fn read_json(&mut self, source: Option<Arc<str>>) -> io::Result<()> {
        let (chunks, first_line) = (&self.chunks, self.lines.number().get());
        let hand_over = |piece| send(chunks, Chunk::Piece(piece));
        send(chunks, Chunk::Document { source });
        let Err(NotJson { mut mistake, start }) = json::read(&mut self.lines, &hand_over) else {
            return Ok(());
        };
        // YAML can start with a bracket too, and kubectl tries the two in this order.
        if let Some(mut text) = start {
            self.lines.read_up_to_line_with(b'{', &mut text)?;
            match yaml::read(&text[..], first_line, &hand_over) {
                Ok(()) => return Ok(()),
                Err(as_yaml) if starts_with_an_unquoted_key(&text) => mistake = as_yaml,
                Err(_) => {}
            }
        }
        send(chunks, Chunk::Mistake(mistake));
        self.lines.read_up_to_line_with(b'{', &mut io::sink())
    }

    fn read_yaml(&mut self, source: Option<Arc<str>>) -> io::Result<()> {
        let (chunks, first_line) = (&self.chunks, self.lines.number().get());
        let hand_over = |piece| send(chunks, Chunk::Piece(piece));
        send(chunks, Chunk::Document { source });
        if let Err(mistake) = yaml::read(&mut self.lines, first_line, &hand_over) {
            send(chunks, Chunk::Mistake(mistake));
        }
        self.lines.skip_section()
    }
}

/// As YAML in braces does, which `kubectl get -o kyaml` prints.
fn starts_with_an_unquoted_key(text: &[u8]) -> bool {
    let mut content = text
        .iter()
        .filter(|byte| !byte.is_ascii_whitespace() && !b"{[".contains(byte));
    content.next() != Some(&b'"')
}

fn send(chunks: &SyncSender<Chunk>, chunk: Chunk) {
    // The receiver goes away only when the command panics.
    _ = chunks.send(chunk);
}
