//! Searches output for secret values.

use std::collections::BTreeSet;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::run;

/// The text has none of the values, plain or in base64, and no hash of either.
#[track_caller]
pub fn assert_no_trace_of(values: &[&str], text: &str) {
    let mut traces = BTreeSet::new();
    for value in values {
        for form in [value.to_string(), BASE64_STANDARD.encode(value)] {
            for hash in ["md5sum", "sha1sum", "sha256sum", "sha512sum"] {
                traces.insert(run(&mut Command::new(hash), &form).ok().stdout[..12].to_owned());
            }
            traces.insert(form);
        }
    }
    traces.retain(|trace| text.contains(trace));
    assert!(traces.is_empty(), "{traces:?}");
}
