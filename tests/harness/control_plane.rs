//! etcd, kube-apiserver and kube-controller-manager from PATH, on loopback.

use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::nodes::Nodes;
use super::{Client, Process, Ran, eventually, free_port, run, shell, until};

const CONTROLLERS: &str =
    "deployment,replicaset,daemonset,statefulset,serviceaccount,garbagecollector";

pub struct Cluster {
    /// An administrator, whose field manager is `harness`.
    pub api: Client,
    pub port: u16,
    pub kubeconfig: PathBuf,
    pub etcd_url: String,
    // Dropped in this order.
    nodes: Option<Nodes>,
    controllers: Option<Process>,
    pub api_server: Process,
    etcd: Process,
    pub dir: TempDir,
    api_server_flags: String,
    admin_token: String,
}

fn start(program: &str, dir: &TempDir, flags: &str) -> Process {
    Process::start(
        Command::new(program)
            .current_dir(dir)
            .args(flags.split_whitespace()),
    )
}

/// Waits until the API server is ready, and gives the administrator's client.
fn await_api_server(api_server: &mut Process, dir: &TempDir, port: u16, token: &str) -> Client {
    eventually("the API server", || {
        assert!(
            api_server.is_running(),
            "kube-apiserver ended:\n{}",
            api_server.stderr()
        );
        let ca = std::fs::read(dir.path().join("certs/apiserver.crt")).ok()?;
        let api =
            Client::new(&format!("https://127.0.0.1:{port}"), &ca).acting_as(token, "harness");
        let answers = |path| {
            api.try_send("GET", path, b"")
                .is_ok_and(|reply| reply.code == 200)
        };
        (answers("/readyz") && answers("/api/v1/namespaces/default")).then_some(api)
    })
}

impl Cluster {
    /// With the real controllers, and three nodes that the harness plays.
    pub fn start() -> Self {
        Self::with_controllers(CONTROLLERS)
    }

    /// The same, and with the controller that keeps the status of PodDisruptionBudgets.
    pub fn with_budgets() -> Self {
        Self::with_controllers(&format!("{CONTROLLERS},disruption"))
    }

    fn with_controllers(controllers: &str) -> Self {
        let mut cluster = Self::without_controllers("");
        let flags = format!(
            "--kubeconfig {} --secure-port 0 --leader-elect=false --controllers {controllers} --kube-api-qps 200 \
             --kube-api-burst 200",
            cluster.kubeconfig.display()
        );
        cluster.controllers = Some(start("kube-controller-manager", &cluster.dir, &flags));
        cluster.nodes = Some(Nodes::play(cluster.api.clone()));
        cluster
    }

    /// With no controllers. The API server writes what this rule picks to `audit.log`.
    pub fn with_audit_log(rule: Value) -> Self {
        let policy = tempfile::NamedTempFile::new().unwrap();
        let content = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]});
        std::fs::write(&policy, content.to_string()).unwrap();
        Self::without_controllers(&format!(
            "--audit-log-path audit.log --audit-policy-file {}",
            policy.path().display()
        ))
    }

    /// `extra` are more flags for the API server.
    pub fn without_controllers(extra: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let [etcd_port, peer_port, port] = [(); 3].map(|()| free_port());
        let token = format!("{:032x}", fastrand::u128(..));
        std::fs::write(
            dir.path().join("tokens.csv"),
            format!("{token},admin,1,system:masters\n"),
        )
        .unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        std::fs::write(dir.path().join("sa.key"), key.serialize_pem()).unwrap();
        std::fs::write(dir.path().join("sa.pub"), key.public_key_pem()).unwrap();

        let etcd_url = format!("http://127.0.0.1:{etcd_port}");
        let flags = format!(
            "--data-dir etcd --unsafe-no-fsync --listen-client-urls {etcd_url} --advertise-client-urls {etcd_url} \
             --listen-peer-urls http://127.0.0.1:{peer_port}"
        );
        let etcd = start("etcd", &dir, &flags);
        let flags = format!(
            "--etcd-servers {etcd_url} --cert-dir certs --bind-address 127.0.0.1 --secure-port {port} \
             --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file tokens.csv \
             --authorization-mode RBAC --service-cluster-ip-range 127.77.0.0/16 \
             --service-account-issuer https://kubernetes.default.svc --service-account-key-file sa.pub \
             --service-account-signing-key-file sa.key \
             --disable-admission-plugins TaintNodesByCondition,ServiceAccount {extra}"
        );
        let mut api_server = start("kube-apiserver", &dir, &flags);
        let api = await_api_server(&mut api_server, &dir, port, &token);
        let kubeconfig = PathBuf::new();
        let mut cluster = Self {
            api,
            port,
            kubeconfig,
            etcd_url,
            nodes: None,
            controllers: None,
            api_server,
            etcd,
            dir,
            api_server_flags: flags,
            admin_token: token.clone(),
        };
        cluster.kubeconfig = cluster.kubeconfig_for(json!({ "token": token }));
        cluster
    }

    /// Kills the API server, starts it again on the same port and data, and waits until it is ready.
    ///
    /// Until it has loaded its RBAC rules it answers 403 to everyone but the administrator.
    pub fn restart_api_server(&mut self) {
        self.api_server.signal(Signal::KILL);
        self.api_server.finish();
        self.api_server = start("kube-apiserver", &self.dir, &self.api_server_flags);
        await_api_server(
            &mut self.api_server,
            &self.dir,
            self.port,
            &self.admin_token,
        );
        // The thread that plays the nodes has ended with its connection.
        if self.nodes.take().is_some() {
            self.nodes = Some(Nodes::play(self.api.clone()));
        }
    }

    pub fn ca(&self) -> Vec<u8> {
        std::fs::read(self.dir.path().join("certs/apiserver.crt")).unwrap()
    }

    pub fn controllers(&self) -> &Process {
        self.controllers
            .as_ref()
            .expect("this cluster has no controllers")
    }

    pub fn nodes(&self) -> &Nodes {
        self.nodes.as_ref().expect("this cluster has no nodes")
    }

    /// Writes a file that lives as long as the cluster.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| std::fs::write(&path, content))
            .unwrap();
        path
    }

    pub fn kubeconfig_for(&self, user: Value) -> PathBuf {
        self.kubeconfig_at(self.port, user)
    }

    pub fn kubeconfig_at(&self, port: u16, user: Value) -> PathBuf {
        let server = format!("https://127.0.0.1:{port}");
        let ca = self.dir.path().join("certs/apiserver.crt");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "local",
            "clusters": [{"name": "local", "cluster": {"server": server, "certificate-authority": ca}}],
            "contexts": [
                {"name": "local", "context": {"cluster": "local", "user": "local"}},
                {"name": "shop", "context": {"cluster": "local", "user": "local", "namespace": "shop"}},
            ],
            "users": [{"name": "local", "user": user}],
        });
        self.file(
            &format!("kubeconfig-{}", fastrand::u32(..)),
            config.to_string(),
        )
    }

    /// The administrator's kubeconfig, by way of another port.
    pub fn kubeconfig_through(&self, port: u16) -> PathBuf {
        self.kubeconfig_at(port, json!({"token": self.admin_token}))
    }

    /// Creates the service account if need be.
    pub fn token(&self, namespace: &str, account: &str) -> String {
        let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        self.api
            .send("POST", &accounts, &json!({"metadata": {"name": account}}));
        let reply = self
            .api
            .send(
                "POST",
                &format!("{accounts}/{account}/token"),
                &json!({"spec": {}}),
            )
            .ok();
        reply["status"]["token"].as_str().unwrap().to_owned()
    }

    /// The token of a service account in `default`, once it has the rights of this RBAC rule everywhere.
    pub fn account_that_may(&self, account: &str, verbs: &str, resources: &str) -> String {
        self.sh(&format!(
            "kubectl create clusterrole {account} --verb={verbs} --resource={resources}"
        ))
        .ok();
        self.sh(&format!(
            "kubectl create clusterrolebinding {account} --clusterrole={account} --serviceaccount=default:{account}"
        ))
        .ok();
        let [verb, resource] = [verbs, resources].map(|list| list.split(',').next().unwrap());
        let can_i = format!(
            "kubectl auth can-i {verb} {resource} --as=system:serviceaccount:default:{account}"
        );
        until("RBAC to take effect", || self.sh(&can_i).code == Some(0));
        self.token("default", account)
    }

    /// Creates a namespace, labelled with a mode unless that is empty.
    pub fn namespace(&self, name: &str, mode: &str) {
        let labels = if mode.is_empty() {
            json!({})
        } else {
            json!({"rollout-guard.dev/mode": mode})
        };
        self.api
            .send(
                "POST",
                "/api/v1/namespaces",
                &json!({"metadata": {"name": name, "labels": labels}}),
            )
            .ok();
    }

    /// Defines a custom resource that keeps whatever it is given.
    pub fn define(&self, group: &str, version: &str, kind: &str) {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let definition = json!({
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
            },
        });
        self.api.send(
            "POST",
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            &definition,
        );
        until("a custom resource", || {
            self.api
                .fetch(&format!("/apis/{group}/{version}/{plural}"))
                .code
                == 200
        });
    }

    /// A shell command as the administrator would type it, with `rollout-guard` on PATH.
    pub fn shell(&self, line: &str) -> Command {
        shell(self.dir.path(), &self.kubeconfig, line)
    }

    pub fn sh(&self, line: &str) -> Ran {
        run(&mut self.shell(line), "")
    }

    /// Starts one command, and does not wait for it.
    pub fn spawn(&self, line: &str) -> Process {
        Process::start(&mut self.shell(&format!("exec {line}")))
    }
}
