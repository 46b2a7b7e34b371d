//! The chart, installed by helm, with its replicas as local processes behind a stand-in for its Service.

use std::process::Command;

use serde_json::{Value, json};

use super::{Cluster, Guard, Monitor, Proxy, ROOT, Ran, rollout_guard, run};

pub const NAMESPACE: &str = "rollout-guard";

pub fn helm_template(arguments: &str) -> Ran {
    let arguments = format!("template rollout-guard deploy/chart -n {NAMESPACE} {arguments}");
    run(
        Command::new("helm")
            .current_dir(ROOT)
            .args(shlex::split(&arguments).unwrap()),
        "",
    )
}

pub struct Install<'a> {
    cluster: &'a Cluster,
    pub replicas: Vec<Guard>,
    pub service: Proxy,
}

impl<'a> Install<'a> {
    /// Installs a profile, with more arguments for helm, and starts two replicas at once.
    pub fn start(cluster: &'a Cluster, profile: &str, arguments: &str) -> Self {
        Self::start_chart(cluster, "deploy/chart", &with_profile(profile, arguments))
    }

    /// The same for the chart in this folder of the repository, with no profile.
    pub fn start_chart(cluster: &'a Cluster, chart: &str, arguments: &str) -> Self {
        let mut install = Self::without_replicas(cluster, chart, arguments);
        install.start_replicas();
        install
    }

    pub fn without_replicas(cluster: &'a Cluster, chart: &str, arguments: &str) -> Self {
        let install = Self {
            cluster,
            replicas: Vec::new(),
            service: Proxy::start(&[]),
        };
        install.upgrade_to(chart, arguments);
        install
    }

    pub fn upgrade(&self, profile: &str, arguments: &str) {
        self.upgrade_to("deploy/chart", &with_profile(profile, arguments));
    }

    pub fn upgrade_to(&self, chart: &str, arguments: &str) {
        let service = format!("/api/v1/namespaces/{NAMESPACE}/services/rollout-guard");
        // helm would meet the change below as a conflict.
        self.cluster.api.send("DELETE", &service, &json!({}));
        let helm = format!(
            "helm upgrade --install rollout-guard {ROOT}/{chart} -n {NAMESPACE} --create-namespace \
             --set service.port={} {arguments}",
            self.service.port
        );
        self.cluster.sh(&helm).ok();
        let to_this_machine =
            json!({"spec": {"type": "ExternalName", "externalName": "localhost"}});
        self.cluster
            .api
            .send("PATCH", &service, &to_this_machine)
            .ok();
    }

    pub fn start_replicas(&mut self) {
        let commands = [self.replica_command(), self.replica_command()];
        self.replicas = std::thread::scope(|scope| {
            commands
                .map(|command| scope.spawn(|| Guard::start_with(command, |_| ())))
                .map(|start| start.join().unwrap())
                .into()
        });
        self.route_to_ready_replicas();
    }

    pub fn route_to_ready_replicas(&self) {
        let ready = self.replicas.iter().filter(|replica| replica.is_ready());
        self.service
            .route_to(&ready.map(|replica| replica.port).collect::<Vec<_>>());
    }

    pub fn replica_command(&self) -> Command {
        self.command_of_deployment("rollout-guard", self.cluster.port)
    }

    pub fn start_monitor(&self) -> Monitor {
        Monitor::start(self.command_of_deployment("rollout-guard-monitor", self.cluster.port))
    }

    /// It reaches the API server through the proxy, if there is one.
    pub fn start_restarter(&self, proxy: Option<&Proxy>) -> Monitor {
        let port = proxy.map_or(self.cluster.port, |it| it.port);
        Monitor::start(self.command_of_deployment("rollout-guard-restarter", port))
    }

    /// Whether one of the chart's accounts has a right, such as `list pods -A`.
    pub fn may(&self, account: &str, right: &str) -> bool {
        let user = format!("system:serviceaccount:{NAMESPACE}:{account}");
        let asked = self
            .cluster
            .sh(&format!("kubectl auth can-i {right} --as={user}"));
        asked.code == Some(0)
    }

    /// One line for each of the chart's roles.
    pub fn rules(&self) -> String {
        let roles = "kubectl get clusterroles,roles -A -o jsonpath='{range .items[*]}{.metadata.name} {.rules}{\"\\n\"}{end}'";
        self.cluster
            .sh(&format!("{roles} | grep ^rollout-guard"))
            .ok()
            .stdout
    }

    fn command_of_deployment(&self, name: &str, api_port: u16) -> Command {
        let deployment = self.cluster.workload(NAMESPACE, "Deployment", name).get();
        self.command_of(&deployment["spec"]["template"]["spec"], api_port)
    }

    /// Runs the pod of one of the chart's CronJobs to its end.
    pub fn run_job(&self, cron_job: &str) -> Ran {
        let path = format!("/apis/batch/v1/namespaces/{NAMESPACE}/cronjobs/{cron_job}");
        let job = &self.cluster.api.get(&path)["spec"]["jobTemplate"];
        run(
            &mut self.command_of(&job["spec"]["template"]["spec"], self.cluster.port),
            "",
        )
    }

    /// What the kubelet would run for a pod: its arguments, its volumes as folders, and its ServiceAccount's token.
    fn command_of(&self, pod: &Value, api_port: u16) -> Command {
        let container = &pod["containers"][0];
        let replica = format!("replica-{:08x}", fastrand::u32(..));
        let mut command = rollout_guard("");
        let ports = ["--listen", "--admin-listen"];
        for argument in list(&container["args"])
            .map(text)
            .filter(|it| !ports.iter().any(|flag| it.starts_with(flag)))
        {
            command.arg(argument.replace(
                "=/",
                &format!("={}/{replica}/", self.cluster.dir.path().display()),
            ));
        }
        for mount in list(&container["volumeMounts"]) {
            let volume = list(&pod["volumes"])
                .find(|volume| volume["name"] == mount["name"])
                .unwrap();
            for (name, content) in self.files_of(volume) {
                self.cluster.file(
                    &format!("{replica}{}/{name}", text(&mount["mountPath"])),
                    content,
                );
            }
        }
        let token = self
            .cluster
            .token(NAMESPACE, text(&pod["serviceAccountName"]));
        command
            .arg("--kubeconfig")
            .arg(
                self.cluster
                    .kubeconfig_at(api_port, json!({ "token": token })),
            )
            .env("HOSTNAME", replica);
        command
    }

    fn files_of(&self, volume: &Value) -> Vec<(String, Vec<u8>)> {
        let read = |kind, name| {
            self.cluster.api.get(&format!(
                "/api/v1/namespaces/{NAMESPACE}/{kind}/{}",
                text(name)
            ))["data"]
                .take()
        };
        if let Some(name) = volume.pointer("/configMap/name") {
            let data: std::collections::BTreeMap<String, String> =
                serde_json::from_value(read("configmaps", name)).unwrap();
            return data
                .into_iter()
                .map(|(name, content)| (name, content.into()))
                .collect();
        }
        let data = read("secrets", &volume["secret"]["secretName"]);
        let data: std::collections::BTreeMap<String, k8s_openapi::ByteString> =
            serde_json::from_value(data).unwrap();
        data.into_iter()
            .map(|(name, content)| (name, content.0))
            .collect()
    }

    /// A metric's sum over the replicas.
    pub fn metric(&self, name: &str) -> f64 {
        self.replicas
            .iter()
            .map(|replica| replica.metric(name))
            .sum()
    }
}

fn with_profile(profile: &str, arguments: &str) -> String {
    format!("-f {ROOT}/deploy/profiles/{profile}.yaml {arguments}")
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
