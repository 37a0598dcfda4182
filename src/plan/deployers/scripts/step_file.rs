//! A file that may hold steps.

use std::sync::Arc;

use crate::text::source::Source;

/// In the order in which make looks for them.
pub const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub struct StepFile {
    /// Its path from the root.
    pub name: String,
    pub source: Arc<Source>,
}

impl StepFile {
    pub fn is_shell(&self) -> bool {
        self.name.ends_with(".sh") || self.name.ends_with(".bash") || has_shell_line(self.source.text())
    }
}

pub fn has_shell_line(text: &str) -> bool {
    let line = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    line.split([' ', '/']).any(|word| ["sh", "bash", "zsh", "dash", "ash", "ksh"].contains(&word))
}

pub fn is_makefile(name: &str) -> bool {
    MAKEFILES.contains(&name) || name.ends_with(".mk")
}
