//! One workload with its pods, read afresh.

use std::collections::HashSet;

use crate::cluster::{Cluster, Error, Query};
use crate::workload::Pod;
use crate::workload::api_kind::POD;
use crate::workload::markers::Markers;
use crate::workload::{Object, Workload};

pub struct LiveWorkload {
    pub workload: Workload,
    pub is_being_deleted: bool,
    /// The pods that it controls, itself or through a revision. Another pod with its labels is none of them.
    pub pods: Vec<Pod>,
}

impl LiveWorkload {
    /// `known` is an earlier reading. The workload is read last, so that its status is no older than its pods.
    pub async fn read(
        cluster: &Cluster,
        markers: &Markers,
        known: &Workload,
    ) -> Result<Self, Error> {
        let (kind, namespace) = (known.kind, Some(known.reference.namespace.as_str()));
        let labelled = |kind| Query::all(kind, namespace).with_labels(&known.selector);

        let mut controllers = HashSet::from([known.id.clone()]);
        let add_revision = |revision: &Object| {
            let is_its_own = revision.controller().is_some_and(|it| *it.uid == known.id);
            // A ReplicaSet that is being deleted recreates no pod.
            if is_its_own && !revision.is_being_deleted() {
                controllers.insert(revision.uid().to_owned());
            }
            Ok(())
        };
        cluster
            .for_each_metadata(&labelled(kind.revisions), add_revision)
            .await?;

        let read_pod = |pod: &Object| Ok(Pod::read(pod, markers)?);
        let listed = cluster.list(&labelled(POD), read_pod).await?;
        let is_its_own = |pod: &Pod| {
            pod.controller
                .as_ref()
                .is_some_and(|it| controllers.contains(&it.uid))
        };
        let pods = listed
            .into_iter()
            .filter(|pod| !pod.is_finished)
            .filter(is_its_own)
            .collect();

        let json = cluster
            .get_json(kind.api, namespace, &known.reference.name)
            .await?;
        let object = Object::parse(&json)?;
        Ok(Self {
            workload: Workload::read(kind, &object, markers)?,
            is_being_deleted: object.is_being_deleted() || object.uid() != known.id,
            pods,
        })
    }
}
