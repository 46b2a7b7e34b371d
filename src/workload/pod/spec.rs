//! The fields of a pod's spec that say what it reads, where it may run and how it is probed.

use jiff::SignedDuration;
use k8s_openapi::api::core::v1::Toleration;
use serde::Deserialize;

use super::liveness::time_to_end;
use crate::workload::json::{Json, Text, or_empty};
use crate::workload::sources::{OldValue, ReadSpans, Source, SourceKind, SourceRead, Via};
use crate::workload::unreadable::Unreadable;

const SECRETS_STORE_DRIVER: &str = "secrets-store.csi.k8s.io";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct PodSpec<'a> {
    node_name: Option<Text<'a>>,
    restart_policy: Option<Text<'a>>,
    termination_grace_period_seconds: Option<Json<'a>>,
    pub host_network: Option<bool>,
    tolerations: Option<Json<'a>>,
    containers: Option<Vec<Container<'a>>>,
    init_containers: Option<Vec<Container<'a>>>,
    ephemeral_containers: Option<Vec<Container<'a>>>,
    volumes: Option<Vec<Volume<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Container<'a> {
    name: Option<Text<'a>>,
    restart_policy: Option<Text<'a>>,
    command: Option<Vec<Json<'a>>>,
    args: Option<Vec<Json<'a>>>,
    env: Option<Vec<Variable<'a>>>,
    env_from: Option<Vec<References<'a>>>,
    volume_mounts: Option<Vec<Mount<'a>>>,
    liveness_probe: Option<Json<'a>>,
    readiness_probe: Option<Json<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An ordinary container or a sidecar. It holds what it has read only while it runs.
    LongRunning,
    /// What it has read outlives it, in a shared volume.
    Init,
    /// Someone has added it to debug the pod. A new pod does not have it.
    Ephemeral,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Variable<'a> {
    value: Option<Json<'a>>,
    value_from: Option<References<'a>>,
}

/// `valueFrom`, `envFrom` and a projected volume each have their own names for the same two fields.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct References<'a> {
    #[serde(alias = "secretRef", alias = "secretKeyRef")]
    secret: Option<Reference<'a>>,
    #[serde(alias = "configMapRef", alias = "configMapKeyRef")]
    config_map: Option<Reference<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Reference<'a> {
    #[serde(alias = "secretName")]
    name: Option<Text<'a>>,
    optional: Option<bool>,
    /// A variable names one key, and a volume may list some.
    key: Option<Text<'a>>,
    items: Option<Vec<Item<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    key: Text<'a>,
    path: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Mount<'a> {
    name: Option<Text<'a>>,
    sub_path: Option<Text<'a>>,
    sub_path_expr: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Volume<'a> {
    name: Option<Text<'a>>,
    secret: Option<Reference<'a>>,
    config_map: Option<Reference<'a>>,
    projected: Option<Projected<'a>>,
    persistent_volume_claim: Option<serde::de::IgnoredAny>,
    csi: Option<Csi<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Csi<'a> {
    driver: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Projected<'a> {
    sources: Option<Vec<References<'a>>>,
}

type Named<'s, 'a> = (SourceKind, &'s Reference<'a>);

fn named<'s, 'a>(
    secret: &'s Option<Reference<'a>>,
    config_map: &'s Option<Reference<'a>>,
) -> Option<Named<'s, 'a>> {
    match (secret, config_map) {
        (Some(secret), _) => Some((SourceKind::Secret, secret)),
        (None, Some(config_map)) => Some((SourceKind::ConfigMap, config_map)),
        (None, None) => None,
    }
}

impl<'a> PodSpec<'a> {
    pub fn node(&self) -> &str {
        or_empty(&self.node_name)
    }

    pub fn mounts_a_claim(&self) -> bool {
        let mut volumes = self.volumes.iter().flatten();
        volumes.any(|volume| volume.persistent_volume_claim.is_some())
    }

    pub fn mounts_a_secrets_store(&self) -> bool {
        let mut drivers = self.volumes.iter().flatten().flat_map(|it| &it.csi);
        drivers.any(|csi| or_empty(&csi.driver) == SECRETS_STORE_DRIVER)
    }

    /// Whether a container's command, arguments or plain variables contain the value.
    pub fn spells_out(&self, value: &OldValue) -> bool {
        self.all_containers().any(|(container, _)| {
            let words = container.command.iter().chain(&container.args).flatten();
            let variables = container.env.iter().flatten().flat_map(|it| &it.value);
            words.chain(variables).any(|it| value.is_in(&*it.text()))
        })
    }

    /// Whether the kubelet starts a container again that has ended with this code.
    pub fn starts_again(&self, container: &Container, exit_code: i64) -> bool {
        let policy = container.restart_policy.as_deref();
        match policy.or(self.restart_policy.as_deref()) {
            Some("Never") => false,
            Some("OnFailure") => exit_code != 0,
            _ => true,
        }
    }

    /// The longest that a liveness probe needs to end a container which has no readiness probe.
    pub fn liveness_time(&self) -> SignedDuration {
        let mut longest = SignedDuration::ZERO;
        for (container, _) in self.all_containers() {
            if let (Some(probe), None) = (container.liveness_probe, container.readiness_probe) {
                longest = longest.max(time_to_end(probe, self.termination_grace_period_seconds));
            }
        }
        longest
    }

    pub fn tolerations(&self) -> Result<Vec<Toleration>, Unreadable> {
        self.tolerations.map_or(Ok(Vec::new()), Json::parse)
    }

    pub fn all_containers(&self) -> impl Iterator<Item = (&Container<'a>, Role)> {
        let ordinary = self.containers.iter().flatten();
        let ephemeral = self.ephemeral_containers.iter().flatten();
        ordinary
            .map(|it| (it, Role::LongRunning))
            .chain(ephemeral.map(|it| (it, Role::Ephemeral)))
            .chain(self.init_containers())
    }

    /// In the order in which they start.
    pub fn init_containers(&self) -> impl Iterator<Item = (&Container<'a>, Role)> {
        let init = self.init_containers.iter().flatten();
        init.map(|it| (it, it.role_among_init_containers()))
    }

    /// What the containers read. `spans_of` tells when.
    pub fn reads(&self, spans_of: impl Fn(&Container, Role) -> ReadSpans) -> Vec<SourceRead> {
        let mut reads = Vec::new();
        for (container, role) in self.all_containers() {
            let spans = spans_of(container, role);
            for ((kind, reference), via, mounted_key) in self.references_of(container) {
                let name = or_empty(&reference.name).to_owned();
                let read = SourceRead {
                    source: Source { kind, name },
                    keys: reference.keys(),
                    mounted_key,
                    via: if role == Role::Init { Via::Init } else { via },
                    is_optional: reference.optional == Some(true),
                    span: if via == Via::Env {
                        spans.variables
                    } else {
                        spans.files
                    },
                };
                read.add_to(&mut reads);
            }
        }
        reads.shrink_to_fit();
        reads
    }

    /// Each with the way in which it is read, and the key that a `subPath` picks.
    fn references_of<'s>(
        &'s self,
        container: &'s Container<'a>,
    ) -> Vec<(Named<'s, 'a>, Via, Option<String>)> {
        let mut references = Vec::new();
        references.extend(container.env_references().map(|it| (it, Via::Env, None)));
        for mount in container.volume_mounts.iter().flatten() {
            let mut volumes = self.volumes.iter().flatten();
            let Some(volume) = volumes.find(|it| it.name == mount.name) else {
                continue;
            };
            for (kind, reference) in volume.references() {
                // Among the sources of a projected volume, the file may be another's.
                let key = match volume.projected {
                    None => reference.key_at(or_empty(&mount.sub_path)),
                    Some(_) => None,
                };
                references.push(((kind, reference), mount.via(), key));
            }
        }
        references
    }
}

impl<'a> Container<'a> {
    pub fn name(&self) -> &str {
        or_empty(&self.name)
    }

    fn role_among_init_containers(&self) -> Role {
        let is_sidecar = or_empty(&self.restart_policy) == "Always";
        if is_sidecar {
            Role::LongRunning
        } else {
            Role::Init
        }
    }

    fn env_references(&self) -> impl Iterator<Item = Named<'_, 'a>> {
        let variables = self.env.iter().flatten();
        variables
            .filter_map(|it| it.value_from.as_ref())
            .chain(self.env_from.iter().flatten())
            .filter_map(|it| named(&it.secret, &it.config_map))
    }
}

impl Reference<'_> {
    /// The key whose file has this path in the volume. None for a folder, and for a path that is no plain key.
    fn key_at(&self, path: &str) -> Option<String> {
        match self.items.as_deref() {
            None | Some([]) if matches!(path, "" | ".") || path.contains('/') => None,
            None | Some([]) if path.starts_with("..") => None,
            None | Some([]) => Some(path.to_owned()),
            Some(items) => {
                let item = items.iter().find(|it| it.path.as_deref() == Some(path))?;
                Some(item.key.to_string())
            }
        }
    }

    fn keys(&self) -> Vec<String> {
        let items = self.items.iter().flatten().map(|item| &item.key);
        items.chain(&self.key).map(|key| key.to_string()).collect()
    }
}

impl Mount<'_> {
    fn via(&self) -> Via {
        if or_empty(&self.sub_path).is_empty() && or_empty(&self.sub_path_expr).is_empty() {
            Via::Volume
        } else {
            Via::SubPath
        }
    }
}

impl<'a> Volume<'a> {
    fn references(&self) -> impl Iterator<Item = Named<'_, 'a>> {
        let projected = self.projected.iter().flat_map(|it| &it.sources).flatten();
        projected
            .filter_map(|it| named(&it.secret, &it.config_map))
            .chain(named(&self.secret, &self.config_map))
    }
}
