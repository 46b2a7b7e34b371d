//! A cluster of two nodes from `scripts/real-cluster`, with the namespace `shop`.

use std::fs::File;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Command;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Client, Process, ROOT, Ran, binary, run, shell, until};

pub const API_PORT: u16 = 443;

pub struct RealCluster {
    pub api: Client,
    state: StateFolder,
}

/// It stops the cluster, also one that has only half started.
struct StateFolder(TempDir);

impl StateFolder {
    fn script(&self, verb: &str) -> Command {
        let mut command = Command::new(format!("{ROOT}/scripts/real-cluster"));
        command.arg(verb).arg(self.0.path());
        command
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

impl Drop for StateFolder {
    fn drop(&mut self) {
        let status = self.script("down").status();
        assert!(std::thread::panicking() || status.unwrap().success());
    }
}

impl RealCluster {
    /// The calling thread moves onto the cluster's own network, and with it whatever it starts from then on.
    pub fn start() -> Self {
        let parent = std::env::var_os("REAL_CLUSTERS").expect("scripts/pod-tests runs these tests");
        let state = StateFolder(
            tempfile::Builder::new()
                .prefix("c")
                .tempdir_in(parent)
                .unwrap(),
        );
        let started = state.script("up").status().unwrap();
        assert!(started.success(), "{}", state.read("up.log"));

        let network = File::open(format!("/proc/{}/ns/net", state.read("pid").trim())).unwrap();
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
        let kubeconfig: Value = serde_saphyr::from_str(&state.read("kubeconfig")).unwrap();
        let server = kubeconfig["clusters"][0]["cluster"]["server"]
            .as_str()
            .unwrap();
        let token = kubeconfig["users"][0]["user"]["token"].as_str().unwrap();
        let ca = state.read("certs/apiserver.crt");
        let api = Client::new(server, ca.as_bytes()).acting_as(token, "harness");

        let cluster = Self { api, state };
        cluster.sh("kubectl create namespace shop").ok();
        let account = "/api/v1/namespaces/shop/serviceaccounts/default";
        until("an account for pods", || {
            cluster.api.fetch(account).code == 200
        });
        cluster
    }

    /// Gives every node the image `lab/rollout-guard:TAG`: that in the archive `TESTED_IMAGE`, or one of the binary.
    pub fn add_guard_image(&self, tag: &str) {
        let name = format!("docker.io/lab/rollout-guard:{tag}");
        let (verb, file) = match std::env::var_os("TESTED_IMAGE") {
            Some(archive) => ("load", PathBuf::from(archive)),
            None => ("image", binary()),
        };
        run(self.state.script(verb).arg(name).arg(file), "").ok();
    }

    /// Ends the pod's first container with SIGKILL. The kubelet then starts it again.
    pub fn kill_container_of(&self, pod: &Value) {
        let id = pod["status"]["containerStatuses"][0]["containerID"]
            .as_str()
            .unwrap();
        let node = pod["spec"]["nodeName"].as_str().unwrap();
        let mut ctr = Command::new("ctr");
        ctr.arg("--address")
            .arg(self.state.0.path().join(node).join("containerd.sock"));
        ctr.args(["--namespace", "k8s.io", "tasks", "kill", "--signal", "KILL"]);
        run(ctr.arg(id.trim_start_matches("containerd://")), "").ok();
    }

    pub fn shell(&self, line: &str) -> Command {
        let home = self.state.0.path();
        shell(home, &home.join("kubeconfig"), line)
    }

    pub fn sh(&self, line: &str) -> Ran {
        run(&mut self.shell(line), "")
    }

    /// Starts one command, and does not wait for it.
    pub fn spawn(&self, line: &str) -> Process {
        Process::start(&mut self.shell(&format!("exec {line}")))
    }

    pub fn apply(&self, object: &Value) {
        run(&mut self.shell("kubectl apply -f -"), object.to_string()).ok();
    }

    /// The flag that makes a command reach the API server through this port on loopback.
    pub fn through(&self, port: u16) -> String {
        let mut config: Value = serde_saphyr::from_str(&self.state.read("kubeconfig")).unwrap();
        let server =
            json!({"server": format!("https://127.0.0.1:{port}"), "tls-server-name": "kubernetes"});
        json_patch::merge(&mut config["clusters"][0]["cluster"], &server);
        let path = self.state.0.path().join(format!("kubeconfig-{port}"));
        std::fs::write(&path, config.to_string()).unwrap();
        format!("--kubeconfig {}", path.display())
    }
}
