//! Versions and ranges of them, as Helm, Flux and Argo CD read them.

use semver::{Prerelease, Version};

/// It may start with `v`, and leave out the minor and the patch number.
pub fn parse(text: &str) -> Option<Version> {
    partial(text).filter(|_| !numbers_of(text).contains(['x', 'X', '*'])).map(|(version, _)| version)
}

/// Whether it names one version in full, so that it is no range.
pub fn is_exact(text: &str) -> bool {
    Version::parse(text.trim_start_matches('v')).is_ok()
}

/// `None` if the range is malformed. An empty one admits every release.
pub fn admits(range: &str, version: &Version) -> Option<bool> {
    let mut holds = false;
    for alternative in range.split("||") {
        let terms = terms(alternative)?;
        let may_be_early = version.pre.is_empty() || terms.iter().any(|term| !term.lowest.pre.is_empty());
        holds |= may_be_early && terms.iter().all(|term| term.admits(version));
    }
    Some(holds)
}

/// The candidate that is written as `wanted` is, or else the newest one in that range.
pub fn choose<'a>(wanted: &str, candidates: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let versions = candidates.clone().filter_map(|text| Some((parse(text)?, text)));
    let newest = || versions.filter(|(version, _)| admits(wanted, version) == Some(true)).max();
    candidates.into_iter().find(|text| *text == wanted).or_else(|| Some(newest()?.1))
}

fn numbers_of(text: &str) -> &str {
    &text[..text.find(['-', '+']).unwrap_or(text.len())]
}

/// With how many of its numbers are given.
fn partial(text: &str) -> Option<(Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let written = numbers_of(text);
    let given = written.split('.').take_while(|part| !matches!(*part, "x" | "X" | "*"));
    let numbers: Vec<u64> = given.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [major, minor, patch] = [0, 1, 2].map(|position| numbers.get(position).copied().unwrap_or(0));
    let version = Version::parse(&format!("{major}.{minor}.{patch}{}", &text[written.len()..])).ok()?;
    (numbers.len() <= 3).then_some((version, numbers.len()))
}

struct Term<'a> {
    operator: &'a str,
    lowest: Version,
    given: usize,
}

fn terms(text: &str) -> Option<Vec<Term<'_>>> {
    let (mut terms, mut operator) = (Vec::<Term<'_>>::new(), "");
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        if word == "-" {
            (terms.last_mut()?.operator, operator) = (">=", "<=");
            continue;
        }
        let number = word.trim_start_matches(['<', '>', '=', '^', '~', '!']);
        if number.len() < word.len() {
            operator = &word[..word.len() - number.len()];
        }
        if !number.is_empty() {
            let (lowest, given) = partial(number)?;
            terms.push(Term { operator: std::mem::take(&mut operator), lowest, given });
        }
    }
    Some(terms)
}

impl Term<'_> {
    fn admits(&self, version: &Version) -> bool {
        let Self { operator, lowest, given } = self;
        let order = version.cmp_precedence(lowest);
        let is_above = if *given == 3 { order.is_gt() } else { !self.is_below_next(version, *given) };
        match *operator {
            ">" => is_above,
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            "<=" | "=<" => !is_above,
            "!=" => order.is_lt() || is_above,
            "~" | "~>" => order.is_ge() && self.is_below_next(version, (*given).min(2)),
            "^" => {
                let zeros = [lowest.major, lowest.minor].iter().take_while(|&&number| number == 0).count();
                order.is_ge() && self.is_below_next(version, (*given).min(zeros + 1))
            }
            _ => order.is_ge() && !is_above,
        }
    }

    /// Whether a version comes before the first one that differs in this many leading numbers.
    fn is_below_next(&self, version: &Version, count: usize) -> bool {
        let mut numbers = [self.lowest.major, self.lowest.minor, self.lowest.patch];
        let Some(last) = numbers[..count].last_mut() else { return true };
        *last = last.saturating_add(1);
        numbers[count..].fill(0);
        let pre = Prerelease::new("0").expect("0 is the lowest pre-release");
        *version < Version { pre, ..Version::new(numbers[0], numbers[1], numbers[2]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_helm_reads_them() {
        for (range, inside, outside) in [
            ("2.x.x", "2.31.4", "3.0.0"),
            ("4.47.*", "4.47.1", "4.48.0"),
            ("1.2.3", "v1.2.3+b", "1.2.4"),
            ("1.2", "1.2.9", "1.3.0"),
            (">= 1.0.0, <2.0.0", "1.5", "2.0.0"),
            ("~1.2.0 || ^3.0.0", "3.1.0", "1.3.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("~1", "1.9.0", "2.0.0"),
            (">1.2", "1.3.0", "1.2.9"),
            ("<=1.2", "1.2.9", "1.3.0"),
            ("!=1.x", "2.0.0", "1.4.0"),
            ("1.2 - 1.4.5", "1.4.5", "1.4.6"),
            ("*", "0.0.1", "1.0.0-rc.1"),
            ("", "9.0.0", "1.0.0-rc.1"),
            (">=1.21-0", "v1.30.2-eks-1", "1.20.0"),
        ] {
            let verdicts = [inside, outside].map(|version| admits(range, &parse(version).unwrap()));
            assert_eq!(verdicts, [Some(true), Some(false)], "{range}");
        }
        assert_eq!(admits("main", &Version::new(1, 0, 0)), None);
    }

    #[test]
    fn the_newest_is_chosen_unless_one_is_named() {
        let tags = || ["latest", "1.2", "v1.10.0", "1.9.0", "2.0.0-rc.1"].into_iter();
        let chosen = ["", "<1.10", "1.2", "latest", "3.x"].map(|wanted| choose(wanted, tags()));
        assert_eq!(chosen, [Some("v1.10.0"), Some("1.9.0"), Some("1.2"), Some("latest"), None]);
    }
}
