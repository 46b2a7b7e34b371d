//! The cap on namespaces with a restart under way. Those that wait get their turns in the order in which they asked.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use indexmap::IndexSet;

pub struct Turns {
    most: usize,
    running: HashSet<String>,
    waiting: IndexSet<String>,
}

impl Turns {
    /// `running` are the namespaces in which an earlier leader has left a Rotation `Running`.
    pub fn new(most: NonZeroUsize, running: HashSet<String>) -> Self {
        Self {
            most: most.get(),
            running,
            waiting: IndexSet::new(),
        }
    }

    /// If it is not the namespace's turn, it waits from now on.
    pub fn take(&mut self, namespace: &str) -> bool {
        if self.running.contains(namespace) {
            return true;
        }
        let (position, _) = self.waiting.insert_full(namespace.to_owned());
        if position >= self.free() {
            return false;
        }
        self.running.extend(self.waiting.shift_take(namespace));
        true
    }

    /// It returns the namespaces whose turn has come by that.
    pub fn leave(&mut self, namespace: &str) -> Vec<String> {
        if !self.running.remove(namespace) && !self.waiting.shift_remove(namespace) {
            return Vec::new();
        }
        self.waiting.iter().take(self.free()).cloned().collect()
    }

    /// Those that have a turn, or wait for one.
    pub fn namespaces(&self) -> Vec<String> {
        self.running.iter().chain(&self.waiting).cloned().collect()
    }

    fn free(&self) -> usize {
        self.most.saturating_sub(self.running.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_run_than_the_cap_and_nobody_jumps_the_queue() {
        let mut turns = Turns::new(2.try_into().unwrap(), ["old".to_owned()].into());
        let taken = ["a", "b", "c", "a", "old"].map(|it| turns.take(it));
        assert_eq!(taken, [true, false, false, true, true]);
        assert_eq!(turns.leave("old"), ["b"]);
        assert!(!turns.take("c") && !turns.take("old"));
        assert_eq!(turns.leave("b"), ["c"]);
        assert!(turns.take("c"));
        assert!(turns.leave("unknown").is_empty());
    }
}
