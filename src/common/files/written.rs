//! The files that a script, or its reader, makes before a render.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// The end of a path that a command writes to: as much of it as holds no variable.
#[derive(Debug)]
pub struct Written(PathBuf);

impl Written {
    /// `folder` is that of the script.
    pub fn all_in(script: &str, folder: &Path) -> Vec<Self> {
        static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
            let copy = r#"(?:^|[ \t])(?:cp|mv|ln|tee) (?:[^ \n;|&]+ +)*?["']?([^ \n;|&"']+)["']? *(?:$|[;|&])"#;
            let output = r#"[^ \n] +(?:>>? *|-[oO] +|--output[ =])["']?([^ \n;|&"'`]+)"#;
            Regex::new(&format!("(?m){copy}|{output}")).expect("the pattern is valid")
        });
        let paths = COMMAND.captures_iter(script).filter_map(|found| found.get(1).or(found.get(2)));
        paths.filter_map(|path| Self::new(Path::new(path.as_str()), folder)).collect()
    }

    fn new(path: &Path, folder: &Path) -> Option<Self> {
        let is_fixed = |step: &Component<'_>| matches!(step, Component::Normal(name) if !name.to_string_lossy().contains(['$', '{', '}', ')']));
        let mut tail: Vec<_> = path.components().rev().take_while(is_fixed).collect();
        tail.reverse();
        match tail[..] {
            [] => None,
            // Too many files share a name for it to tell anything elsewhere.
            [name] => Some(Self(folder.join(name))),
            _ => Some(Self(tail.into_iter().collect())),
        }
    }

    pub fn may_be(&self, path: &Path) -> bool {
        path.ends_with(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_is_told_from_a_source() {
        for (script, folder, expected) in [
            ("cp $ROOT/${FILE} ${PROJECT}/base/release.yaml", "/r/hack", true),
            ("\tcurl -L $URL -o \"./web/base/release.yaml\" && true", "/r", true),
            ("helm template . > ../base/release.yaml", "/r/hack", true),
            ("cp release.example.yaml release.yaml\nls", "/r/web/base", true),
            ("cp release.example.yaml release.yaml", "/r", false),
            ("cp base/release.yaml /tmp/other.yaml", "/r", false),
            ("cat a > other/release.yaml", "/r", false),
            ("> base/release.yaml is the release", "/r", false),
            ("kubectl apply -f base/release.yaml", "/r", false),
        ] {
            let written = Written::all_in(script, Path::new(folder));
            assert_eq!(written.iter().any(|it| it.may_be(Path::new("/r/web/base/release.yaml"))), expected, "{script}");
        }
    }
}
