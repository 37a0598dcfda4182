use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn read(text: &str) -> Vec<Result<serde_json::Value, String>> {
    let source = Source::generated(text);
    let values = documents(&source).map(|document| document.map(|document| document.root().to_json()));
    values.map(|value| value.map_err(|error| error.message)).collect()
}

const SAMPLE: &str = r#"# note
apiVersion: v1
"quoted key": 'it''s'
on: yes
empty:
spec:
  ports:
  - port: 0x50   # note
    name: "a\tb \u00e9"
  -
    - - 1.5
      - ~
  args: [a, "b", {c: d, e: [1, 2]},
    http://h:80/p]
  long: one
    two

    three
  literal: |
    first
      second

  folded: >-
    one
    two

     three
    four
  wrapped: "one \
    two
    three"
listen: :8080
query: ?a=b
a: &a
  k: &b 'v'
  l: &c
  - *b
  m: &d [1]
b:
  k: w
  <<: *a
  o: *d
last: café#1
"#;

#[test]
fn the_quick_parser_takes_ordinary_manifests() {
    assert_eq!(assert_parsers_agree(SAMPLE), 1);
    let expected = json!({
        "apiVersion": "v1", "quoted key": "it's", "true": true, "empty": null, "last": "café#1",
        "listen": ":8080", "query": "?a=b",
        "a": {"k": "v", "l": ["v"], "m": [1]}, "b": {"k": "v", "l": ["v"], "m": [1], "o": [1]},
        "spec": {
            "ports": [{"port": 80, "name": "a\tb é"}, [[1.5, null]]],
            "args": ["a", "b", {"c": "d", "e": [1, 2]}, "http://h:80/p"],
            "long": "one two\nthree",
            "literal": "first\n  second\n",
            "folded": "one two\n\n three\nfour",
            "wrapped": "one two three",
        },
    });
    assert_eq!(read(SAMPLE), [Ok(expected)]);
}

#[test]
fn merges_and_repeated_keys_keep_what_kubectl_keeps() {
    let document = parse_str("a: &a {x: 1, z: 1}\nb: {x: 2, <<: [*a, {z: 3, w: 3}], w: 4}\nc: 1\nc: 2\n").unwrap();
    assert_eq!(document.root().to_json(), json!({"a": {"x": 1, "z": 1}, "b": {"x": 1, "z": 1, "w": 4}, "c": 2}));
    assert_eq!(document.repeated_keys().map(Node::as_str).collect::<Vec<_>>(), [Some("c")]);
    let merged = document.root().dig(&["b", "z"]).unwrap();
    assert_eq!(merged.path_from(document.root()).to_string(), "b.z");
}

#[test]
fn large_maps_are_searched_like_small_ones() {
    let entries = |offset| (0..300).map(|n| format!("k{n}: {}", n + offset)).collect::<Vec<_>>().join(", ");
    let document = parse_str(&format!("a: {{{}}}\nb: {{{}}}", entries(0), entries(1000))).unwrap();
    let found = [["a", "k0"], ["b", "k299"], ["a", "k300"]].map(|keys| document.root().dig(&keys)?.as_int());
    assert_eq!(found, [Some(0), Some(1299), None]);
}

#[test]
fn streams_are_cut_where_kubectl_cuts_them() {
    let ok = |value| Ok(value);
    assert_eq!(read("a: 1\r\n--- # next\r\nb: 2"), [ok(json!({"a": 1})), ok(json!({"b": 2}))]);
    assert_eq!(read("{\"a\": \"\\/\\ud83d\\ude00\"}{\"b\": 1.0}"), [ok(json!({"a": "/😀"})), ok(json!({"b": 1}))]);
    assert_eq!(read("{\"a\": 1,}"), [ok(json!({"a": 1}))]);
    assert_eq!(read("a: \"it\\'s\""), [ok(json!({"a": "it's"}))]);
    assert!(parse_str("a: 1\n...\nb: 2").unwrap().dropped_text().is_some());
    for refused in
        ["--- {}", "a: \"\\/\"", "a: [b?c]", "~: 1", "a: {{ b }}", "a: .nan", "a: [!b, c]", "a: &a [*a]", "a:\n\tb: 1"]
    {
        assert!(read(refused)[0].is_err(), "{refused}");
    }
}

#[test]
fn a_key_is_found_however_it_came_into_its_map() {
    let mut document =
        parse_str("base: &base {merged: 1}\nown: {<<: *base, '': 2, 0x10: 3, old: 4}\ncopy: *base").unwrap();
    document.rewrite_strings(|text| (text == "old").then(|| "renamed".into()));
    let found = [["own", "merged"], ["own", ""], ["own", "16"], ["own", "renamed"], ["copy", "merged"], ["own", "old"]];
    let found = found.map(|keys| document.root().dig(&keys).and_then(Node::as_int));
    assert_eq!(found, [Some(1), Some(2), Some(3), Some(4), Some(1), None]);
}

#[test]
fn a_syntax_error_has_its_line() {
    for (text, line) in [
        ("a: 1\nb: \"open\nc: 2\n", 2),
        ("a: 1\n---\nb: 1\n c: 2\n", 4),
        ("a: 1\nb\nc: 2\n", 2),
        ("a: 1\nb: \x1b\n", 2),
    ] {
        let source = Source::generated(text);
        let error = documents(&source).find_map(Result::err).unwrap();
        assert_eq!(source.line_of(error.span.start), line, "{text:?}");
    }
}

#[test]
fn white_space_that_only_looks_right_is_named() {
    for (text, cause) in [("a:\n\tb: 1\n", "a tab"), ("a: 1\nb:\u{a0}2\nc: 3\n", "no-break space")] {
        assert!(parse_str(text).unwrap_err().message.contains(cause), "{text:?}");
    }
}

#[test]
fn input_past_a_limit_is_refused_as_such() {
    let nested = |depth| format!("a: {}{}", "[".repeat(depth), "]".repeat(depth));
    let aliased = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(100));
    // The stack of a worker, not that of a test.
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    let check = move || {
        assert!(parse_str(&nested(builder::MAX_DEPTH - 1)).is_ok());
        for text in [nested(100_000), format!("{{\"a\"{}}}", &nested(100_000)[1..]), aliased] {
            assert!(parse_str(&text).unwrap_err().is_limit);
        }
    };
    thread.spawn(check).unwrap().join().unwrap();
}

const FRAGMENTS: &[&str] = &[
    "", " ", "  ", "\n", "\n\n", "\n  ", "\n    ", "\t", ":", ": ", "- ", "-", "#", " #", "\"", "'", "\\", "[", "]",
    "{", "}", ",", "|", ">", "+", "?", "&a ", "*a", "&b", "*b", "*d", "!", "...", "---", "%", "k", "k: v", "<<", "1",
    "é", "\u{85}", "\r",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 6000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn both_parsers_agree_on_edited_documents(
        edits in prop::collection::vec((0..SAMPLE.len(), 0..4usize, prop::sample::select(FRAGMENTS)), 1..4),
    ) {
        let mut text = SAMPLE.to_owned();
        for (at, removed, inserted) in edits {
            text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + removed), inserted);
        }
        assert_parsers_agree(&text);
    }
}
