//! Finds the row and the fix for a finding, and words the hint.

use std::borrow::Cow;

use super::case::Case;
use super::row::{KEY, Row, Sign, When};
use super::table::KNOWN_OFFENDERS;
use crate::workload::markers::{Change, Location};

/// A longer key could push the end of the hint out of an Event's note.
const LONGEST_KEY: usize = 128;

/// Goes from the surest sign to the weakest.
pub fn for_case(case: &Case) -> Cow<'static, str> {
    let key = &case.loss.slot.key;
    if let Some((_, fix)) = find(case, |sign| names_the_writer(sign, case)) {
        return with_key(fix, key);
    }
    if let Some((row, fix)) = find(case, |sign| marks_the_workload(sign, case)) {
        return match case.manager() {
            Some(_) => with_key(fix, key),
            None => as_a_guess(row, &with_key(fix, key)).into(),
        };
    }
    if case.manager().is_none() {
        let managers: Vec<_> = case.attribution.container_managers().collect();
        let manages_containers = |sign: &Sign| managers.iter().any(|name| sign.is_manager(name));
        if let Some((row, fix)) = find(case, manages_containers) {
            return as_a_guess(row, &with_key(fix, key)).into();
        }
    }
    let fallback = find(case, |sign| is_fallback(sign, case));
    fallback.map_or("", |(_, fix)| fix).into()
}

/// The first row that has such a sign and a fix for this loss.
fn find(case: &Case, holds: impl Fn(&Sign) -> bool) -> Option<(&'static Row, &'static str)> {
    for row in KNOWN_OFFENDERS {
        if row.signs.iter().any(&holds)
            && let Some((_, fix)) = row.fixes.iter().find(|(when, _)| fits(*when, case))
        {
            return Some((row, fix));
        }
    }
    None
}

fn names_the_writer(sign: &Sign, case: &Case) -> bool {
    match (sign, case.manager()) {
        (Sign::Undo, _) => case.attribution.is_undo(case.offender),
        (Sign::ReloadedRollout, _) => case.is_reloaders_variable_on_a_rollout(),
        (Sign::ByHand(prefix), Some(manager)) => manager.starts_with(prefix),
        (_, Some(manager)) => sign.is_manager(manager),
        (_, None) => false,
    }
}

fn marks_the_workload(sign: &Sign, case: &Case) -> bool {
    let owner = case.attribution.owner.as_ref();
    match *sign {
        Sign::OwnerGroup(group) => owner.is_some_and(|owner| owner.group() == group),
        Sign::Label(key) => case.write.old.label(key).is_some(),
        _ => false,
    }
}

fn is_fallback(sign: &Sign, case: &Case) -> bool {
    match sign {
        Sign::Diff => case.write.caller.is_none() && case.manager().is_none(),
        Sign::AnyOwner => case.attribution.owner.is_some(),
        Sign::Anyone => true,
        _ => false,
    }
}

fn fits(when: When, case: &Case) -> bool {
    // Nobody can mean to lose a deadline.
    let is_marker = case.rule.may_be_given_up;
    match when {
        When::ScaleDownDeadline => !is_marker,
        When::Overwritten => is_marker && case.loss.change != Change::Removed,
        When::TemplateAnnotation => {
            is_marker && case.loss.slot.location == Location::TemplateAnnotation
        }
        When::Field => case.loss.slot.location == Location::Field,
        When::Marker => is_marker,
        When::Always => true,
    }
}

/// People paste a fix into their configuration, so a key that could be more than a name there is left out.
fn with_key(fix: &'static str, key: &str) -> Cow<'static, str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte);
    if fix.contains(KEY) && key.len() <= LONGEST_KEY && key.bytes().all(is_plain) {
        fix.replace(KEY, key).into()
    } else {
        fix.into()
    }
}

fn as_a_guess(row: &Row, fix: &str) -> String {
    let (initial, rest) = fix.split_at(1);
    let initial = initial.to_ascii_lowercase();
    format!("If that was {}, {initial}{rest}", row.writer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::effect::Effect;
    use crate::policy::finding::Finding;
    use crate::policy::mode::Action;

    fn every_fix() -> impl Iterator<Item = (&'static Row, When, &'static str)> {
        let rows = KNOWN_OFFENDERS.iter();
        rows.flat_map(|row| row.fixes.iter().map(move |&(when, fix)| (row, when, fix)))
    }

    #[test]
    fn an_events_note_holds_every_hint_whole_after_the_longest_story() {
        let long = "x".repeat(1000);
        let stored = include_str!("../../../tests/cases/finding.jsonl");
        let mut finding: Finding = serde_json::from_str(stored).unwrap();
        finding.offender.manager = Some(long.clone());
        finding.offender.user = long.clone();
        finding.key = long.clone();
        (finding.old, finding.new) = (Some(long.clone()), Some(long.clone()));
        (finding.effect, finding.action) = (Effect::RestartCancelled, Action::Warned);

        for (row, _, fix) in every_fix() {
            finding.hint = as_a_guess(row, &with_key(fix, &long[..LONGEST_KEY])).into();
            assert!(finding.note().ends_with(&*finding.hint), "{fix}");
        }
    }

    #[test]
    fn a_fix_for_any_location_does_not_speak_of_annotations() {
        for (_, when, fix) in every_fix() {
            if !matches!(when, When::TemplateAnnotation) {
                assert!(!fix.contains("annotation"), "{fix}");
            }
        }
    }

    #[test]
    fn only_a_plain_key_is_put_into_a_fix() {
        let fix = "Ignore `annotations[\"KEY\"]`.";
        assert_eq!(
            with_key(fix, "example.com/at"),
            "Ignore `annotations[\"example.com/at\"]`."
        );
        for key in ["a\"], b", "${file(x)}", "a\nb", &"x".repeat(129)] {
            assert_eq!(with_key(fix, key), fix);
        }
    }
}
