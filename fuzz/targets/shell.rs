#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| kubevet_fuzz::properties::shell(text));
