//! What a key, and the look of a value, say about whether the value is a secret.

use std::sync::LazyLock;

use regex::Regex;

/// The ends of keys whose value is a password, in lower case and without separators.
const PASSWORD_ENDS: &str = "password passwords passwd passphrase token tokens apikey apikeys accesskey secretkey \
    privatekey encryptionkey licensekey masterkey signingkey secretkeybase clientsecret appsecret apisecret \
    cookiesecret jwtsecret sessionsecret sharedsecret";

/// These count only as the last word of a key: `bypass` is no password.
const PASSWORD_WORDS: [&str; 4] = ["pass", "pw", "pwd", "psk"];

/// A key with one of these words holds a secret, or the name of one.
const SECRET_WORDS: [&str; 4] = ["secret", "secrets", "credential", "credentials"];

/// A key with one of these words beside `secret` names a Secret, or one of its keys.
const NAMING_WORDS: [&str; 8] = ["existing", "pull", "from", "tls", "cert", "certificate", "ca", "password"];

/// The last words of keys that say where a secret is, or how it is used.
const DESCRIBING_WORDS: &str = "name names namespace ref refs path file dir kind type version property enabled audience \
    url uri host port user username id mode method provider policy length interval seconds ttl labels annotations selector";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    Public,
    /// As below `key` or `existingSecret`, which mostly hold a name: a value is secret if it looks random.
    IfRandom,
    /// As below `secrets` or `credentials`: a value is secret unless it looks like a name.
    Possible,
    /// As below `password`.
    Password,
    /// The data of a Secret. No key below it makes a value public.
    Data,
}

impl Secrecy {
    /// That of the value under a key, in a map that has this secrecy.
    pub fn below(self, key: &str) -> Self {
        if self == Self::Data || key == "stringData" {
            return Self::Data;
        }
        if self == Self::Public && !may_tell(key) {
            return self;
        }
        let words = words_of(key);
        let (joined, last) = (words.concat(), words.last().map_or("", String::as_str));
        let has = |listed: &[&str]| words.iter().any(|word| listed.contains(&&**word));
        let is_password = PASSWORD_WORDS.contains(&last) || PASSWORD_ENDS.split(' ').any(|end| joined.ends_with(end));
        if DESCRIBING_WORDS.split(' ').any(|word| word == last) {
            Self::Public
        } else if has(&["existing"]) || (matches!(last, "secret" | "key") && has(&["secret"]) && has(&NAMING_WORDS)) {
            Self::IfRandom
        } else if is_password {
            Self::Password
        } else if last == "key" {
            Self::IfRandom
        } else if has(&SECRET_WORDS) {
            Self::Possible
        } else {
            self
        }
    }

    pub fn hides(self, value: &str) -> bool {
        match self {
            Self::Public => false,
            _ if value.is_empty() || is_placeholder(value) => false,
            Self::Data => true,
            _ if is_boolean(value) || is_path(value) => false,
            Self::Password => true,
            Self::IfRandom => is_random(value),
            Self::Possible => !is_name(value),
        }
    }
}

/// Whether a text has any word that could make a value secret. It rules out most texts quickly.
pub fn may_tell(text: &str) -> bool {
    static TELLING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i-u)pass|pw|psk|token|key|secret|credential|stringdata").expect("the pattern is valid")
    });
    TELLING.is_match(text)
}

pub fn is_password_key(key: &str) -> bool {
    Secrecy::Public.below(key) == Secrecy::Password
}

/// `db`, `admin` and `password` of `db.adminPassword` or `DB_ADMIN_PASSWORD`.
fn words_of(key: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for letter in key.chars() {
        if letter.is_ascii_alphabetic() {
            if !previous.is_ascii_alphabetic() || (previous.is_ascii_lowercase() && letter.is_ascii_uppercase()) {
                words.push(String::new());
            }
            words.last_mut().expect("a word has been started").push(letter.to_ascii_lowercase());
        }
        previous = letter;
    }
    words
}

/// Nothing is secret about a placeholder or an encrypted value, and findings must be able to name it.
pub fn is_placeholder(value: &str) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"\$\(.+\)",
            r"\$\{[^}]+\}",
            r"\$[A-Z][A-Z_]*",
            r"\$?\{\{.*\}\}",
            r"<[a-z _-]+>",
            r"<path:[^>]+>",
            r"ref\+[a-z]+://\S+",
            r"%!.\(<nil>\)",
            r"ENC\[.*\]",
        ];
        Regex::new(&format!("^(?:{})$", forms.join("|"))).expect("the pattern is valid")
    });
    value.starts_with(['$', '{', '<', 'r', '%', 'E']) && PLACEHOLDER.is_match(value)
}

pub fn is_boolean(value: &str) -> bool {
    ["true", "false", "yes", "no", "on", "off"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Random text in base64 may start with a slash too.
pub fn is_path(value: &str) -> bool {
    let steps = value.trim_start_matches('.').strip_prefix('/');
    steps.is_some_and(|steps| steps.contains(['/', '.']) && is_name(steps.trim_start_matches('.')))
}

/// As a generated key is: long, or with both cases, and with digits among its letters.
fn is_random(value: &str) -> bool {
    let has = |is_of_class: fn(&u8) -> bool| value.bytes().any(|byte| is_of_class(&byte));
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    value.len() >= if is_mixed { 10 } else { 24 }
        && has(u8::is_ascii_digit)
        && !value.contains([' ', '.', '\n'])
        && !is_name(value)
}

/// `grafana-oauth2`, `DB_PASSWORD` and `apps/db`, also with the hash that kustomize adds. Not `hunter2`.
fn is_name(value: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let word = r"(?:[A-Z]?[a-z]{1,20}(?:[A-Z][a-z]{1,15})*|[A-Z]{1,12}|[0-9]{1,5}|\$\{[^}]+\}|\{\{[^}]*\}\})";
        let part = format!(r"(?:{word}|[a-z]{{1,10}}[0-9]{{1,2}}[a-z]{{0,5}}|[A-Z]{{1,6}}[0-9]{{1,2}})");
        let several = format!(r"{part}(?:[-_./ ]+{part})+");
        Regex::new(&format!(r"^(?:{word}|{several})(?:-[bcdfghkmt2456789]{{10}})?/?$")).expect("the pattern is valid")
    });
    NAME.is_match(value)
}
