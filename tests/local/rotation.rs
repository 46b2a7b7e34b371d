//! The arguments of `stale` and `restart`, which are checked before any cluster is asked.

use crate::run_with;

#[test]
fn bad_arguments_name_their_cause() {
    for (arguments, cause) in [
        ("stale db", "is not secret/NAME or configmap/NAME"),
        ("stale deploy/web", "is not secret/NAME or configmap/NAME"),
        ("stale --since 2026-03-02T09:00:00", "has no zone"),
        ("stale --since 2999-01-01T00:00:00Z", "in the future"),
        ("restart", "required"),
        ("restart -A --since 2h", "required"),
        ("restart secret/", "is not secret/NAME"),
        ("restart secret/db deploy/web -l app=web", "not both"),
        ("restart secret/db --exclude web", "expected KIND/NAME"),
        ("restart secret/db --settle 10", "with its unit"),
        ("wait deploy/web --settle=-1s", "with its unit"),
        (
            "restart job/backup --evict",
            "no kind that this command knows",
        ),
        ("restart deploy/web --parallel 0", "--parallel"),
        (
            "restart deploy/web --evict --field-manager me",
            "cannot be used with",
        ),
        (
            "restart deploy/web --evict --timeout 0",
            "--timeout other than 0",
        ),
    ] {
        run_with(&[], arguments).exits(2).says(&[cause]);
    }
}

#[test]
fn an_old_value_that_cannot_be_used_is_refused_and_never_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    std::fs::write(path("short"), "1234567\r\n").unwrap();
    std::fs::write(path("good"), "first-value").unwrap();
    for (flags, cause) in [
        (
            format!("--old-value {}", path("short")),
            "fewer than 8 bytes",
        ),
        ("--old-value /dev/zero".to_owned(), "more than 1 MiB"),
        (
            "--old-value first-value".to_owned(),
            "Give a file that holds the value",
        ),
        (
            "--old-value --first-value".to_owned(),
            "Give a file that holds the value",
        ),
        (
            format!("--old-value {0} --receipt {0}", path("good")),
            "would overwrite",
        ),
        ("--receipt -".to_owned(), "needs a file"),
    ] {
        for command in ["stale", "restart secret/db"] {
            let ran = run_with(&[], &format!("{command} {flags}"))
                .exits(2)
                .says(&[cause]);
            assert!(!ran.text().contains("first-value") && !ran.text().contains("1234567"));
        }
    }
    assert_eq!(
        std::fs::read_to_string(path("good")).unwrap(),
        "first-value"
    );
    run_with(&[], "restart -f - --old-value -")
        .exits(2)
        .says(&["both read standard input"]);
}
