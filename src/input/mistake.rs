//! What a parser says about a text that it cannot read.

use std::fmt::Display;

#[derive(Debug)]
pub struct Mistake {
    pub line: u64,
    pub cause: String,
}

impl Mistake {
    /// Leaves out the parser's own position, which counts from the start of the document and not of the file.
    pub fn of_parser(error: &impl Display, line: u64) -> Self {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        Self {
            line,
            cause: cause.to_owned(),
        }
    }
}

/// Cuts the value out of serde's `invalid type: string "…", expected a map`. It can be, or hold, the hash of a Secret.
pub fn without_value(message: &str) -> String {
    let value_start = ["invalid type: ", "invalid value: "]
        .into_iter()
        .find_map(|words| message.find(words))
        .and_then(|start| Some(start + message[start..].find(['"', '`'])?));
    let Some(value_start) = value_start else {
        return message.to_owned();
    };
    let (before, rest) = message.split_at(value_start);
    let after = rest.rfind(", expected ").map_or("", |end| &rest[end..]);
    format!("{}{after}", before.trim_end())
}
