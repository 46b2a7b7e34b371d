//! `rollout-guard doctor`

mod certificate;
mod configuration;
mod diagnosis;
mod examination;
mod namespaces;
mod probe;
mod resources;

use anyhow::Result;
use clap::Args;

use self::diagnosis::{Diagnosis, Status};
use self::examination::Examination;
use super::connection::Connection;
use super::found::Found;
use super::output::{Entry, Output, Printer, Tone};
use crate::workload::Target;

/// Prove that the installed guard answers, end to end
///
/// It checks the webhook configurations and their CA, then sends a dry run through the API server. It changes nothing.
/// With -A it probes one namespace for each mode in use. It names what is not guarded, and what it did not probe.
#[derive(Args)]
pub struct Doctor {
    /// The workload to probe [default: any in the namespace]
    #[arg(value_name = "KIND/NAME", conflicts_with = "all_namespaces")]
    workload: Option<Target>,
    /// The name of the webhook configurations
    #[arg(long, value_name = "NAME", default_value = "rollout-guard")]
    webhook_config: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

impl Doctor {
    pub fn run(self) -> Result<Found> {
        self.output.print_with(|printer| self.examine(printer))
    }

    fn examine(&self, printer: &mut dyn Printer) -> Result<Found> {
        let mut diagnoses = Vec::new();
        let examined = self.connection.with(async |session| {
            let examination = Examination {
                cluster: &session.cluster,
                namespace: session.scope(),
                webhook_config: &self.webhook_config,
                workload: self.workload.as_ref(),
            };
            Ok(examination.run(&mut diagnoses).await?)
        });
        for diagnosis in &diagnoses {
            printer.result(&entry(diagnosis))?;
        }
        let has_problem = diagnoses.iter().any(|it| it.status == Status::Problem);
        // A guard that is known to be broken is the answer, whatever else could not be checked.
        Found::problem_if(has_problem).despite(Vec::from_iter(examined.err()))
    }
}

fn entry(diagnosis: &Diagnosis) -> Entry {
    let tone = match diagnosis.status {
        Status::Ok => Tone::Good,
        Status::Skipped | Status::Warning => Tone::Neutral,
        Status::Problem => Tone::Bad,
    };
    Entry::new(diagnosis, tone, diagnosis.status.into(), diagnosis.check)
        .line(&diagnosis.message)
        .fix(diagnosis.fix.as_deref())
}
