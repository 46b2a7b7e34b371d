//! The imports under `src/` point one way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::punctuated::Punctuated;
use syn::visit::Visit;

use crate::harness::ROOT;

/// Each folder, and the others that it may use.
const LAYERS: [(&str, &[&str]); 14] = [
    ("workload", &[]),
    ("policy", &["workload"]),
    ("history", &["workload"]),
    ("cluster", &["workload"]),
    ("apply", &["workload"]),
    ("input", &["workload", "policy"]),
    (
        "engine",
        &[
            "workload",
            "policy",
            "history",
            "apply",
            "cluster",
            "input",
            "admission",
        ],
    ),
    ("admission", &["workload", "policy"]),
    ("report", &["workload", "policy"]),
    ("tls", &[]),
    (
        "server",
        &["workload", "policy", "admission", "report", "tls"],
    ),
    (
        "monitor",
        &[
            "workload", "policy", "history", "cluster", "engine", "report",
        ],
    ),
    (
        "restarter",
        &["workload", "history", "cluster", "engine", "report"],
    ),
    (
        "cli",
        &[
            "workload",
            "policy",
            "history",
            "cluster",
            "input",
            "engine",
            "report",
            "tls",
            "server",
            "monitor",
            "restarter",
        ],
    ),
];

/// A module's path below the crate, such as `policy::rules`.
type Module = Vec<String>;

/// Collects every path that a file names, outside its tests.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, mut path: Vec<String>, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.add_tree(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.add_tree(path.clone(), item);
                }
            }
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.push(ident.to_string());
                self.0.push(path);
            }
            syn::UseTree::Glob(_) => self.0.push(path),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(
            path.segments
                .iter()
                .map(|step| step.ident.to_string())
                .collect(),
        );
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        // The arguments of most macros are expressions, which may name paths too.
        let arguments =
            call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated);
        for argument in arguments.iter().flatten() {
            self.visit_expr(argument);
        }
    }

    // The only inline modules are tests, and `pub(super)` imports nothing.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn source_files() -> BTreeMap<Module, syn::File> {
    let src = Path::new(ROOT).join("src");
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&src) {
        let path = entry.unwrap().into_path();
        let relative = path.strip_prefix(&src).unwrap().to_str().unwrap();
        let Some(name) = relative.strip_suffix(".rs") else {
            continue;
        };
        let module: Module = name
            .trim_end_matches("/mod")
            .split('/')
            .map(str::to_owned)
            .collect();
        let is_for_tests = module.iter().any(|step| step == "tests" || step == "cases");
        if !is_for_tests && !["lib", "main", "workbench"].contains(&name) {
            files.insert(
                module,
                syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap(),
            );
        }
    }
    files
}

/// The file that a path leads to, if it is one of ours.
fn resolve(from: &Module, path: &[String], files: &BTreeMap<Module, syn::File>) -> Option<Module> {
    let mut module = from.clone();
    for step in path {
        match step.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ => module.push(step.clone()),
        }
    }
    while !files.contains_key(&module) {
        module.pop()?;
    }
    (module != *from).then_some(module)
}

fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let files = source_files();
    let imports = files.iter().map(|(module, file)| {
        let mut paths = Paths::default();
        paths.visit_file(file);
        let qualified = paths.0.iter().filter(|path| path.len() > 1);
        (
            module.clone(),
            qualified
                .filter_map(|path| resolve(module, path, &files))
                .collect(),
        )
    });
    imports.collect()
}

#[test]
fn each_folder_uses_only_those_below_it() {
    let mut uses_between_folders = 0;
    for (module, imported) in imports() {
        let (folder, allowed) = LAYERS
            .iter()
            .find(|(folder, _)| module[0] == *folder)
            .expect("a known folder");
        for other in imported.iter().filter(|other| other[0] != *folder) {
            assert!(
                allowed.contains(&other[0].as_str()),
                "{} uses {}",
                module.join("::"),
                other.join("::")
            );
            uses_between_folders += 1;
        }
    }
    assert!(uses_between_folders > 50, "the imports were not found");
}

#[test]
fn no_command_imports_another() {
    let imports = imports();
    let files = source_files();
    let is_a_command = |module: &Module| {
        let is_run =
            |item: &syn::ImplItem| matches!(item, syn::ImplItem::Fn(it) if it.sig.ident == "run");
        let has_run =
            |item: &syn::Item| matches!(item, syn::Item::Impl(it) if it.items.iter().any(is_run));
        module.len() == 2 && module[0] == "cli" && files[module].items.iter().any(has_run)
    };
    assert_eq!(files.keys().filter(|it| is_a_command(it)).count(), 11);
    for (module, imported) in imports.iter().filter(|(module, _)| **module != ["cli"]) {
        let commands: Vec<_> = imported.iter().filter(|it| is_a_command(it)).collect();
        assert!(commands.is_empty(), "{module:?} imports {commands:?}");
    }
}

#[test]
fn the_jobs_know_nothing_of_flags_terminals_or_signals() {
    let forbidden = [
        "clap",
        "anstream",
        "indicatif",
        "print",
        "println",
        "eprint",
        "eprintln",
        "stdout",
        "stderr",
        "signal",
        "exit",
    ];
    let folders = [
        "monitor", "engine", "input", "apply", "cluster", "history", "policy", "workload",
    ];
    for (module, file) in source_files() {
        if !folders.contains(&module[0].as_str()) {
            continue;
        }
        let mut paths = Paths::default();
        paths.visit_file(&file);
        for step in paths.0.iter().flatten() {
            assert!(
                !forbidden.contains(&step.as_str()),
                "{module:?} uses {step}"
            );
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    // A file that imports none of those left, or that none of them imports, is in no circle.
    let mut left = imports();
    loop {
        let before = left.clone();
        left.retain(|module, imported| {
            imported.iter().any(|other| before.contains_key(other))
                && before.values().any(|by| by.contains(module))
        });
        if left.len() == before.len() {
            break;
        }
    }
    let circle: Vec<_> = left.keys().map(|module| module.join("::")).collect();
    assert!(
        circle.is_empty(),
        "these files import each other: {circle:#?}"
    );
}
