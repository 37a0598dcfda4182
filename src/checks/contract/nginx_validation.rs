//! ingress-nginx refuses a bad annotation only while its validation is on.

use std::sync::LazyLock;

use regex::Regex;

use crate::common::model::Target;

/// Whether a file of the repository has the flag, or the chart's value, that switches it off.
pub fn may_be_off(target: &Target) -> bool {
    static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?im-u)^[\t -"$-~]*enable-?annotation-?validations?["']? *[:=] *["']?false"#)
            .expect("the pattern is valid")
    });
    // What was named alone may lie in any folder, however large.
    if target.owner.is_none() && target.undeployed.is_none() {
        return false;
    }
    target.repository.has_yaml_with(&SWITCH)
}
