//! Where objects stand, in each form of file.

use std::io::Cursor;

use super::document::for_each_in;

/// Each object as `KIND NAME LINE [SOURCE]`, and then each error.
fn read(text: &str) -> Vec<String> {
    let mut seen = Vec::new();
    let errors = for_each_in("file", Cursor::new(text.to_owned()), |document| {
        let (object, origin) = (&document.object, document.origin);
        let source = origin.source.as_deref().unwrap_or_default();
        let line = format!(
            "{} {} {} {source}",
            object.kind(),
            object.name(),
            origin.line
        );
        seen.push(line.trim_end().to_owned());
        Ok(())
    });
    seen.extend(errors.iter().map(|error| format!("{error:#}")));
    seen
}

const A: &str = r#"{"kind": "Pod", "metadata": {"name": "a"}}"#;
const B: &str = "{\n  \"kind\": \"Pod\",\n  \"metadata\": {\"name\": \"b\"}\n}";

#[test]
fn an_object_knows_its_first_line() {
    let block = |name| format!("kind: Pod\nmetadata:\n  name: {name}\n");
    let item = |name| format!("- kind: Pod\n  metadata:\n    name: {name}\n");
    let (a, b) = (block("a"), block("b"));
    let forms = [
        (format!("{A}\n\n{B}\n"), [1, 3]),
        (format!("\n{A}{B}"), [2, 2]),
        (format!("# two\n{A} # one\n---\n{B}\n"), [2, 4]),
        (format!("[\n{A},\n\n{B}\n]"), [2, 4]),
        (format!("{{\"items\": [\n{A},\n{B}\n]}}"), [2, 3]),
        (format!("{a}---#\n\n# b\n{b}"), [1, 7]),
        (format!("%YAML 1.1\n--- # a\n{a}...\n---\n{b}"), [3, 8]),
        (format!("---\nitems:\n{}{}", item("a"), item("b")), [3, 6]),
        (format!("# c\n{}\n{}", item("a"), item("b")), [2, 6]),
        (
            format!("--- {A}\n---\n{{\n kind: Pod,\n metadata: {{name: b}},\n}}"),
            [1, 3],
        ),
    ];
    for (text, [a, b]) in forms {
        let expected = [format!("Pod a {a}"), format!("Pod b {b}")];
        for line_break in ["\n", "\r\n", "\r"] {
            assert_eq!(read(&text.replace('\n', line_break)), expected, "{text}");
        }
    }
}

#[test]
fn helms_source_belongs_to_the_document_under_it() {
    let text = format!(
        "---\n# Source: shop/empty.yaml\n---\n{A}\n\
         ---\n# Source: shop/b.yaml\n# Source: the template's own comment\n{B}\n\
         ---\n# Source: shop/bad.yaml\nkind: Pod\n\tname: c\n"
    );
    let seen = read(&text);
    assert_eq!(seen[..2], ["Pod a 4", "Pod b 8 shop/b.yaml"]);
    assert!(
        seen[2].starts_with("file: line 14 (from shop/bad.yaml): "),
        "{seen:?}"
    );
}

#[test]
fn a_mistake_costs_only_its_own_document() {
    for text in [
        format!("{A}\n{{\"kind\": \"Po\n{B}\n"),
        format!("{A}\nwarning: a: b\n---\n{B}\n"),
    ] {
        let seen = read(&text);
        assert_eq!(seen.len(), 3, "{seen:?}");
        assert!(seen[1].starts_with("Pod b "), "{seen:?}");
        assert!(seen[2].starts_with("file: line 2: "), "{seen:?}");
    }
}
