//! The list of formats, and the `-o` flags that pick one.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::format::{Content, Format};
use super::{github, json, junit, sarif, text};

const FORMATS: &[&Format] = &[
    &text::FORMAT,
    &json::FORMAT,
    &junit::FORMAT,
    &sarif::FORMAT,
    &github::FORMAT,
];

/// `-o` for a command that prints records.
#[derive(Args, Clone, Copy)]
pub struct Output {
    /// How to print the results
    #[arg(
        short = 'o',
        long = "output",
        value_name = "FORMAT",
        default_value = "text"
    )]
    #[arg(ignore_case = true, value_parser = formats_for(Content::Records))]
    pub format: &'static Format,
}

/// `-o` for a command whose results pass or fail.
#[derive(Args, Clone, Copy)]
pub struct ResultOutput {
    /// How to print the results
    #[arg(
        short = 'o',
        long = "output",
        value_name = "FORMAT",
        default_value = "text"
    )]
    #[arg(ignore_case = true, value_parser = formats_for(Content::Results))]
    pub format: &'static Format,
}

/// `-o` for a command whose results can point at a line of a file.
#[derive(Args, Clone, Copy)]
pub struct FileOutput {
    /// How to print the results
    #[arg(
        short = 'o',
        long = "output",
        value_name = "FORMAT",
        default_value = "text"
    )]
    #[arg(ignore_case = true, value_parser = formats_for(Content::FileResults))]
    pub format: &'static Format,
}

impl Format {
    pub fn is_json(&self) -> bool {
        self.name == json::FORMAT.name
    }

    pub fn is_text(&self) -> bool {
        self.name == text::FORMAT.name
    }
}

/// Reads the name of a format that suits `content`.
fn formats_for(content: Content) -> impl TypedValueParser<Value = &'static Format> {
    let offered =
        FORMATS
            .iter()
            .filter(|format| format.needs <= content)
            .map(|format| match format.help {
                Some(help) => PossibleValue::new(format.name).help(help),
                None => PossibleValue::new(format.name),
            });
    PossibleValuesParser::new(offered).try_map(by_name)
}

fn by_name(name: String) -> Result<&'static Format, &'static str> {
    let mut formats = FORMATS.iter().copied();
    formats
        .find(|format| format.name.eq_ignore_ascii_case(&name))
        .ok_or("no such format")
}
