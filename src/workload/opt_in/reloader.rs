//! The annotations with which Reloader 1.4 chooses workloads and sources.

use regex_lite::{Regex, RegexBuilder};

use super::mistake::read;
use crate::workload::json::Json;
use crate::workload::object::Object;
use crate::workload::pod_template::PodTemplate;
use crate::workload::sources::{RELOADER_DOMAIN as DOMAIN, ReloaderMarks, Source, SourceKind};

const LARGEST_COMPILED_EXPRESSION: usize = 64 * 1024;

/// Reloader judges Secrets and ConfigMaps apart.
#[derive(Debug, Clone)]
pub struct ReloaderChoice(Vec<KindChoice>);

#[derive(Debug, Clone)]
struct KindChoice {
    kind: SourceKind,
    is_auto: bool,
    searches: bool,
    /// From `reload`. Most of its words are plain names, which need no expression.
    names: Vec<String>,
    expressions: Vec<Regex>,
    excluded: Vec<String>,
}

impl ReloaderChoice {
    /// None for a workload that has no annotation which could choose a source.
    pub fn of(workload: &Object) -> Option<Result<Self, String>> {
        let of_template = PodTemplate::of(workload).ok().and_then(|it| it.annotations);
        let [own, of_template] = [workload.annotations(), of_template]
            .map(|annotations| annotations.filter(|it| it.may_contain(DOMAIN)));
        own.or(of_template)?;
        let choices = SourceKind::ALL.map(|kind| KindChoice::of(kind, own, of_template));
        match choices.into_iter().flatten().collect::<Result<Vec<_>, _>>() {
            Ok(choices) if choices.is_empty() => None,
            choices => Some(choices.map(Self)),
        }
    }

    pub fn chooses(&self, source: &Source, marks: ReloaderMarks) -> bool {
        let chooses = |it: &KindChoice| {
            it.may_choose(source)
                && (it.is_auto || (it.searches && marks.matches) || it.lists(&source.name))
        };
        !marks.ignore && self.0.iter().any(chooses)
    }

    pub fn sources_by_name(&self, known: &[&Source]) -> Vec<Source> {
        let mut sources = Vec::new();
        for choice in &self.0 {
            let mut listed = Vec::from_iter(choice.names.iter().map(|name| Source {
                kind: choice.kind,
                name: name.clone(),
            }));
            for expression in &choice.expressions {
                let matching = known.iter().filter(|it| expression.is_match(&it.name));
                listed.extend(matching.map(|it| (*it).clone()));
            }
            sources.extend(listed.into_iter().filter(|it| choice.may_choose(it)));
        }
        sources
    }
}

impl KindChoice {
    /// The pod template's annotations count only if the workload has none that applies to this kind.
    fn of(
        kind: SourceKind,
        own: Option<Json>,
        of_template: Option<Json>,
    ) -> Option<Result<Self, String>> {
        let word = kind.api().name.to_lowercase();
        let keys = [
            format!("{DOMAIN}/auto"),
            format!("{word}.{DOMAIN}/auto"),
            format!("{DOMAIN}/search"),
            format!("{word}.{DOMAIN}/reload"),
        ];
        let applies = |it: &Json| keys.iter().any(|key| value(*it, key).is_some());
        let annotations = own.into_iter().chain(of_template).find(applies)?;
        let excluded = own.and_then(|it| value(it, &format!("{word}s.exclude.{DOMAIN}/reload")));
        Some(Self::read(
            kind,
            annotations,
            &keys,
            &excluded.unwrap_or_default(),
        ))
    }

    fn read(
        kind: SourceKind,
        annotations: Json,
        [auto, auto_of_kind, search, reload]: &[String; 4],
        excluded: &str,
    ) -> Result<Self, String> {
        let text = |key| value(annotations, key).unwrap_or_default();
        let is_auto = read(auto, &text(auto), parse_bool)?;
        let is_auto_for_kind = read(auto_of_kind, &text(auto_of_kind), parse_bool)?;
        let (names, expressions) = read(reload, &text(reload), parse_list)?;
        Ok(Self {
            kind,
            is_auto: is_auto || is_auto_for_kind,
            searches: text(search) == "true",
            names,
            expressions,
            excluded: items(excluded).map(str::to_owned).collect(),
        })
    }

    fn may_choose(&self, source: &Source) -> bool {
        source.kind == self.kind && !self.excluded.contains(&source.name)
    }

    fn lists(&self, name: &String) -> bool {
        self.names.contains(name) || self.expressions.iter().any(|it| it.is_match(name))
    }
}

fn value(annotations: Json, key: &str) -> Option<String> {
    Some(annotations.at(&[key]).ok()??.text().into_owned())
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|it| !it.is_empty())
}

/// The spellings that Go takes.
fn parse_bool(text: &str) -> Result<bool, String> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "" | "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(format!("{text:?} is neither true nor false")),
    }
}

fn parse_list(list: &str) -> Result<(Vec<String>, Vec<Regex>), String> {
    let (mut names, mut expressions) = (Vec::new(), Vec::new());
    for item in items(list) {
        if item.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            names.push(item.to_owned());
            continue;
        }
        let expression = RegexBuilder::new(&format!("^{item}$"))
            .size_limit(LARGEST_COMPILED_EXPRESSION)
            .build();
        expressions
            .push(expression.map_err(|why| format!("{item:?} is no regular expression: {why}"))?);
    }
    Ok((names, expressions))
}
