//! What the cluster itself says of a rollout that does not move: warning Events, and nodes that are not ready.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::extra_pods::ExtraPods;
use super::workload_history::WorkloadHistory;
use crate::workload::text::{shell_word, some_names};
use crate::workload::{Pod, WorkloadRef};

/// How the attach controller and the scheduler say that another pod has the volume.
const VOLUME_IN_USE: [&str; 2] = ["Multi-Attach", "ReadWriteOncePod"];

#[derive(Default)]
pub struct Diagnostics {
    /// By the uid of the object that they are about.
    pub warnings: HashMap<String, Vec<Warning>>,
    /// Whether each node is ready. One that is absent could not be read.
    pub nodes: HashMap<String, bool>,
}

impl Diagnostics {
    pub fn add_warning(&mut self, subject_uid: String, warning: Warning) {
        self.warnings.entry(subject_uid).or_default().push(warning);
    }
}

#[derive(Clone)]
pub struct Warning {
    pub reason: String,
    pub message: String,
    pub last_seen: Timestamp,
}

/// The objects that may hold a rollout up.
pub struct Suspects {
    workload: WorkloadRef,
    revision: Option<WorkloadRef>,
    /// The last time that a pod or a revision was made. A warning about these two from before then is over.
    since: Option<Timestamp>,
    /// Those that are terminating or not ready.
    pods: Vec<Pod>,
    /// The nodes of the old pods that are ready.
    old_nodes: BTreeSet<String>,
    mounts_a_claim: bool,
    stop_first_patch: Option<&'static str>,
    /// What the pods themselves show, if a new pod waits for an old one.
    of_extra_pods: Option<StallCause>,
}

/// What holds a rollout up, as far as the cluster says.
#[derive(Clone, Default)]
pub struct StallCause {
    pub sentences: Vec<String>,
    /// For a cause that lies outside the template.
    pub fix: Option<String>,
    /// The cause may as well lie in the template.
    pub is_a_guess: bool,
}

impl StallCause {
    fn of_extra_pods(history: &WorkloadHistory, now: Timestamp) -> Option<Self> {
        let extra = ExtraPods::waiting_in(history, now)?;
        let (sentence, fix) = extra.diagnose(history)?;
        Some(Self {
            sentences: vec![sentence],
            fix: Some(fix),
            is_a_guess: !extra.is_certain(),
        })
    }
}

impl Diagnostics {
    fn about(&self, object: &WorkloadRef) -> &[Warning] {
        self.warnings.get(&object.uid).map_or(&[], Vec::as_slice)
    }
}

impl Suspects {
    pub fn of(history: &WorkloadHistory, now: Timestamp) -> Self {
        let pods = history.pods.iter().copied();
        let old = history
            .active_pods()
            .filter(|pod| pod.is_ready() && !history.is_current(pod));
        Self {
            workload: history.workload.reference.clone(),
            revision: history.current_revision().map(|it| it.reference.clone()),
            stop_first_patch: history.workload.kind.stop_first_patch,
            of_extra_pods: StallCause::of_extra_pods(history, now),
            since: history.last_creation(),
            pods: pods.filter(|pod| pod.may_be_stuck()).cloned().collect(),
            old_nodes: old.map(|pod| pod.node.clone()).collect(),
            mounts_a_claim: history
                .template_holder
                .unwrap_or(history.workload)
                .new_pod
                .mounts_a_claim,
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        let nodes = self.pods.iter().map(|pod| pod.node.as_str());
        nodes.filter(|node| !node.is_empty())
    }

    /// The API server's words for refusing a pod. A DaemonSet and a StatefulSet report them only in an Event.
    pub(super) fn refusal<'d>(&self, diagnostics: &'d Diagnostics) -> Option<&'d str> {
        let warnings = diagnostics.about(&self.workload).iter();
        let refusals = warnings.filter(|it| it.reason == "FailedCreate" && self.is_recent(it));
        Some(&refusals.max_by_key(|it| it.last_seen)?.message)
    }

    fn is_recent(&self, warning: &Warning) -> bool {
        Some(warning.last_seen) >= self.since
    }

    /// `known` is what the message says already, and is not said again.
    pub fn diagnose(&self, diagnostics: &Diagnostics, known: &str) -> StallCause {
        let mut diagnosis = StallCause::default();
        self.blame_nodes(diagnostics, &mut diagnosis);
        if diagnosis.fix.is_none() {
            self.blame_a_volume(diagnostics, &mut diagnosis);
        }
        if let (None, Some(cause)) = (&diagnosis.fix, &self.of_extra_pods) {
            diagnosis = cause.clone();
            diagnosis.sentences.retain(|it| !known.contains(it));
        }
        if let Some((
            object,
            Warning {
                reason, message, ..
            },
        )) = self.newest_warning(diagnostics)
            && !known.contains(message.as_str())
        {
            let (kind, name) = (&object.kind, &object.name);
            diagnosis.sentences.push(format!(
                "The newest warning is {reason}, about {kind} {name}: {message}."
            ));
        }
        diagnosis
    }

    fn newest_warning<'d>(
        &self,
        diagnostics: &'d Diagnostics,
    ) -> Option<(&WorkloadRef, &'d Warning)> {
        let mut warnings = Vec::new();
        for object in self.revision.iter().chain([&self.workload]) {
            let recent = diagnostics
                .about(object)
                .iter()
                .filter(|it| self.is_recent(it));
            warnings.extend(recent.map(|warning| (object, warning)));
        }
        for Pod { reference, .. } in &self.pods {
            warnings.extend(
                diagnostics
                    .about(reference)
                    .iter()
                    .map(|it| (reference, it)),
            );
        }
        warnings
            .into_iter()
            .max_by_key(|(_, warning)| warning.last_seen)
    }

    fn blame_nodes(&self, diagnostics: &Diagnostics, diagnosis: &mut StallCause) {
        let (mut dead, mut unread) = (BTreeSet::new(), BTreeSet::new());
        for pod in self.pods.iter().filter(|pod| !pod.node.is_empty()) {
            // Any other trouble is a kubelet's report, so that kubelet is alive.
            let is_silent = pod.is_terminating
                || matches!(pod.trouble.as_deref(), Some("NotReady" | "Pending"));
            match diagnostics.nodes.get(&pod.node) {
                Some(false) => _ = dead.insert(&pod.node),
                None if is_silent => _ = unread.insert(&pod.node),
                _ => {}
            }
        }
        if let Some(first) = dead.first() {
            diagnosis.sentences.push(format!(
                "It waits for pods on nodes that are not ready: {}.",
                some_names(&dead)
            ));
            diagnosis.fix = Some(format!(
                "bring the node back, or delete it from the cluster. To see why it is not ready, run: kubectl describe node {}",
                shell_word(first)
            ));
        } else if !unread.is_empty() {
            diagnosis.sentences.push(format!(
                "It waits for pods on nodes whose state is not known: {}.",
                some_names(unread)
            ));
        }
    }

    /// A new pod cannot start until the old one lets go of the volume, and the old one stays until the new one is ready.
    fn blame_a_volume(&self, diagnostics: &Diagnostics, diagnosis: &mut StallCause) {
        if self.old_nodes.is_empty() {
            return;
        }
        let says_so = |it: &Warning| VOLUME_IN_USE.iter().any(|words| it.message.contains(words));
        let is_reported = |pod: &&Pod| diagnostics.about(&pod.reference).iter().any(says_so);
        // That Event is written once, and expires.
        let looks_like_it = |pod: &&Pod| {
            self.mounts_a_claim
                && pod.trouble.as_deref() == Some("ContainerCreating")
                && !self.old_nodes.contains(&pod.node)
                && diagnostics.about(&pod.reference).is_empty()
        };
        let waiting = || self.pods.iter().filter(|pod| !pod.is_terminating);
        let (pod, verb) = match (waiting().find(is_reported), waiting().find(looks_like_it)) {
            (Some(pod), _) => (pod, "waits"),
            (None, Some(pod)) => (pod, "may be waiting"),
            (None, None) => return,
        };
        diagnosis.sentences.push(format!(
            "{} {verb} for a ReadWriteOnce volume that an old pod holds.",
            pod.name()
        ));
        let advice = "let the old pod stop before the new one starts, which takes the workload down meanwhile";
        diagnosis.fix = Some(if let Some(patch) = self.stop_first_patch {
            format!(
                "{advice}: kubectl patch {} -p '{patch}'",
                self.workload.kubectl_arguments()
            )
        } else {
            format!("{advice}: set maxSurge to 0 and maxUnavailable to 1")
        });
    }
}
