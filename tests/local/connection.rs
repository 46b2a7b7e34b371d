//! Kubeconfigs with something wrong in them. Nothing listens on the ports that they name.

use serde_json::{Value, json};

use crate::harness::{Ran, free_port, rollout_guard, run};
use crate::run_with;

const TOKEN: &str = "t0p-s3cret";

fn scan(cluster: Value, user: Value, files: &[(&str, &[u8])]) -> Ran {
    let mut settings = json!({"server": format!("https://127.0.0.1:{}", free_port()), "insecure-skip-tls-verify": true});
    json_patch::merge(&mut settings, &cluster);
    let config = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": settings}], "users": [{"name": "c", "user": user}],
    });
    let config = config.to_string();
    let ran = run_with(
        &[files, &[("config", config.as_bytes())]].concat(),
        "scan --kubeconfig ./config",
    );
    assert!(!ran.text().contains(TOKEN), "{}", ran.text());
    ran
}

#[test]
fn an_error_never_repeats_what_a_credential_plugin_printed() {
    let credential = |expiry| json!({"status": {"token": TOKEN, "expirationTimestamp": expiry}});
    let expired = credential("2020-03-02T09:00:00Z");
    for script in [
        format!("echo Welcome: {TOKEN}: here"),
        format!("echo {TOKEN}; exit 3"),
        format!("echo '{}'", credential(TOKEN)),
        // It works until the client is made, and fails when the token is renewed.
        format!(
            "echo >>runs; {{ read a; read b; read c; read d; }} <runs && echo {TOKEN} || echo '{expired}'"
        ),
    ] {
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script]});
        scan(json!({}), json!({ "exec": exec }), &[]).fails_with(&["the credential plugin"]);
    }
}

#[test]
fn an_error_names_the_token_file() {
    let user = || json!({"tokenFile": "my-token"});
    scan(json!({}), user(), &[]).fails_with(&["tokenFile", "my-token"]);
    let two_lines = format!("{TOKEN}\n{TOKEN}\n");
    scan(json!({}), user(), &[("my-token", two_lines.as_bytes())])
        .fails_with(&["tokenFile", "my-token"]);
    scan(json!({}), json!({ "token": two_lines }), &[]).fails_with(&["token"]);
}

#[test]
fn an_error_names_the_proxy_without_its_password() {
    let proxy = format!("127.0.0.1:{}", free_port());
    for scheme in ["http", "ftp"] {
        let cluster = json!({"proxy-url": format!("{scheme}://user:{TOKEN}@{proxy}")});
        scan(cluster, json!({}), &[]).fails_with(&[&format!("the proxy {scheme}://{proxy}")]);
    }
}

#[test]
fn a_server_with_no_scheme_gets_the_one_that_kubectl_gives_it() {
    let server = format!("127.0.0.1:{}", free_port());
    scan(json!({ "server": server }), json!({}), &[])
        .fails_with(&[&format!("the cluster at http://{server}")]);
    scan(json!({"server": "/api"}), json!({}), &[]).fails_with(&["its server"]);
}

#[test]
fn a_broken_kubeconfig_in_the_home_folder_is_named() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join(".kube")).unwrap();
    std::fs::write(home.path().join(".kube/config"), "current-context: gone").unwrap();
    let mut command = rollout_guard("scan");
    command.env_remove("KUBECONFIG").env("HOME", home.path());
    run(&mut command, "").fails_with(&[".kube/config", "gone"]);
}
