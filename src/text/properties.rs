//! What must hold of each parser on any text. The fuzzer and the seeded tests both run these.

use crate::text::shell;
use crate::text::source::Source;
use crate::text::syntax::envsubst::{self, Variable};
use crate::text::syntax::go_regex::{self, Pattern};
use crate::text::syntax::quantity::Quantity;
use crate::text::syntax::{go, image, selector};
use crate::text::yaml::{self, Node};

/// Both parsers agree, every span is in the text, and every node is found again by its path.
pub fn yaml(text: &str) {
    fn walk(node: Node<'_>, root: Node<'_>) {
        assert!(root.document().source().text().get(node.span().range()).is_some());
        assert_eq!(root.nearest(node.path_from(root).steps()).0.id(), node.id());
        node.items().chain(node.entries().map(|(_, value)| value)).take(8).for_each(|child| walk(child, root));
    }
    yaml::assert_parsers_agree(text);
    let source = Source::generated(text);
    for document in yaml::documents(&source) {
        match document {
            Ok(document) => walk(document.root(), document.root()),
            Err(error) => assert!(source.text().get(error.span.range()).is_some()),
        }
    }
}

/// A sound selector stays sound with one more requirement, and never with a comma alone.
pub fn selector(text: &str) {
    if selector::check(text).is_ok() && !text.trim_ascii().is_empty() && !text.contains('\0') {
        assert!(selector::check(&format!("a=b,{text}")).is_ok());
        assert!(selector::check(&format!("{text},")).is_err());
    }
}

/// A minus sign mirrors a quantity.
pub fn quantity(text: &str) {
    if text.starts_with(|first: char| first.is_ascii_digit())
        && let Some(amount) = Quantity::parse(text)
    {
        let negative = Quantity::parse(&format!("-{text}")).expect("a sign is allowed");
        assert!(negative <= Quantity::ZERO && Quantity::ZERO <= amount);
        assert_eq!(negative.millis().abs(), amount.rounded_to_millis().millis());
        assert!(amount.units() <= amount.millis());
    }
}

/// Durations written one after the other add up.
pub fn duration(text: &str) {
    go::float(text);
    if let Some(once) = go::duration(text)
        && !text.starts_with(['+', '-'])
        && text != "0"
    {
        assert_eq!(go::duration(&text.repeat(2)), once.checked_mul(2));
    }
}

/// A sound reference is ASCII without spaces, and an empty tag spoils it.
pub fn image(text: &str) {
    if image::check(text).is_ok() {
        assert!(text.bytes().all(|byte| byte.is_ascii_graphic()));
        assert!(image::check(&format!("{text}:")).is_err());
    }
}

/// What Go accepts compiles here too, unless counted repetitions make it too large.
pub fn regex(text: &str) {
    if go_regex::check(text).is_ok() && text.len() < 60 && !text.contains('{') {
        Pattern::shared(text).regex().expect("the translation is valid").is_match(text);
    }
}

/// Text without a reference stays as it is, and what is called malformed lies in the text.
pub fn substitution(text: &str) {
    let lookup = |name: &str| match name.len() {
        1 => Variable::Set("é/a.b"),
        2 => Variable::Secret("hunter2"),
        3 => Variable::Unknown,
        4 => Variable::Doubtful,
        _ => Variable::Unset,
    };
    let expansion = envsubst::expand(text, &lookup);
    assert!(text.contains('$') || expansion.text == text);
    assert!(expansion.malformed.into_iter().all(|range| text.get(range).is_some()));
}

/// Any text can be parsed and taken apart into words, each of which its own pattern matches, and `sed` gives whole lines.
pub fn shell(text: &str) {
    shell::parse(text).ok();
    for word in shell::word::split(text).into_iter().filter_map(shell::word::literal) {
        assert!(shell::pattern::matches(&shell::pattern::escape(&word), &word) || word.len() > 128);
    }
    assert!(shell::word::split(text).iter().all(|word| !shell::word::alternatives(word).is_empty()));
    assert_eq!(shell::references::replace(text, |_| None), text);
    let sed = shell::sed::Sed { script: text.into(), ..Default::default() };
    assert!(sed.apply("a: é\nb\n").is_none_or(|out| out.is_empty() || out.ends_with('\n')));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn yaml(text in r#"(a: |b:|- |\n|\n  |\[|\]|\{|\}|, |"|'|&x |\*x|<<: |\|\n  |#|é|1|---\n){0,14}"#) {
            super::yaml(&text);
        }

        #[test]
        fn selector(text in r"(a|b\.c/d|=|==|!=|!| in | notin |\(|\)|,|>|1| |é){0,7}") {
            super::selector(&text);
        }

        #[test]
        fn quantity(text in r"[0-9]{1,25}(\.[0-9]{0,25})?(|n|m|k|E|Ki|Ei|[eE]-?[0-9]{1,12}|é)") {
            super::quantity(&text);
        }

        #[test]
        fn duration(text in r"([0-9]{0,19}(\.[0-9]{0,22})?(ns|µs|ms|s|m|h|d)){1,2}") {
            super::duration(&text);
        }

        #[test]
        fn image(text in r"(a|B|\.|/|:|5000|@sha256:[0-9a-f]{64}|-|_|\[::1\]|é){1,7}") {
            super::image(&text);
        }

        #[test]
        fn regex(text in r"(a|é|\.|\\[dwsbQE<0]|\\pL|\[|\]|\^|-|&&|\(|\(\?i\)|\(\?:|\)|\*|\?|\||\[:alpha:\]){0,8}") {
            super::regex(&text);
        }

        #[test]
        fn shell(text in r#"(a|é| |\n|;|"|'|`|\\|\$|\$\(|\$\{|\(|\)|\{|\}|,|<<|\[|\]|s/|/|&|\*|d){0,12}"#) {
            super::shell(&text);
        }

        #[test]
        fn substitution(text in r"(\$\{|\$|\}|a|bb|ccccc|:=|:-|:|#|%|/|\^|,|1|-|\*|é){0,10}") {
            super::substitution(&text);
        }
    }
}
