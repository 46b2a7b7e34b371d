//! Who made a write, and whose values it cost. A guess that could blame an innocent is worse than none.

use super::managed_fields::{ManagedFields, sole_name};
use super::manager_names::{
    is_common_word, is_trace_of_an_undo, names_one_program, writes_without_a_trace,
};
use super::offender::{Evidence, Offender};
use super::rules::Loss;
use super::write::Write;
use crate::workload::markers::RESTART_MANAGER;
use crate::workload::text::{clip, clip_pair, shorten};
use crate::workload::{CONTAINERS_PATH, OwnerReference};

/// A shorter word of an account's name would match by chance.
const SHORTEST_WORD: usize = 4;
/// No real name is longer, and comparing longer ones could take minutes.
const LONGEST_NAME: usize = 253;
/// The API server takes an owner reference of any length, and the Event queue keeps a thousand.
const LONGEST_REFERENCE: usize = 2048;

/// The evidence in one write.
pub(super) struct Attribution<'a> {
    write: &'a Write<'a>,
    pub owner: Option<OwnerReference<'a>>,
    old: ManagedFields<'a>,
    new: ManagedFields<'a>,
}

/// Who is behind one loss.
pub(super) struct Blame<'a> {
    pub offender: Offender,
    /// The managers that owned the lost value.
    pub victims: Vec<&'a str>,
}

impl<'a> Attribution<'a> {
    pub fn of(write: &'a Write<'a>) -> Self {
        // The new entries are evidence only for a write that declares no manager.
        let new = match declared_manager(write) {
            Some(_) => ManagedFields::default(),
            None => ManagedFields::of(write.new),
        };
        Self {
            write,
            owner: write.old.owner(),
            old: ManagedFields::of(write.old),
            new,
        }
    }

    /// The reference to the workload's owner as JSON, unless it is too long to keep.
    pub fn controller_reference(&self) -> Option<&str> {
        let reference = self.owner.as_ref()?.json;
        (reference.len() <= LONGEST_REFERENCE).then_some(reference)
    }

    /// The managers that the stored object has for the pod template's containers.
    pub fn container_managers(&self) -> impl Iterator<Item = &str> {
        self.old.managers_at(&CONTAINERS_PATH)
    }

    /// Whether this is a person's `kubectl rollout undo`, which leaves no trace or the trace `kubectl`.
    pub fn is_undo(&self, offender: &Offender) -> bool {
        match (offender.evidence, &offender.manager) {
            (Evidence::ManagedFields, Some(traced)) => is_trace_of_an_undo(traced),
            (Evidence::None, _) => {
                self.write.is_by_a_person()
                    && !self.container_managers().any(writes_without_a_trace)
            }
            _ => false,
        }
    }

    /// One for each loss, in the same order.
    pub fn blame(&self, losses: &[Loss]) -> Vec<Blame<'_>> {
        let lost: Vec<_> = losses.iter().map(|loss| &loss.slot).collect();
        let victims = self.old.managers_of(&lost);
        let overwritten = losses.iter().filter(|loss| loss.new.is_some());
        let overwritten: Vec<_> = overwritten.map(|loss| &loss.slot).collect();
        let mut owners_of_bad_values = self.new.managers_of(&overwritten).into_iter();
        let writer = self.writer();

        let mut blames = Vec::new();
        for (loss, victims) in losses.iter().zip(victims) {
            let owners = if loss.new.is_some() {
                owners_of_bad_values.next()
            } else {
                None
            };
            let suspect = match owners.and_then(sole_name) {
                // When another webhook changes a value, its entry stays with whoever restarted the workload.
                Some(owner) if owner != RESTART_MANAGER => Some((owner, Evidence::ManagedFields)),
                _ => writer,
            };
            blames.push(Blame {
                offender: self.offender(suspect),
                victims,
            });
        }
        blames
    }

    fn offender(&self, suspect: Option<(&str, Evidence)>) -> Offender {
        Offender {
            evidence: suspect.map_or(Evidence::None, |(_, evidence)| evidence),
            manager: suspect.map(|(manager, _)| clip(manager)),
            user: clip(self.write.caller.unwrap_or_default().user),
            owner: self
                .owner
                .as_ref()
                .map(|owner| clip_pair(&owner.kind, &owner.name)),
        }
    }

    /// The field manager of the write as a whole.
    fn writer(&self) -> Option<(&str, Evidence)> {
        if let Some(declared) = declared_manager(self.write) {
            return Some((declared, Evidence::Declared));
        }
        // Any number of writes can lie between two stored versions, and the one that left a trace may be an innocent's.
        self.write.caller?;
        match self.new.only_writer_since(&self.old) {
            Some(traced) if traced != RESTART_MANAGER => Some((traced, Evidence::ManagedFields)),
            _ => Some((self.infer()?, Evidence::Inferred)),
        }
    }

    /// A PUT that only deletes leaves no trace, so all that is left is a service account's name.
    fn infer(&self) -> Option<&str> {
        let account = self.write.service_account()?;
        if self.old.has_manager(account) {
            return Some(account);
        }
        let owner = self.owner.as_ref()?;
        let manager = self.old.manager_of_owner_reference(&owner.uid)?;
        let [account, names @ ..] =
            [account, manager, &owner.kind, owner.group()].map(|name| shorten(name, LONGEST_NAME));
        let words: Vec<_> = account
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let is_a_match = if words.iter().all(|word| is_common_word(word)) {
            !words.is_empty()
                && words
                    .iter()
                    .all(|word| contains_in_any_case(&names[0], word))
        } else {
            let mut telling = words
                .iter()
                .filter(|word| word.len() >= SHORTEST_WORD && !is_common_word(word));
            telling.any(|word| names.iter().any(|name| contains_in_any_case(name, word)))
        };
        is_a_match.then_some(manager)
    }
}

impl Blame<'_> {
    /// Of several owners, the offender is the one who lost nothing.
    pub fn victim(&self) -> Option<&str> {
        let offender = self.offender.manager.as_deref();
        let another = self
            .victims
            .iter()
            .find(|victim| Some(**victim) != offender);
        another.or(self.victims.first()).copied()
    }

    /// Whether the offender alone owned the value, under a declared name that means one program.
    pub fn is_withdrawal(&self) -> bool {
        let is_declared = self.offender.evidence == Evidence::Declared;
        match sole_name(self.victims.iter().copied()) {
            Some(owner) => {
                is_declared
                    && self.offender.manager.as_deref() == Some(owner)
                    && names_one_program(owner)
            }
            None => false,
        }
    }
}

fn declared_manager<'a>(write: &Write<'a>) -> Option<&'a str> {
    write.manager.filter(|manager| !manager.is_empty())
}

fn contains_in_any_case(name: &str, word: &str) -> bool {
    let mut parts = name.as_bytes().windows(word.len());
    parts.any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}
