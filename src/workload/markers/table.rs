//! Which keys are restart markers: the built-in table, with what the user adds and takes out.

use std::sync::LazyLock;

use serde::Deserialize;

use super::slot::{AnnotationMap, Location};
use super::variables::Variables;
use crate::workload::deadline;
use crate::workload::pattern::Pattern;
use crate::workload::pod_template::PodTemplate;
use crate::workload::unreadable::Unreadable;

/// The chart builds the API server's filter from the same file.
static BUILT_IN: LazyLock<Vec<MarkerRow>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../../deploy/chart/markers.yaml"))
        .expect("the table of markers is valid")
});

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MarkerRow {
    location: Location,
    key: Pattern,
    #[serde(default)]
    hidden: bool,
    /// These three are a field's.
    #[serde(default)]
    group: String,
    #[serde(default)]
    kind: String,
    done_when_equals: Option<String>,
}

/// Some keys of one location.
#[derive(Debug, Clone)]
pub struct MarkerPattern {
    pub location: Location,
    pub key: Pattern,
}

/// A kind that keeps its marker annotations somewhere else than in a pod template.
#[derive(Debug, Clone)]
pub struct KindLocation {
    pub group: String,
    pub kind: String,
    /// The path of the map, with dots.
    pub annotations: String,
}

#[derive(Debug, Clone)]
pub struct Markers {
    guarded: Vec<MarkerPattern>,
    ignored: Vec<MarkerPattern>,
    locations: Vec<KindLocation>,
}

/// The paths of the built-in markers that are fields.
pub fn built_in_fields() -> impl Iterator<Item = &'static str> {
    BUILT_IN
        .iter()
        .filter(|row| row.location == Location::Field)
        .map(|row| row.key.as_str())
}

/// Whether the table says that this marker's value derives from a Secret.
pub(super) fn derives_from_a_secret(location: Location, key: &str) -> bool {
    let location = match location {
        Location::Annotation => Location::TemplateAnnotation,
        other => other,
    };
    BUILT_IN
        .iter()
        .any(|row| row.hidden && row.location == location && row.key.matches(key))
}

impl Default for Markers {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new(), Vec::new())
    }
}

impl Markers {
    pub fn new(
        own: Vec<MarkerPattern>,
        ignored: Vec<MarkerPattern>,
        locations: Vec<KindLocation>,
    ) -> Self {
        let built_in = BUILT_IN.iter().map(|row| MarkerPattern {
            location: row.location,
            key: row.key.clone(),
        });
        Self {
            guarded: built_in.chain(own).collect(),
            ignored,
            locations,
        }
    }

    fn contains(&self, location: Location, key: &str) -> bool {
        let matches =
            |pattern: &MarkerPattern| pattern.location == location && pattern.key.matches(key);
        self.guarded.iter().any(matches) && !self.ignored.iter().any(matches)
    }

    /// The same annotations are markers in a template and in a map that `locations` names.
    pub fn is_annotation(&self, key: &str) -> bool {
        self.contains(Location::TemplateAnnotation, key) && !deadline::is_key(key)
    }

    /// A quick look at the text, since few templates have such a variable. False positives are possible.
    pub fn may_have_variables(&self, template: &PodTemplate) -> bool {
        let Some(spec) = template.spec else {
            return false;
        };
        let mut names = self
            .guarded
            .iter()
            .filter(|pattern| pattern.location == Location::Env);
        names.any(|name| spec.may_contain(name.key.longest_literal()))
    }

    pub(super) fn variables_in<'a>(
        &self,
        template: &PodTemplate<'a>,
    ) -> Result<Variables<'a>, Unreadable> {
        match template.spec {
            Some(spec) => Variables::of(spec, |name| self.contains(Location::Env, name)),
            None => Ok(Variables::default()),
        }
    }

    /// The paths of this kind's fields that are markers.
    pub fn fields_of(&self, group: &str, kind: &str) -> impl Iterator<Item = &'static str> {
        let rows = BUILT_IN
            .iter()
            .filter(move |row| row.is_field_of(group, kind));
        rows.map(|row| row.key.as_str())
            .filter(|key| self.contains(Location::Field, key))
    }

    /// The path of the field into which a controller copies this one when the restart is over.
    pub fn field_that_confirms(group: &str, kind: &str, key: &str) -> Option<&'static str> {
        let row = BUILT_IN
            .iter()
            .find(|row| row.is_field_of(group, kind) && row.key.as_str() == key)?;
        row.done_when_equals.as_deref()
    }

    /// The maps that `locations` names for this kind.
    pub fn maps_of(&self, group: &str, kind: &str) -> Vec<AnnotationMap<'_>> {
        let of_this_kind = self.locations.iter().filter(|it| {
            it.group.eq_ignore_ascii_case(group) && it.kind.eq_ignore_ascii_case(kind)
        });
        let mut paths: Vec<_> = of_this_kind.map(|it| it.annotations.as_str()).collect();
        paths.sort_unstable();
        paths.dedup();
        paths
            .into_iter()
            .map(|path| AnnotationMap {
                location: Location::Annotation,
                path,
            })
            .collect()
    }

    pub fn locations(&self) -> &[KindLocation] {
        &self.locations
    }
}

impl MarkerRow {
    fn is_field_of(&self, group: &str, kind: &str) -> bool {
        self.location == Location::Field
            && self.group.eq_ignore_ascii_case(group)
            && self.kind.eq_ignore_ascii_case(kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_never_makes_a_deadline_a_marker() {
        let own = MarkerPattern {
            location: Location::TemplateAnnotation,
            key: Pattern::new("s*"),
        };
        let markers = Markers::new(vec![own], Vec::new(), Vec::new());
        assert!(markers.is_annotation("something"));
        assert!(!markers.is_annotation("scale-down-deadline"));
    }
}
