//! The environment variables of a pod template's containers. Whatever has another shape holds no marker.

use std::borrow::Cow;

use serde::Deserialize;

use super::slot::{GuardedValue, Location, Place, Slot, VariablePlace};
use crate::workload::any_shape::{AnyShape, BoundedList, MaybeList, MaybeMap, MaybeText};
use crate::workload::json::{Json, Text};
use crate::workload::unreadable::{MAX_GUARDED_VALUES, Unreadable};

/// The markers among a template's variables, and the containers that a repair could put one into.
#[derive(Debug, Default)]
pub struct Variables<'a> {
    pub values: Vec<GuardedValue<'a>>,
    pub containers: Vec<ContainerEnv<'a>>,
}

#[derive(Debug)]
pub struct ContainerEnv<'a> {
    /// `containers` or `initContainers`.
    pub list: &'static str,
    pub index: usize,
    pub name: Cow<'a, str>,
    /// How many variables it has. With no `env` at all, none.
    pub env_length: Option<usize>,
    /// The variables that are named like a marker but have no plain value, as with `valueFrom`.
    pub indirect: Vec<Cow<'a, str>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct PodSpec<'a> {
    containers: Option<Containers<'a>>,
    init_containers: Option<Containers<'a>>,
}

type Containers<'a> = MaybeList<'a, MaybeMap<'a, ContainerSpec<'a>>, MAX_GUARDED_VALUES>;

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ContainerSpec<'a> {
    name: Option<MaybeText<'a>>,
    env: Option<Json<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Named<'a> {
    name: Text<'a>,
}

/// Kubernetes omits an empty value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
struct PlainVariable<'a> {
    name: Text<'a>,
    value: Option<Text<'a>>,
    #[serde(rename = "valueFrom")]
    _null_value_from: Option<()>,
}

impl<'a> Variables<'a> {
    pub fn of(pod_spec: Json<'a>, is_marker: impl Fn(&str) -> bool) -> Result<Self, Unreadable> {
        let mut variables = Self::default();
        if !pod_spec.is_map() {
            return Ok(variables);
        }
        let spec: PodSpec = pod_spec.parse()?;
        for (list, containers) in [
            ("containers", spec.containers),
            ("initContainers", spec.init_containers),
        ] {
            let containers = match containers {
                Some(AnyShape::List(BoundedList::Items(containers))) => containers,
                Some(AnyShape::List(BoundedList::TooLong)) => {
                    return Err(Unreadable::TooManyMarkers);
                }
                _ => continue,
            };
            for (index, container) in containers.into_iter().enumerate() {
                if let AnyShape::Map(container) = container {
                    variables.add_container(list, index, container, &is_marker);
                }
            }
        }
        if variables.is_too_large() {
            return Err(Unreadable::TooManyMarkers);
        }
        Ok(variables)
    }

    fn is_too_large(&self) -> bool {
        self.values.len().max(self.containers.len()) > MAX_GUARDED_VALUES
    }

    fn add_container(
        &mut self,
        list: &'static str,
        index: usize,
        spec: ContainerSpec<'a>,
        is_marker: impl Fn(&str) -> bool,
    ) {
        let Ok(Text(name)) = spec.name.map_or(Ok(Text::default()), |name| name.text()) else {
            return;
        };
        let mut container = ContainerEnv {
            list,
            index,
            name,
            env_length: None,
            indirect: Vec::new(),
        };
        let Some(env) = spec.env else {
            return self.containers.push(container);
        };
        let mut length = 0;
        let listed = env.for_each_item(|position, entry| {
            length += 1;
            if !self.is_too_large() {
                self.add_variable(&mut container, position, entry, &is_marker);
            }
        });
        if listed.is_ok() {
            container.env_length = Some(length);
            self.containers.push(container);
        }
    }

    fn add_variable(
        &mut self,
        container: &mut ContainerEnv<'a>,
        position: usize,
        entry: Json<'a>,
        is_marker: impl Fn(&str) -> bool,
    ) {
        let Ok(Named { name }) = entry.parse_map() else {
            return;
        };
        if !is_marker(&name) {
            return;
        }
        let Ok(PlainVariable { name, value, .. }) = entry.parse_map() else {
            return container.indirect.push(name.0);
        };
        let place = Place::Variable(VariablePlace {
            list: container.list,
            container_index: container.index,
            position,
            container: container.name.clone(),
        });
        self.values.push(GuardedValue {
            slot: Slot {
                location: Location::Env,
                key: name.0,
                place,
            },
            text: value.unwrap_or_default().0,
            json: entry,
        });
    }
}
