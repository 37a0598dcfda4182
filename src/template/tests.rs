use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::source::Source;
use crate::trace::text::Layer;

const VALUES: &str =
    "name: web\nport: 8080\nbig: 10000000\nnone: null\nlist: [b, a, b]\nmap: {x: 1, z: 'a: b'}\ntext: '{{ .name }}'";

struct NoHost;

impl Host for NoHost {
    fn template(&self, _: &str) -> Option<Text> {
        None
    }

    fn method(&self, _: &str, _: &str) -> Option<Value> {
        None
    }
}

fn run(template: &str) -> Replay {
    let values = Value::load(&Source::generated(VALUES), Layer::Default);
    replay(Text::of_source(&Source::generated(template), Layer::Base), &values, &Defines::default(), &NoHost, None)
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
    ];
    for template in runaways {
        assert!(!run(&format!("{template}done")).output.as_str().contains("done"), "{template}");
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
