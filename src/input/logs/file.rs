//! Reads one log, a line at a time, and counts the lines that it has to skip.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::line::Line;
use crate::input::{files, mistake};
use crate::policy::Finding;
use crate::workload::text::count;

/// An audit event can hold a request and a response, of up to 3 MiB each.
const MAX_LINE_MIB: usize = 8;
const MAX_LINE: usize = MAX_LINE_MIB << 20;
const BUFFER_SIZE: usize = 128 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Default, PartialEq, Eq)]
pub struct LineCounts {
    /// The guard's lines and the audit log's, with or without a finding.
    understood: u64,
    cut_short: u64,
    too_long: u64,
    foreign: u64,
    unreadable: u64,
    /// The number of the first line with a finding that cannot be read, and the cause.
    first_unreadable: Option<(u64, String)>,
    is_gzip_cut_short: bool,
}

pub fn for_each_finding(path: &Path, mut visit: impl FnMut(Finding)) -> io::Result<LineCounts> {
    let mut log = open(path)?;
    let mut counts = LineCounts::default();
    match counts.read_lines(&mut log, &mut visit) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => counts.is_gzip_cut_short = true,
        outcome => outcome?,
    }
    Ok(counts)
}

fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    let mut file = BufReader::with_capacity(BUFFER_SIZE, files::open(path)?);
    if !file.fill_buf()?.starts_with(&GZIP_MAGIC) {
        return Ok(Box::new(file));
    }
    let unzipped = MultiGzDecoder::new(file);
    Ok(Box::new(BufReader::with_capacity(BUFFER_SIZE, unzipped)))
}

impl LineCounts {
    fn read_lines(
        &mut self,
        log: &mut impl BufRead,
        visit: &mut impl FnMut(Finding),
    ) -> io::Result<()> {
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            if log.take(MAX_LINE as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            if line.len() > MAX_LINE && !line.ends_with(b"\n") {
                self.too_long += 1;
                log.skip_until(b'\n')?;
                continue;
            }
            match Line::read(&line) {
                Line::Blank => {}
                Line::Understood(findings) => {
                    self.understood += 1;
                    for finding in findings {
                        match finding {
                            Ok(finding) => visit(finding),
                            Err(error) => self.count_unreadable(number, &error),
                        }
                    }
                }
                Line::CutShort(findings) => {
                    self.cut_short += 1;
                    self.understood += u64::from(!findings.is_empty());
                    findings.into_iter().for_each(&mut *visit);
                }
                Line::Foreign => self.foreign += 1,
            }
        }
        Ok(())
    }

    fn count_unreadable(&mut self, line_number: u64, error: &anyhow::Error) {
        // EKS cuts a long event short before CloudWatch wraps it.
        if error.downcast_ref().is_some_and(serde_json::Error::is_eof) {
            self.cut_short += 1;
            return;
        }
        self.unreadable += 1;
        self.first_unreadable
            .get_or_insert((line_number, mistake::without_value(&error.to_string())));
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Why the file's findings cannot be taken for all that it holds.
    pub fn failure(&self) -> Option<String> {
        if let Some((number, cause)) = &self.first_unreadable {
            let findings = count(self.unreadable, "finding");
            return Some(format!(
                "cannot read {findings}, first in line {number}: {cause}"
            ));
        }
        if self.is_gzip_cut_short {
            return Some("the gzip stream is cut short, so its end is lost".to_owned());
        }
        if self.understood > 0 {
            return None;
        }
        let skipped = self.skipped()?;
        Some(format!(
            "it is neither the guard's output nor an audit log with one JSON object on each line (skipped {skipped})"
        ))
    }

    /// `1 line cut short, 2 lines of other programs`
    pub fn skipped(&self) -> Option<String> {
        let too_long = format!("longer than {MAX_LINE_MIB} MiB");
        let mut parts = Vec::new();
        for (lines, why) in [
            (self.cut_short, "cut short"),
            (self.too_long, too_long.as_str()),
            (self.foreign, "of other programs"),
        ] {
            if lines > 0 {
                parts.push(format!("{} {why}", count(lines, "line")));
            }
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}
