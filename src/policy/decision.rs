//! From findings to what the API server is told.

use json_patch::PatchOperation;

use super::finding::Finding;
use super::message;
use super::mode::Action;
use super::rules::Loss;
use super::write::{RELEASE_MANAGER, Write};
use crate::workload::markers::{Release, release_patch, restoring_patch};
use crate::workload::text::shell_word;

/// What to tell the API server, and what to report. The default allows the write in silence.
#[derive(Debug, Default)]
pub struct Decision {
    pub findings: Vec<Finding>,
    pub denial: Option<String>,
    pub warnings: Vec<String>,
    pub patch: Vec<PatchOperation>,
}

/// A loss with its finding.
pub(super) struct Judged<'a> {
    pub loss: Loss<'a>,
    pub finding: Finding,
}

impl Decision {
    /// `void_opt_out` says why the workload's own opt-out, if it has one, exempts nothing.
    pub(super) fn from_findings(
        write: &Write,
        judged: Vec<Judged>,
        void_opt_out: Option<String>,
    ) -> Self {
        let violations: Vec<_> = judged.iter().filter(|it| it.finding.violation).collect();
        let findings: Vec<_> = violations.iter().map(|it| &it.finding).collect();
        let mut decision = Self::default();
        // One stage in one mode treats all violations alike.
        match findings.first().map(|finding| finding.action) {
            Some(Action::Denied) => {
                decision.denial = Some(message::denial(
                    &findings,
                    void_opt_out,
                    release_command(&violations),
                ));
            }
            Some(Action::Repaired) => {
                let restorations: Vec<_> = violations
                    .iter()
                    .filter_map(|it| it.loss.restoration.as_ref())
                    .collect();
                decision.patch = restoring_patch(write.new, &restorations);
                decision.warnings =
                    message::warnings(&findings, void_opt_out, release_command(&violations));
            }
            Some(Action::Warned) => {
                decision.warnings = message::warnings(&findings, void_opt_out, None)
            }
            // Even `audit` tells a team that its opt-out does not work, before a stricter mode does.
            Some(_) => decision.warnings = message::warnings(&[], void_opt_out, None),
            None => {}
        }
        decision.findings = judged.into_iter().map(|it| it.finding).collect();
        decision
    }
}

/// The command that makes the refused change to the markers, after which the write has nothing left to lose.
fn release_command(violations: &[&Judged]) -> Option<String> {
    let markers: Vec<_> = violations
        .iter()
        .filter(|it| it.finding.rule.may_be_given_up)
        .collect();
    let workload = markers.first()?.finding.workload.kubectl_arguments();
    let mut releases = Vec::new();
    for Judged { loss, .. } in markers {
        releases.extend(loss.stored_slots.iter().map(|slot| Release {
            slot,
            text: loss.new.as_deref(),
        }));
    }
    let (patch_type, patch) = release_patch(releases);
    let patch = shell_word(&patch);
    Some(format!(
        "kubectl patch {workload} --field-manager={RELEASE_MANAGER} --type={patch_type} -p {patch}"
    ))
}
