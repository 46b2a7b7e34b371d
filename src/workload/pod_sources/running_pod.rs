//! What `stale` and `restart` keep of a pod that has not ended.

use jiff::Timestamp;

use super::pod_json::{Container, NamedSource, Spec, Status};
use super::source::{Source, Via};
use crate::workload::api_kind::POD;
use crate::workload::json::Json;
use crate::workload::object::Object;
use crate::workload::reference::WorkloadRef;
use crate::workload::unreadable::Unreadable;

#[derive(Debug, Clone)]
pub struct RunningPod {
    pub reference: WorkloadRef,
    pub controller: Option<WorkloadRef>,
    /// Empty until it is scheduled.
    pub node: String,
    pub created: Option<Timestamp>,
    /// The earliest start of its containers. None while no container has started.
    pub started: Option<Timestamp>,
    pub is_ready: bool,
    pub is_terminating: bool,
    pub reads: Vec<SourceRead>,
}

/// One container's use of one source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceRead {
    pub source: Source,
    pub via: Via,
    pub is_optional: bool,
    /// When the container started. None for one that does not run, and so will read the source afresh.
    pub started: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It holds what it has read only while it runs.
    LongRunning,
    /// What it has read outlives it, in a shared volume.
    Init,
}

/// The object's controller. A static pod's is its Node, which stands for no workload.
pub fn controller_of(object: &Object) -> Option<WorkloadRef> {
    let owner = object.controller()?;
    if &*owner.kind == "Node" && owner.group().is_empty() {
        return None;
    }
    Some(WorkloadRef {
        api_version: owner.api_version.to_string(),
        kind: owner.kind.to_string(),
        namespace: object.namespace().to_owned(),
        name: owner.name.to_string(),
        uid: owner.uid.to_string(),
    })
}

impl RunningPod {
    /// None for a pod that has ended. A terminating pod may run for a long time yet.
    pub fn read(object: &Object) -> Result<Option<Self>, Unreadable> {
        let status: Status = object.status.map_or(Ok(Status::default()), Json::parse)?;
        if matches!(&*status.phase, "Succeeded" | "Failed") {
            return Ok(None);
        }
        let spec: Spec = object.spec.map_or(Ok(Spec::default()), Json::parse)?;
        let mut pod = Self {
            reference: WorkloadRef::to(POD, object),
            controller: controller_of(object),
            node: spec.node_name.to_string(),
            created: object.created()?,
            started: None,
            is_ready: status.is_ready(),
            is_terminating: object.is_being_deleted(),
            reads: Vec::new(),
        };

        let long_running = spec.containers.iter().chain(&spec.ephemeral_containers);
        let init = spec.init_containers.iter().map(|it| match it.is_sidecar() {
            true => (it, Role::LongRunning),
            false => (it, Role::Init),
        });
        for (container, role) in long_running.map(|it| (it, Role::LongRunning)).chain(init) {
            let started = start_of(container, role, &status, pod.created);
            pod.started = [pod.started, started].into_iter().flatten().min();
            for source in container.env_sources() {
                pod.add_read(source, Via::Env, role, started);
            }
            for mount in &container.volume_mounts {
                let via = if mount.is_sub_path() {
                    Via::SubPath
                } else {
                    Via::Volume
                };
                let volume = spec.volumes.iter().find(|it| it.name == mount.name);
                for source in volume.into_iter().flat_map(|it| it.sources()) {
                    pod.add_read(source, via, role, started);
                }
            }
        }
        pod.reads.shrink_to_fit();
        Ok(Some(pod))
    }

    fn add_read(&mut self, named: NamedSource, via: Via, role: Role, started: Option<Timestamp>) {
        let read = SourceRead {
            source: named.source,
            via: if role == Role::Init { Via::Init } else { via },
            is_optional: named.is_optional,
            started,
        };
        // Dozens of variables often come from one Secret.
        if !self.reads.contains(&read) {
            self.reads.push(read);
        }
    }
}

fn start_of(
    container: &Container,
    role: Role,
    status: &Status,
    pod_created: Option<Timestamp>,
) -> Option<Timestamp> {
    // Where the kubelet gives no time, the pod's own errs towards stale.
    let pod_started = status.start_time.or(pod_created);
    let Some(state) = status.state_of(container) else {
        let is_pending = matches!(&*status.phase, "Pending" | "");
        return if is_pending { None } else { pod_started };
    };
    let run = match role {
        Role::LongRunning => state.running?,
        Role::Init => state.running.or(state.terminated)?,
    };
    run.started_at.or(pod_started)
}
