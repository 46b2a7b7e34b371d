//! Takes findings out of audit events, and out of what clouds and log shippers wrap around a line.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::policy::{EVENT_ANNOTATION, Finding};

/// The fields in which a wrapper keeps a line or a list of lines, as JSON or as a string.
const CONTENT_FIELDS: [&str; 8] = [
    // CloudWatch Logs, where EKS sends its logs
    "logEvents",
    "events",
    "message",
    // Azure Monitor, where AKS sends its logs. Docker and Fluent Bit use `log` too.
    "records",
    "properties",
    "log",
    // Cloud Logging, for the output of a container on GKE
    "jsonPayload",
    "textPayload",
];
const MAX_WRAPPERS: usize = 8;
/// Every finding has this field, and no wrapper does.
const FIELD_OF_FINDING: &str = "offender";

type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// The part of an audit event that matters here. The aliases are the columns of AKS's tables.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuditEvent {
    #[serde(alias = "Annotations")]
    annotations: Option<Annotations>,
    #[serde(alias = "UserAgent")]
    user_agent: Option<String>,
}

/// An audit event as GKE rewrites it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GkeAuditEntry {
    labels: Option<Annotations>,
    proto_payload: GkePayload,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GkePayload {
    request_metadata: Option<GkeRequestMetadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GkeRequestMetadata {
    caller_supplied_user_agent: Option<String>,
}

/// An export from Azure's tables has the map as JSON in a string.
#[derive(Deserialize)]
#[serde(untagged)]
enum Annotations {
    Map(BTreeMap<String, String>),
    Text(String),
}

/// One bad line in a batch does not cost the findings of the others.
pub fn findings_in(json: &str) -> Vec<Result<Finding>> {
    unwrap(json, 0)
}

fn unwrap(json: &str, depth: usize) -> Vec<Result<Finding>> {
    // A batch also holds lines that are not ours.
    if !json.contains(FIELD_OF_FINDING) {
        return Vec::new();
    }
    try_unwrap(json, depth).unwrap_or_else(|error| vec![Err(error)])
}

fn try_unwrap(json: &str, depth: usize) -> Result<Vec<Result<Finding>>> {
    ensure!(
        depth <= MAX_WRAPPERS,
        "it has more than {MAX_WRAPPERS} wrappers"
    );
    if json.starts_with('"') {
        let line: String = serde_json::from_str(json)?;
        let start = line.find('{').unwrap_or(line.len());
        return Ok(unwrap(&line[start..], depth + 1));
    }
    if json.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(json)?;
        let findings = items.iter().flat_map(|item| unwrap(item.get(), depth + 1));
        return Ok(findings.collect());
    }

    let fields: Fields = serde_json::from_str(json)?;
    if fields.contains_key(FIELD_OF_FINDING) {
        return Ok(vec![read_finding(json, None)]);
    }
    if fields.contains_key("auditID") || fields.contains_key("AuditId") {
        let event: AuditEvent = serde_json::from_str(json)?;
        return annotated_findings(event.annotations, event.user_agent.as_deref());
    }
    if fields.contains_key("protoPayload") {
        let entry: GkeAuditEntry = serde_json::from_str(json)?;
        let request = entry.proto_payload.request_metadata;
        let user_agent = request.and_then(|request| request.caller_supplied_user_agent);
        return annotated_findings(entry.labels, user_agent.as_deref());
    }
    let mut contents = CONTENT_FIELDS.iter().filter_map(|name| fields.get(*name));
    match contents.find(|content| content.get().contains(FIELD_OF_FINDING)) {
        Some(content) => Ok(unwrap(content.get(), depth + 1)),
        None => bail!("its wrapper is unknown: take the lines out first, for example with jq"),
    }
}

/// Only the event's own annotations count. The body of the request that creates the guard's Event holds the finding
/// too, but beside the guard's User-Agent.
fn annotated_findings(
    annotations: Option<Annotations>,
    user_agent: Option<&str>,
) -> Result<Vec<Result<Finding>>> {
    let annotations = match annotations {
        None => BTreeMap::new(),
        Some(Annotations::Map(map)) => map,
        Some(Annotations::Text(json)) => serde_json::from_str(&json)?,
    };
    // The key is the webhook's name, such as `audit.validate.rollout-guard.dev`, and `/finding` or `/finding-2`.
    let ours = annotations
        .iter()
        .filter(|(key, _)| key.contains(EVENT_ANNOTATION));
    Ok(ours
        .map(|(_, json)| read_finding(json, user_agent))
        .collect())
}

fn read_finding(json: &str, user_agent: Option<&str>) -> Result<Finding> {
    let mut finding: Finding = serde_json::from_str(json)?;
    if let Some(user_agent) = user_agent {
        finding.attribute_to_user_agent(user_agent);
    }
    Ok(finding)
}
