use serde_json::{Value, json};

use super::namespace::MODE_LABEL;
use super::*;
use crate::workload::markers::Markers;
use crate::workload::{Object, Workload, kinds};

const ON: &str = RESTART_ON;
const AUTO: &str = "reloader.stakater.com/auto";
const RELOAD: &str = "secret.reloader.stakater.com/reload";
const SOURCES: [&str; 4] = ["secret/db", "secret/db-2", "secret/tls", "configmap/app-1"];

fn workload(annotations: &Value, of_template: &Value) -> Workload {
    let template = json!({"metadata": {"annotations": of_template}, "spec": {}});
    let object = json!({"metadata": {"name": "web", "annotations": annotations}, "spec": {"template": template}});
    let (text, kind) = (object.to_string(), kinds::named("apps", "Deployment"));
    let object = Object::parse(&text).unwrap();
    Workload::read(kind.unwrap(), &object, &Markers::default()).unwrap()
}

fn namespace(metadata: Value) -> NamespaceOptIn {
    NamespaceOptIn::of(&Object::parse(&json!({"metadata": metadata}).to_string()).unwrap())
}

/// `secret/tls` has Reloader's `match`, and `secret/db-2` its `ignore`.
fn chosen(opt_in: OptIn) -> String {
    let is_chosen = |name: &&str| {
        let marks = ReloaderMarks {
            matches: *name == "secret/tls",
            ignore: *name == "secret/db-2",
        };
        opt_in.chooses(&name.parse().unwrap(), marks)
    };
    Vec::from_iter(SOURCES.into_iter().filter(is_chosen)).join(" ")
}

#[test]
fn restart_on_chooses_sources_and_a_namespace_gives_the_default() {
    let all = SOURCES.join(" ");
    for (own, default, expected) in [
        (json!({}), json!({}), ""),
        (json!({ON: "*"}), json!({}), &all),
        (json!({}), json!({ON: "*"}), &all),
        (json!({ON: "None"}), json!({ON: "*"}), ""),
        (json!({ON: "secret/db"}), json!({ON: "*"}), "secret/db"),
        (
            json!({ON: " Secrets/DB,\r\n cm/app-*,\n"}),
            json!({}),
            "secret/db configmap/app-1",
        ),
        (json!({ON: "none", AUTO: "true"}), json!({}), ""),
        (json!({AUTO: "true"}), json!({ON: "none"}), ""),
        (json!({ON: "*", AUTO: "false"}), json!({}), &all),
    ] {
        let (web, shop) = (
            workload(&own, &json!({})),
            namespace(json!({"annotations": default})),
        );
        let opt_in = web.opt_in(&shop, true);
        assert_eq!(chosen(opt_in), expected, "{own} {default}");
        assert_eq!(opt_in.mistake, None);
    }
}

#[test]
fn reloaders_annotations_choose_as_they_do_for_reloader() {
    let (none, shop) = (json!({}), NamespaceOptIn::default());
    let of_secrets = "secret.reloader.stakater.com/auto";
    let exclude = "secrets.exclude.reloader.stakater.com/reload";
    let all = "secret/db secret/tls configmap/app-1";
    for (own, of_template, expected) in [
        (json!({AUTO: "T"}), &none, all),
        (json!({AUTO: "false"}), &none, ""),
        (
            json!({AUTO: "false", of_secrets: "1"}),
            &none,
            "secret/db secret/tls",
        ),
        (json!({RELOAD: "d., app-1, ls"}), &none, "secret/db"),
        (json!({RELOAD: "db.*"}), &none, "secret/db"),
        (
            json!({"reloader.stakater.com/search": "true"}),
            &none,
            "secret/tls",
        ),
        (
            json!({AUTO: "true", exclude: "x, db"}),
            &none,
            "secret/tls configmap/app-1",
        ),
        (json!({}), &json!({AUTO: "true", exclude: "db"}), all),
        (json!({AUTO: "false"}), &json!({AUTO: "true"}), ""),
        // The workload's own annotation applies to Secrets alone.
        (
            json!({RELOAD: "db"}),
            &json!({AUTO: "true"}),
            "secret/db configmap/app-1",
        ),
    ] {
        let web = workload(&own, of_template);
        assert_eq!(chosen(web.opt_in(&shop, true)), expected, "{own}");
        assert_eq!(chosen(web.opt_in(&shop, false)), "");
    }
}

#[test]
fn only_an_exact_name_or_reloaders_list_counts_without_a_container() {
    let known = SOURCES.map(|it| it.parse::<Source>().unwrap());
    for (own, expected) in [
        (json!({ON: "*,secret/db,cm/app-*"}), vec!["secret/db"]),
        (json!({AUTO: "true"}), vec![]),
        (json!({RELOAD: "db,t.*"}), vec!["secret/db", "secret/tls"]),
    ] {
        let (web, shop) = (workload(&own, &json!({})), NamespaceOptIn::default());
        let sources = web.opt_in(&shop, true).sources_by_name(&known.each_ref());
        assert_eq!(
            Vec::from_iter(sources.iter().map(Source::kubectl_name)),
            expected
        );
    }
}

#[test]
fn a_mistake_is_named_on_the_workload_and_in_its_namespace() {
    let window = "rollout-guard.dev/restart-window";
    for (key, value, words) in [
        (ON, "true", r#""true" is not secret/NAME"#),
        (ON, "", "nothing is named"),
        (ON, "none,secret/db", r#""none" is not"#),
        (ON, "secret/db-[0-9]", "only * is a wildcard"),
        (ON, "secret/a\u{1b}[31m", "is no name"),
        (ON, &"secret/a,".repeat(1000), "more than 8192 bytes"),
        (RESTART_ALLOW, "evict,downtiem", r#""downtiem" is neither"#),
        (window, "", "no window is given"),
        (window, "Mo-Fr 02:00-05:00", r#""mo-fr" is no day"#),
        (window, "2-5", "no span of time"),
        (window, "02:00-25:00", "no span of time"),
        (window, "02:00-02:00", "ends when it begins"),
        (window, "02:00-05:00 Berlin", r#""berlin" is no time zone"#),
        (window, "02:00-05:00 UTC Mon", "follows the end"),
        (AUTO, "yes", "neither true nor false"),
        (RELOAD, "db-(", "no regular expression"),
        (RELOAD, "(a{999}){999}", "no regular expression"),
    ] {
        let (annotations, plain) = (json!({key: value}), NamespaceOptIn::default());
        let web = workload(&annotations, &json!({}));
        let mistake = web.opt_in(&plain, true).mistake.expect(value);
        assert!(
            mistake.contains(key) && mistake.contains(words),
            "{mistake}"
        );
        assert!(!mistake.contains('\u{1b}'));
        let own = web.restart_annotations.as_ref().unwrap();
        assert_eq!(own.mistakes(true), [mistake]);
        if key.starts_with("rollout-guard") {
            let shop = namespace(json!({"annotations": annotations}));
            let other = workload(&json!({}), &json!({}));
            assert_eq!(other.opt_in(&shop, true).mistake, Some(mistake));
            assert_eq!(shop.mistakes(), [mistake]);
        }
    }
}

#[test]
fn a_namespaces_label_sets_the_mode_and_a_garbled_one_disables() {
    use RestarterMode::*;
    for (labels, mode, mistakes) in [
        (json!({}), Manual, 0),
        (json!({MODE_LABEL: "Auto"}), Auto, 0),
        (json!({MODE_LABEL: "off"}), Disabled, 1),
    ] {
        let shop = namespace(json!({"labels": labels}));
        assert_eq!((shop.mode(Manual), shop.mistakes().len()), (mode, mistakes));
    }
}

#[test]
fn a_window_opens_by_its_own_zones_clock() {
    let nights = "Mon-Fri 02:00-05:00 Europe/Berlin";
    // 2026-07-03 is a Friday. Berlin skips 02:00 to 03:00 on 2026-03-29.
    for (window, now, opens) in [
        (nights, "07-03T00:00", "07-03T00:00"),
        (nights, "07-03T02:59", "07-03T02:59"),
        (nights, "07-03T03:00", "07-06T00:00"),
        (nights, "01-05T00:30", "01-05T01:00"),
        (
            "monday – FRIDAY 2:00 - 5:00\n",
            "07-03T01:00",
            "07-03T02:00",
        ),
        ("Fri 22:00-02:00", "07-04T01:00", "07-04T01:00"),
        ("Fri 22:00-02:00", "07-03T01:00", "07-03T22:00"),
        ("Sat-Mon", "07-06T23:59", "07-06T23:59"),
        ("Tue, Sun 23:00-24:00", "07-03T12:00", "07-05T23:00"),
        ("00:00-24:00", "07-03T12:00", "07-03T12:00"),
        ("09:00-10:00 asia/kolkata", "07-03T12:00", "07-04T03:30"),
        (
            "Sun 02:00-03:00 Europe/Berlin",
            "03-22T12:00",
            "04-05T00:00",
        ),
    ] {
        let time = |text| format!("2026-{text}Z").parse().unwrap();
        let opening = Window::parse(window).unwrap().next_opening(time(now));
        assert_eq!(opening, time(opens), "{window} at {now}");
    }
}
