//! The restarter's annotations on one object. Each is absent, read, or a mistake in words.

use super::mistake::read;
use super::reloader::ReloaderChoice;
use super::source_list::SourceList;
use super::window::Window;
use crate::workload::object::Object;
use crate::workload::text::words;

pub const RESTART_ON: &str = "rollout-guard.dev/restart-on";
pub const RESTART_ALLOW: &str = "rollout-guard.dev/restart-allow";
const RESTART_WINDOW: &str = "rollout-guard.dev/restart-window";

#[derive(Debug, Clone, Default)]
pub struct RestartAnnotations {
    pub(super) sources: Option<Result<SourceList, String>>,
    pub(super) allows: Option<Result<Allowances, String>>,
    pub(super) window: Option<Result<Window, String>>,
    pub(super) reloader: Option<Result<ReloaderChoice, String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Allowances {
    pub downtime: bool,
    pub eviction: bool,
}

impl RestartAnnotations {
    /// None for an object that has none of them.
    pub fn of(object: &Object) -> Option<Box<Self>> {
        let text = |key| Some(object.annotation(key)?.text());
        let all = Self {
            sources: text(RESTART_ON).map(|it| read(RESTART_ON, &it, SourceList::parse)),
            allows: text(RESTART_ALLOW).map(|it| read(RESTART_ALLOW, &it, Allowances::parse)),
            window: text(RESTART_WINDOW).map(|it| read(RESTART_WINDOW, &it, Window::parse)),
            reloader: ReloaderChoice::of(object),
        };
        let has_one = all.sources.is_some()
            || all.allows.is_some()
            || all.window.is_some()
            || all.reloader.is_some();
        has_one.then(|| all.into())
    }

    pub fn mistakes(&self, reads_reloader: bool) -> Vec<&str> {
        fn mistake<T>(annotation: &Option<Result<T, String>>) -> Option<&str> {
            Some(annotation.as_ref()?.as_ref().err()?)
        }
        let mut all = vec![
            mistake(&self.sources),
            mistake(&self.allows),
            mistake(&self.window),
        ];
        if reads_reloader && self.sources.is_none() {
            all.push(mistake(&self.reloader));
        }
        all.into_iter().flatten().collect()
    }
}

impl Allowances {
    fn parse(text: &str) -> Result<Self, String> {
        let mut allows = Self::default();
        match words(text).as_slice() {
            [only] if only == "none" => {}
            all => {
                for word in all {
                    match word.as_str() {
                        "downtime" => allows.downtime = true,
                        "evict" => allows.eviction = true,
                        _ => return Err(format!("{word:?} is neither downtime nor evict")),
                    }
                }
            }
        }
        Ok(allows)
    }
}
