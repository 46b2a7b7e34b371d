//! The model's workloads, each with its controller.

use std::sync::Arc;

use serde_json::{Value, json};

use super::model_pod::{ModelPod, Program, summarize, time};
use crate::history::tests::scene::owned_by;
use crate::workload::Summary;
use crate::workload::markers::RESTARTED_AT;

const SECONDS_TO_STOP: i64 = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Strategy {
    Surge,
    Recreate,
    /// A StatefulSet.
    Ordered,
}

/// What its objects are made from.
#[derive(Clone, PartialEq)]
pub struct Stored {
    pub desired: usize,
    /// Each revision's marker, and when that was written.
    pub markers: Vec<(String, i64)>,
    pub pods: Vec<ModelPod>,
    generation: i64,
    observed: i64,
    revisions_made: usize,
}

pub struct ModelWorkload {
    pub name: String,
    pub program: Program,
    pub strategy: Strategy,
    pub stored: Stored,
    pub evictions: Vec<ModelPod>,
    /// A pod that a restart has made has had a value that breaks it.
    pub is_harmed: bool,
    /// How many of its next pods replace evicted ones.
    pods_owed: usize,
    made: usize,
    objects: Option<(Stored, Vec<Arc<Summary>>)>,
}

impl ModelWorkload {
    pub fn new(name: String, program: Program, strategy: Strategy, desired: usize) -> Self {
        Self {
            name,
            program,
            strategy,
            stored: Stored {
                desired,
                markers: vec![(String::new(), 0)],
                pods: Vec::new(),
                generation: 1,
                observed: 0,
                revisions_made: 0,
            },
            evictions: Vec::new(),
            is_harmed: false,
            pods_owed: 0,
            made: 0,
            objects: None,
        }
    }

    pub fn scale(&mut self, desired: usize) {
        self.stored.desired = desired;
        self.stored.generation += 1;
    }

    /// It returns the generation.
    pub fn write_marker(&mut self, value: &str, now: i64) -> i64 {
        if self.stored.markers.last().unwrap().0 != value {
            self.stored.markers.push((value.to_owned(), now));
            self.stored.generation += 1;
        }
        self.stored.generation
    }

    pub fn evict(&mut self, uid: &str, now: i64) {
        let mut pods = self.stored.pods.iter_mut();
        if let Some(pod) = pods.find(|pod| pod.uid == uid && pod.gone_at.is_none()) {
            pod.gone_at = Some(now + SECONDS_TO_STOP);
            self.evictions.push(pod.clone());
            self.pods_owed += 1;
        }
    }

    fn active(&self) -> Vec<&ModelPod> {
        Vec::from_iter(self.stored.pods.iter().filter(|pod| pod.gone_at.is_none()))
    }

    pub fn ready_pods(&self) -> usize {
        self.active().iter().filter(|pod| pod.is_ready).count()
    }

    pub fn is_at_rest(&self) -> bool {
        let Stored {
            desired,
            markers,
            pods,
            ..
        } = &self.stored;
        let is_done =
            |pod: &ModelPod| pod.is_ready && pod.gone_at.is_none() && pod.revision == markers.len();
        pods.len() == *desired && pods.iter().all(is_done)
    }

    /// Plays its controller and its kubelets for one second.
    pub fn advance(&mut self, bad_keys: &[&str], now: i64) {
        self.stored
            .pods
            .retain(|pod| pod.gone_at.is_none_or(|time| time > now));
        (self.stored.observed, self.stored.revisions_made) =
            (self.stored.generation, self.stored.markers.len());
        if let Some(uid) = self.pod_to_delete().map(|pod| pod.uid.clone()) {
            let pod = self.stored.pods.iter_mut().find(|pod| pod.uid == uid);
            pod.unwrap().gone_at = Some(now + SECONDS_TO_STOP);
        }
        if let Some(name) = self.pod_to_create() {
            let mut pod = ModelPod::new(name, self.stored.markers.len(), now);
            pod.is_a_replacement = self.pods_owed > 0 || self.stored.markers.last().unwrap().1 > 0;
            (self.pods_owed, self.made) = (self.pods_owed.saturating_sub(1), self.made + 1);
            self.stored.pods.push(pod);
        }
        for pod in &mut self.stored.pods {
            pod.advance(&self.program, bad_keys, now);
            self.is_harmed |= pod.is_a_replacement && pod.has_had_a_bad_value;
        }
    }

    fn pod_to_delete(&self) -> Option<&ModelPod> {
        let (mut pods, desired) = (self.active(), self.stored.desired);
        pods.sort_by_key(|pod| &pod.name);
        let mut outdated = pods
            .iter()
            .copied()
            .filter(|pod| pod.revision < self.stored.markers.len());
        match (self.strategy, outdated.next_back()) {
            (Strategy::Ordered, _) | (_, None) if pods.len() > desired => pods.last().copied(),
            (Strategy::Recreate, old) => old,
            (Strategy::Surge, old) if self.ready_pods() > desired => old,
            (Strategy::Ordered, old) if self.ready_pods() == desired => old,
            _ => None,
        }
    }

    fn pod_to_create(&self) -> Option<String> {
        let Stored {
            desired,
            markers,
            pods,
            ..
        } = &self.stored;
        let active = self.active();
        let new = active
            .iter()
            .filter(|pod| pod.revision == markers.len())
            .count();
        let may_create = match self.strategy {
            Strategy::Surge => new < *desired && active.len() <= *desired,
            Strategy::Recreate => {
                new < *desired && pods.iter().all(|pod| pod.revision == markers.len())
            }
            Strategy::Ordered => {
                let mut names = (0..*desired).map(|ordinal| format!("{}-{ordinal}", self.name));
                return names.find(|name| pods.iter().all(|pod| pod.name != *name));
            }
        };
        may_create.then(|| format!("{}-{:03}", self.name, self.made))
    }

    pub fn objects(&mut self) -> &[Arc<Summary>] {
        if self
            .objects
            .as_ref()
            .is_none_or(|(of, _)| *of != self.stored)
        {
            let revisions = (1..=self.stored.revisions_made).map(|it| self.revision_object(it));
            let pods = self.stored.pods.iter().map(|pod| self.pod_object(pod));
            let all = revisions.chain(pods).chain([self.workload_object()]);
            self.objects = Some((self.stored.clone(), all.map(|it| summarize(&it)).collect()));
        }
        &self.objects.as_ref().unwrap().1
    }

    fn kind(&self) -> &'static str {
        match self.strategy {
            Strategy::Ordered => "StatefulSet",
            Strategy::Surge | Strategy::Recreate => "Deployment",
        }
    }

    fn template(&self, revision: usize) -> Value {
        let annotations = json!({RESTARTED_AT: self.stored.markers[revision - 1].0});
        json!({"metadata": {"annotations": annotations}, "spec": self.program.pod_spec()})
    }

    fn workload_object(&self) -> Value {
        let (stored, active) = (&self.stored, self.active());
        let mut workload = object("apps/v1", self.kind(), &self.name, 0);
        workload["metadata"]["generation"] = json!(stored.generation);
        workload["spec"] =
            json!({"replicas": stored.desired, "template": self.template(stored.markers.len())});
        if self.strategy == Strategy::Recreate {
            workload["spec"]["strategy"] = json!({"type": "Recreate"});
        }
        workload["status"] = json!({
            "observedGeneration": stored.observed, "replicas": active.len(), "availableReplicas": self.ready_pods(),
            "updatedReplicas": active.iter().filter(|pod| pod.revision == stored.revisions_made).count(),
        });
        workload
    }

    fn revision_object(&self, number: usize) -> Value {
        let (name, created) = (
            format!("{}-r{number}", self.name),
            self.stored.markers[number - 1].1,
        );
        let spec = json!({"template": self.template(number)});
        let mut revision = object("apps/v1", "ReplicaSet", &name, created);
        revision["metadata"]["ownerReferences"] = owned_by(self.kind(), &self.name);
        let rest = match self.strategy {
            Strategy::Ordered => json!({
                "kind": "ControllerRevision", "revision": number, "data": {"spec": spec},
                "metadata": {"labels": {"controller-revision-hash": name}},
            }),
            _ => {
                json!({"spec": spec, "metadata": {"annotations": {"deployment.kubernetes.io/revision": number.to_string()}}})
            }
        };
        json_patch::merge(&mut revision, &rest);
        revision
    }

    fn pod_object(&self, pod: &ModelPod) -> Value {
        let revision = format!("{}-r{}", self.name, pod.revision);
        let owner = match self.strategy {
            Strategy::Ordered => owned_by(self.kind(), &self.name),
            _ => owned_by("ReplicaSet", &revision),
        };
        let metadata = json!({
            "uid": pod.uid, "ownerReferences": owner, "labels": {"controller-revision-hash": revision},
            "deletionTimestamp": pod.gone_at.map(time),
        });
        let mut object = object("v1", "Pod", &pod.name, pod.created);
        json_patch::merge(&mut object, &self.template(pod.revision));
        json_patch::merge(
            &mut object,
            &json!({"metadata": metadata, "status": pod.status()}),
        );
        object
    }
}

fn object(api_version: &str, kind: &str, name: &str, created: i64) -> Value {
    let metadata = json!({"name": name, "namespace": "shop", "uid": format!("uid-{name}"), "creationTimestamp": time(created)});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}
