use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::text::budget::{Bounds, Budget};
use crate::text::source::Source;
use crate::text::trace::Value;
use crate::text::trace::{Layer, Spot, Text};

const VALUES: &str = "
name: web
port: 8080
big: 10000000
none: null
list: [b, a, b]
map: {x: 1, z: 'a: b'}
text: '{{ .name }}'
";

struct NoHost;

impl Host for NoHost {
    fn functions(&self) -> &[&str] {
        &["toYaml"]
    }
}

fn run(template: &str) -> Replay {
    let values = Value::load(&Source::generated(VALUES), Layer::Default);
    replay(Text::of_source(&Source::generated(template), Layer::Base), &values, &Defines::default(), &NoHost, None)
}

fn run_exactly(template: &str, missing_key: MissingKey) -> Result<String, Failure> {
    let values = Value::load(&Source::generated(VALUES), Layer::Default);
    let budget = Budget::new(Bounds { steps: 100_000, bytes: 100_000, depth: 200 });
    evaluate(template, &values, &NoHost, missing_key, &budget)
}

#[test]
fn an_exact_run_gives_what_go_gives() {
    for (template, expected) in [
        ("{{.name}} {{ .port }} {{ .list }} {{ .absent.more }}", "web 8080 [b a b] <no value>"),
        ("{{ index .list 1 }} {{ .name | upper | replace `E` `` | b64enc }}", "a V0I="),
        ("{{ .none | default `x` }} {{ default 1 .port }} {{ dig `a` `b` `}}` . }}", "x 8080 }}"),
        ("{{ if not .name }}a{{ else if and .name (hasKey . `none`) }}b{{ else }}c{{ end }}", "b"),
        ("{{ range $k, $v := .map }}{{ $k }}={{ $v }}/{{ $.name }} {{ end }}", "x=1/web z=a: b/web "),
        ("{{ $x := 1 }}{{ range $x = .list }}{{ end }}{{ $x }} {{ (.map).x }}", "b 1"),
        ("{{ printf `%s-%d%%` .name 2 | trunc 5 }} {{ ternary `a` `b` true }}", "web-2 a"),
        ("{{ .list | toJson }}{{ .map | toYaml | nindent 2 }}", "[\"b\",\"a\",\"b\"]\n  x: 1\n  z: 'a: b'"),
        (
            "{{ splitList `e` .name | first | quote }} {{ join `+` .list }} {{ base `a/b/` }} {{ dir `a` }}",
            "\"w\" b+a+b b .",
        ),
        (
            "{{ title `my-app_x 1a` }} {{ camelcase `a_bc` }} {{ snakecase `a-b` }} {{ ext `a.b/c.d` }}",
            "My-App_x 1a ABc a_b .d",
        ),
        ("{{ (splitn `-` 2 `a-b-c`)._1 }} {{ adler32sum `a` }} {{ sha256sum `a` | trunc 8 }}", "b-c 6422626 ca978112"),
        (
            "{{ dict `a` (list 1 `:,\"`) `b` list | toPrettyJson }}",
            "{\n  \"a\": [\n    1,\n    \":,\\\"\"\n  ],\n  \"b\": []\n}",
        ),
        ("{{ define `d` }}<{{ . }}>{{ end }}{{ template `d` .name }}", "<web>"),
        (r#"{{ "\101\x42\t\\" }}"#, "AB\t\\"),
    ] {
        assert_eq!(run_exactly(template, MissingKey::NoValue).as_deref(), Ok(expected), "{template}");
    }
}

#[test]
fn an_exact_run_never_guesses() {
    assert_eq!(run_exactly("{{ .map.y }}", MissingKey::Error), Err(Failure::MissingKey("y".into())));
    assert_eq!(run_exactly("{{ path.base }}", MissingKey::Error), Err(Failure::UnknownFunction("path".into())));
    assert_eq!(run_exactly("{{ fail `no` }}", MissingKey::Error), Err(Failure::Refused("no".into())));
    assert_eq!(run_exactly("{{ and `` .absent }}", MissingKey::Error).as_deref(), Ok(""));
    let malformed = ["{{ .name", "{{ if .name }}", "{{ end }}", "{{ ( }}", "{{ }}", "{{ break }}", "{{ $x }}"];
    let unknown = ["{{ if now }}{{ end }}", "{{ .lower `A` }}", "{{ range .name }}{{ end }}"];
    let loose = ["{{ printf `%03d` 1 }}", "{{ printf `%x` .name }}", "{{ kebabcase `aB` }}", "{{ index .list 9 }}"];
    for template in malformed.into_iter().chain(unknown).chain(loose).chain([&*"{{ if 1 }}".repeat(500)]) {
        assert!(matches!(run_exactly(template, MissingKey::NoValue), Err(Failure::Unsupported(_))), "{template}");
    }
}

#[test]
fn it_prints_what_helm_prints() {
    let cases = [
        ("a {{- /* }} */ -}} b {{ .big }} {{ .big | int }}{{ .none }}", "ab 1e+07 10000000"),
        ("{{ if .none }}a{{ else if eq .name `db` `web` }}b{{ else }}c{{ end }}", "b"),
        ("{{ range $i, $v := .list }}{{ if eq $i 2 }}{{ break }}{{ end }}{{ $i }}{{ $v }}{{ end }}", "0b1a"),
        ("{{ $a := 1 }}{{ with .map }}{{ $a = add .x $.port }}{{ end }}{{ $a }}", "8081"),
        ("{{ printf \"%s:%s:%d\" .none .port }}", "%!s(<nil>):%!s(float64=8080):%!d(MISSING)"),
        ("{{ .map }} {{ .list | uniq | sortAlpha }}", "map[x:1 z:a: b] [a b]"),
        (
            "a:{{ dict \"m\" .map \"l\" (list \"on\") | toYaml | nindent 1 }}",
            "a:\n l:\n - \"on\"\n m:\n   x: 1\n   z: 'a: b'",
        ),
        (
            "{{ define \"d\" }}<{{ . }}>{{ end }}{{ template \"d\" .name }}{{ include \"d\" (tpl .text .) | upper }}",
            "<web><WEB>",
        ),
        ("{{ (merge (dict \"x\" 0) (toJson .map | fromJson)).x }} {{ dig \"map\" \"q\" 7 . }}", "1 7"),
        ("{{ .none | default \"a-b-\" | trunc 4 | trimSuffix \"-\" | replace \"-\" \"_\" | quote }}", "\"a_b\""),
        (
            "{{ regexReplaceAll \"(e)\" .name \"${1}${1}\" }} {{ semverCompare \">= 1.21-0, <1.40\" \"v1.34.0\" }}",
            "weeb true",
        ),
    ];
    for (template, expected) in cases {
        assert_eq!(run(template).output.as_str().trim_end(), expected, "{template}");
    }
}

#[test]
fn a_value_keeps_its_line_and_the_action_that_printed_it() {
    let output =
        run("a\n{{ $all := list .name (.port | toString) }}\n{{ join \":\" $all | b64enc | b64dec }}\n{{ last $all }}")
            .output;
    let start = output.as_str().rfind("8080").unwrap();
    let origin = output.suspect(start..start + 4);
    let line = |spot: &Spot| {
        spot.source.text()[spot.source.line_span(spot.source.line_of(spot.span.start)).range()].to_owned()
    };
    assert_eq!(line(origin.written.as_ref().unwrap()), "port: 8080");
    assert_eq!(line(&origin.hops()[0].0), "{{ last $all }}");
}

#[test]
fn runaway_templates_are_cut_short() {
    let runaways = [
        "{{ define \"a\" }}{{ include \"a\" . }}{{ end }}{{ include \"a\" . }}",
        "{{ $_ := set . \"self\" . }}{{ toYaml . }}",
        "{{ $s := \"ab\" }}{{ range until 99 }}{{ $s = print $s $s }}{{ end }}",
        "{{ $l := list }}{{ range until 99 }}{{ $l = list $l $l }}{{ end }}{{ $l }}",
        "{{ range 99999999999 }}{{ end }}",
        "{{ $l := list }}{{ range 99999 }}{{ $l = list (list $l) }}{{ end }}",
    ];
    for template in runaways {
        let is_done = move || run(&format!("{template}done")).output.as_str().contains("done");
        let worker = std::thread::Builder::new().stack_size(crate::common::workers::STACK_BYTES).spawn(is_done);
        assert!(!worker.unwrap().join().unwrap(), "{template}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_piece_comes_from_within_its_source(
        template in r#"(é: |\n|\{\{-? (if |with |range |\$v := )?((printf|toYaml|trunc|substr|replace|indent|split|index|tpl|fromYaml|slice|quote) )?((\.|\.map|\.list|\.text|\$v|-3|1|"é%s%"|""|\(\.name\)|\|) ){1,3}-?\}\}|\{\{ end \}\}){1,3}"#
    ) {
        let output = run(&template).output;
        let pieces: Vec<_> = output.pieces(0..output.len()).collect();
        prop_assert_eq!(pieces.iter().map(|(piece, _)| *piece).collect::<String>(), output.as_str());
        for spot in pieces.into_iter().filter_map(|(_, origin)| origin.written) {
            prop_assert!(spot.source.text().get(spot.span.range()).is_some());
        }
    }
}
