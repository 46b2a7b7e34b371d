//! The nodes whose kubelet may still hand out an immutable source that has been deleted and created again.
//!
//! A kubelet keeps its copy while any pod on the node names the source. The pods from before may be long gone, so this
//! looks for workloads that have read the source, with no break, since before its creation.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::history::index::Index;
use crate::workload::kinds::PodIdentity;
use crate::workload::sources::{Source, SourceRead};
use crate::workload::{Pod, Revision, Workload, WorkloadRef, marker_time};

/// kustomize ends a name with ten of these, made from the content. The same name then means the same value.
const CONTENT_HASH_DIGITS: &str = "2456789bcdfghkmt";
const CONTENT_HASH_LENGTH: usize = 10;

#[derive(Debug, Default)]
pub struct OldCopies {
    pub nodes: BTreeSet<String>,
    /// The workloads that have run since before the creation, and whose revisions of that time are gone.
    pub undecided: BTreeSet<WorkloadRef>,
}

/// One workload's pods that read the source.
struct Readers<'a> {
    source: &'a Source,
    created: Timestamp,
    workload: &'a Workload,
    revisions: Vec<&'a Revision>,
    pods: Vec<&'a Pod>,
}

#[derive(PartialEq)]
enum EarlierUse {
    Yes,
    No,
    Unknown,
}

impl OldCopies {
    /// `pods` are those that read the source, which was `created` at this time.
    pub fn find(source: &Source, created: Timestamp, pods: &[&Pod], index: &Index) -> Self {
        let mut found = Self::default();
        let mut by_workload = BTreeMap::new();
        for pod in pods {
            if reads_of(pod, source).any(|read| read.started().is_some_and(|it| it < created)) {
                found.nodes.insert(pod.node.clone());
            }
            if let Some(workload) = index.workload_of(pod) {
                let readers = by_workload.entry(&workload.id).or_insert_with(|| Readers {
                    source,
                    created,
                    workload,
                    revisions: index.history_of(workload).revisions,
                    pods: Vec::new(),
                });
                readers.pods.push(*pod);
            }
        }
        if is_named_after_its_content(source) {
            return found;
        }
        by_workload.retain(|_, readers| readers.earlier_use() != EarlierUse::No);
        for readers in by_workload.values() {
            if !readers.may_have_had_no_break(by_workload.values()) {
                continue;
            }
            if readers.earlier_use() == EarlierUse::Yes {
                let nodes = readers.pods.iter().map(|pod| pod.node.clone());
                found.nodes.extend(nodes);
            } else {
                found.undecided.insert(readers.workload.reference.clone());
            }
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty() && self.undecided.is_empty()
    }
}

fn reads_of<'p>(pod: &'p Pod, source: &Source) -> impl Iterator<Item = &'p SourceRead> {
    pod.reads.iter().filter(move |read| read.source == *source)
}

fn is_named_after_its_content(source: &Source) -> bool {
    source.name.rsplit_once('-').is_some_and(|(_, hash)| {
        hash.len() == CONTENT_HASH_LENGTH && hash.chars().all(|c| CONTENT_HASH_DIGITS.contains(c))
    })
}

impl Readers<'_> {
    /// Whether the workload's pods were reading a source of this name when the present one was created.
    fn earlier_use(&self) -> EarlierUse {
        let created = Some(self.created);
        if self.workload.created >= created || self.pods.iter().any(|pod| self.has_waited(pod)) {
            return EarlierUse::No;
        }
        let names_it = |revision: &&Revision| {
            let details = revision.details.as_ref();
            details.is_some_and(|it| it.sources.contains(self.source))
        };
        let mut earlier = self.revisions.clone();
        earlier.retain(|revision| revision.created < created);
        if earlier.is_empty() {
            return match self.revisions.as_slice() {
                all if !all.iter().all(names_it) => EarlierUse::No,
                [_, ..] if self.has_a_restart_marker_since() => EarlierUse::Yes,
                _ => EarlierUse::Unknown,
            };
        }
        // A release that brings a new name waits for that source, while the release before it keeps running.
        let was_running_without_it = |revision: &&Revision| {
            let last_written = revision.details.as_ref().and_then(|it| it.last_written);
            !names_it(revision) && (revision.pods > 0 || last_written >= created)
        };
        if earlier.iter().any(names_it) && !earlier.iter().any(was_running_without_it) {
            EarlierUse::Yes
        } else {
            EarlierUse::No
        }
    }

    /// With an old copy on its node, a pod would have started without waiting for the source.
    fn has_waited(&self, pod: &Pod) -> bool {
        let came_after_it =
            |read: &SourceRead| !read.is_optional && read.started() >= Some(self.created);
        pod.is_older_than(self.created)
            && pod.ended_containers.is_empty()
            && reads_of(pod, self.source).all(came_after_it)
    }

    /// Whether its old and new pods may have overlapped on a node, with each other or with those of the `others`.
    fn may_have_had_no_break<'r>(&'r self, mut others: impl Iterator<Item = &'r Self>) -> bool {
        if self.status_shows_downtime() {
            let since = self.workload.available_since;
            return since.is_some_and(|since| since <= self.created);
        }
        // Two workloads that replace their pods at different times keep the copy alive for each other.
        let has_a_neighbour = others.any(|other| {
            other.workload.id != self.workload.id
                && !other.status_shows_downtime()
                && other.shares_a_node_with(self)
        });
        let overlaps = match self.workload.kind.pod_identity {
            PodIdentity::Ordinal if !self.has_started_from_zero() => return true,
            PodIdentity::Ordinal => false,
            PodIdentity::Node => self.workload.plan.pods_down_at_once == 0,
            PodIdentity::Nothing => true,
        };
        (overlaps || has_a_neighbour) && self.has_rolled_since()
    }

    /// A Deployment stays `Available` through a rolling update, and not through a scale to zero and back.
    fn status_shows_downtime(&self) -> bool {
        let kind = self.workload.kind;
        kind.pod_identity == PodIdentity::Nothing && !kind.restarts_by_eviction()
    }

    fn shares_a_node_with(&self, other: &Self) -> bool {
        let nodes = BTreeSet::from_iter(self.pods.iter().map(|pod| &pod.node));
        other.pods.iter().any(|pod| nodes.contains(&pod.node))
    }

    /// A StatefulSet starts its pods from the lowest ordinal up, and replaces them from the highest down.
    fn has_started_from_zero(&self) -> bool {
        let mut pods = self.pods.clone();
        pods.sort_by_key(|pod| pod.ordinal());
        pods.is_sorted_by_key(|pod| pod.created)
    }

    fn has_rolled_since(&self) -> bool {
        let is_new = |revision: &&Revision| revision.created >= Some(self.created);
        self.revisions.iter().any(is_new) || self.has_a_restart_marker_since()
    }

    fn has_a_restart_marker_since(&self) -> bool {
        let Workload {
            template,
            restart_fields,
            ..
        } = self.workload;
        let mut markers = template.markers.iter().chain(restart_fields);
        markers.any(|marker| marker_time(&marker.value) >= Some(self.created))
    }
}

/// Whole sentences.
pub fn way_past_an_old_copy(source: &Source) -> String {
    format!(
        "Create {source} under a new name, and point the pod template at that. Or stop all of its readers, \
         and start them again only when kubectl lists none of their pods, not even as Completed."
    )
}
