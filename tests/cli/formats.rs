//! Each report format, read back by a parser that is not kubevet's.

use std::path::Path;
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::support::{Project, text};

const FORMATS: [&str; 7] = ["text", "json", "junit", "sarif", "github", "gitlab", "markdown"];

pub const AWKWARD: &str =
    "a%0A::error::b\n::error::c\r]]> `d` | <script>e</script> [f](g) @h &amp; ##[error]i \x1b[31m\u{9b}\u{ffff}";

const MIXED: &str = "\
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
spec:
  prots: []
  ports: [{port: 80}]
  type: ClusterIP
  type: ClusterIP
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: blue
---
apiVersion: v1
kind: Namespace
metadata:
  name: tools
";

/// An error, a warning, an unchecked object, a clean one, and a target that does not render.
fn mixed() -> Project {
    Project::new(&[("app/all.yaml", MIXED), ("broken/kustomization.yaml", "resources: [absent.yaml]\n")])
}

fn print(project: &Project, format: &str, arguments: &[&str]) -> String {
    let output = project.run(&[&["--format", format], arguments].concat());
    assert_eq!((output.status, &*output.stderr), (1, ""), "{format}");
    output.stdout
}

/// The lines that a GitHub runner would take for commands.
pub fn commands(log: &str) -> Vec<&str> {
    let (mut lines, mut commands) = (log.split(['\n', '\r']), Vec::new());
    while let Some(line) = lines.next() {
        if let Some(token) = line.strip_prefix("::stop-commands::") {
            lines.find(|line| *line == format!("::{token}::")).expect("commands are resumed");
        } else if line.trim_start().starts_with("::") || line.contains("##[") {
            commands.push(line);
        }
    }
    commands
}

/// The body of each failure in a JUnit report.
pub fn failures(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let failures = document.descendants().filter(|node| node.has_tag_name("failure"));
    failures.map(|failure| failure.text().unwrap().into()).collect()
}

/// Each case of a JUnit report as `suite: name: result`.
fn cases(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        assert!(case.has_attribute("time") && case.attribute("classname").unwrap().matches('.').count() == 1);
        let [suite, name] = [case.parent().unwrap(), case].map(|node| node.attribute("name").unwrap());
        format!("{suite}: {name}: {}", case.first_element_child().map_or("passed", |result| result.tag_name().name()))
    });
    cases.collect()
}

pub fn conforms(instance: &Value, schema: Value) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    compiler.add_resource("urn:test:schema", schema).unwrap();
    let schema = compiler.compile("urn:test:schema", &mut schemas).unwrap();
    schemas.validate(instance, schema).map_err(|error| format!("{error:#}"))
}

/// The standard's own schema, which the serde-sarif crate ships.
fn sarif_schema() -> Value {
    let arguments = ["metadata", "--format-version=1", "--offline", "--filter-platform=host-tuple"];
    let metadata = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == "serde-sarif");
    let file = Path::new(text(&package.unwrap()["manifest_path"])).with_file_name("src/schema.json");
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

#[test]
fn text_quotes_the_line_and_sums_up() {
    let report = print(&mixed(), "text", &["app"]);
    for expected in [
        "error[schema/unknown-field]: ",
        " --> app/all.yaml:7:3\n  |\n7 |   prots: []\n  |   ^^^^^\n",
        "  = in Service shop/web, spec.prots\n",
        "not checked:\n     1  ",
        "\nfailed: 1 error, 1 warning, 1 unchecked in 3 objects of 1 target (1 failed)\n",
    ] {
        assert!(report.contains(expected), "{expected} is not in\n{report}");
    }
}

#[test]
fn a_long_line_keeps_its_column() {
    let manifest =
        json!({"apiVersion": "v1", "data": {"a": "x".repeat(500)}, "kind": "ConfigMap", "metadata": {"name": "A"}});
    let project = Project::new(&[("one.json", &manifest.to_string())]);
    let column = manifest.to_string().find("\"A\"").unwrap() + 1;
    let report = print(&project, "text", &["one.json"]);
    assert!(report.contains(&format!("one.json:1:{column}\n")) && report.contains("^^^"), "{report}");
    assert_eq!(commands(&report), [""; 0]);
}

#[test]
fn colour_can_be_forced_and_forbidden() {
    let project = mixed();
    let has_colour = |variables: &[(&str, &str)]| {
        let mut command = project.kubevet();
        command.arg("app").env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().copied());
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!has_colour(&[]) && has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

/// Scripts read these keys, so none may go or change while the version is 1.
#[test]
fn json_keeps_its_version_1_keys() {
    let json = mixed().check(&["app"]).json;
    for (pointer, expected) in [
        ("", json!({"version": 1})),
        ("/summary", json!({"targets": 1, "objects": 3, "errors": 1, "warnings": 1, "unchecked": 1})),
        ("/targets/0", json!({"name": "app/all.yaml", "kind": "plain", "status": "failed", "objects": 3})),
        ("/findings/0", json!({"rule": "schema/unknown-field", "severity": "error", "field": "spec.prots"})),
        ("/findings/0", json!({"file": "app/all.yaml", "line": 7, "column": 3, "approximate": false})),
        ("/findings/0", json!({"targets": ["app/all.yaml"], "related": []})),
        ("/findings/0/object", json!({"apiVersion": "v1", "kind": "Service", "namespace": "shop", "name": "web"})),
        ("/unchecked/0", json!({"count": 1, "targets": ["app/all.yaml"]})),
    ] {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(json.pointer(pointer).unwrap()[key], *value, "{pointer}/{key}");
        }
    }
    assert!(text(&json["findings"][0]["message"]).contains("prots") && json["findings"][0]["help"].is_string());
    assert!(text(&json["unchecked"][0]["reason"]).contains("Widget") && json["unchecked"][0]["remedy"].is_string());
}

#[test]
fn junit_has_a_case_for_each_finding_gap_and_clean_object() {
    let project = mixed();
    let expected = |warning, gap| {
        [
            "app/all.yaml: Service shop/web: schema/unknown-field spec.prots: failure".to_owned(),
            format!("app/all.yaml: Service shop/web: yaml/duplicate-key spec.type: {warning}"),
            format!("app/all.yaml: Widget blue: not checked: {gap}"),
            "app/all.yaml: Namespace tools: passed".to_owned(),
        ]
    };
    assert_eq!(cases(&print(&project, "junit", &["app"])), expected("system-out", "skipped"));
    assert_eq!(cases(&print(&project, "junit", &["app", "--fail-on", "unchecked"])), expected("failure", "failure"));
    assert!(failures(&print(&project, "junit", &["app"]))[0].starts_with("app/all.yaml:7:3: "));
    let broken = cases(&print(&project, "junit", &["broken"]));
    assert!(matches!(&broken[..], [case] if case.starts_with("broken: render/") && case.ends_with(": error")));
}

#[test]
fn junit_names_are_unique_and_never_absent() {
    let twice = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n---\n".repeat(2);
    let project = Project::new(&[("a.yaml", &twice), ("kubevet.yaml", "rules: {ref: off}")]);
    let twins = cases(&project.run(&["--format", "junit"]).stdout);
    assert_eq!(twins, ["a.yaml: Namespace a: passed", "a.yaml: Namespace a (2): passed"]);
    project.commit();
    let nothing = project.run(&["--format", "junit", "--changed-since", "HEAD"]);
    assert_eq!((nothing.status, cases(&nothing.stdout)), (0, vec!["kubevet: no target was selected: passed".into()]));
}

#[test]
fn sarif_fits_its_schema() {
    let project = mixed();
    project.write(
        "app/a b#.yaml",
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": AWKWARD}}).to_string(),
    );
    let log: Value = serde_json::from_str(&print(&project, "sarif", &[])).unwrap();
    conforms(&log, sarif_schema()).unwrap();
    assert!(conforms(&json!({"version": "2.1.0", "runs": [{}]}), sarif_schema()).is_err());

    let run = &log["runs"][0];
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "app/a%20b%23.yaml");
    assert!(!text(&run["results"][0]["message"]["text"]).contains("[f](g)"));
    for result in run["results"].as_array().unwrap() {
        let rule =
            run["tool"]["driver"]["rules"].as_array().unwrap().iter().find(|rule| rule["id"] == result["ruleId"]);
        assert!(
            ["shortDescription", "fullDescription", "help"].iter().all(|key| rule.unwrap()[key]["text"].is_string())
        );
    }
}

#[test]
fn ci_formats_name_files_from_the_repositorys_root() {
    let project = mixed();
    for (format, expected) in [
        ("github", "::error file=app/all.yaml,line=7,col=3,title=schema/unknown-field::"),
        ("sarif", r#""uri": "app/all.yaml""#),
        ("gitlab", r#""path": "app/all.yaml""#),
        ("junit", r#"file="app/all.yaml""#),
        ("json", r#""file": "all.yaml""#),
    ] {
        let output = project.kubevet().current_dir(project.root().join("app")).args(["--format", format]).output();
        assert!(String::from_utf8(output.unwrap().stdout).unwrap().contains(expected), "{format}");
    }
}

#[test]
fn gitlab_fingerprints_are_unique_and_outlast_moved_lines() {
    let project = Project::new(&[("all.yaml", &format!("{MIXED}---\n{MIXED}"))]);
    let fingerprints = || {
        let issues: Vec<Value> = serde_json::from_str(&print(&project, "gitlab", &[])).unwrap();
        issues.iter().map(|issue| text(&issue["fingerprint"]).to_owned()).collect::<Vec<_>>()
    };
    let before = fingerprints();
    assert!(before.len() >= 5 && before.iter().collect::<std::collections::HashSet<_>>().len() == before.len());
    project.write("all.yaml", format!("# moved\n\n{MIXED}---\n{MIXED}"));
    assert_eq!(fingerprints(), before);
}

#[test]
fn every_format_counts_the_unchecked_and_is_the_same_whatever_the_jobs() {
    let project = mixed();
    (0..40).for_each(|number| project.write(&format!("more/{number}.yaml"), MIXED));
    for format in FORMATS {
        let report = print(&project, format, &["--jobs", "1"]);
        assert!(report.contains("Widget") && report.contains("--crds"), "{report}");
        assert_eq!(report, print(&project, format, &["--jobs", "7"]));
    }
}

#[test]
fn files_get_what_standard_output_would() {
    let project = mixed();
    let flags: Vec<_> = FORMATS[1..].iter().map(|format| format!("--{format}=../{format}")).collect();
    print(&project, "text", &flags.iter().map(String::as_str).collect::<Vec<_>>());
    for format in &FORMATS[1..] {
        assert_eq!(project.read(&format!("../{format}")), print(&project, format, &[]));
    }
}

#[cfg(unix)]
#[test]
fn awkward_text_stays_text() {
    let file = format!("{}.yaml", AWKWARD.replace('/', ""));
    let metadata = json!({"name": AWKWARD, "labels": {AWKWARD: AWKWARD}});
    let objects = [("v1", "ConfigMap"), ("example.com/v1", AWKWARD)];
    let objects = objects.map(|(version, kind)| json!({"apiVersion": version, "kind": kind, "metadata": metadata}));
    let project = Project::new(&[(&file, &format!("{}\n{}\n", objects[0], objects[1]))]);
    let findings = project.check(&[]).findings().to_vec();
    assert_eq!((text(&findings[0]["file"]), text(&findings[0]["object"]["name"])), (&*file, AWKWARD));

    let [plain, github, junit, markdown] =
        ["text", "github", "junit", "markdown"].map(|name| print(&project, name, &[]));
    for report in [&plain, &github, &junit, &markdown] {
        assert!(!report.contains(['\x1b', '\r', '\u{9b}', '\u{ffff}']), "{report}");
    }
    assert_eq!([commands(&plain), commands(&junit), commands(&markdown)].concat(), [""; 0]);
    assert_eq!(commands(&github).len(), findings.len() + 1, "{github}");
    assert!(github.starts_with("::error file=a%250A%3A%3Aerror%3A%3Ab%0A%3A%3Aerror"), "{github}");

    let shown = "]]> `d` | <script>e</script> [f](g)";
    assert!(failures(&junit).iter().all(|body| body.contains(shown)));
    let (mut visible, mut rows) = (String::new(), 0);
    for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Text(part) => visible += &part,
            Event::Start(Tag::TableRow) => rows += 1,
            Event::Code(code) if code.starts_with("kubevet ") => {}
            Event::Code(code) => assert!(findings.iter().any(|finding| finding["rule"] == *code)),
            Event::InlineHtml(html) => assert_eq!(&*html, "<br>"),
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in {markdown}"),
            _ => {}
        }
    }
    assert!(visible.contains(shown) && visible.contains("&amp;") && !visible.contains("@h"), "{visible}");
    assert_eq!(rows, findings.len() + 2, "one for each finding, the unchecked kind and the target");
}

#[test]
fn markdown_stays_within_githubs_limit() {
    let fields: String = (0..900).map(|number| format!("{}{number}: 1\n", "x".repeat(900))).collect();
    let project =
        Project::new(&[("a.yaml", &format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: a}}\n{fields}"))]);
    let report = print(&project, "markdown", &[]);
    assert!(report.len() < 1 << 20 && report.contains("900 errors") && report.contains(" more did not fit"));
}

#[cfg(unix)]
#[test]
fn no_name_starts_a_workflow_command_in_a_list_or_a_diff() {
    let project = Project::new(&[("README.md", "")]);
    project.commit();
    for folder in ["::error::a", "##[error]b", "c\n::error::d"] {
        project.write(&format!("{folder}/a.yaml"), crate::rendering::account("a"));
    }
    for arguments in [&["list"][..], &["diff", "HEAD"], &["render"]] {
        let text = project.run(arguments).stdout;
        assert_eq!(text.matches("error").count(), 3, "{text}");
        assert!(!text.contains("##[") && !text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
    }
}
