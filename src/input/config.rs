//! Reads the configuration file.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

use super::files::open;
use crate::policy::Config;

const MAX_CONFIG: u64 = 1 << 20;

pub fn read_config(path: &Path) -> Result<Config> {
    let text = std::io::read_to_string(open(path)?.take(MAX_CONFIG + 1))?;
    ensure!(
        text.len() as u64 <= MAX_CONFIG,
        "a configuration is 1 MiB at most"
    );
    // Unlike a manifest, a configuration with a key twice is refused: half of it would be ignored in silence.
    let options =
        serde_saphyr::options! { strict_booleans: true, with_snippet: false, emit_comments: false };
    let mut documents: Vec<Config> = serde_saphyr::from_multiple_with_options(&text, options)?;
    ensure!(
        documents.len() <= 1,
        "it holds {} YAML documents, and a configuration is one",
        documents.len()
    );
    Ok(documents.pop().unwrap_or_default())
}
