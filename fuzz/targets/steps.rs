#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| kubevet::fuzz_steps(text));
