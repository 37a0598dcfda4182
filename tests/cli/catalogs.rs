//! Schemas from catalogues, which may be older or newer than the operator.

use crate::flux::assert_unchecked;
use crate::remote::DEFINITION;
use crate::servers::Server;
use crate::support::{LOOPBACK, Project};

const SCHEMA: &str = r#"{"type": "object", "properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"},
    "metadata": {"type": "object"}, "spec": {"type": "object", "additionalProperties": false, "required": ["colour"],
    "properties": {"colour": {"type": "string", "enum": ["red"]}, "drawers": {"type": "integer", "maximum": 3}}}}}"#;

const FILE: &str = "example.com/till_v1.json";

fn till(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Till\nmetadata: {{name: front}}\nspec: {{{spec}}}\n")
}

#[test]
fn only_a_plain_slip_is_an_error() {
    for (spec, expected) in [
        ("colour: red", ""),
        ("colour: red, darwers: 1", "error schema/unknown-field spec.darwers"),
        ("colour: red, drawers: two", "error schema/type spec.drawers"),
        ("colour: red, scanner: true", "warning schema/unknown-field spec.scanner"),
        ("colour: red, drawers: 4", "warning schema/constraint spec.drawers"),
        ("colour: blue", "warning schema/constraint spec.colour"),
        ("drawers: 1", "warning schema/constraint spec.colour"),
    ] {
        let project = Project::new(&[("till.yaml", &till(spec)), (&format!("catalog/{FILE}"), SCHEMA)]);
        let report = project.check(&["till.yaml", "--catalog=catalog"]);
        assert_eq!(report.faults().join(", "), expected);
        assert_eq!(report.json["findings"].to_string().contains("only a catalogue"), expected.starts_with("warning"));
    }
}

#[test]
fn only_the_kinds_in_use_are_fetched_and_then_serve_offline() {
    let catalog = Project::new(&[(FILE, SCHEMA)]);
    let server = Server::start(catalog.root());
    let project = Project::new(&[
        ("till.yaml", &till("colour: 1")),
        ("safe.yaml", &till("").replace("Till", "Safe")),
        ("kubevet.yaml", &format!("catalogs: ['{}']\n", server.url)),
    ]);
    assert_unchecked(&project.check(&[]), "kubevet fetch");
    assert_eq!((project.run(&["fetch", LOOPBACK]).status, server.requests()), (0, 2));
    let report = project.check(&[]);
    assert_eq!(report.faults(), ["error schema/type spec.colour"]);
    assert!(!report.json.to_string().contains("kubevet fetch"), "{}", report.json);
    assert_eq!((project.check(&[LOOPBACK]).status, server.requests()), (1, 2));
}

#[test]
fn a_crd_of_the_repository_comes_first() {
    let object = "apiVersion: example.com/v1\nkind: Till\nmetadata: {name: front}\nsize: big\n";
    let catalog = Project::new(&[(FILE, SCHEMA)]);
    let server = Server::start(catalog.root());
    let project = Project::new(&[("till.yaml", object), ("crd.yaml", DEFINITION)]);
    assert_eq!(project.check(&[LOOPBACK, "--catalog", &server.url]).faults(), ["error schema/type size"]);
    assert_eq!(server.requests(), 0);
}
