//! Every report says how much was checked.

use crate::flux::DEPLOYMENT;
use crate::remote::from_repository;
use crate::support::Project;

#[test]
fn every_report_has_the_line_and_the_command() {
    let project = Project::new(&[
        ("clusters/prod/web.yaml", &from_repository("https://charts.example.com", "web", "1.0.0")),
        (
            "clusters/prod/till.yaml",
            "{apiVersion: example.com/v1, kind: Till, metadata: {name: a, namespace: default}}",
        ),
    ]);
    for format in ["text", "github", "junit", "markdown", "sarif"] {
        let report = project.run(&["--format", format]).stdout;
        assert!(report.contains("2 of 3 objects, 0 of 1 release") && report.contains("kubevet fetch"), "{report}");
    }
    let coverage = &project.check(&[]).json["coverage"];
    assert_eq!((&coverage["objects"]["checked"], &coverage["command"]), (&2.into(), &"kubevet fetch".into()));
}

#[test]
fn a_whole_run_names_no_command() {
    let report = Project::new(&[("web.yaml", DEPLOYMENT)]).run(&[]).stdout;
    assert!(report.contains("checked: 1 of 1 object\n"), "{report}");
}

#[test]
fn kinds_without_a_schema_are_folded_but_not_in_json() {
    let object =
        |number| format!("{{apiVersion: g{number}.example.com/v1, kind: Kind{number}, metadata: {{name: a}}}}\n---\n");
    let project = Project::new(&[("all.yaml", &(0..40).map(object).collect::<String>())]);
    let report = project.run(&["all.yaml"]).stdout;
    assert!(report.lines().count() < 12, "{report}");
    assert_eq!(project.check(&["all.yaml"]).json["unchecked"].as_array().unwrap().len(), 40);
}
