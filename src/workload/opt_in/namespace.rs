//! What a namespace says to the restarter: its mode, and the defaults of its workloads.

use super::annotations::RestartAnnotations;
use super::mistake::read;
use crate::workload::api_kind::NAMESPACE;
use crate::workload::object::Object;
use crate::workload::reference::WorkloadRef;

pub const MODE_LABEL: &str = "rollout-guard.dev/restarter";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum RestarterMode {
    Auto,
    /// A Rotation waits for approval.
    Manual,
    Disabled,
}

impl RestarterMode {
    pub fn parse(word: &str) -> Result<Self, String> {
        word.parse()
            .map_err(|_| format!("{word:?} is not auto, manual or disabled"))
    }
}

#[derive(Debug, Clone, Default)]
pub struct NamespaceOptIn {
    /// It stands in its own namespace, so that its Events do.
    pub reference: WorkloadRef,
    pub is_being_deleted: bool,
    mode: Option<Result<RestarterMode, String>>,
    pub(super) defaults: RestartAnnotations,
}

impl NamespaceOptIn {
    pub fn of(namespace: &Object) -> Self {
        let label = namespace.label(MODE_LABEL);
        Self {
            reference: WorkloadRef {
                namespace: namespace.name().to_owned(),
                ..WorkloadRef::to(NAMESPACE, namespace)
            },
            is_being_deleted: namespace.is_being_deleted(),
            mode: label.map(|it| read(MODE_LABEL, &it.text(), RestarterMode::parse)),
            defaults: *RestartAnnotations::of(namespace).unwrap_or_default(),
        }
    }

    /// A label that cannot be read disables the restarter.
    pub fn mode(&self, default: RestarterMode) -> RestarterMode {
        match self.mode {
            None => default,
            Some(Ok(mode)) => mode,
            Some(Err(_)) => RestarterMode::Disabled,
        }
    }

    pub fn mistakes(&self) -> Vec<&str> {
        let mut mistakes = self.defaults.mistakes(false);
        if let Some(Err(mistake)) = &self.mode {
            mistakes.push(mistake);
        }
        mistakes
    }
}
