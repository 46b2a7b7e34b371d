//! What a workload asks of the restarter, through its own annotations and those of its namespace.

mod annotations;
mod mistake;
mod namespace;
mod reloader;
mod source_list;
mod window;

use self::annotations::Allowances;
pub use self::annotations::{RESTART_ALLOW, RESTART_ON, RestartAnnotations};
pub use self::namespace::{NamespaceOptIn, RestarterMode};
use self::reloader::ReloaderChoice;
use self::source_list::SourceList;
pub use self::window::Window;
use super::sources::{ReloaderMarks, Source};

#[derive(Clone, Copy, Default)]
pub struct OptIn<'a> {
    choice: Choice<'a>,
    pub allows: Allowances,
    pub window: Option<&'a Window>,
    /// In one of the annotations that apply. Nothing restarts the workload then.
    pub mistake: Option<&'a str>,
}

#[derive(Clone, Copy, Default)]
enum Choice<'a> {
    #[default]
    Nothing,
    Ours(&'a SourceList),
    Reloader(&'a ReloaderChoice),
}

impl<'a> OptIn<'a> {
    /// Each annotation of the workload replaces its namespace's. Reloader's count only where no `restart-on` applies.
    pub fn of(
        own: Option<&'a RestartAnnotations>,
        namespace: &'a NamespaceOptIn,
        reads_reloader: bool,
    ) -> Self {
        let defaults = &namespace.defaults;
        let sources = own.and_then(|it| it.sources.as_ref());
        let reloader = own.and_then(|it| it.reloader.as_ref());
        let allows = own.and_then(|it| it.allows.as_ref());
        let window = own.and_then(|it| it.window.as_ref());

        let mut opt_in = Self::default();
        opt_in.choice = match sources.or(defaults.sources.as_ref()) {
            None if reads_reloader => opt_in.readable(reloader).map(Choice::Reloader),
            ours => opt_in.readable(ours).map(Choice::Ours),
        }
        .unwrap_or_default();
        let allows = opt_in.readable(allows.or(defaults.allows.as_ref()));
        opt_in.allows = allows.copied().unwrap_or_default();
        opt_in.window = opt_in.readable(window.or(defaults.window.as_ref()));
        opt_in
    }

    /// Keeps the first mistake.
    fn readable<T>(&mut self, annotation: Option<&'a Result<T, String>>) -> Option<&'a T> {
        match annotation? {
            Ok(value) => return Some(value),
            Err(mistake) => self.mistake.get_or_insert(mistake),
        };
        None
    }

    pub fn may_choose_a_source(&self) -> bool {
        !matches!(self.choice, Choice::Nothing)
    }

    pub fn is_reloaders(&self) -> bool {
        matches!(self.choice, Choice::Reloader(_))
    }

    /// For a source that the workload reads.
    pub fn chooses(&self, source: &Source, marks: ReloaderMarks) -> bool {
        match self.choice {
            Choice::Nothing => false,
            Choice::Ours(list) => list.has(source),
            Choice::Reloader(choice) => choice.chooses(source, marks),
        }
    }

    /// The sources that count even if no container names them. `known` are those that a regular expression can pick.
    pub fn sources_by_name(&self, known: &[&Source]) -> Vec<Source> {
        match self.choice {
            Choice::Nothing => Vec::new(),
            Choice::Ours(list) => list.exact_names(),
            Choice::Reloader(choice) => choice.sources_by_name(known),
        }
    }
}

#[cfg(test)]
mod tests;
