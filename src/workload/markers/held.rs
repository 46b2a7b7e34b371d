//! All the markers that one object holds, and how a lost one would go back into it.

use std::borrow::Cow;

use super::patch::{Insertion, Restoration};
use super::slot::{AnnotationMap, GuardedValue, Location, Place, Slot, VariablePlace};
use super::table::Markers;
use super::variables::ContainerEnv;
use crate::workload::object::Object;
use crate::workload::pod_template::PodTemplate;
use crate::workload::unreadable::Unreadable;

#[derive(Debug, Default)]
pub struct HeldMarkers<'a> {
    /// Blank ones too. A variable is here once for each time that it appears.
    pub values: Vec<GuardedValue<'a>>,
    containers: Vec<ContainerEnv<'a>>,
    /// The maps that a repair may write to, because what surrounds them is still there.
    writable_maps: Vec<&'a str>,
    has_spec: bool,
}

impl<'a> HeldMarkers<'a> {
    /// The markers in a template's annotations and variables.
    pub fn in_template(markers: &Markers, template: &PodTemplate<'a>) -> Result<Self, Unreadable> {
        let mut held = Self {
            values: AnnotationMap::TEMPLATE
                .pick(template.annotations, |key| markers.is_annotation(key))?,
            ..Self::default()
        };
        if template.exists() {
            held.writable_maps.push(AnnotationMap::TEMPLATE.path);
        }
        Ok(held)
    }

    /// Adds the markers among the template's variables.
    pub fn add_variables(
        &mut self,
        markers: &Markers,
        template: &PodTemplate<'a>,
    ) -> Result<(), Unreadable> {
        let variables = markers.variables_in(template)?;
        self.values.extend(variables.values);
        self.containers = variables.containers;
        Ok(())
    }

    /// Adds the markers that this kind keeps outside its template.
    pub fn add_from_object(
        &mut self,
        markers: &'a Markers,
        group: &str,
        kind: &str,
        object: &Object<'a>,
    ) -> Result<(), Unreadable> {
        self.has_spec = object.spec.is_some();
        for key in markers.fields_of(group, kind) {
            if let Some(json) = object.at_dotted(key)? {
                let slot = Slot {
                    location: Location::Field,
                    key: Cow::from(key),
                    place: Place::Field,
                };
                self.values.push(GuardedValue {
                    slot,
                    text: json.text(),
                    json,
                });
            }
        }
        for map in markers.maps_of(group, kind) {
            let annotations = object.at_dotted(map.path)?;
            self.values
                .extend(map.pick(annotations, |key| markers.is_annotation(key))?);
            if self.has_spec || map == AnnotationMap::OWN {
                self.writable_maps.push(map.path);
            }
        }
        Ok(())
    }

    /// The paths of the `env` lists that hold a marker.
    pub fn env_paths(&self) -> impl Iterator<Item = Vec<Cow<'static, str>>> {
        let places = self.values.iter().filter_map(|it| it.slot.variable_place());
        places.map(VariablePlace::env_path)
    }

    /// How to put a marker back as it was, if a patch can. `lost` are its values in the old object, and `present` in this.
    pub fn restoration(
        &self,
        lost: &[&GuardedValue<'a>],
        present: &[&GuardedValue<'a>],
    ) -> Option<Restoration<'a>> {
        let GuardedValue { slot, json, .. } = lost.first()?;
        let is_writable = match &slot.place {
            Place::Variable(_) => return self.variable_restoration(lost, present),
            Place::Annotation { map } => self.writable_maps.contains(map),
            Place::Field => self.has_spec,
        };
        let is_plain = !json.is_map() && !json.is_list();
        (is_writable && is_plain).then(|| Restoration::Set(slot.clone(), *json))
    }

    fn variable_restoration(
        &self,
        lost: &[&GuardedValue<'a>],
        present: &[&GuardedValue<'a>],
    ) -> Option<Restoration<'a>> {
        let mut insert = Vec::new();
        for value in lost {
            let place = value.slot.variable_place()?;
            let container = self.container_like(place)?;
            // The variable now comes from elsewhere, and a second one of that name would fight it.
            if container.indirect.contains(&value.slot.key) {
                return None;
            }
            insert.push(Insertion {
                place: VariablePlace {
                    container_index: container.index,
                    ..place.clone()
                },
                env_length: container.env_length,
                entry: value.json,
            });
        }
        let remove = present
            .iter()
            .filter_map(|value| value.slot.variable_place().cloned())
            .collect();
        Some(Restoration::Variable { remove, insert })
    }

    /// The container of the same name. A schemaless resource may have several, and then the same index decides.
    fn container_like(&self, place: &VariablePlace) -> Option<&ContainerEnv<'a>> {
        let namesakes = self
            .containers
            .iter()
            .filter(|it| it.list == place.list && it.name == place.container);
        namesakes.min_by_key(|container| container.index.abs_diff(place.container_index))
    }
}
