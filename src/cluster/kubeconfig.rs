//! Finds and reads a kubeconfig as kubectl does.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

/// The file that was given, else those of `KUBECONFIG`, else the one in the home folder, else the pod's account.
pub async fn find(given: Option<&Path>, context: Option<String>) -> Result<Config> {
    let variable = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let mut paths: Vec<_> = match given {
        Some(path) => vec![path.to_owned()],
        None => std::env::split_paths(&variable)
            .filter(|path| path != "")
            .collect(),
    };
    // kubectl passes over a missing file in the list.
    if paths.iter().any(|path| path.exists()) {
        paths.retain(|path| path.exists());
    }
    if !paths.is_empty() {
        return read(&paths, context).await;
    }
    // A kubeconfig with a mistake, or a context that the user named, is never swapped for the pod's own cluster.
    let default = std::env::home_dir()
        .unwrap_or_default()
        .join(".kube/config");
    let is_absent = default
        .symlink_metadata()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound);
    if is_absent
        && context.is_none()
        && let Ok(config) = Config::incluster()
    {
        return Ok(config);
    }
    read(&[default], context).await
}

/// Of several files, the first to set something wins.
pub async fn read(paths: &[PathBuf], context: Option<String>) -> Result<Config> {
    let options = KubeConfigOptions {
        context,
        ..KubeConfigOptions::default()
    };
    let load = async {
        let merged = paths
            .iter()
            .try_fold(Kubeconfig::default(), |merged, path| {
                merged.merge(Kubeconfig::read_from(path)?)
            })?;
        Config::from_custom_kubeconfig(merged, &options).await
    };
    load.await.map_err(|error| {
        let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        // A parser's message goes on to quote the file, which holds credentials.
        let message = error.to_string();
        let cause = message.lines().next().unwrap_or_default();
        anyhow!("cannot use the kubeconfig {}: {cause}", names.join(", "))
    })
}
