//! The login within a URL. People write a `/` or an `@` in its password, which no parser of URLs expects.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// A shorter user without a password is a name, such as `git`. A longer one is a token.
const MIN_TOKEN_BYTES: usize = 16;

/// The password or the token of each URL in a text.
pub fn passwords_in(text: &str) -> Vec<Range<usize>> {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"://(?:([^\s:/?#"']*):([^\s"']+)|([^\s:/?#"'@]+))@([A-Za-z0-9\[$({][^\s/:"']*)"#)
            .expect("the pattern is valid")
    });
    if !text.contains('@') {
        return Vec::new();
    }
    let mut found = Vec::new();
    for login in LOGIN.captures_iter(text) {
        let Some(password) = login.get(2) else {
            found.extend(login.get(3).filter(|token| token.len() >= MIN_TOKEN_BYTES).map(|token| token.range()));
            continue;
        };
        // As in `oci://localhost:5000/web@sha256:...` and `ssh://git@host:22/web@v1`.
        let starts_with_port = password.as_str().split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        let ends_in_host = login[4].rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        let is_variable = password.as_str().ends_with(['}', ')']) && password.as_str().starts_with(['$', '{']);
        if !is_variable && (!starts_with_port || (ends_in_host && !login[1].contains('.'))) {
            found.push(password.range());
        }
    }
    found
}

/// What follows the login of one URL, if that has a password.
pub fn after_password(url: &str) -> Option<&str> {
    passwords_in(url).first().map(|password| &url[password.end + 1..])
}
