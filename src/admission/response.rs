//! Writes the answer to a review.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use crate::policy::{Decision, MAX_WARNING};
use crate::workload::text::{excerpt, json_line};
use crate::workload::{Text, Unreadable};

/// Leaves room in a warning for the rest of its sentence.
const SHOWN_OF_CAUSE: usize = MAX_WARNING / 2;

/// A decision, addressed to the review that asked for it.
pub struct Verdict<'a> {
    api_version: Option<Text<'a>>,
    uid: Text<'a>,
    pub decision: Decision,
    /// Each finding as JSON, made once for both the response and the log.
    pub lines: Vec<String>,
    /// Why the write was allowed without being judged.
    pub unreadable: Option<Unreadable>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<DenialStatus<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<Cow<'a, str>, &'a str>,
}

#[derive(Serialize)]
struct DenialStatus<'a> {
    code: u16,
    reason: &'a str,
    message: &'a str,
}

impl<'a> Verdict<'a> {
    pub(super) fn new(
        api_version: Option<Text<'a>>,
        uid: Text<'a>,
        judged: Result<Decision, Unreadable>,
    ) -> Self {
        let (decision, unreadable) = match judged {
            Ok(decision) => (decision, None),
            Err(cause) => {
                let why = excerpt(&cause.to_string(), SHOWN_OF_CAUSE).into_owned();
                let warning = format!(
                    "rollout-guard: the write was allowed unchecked, because the object cannot be read: {why}."
                );
                (
                    Decision {
                        warnings: vec![warning],
                        ..Decision::default()
                    },
                    Some(cause),
                )
            }
        };
        let lines = decision.findings.iter().map(json_line).collect();
        Self {
            api_version,
            uid,
            decision,
            lines,
            unreadable,
        }
    }

    /// The AdmissionReview to send back.
    pub fn to_json(&self) -> Vec<u8> {
        let Decision {
            denial,
            warnings,
            patch,
            ..
        } = &self.decision;
        let patch = (!patch.is_empty()).then(|| BASE64_STANDARD.encode(json_line(patch)));
        let audit_annotations = self
            .lines
            .iter()
            .enumerate()
            .map(|(index, line)| match index {
                0 => ("finding".into(), line.as_str()),
                _ => (format!("finding-{}", index + 1).into(), line.as_str()),
            });
        let response = Response {
            uid: &self.uid,
            allowed: denial.is_none(),
            // On a 409 or 422, some clients delete the workload and create it again.
            status: denial.as_deref().map(|message| DenialStatus {
                code: 403,
                reason: "Forbidden",
                message,
            }),
            patch_type: patch.as_ref().map(|_| "JSONPatch"),
            patch,
            warnings,
            audit_annotations: audit_annotations.collect(),
        };
        let api_version = self.api_version.as_deref().unwrap_or("admission.k8s.io/v1");
        let mut body = Vec::with_capacity(if self.lines.is_empty() { 256 } else { 2048 });
        serde_json::to_writer(
            &mut body,
            &Envelope {
                api_version,
                kind: "AdmissionReview",
                response,
            },
        )
        .expect("a Vec takes any write");
        body
    }
}
