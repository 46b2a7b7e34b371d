#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| rollout_guard::workbench::scan_manifests(file));
