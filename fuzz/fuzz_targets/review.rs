#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| rollout_guard::workbench::answer_review(body));
