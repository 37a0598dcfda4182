//! ingress-nginx refuses a bad annotation only while its validation is on.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::memo::Memo;
use crate::model::Target;
use crate::repository::{Skip, has_extension};

/// Whether a file of the repository has the flag, or the chart's value, that switches it off.
pub fn may_be_off(target: &Target) -> bool {
    static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?im-u)^[\t -"$-~]*enable-?annotation-?validations?["']? *[:=] *["']?false"#)
            .expect("the pattern is valid")
    });
    static ANSWERS: LazyLock<Memo<PathBuf, bool>> = LazyLock::new(Memo::default);
    // What was named alone may lie in any folder, however large.
    if target.owner.is_none() && target.undeployed.is_none() {
        return false;
    }
    let repository = &target.repository;
    ANSWERS.get(repository.root().to_owned(), || {
        let files = repository.descendants(repository.root(), Skip::Ignored).into_iter().map(|(file, _)| file);
        let mut manifests = files.filter(|file| has_extension(file, &["yaml", "yml"]));
        manifests.any(|file| repository.read(&file).is_ok_and(|source| SWITCH.is_match(source.text())))
    })
}
