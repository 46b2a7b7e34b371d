//! `-o github`: workflow commands, which GitHub Actions shows as annotations.

use anyhow::Result;

use super::entry::{Entry, Tone};
use super::format::{Content, Format};
use super::gap::{Gap, INCOMPLETE};
use super::printer::Printer;
use super::streams::print;
use crate::input::Origin;
use crate::workload::text::printable;

pub const FORMAT: Format = Format {
    name: "github",
    help: Some("Annotations for GitHub Actions"),
    needs: Content::FileResults,
    printer: || Box::new(GithubPrinter),
};

struct GithubPrinter;

impl Printer for GithubPrinter {
    fn result(&mut self, entry: &Entry) -> Result<()> {
        let level = match entry.tone {
            Tone::Bad => "error",
            Tone::Good | Tone::Neutral => "notice",
        };
        let properties = properties(entry.origin.as_ref(), entry.rule_or_label());
        annotate(level, &properties, &entry.message_with_source())
    }

    fn summary(&mut self, text: &str) -> Result<()> {
        print(printable(text))
    }

    fn gap(&mut self, gap: &Gap) -> Result<()> {
        let properties = properties(gap.origin.as_ref(), INCOMPLETE);
        annotate("error", &properties, &gap.message)
    }
}

fn properties(origin: Option<&Origin>, title: &str) -> Vec<String> {
    let mut properties = Vec::new();
    if let Some(origin) = origin {
        properties.push(property("file", &origin.file));
        properties.push(property("line", &origin.line.to_string()));
    }
    properties.push(property("title", title));
    properties
}

fn annotate(level: &str, properties: &[String], message: &str) -> Result<()> {
    let properties = properties.join(",");
    print(format_args!("::{level} {properties}::{}", escape(message)))
}

fn property(name: &str, value: &str) -> String {
    let value = escape(&printable(value))
        .replace(':', "%3A")
        .replace(',', "%2C");
    format!("{name}={value}")
}

/// Keeps printable text on one line, so that no part of it can start a command of its own.
fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A")
}
