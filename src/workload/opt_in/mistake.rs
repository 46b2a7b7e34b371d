//! Puts a mistake in an annotation or label into a sentence that names it.

use crate::workload::text::excerpt;

const LONGEST_VALUE: usize = 8192;
const LONGEST_MISTAKE: usize = 300;

pub(super) fn read<T>(
    key: &str,
    text: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, String> {
    if text.len() > LONGEST_VALUE {
        return Err(format!("{key} has more than {LONGEST_VALUE} bytes."));
    }
    parse(text).map_err(|why| format!("In {key}, {}.", excerpt(&why, LONGEST_MISTAKE)))
}
