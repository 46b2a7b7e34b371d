//! Everything that a hint may depend on.

use crate::policy::attribution::Attribution;
use crate::policy::offender::Offender;
use crate::policy::rules::{Loss, Rule};
use crate::policy::write::Write;
use crate::workload::kinds::{self, Kind};
use crate::workload::markers::Location;

pub struct Case<'a> {
    pub rule: &'static Rule,
    /// Its change, and its slot with the location and the key.
    pub loss: &'a Loss<'a>,
    pub offender: &'a Offender,
    /// The caller, and the stored object with its labels.
    pub write: &'a Write<'a>,
    /// The workload's owner, and the managers of its containers.
    pub(in crate::policy) attribution: &'a Attribution<'a>,
}

impl Case<'_> {
    pub(super) fn manager(&self) -> Option<&str> {
        self.offender.manager.as_deref()
    }

    pub(super) fn is_reloaders_variable_on_a_rollout(&self) -> bool {
        let slot = &self.loss.slot;
        let kind = kinds::named(self.write.group, self.write.kind);
        kind.is_some_and(Kind::restarts_by_eviction)
            && slot.location == Location::Env
            && slot.key.starts_with("STAKATER_")
    }
}
