//! The rule `scale-down-deadline`: Argo Rollouts' deadline for old pods must be a time, or absent.

use super::rule::{Loss, Rule, Update};
use crate::policy::effect::Effect;
use crate::workload::deadline::{self, ScaleDownDeadline};
use crate::workload::markers::{AnnotationMap, Change, Location, Restoration, Slot};
use crate::workload::{Json, Unreadable};

pub static RULE: Rule = Rule {
    name: "scale-down-deadline",
    subject: "deadline",
    usual_location: Location::Annotation,
    event_reason,
    may_be_given_up: false,
    check,
};

fn event_reason(change: Change) -> &'static str {
    match change {
        Change::Blanked => "ScaleDownDeadlineBlanked",
        _ => "ScaleDownDeadlineGarbled",
    }
}

fn check<'a>(update: &Update<'a>, _: &[Slot<'a>]) -> Result<Vec<Loss<'a>>, Unreadable> {
    let (old, new) = (update.write.old, update.write.new);
    let mut losses = check_map(AnnotationMap::OWN, old.annotations(), new.annotations())?;
    let (old, new) = (&update.old_template, &update.new_template);
    losses.extend(check_map(
        AnnotationMap::TEMPLATE,
        old.annotations,
        new.annotations,
    )?);
    Ok(losses)
}

fn check_map<'a>(
    map: AnnotationMap<'a>,
    old: Option<Json<'a>>,
    new: Option<Json<'a>>,
) -> Result<Vec<Loss<'a>>, Unreadable> {
    let mut losses = Vec::new();
    if old == new {
        return Ok(losses);
    }
    let old = map.pick(old, deadline::is_key)?;
    for after in map.pick(new, deadline::is_key)? {
        let (change, effect) = match ScaleDownDeadline::read(&after.text) {
            ScaleDownDeadline::At(_) => continue,
            ScaleDownDeadline::Blank => (Change::Blanked, Effect::ScaleDownStuck),
            ScaleDownDeadline::Garbled => (Change::Garbled, Effect::ScaleDownEarly),
        };
        let before = old.iter().find(|before| before.slot == after.slot);
        let restoration = match before {
            Some(before) if before.text == after.text => continue,
            Some(before) if ScaleDownDeadline::read(&before.text).is_valid() => {
                Restoration::Set(after.slot.clone(), before.json)
            }
            _ => Restoration::Drop(after.slot.clone()),
        };
        losses.push(Loss {
            change,
            effect,
            slot: after.slot,
            old: before.map(|before| before.text.clone()),
            new: Some(after.text),
            stored_slots: Vec::from_iter(before.map(|before| before.slot.clone())),
            restoration: Some(restoration),
        });
    }
    Ok(losses)
}
