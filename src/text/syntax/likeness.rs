//! How the name of an object that exists is like the name in a reference that leads nowhere.

use super::suggest::nearest;

/// Words that many unrelated names have.
const COMMON_WORDS: &[&str] = &[
    "service",
    "svc",
    "secret",
    "secrets",
    "config",
    "configmap",
    "cm",
    "env",
    "credentials",
    "creds",
    "tls",
    "cert",
    "app",
    "api",
    "server",
    "data",
    "pvc",
    "sa",
    "role",
    "operator",
    "controller",
    "manager",
    "system",
    "kube",
    "k8s",
    "prod",
    "production",
    "staging",
    "dev",
    "internal",
    "external",
    "headless",
    "http",
    "metrics",
];

const SEPARATORS: [u8; 4] = *b"-.:_";

/// From the strongest sign to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// It is the same name with the hash of a kustomize generator.
    Hashed,
    Typo,
    /// It has one word more or less, or the same words in another order.
    Word,
}

pub fn likeness(written: &str, existing: &str) -> Option<Likeness> {
    let unhashed = without_hash(existing);
    if unhashed == Some(written) {
        return Some(Likeness::Hashed);
    }
    let existing = unhashed.unwrap_or(existing);
    if nearest(written, [existing]).is_some() {
        return (!are_siblings(written, existing)).then_some(Likeness::Typo);
    }
    let counts = [written, existing].map(|name| 1 + name.bytes().filter(|byte| SEPARATORS.contains(byte)).count());
    let (fewer, more) = if counts[0] <= counts[1] { (written, existing) } else { (existing, written) };
    let is_within = |word| more.contains(word) && words(more).any(|other| other == word);
    (counts[0].abs_diff(counts[1]) <= 1 && words(fewer).all(is_within) && shares_word(written, existing))
        .then_some(Likeness::Word)
}

/// Whether two names differ only in their digits, or in a short word such as `gpu` for `cpu` or `ro` for `rw`.
pub fn are_siblings(one: &str, other: &str) -> bool {
    let [letters, other_letters] = [one, other].map(|name| name.bytes().filter(|it| !it.is_ascii_digit()));
    let is_alike = |(one, other): (&str, &str)| one == other || (one.len() == other.len() && one.len() <= 3);
    letters.eq(other_letters)
        || (one.len() == other.len() && one.contains('-') && words(one).zip(words(other)).all(is_alike))
}

/// Whether one name is the other with a word that only says its kind, as in `shop-secret` for `shop`.
pub fn differ_by_kind(one: &str, other: &str) -> bool {
    let endings = ["-secret", "-secrets", "-configmap", "-cm", "-pvc", "-svc", "-service"];
    let is_longer = |long: &str, short| long.strip_prefix(short).is_some_and(|ending| endings.contains(&ending));
    is_longer(one, other) || is_longer(other, one)
}

/// Whether two names differ in one word, which one of them shortens, as `prod` does `production`.
pub fn differ_by_shortening(one: &str, other: &str) -> bool {
    let shortens = |short: &str, long: &str| {
        short.len() >= 3
            && long.strip_prefix(short).is_some_and(|rest| rest.len() > 2)
            && !long.contains(char::is_numeric)
    };
    let mut differing = words(one).zip(words(other)).filter(|(one, other)| one != other);
    words(one).count() == words(other).count()
        && shares_word(one, other)
        && differing.next().is_some_and(|(one, other)| shortens(one, other) || shortens(other, one))
        && differing.next().is_none()
}

/// Whether two names have a word in common that tells something.
pub fn shares_word(one: &str, other: &str) -> bool {
    words(one).any(|word| {
        word.len() > 1 && other.contains(word) && words(other).any(|it| it == word) && !COMMON_WORDS.contains(&word)
    })
}

pub fn without_digits(name: &str) -> String {
    name.replace(|it: char| it.is_ascii_digit(), "")
}

pub fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(SEPARATORS.map(char::from))
}

/// The name without the ten characters that a kustomize generator appends.
pub fn without_hash(name: &str) -> Option<&str> {
    let (stem, suffix) = name.rsplit_once('-')?;
    (suffix.len() == 10 && suffix.bytes().all(|byte| b"2456789bcdfghkmt".contains(&byte))).then_some(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_alike_by_hash_typo_or_one_word() {
        for (existing, expected) in [
            ("shop-db1-8hk84bbbcg", Some(Likeness::Hashed)),
            ("shp-db1", Some(Likeness::Typo)),
            ("shop-main-db1", Some(Likeness::Word)),
            ("db1-shop", Some(Likeness::Word)),
            ("shop", Some(Likeness::Word)),
            ("shop-db2", None),
            ("shop-dc1", None),
            ("shop-cache", None),
            ("old-shop-main-db1", None),
        ] {
            assert_eq!(likeness("shop-db1", existing), expected, "{existing}");
        }
        assert_eq!(likeness("secret", "shop-secret"), None);
    }
}
