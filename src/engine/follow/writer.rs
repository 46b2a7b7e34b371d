//! Sends a run's markers and evictions, each once, and puts the API server's answer into the step's terms.

use std::collections::{BTreeMap, BTreeSet};

use kube::api::PatchParams;
use serde_json::json;

use super::eviction_lease::EvictionLease;
use super::narrator::Narrator;
use crate::cluster::eviction::Eviction;
use crate::cluster::{Cluster, Error};
use crate::engine::progress::{OnProgress, Progress};
use crate::history::restart::{Action, Answer, RunState, StepState, Write};
use crate::workload::markers::MarkerValue;
use crate::workload::{Object, WorkloadRef, kinds};

pub(super) struct Writer<'a> {
    cluster: &'a Cluster,
    field_manager: &'a str,
    /// By the workload's index.
    leases: BTreeMap<usize, EvictionLease>,
    /// For the next pass.
    pub answers: Vec<(usize, Answer)>,
}

impl<'a> Writer<'a> {
    pub fn new(cluster: &'a Cluster, field_manager: &'a str) -> Self {
        Self {
            cluster,
            field_manager,
            leases: BTreeMap::new(),
            answers: Vec::new(),
        }
    }

    /// Makes the writes among the actions, and returns the workloads that are to be read.
    pub async fn act(
        &mut self,
        run: &RunState,
        actions: Vec<(usize, Action)>,
        narrator: &mut Narrator,
        on_progress: &mut OnProgress<'_>,
    ) -> BTreeSet<usize> {
        // Each write has a true answer at any moment, in case the run is interrupted.
        let (mut to_read, mut writes) = (BTreeSet::new(), Vec::new());
        for (index, action) in actions {
            let workload = &run.workloads[index].workload;
            match action {
                Action::Read => _ = to_read.insert(index),
                Action::Remark(text) => {
                    on_progress(Progress::Remark(format!("{workload}: {text}")))
                }
                Action::Write(write) => {
                    writes.push((self.answers.len(), index, write));
                    self.answers.push((index, Answer::NotNow(String::new())));
                }
            }
        }
        for (position, index, write) in writes {
            let workload = &run.workloads[index];
            self.answers[position].1 = Answer::Unclear(String::new());
            let answer = match write {
                Write::Marker(marker) => self.write_marker(&workload.workload, &marker).await,
                Write::Eviction(pod) => self.evict(index, &pod).await,
            };
            narrator.tell_answer(index, workload, &answer, on_progress);
            self.answers[position].1 = answer;
        }
        self.release_leases(|index| run.workloads[index].state != StepState::Evicting)
            .await;
        to_read
    }

    async fn write_marker(&self, workload: &WorkloadRef, marker: &MarkerValue) -> Answer {
        let write = async {
            let kind = kinds::of_reference(workload).expect("the step has seen this workload");
            let mut patch = (kind.restart.patch)(&marker.value);
            // A namesake was not judged, and the API server refuses to change its uid.
            patch["metadata"] = json!({"uid": workload.uid});
            let params = PatchParams {
                field_manager: Some(self.field_manager.to_owned()),
                ..PatchParams::default()
            };
            let (namespace, name) = (&workload.namespace, &workload.name);
            let patched = self
                .cluster
                .patch(kind.api, namespace, name, &params, patch);
            let stored = patched.await?.object?;
            Ok(Object::parse(&stored)?.metadata.generation)
        };
        match write.await {
            Ok(generation) => Answer::MarkerStored(generation.unwrap_or_default()),
            Err(error) => answer_to(&error, "Its restart"),
        }
    }

    async fn evict(&self, index: usize, pod: &WorkloadRef) -> Answer {
        let name = &pod.name;
        if !self.leases.get(&index).is_some_and(EvictionLease::is_held) {
            return Answer::NotNow(
                "Its Lease could not be renewed, and is taken again.".to_owned(),
            );
        }
        match self.cluster.evict(pod).await {
            Ok(Eviction::Accepted) => Answer::Evicted,
            Ok(Eviction::AlreadyGone) => {
                Answer::NotNow(format!("{name} has changed, and is read again."))
            }
            Ok(Eviction::HeldBack(why)) => {
                Answer::NotNow(sentence(&format!("{name} may not go yet"), &why))
            }
            Ok(Eviction::UnderTwoBudgets(why)) => {
                Answer::Refused(sentence(&format!("{name} cannot be evicted"), &why))
            }
            Err(error) => answer_to(&error, &format!("The eviction of {name}")),
        }
    }

    /// Before the read on which an eviction rests, since another run may have evicted a pod just before it let go.
    pub async fn take_leases(
        &mut self,
        run: &RunState,
        indexes: &BTreeSet<usize>,
        narrator: &mut Narrator,
        on_progress: &mut OnProgress<'_>,
    ) {
        for &index in indexes {
            let workload = &run.workloads[index];
            if workload.state != StepState::Evicting {
                continue;
            }
            let lease = self.leases.entry(index);
            let lease = lease.or_insert_with(|| EvictionLease::of(&workload.workload));
            let answer = match lease.claim(self.cluster, on_progress).await {
                Ok(true) => continue,
                Ok(false) => Answer::NotNow(format!(
                    "Another run is evicting its pods, and holds the Lease {}.",
                    lease.lease.name()
                )),
                Err(error) => match answer_to(&error, "The claim of its Lease") {
                    Answer::Unclear(why) => Answer::NotNow(why),
                    answer => answer,
                },
            };
            narrator.tell_answer(index, workload, &answer, on_progress);
            self.answers.push((index, answer));
        }
    }

    /// Of the workloads whose index is chosen.
    pub async fn release_leases(&mut self, is_chosen: impl Fn(usize) -> bool) {
        let chosen = self.leases.extract_if(.., |index, _| is_chosen(*index));
        let release = async |(_, it): (_, EvictionLease)| it.lease.release(self.cluster).await;
        futures::future::join_all(chosen.map(release)).await;
    }
}

fn answer_to(error: &Error, request: &str) -> Answer {
    let why = error.to_string();
    if error.is_transient() || matches!(error, Error::Garbled(_)) {
        Answer::Unclear(sentence(&format!("{request} is tried again"), &why))
    } else if error.is_not_found() || error.is_conflict() {
        // The next read shows what has become of the workload.
        Answer::NotNow(sentence(&format!("{request} is tried again"), &why))
    } else {
        Answer::Refused(sentence(&format!("{request} was refused"), &why))
    }
}

fn sentence(what: &str, why: &str) -> String {
    format!("{what}: {}.", why.trim_end_matches('.'))
}
