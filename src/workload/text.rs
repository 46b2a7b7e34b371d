//! Makes other people's text safe to put in a message, a line or a command.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;

/// The longest value that a finding repeats, in bytes.
const MAX_VALUE: usize = 1024;

/// Characters that move a cursor, break a line or reorder what a reader sees.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_unsafe(
    text: &str,
    escape: impl Fn(&mut String, char) -> std::fmt::Result,
) -> Cow<'_, str> {
    // No early exit, so that the usual all-ASCII text is checked many bytes at a time.
    if text
        .bytes()
        .fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
    {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let written = if is_unsafe(c) {
            escape(&mut safe, c)
        } else {
            safe.write_char(c)
        };
        written.expect("a String takes any write");
    }
    safe.into()
}

/// The text on one line, with unsafe characters spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape_unsafe(text, |out, c| write!(out, "{}", c.escape_default()))
}

/// The value as one line of JSON that is safe on a terminal too.
pub fn json_line(value: &impl Serialize) -> String {
    // Room for a finding, which would otherwise grow its buffer three times.
    let mut line = Vec::with_capacity(1000);
    serde_json::to_writer(&mut line, value).expect("our own types have string keys");
    let line = String::from_utf8(line).expect("JSON is UTF-8");
    match escape_unsafe(&line, |out, c| write!(out, "\\u{:04x}", u32::from(c))) {
        Cow::Borrowed(_) => line,
        Cow::Owned(escaped) => escaped,
    }
}

/// At most `bytes` of the text, ending in `...` where it was cut.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!(
        "{}...",
        &text[..text.floor_char_boundary(bytes.saturating_sub(3))]
    )
    .into()
}

/// A printable excerpt of at most `bytes`.
pub fn excerpt(text: &str, bytes: usize) -> Cow<'_, str> {
    match printable(&text[..text.floor_char_boundary(bytes + 4)]) {
        Cow::Borrowed(plain) => shorten(plain, bytes),
        Cow::Owned(escaped) => shorten(&escaped, bytes).into_owned().into(),
    }
}

/// A value as a finding keeps it.
pub fn clip(text: impl AsRef<str> + Into<String>) -> String {
    if text.as_ref().len() <= MAX_VALUE {
        text.into()
    } else {
        shorten(text.as_ref(), MAX_VALUE).into_owned()
    }
}

/// `first/second`, as a finding keeps it.
pub fn clip_pair(first: &str, second: &str) -> String {
    clip([&shorten(first, MAX_VALUE), "/", &shorten(second, MAX_VALUE)].concat())
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(&printable(text))
        .expect("printable text has no NUL")
        .into_owned()
}

/// The words of an annotation, in lower case. Commas and white space separate them.
pub fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c == ',' || c.is_whitespace());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `1 pod`, `2 pods`.
pub fn count(number: impl std::fmt::Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `web-0, web-1 and 7 more`
pub fn some_names(names: impl IntoIterator<Item: ToString>) -> String {
    const NAMED: usize = 5;
    let mut names = names.into_iter();
    let named = names.by_ref().take(NAMED).map(|name| name.to_string());
    let named = Vec::from_iter(named).join(", ");
    match names.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_moves_a_cursor_survives() {
        let hostile = "a\x1b[2J\r\n\u{9b}\u{202e}é";
        assert_eq!(printable(hostile), r"a\u{1b}[2J\r\n\u{9b}\u{202e}é");
        let line = json_line(&hostile);
        assert_eq!(line, r#""a\u001b[2J\r\n\u009b\u202eé""#);
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), hostile);
    }

    #[test]
    fn a_cut_falls_between_characters() {
        assert_eq!(shorten("ééééé", 8), "éé...");
        assert_eq!(shorten("ééééé", 10), "ééééé");
        assert_eq!(excerpt("abcde🚀🚀", 5), "ab...");
        assert_eq!(excerpt("\n\n\n", 5), r"\n...");
    }
}
