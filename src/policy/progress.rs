//! How far a workload's rollout has come, by its status.

use serde::Deserialize;

use super::json::Text;

/// The counts that controllers publish. They omit a zero.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    #[serde(deserialize_with = "generation")]
    pub observed_generation: i64,
    pub replicas: i64,
    pub updated_replicas: i64,
    pub available_replicas: i64,
    pub desired_number_scheduled: i64,
    pub updated_number_scheduled: i64,
    pub number_available: i64,
}

/// An Argo Rollout writes its observed generation as a string.
fn generation<'a, D: serde::Deserializer<'a>>(source: D) -> Result<i64, D::Error> {
    let raw = <&serde_json::value::RawValue>::deserialize(source)?;
    let text = Text::deserialize(raw);
    Ok(text.as_deref().unwrap_or(raw.get()).parse().unwrap_or(0))
}

impl Progress {
    /// Whether the controller has acted on this generation of the workload.
    pub fn has_seen(&self, generation: i64) -> bool {
        self.observed_generation >= generation.max(1)
    }

    /// Whether the controller has seen this generation and counts no old pod.
    pub fn is_settled(&self, kind: &str, generation: i64) -> bool {
        let old_pods_left = match kind {
            "DaemonSet" => self.updated_number_scheduled < self.desired_number_scheduled,
            _ => self.replicas > self.updated_replicas,
        };
        self.has_seen(generation) && !old_pods_left
    }
}
