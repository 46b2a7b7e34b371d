//! The real binary, as a command and as a running webhook.

use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Client, Cluster, Process, ROOT, eventually};

/// The binary that Cargo has built, unless the variable `TESTED_BINARY` names another.
pub fn binary() -> PathBuf {
    if let Some(path) = std::env::var_os("TESTED_BINARY") {
        let path = std::fs::canonicalize(path).expect("TESTED_BINARY names a file");
        // A shell finds it by this name.
        assert!(path.ends_with("rollout-guard"), "{path:?} has another name");
        return path;
    }
    // Cargo tells tests and benchmarks where the binary is. An example lies in a folder beside it.
    if let Some(path) = option_env!("CARGO_BIN_EXE_rollout-guard") {
        return path.into();
    }
    let example = std::env::current_exe().unwrap();
    example.parent().unwrap().with_file_name("rollout-guard")
}

/// `rollout-guard` with these arguments, and none of the caller's settings or clusters.
pub fn rollout_guard(arguments: &str) -> Command {
    let mut command = Command::new(binary());
    command
        .args(shlex::split(arguments).unwrap())
        .env_clear()
        .env("KUBECONFIG", "/nonexistent/kubeconfig");
    command
}

/// A command line as a user would type it in this home folder, with `rollout-guard` on PATH.
pub fn shell(home: &Path, kubeconfig: &Path, line: &str) -> Command {
    let path = format!(
        "{}:{}",
        binary().parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = Command::new("bash");
    command
        .args(["-o", "pipefail", "-c", line])
        .current_dir(home)
        .env_clear();
    command
        .env("PATH", path)
        .env("HOME", home)
        .env("KUBECONFIG", kubeconfig);
    command
}

pub fn case_path(name: &str) -> String {
    format!("{ROOT}/tests/cases/{name}.json")
}

pub fn case(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(case_path(name)).unwrap()).unwrap()
}

pub struct Guard {
    pub process: Process,
    pub port: u16,
    pub admin: Client,
    /// Its working folder, with `certs` in it.
    pub dir: TempDir,
}

impl Guard {
    pub fn start(arguments: &str) -> Self {
        Self::start_with(rollout_guard(&format!("serve {arguments}")), |_| ())
    }

    /// Starts a `serve` command on free ports, and waits until it is ready.
    pub fn start_with(command: Command, redirect: impl FnOnce(&mut Command)) -> Self {
        let guard = Self::launch(command, redirect);
        guard.wait_until_ready();
        guard
    }

    pub fn launch(mut command: Command, redirect: impl FnOnce(&mut Command)) -> Self {
        let dir = TempDir::new().unwrap();
        command
            .current_dir(&dir)
            .env("ROLLOUT_GUARD_LISTEN", "127.0.0.1:0")
            .env("ROLLOUT_GUARD_ADMIN_LISTEN", "127.0.0.1:0");
        let mut process = Process::start_with(&mut command, redirect);
        let [port, admin] = ["https://127.0.0.1:", "http://127.0.0.1:"].map(|scheme| {
            eventually("the guard to listen", || {
                assert!(
                    process.is_running(),
                    "the guard ended: {}",
                    process.stderr()
                );
                process
                    .stderr()
                    .split_once(scheme)?
                    .1
                    .split_once(char::is_whitespace)?
                    .0
                    .parse::<u16>()
                    .ok()
            })
        });
        Self {
            process,
            port,
            admin: Client::new(&format!("http://127.0.0.1:{admin}"), b""),
            dir,
        }
    }

    pub fn wait_until_ready(&self) {
        super::until("the guard to be ready", || self.is_ready());
    }

    pub fn is_ready(&self) -> bool {
        self.admin
            .try_send("GET", "/readyz", b"")
            .is_ok_and(|reply| reply.code == 200)
    }

    pub fn writing_events_to(kubeconfig: &Path, arguments: &str) -> Self {
        Self::start(&format!(
            "--kubeconfig {} {arguments}",
            kubeconfig.display()
        ))
    }

    pub fn ca(&self) -> Vec<u8> {
        std::fs::read(self.dir.path().join("certs/ca.crt")).unwrap()
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub fn client(&self) -> Client {
        Client::new(&self.url(), &self.ca())
    }

    /// The sum of the samples whose series starts with this.
    pub fn metric(&self, name: &str) -> f64 {
        let (page, series) = (
            self.admin.fetch("/metrics").text,
            format!("rollout_guard_{name}"),
        );
        let samples = page.lines().filter(|line| line.starts_with(&series));
        samples
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// Has the API server send every update in namespaces labelled with a mode, unfiltered and failing closed.
    pub fn register(&self, cluster: &Cluster) {
        for (stage, kind) in [("validate", "validating"), ("mutate", "mutating")] {
            let webhooks = ["audit", "warn", "enforce", "repair"].map(|mode| {
                json!({
                    "name": format!("{mode}.{stage}.rollout-guard.dev"),
                    "clientConfig": {"url": format!("{}/{stage}/{mode}", self.url()), "caBundle": BASE64_STANDARD.encode(self.ca())},
                    "namespaceSelector": {"matchLabels": {"rollout-guard.dev/mode": mode}},
                    "rules": [{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"],
                               "resources": ["deployments", "daemonsets", "statefulsets", "replicasets", "widgets", "rollouts"]}],
                    "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun", "failurePolicy": "Fail",
                })
            });
            let path = format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations");
            cluster
                .api
                .send(
                    "POST",
                    &path,
                    &json!({"metadata": {"name": "unfiltered"}, "webhooks": webhooks}),
                )
                .ok();
        }
        cluster.await_probe("repair", &["/mutate in repair", "/validate in repair"]);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The guard's log:\n{}", self.process.stderr());
        }
    }
}
