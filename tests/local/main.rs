//! Tests of the real binary that need no cluster and no other program.

#[path = "../harness/mod.rs"]
mod harness;

mod agreement;
mod check;
mod config;
mod connection;
mod diff;
mod docs;
mod faults;
mod files;
mod folders;
mod formats;
mod imports;
mod logs;
mod released;
mod rotation;
mod scan;
mod serve;

use harness::Ran;

/// Runs `rollout-guard` in a folder with these files. The one named `-` is its standard input.
fn run_with(files: &[(&str, &[u8])], arguments: &str) -> Ran {
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| std::fs::write(path, content))
            .unwrap();
    }
    let input = std::fs::read(dir.path().join("-")).unwrap_or_default();
    harness::run(harness::rollout_guard(arguments).current_dir(&dir), input)
}

fn yaml(value: &serde_json::Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}
