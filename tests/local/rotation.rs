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
