//! The worker threads, and the net under them: a panic is a finding on the input that caused it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

use crate::model::{Fatal, Fault, Rule, Severity};

pub static RULES: &[&Rule] = &[&CRASH];

static CRASH: Rule = Rule {
    id: "internal/crash",
    severity: Severity::Error,
    summary: "kubevet failed on this input, which is therefore not checked.",
    explanation: "This is a bug in kubevet. The rest of the run goes on, and the finding keeps it from passing in \
        silence. Please report it with the input; an ignore for this rule and path works around it.",
    failing: "",
    passing: "",
};

/// Room for every check to recurse through the deepest document that is read.
pub const STACK_BYTES: usize = 16 << 20;

thread_local! {
    static GUARD_DEPTH: Cell<usize> = const { Cell::new(0) };
    static PANIC_SITE: Cell<Option<String>> = const { Cell::new(None) };
}

static SPARE_IS_WANTED: OnceLock<()> = OnceLock::new();

/// A core is idle while a renderer starts or ends, and one more worker fills those gaps. Without renderers it only costs memory.
pub fn wake_spare_worker() {
    SPARE_IS_WANTED.get_or_init(|| ());
}

/// Call it once, before any work. `jobs` defaults to the number of cores, with a spare one.
pub fn start_workers(jobs: Option<usize>) -> Result<(), Fatal> {
    let unguarded = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        // Only the site is kept: the message may quote a Secret.
        PANIC_SITE.set(info.location().map(ToString::to_string));
        // The YAML reader turns its parser's panics into syntax errors.
        if GUARD_DEPTH.get() == 0 && !info.location().is_some_and(|site| site.file().contains("libyaml-safer")) {
            unguarded(info);
        }
    }));
    let workers = jobs.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    rayon::ThreadPoolBuilder::new()
        .num_threads(workers + usize::from(jobs.is_none()))
        .start_handler(move |worker| {
            if worker == workers {
                SPARE_IS_WANTED.wait();
            }
        })
        .stack_size(STACK_BYTES)
        .build_global()
        .map_err(|error| Fatal(format!("cannot start worker threads: {error}")))
}

pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Box<Fault>> {
    GUARD_DEPTH.set(GUARD_DEPTH.get() + 1);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    GUARD_DEPTH.set(GUARD_DEPTH.get() - 1);
    outcome.map_err(|_| {
        let site = PANIC_SITE.take().map(|site| format!(" at {site}")).unwrap_or_default();
        let fault = Fault::new(&CRASH, format!("kubevet failed on this input{site}"));
        Box::new(fault.help("this is a bug in kubevet; please report it"))
    })
}

#[cfg(test)]
mod tests {
    use super::guarded;

    #[test]
    fn a_panic_becomes_a_fault_without_its_message() {
        let fault = guarded(|| panic!("hunter2")).unwrap_err();
        assert_eq!(fault.rule.id, "internal/crash");
        assert!(!fault.message.contains("hunter2"));
    }
}
