//! Keeps the table in `docs/writers.md` the same as the one in the code.

use std::collections::HashMap;

use super::row::{Row, Sign, When};
use super::table::KNOWN_OFFENDERS;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/writers.md");
const START: &str =
    "<!-- Generated from src/policy/hints/table.rs by `UPDATE_DOCS=1 cargo test`. -->\n";
const END: &str = "<!-- End of the generated table. -->\n";

fn markdown_table() -> String {
    let mut table =
        "\n| Writer | Recognised by | What was lost | Hint |\n|---|---|---|---|\n".to_owned();
    let mut first_writer_with = HashMap::new();
    for row in KNOWN_OFFENDERS {
        let mut first_cells = format!("{} | {}", row.writer, signs(row));
        for (when, fix) in row.fixes {
            let first_writer = *first_writer_with.entry(fix).or_insert(row.writer);
            let fix = if first_writer == row.writer {
                (*fix).to_owned()
            } else {
                format!("As for {first_writer}.")
            };
            table += &format!("| {first_cells} | {} | {fix} |\n", loss(*when));
            first_cells = "|".to_owned();
        }
    }
    table + "\n"
}

fn signs(row: &Row) -> String {
    let signs = row.signs.iter().map(|sign| match sign {
        Sign::Manager(name) => format!("`{name}`"),
        Sign::ManagerPrefix(prefix) | Sign::ByHand(prefix) => format!("`{prefix}*`"),
        Sign::Undo => "a person's `kubectl rollout undo`".to_owned(),
        Sign::ReloadedRollout => "the loss of Reloader's variable".to_owned(),
        Sign::OwnerGroup(group) => format!("an owner in `{group}`"),
        Sign::Label(key) => format!("the label `{key}`"),
        Sign::Diff => "[`diff`](diff.md), which has no writer".to_owned(),
        Sign::AnyOwner => "any other owner".to_owned(),
        Sign::Anyone => "nothing".to_owned(),
    });
    signs.collect::<Vec<_>>().join(", ")
}

fn loss(when: When) -> &'static str {
    match when {
        When::ScaleDownDeadline => "a deadline",
        When::Overwritten => "a marker, rewound or blanked",
        When::TemplateAnnotation => "a template annotation",
        When::Field => "a Rollout's `restartAt`",
        When::Marker => "any marker",
        When::Always => "anything",
    }
}

/// `UPDATE_DOCS=1 cargo test` rewrites the table.
#[test]
fn the_table_of_fixes_is_generated_from_the_code() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (before, rest) = page.split_once(START).unwrap();
    let (_, after) = rest.split_once(END).unwrap();
    let current = [before, START, &markdown_table(), END, after].concat();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &current).unwrap();
    }
    assert!(
        std::fs::read_to_string(PAGE).unwrap() == current,
        "docs/writers.md is stale: run UPDATE_DOCS=1 cargo test"
    );
}
