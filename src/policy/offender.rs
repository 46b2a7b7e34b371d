//! Who made a write, and whose value it cost. A guess that could blame an innocent is worse than none.

use std::cell::OnceCell;

use super::finding::{Evidence, Offender};
use super::managed_fields::{ManagedFields, Owners, the_only};
use super::object::Owner;
use super::text::{clip, shorten};
use super::write::{Loss, RESTART_MANAGER, Write};

/// A shorter word of an account's name would match by chance.
const SHORTEST_WORD: usize = 4;
/// No real name is longer, and comparing longer ones could take minutes.
const LONGEST_NAME: usize = 253;

/// The evidence in one write. Each piece is read once, and only when a rung of the ladder asks for it.
pub(super) struct Inquiry<'a> {
    write: &'a Write<'a>,
    pub controller: Option<Owner>,
    old: ManagedFields<'a>,
    new: OnceCell<ManagedFields<'a>>,
    old_owners: [OnceCell<Owners<'a>>; 2],
    new_owners: [OnceCell<Owners<'a>>; 2],
    writer: OnceCell<Option<(String, Evidence)>>,
}

impl<'a> Inquiry<'a> {
    pub fn open(write: &'a Write<'a>) -> Self {
        Self {
            write,
            controller: write.old.controller(),
            old: ManagedFields::of(write.old, None),
            new: OnceCell::new(),
            old_owners: Default::default(),
            new_owners: Default::default(),
            writer: OnceCell::new(),
        }
    }

    /// The first rung of the ladder that holds.
    pub fn offender(&self, loss: &Loss) -> Offender {
        let declared = self.write.manager.filter(|manager| !manager.is_empty());
        let found = (declared.map(|manager| (clip(manager), Evidence::Declared)))
            .or_else(|| self.owner_of_bad_value(loss).map(|manager| (clip(manager), Evidence::ManagedFields)))
            .or_else(|| self.writer.get_or_init(|| self.find_writer()).clone());
        Offender {
            evidence: found.as_ref().map_or(Evidence::None, |(_, evidence)| *evidence),
            manager: found.map(|(manager, _)| manager),
            user: clip(self.write.user),
            owner: self.controller.as_ref().map(|owner| clip(&format!("{}/{}", owner.kind, owner.name))),
        }
    }

    /// The managers that owned the lost value.
    pub fn victims(&self, loss: &Loss) -> impl Iterator<Item = &str> {
        self.old_owners[loss.place as usize].get_or_init(|| self.old.owners(loss.place)).of(&loss.key)
    }

    fn new_fields(&self) -> &ManagedFields<'a> {
        self.new.get_or_init(|| ManagedFields::of(self.write.new, Some(&self.old)))
    }

    fn owner_of_bad_value(&self, loss: &Loss) -> Option<&str> {
        loss.new.as_ref()?;
        let owners = self.new_owners[loss.place as usize].get_or_init(|| self.new_fields().owners(loss.place));
        // When another webhook changes a value, its entry stays with whoever restarted the workload.
        the_only(owners.of(&loss.key)).filter(|manager| *manager != RESTART_MANAGER)
    }

    fn find_writer(&self) -> Option<(String, Evidence)> {
        // Any number of writes can lie between two stored versions, and the one that left a trace may be an innocent's.
        if self.write.request.is_empty() {
            return None;
        }
        let traced = self.new_fields().only_writer_since(&self.old).filter(|manager| *manager != RESTART_MANAGER);
        (traced.map(|manager| (clip(manager), Evidence::ManagedFields)))
            .or_else(|| self.infer().map(|manager| (clip(manager), Evidence::Inferred)))
    }

    /// A PUT that only deletes leaves no trace, so all that is left is a service account's name.
    fn infer(&self) -> Option<&str> {
        let account = self.write.service_account()?;
        if self.old.has_manager(account) {
            return Some(account);
        }
        let owner = self.controller.as_ref()?;
        let manager = self.old.owner_of_reference(&owner.uid)?;
        let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        let names = [manager, &owner.kind, group].map(|name| shorten(name, LONGEST_NAME).to_ascii_lowercase());
        let account = shorten(account, LONGEST_NAME).to_ascii_lowercase();
        let mut words = account.split(|c: char| !c.is_alphanumeric());
        words.any(|word| word.len() >= SHORTEST_WORD && names.iter().any(|name| name.contains(word))).then_some(manager)
    }
}
