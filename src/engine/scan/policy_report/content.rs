//! One namespace's report.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::result::{FAIL, ReportResult, WARN};
use crate::workload::ApiKind;
use crate::workload::text::{count, json_line};

pub const NAME: &str = "rollout-guard";
/// etcd takes an object of up to 1.5 MiB.
const MAX_RESULT_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Deserialize)]
pub struct PolicyReport {
    metadata: ObjectMeta,
    #[serde(default)]
    results: Vec<ReportResult>,
}

impl PolicyReport {
    pub fn new(namespace: &str, results: Vec<ReportResult>) -> Self {
        let label = ("app.kubernetes.io/managed-by".to_owned(), NAME.to_owned());
        let metadata = ObjectMeta {
            name: Some(NAME.to_owned()),
            namespace: Some(namespace.to_owned()),
            labels: Some([label].into()),
            ..ObjectMeta::default()
        };
        Self::sorted(metadata, results)
    }

    /// Problems come first, so they are the last to be left out of a report that is too large.
    fn sorted(metadata: ObjectMeta, mut results: Vec<ReportResult>) -> Self {
        results.sort_by_cached_key(|result| (result.result != FAIL, result.id()));
        Self { metadata, results }
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn is_about(&self, kind: ApiKind) -> bool {
        let mut workloads = self.results.iter().flat_map(|result| &result.resources);
        workloads.any(|workload| workload.kind.as_deref() == Some(kind.name))
    }

    /// This report after a scan with these results.
    pub fn updated(&self, mut results: Vec<ReportResult>, is_complete: bool) -> Self {
        let mut unseen: BTreeMap<_, _> = self.results.iter().map(|old| (old.id(), old)).collect();
        for result in &mut results {
            if let Some(old) = unseen.remove(&result.id()) {
                result.continue_from(old);
            }
        }
        if !is_complete {
            results.extend(unseen.into_values().cloned());
        }
        Self::sorted(self.metadata.clone(), results)
    }

    pub fn to_object(&self, kind: ApiKind) -> Value {
        let with = |result: &str| self.results.iter().filter(|it| it.result == result).count();
        json!({
            "apiVersion": kind.api_version(),
            "kind": kind.name,
            "metadata": self.metadata,
            "summary": {"pass": 0, "fail": with(FAIL), "warn": with(WARN), "error": 0, "skip": 0},
            "results": self.results_that_fit(),
        })
    }

    /// Says so if some results do not fit.
    pub fn lack_of_room(&self) -> Option<String> {
        let left_out = self.results.len() - self.results_that_fit().len();
        (left_out > 0).then(|| {
            let (namespace, results) = (self.namespace(), count(left_out, "result"));
            format!("the report in the namespace {namespace} has no room for {results}, which only its summary counts")
        })
    }

    fn results_that_fit(&self) -> &[ReportResult] {
        let mut bytes = 0;
        for (index, result) in self.results.iter().enumerate() {
            bytes += json_line(result).len();
            if bytes > MAX_RESULT_BYTES {
                return &self.results[..index];
            }
        }
        &self.results
    }
}
