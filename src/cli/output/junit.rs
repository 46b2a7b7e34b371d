//! `-o junit`: one test case for each result.

use std::collections::HashMap;
use std::io;

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::entry::{Entry, Tone};
use super::format::{Content, Format};
use super::gap::{Gap, INCOMPLETE};
use super::printer::Printer;
use super::streams::print;
use crate::input::Origin;
use crate::workload::text::printable;

pub const FORMAT: Format = Format {
    name: "junit",
    help: Some("JUnit XML, with one test case for each result"),
    needs: Content::Results,
    printer: || Box::<JunitPrinter>::default(),
};

const SUITE: &str = "rollout-guard";

#[derive(Default)]
struct JunitPrinter {
    cases: Vec<TestCase>,
    summary: Option<String>,
    /// How many cases have each rule and subject.
    uses: HashMap<(Option<&'static str>, String), usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CaseResult {
    Passed,
    Failure,
    /// The command could not do all of its job.
    Error,
}

struct TestCase {
    verdict: CaseResult,
    class: &'static str,
    name: String,
    message: String,
    origin: Option<Origin>,
}

impl Printer for JunitPrinter {
    fn result(&mut self, entry: &Entry) -> Result<()> {
        let name = self.unused_name(entry.rule, &entry.subject);
        self.cases.push(TestCase {
            verdict: match entry.tone {
                Tone::Bad => CaseResult::Failure,
                Tone::Good | Tone::Neutral => CaseResult::Passed,
            },
            class: entry.rule.unwrap_or(SUITE),
            name,
            message: format!("{}: {}", entry.label, entry.message_with_source()),
            origin: entry.origin.clone(),
        });
        Ok(())
    }

    fn summary(&mut self, text: &str) -> Result<()> {
        self.summary = Some(match self.summary.take() {
            Some(earlier) => format!("{earlier}\n{}", printable(text)),
            None => printable(text).into_owned(),
        });
        Ok(())
    }

    fn gap(&mut self, gap: &Gap) -> Result<()> {
        let name = self.unused_name(None, INCOMPLETE);
        self.cases.push(TestCase {
            verdict: CaseResult::Error,
            class: SUITE,
            name,
            message: gap.message.clone(),
            origin: gap.origin.clone(),
        });
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        // Jenkins fails a build whose report has no test case.
        if self.cases.is_empty() {
            self.cases.push(TestCase {
                verdict: CaseResult::Passed,
                class: SUITE,
                name: "nothing found".to_owned(),
                message: self.summary.take().unwrap_or_default(),
                origin: None,
            });
        }
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites")
            .write_inner_content(|xml| self.write_suite(xml))?;
        // Printable text can still hold the two characters that XML forbids.
        print(String::from_utf8(xml.into_inner())?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    }
}

impl JunitPrinter {
    /// Of several cases with one class and name GitLab shows only one, which could hide a failure.
    fn unused_name(&mut self, rule: Option<&'static str>, subject: &str) -> String {
        let name = printable(subject).into_owned();
        let uses = self.uses.entry((rule, name.clone())).or_default();
        *uses += 1;
        match *uses {
            1 => name,
            uses => format!("{name} ({uses})"),
        }
    }

    fn count(&self, verdict: CaseResult) -> String {
        let cases = self.cases.iter().filter(|case| case.verdict == verdict);
        cases.count().to_string()
    }

    fn write_suite(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        xml.create_element("testsuite")
            .with_attribute(("name", SUITE))
            .with_attribute(("tests", self.cases.len().to_string().as_str()))
            .with_attribute(("failures", self.count(CaseResult::Failure).as_str()))
            .with_attribute(("errors", self.count(CaseResult::Error).as_str()))
            .write_inner_content(|xml| {
                for case in &self.cases {
                    case.write(xml)?;
                }
                if let Some(summary) = &self.summary {
                    xml.create_element("system-out")
                        .write_text_content(BytesText::new(summary))?;
                }
                Ok(())
            })?;
        Ok(())
    }
}

impl TestCase {
    fn write(&self, xml: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let mut case = xml
            .create_element("testcase")
            .with_attribute(("classname", self.class))
            .with_attribute(("name", self.name.as_str()));
        if let Some(Origin { file, line, .. }) = &self.origin {
            case = case
                .with_attribute(("file", &*printable(file)))
                .with_attribute(("line", line.to_string().as_str()));
        }
        let headline = ("message", self.message.lines().next().unwrap_or_default());
        case.write_inner_content(|xml| {
            let detail = match self.verdict {
                CaseResult::Passed => xml.create_element("system-out"),
                CaseResult::Failure => xml.create_element("failure").with_attribute(headline),
                CaseResult::Error => xml.create_element("error").with_attribute(headline),
            };
            detail.write_text_content(BytesText::new(&self.message))?;
            Ok(())
        })?;
        Ok(())
    }
}
