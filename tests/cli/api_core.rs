//! The API server's validation, through the tables in `tests/server`. CONTRIBUTING.md describes
//! their form. One test holds kubevet to the tables, another to a live server.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::{Project, check_manifest, text};

/// The version that tables speak of unless they name another.
const COMPARED: u8 = 34;
const OLDEST: u8 = 29;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    object: Value,
    #[serde(default)]
    within: String,
    since: Option<u8>,
    until: Option<u8>,
    #[serde(default)]
    admitted: Vec<Map<String, Value>>,
    #[serde(default)]
    refused: Vec<BTreeMap<String, Map<String, Value>>>,
}

struct Case {
    /// The file and the change, for a failure's message.
    label: String,
    object: Value,
    /// The one field at fault, if the object is refused.
    field: Option<String>,
    since: Option<u8>,
    until: Option<u8>,
}

impl Table {
    fn cases(&self, file: &str) -> Vec<Case> {
        let admitted = self.admitted.iter().map(|change| (None, change));
        let refused = self.refused.iter().flatten().map(|(field, change)| (Some(self.full_path(field)), change));
        let case = |(field, change)| Case {
            label: format!("{file}: {} {}", text(&self.object["kind"]), serde_json::to_string(change).unwrap()),
            object: self.changed(change),
            field,
            since: self.since,
            until: self.until,
        };
        admitted.chain(refused).map(case).collect()
    }

    fn full_path(&self, field: &str) -> String {
        match (field, field.strip_prefix('/')) {
            (_, Some(absolute)) => absolute.into(),
            (".", _) => self.within.clone(),
            _ if self.within.is_empty() || field.starts_with('[') => format!("{}{field}", self.within),
            _ => format!("{}.{field}", self.within),
        }
    }

    fn changed(&self, change: &Map<String, Value>) -> Value {
        let (mut object, mut change) = (self.object.clone(), change.clone());
        let at_root = change.remove("/");
        let part = steps(&self.within).fold(&mut object, |value, step| match step.parse::<usize>() {
            Ok(index) => &mut value[index],
            Err(_) => &mut value[step],
        });
        merge(part, change.into());
        at_root.into_iter().for_each(|change| merge(&mut object, change));
        object
    }
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split(['.', '[', ']']).filter(|step| !step.is_empty())
}

/// A JSON merge patch: maps merge, null removes, anything else replaces.
fn merge(target: &mut Value, patch: Value) {
    let Value::Object(patch) = patch else { return *target = patch };
    let mut fields = target.as_object().cloned().unwrap_or_default();
    for (key, value) in patch {
        match value {
            Value::Null => drop(fields.remove(&key)),
            _ => merge(fields.entry(key).or_insert(Value::Null), value),
        }
    }
    *target = fields.into();
}

/// Every case, each also written to `N.json` in a project.
fn all_cases() -> (Vec<Case>, Project) {
    let mut cases = Vec::new();
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/server")).unwrap() {
        let (path, file) = entry.map(|entry| (entry.path(), entry.file_name().into_string().unwrap())).unwrap();
        let mut yaml: serde_yaml::Value = serde_yaml::from_slice(&std::fs::read(path).unwrap()).expect(&file);
        yaml.apply_merge().expect(&file);
        let tables: Vec<Table> = serde_yaml::from_value(yaml).expect(&file);
        cases.extend(tables.iter().flat_map(|table| table.cases(&file)));
    }
    let project = Project::new(&[]);
    for (number, case) in cases.iter().enumerate() {
        project.write(&format!("{number}.json"), case.object.to_string());
    }
    (cases, project)
}

/// The fields that kubevet says the server refuses, by case.
fn refusals(project: &Project, numbers: &[usize], minor: u8) -> BTreeMap<usize, Vec<String>> {
    let files: Vec<String> = numbers.iter().map(|number| format!("{number}.json")).collect();
    let version = format!("1.{minor}");
    let arguments: Vec<&str> =
        ["--kubernetes-version", &version].into_iter().chain(files.iter().map(String::as_str)).collect();
    let mut fields: BTreeMap<_, _> = numbers.iter().map(|&number| (number, Vec::new())).collect();
    for finding in project.check(&arguments).findings() {
        let family = text(&finding["rule"]).split('/').next();
        if finding["severity"] == "error" && matches!(family, Some("yaml" | "schema" | "api")) {
            let number = text(&finding["file"]).trim_end_matches(".json").parse().unwrap();
            fields.get_mut(&number).unwrap().push(text(&finding["field"]).to_owned());
        }
    }
    fields
}

/// Runs the cases for which `version_of` gives `minor`, and lists those that `is_right` rejects.
fn mistakes(version_of: impl Fn(&Case) -> Option<u8>, is_right: impl Fn(&Case, &[String]) -> bool) -> Vec<String> {
    let (cases, project) = all_cases();
    let mut mistakes = Vec::new();
    for minor in cases.iter().filter_map(&version_of).collect::<BTreeSet<_>>() {
        let numbers: Vec<_> = (0..cases.len()).filter(|&number| version_of(&cases[number]) == Some(minor)).collect();
        for (number, found) in refusals(&project, &numbers, minor) {
            let case = &cases[number];
            if !is_right(case, &found) {
                mistakes.push(format!("1.{minor} {}\n  listed: {:?}, found: {found:?}", case.label, case.field));
            }
        }
    }
    mistakes
}

fn is_as_listed(case: &Case, found: &[String]) -> bool {
    found.len() == usize::from(case.field.is_some())
        && found.iter().zip(&case.field).all(|(found, listed)| steps(found).eq(steps(listed)))
}

#[test]
fn each_fault_gives_one_error_at_its_field() {
    let mistakes = mistakes(|case| case.until.or(case.since.max(Some(COMPARED))), is_as_listed);
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn a_rule_holds_from_its_first_version() {
    let mistakes = mistakes(|case| case.since, is_as_listed);
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn a_rule_is_silent_outside_its_versions() {
    let outside = |case: &Case| case.until.map(|last| last + 1).or(case.since.map(|first| first - 1));
    let is_silent = |case: &Case, found: &[String]| case.field.is_none() || !is_as_listed(case, found);
    let mistakes = mistakes(|case| outside(case).filter(|minor| *minor >= OLDEST), is_silent);
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

/// The server that `tools/live-test` started, reached through curl.
struct Server {
    url: String,
    /// A curl configuration with the server's certificate and a token.
    access: String,
    /// The resources of each API version that was asked for.
    discovered: BTreeMap<String, Value>,
}

impl Server {
    fn ask(&self, path: &str, body: Option<&Value>) -> Value {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--config", &self.access, &format!("{}{path}", self.url)]);
        if let Some(body) = body {
            curl.args(["--header", "Content-Type: application/json", "--data-binary", &body.to_string()]);
        }
        let output = curl.output().expect("curl is on PATH");
        assert!(output.status.success(), "{path}: {}", String::from_utf8_lossy(&output.stderr));
        // A version that is not served gets an answer in plain text.
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }

    /// Why the server would not create the object, if it would not.
    fn refusal(&mut self, object: &Value) -> Option<String> {
        let version = text(&object["apiVersion"]);
        let base = if version == "v1" { "/api/v1".into() } else { format!("/apis/{version}") };
        if !self.discovered.contains_key(&base) {
            self.discovered.insert(base.clone(), self.ask(&base, None)["resources"].take());
        }
        let mut resources = self.discovered[&base].as_array().into_iter().flatten();
        let Some(resource) =
            resources.find(|each| each["kind"] == object["kind"] && !text(&each["name"]).contains('/'))
        else {
            return Some("the kind is not served".into());
        };
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        let scope = if resource["namespaced"] == true { format!("/namespaces/{namespace}") } else { String::new() };
        let path = format!("{base}{scope}/{}?dryRun=All&fieldValidation=Strict", text(&resource["name"]));
        let answer = self.ask(&path, Some(object));
        (answer["kind"] != object["kind"]).then(|| text(&answer["message"]).to_owned())
    }
}

#[test]
#[ignore = "needs an API server: run tools/live-test"]
fn agrees_with_a_live_server() {
    let [url, access] = ["KUBEVET_TEST_SERVER", "KUBEVET_TEST_ACCESS"]
        .map(|name| std::env::var(name).expect("tools/live-test starts the server for this test"));
    let mut server = Server { url, access, discovered: BTreeMap::new() };
    let minor = text(&server.ask("/version", None)["minor"]).trim_end_matches('+').parse().unwrap();
    let (cases, project) = all_cases();
    let mut disagreements = Vec::new();
    for (number, found) in refusals(&project, &Vec::from_iter(0..cases.len()), minor) {
        let refusal = server.refusal(&cases[number].object);
        if refusal.is_some() == found.is_empty() {
            let verdict = refusal.as_deref().unwrap_or("admitted");
            disagreements.push(format!("{}\n  server: {verdict}\n  kubevet refuses: {found:?}", cases[number].label));
        }
    }
    println!("Kubernetes 1.{minor}: {} of {} verdicts agree", cases.len() - disagreements.len(), cases.len());
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn a_secret_over_the_size_limit_is_refused_without_showing_it() {
    let secret = |bytes| {
        format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringData: {{a: {}}}\n", "z".repeat(bytes))
    };
    let errors = |bytes| check_manifest(&secret(bytes), &["--apply-mode", "server"]);
    assert_eq!(errors(1 << 20).faults(), [""; 0]);
    let report = errors((1 << 20) + 1);
    assert_eq!(report.faults(), ["error api/invalid stringData"]);
    assert!(!report.json.to_string().contains("zzz"));
}

#[test]
fn help_says_what_was_meant() {
    for (spec, help) in [
        ("containers: [{name: a, image: a, imagePullPolicy: always}]", "did you mean `Always`?"),
        (
            "containers: [{name: a, image: a, volumeMounts: [{name: cahce, mountPath: /a}]}], volumes: [{name: cache}]",
            "`cache`",
        ),
        (
            "containers: [{name: a, image: a}], volumes: [{name: a, secret: {secretName: a, defaultMode: 640}}]",
            "0640 in YAML, or 416",
        ),
    ] {
        let report =
            check_manifest(&format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec: {{{spec}}}\n"), &[]);
        assert!(report.findings().iter().any(|finding| text(&finding["help"]).contains(help)), "{report:?}");
    }
}
