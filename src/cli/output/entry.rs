//! One result of a command, in a form that every format can print.

use serde::Serialize;

use crate::input::Origin;
use crate::policy::Finding;
use crate::workload::text::{json_line, printable};

/// Whether a result is good news or bad.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Neutral,
    /// It makes the command exit with 1.
    Bad,
}

pub struct Entry {
    pub tone: Tone,
    /// Its verdict in one word: `problem`, `denied`, `done`.
    pub label: &'static str,
    /// What it is about, such as `Deployment shop/web`.
    pub subject: String,
    /// What follows the subject on the first line, and then further lines.
    pub lines: Vec<String>,
    /// The rule or check that found it, where the label does not say.
    pub rule: Option<&'static str>,
    /// Where its object stands, if that came from a file.
    pub origin: Option<Origin>,
    /// The result as one line of JSON.
    pub json: String,
}

impl Entry {
    pub fn new(
        result: &impl Serialize,
        tone: Tone,
        label: &'static str,
        subject: impl ToString,
    ) -> Self {
        Self {
            tone,
            label,
            subject: subject.to_string(),
            lines: Vec::new(),
            rule: None,
            origin: None,
            json: json_line(result),
        }
    }

    pub fn of_finding(finding: &Finding) -> Self {
        let tone = if finding.violation {
            Tone::Bad
        } else {
            Tone::Neutral
        };
        Self::new(finding, tone, finding.action.into(), &finding.workload)
            .by_rule(finding.rule.name)
            .line(format!("{}, {}", finding.reason(), finding.effect))
            .line(finding.story())
            .fix(Some(&finding.hint))
    }

    pub fn line(mut self, line: impl ToString) -> Self {
        self.lines.push(line.to_string());
        self
    }

    pub fn fix(self, fix: Option<&str>) -> Self {
        match fix {
            Some(fix) => self.line(format!("Fix: {fix}")),
            None => self,
        }
    }

    pub fn by_rule(self, rule: &'static str) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }

    pub fn found_at(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }

    /// The subject and the lines, as printable text.
    pub(super) fn message(&self, line_break: &str) -> String {
        let lines: Vec<_> = self.lines.iter().map(|line| printable(line)).collect();
        format!("{}: {}", printable(&self.subject), lines.join(line_break))
    }

    /// The message, and the chart's template if the object was rendered from one.
    pub(super) fn message_with_source(&self) -> String {
        let message = self.message("\n");
        match self
            .origin
            .as_ref()
            .and_then(|origin| origin.source.as_deref())
        {
            Some(source) => format!("{message}\nSource: {}", printable(source)),
            None => message,
        }
    }

    /// What a CI system groups the result under.
    pub(super) fn rule_or_label(&self) -> &'static str {
        self.rule.unwrap_or(self.label)
    }
}
