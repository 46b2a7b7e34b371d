//! What the commands keep of an object of any kind that stands above pods. Its metadata tells all of it.

use super::object::Object;
use super::reference::WorkloadRef;
use super::revision::Revision;
use super::sources::Reloads;

#[derive(Debug, Clone)]
pub struct Owner {
    pub reference: WorkloadRef,
    /// The id of its controller.
    pub owner: Option<String>,
    pub reloads: Option<Box<Reloads>>,
    /// As for a [`Revision`].
    pub is_revived: bool,
}

impl Owner {
    /// The kind is given because the items of a list do not name theirs.
    pub fn read(api_version: &str, kind: &str, object: &Object) -> Self {
        Self {
            reference: WorkloadRef {
                api_version: api_version.to_owned(),
                kind: kind.to_owned(),
                namespace: object.namespace().to_owned(),
                name: object.name().to_owned(),
                uid: object.uid().to_owned(),
            },
            owner: object.controller().map(|it| object.id_of_owner(&it)),
            reloads: Reloads::of(object),
            is_revived: Revision::was_revived(object),
        }
    }
}
