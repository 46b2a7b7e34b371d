//! The model's Secret, programs and pods. Times are seconds.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::workload::markers::Markers;
use crate::workload::{Object, Summary};

pub const KEYS: [&str; 3] = ["host", "user", "password"];
/// When the liveness probe below ends a container at the latest.
const PROBED_FOR: i64 = 18;
const BACK_OFF: i64 = 2;

pub fn time(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

pub fn summarize(object: &Value) -> Arc<Summary> {
    let json = object.to_string();
    let object = Object::parse(&json).unwrap();
    let kind = Summary::kind_of(&object).unwrap();
    Arc::new(Summary::read(kind, &object, &Markers::default()).unwrap())
}

#[derive(Debug, Clone, Copy)]
pub enum Failing {
    ExitsAfter(i64),
    /// It has only a liveness probe.
    Hangs,
    /// It has a readiness probe.
    StaysUnready,
}

#[derive(Debug, Clone)]
pub struct Program {
    /// With none, it has the whole Secret in its environment.
    pub holds: Vec<&'static str>,
    /// A bad value of any other key does it no harm.
    pub uses: Vec<&'static str>,
    pub failing: Failing,
    pub seconds_to_start: i64,
}

impl Program {
    pub fn pod_spec(&self) -> Value {
        let variable =
            |key| json!({"name": key, "valueFrom": {"secretKeyRef": {"name": "db", "key": key}}});
        let mut container =
            json!({"name": "app", "env": Vec::from_iter(self.holds.iter().map(variable))});
        if self.holds.is_empty() {
            container["envFrom"] = json!([{"secretRef": {"name": "db"}}]);
        }
        match self.failing {
            Failing::Hangs => container["livenessProbe"] = json!({"periodSeconds": 5}),
            Failing::StaysUnready => container["readinessProbe"] = json!({}),
            Failing::ExitsAfter(_) => {}
        }
        json!({"containers": [container], "terminationGracePeriodSeconds": 2, "nodeName": "node"})
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct ModelPod {
    pub name: String,
    pub uid: String,
    pub revision: usize,
    pub created: i64,
    /// A restart has made it, and no scaling.
    pub is_a_replacement: bool,
    pub gone_at: Option<i64>,
    pub has_had_a_bad_value: bool,
    pub is_ready: bool,
    started: Option<i64>,
    ends_at: Option<i64>,
    last_run: Option<(i64, i64)>,
    restarts: u32,
}

impl ModelPod {
    pub fn new(name: String, revision: usize, created: i64) -> Self {
        Self {
            uid: format!("{name}-{created}"),
            name,
            revision,
            created,
            ..Self::default()
        }
    }

    /// Plays its kubelet for one second.
    pub fn advance(&mut self, program: &Program, bad_keys: &[&str], now: i64) {
        if let (Some(started), true) = (self.started, self.ends_at == Some(now)) {
            (self.last_run, self.started, self.is_ready) = (Some((started, now)), None, false);
        }
        let due = match self.last_run {
            Some((_, ended)) => ended + BACK_OFF,
            None => self.created + program.seconds_to_start,
        };
        if self.started.is_some() || self.gone_at.is_some() || now < due {
            return;
        }
        self.restarts += u32::from(self.last_run.is_some());
        (self.started, self.ends_at, self.is_ready) = (Some(now), None, true);
        if program.uses.iter().any(|key| bad_keys.contains(key)) {
            self.has_had_a_bad_value = true;
            match program.failing {
                Failing::ExitsAfter(seconds) => self.ends_at = Some(now + seconds),
                Failing::Hangs => self.ends_at = Some(now + PROBED_FOR),
                Failing::StaysUnready => self.is_ready = false,
            }
        }
    }

    pub fn status(&self) -> Value {
        let mut container =
            json!({"name": "app", "restartCount": self.restarts, "state": {"waiting": {}}});
        if let Some(started) = self.started {
            container["state"] = json!({"running": {"startedAt": time(started)}});
        }
        if let Some((started, ended)) = self.last_run {
            let run = json!({"startedAt": time(started), "finishedAt": time(ended), "exitCode": 1});
            container["lastState"] = json!({ "terminated": run });
        }
        let ready =
            json!({"type": "Ready", "status": if self.is_ready { "True" } else { "False" }});
        json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]})
    }
}
