//! The examples do what their README says.

use std::path::Path;

use crate::support::{Project, text};

/// Copies a folder of the checkout, which may not be a git repository, into a project.
pub fn copy(folder: &str, project: &Project, to: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    for file in ignore::Walk::new(&folder).flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()) {
        let path = Path::new(to).join(file.strip_prefix(&folder).unwrap());
        project.write(path.to_str().unwrap(), std::fs::read(&file).unwrap());
    }
}

fn examples() -> Project {
    let project = Project::new(&[]);
    copy("examples", &project, "");
    project
}

#[test]
fn the_shop_passes_with_nothing_unchecked() {
    let report = examples().check(&["shop", "--fail-on", "unchecked"]);
    assert_eq!((report.status, report.targets().len()), (0, 4), "{report:?}");
    assert_eq!(report.json["summary"]["objects"], 11);
}

/// The folder, the rule, the line at fault, and the remedy as a replacement in that file.
const OUTAGES: [(&str, &str, &str, (&str, &str)); 5] = [
    ("cluster-api-label", "api/", "kustomization.yaml:7", (",", "_")),
    ("hpa-conditions", "contract/", "autoscaler.yaml:6", ("\"\"", "\"[]\"")),
    ("knative-annotations", "contract/knative", "kustomization.yaml:7", ("autoscaling.knative.dev", "example.com")),
    ("kubed-selector", "contract/kubed", "configmap.yaml:6", ("app=*-api", "app in (cart-api,search-api)")),
    ("unreplaced-variable", "placeholder/unreplaced", "overlays/ci/secret-patch.yaml:6", ("$(BUILD_NUMBER)", "1")),
];

#[test]
fn each_outage_fails_on_the_line_that_fixes_it() {
    let project = examples();
    assert_eq!(std::fs::read_dir(project.root().join("outages")).unwrap().count(), OUTAGES.len());
    for (name, rule, place, (fault, remedy)) in OUTAGES {
        let folder = format!("outages/{name}");
        let report = project.check(&[&folder]);
        assert_eq!((report.status, &report.places()[0]), (1, &format!("{folder}/{place}")), "{report:?}");
        assert!(report.findings().iter().all(|finding| text(&finding["rule"]).starts_with(rule)), "{report:?}");

        let file = text(&report.findings()[0]["file"]);
        project.write(file, project.read(file).replace(fault, remedy));
        assert_eq!(project.check(&[&folder]).faults(), [""; 0]);
    }
}

#[test]
fn the_readme_shows_what_its_example_prints_in_this_checkout() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/outages/unreplaced-variable");
    let printed = String::from_utf8(Project::new(&[]).kubevet().current_dir(folder).output().unwrap().stdout).unwrap();
    assert!(printed.contains("BUILD_NUMBER") && include_str!("../../README.md").contains(&printed), "{printed}");
}
