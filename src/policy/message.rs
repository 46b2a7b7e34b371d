//! Findings in words, for someone on call: who, what, what follows, what to type next.

use std::borrow::Cow;
use std::fmt::{self, Display};

use super::finding::Finding;
use super::mode::{Action, Mode};
use crate::workload::markers::{Change, HIDDEN};
use crate::workload::text::{count, excerpt, printable, shorten};

/// Once a request's warnings total 4,096 bytes, the API server cuts each to this length. Every sentence of ours fits.
pub const MAX_WARNING: usize = 256;
/// A command may be longer, since all of our warnings together stay well below that total.
const MAX_COMMAND_IN_WARNING: usize = 1000;
/// The API server refuses an Event with a longer note.
pub const MAX_NOTE: usize = 1024;
/// How many findings of one write a response spells out.
const MAX_LISTED: usize = 8;

/// How many bytes of other people's text a message shows. A warning has the least room.
const SHOWN_OF_KEY: usize = 128;
const SHOWN_OF_VALUE: usize = 48;
const SHOWN_IN_WARNING: usize = 64;

impl Finding {
    /// The whole story on one line, short enough for an Event.
    pub fn note(&self) -> String {
        let advice = match &self.opt_out_reason {
            Some(reason) => format!("The workload has opted out: {}", printable(reason)),
            None => format!("Fix: {}", self.hint),
        };
        let note = format!("{} {} {advice}", self.story(), self.outcome());
        shorten(note.trim_end(), MAX_NOTE).into_owned()
    }

    /// Who lost what, and what follows from it.
    pub fn story(&self) -> impl Display {
        fmt::from_fn(|f| {
            let (who, key) = (self.offender.describe(), excerpt(&self.key, SHOWN_OF_KEY));
            write!(f, "{who} {} the {} {key}", self.deed(), self.rule.subject)?;
            match (shown(&self.old), shown(&self.new)) {
                (Some(old), Some(new)) => write!(f, " (from {old} to {new})")?,
                (Some(old), None) => write!(f, " (was {old})")?,
                (None, Some(new)) => write!(f, " (to {new})")?,
                (None, None) => {}
            }
            write!(f, ", which {}.", self.effect.consequence())
        })
    }

    fn deed(&self) -> &'static str {
        let (done, attempted) = match self.change {
            Change::Removed => ("removed", "tried to remove"),
            Change::Blanked => ("blanked", "tried to blank"),
            Change::Rewound => ("rewound", "tried to rewind"),
            Change::Garbled => ("garbled", "tried to garble"),
        };
        if self.action.saved_the_value() {
            attempted
        } else {
            done
        }
    }

    fn outcome(&self) -> &'static str {
        match self.action {
            Action::Recorded if self.violation => "The write was allowed (audit mode).",
            Action::Recorded => "That is tolerated.",
            Action::Warned if self.mode == Mode::Repair => "It was not repaired.",
            Action::Warned => "The write was allowed with a warning.",
            Action::Denied => "The write was denied.",
            Action::Repaired => "The write was repaired.",
            Action::Released => "It was released on purpose.",
            Action::Exempted => "The write is exempt.",
            Action::Withdrawn => "The writer took back its own marker.",
        }
    }

    fn warning(&self) -> String {
        format!(
            "rollout-guard: {} {} {}, which {}. {}",
            excerpt(&self.offender.short_name(), SHOWN_IN_WARNING),
            self.deed(),
            excerpt(&self.key, SHOWN_IN_WARNING),
            self.effect.consequence(),
            self.outcome()
        )
    }
}

fn shown(value: &Option<String>) -> Option<Cow<'_, str>> {
    match value.as_deref() {
        None | Some("" | HIDDEN) => None,
        Some(value) => Some(excerpt(value, SHOWN_OF_VALUE)),
    }
}

pub(super) fn warnings(
    findings: &[&Finding],
    void_opt_out: Option<String>,
    release_command: Option<String>,
) -> Vec<String> {
    let listed = findings.iter().take(MAX_LISTED);
    let mut warnings: Vec<_> = listed.map(|finding| finding.warning()).collect();
    if let Some(because) = void_opt_out {
        warnings.push(format!(
            "rollout-guard: the workload's opt-out exempts nothing, because {because}."
        ));
    }
    // Half a command is worse than none.
    if let Some(command) = release_command
        && command.len() <= MAX_COMMAND_IN_WARNING
    {
        warnings.push(format!(
            "rollout-guard: to make this change on purpose, run: {command}"
        ));
    }
    warnings
}

pub(super) fn denial(
    findings: &[&Finding],
    void_opt_out: Option<String>,
    release_command: Option<String>,
) -> String {
    let (listed, unlisted) = findings.split_at(findings.len().min(MAX_LISTED));
    let mut lines: Vec<_> = listed
        .iter()
        .map(|finding| finding.story().to_string())
        .collect();
    if !unlisted.is_empty() {
        lines.push(format!(
            "The write loses {} besides.",
            count(unlisted.len(), "key")
        ));
    }
    if let Some(because) = void_opt_out {
        lines.push(format!(
            "The workload's opt-out exempts nothing, because {because}."
        ));
    }
    for finding in listed {
        let fix = format!("Fix: {}", finding.hint);
        if !lines.contains(&fix) {
            lines.push(fix);
        }
    }
    if let Some(command) = release_command {
        lines.push("To make this change on purpose, run this first:".to_owned());
        lines.push(command);
    }
    lines.join("\n")
}
