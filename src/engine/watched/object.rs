//! What is kept of each object that a watch brings.

use std::sync::Arc;

use jiff::Timestamp;

use crate::apply::risk_to_markers;
use crate::cluster::Query;
use crate::cluster::events::CORE_API;
use crate::engine::diagnostics;
use crate::engine::findings::{self, FindingEvent, RecordedFinding};
use crate::engine::snapshot::summarize;
use crate::history::Warning;
use crate::history::stale::{Owner, TemplateSources};
use crate::workload::api_kind::NODE;
use crate::workload::markers::{MarkerRisk, Markers};
use crate::workload::sources::{
    FingerprintKey, SOURCE_RECORD, Source, SourceKind, SourceRecord, SourceVersion,
};
use crate::workload::{ApiKind, Object, Summary};

/// One sort of object to watch, and what it takes to read one.
#[derive(Clone)]
pub enum ObjectReader {
    /// Workloads, revisions or pods.
    Summaries(ApiKind, Arc<Markers>),
    Findings,
    Warnings,
    Nodes,
    Sources(SourceKind, Arc<FingerprintKey>),
    Records,
}

#[derive(Clone)]
pub enum WatchedObject {
    /// A pod has no details.
    Summary(Arc<Summary>, Option<Box<OwnerDetails>>),
    Finding(Box<RecordedFinding>),
    /// With the uid of the object that it is about.
    Warning(String, Box<Warning>),
    Node {
        name: String,
        is_ready: bool,
    },
    Source(Box<SourceVersion>),
    Record(Box<StoredRecord>),
    /// The gap, in words.
    Unreadable(String),
    OfNoInterest,
}

/// What a command would read of a workload or a revision with a list of its own.
#[derive(Clone)]
pub struct OwnerDetails {
    pub owner: Owner,
    pub risk: Option<MarkerRisk>,
    pub template: Option<TemplateSources>,
}

#[derive(Clone)]
pub struct StoredRecord {
    pub name: String,
    pub resource_version: String,
    /// None if it is damaged.
    pub content: Option<SourceRecord>,
}

impl ObjectReader {
    /// With no namespace, for all of them.
    pub fn query(&self, namespace: Option<&str>) -> Query {
        match self {
            Self::Summaries(kind, _) => Query::all(*kind, namespace),
            Self::Findings => findings::query(&CORE_API, namespace),
            Self::Warnings => diagnostics::warnings_query(&CORE_API, namespace),
            Self::Nodes => Query::all(NODE, None),
            Self::Sources(kind, _) => Query::all(kind.api(), namespace),
            Self::Records => Query::all(SOURCE_RECORD, namespace),
        }
    }

    pub fn read(&self, json: &str, now: Timestamp) -> WatchedObject {
        let Ok(object) = Object::parse(json) else {
            let kind = self.query(None).kind;
            return WatchedObject::Unreadable(format!("cannot read the metadata of a {kind}"));
        };
        match self {
            Self::Summaries(kind, markers) => read_summary(*kind, &object, markers),
            Self::Findings => match FindingEvent::read(json) {
                Ok(Some(event)) => WatchedObject::Finding(event.record.into()),
                Ok(None) => WatchedObject::OfNoInterest,
                Err(error) => WatchedObject::Unreadable(error.to_string()),
            },
            Self::Warnings => match diagnostics::warning_in(json) {
                Some((subject, warning)) => WatchedObject::Warning(subject, warning.into()),
                None => WatchedObject::OfNoInterest,
            },
            Self::Nodes => WatchedObject::Node {
                name: object.name().to_owned(),
                is_ready: diagnostics::is_ready(&object),
            },
            Self::Sources(kind, key) => {
                let (namespace, name) = (object.namespace(), object.name());
                let source = Source {
                    kind: *kind,
                    name: name.to_owned(),
                };
                match key.read(source, json, now) {
                    Some(version) => WatchedObject::Source(version.into()),
                    None => WatchedObject::Unreadable(format!(
                        "cannot read {} {namespace}/{name}",
                        kind.api()
                    )),
                }
            }
            Self::Records => WatchedObject::Record(Box::new(StoredRecord {
                name: object.name().to_owned(),
                resource_version: object.resource_version().to_owned(),
                content: SourceRecord::read(&object),
            })),
        }
    }
}

fn read_summary(kind: ApiKind, object: &Object, markers: &Markers) -> WatchedObject {
    let summary = match summarize(kind, object, markers) {
        Ok(summary) => summary,
        Err(error) => return WatchedObject::Unreadable(error.to_string()),
    };
    let (risk, template) = match &*summary {
        Summary::Pod(_) => return WatchedObject::Summary(summary, None),
        Summary::Workload(_) => (
            risk_to_markers(kind.group, kind.name, object, markers),
            None,
        ),
        Summary::Revision(revision) if revision.made_by.is_some() => {
            (None, TemplateSources::of(object).ok())
        }
        Summary::Revision(_) => (None, None),
    };
    let details = OwnerDetails {
        owner: Owner::of(object),
        risk,
        template,
    };
    WatchedObject::Summary(summary, Some(details.into()))
}
