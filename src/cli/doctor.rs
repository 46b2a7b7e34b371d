//! `rollout-guard doctor`

use std::process::ExitCode;

use clap::Args;

use super::connection::ClusterFlags;
use super::output::{Entry, Output, Tone};
use crate::engine::doctor::{Diagnosis, DiagnosisStatus, Examination};
use crate::workload::Target;

/// Prove that the installed guard answers, end to end
///
/// It checks the webhook configurations and their CA, then sends a dry run through the API server. It changes nothing.
/// With -A it probes one namespace for each mode in use. It names what is not guarded, and what it did not probe.
#[derive(Args)]
pub struct DoctorArgs {
    /// The workload to probe [default: any in the namespace]
    #[arg(value_name = "KIND/NAME", conflicts_with = "all_namespaces")]
    workload: Option<Target>,
    /// The name of the webhook configurations
    #[arg(long, value_name = "NAME", default_value = "rollout-guard")]
    webhook_config: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ClusterFlags,
}

impl DoctorArgs {
    pub fn run(self) -> ExitCode {
        self.output.format.run(|_| {
            self.connection.with(async |session| {
                let examination = Examination {
                    cluster: &session.cluster,
                    namespace: session.scope(),
                    webhook_config: &self.webhook_config,
                    workload: self.workload.as_ref(),
                };
                Ok(examination.run().await.map(|it| entry(&it)))
            })
        })
    }
}

fn entry(diagnosis: &Diagnosis) -> Entry {
    let tone = match diagnosis.status {
        DiagnosisStatus::Ok => Tone::Good,
        DiagnosisStatus::Skipped | DiagnosisStatus::Warning => Tone::Neutral,
        DiagnosisStatus::Problem => Tone::Bad,
    };
    Entry::new(diagnosis, tone, diagnosis.status.into(), diagnosis.check)
        .line(&diagnosis.message)
        .fix(diagnosis.fix.as_deref())
}
