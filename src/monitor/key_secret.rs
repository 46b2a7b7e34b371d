//! The Secret that holds the key of the fingerprints.

use anyhow::{Context, Result};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use crate::cluster::Cluster;
use crate::workload::api_kind::SECRET;
use crate::workload::sources::FingerprintKey;

const ENTRY: &str = "key";

#[derive(Clone)]
pub struct KeySecret {
    pub namespace: String,
    pub name: String,
}

impl KeySecret {
    /// Makes the Secret if there is none.
    pub async fn load(&self, cluster: &Cluster) -> Result<FingerprintKey> {
        let Self { namespace, name } = self;
        let secret: Secret = match cluster.get(SECRET, Some(namespace), name).await {
            Err(error) if error.is_not_found() => return self.create(cluster).await,
            found => found?,
        };
        let entry = secret.data.and_then(|mut data| data.remove(ENTRY));
        let bytes = entry.and_then(|entry| entry.0.try_into().ok());
        let bytes = bytes.context("it holds no key: delete it, and the monitor makes a new one")?;
        Ok(FingerprintKey::new(&bytes))
    }

    async fn create(&self, cluster: &Cluster) -> Result<FingerprintKey> {
        let mut bytes = [0; FingerprintKey::BYTES];
        aws_lc_rs::rand::fill(&mut bytes)?;
        let secret = json!({
            "metadata": {"name": self.name, "labels": {"app.kubernetes.io/name": "rollout-guard-monitor"}},
            "data": {ENTRY: ByteString(bytes.to_vec())},
        });
        cluster.create(SECRET, &self.namespace, &secret).await?;
        tracing::info!("made a new key, so the records start from the estimate");
        Ok(FingerprintKey::new(&bytes))
    }
}
