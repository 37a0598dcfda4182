//! The net under the workers: a panic is a finding on the input that caused it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use crate::common::model::{Fault, Rule, Severity};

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

thread_local! {
    static GUARD_DEPTH: Cell<usize> = const { Cell::new(0) };
    static PANIC_SITE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Call it once, before any work.
pub fn hide_guarded_panics() {
    let unguarded = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        // Only the site is kept: the message may quote a Secret.
        PANIC_SITE.set(info.location().map(ToString::to_string));
        // The YAML reader turns its parser's panics into syntax errors.
        if GUARD_DEPTH.get() == 0 && !info.location().is_some_and(|site| site.file().contains("libyaml-safer")) {
            unguarded(info);
        }
    }));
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
