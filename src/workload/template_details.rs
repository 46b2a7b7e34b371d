//! What only a survey of stale pods asks of a pod template: what it reads, and who changed it.

use jiff::Timestamp;

use super::markers::{Markers, TemplateSummary};
use super::object::Object;
use super::pod::PodNeeds;
use super::revision::RevisionDetails;
use super::unreadable::Unreadable;

/// A field manager that owns some of a workload's pod template.
#[derive(Debug, Clone)]
pub struct TemplateWriter {
    pub manager: String,
    /// When it last wrote the workload.
    pub time: Timestamp,
}

impl RevisionDetails {
    /// The label is the one that a controller adds to a ReplicaSet's template.
    pub fn read(
        revision: &Object,
        markers: &Markers,
        hash_label: Option<&str>,
    ) -> Result<Self, Unreadable> {
        // A ControllerRevision holds the template in a patch, and a ReplicaSet as a workload does.
        let patch: Option<Object> = revision.data.map(|it| it.parse_map()).transpose()?;
        let holder = patch.as_ref().unwrap_or(revision);
        let reads = PodNeeds::of_template_in(holder)?.reads;
        Ok(Self {
            sources: reads.into_iter().map(|read| read.source).collect(),
            last_written: revision.last_written(),
            digest_without_times: TemplateSummary::without_times(holder, markers, hash_label)?
                .digest,
        })
    }
}

impl TemplateWriter {
    pub fn all_of(workload: &Object) -> Vec<Self> {
        let mut writers = Vec::new();
        for entry in workload.managed_fields().unwrap_or_default() {
            if entry.fields_at(&["f:spec", "f:template"]).is_some()
                && let Some(time) = entry.parsed_time()
            {
                let manager = entry.manager().to_owned();
                writers.push(Self { manager, time });
            }
        }
        writers.shrink_to_fit();
        writers
    }
}
