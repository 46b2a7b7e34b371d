//! Reads and writes one namespace's Rotations. A write names the version that it replaces, so of two restarters only
//! one gets to act on a state.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::cluster::{Cluster, Error};
use crate::history::rotation::{ROTATION, Rotation, RotationStatus};

/// By name: the versions that we have written, and that the watch has not brought yet.
pub type Unseen = BTreeMap<String, u64>;

pub(super) struct Store<'a> {
    pub cluster: &'a Cluster,
    pub namespace: &'a str,
    pub unseen: &'a mut Unseen,
}

fn version_of(rotation: &Rotation) -> u64 {
    let version = rotation.metadata.resource_version.parse();
    version.unwrap_or_default()
}

impl Store<'_> {
    /// Brings the watch's Rotations up to our own writes. Otherwise two could run at once.
    pub async fn catch_up(&mut self, watched: &mut Vec<Arc<Rotation>>) -> Result<(), Error> {
        for rotation in watched.iter() {
            let name = &rotation.metadata.name;
            if self.unseen.get(name) <= Some(&version_of(rotation)) {
                self.unseen.remove(name);
            }
        }
        for name in Vec::from_iter(self.unseen.keys().cloned()) {
            watched.retain(|it| it.metadata.name != name);
            match self.get(&name).await {
                Err(error) if error.is_not_found() => _ = self.unseen.remove(&name),
                found => {
                    let found = found?;
                    self.unseen.insert(name, version_of(&found));
                    watched.push(found.into());
                }
            }
        }
        Ok(())
    }

    pub async fn get(&self, name: &str) -> Result<Rotation, Error> {
        self.cluster.get(ROTATION, Some(self.namespace), name).await
    }

    pub async fn create(&mut self, object: &Value) -> Result<Rotation, Error> {
        let stored = self
            .cluster
            .create(ROTATION, self.namespace, object)
            .await?;
        self.note(&stored)
    }

    /// It writes nothing if nothing has changed. The Rotation moves on only once the status is stored.
    pub async fn save(
        &mut self,
        rotation: &mut Rotation,
        mut status: RotationStatus,
    ) -> Result<(), Error> {
        status.observed_generation = rotation.metadata.generation;
        if status == rotation.status {
            return Ok(());
        }
        let (name, object) = (&rotation.metadata.name, rotation.object_with(&status));
        // The write may take effect with no answer.
        self.unseen.insert(name.clone(), version_of(rotation) + 1);
        let stored = self
            .cluster
            .replace_status(ROTATION, self.namespace, name, &object);
        *rotation = self.note(&stored.await?)?;
        Ok(())
    }

    pub async fn delete(&mut self, name: &str) -> Result<(), Error> {
        self.cluster.delete(ROTATION, self.namespace, name).await
    }

    fn note(&mut self, stored: &str) -> Result<Rotation, Error> {
        let rotation: Rotation = serde_json::from_str(stored)?;
        self.unseen
            .insert(rotation.metadata.name.clone(), version_of(&rotation));
        Ok(rotation)
    }
}
