//! The text report stays readable, however much is found.

use crate::settings::coloured;
use crate::support::Project;

fn entries(text: &str) -> Vec<&str> {
    text.lines()
        .filter(|line| line.starts_with("error[") || line.starts_with("warning["))
        .map(|line| &line[..5])
        .collect()
}

const REPEATED_KEY: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a, name: b}\n";

#[test]
fn one_cause_is_one_entry_and_errors_come_last() {
    let project = Project::new(&[("z.yaml", REPEATED_KEY)]);
    for name in ["a", "b", "c", "d", "e"] {
        project.write(&format!("{name}.yaml"), coloured(name));
    }
    let text = project.run(&[]).stdout;
    assert_eq!(entries(&text), ["warni", "error"]);
    assert!(text.contains("4 more like this, at b.yaml:6, c.yaml:6, d.yaml:6, e.yaml:6"), "{text}");
    assert_eq!(entries(&project.run(&["--all"]).stdout).len(), 6);
}

#[test]
fn a_long_report_is_the_first_of_each_rule_and_a_table() {
    let project = Project::new(&[("z.yaml", REPEATED_KEY)]);
    for number in 0..60 {
        let manifest = coloured(&format!("a{number}")).replace("colour", &format!("field{number}"));
        project.write(&format!("apps/{}/{number}.yaml", if number < 40 { "shop" } else { "blog" }), manifest);
    }
    let text = project.run(&[]).stdout;
    assert_eq!(entries(&text), ["warni", "error"]);
    assert!(text.contains("60  error    schema/unknown-field  apps/shop (40), apps/blog (20)"), "{text}");
    assert_eq!(entries(&project.run(&["--all"]).stdout).len(), 61);
    assert_eq!(project.check(&[]).findings().len(), 61);
}

#[test]
fn many_gaps_with_one_remedy_leave_room_for_the_others() {
    let bases: Vec<_> = (0..30).map(|number| format!("https://example.com/{number}.yaml")).collect();
    let kustomization = format!("resources: {bases:?}");
    let project = Project::new(&[
        ("a/kustomization.yaml", &kustomization),
        ("b/kustomization.yaml", &kustomization),
        ("c.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"),
    ]);
    let text = project.run(&[]).stdout;
    assert!(text.contains("no schema for example.com/v1 Widget") && text.contains("25 more reasons"), "{text}");
    assert_eq!(project.run(&["--all"]).stdout.matches("the remote base").count(), 30);
}
