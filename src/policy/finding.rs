//! A finding. The serialised form is a stored format: fields may be added, never changed.

use std::borrow::Cow;
use std::hash::Hash;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::effect::Effect;
use super::mode::{Action, Mode};
use super::offender::{Evidence, Offender};
use super::rules::{self, Rule};
use crate::workload::WorkloadRef;
use crate::workload::markers::{Change, Location, shown};
use crate::workload::text::clip;

/// The `reportingController` of the guard's Events.
pub const EVENT_CONTROLLER: &str = "rollout-guard.dev/webhook";
/// The annotation of an Event that holds its finding.
pub const EVENT_ANNOTATION: &str = "rollout-guard.dev/finding";

/// One guarded key that one write lost.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub struct Finding {
    #[serde(serialize_with = "in_milliseconds")]
    pub time: Timestamp,
    #[serde(deserialize_with = "rules::by_name")]
    pub rule: &'static Rule,
    pub change: Change,
    pub effect: Effect,
    pub mode: Mode,
    pub action: Action,
    pub dry_run: bool,
    pub request: String,
    pub workload: WorkloadRef,
    pub key: String,
    pub old: Option<String>,
    pub new: Option<String>,
    pub offender: Offender,
    pub victim: Option<String>,
    pub hint: Cow<'static, str>,
    #[serde(skip_deserializing, default = "any_location")]
    pub location: Location,
    /// The reason that the workload's own opt-out gives, where that exempted the write.
    #[serde(rename = "reason", skip_serializing_if = "Option::is_none")]
    pub opt_out_reason: Option<String>,
    /// Whether `enforce` would deny it.
    #[serde(skip_deserializing)]
    pub violation: bool,
    /// The reference to the workload's owner as JSON, for the Event.
    #[serde(skip)]
    pub controller: Option<String>,
}

fn in_milliseconds<S: Serializer>(time: &Timestamp, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&format_args!("{time:.3}"))
}

/// Stands in until [`Stored`] says which it is.
fn any_location() -> Location {
    Location::TemplateAnnotation
}

/// A finding as any release has written it. The first had no `location` and no `violation`.
#[derive(Deserialize)]
struct Stored {
    #[serde(flatten, with = "Finding")]
    finding: Finding,
    location: Option<Location>,
    violation: Option<bool>,
}

impl<'de> Deserialize<'de> for Finding {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let Stored {
            finding,
            location,
            violation,
        } = Stored::deserialize(source)?;
        let location = location.unwrap_or(finding.rule.usual_location);
        // Stored findings may hold hashes of Secrets.
        let hide = |value: &str| shown(location, &finding.key, value).to_owned();
        Ok(Self {
            location,
            old: finding.old.as_deref().map(hide),
            new: finding.new.as_deref().map(hide),
            violation: violation.unwrap_or_else(|| finding.looks_like_a_violation()),
            ..finding
        })
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        // With `remote = "Self"`, this is the derived function.
        Self::serialize(self, out)
    }
}

impl Finding {
    /// `audit` records violations and tolerated findings alike, so there this goes by the default `tolerate`.
    fn looks_like_a_violation(&self) -> bool {
        match self.action {
            Action::Warned | Action::Denied | Action::Repaired => true,
            Action::Recorded => self.mode == Mode::Audit && self.effect != Effect::Superseded,
            Action::Released | Action::Exempted | Action::Withdrawn => false,
        }
    }

    /// Names a writer that left no other trace. The API server's name for it is the User-Agent up to the first slash.
    pub fn attribute_to_user_agent(&mut self, user_agent: &str) {
        let program = user_agent.split('/').next().unwrap_or_default();
        if self.offender.proven_manager().is_none() && !program.is_empty() {
            self.offender.manager = Some(clip(program));
            self.offender.evidence = Evidence::UserAgent;
        }
    }

    /// The reason of its Event.
    pub fn reason(&self) -> &'static str {
        (self.rule.event_reason)(self.change)
    }

    /// What a finding shares with its repeats on the same workload, which one Event counts.
    pub fn offence(&self) -> impl Eq + Hash {
        (
            &self.key,
            &self.offender.manager,
            &self.offender.user,
            self.reason(),
            self.action,
            self.violation,
        )
    }
}
