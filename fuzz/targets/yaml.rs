#![no_main]

libfuzzer_sys::fuzz_target!(
    // The reader catches its parser's panics; only one that gets past it is a fault.
    init: drop(std::panic::take_hook()),
    |text: &str| kubevet_fuzz::properties::yaml(text)
);
