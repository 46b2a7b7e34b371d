//! The shape of a row in the table of known offenders.

/// Stands for the marker's key in a fix.
pub const KEY: &str = "KEY";

pub struct Row {
    /// What a guess and the docs call the writer.
    pub writer: &'static str,
    /// Any one of these picks the row.
    pub signs: &'static [Sign],
    /// The first fix that fits the loss is the hint. A row with none is passed over.
    /// A program's fixes start with a verb, so that they can follow "If that was Terraform,".
    pub fixes: &'static [(When, &'static str)],
}

/// How a writer is recognised.
pub enum Sign {
    /// A program's field manager: the offender's or, with none, a manager of the workload's containers.
    Manager(&'static str),
    /// The same, by the start of the name.
    ManagerPrefix(&'static str),
    /// The start of a field manager that people use by hand. It tells nothing of who made another write.
    ByHand(&'static str),
    /// A person's `kubectl rollout undo`.
    Undo,
    /// The lost marker is Reloader's variable on an Argo Rollout, whoever wrote.
    ReloadedRollout,
    /// The API group of the workload's owner.
    OwnerGroup(&'static str),
    /// The key of a label on the workload.
    Label(&'static str),
    /// Two versions of a workload are compared, so there is no request.
    Diff,
    AnyOwner,
    Anyone,
}

/// The losses that a fix is for.
#[derive(Clone, Copy)]
pub enum When {
    /// A scale-down deadline was blanked or garbled.
    ScaleDownDeadline,
    /// A marker was rewound or blanked, so the writer has a value of its own for it.
    Overwritten,
    /// A marker in the pod template's annotations was lost.
    TemplateAnnotation,
    /// A Rollout's `restartAt` was lost.
    Field,
    /// A marker was lost, wherever it lives. Such a fix does not speak of annotations.
    Marker,
    Always,
}

impl Sign {
    pub fn is_manager(&self, manager: &str) -> bool {
        match *self {
            Self::Manager(name) => manager == name,
            Self::ManagerPrefix(prefix) => manager.starts_with(prefix),
            _ => false,
        }
    }
}
