//! Has the linker put the code that every run needs side by side. The system then maps far fewer pages of the
//! program, which is much of the time and the memory of a short run.

use std::env;
use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=first-use.ld");
    let setting = |name| env::var(name).unwrap_or_default();
    // The usual linkers, lld and GNU ld, read the script. mold and gold do not.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let has_other_linker = !setting("RUSTC_LINKER").is_empty() || flags.contains("link");
    if setting("PROFILE") == "release" && setting("TARGET") == "x86_64-unknown-linux-gnu" && !has_other_linker {
        let script = Path::new(&setting("CARGO_MANIFEST_DIR")).join("first-use.ld");
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
}
