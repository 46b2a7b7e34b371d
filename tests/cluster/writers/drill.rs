//! What every writer is put through, in `audit`, `enforce` and `repair`: it undoes a restart, the guard names it,
//! the printed fix is followed, and the next restart holds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::hint::Hint;
use super::restart::Restart;
use crate::harness::{Cluster, Guard, Workload, assert_contains, eventually};

/// A program that deploys one workload.
pub trait Writer: Send {
    /// Deploys what is declared. The error is what the program reports.
    fn deploy(&mut self, workload: &Workload) -> Result<(), String>;

    /// Declares a change outside the pod template, so that the next `deploy` has to write.
    fn add_replica(&mut self);

    /// Whether the program says that the cluster differs from what is declared.
    fn reports_drift(&mut self, workload: &Workload) -> bool;

    /// How the workload is restarted.
    fn restart(&self) -> Restart {
        Restart::Kubectl
    }
}

/// One mistake and its fix.
pub struct Case<W> {
    /// The workload's name.
    pub name: &'static str,
    pub modes: &'static [&'static str],
    pub mistake: fn(&mut W),
    /// `offender.manager` of the finding.
    pub offender: Option<&'static str>,
    /// Whether the program reports drift after a repair.
    pub repair_leaves_drift: bool,
    pub fix: fn(&mut W, &Hint),
}

pub const EVERY_MODE: &[&str] = &["audit", "enforce", "repair"];
/// The hardest mode for a fix, which must itself pass the guard.
pub const ENFORCE: &[&str] = &["enforce"];

/// Runs all cases side by side, each in the namespaces that are named after its modes.
pub fn drill<W: Writer>(
    cluster: &Cluster,
    guard: &Guard,
    new_writer: impl Fn(&Workload) -> W,
    cases: &[Case<W>],
) {
    let mut drills = Vec::new();
    for case in cases {
        for mode in case.modes {
            let workload = cluster.workload(mode, "Deployment", case.name);
            drills.push(Drill {
                guard,
                case,
                mode,
                writer: new_writer(&workload),
                workload,
                old_pods: BTreeSet::new(),
            });
        }
    }
    side_by_side(&mut drills, Drill::install);
    // No new pod becomes ready, so each write meets a restart that is under way.
    cluster.nodes().hold_starts(true);
    side_by_side(&mut drills, |drill| {
        let hint = drill.undo_a_restart();
        drill.follow(&hint);
        drill.deploy_during_the_next_restart();
    });
    cluster.nodes().hold_starts(false);
    side_by_side(&mut drills, Drill::assert_all_is_well);
}

fn side_by_side<'a, W: Writer>(
    drills: &mut [Drill<'a, W>],
    step: impl Fn(&mut Drill<'a, W>) + Sync,
) {
    std::thread::scope(|scope| {
        for drill in drills {
            // A failed assertion prints its thread's name.
            let name = format!("{} in {}", drill.case.name, drill.mode);
            let thread = std::thread::Builder::new().name(name);
            thread.spawn_scoped(scope, || step(drill)).unwrap();
        }
    });
}

struct Drill<'a, W> {
    guard: &'a Guard,
    case: &'a Case<W>,
    mode: &'a str,
    workload: Workload<'a>,
    writer: W,
    old_pods: BTreeSet<String>,
}

impl<W: Writer> Drill<'_, W> {
    fn install(&mut self) {
        (self.case.mistake)(&mut self.writer);
        self.writer.deploy(&self.workload).unwrap();
        self.old_pods = self.workload.settle();
    }

    /// Gives the hint that the guard printed.
    fn undo_a_restart(&mut self) -> Hint {
        let marker = self.writer.restart().run(&self.workload);

        let outcome = self.writer.deploy(&self.workload);

        let finding = eventually("a finding", || self.first_violation());
        assert_eq!(finding["effect"], "restart-cancelled", "{finding}");
        assert_eq!(
            finding["offender"]["manager"].as_str(),
            self.case.offender,
            "{finding}"
        );
        let hint = finding["hint"].as_str().unwrap();
        match self.mode {
            "audit" => {
                outcome.unwrap();
                assert_eq!(finding["action"], "recorded");
                assert_ne!(self.marker(), marker);
                assert_eq!(self.workload.settle(), self.old_pods, "old pods stay");
            }
            "enforce" => {
                // Programs wrap and quote a message in their own ways, so only its start is compared.
                let first_words: Vec<_> = hint.split(' ').take(3).collect();
                assert_contains(&outcome.unwrap_err(), &first_words);
                assert_eq!(finding["action"], "denied");
                assert_eq!(self.marker(), marker);
            }
            _ => {
                outcome.unwrap();
                assert_eq!(finding["action"], "repaired");
                assert_eq!(self.marker(), marker);
                self.assert_repair_settles();
            }
        }
        Hint(hint.to_owned())
    }

    fn assert_repair_settles(&mut self) {
        let before = self.workload.get();
        self.writer.deploy(&self.workload).unwrap();
        let after = self.workload.get();
        assert_eq!(after["spec"], before["spec"]);
        assert_eq!(
            after["metadata"]["generation"],
            before["metadata"]["generation"]
        );
        assert_eq!(self.writer_reports_drift(), self.case.repair_leaves_drift);
    }

    /// `kubectl diff --server-side` reads the workload twice, and takes a status that the controller has written in
    /// between for drift. So an answer counts only if nothing was written meanwhile.
    fn writer_reports_drift(&mut self) -> bool {
        eventually("a comparison with no write meanwhile", || {
            let before = self.workload.get();
            let reports_drift = self.writer.reports_drift(&self.workload);
            (self.workload.get() == before).then_some(reports_drift)
        })
    }

    fn follow(&mut self, hint: &Hint) {
        let restart_before = self.writer.restart();
        (self.case.fix)(&mut self.writer, hint);
        // Where the fix is another way to restart, following it means restarting that way.
        if self.writer.restart() != restart_before {
            self.writer.restart().run(&self.workload);
        }
        self.writer
            .deploy(&self.workload)
            .expect("the guard lets its own fix through");
    }

    fn deploy_during_the_next_restart(&mut self) {
        let marker = self.writer.restart().run(&self.workload);
        let violations = self.violations().len();

        self.writer.add_replica();
        self.writer.deploy(&self.workload).unwrap();

        assert_eq!(self.workload.get()["spec"]["replicas"], 2);
        assert_eq!(self.marker(), marker);
        assert!(!self.writer_reports_drift());
        assert_eq!(self.violations().len(), violations, "it needed no repair");
    }

    fn assert_all_is_well(&mut self) {
        assert!(self.workload.settle().is_disjoint(&self.old_pods));
    }

    fn marker(&self) -> Value {
        self.writer.restart().marker(&self.workload)
    }

    fn first_violation(&self) -> Option<Value> {
        self.violations().into_iter().next()
    }

    fn violations(&self) -> Vec<Value> {
        let mut findings = self.guard.process.json_lines();
        findings.retain(|finding| {
            finding["workload"]["namespace"] == self.mode
                && finding["workload"]["name"] == self.case.name
                && finding["effect"] != "superseded"
        });
        findings
    }
}

/// The outcome of a program that is run from a shell.
pub fn run_writer(workload: &Workload, command: &str) -> Result<(), String> {
    let ran = workload.cluster.sh(command);
    match ran.code {
        Some(0) => Ok(()),
        _ => Err(ran.text()),
    }
}
