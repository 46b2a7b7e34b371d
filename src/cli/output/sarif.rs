//! `-o sarif`: a SARIF 2.1.0 log, for code scanning.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::entry::{Entry, Tone};
use super::format::{Content, Format};
use super::gap::{Gap, INCOMPLETE};
use super::printer::Printer;
use super::streams::print;
use crate::input::Origin;
use crate::workload::text::{json_line, printable};

pub const FORMAT: Format = Format {
    name: "sarif",
    help: Some("SARIF 2.1.0, for code scanning"),
    needs: Content::FileResults,
    printer: || Box::<SarifPrinter>::default(),
};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

#[derive(Default)]
struct SarifPrinter {
    rules: BTreeSet<&'static str>,
    results: Vec<Value>,
    /// A notification for each gap.
    gaps: Vec<Value>,
}

impl Printer for SarifPrinter {
    fn result(&mut self, entry: &Entry) -> Result<()> {
        let level = match entry.tone {
            Tone::Bad => "error",
            Tone::Good | Tone::Neutral => "note",
        };
        let location = json!({
            "logicalLocations": [{"fullyQualifiedName": printable(&entry.subject), "kind": "resource"}],
            "physicalLocation": physical_location(entry.origin.as_ref(), &entry.subject),
        });
        self.rules.insert(entry.rule_or_label());
        self.results.push(json!({
            "ruleId": entry.rule_or_label(),
            "level": level,
            "message": message(&entry.message_with_source()),
            "locations": [location],
        }));
        Ok(())
    }

    /// Many viewers show only results, and would take an empty list for good news.
    fn gap(&mut self, gap: &Gap) -> Result<()> {
        let cause = message(&gap.message);
        self.gaps.push(json!({"level": "error", "message": cause}));
        self.rules.insert(INCOMPLETE);
        self.results.push(json!({
            "ruleId": INCOMPLETE,
            "level": "error",
            "message": cause,
            "locations": [{"physicalLocation": physical_location(gap.origin.as_ref(), INCOMPLETE)}],
        }));
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let mut invocation = json!({"executionSuccessful": self.gaps.is_empty()});
        if !self.gaps.is_empty() {
            invocation["toolExecutionNotifications"] = json!(self.gaps);
        }
        let rules: Vec<_> = self.rules.iter().map(|id| json!({"id": id})).collect();
        let driver =
            json!({"name": "rollout-guard", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
        print(json_line(&json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": self.results}],
        })))
    }
}

/// GitHub refuses a whole log for one result with no file, so a result that has none gets a name in its place.
fn physical_location(origin: Option<&Origin>, name: &str) -> Value {
    let (file, line) = origin.map_or((name, 1), |origin| (&origin.file, origin.line));
    json!({"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line}})
}

/// In a SARIF message `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    let text = text
        .replace('{', "{{")
        .replace('}', "}}")
        .replace("](", "] (");
    json!({"text": text})
}

fn uri(file: &str) -> String {
    let path = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED_IN_PATHS);
    if Path::new(file).is_absolute() {
        format!("file://{path}")
    } else {
        path.to_string()
    }
}
