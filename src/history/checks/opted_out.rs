//! A workload's own exemption, so that none is forgotten.

use super::check::{Check, Observation, ScanContext};
use crate::workload::opt_out::OptOut;

pub static CHECK: Check = Check {
    on_workload: |scanned| {
        Some(describe(
            scanned.history.workload.opt_out.as_ref()?,
            scanned.scan,
        ))
    },
    on_other_workload: |workload, scan| Some(describe(workload.opt_out.as_ref()?, scan)),
    ..Check::named("opted-out")
};

fn describe(opt_out: &OptOut, scan: &ScanContext) -> Observation {
    let state = match (opt_out.flaw(scan.now, scan.allows_opt_outs), &opt_out.until) {
        (Some(because), _) => format!("It exempts nothing, because {because}."),
        (None, Some(until)) => format!("It holds until {until}."),
        (None, None) => "It never expires.".to_owned(),
    };
    Observation::info(format!(
        "It has an opt-out with the reason \"{}\". {state}",
        opt_out.reason
    ))
}
