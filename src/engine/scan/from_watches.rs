//! Fills a scan's inventory from what watches have brought.

use anyhow::anyhow;

use super::inventory::Inventory;
use crate::engine::watched::WatchedObject;

pub fn gather<'a>(objects: impl Iterator<Item = &'a WatchedObject>) -> Inventory {
    let mut inventory = Inventory::default();
    for object in objects {
        match object {
            WatchedObject::Summary(summary, risk) => {
                inventory.snapshot.add(Ok(summary.clone()));
                if let Some(risk) = risk {
                    inventory
                        .risks
                        .insert(summary.id().to_owned(), *risk.clone());
                }
            }
            WatchedObject::Finding(finding) => inventory.findings.push(*finding.clone()),
            WatchedObject::Warning(subject, warning) => {
                inventory
                    .diagnostics
                    .add_warning(subject.clone(), *warning.clone());
            }
            WatchedObject::Node { name, is_ready } => {
                inventory.diagnostics.nodes.insert(name.clone(), *is_ready);
            }
            WatchedObject::Unreadable(gap) => inventory.gaps.push(anyhow!(gap.clone())),
            WatchedObject::Source(_)
            | WatchedObject::Record(_)
            | WatchedObject::Namespace(_)
            | WatchedObject::Rotation(_)
            | WatchedObject::LookRequest(..)
            | WatchedObject::OfNoInterest => {}
        }
    }
    inventory
}
