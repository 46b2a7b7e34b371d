//! Restarts as the kind's own tool does, and leaves the rest to its controller.

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use tokio::sync::mpsc;

use super::interruption::unless_interrupted;
use super::notice::Notice;
use super::run::Run;
use super::wanted::{OldPods, Wanted};
use super::{rights, undone};
use crate::cli::found::Found;
use crate::cli::output::Printer;
use crate::cli::wait::{News, Report, RestartOptions, Waiter};
use crate::workload::Target;
use crate::workload::text::count;

pub async fn restart(
    run: Run<'_>,
    wanted: &Wanted,
    field_manager: &str,
    printer: &mut dyn Printer,
) -> Result<Found> {
    let mut notices = wanted.refusals.clone();
    let mut to_restart = run.waiter(&wanted.targets).await?;
    let Split { old, new } = split(run, &to_restart, wanted, &mut notices).await?;
    if old.len() < wanted.targets.len() {
        to_restart = run.waiter(&old).await?;
    }
    to_restart.restart_with(RestartOptions {
        field_manager: field_manager.to_owned(),
        parallel: run.parallel,
    })?;
    rights::ensure(run, to_restart.workloads(), rights::to_patch).await?;
    let mut to_follow = run.waiter(&new).await?;

    if run.is_dry {
        for workload in to_restart.workloads() {
            let pods = count(workload.plan.desired, "pod");
            let message = format!("It would be restarted. It has {pods}.");
            notices.push(Notice::dry_run(&workload.reference, message));
        }
        for workload in to_follow.workloads() {
            let message = "It has no pod to replace.".to_owned();
            notices.push(Notice::dry_run(&workload.reference, message));
        }
        return Notice::print_all(&notices, printer);
    }

    let refused = Notice::print_all(&notices, printer)?;
    let began = run.next_second().await;
    let mut report = Report::new(printer);
    let work = async {
        follow(run, &mut to_restart, began, &mut report).await?;
        follow(run, &mut to_follow, began, &mut report).await
    };
    if let Err(error) = unless_interrupted(work).await {
        let (progress, go_on) = (
            to_restart.restart_progress(),
            wanted.old_pods.how_to_go_on(began),
        );
        return Err(anyhow!("{error:#}. {progress} {go_on}"));
    }
    Ok(report.finish()?.max(refused))
}

#[derive(Default)]
struct Split {
    /// The workloads to restart.
    old: Vec<Target>,
    /// Those with no pod from before `--since`, which are only waited for.
    new: Vec<Target>,
}

async fn split(
    run: Run<'_>,
    found: &Waiter<'_>,
    wanted: &Wanted,
    notices: &mut Vec<Notice>,
) -> Result<Split> {
    let mut split = Split::default();
    match wanted.old_pods {
        OldPods::All => split.old.clone_from(&wanted.targets),
        OldPods::Before(_) => {
            for live in run.read_pods(found).await? {
                // A terminating pod is being replaced already.
                let mut staying = live.pods.iter().filter(|pod| !pod.is_terminating);
                if staying.any(|pod| wanted.old_pods.include(pod)) {
                    split.old.push(Target::from(&live.workload));
                } else {
                    split.new.push(Target::from(&live.workload));
                }
            }
        }
        // One paused reader must not keep the old value in all the others.
        OldPods::Stale(_) => {
            for workload in found.workloads() {
                if workload.plan.is_paused {
                    let message = "It is paused: resume it before a restart.".to_owned();
                    notices.push(Notice::refused(&workload.reference, message));
                } else {
                    split.old.push(Target::from(workload));
                }
            }
        }
    }
    Ok(split)
}

/// Runs the waiter, and completes its outcomes on their way to the report.
async fn follow(
    run: Run<'_>,
    waiter: &mut Waiter<'_>,
    began: Timestamp,
    report: &mut Report<'_>,
) -> Result<()> {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let wait = waiter.run(move |news| sender.send(news).expect("the receiver outlives the wait"));
    let print = async {
        while let Some(mut news) = receiver.recv().await {
            if let News::Ended { outcome, .. } = &mut news {
                undone::explain(run.cluster, outcome, began).await;
            }
            report.tell(news);
        }
    };
    tokio::join!(wait, print).0
}
