//! The values of markers that nothing may print. A plain hash of a Secret lets anyone test guesses of its content.

use super::slot::Location;
use super::table::derives_from_a_secret;
use crate::workload::times::marker_time;

/// What stands for such a value.
pub const HIDDEN: &str = "(hidden)";

const TELLING_WORDS: [&str; 6] = ["checksum", "hash", "sha", "md5", "digest", "secret"];
/// A hash that was cut short, as `sha256sum | trunc 8` does.
const SHORT_HEX: usize = 8;
/// Nothing else that a marker holds has this many letters and digits in a row.
const LONG_RUN: usize = 16;

/// Whether the value may derive from a Secret. Of a user's own marker, only its key and its looks can tell.
pub fn is_hidden(location: Location, key: &str, value: &str) -> bool {
    if value.is_empty() {
        return false;
    }
    if derives_from_a_secret(location, key) {
        return true;
    }
    if marker_time(value).is_some() {
        return false;
    }
    let key = key.to_ascii_lowercase();
    TELLING_WORDS.iter().any(|word| key.contains(word)) || holds_a_digest(value)
}

/// The value as a message or a finding has it.
pub fn shown<'a>(location: Location, key: &str, value: &'a str) -> &'a str {
    if is_hidden(location, key, value) {
        HIDDEN
    } else {
        value
    }
}

fn holds_a_digest(value: &str) -> bool {
    let is_short_hex = |run: &str| {
        run.len() >= SHORT_HEX
            && run.bytes().all(|byte| byte.is_ascii_hexdigit())
            && run.bytes().any(|byte| byte.is_ascii_alphabetic())
    };
    let is_long_code =
        |run: &str| run.len() >= LONG_RUN && run.bytes().any(|byte| byte.is_ascii_digit());
    let mut words = value.split(|it: char| !it.is_ascii_alphanumeric());
    let mut base64 = value.split(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it));
    words.any(is_short_hex) || base64.any(is_long_code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_may_derive_from_a_secret_is_hidden() {
        let own = "example.com/restart";
        for (key, value, expected) in [
            ("reloader.stakater.com/last-reloaded-from", "{}", true),
            ("wave.pusher.com/config-hash", "1700000000", true),
            ("secrets.doppler.com/secretsupdate.db", "W/1", true),
            ("secrets.infisical.com/managed-secret.db", "W/1", true),
            ("wave.pusher.com/config-hash", "", false),
            ("checksum/db", "4021", true),
            (own, "5d1f0c9b", true),
            (own, "sha256:5d1f0c9b7a3e42d68c10f2b4a9e7d3c5", true),
            (own, "XR8Mm3o+QtaMEPK0qe/TxbaoDhQ=", true),
            (own, "release-42", false),
            (own, "1700000001000", false),
            (
                "keel.sh/update-time",
                "2026-03-02 09:00:00.123456789 +0000 UTC",
                false,
            ),
            (
                "vso.secrets.hashicorp.com/restartedAt",
                "2026-03-02T09:00:00Z",
                false,
            ),
        ] {
            for location in [Location::TemplateAnnotation, Location::Annotation] {
                assert_eq!(is_hidden(location, key, value), expected, "{key}: {value}");
            }
        }
    }
}
