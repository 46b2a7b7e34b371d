//! A workload of a kind whose rollouts the commands cannot follow. Only its manifest can be checked.

use super::markers::Markers;
use super::object::Object;
use super::opt_out::OptOut;
use super::reference::WorkloadRef;

#[derive(Debug, Clone)]
pub struct OtherWorkload {
    pub id: String,
    pub reference: WorkloadRef,
    pub opt_out: Option<OptOut>,
}

impl OtherWorkload {
    /// Nothing for an object that has no place for a marker, nor for a Job, which is no rollout.
    pub fn read(object: &Object, markers: &Markers) -> Option<Self> {
        let containers = object.at(&["spec", "template", "spec", "containers"]);
        let has_template = matches!(containers, Ok(Some(_))) && object.group() != "batch";
        if !has_template && markers.maps_of(object.group(), object.kind()).is_empty() {
            return None;
        }
        Some(Self {
            id: object.id(object.kind()),
            reference: WorkloadRef {
                api_version: object.api_version().to_owned(),
                kind: object.kind().to_owned(),
                namespace: object.namespace().to_owned(),
                name: object.name().to_owned(),
                uid: object.uid().to_owned(),
            },
            opt_out: OptOut::of(object),
        })
    }
}
