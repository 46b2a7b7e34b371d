//! A run's state as a Rotation stores it. It names every pod, and a large DaemonSet's would not fit an object as JSON.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};

use crate::history::restart::RunState;
use crate::workload::text::json_line;

const LARGEST: u64 = 16 * 1024 * 1024;

pub fn pack(run: &RunState) -> String {
    let mut packed = Vec::new();
    GzEncoder::new(json_line(run).as_bytes(), Compression::default())
        .read_to_end(&mut packed)
        .expect("memory can be read");
    BASE64_STANDARD.encode(packed)
}

/// None for the state of another release. The Rotation's attempts are enough to go on from.
pub fn unpack(text: &str) -> Option<RunState> {
    let (packed, mut json) = (BASE64_STANDARD.decode(text).ok()?, Vec::new());
    let mut unpacked = GzDecoder::new(packed.as_slice()).take(LARGEST);
    unpacked.read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}
