//! Shell scripts as text: their commands, the pieces of a word, patterns, and the scripts of `sed`.

pub mod pattern;
pub mod posix;
pub mod references;
pub mod sed;
mod syntax;
pub mod word;

pub use syntax::{Arm, Command, Redirect, Simple, parse};

/// The words of each simple command of a script, in order, without their quotes. A word that the shell would have to
/// expand is `None`. Commands in conditions and functions are listed, and those in `$(...)` are not.
/// `None` if the script does not parse.
pub fn commands(script: &str) -> Option<Vec<Vec<Option<String>>>> {
    let mut all = Vec::new();
    parse(script).ok()?.visit(&mut |simple| {
        if !simple.words.is_empty() {
            all.push(simple.words.iter().map(|written| word::literal(written)).collect());
        }
    });
    Some(all)
}

#[cfg(test)]
mod tests {
    #[test]
    fn commands_are_listed_wherever_they_stand() {
        let script = "A=1\nif test -f 'a b'; then cat \"$A\" | wc; fi\nf() { exec \\run; }";
        let all = super::commands(script).unwrap();
        let shown = |words: &Vec<Option<String>>| {
            words.iter().map(|word| word.as_deref().unwrap_or("?")).collect::<Vec<_>>().join(",")
        };
        assert_eq!(all.iter().map(shown).collect::<Vec<_>>(), ["test,-f,a b", "cat,?", "wc", "exec,run"]);
        assert_eq!(super::commands("if true; then"), None);
    }
}
