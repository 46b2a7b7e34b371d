//! Tells what one line of a log is. Only a line that may hold a finding is parsed, which is what makes a large log quick.

use std::sync::LazyLock;

use anyhow::Result;
use memchr::memmem::Finder;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::wrapper::findings_in;
use crate::policy::Finding;

type Words<const N: usize> = LazyLock<[Finder<'static>; N]>;

/// Every finding has all of these fields. With no quotes they match however often the finding was put in a string.
static FINDING_FIELDS: Words<3> =
    LazyLock::new(|| ["offender", "workload", "dryRun"].map(Finder::new));
/// An audit event has one of these: as Kubernetes writes it, as AKS's tables do, and as GKE does.
static AUDIT_FIELDS: Words<3> =
    LazyLock::new(|| ["auditID", "AuditId", "protoPayload"].map(Finder::new));
/// The end of the time, and the level, in a line of the guard's standard error.
static LOG_LEVELS: Words<5> =
    LazyLock::new(|| ["Z  INFO ", "Z  WARN ", "Z ERROR ", "Z DEBUG ", "Z TRACE "].map(Finder::new));
/// How the guard begins a finding, and the API server an audit event.
const LINE_STARTS: [&str; 2] = [
    r#"{"time":""#,
    r#"{"kind":"Event","apiVersion":"audit.k8s.io/"#,
];

pub enum Line {
    Blank,
    /// A line of the guard or of the audit log, with its findings if it has any.
    Understood(Vec<Result<Finding>>),
    /// With the findings that are whole.
    CutShort(Vec<Finding>),
    Foreign,
}

impl Line {
    pub fn read(line: &[u8]) -> Self {
        let line = line.trim_ascii();
        if line.is_empty() {
            return Self::Blank;
        }
        let has = |word: &Finder| word.find(line).is_some();
        let (prefix, json) = split_prefix(line);
        if !json.is_empty() && FINDING_FIELDS.iter().all(has) {
            return Self::parse(json);
        }
        let is_whole_json = json.ends_with(b"}") || json.ends_with(b"}]");
        if is_whole_json && AUDIT_FIELDS.iter().any(has) {
            return Self::Understood(Vec::new());
        }
        // A log shipper may have put the guard's line in a JSON string.
        let text = if is_whole_json { line } else { prefix };
        if LOG_LEVELS.iter().any(|level| level.find(text).is_some()) {
            return Self::Understood(Vec::new());
        }
        if json.starts_with(b"{\"") && !is_whole_json {
            return Self::CutShort(Vec::new());
        }
        Self::Foreign
    }

    /// Amazon Data Firehose puts several values on one line.
    fn parse(json: &[u8]) -> Self {
        let text = String::from_utf8_lossy(json);
        let mut findings = Vec::new();
        for value in Deserializer::from_str(&text).into_iter::<&RawValue>() {
            let Ok(value) = value else {
                findings.extend(findings_in(appended_line(&text)));
                return Self::CutShort(findings.into_iter().flatten().collect());
            };
            findings.extend(findings_in(value.get()));
        }
        Self::Understood(findings)
    }
}

/// Where one log is cut short and another was appended to it, a whole line follows the cut one with no line break.
fn appended_line(text: &str) -> &str {
    let starts = LINE_STARTS.iter().filter_map(|start| text.rfind(start));
    &text[starts.max().unwrap_or(text.len())..]
}

/// Splits off what `kubectl logs`, a container runtime or an export has put before the JSON.
fn split_prefix(line: &[u8]) -> (&[u8], &[u8]) {
    if line.starts_with(b"[{") {
        return (&[], line);
    }
    line.split_at(memchr::memchr(b'{', line).unwrap_or(line.len()))
}
