//! What a plan knows of the sources and nodes that new pods depend on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Taint;

use super::request::{RestartRequest, reads_of_replacements};
use crate::history::workload_history::WorkloadHistory;
use crate::workload::kinds::PodIdentity;
use crate::workload::sources::Source;

/// A source or a node that is absent here could not be read, and is no hazard.
#[derive(Default)]
pub struct Surroundings {
    /// By namespace and source.
    pub sources: HashMap<(String, Source), SourceState>,
    /// By the node's name.
    pub taints: HashMap<String, Vec<Taint>>,
    /// What cannot be told for want of a right, in words.
    pub unchecked: Vec<String>,
}

pub enum SourceState {
    Missing,
    Present {
        keys: BTreeSet<String>,
        /// When it was created, if it is immutable.
        immutable_since: Option<Timestamp>,
    },
}

/// What a plan has to learn of one source.
#[derive(Default)]
pub struct SourceQuestion {
    /// Are these keys there?
    pub keys: BTreeSet<String>,
    /// Is it immutable, and younger than the first container that read it?
    pub first_read: Option<Timestamp>,
}

impl Surroundings {
    pub fn sources_to_look_up(
        histories: &[WorkloadHistory],
        request: &RestartRequest,
    ) -> BTreeMap<(String, Source), SourceQuestion> {
        let mut questions: BTreeMap<_, SourceQuestion> = BTreeMap::new();
        for history in histories {
            let old_pods = request.old_pods_of(history);
            if old_pods.is_empty() {
                continue;
            }
            let namespace = &history.workload.reference.namespace;
            for read in reads_of_replacements(history, &old_pods) {
                let key = (namespace.clone(), read.source.clone());
                let question = questions.entry(key).or_default();
                if !read.is_optional {
                    question.keys.extend(read.keys.iter().cloned());
                }
                let first_read = history.first_read_of(&read.source);
                question.first_read = first_read.into_iter().chain(question.first_read).min();
            }
        }
        questions
    }

    /// The nodes of the pods that can come back on their own node only.
    pub fn nodes_to_look_up(
        histories: &[WorkloadHistory],
        request: &RestartRequest,
    ) -> BTreeSet<String> {
        let mut nodes = BTreeSet::new();
        for history in histories {
            let is_bound = history.workload.kind.pod_identity == PodIdentity::Node;
            if is_bound && !request.old_pods_of(history).is_empty() {
                nodes.extend(history.active_pods().map(|pod| pod.node.clone()));
            }
        }
        nodes.remove("");
        nodes
    }
}
