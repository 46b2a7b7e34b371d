//! Reads one YAML document, in kubectl's dialect.

use std::io::Read;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_saphyr::{DuplicateKeyPolicy, Options, Spanned};

use super::mistake::Mistake;
use super::pieces::{Cutter, Piece, Syntax};
use super::yaml_value::YamlValue;

const MAX_DEPTH: usize = 100;

pub fn read(text: impl Read, first_line: u64, hand_over: &dyn Fn(Piece)) -> Result<(), Mistake> {
    let lines_above = first_line - 1;
    let cutter = Cutter::new(YamlSyntax { lines_above }, first_line, hand_over);
    serde_saphyr::with_deserializer_from_reader_with_options(text, options(), |source| {
        cutter.cut(source)
    })
    .map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        match error {
            serde_saphyr::Error::Budget { .. } => Mistake {
                line: lines_above + line,
                cause: format!("it is past a limit: {MAX_DEPTH} levels of nesting, or the number of anchors, aliases or merge keys"),
            },
            _ => Mistake::of_parser(&error, lines_above + line),
        }
    })
}

/// kubectl and Helm read YAML 1.1, where `0644` is octal and `yes` is true, and let the last of two equal keys count.
fn options() -> Options {
    // Size is no limit for a stream. The limits on aliases, which can make a small file huge, stay.
    let budget = serde_saphyr::budget! {
        max_reader_input_bytes: None,
        max_events: usize::MAX,
        max_nodes: usize::MAX,
        max_total_scalar_bytes: usize::MAX,
        max_depth: MAX_DEPTH,
        enforce_alias_anchor_ratio: false,
    };
    serde_saphyr::options! {
        budget: budget,
        legacy_octal_numbers: true,
        // A map keeps its last value anyway, and this spares the parser a set of the keys.
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        with_snippet: false,
        emit_comments: false,
    }
}

struct YamlSyntax {
    lines_above: u64,
}

impl Syntax for YamlSyntax {
    fn read<'de, D: Deserializer<'de>>(&self, source: D) -> Result<(Box<RawValue>, u64), D::Error> {
        let node = Spanned::<YamlValue>::deserialize(source)?;
        let json = to_raw_value(&node.value.0).map_err(D::Error::custom)?;
        Ok((json, self.lines_above + node.referenced.line()))
    }
}
