//! What a rule is given, and what it answers.

use std::borrow::Cow;
use std::fmt;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::policy::effect::Effect;
use crate::policy::mode::Stage;
use crate::policy::write::Write;
use crate::workload::api_kind::REPLICA_SET;
use crate::workload::markers::{Change, Location, Markers, Restoration, Slot};
use crate::workload::{PodTemplate, Unreadable};

pub struct Rule {
    /// A finding's `rule`.
    pub name: &'static str,
    /// What a message calls the guarded value.
    pub subject: &'static str,
    /// The `location` of a stored finding that has none.
    pub usual_location: Location,
    pub event_reason: fn(Change) -> &'static str,
    /// Whether a writer can mean to lose the value, as in a rollback. It may then undo, withdraw or release it.
    pub may_be_given_up: bool,
    pub check: FindLosses,
}

/// The slots are those that a repair is about to put back as they were: they no longer count as changed.
type FindLosses = for<'a> fn(&Update<'a>, &[Slot<'a>]) -> Result<Vec<Loss<'a>>, Unreadable>;

/// A write with its pod templates opened.
pub struct Update<'a> {
    pub write: &'a Write<'a>,
    /// Both templates are empty where there is nothing to judge in them.
    pub old_template: PodTemplate<'a>,
    pub new_template: PodTemplate<'a>,
    pub markers: &'a Markers,
    pub now: Timestamp,
    /// Only the mutating webhook repairs. For the other, a rule need not work out a `restoration`.
    pub may_be_repaired: bool,
}

/// What a rule found, before anyone is blamed or a mode applied.
#[derive(Debug)]
pub struct Loss<'a> {
    pub change: Change,
    pub effect: Effect,
    pub slot: Slot<'a>,
    pub old: Option<Cow<'a, str>>,
    pub new: Option<Cow<'a, str>>,
    /// Every place of the stored object that holds the key.
    pub stored_slots: Vec<Slot<'a>>,
    /// With none, no patch can repair it, or none was asked for.
    pub restoration: Option<Restoration<'a>>,
}

impl<'a> Update<'a> {
    pub fn open(
        write: &'a Write<'a>,
        markers: &'a Markers,
        stage: Stage,
        now: Timestamp,
    ) -> Result<Self, Unreadable> {
        let (old_template, new_template) = templates_to_judge(write)?;
        Ok(Self {
            write,
            old_template,
            new_template,
            markers,
            now,
            may_be_repaired: stage == Stage::Mutate,
        })
    }
}

fn templates_to_judge<'a>(
    write: &Write<'a>,
) -> Result<(PodTemplate<'a>, PodTemplate<'a>), Unreadable> {
    // A repair of a ReplicaSet's template would make its Deployment create ReplicaSets without end.
    if write.kind == REPLICA_SET.name || write.old.spec == write.new.spec {
        return Ok(Default::default());
    }
    match (PodTemplate::of(write.old), PodTemplate::of(write.new)) {
        (Ok(old), Ok(new)) => Ok((old, new)),
        // A custom resource's `template` can be anything, which matters only if it changes.
        _ if PodTemplate::find_in(write.old)? == PodTemplate::find_in(write.new)? => {
            Ok(Default::default())
        }
        (Err(cause), _) | (_, Err(cause)) => Err(cause),
    }
}

impl Loss<'_> {
    /// Whether a repair leaves the key just as it was before the write.
    pub fn repair_undoes_it(&self) -> bool {
        match self.restoration {
            Some(Restoration::Drop(_)) => self.old.is_none(),
            Some(_) => true,
            None => false,
        }
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name)
    }
}
