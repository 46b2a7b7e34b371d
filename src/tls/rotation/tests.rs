use super::*;

fn day(number: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + number * 86_400).unwrap()
}

fn step(
    stored: &SecretData,
    in_use: Option<&SecretData>,
    trust: BundleTrust,
    on: i64,
) -> SecretData {
    let next = stored
        .next_step(in_use, trust, &["guard.system.svc".to_owned()], day(on))
        .unwrap();
    let mut data = BTreeMap::new();
    next.write_to(&mut data);
    assert!(SecretData::from_data(&data) == next);
    next
}

fn first() -> SecretData {
    step(&SecretData::default(), None, BundleTrust::Pending, 0)
}

#[test]
fn a_new_pair_serves_only_after_its_ca_is_trusted() {
    let first = first();
    assert!(step(&first, None, BundleTrust::Spread, 274) == first);

    let staged = step(&first, None, BundleTrust::Spread, 276);
    assert!(staged.current == first.current && staged.bundle.starts_with(&first.bundle));
    assert_eq!(staged.bundle.matches(PEM_END).count(), 2);
    assert!(step(&staged, None, BundleTrust::Pending, 277) == staged);

    let second = step(&staged, None, BundleTrust::Spread, 277);
    assert!(Some(&second.current) == staged.staged.as_ref() && second.bundle == staged.bundle);

    let staged_again = step(&second, None, BundleTrust::Spread, 600);
    assert!(!staged_again.bundle.contains(&first.bundle));
    assert!(
        staged_again
            .bundle
            .starts_with(&second.bundle[first.bundle.len()..])
    );
}

#[test]
fn a_deleted_or_damaged_secret_keeps_the_pair_in_use_and_stages_another() {
    let first = first();
    let restored = step(&SecretData::default(), Some(&first), BundleTrust::Spread, 1);
    assert!(restored.current == first.current && restored.staged.is_some());

    let with_another_ca = SecretData {
        bundle: self::first().bundle,
        ..first.clone()
    };
    assert!(
        step(&with_another_ca, Some(&first), BundleTrust::Spread, 1)
            .bundle
            .starts_with(&first.bundle)
    );
}

#[test]
fn a_pair_that_cannot_serve_is_replaced_at_once() {
    let first = first();
    let after_expiry = step(&first, Some(&first), BundleTrust::Pending, 400);
    assert!(after_expiry.can_serve("guard.system.svc", day(700)));

    let renamed = first
        .next_step(
            None,
            BundleTrust::Pending,
            &["other.system.svc".to_owned()],
            day(1),
        )
        .unwrap();
    assert!(renamed.can_serve("other.system.svc", day(2)));
}

#[test]
fn a_staged_pair_that_is_not_valid_yet_is_replaced_and_never_served() {
    let first = first();
    let from_a_fast_clock = step(&first, None, BundleTrust::Spread, 280);

    let next = step(&from_a_fast_clock, None, BundleTrust::Spread, 277);
    assert!(next.current == first.current);
    assert!(next.staged.is_some() && next.staged != from_a_fast_clock.staged);
    assert!(step(&next, None, BundleTrust::Spread, 277).can_serve("guard.system.svc", day(277)));
}

#[test]
fn a_current_pair_that_is_not_valid_yet_is_treated_as_damaged() {
    let first = first();
    let from_a_fast_clock = step(&SecretData::default(), None, BundleTrust::Pending, 5);

    let while_serving = step(&from_a_fast_clock, Some(&first), BundleTrust::Pending, 1);
    assert!(while_serving.current == first.current);
    let at_the_start = step(&from_a_fast_clock, None, BundleTrust::Pending, 1);
    assert!(at_the_start.current != from_a_fast_clock.current);
    assert!(at_the_start.can_serve("guard.system.svc", day(1)));
}

/// This Secret has format version 1, and is in the middle of a rotation. Its keys are throwaways, made for this test.
#[test]
fn the_released_secret_is_read_whole_and_its_rotation_is_finished() {
    let json = include_str!("../../../tests/released/certificate-secret.json");
    let secret: k8s_openapi::api::core::v1::Secret = serde_json::from_str(json).unwrap();
    let written_at = secret.metadata.creation_timestamp.unwrap().0;
    let data = secret.data.unwrap();
    let hosts = ["rollout-guard.rollout-guard.svc".to_owned()];

    let stored = SecretData::from_data(&data);
    let mut written_back = BTreeMap::new();
    stored.write_to(&mut written_back);
    assert_eq!(written_back, data);

    let next_step = |trust| stored.next_step(None, trust, &hosts, written_at).unwrap();
    assert!(next_step(BundleTrust::Pending) == stored);
    assert!(Some(next_step(BundleTrust::Spread).current) == stored.staged);
}
