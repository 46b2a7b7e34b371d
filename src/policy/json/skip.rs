//! Finds the end of a JSON value, and checks it on the way.
//!
//! Nearly all of a review is skipped, so this loop is most of what one costs. It is ours because the skips of
//! serde_json, jiter and sonic-rs all took over half as long again, which misses the CPU target. It knows only what the
//! API server usually sends, and leaves the rest to serde_json.

use serde::de::IgnoredAny;

/// Below this, recursion gives way to serde_json's loop, which takes any depth.
const MAX_RECURSION: u8 = 48;

/// The first place at or after `at` that is no white space.
#[inline]
pub(super) fn space(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = text.get(at) {
        at += 1;
    }
    at
}

/// The place after `byte`, if that is the next thing in the text.
#[inline]
pub(super) fn token(text: &[u8], at: usize, byte: u8) -> Option<usize> {
    if text.get(at) == Some(&byte) {
        return Some(at + 1);
    }
    let at = space(text, at);
    (text.get(at) == Some(&byte)).then_some(at + 1)
}

/// The first quote, backslash or control character at or after `at`, looking at eight bytes at a time.
#[inline]
pub(super) fn plain_text(text: &[u8], mut at: usize) -> usize {
    const EACH: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u8| word.wrapping_sub(EACH * u64::from(limit)) & !word;
    while let Some(bytes) = text.get(at..at + 8) {
        let word = u64::from_le_bytes(bytes.try_into().expect("eight bytes"));
        let equal = |byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
        let found = (below(word, b' ') | equal(b'"') | equal(b'\\')) & (EACH << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + text.iter().skip(at).take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// The end of the string whose content starts at `at`.
#[inline]
pub(super) fn string(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = plain_text(text, at);
        at += match text.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', digits @ ..] if digits.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

/// The end of the value that comes next.
#[inline]
pub(super) fn value(text: &[u8], at: usize, depth: u8) -> Option<usize> {
    match text.get(at..)? {
        [b'"', ..] => string(text, at + 1),
        [b'{', b'}', ..] => Some(at + 2),
        [b'{', ..] if depth < MAX_RECURSION => object(text, at + 1, depth + 1),
        _ => other(text, at, depth),
    }
}

fn object(text: &[u8], mut at: usize, depth: u8) -> Option<usize> {
    if let Some(end) = token(text, at, b'}') {
        return Some(end);
    }
    loop {
        at = string(text, token(text, at, b'"')?)?;
        at = value(text, token(text, at, b':')?, depth)?;
        match token(text, at, b',') {
            Some(next) => at = next,
            None => return token(text, at, b'}'),
        }
    }
}

fn array(text: &[u8], mut at: usize, depth: u8) -> Option<usize> {
    if let Some(end) = token(text, at, b']') {
        return Some(end);
    }
    loop {
        at = value(text, at, depth)?;
        match token(text, at, b',') {
            Some(next) => at = next,
            None => return token(text, at, b']'),
        }
    }
}

fn other(text: &[u8], at: usize, depth: u8) -> Option<usize> {
    let rest = &text[at..];
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match rest {
        [b' ' | b'\n' | b'\r' | b'\t', ..] => value(text, space(text, at), depth),
        [b'[', ..] if depth < MAX_RECURSION => array(text, at + 1, depth + 1),
        [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(at + 4),
        [b'f', b'a', b'l', b's', b'e', ..] => Some(at + 5),
        [b'1'..=b'9', ..] if matches!(rest.get(digits), Some(b',' | b'}')) => Some(at + digits),
        _ => {
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            values.next()?.ok().map(|_| at + values.byte_offset())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SAMPLE: &str =
        r#" {"a":{},"long enough key":[1,20,-0.5e+3,true,false,null,[ ],{ "é" : "\u00e9\n\"\\" }],"n":105}"#;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn it_takes_what_serde_json_takes(edits in proptest::collection::vec((0..SAMPLE.len() - 4, 0..SAMPLE.len(), 0..4_u8), 0..4)) {
            let mut text = SAMPLE.as_bytes().to_vec();
            for (place, other, edit) in edits {
                match edit {
                    0 => _ = text.remove(place),
                    1 => text.insert(place, SAMPLE.as_bytes()[other]),
                    2 => text[place] = SAMPLE.as_bytes()[other],
                    _ => text[place] = other as u8,
                }
            }
            let is_valid = value(&text, 0, 0).is_some_and(|end| space(&text, end) == text.len());
            prop_assert_eq!(is_valid, serde_json::from_slice::<IgnoredAny>(&text).is_ok(), "{}", String::from_utf8_lossy(&text));
        }
    }
}
