//! Reads the file of `--old-value`.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow};

use super::files::open;
use crate::workload::sources::OldValue;

/// No error names the file, since someone may have typed the value itself in its place.
pub fn read_old_value(path: &Path) -> Result<OldValue> {
    let mut text = Vec::new();
    let one_too_many = OldValue::MOST_BYTES as u64 + 1;
    open(path)
        .and_then(|file| file.take(one_too_many).read_to_end(&mut text))
        .map_err(|error| {
            anyhow!("cannot read the file of --old-value: {error}. Give a file that holds the value, or - for standard input")
        })?;
    OldValue::new(&text).map_err(|why| anyhow!("cannot use the value of --old-value: {why}"))
}
