//! One process checks a repository again and again, as an editor does.

use std::fs;
use std::path::Path;

use clap::Parser;

use super::Session;
use super::request::Request;
use crate::common::files::{Files, Replacement};
use crate::common::model::Report;
use crate::common::workers::Workers;

const SERVICE: &str = "apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports:
    - port: 80
";

const CHART: &str = "{apiVersion: v2, name: chart, version: 1.0.0}";

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    request: Request,
}

struct Editor {
    workers: Workers,
    disk: Files,
    _folder: tempfile::TempDir,
}

impl Editor {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join("repository");
        let editor = Self { workers: Workers::new(None).unwrap(), disk: Files::new(root), _folder: folder };
        for overlay in ["dev", "prod"] {
            editor.save(&format!("{overlay}/kustomization.yaml"), "resources: [service.yaml]");
            editor.save(&format!("{overlay}/service.yaml"), SERVICE);
        }
        editor.save("chart/Chart.yaml", CHART);
        editor.save("chart/values.yaml", "port: 80");
        editor.save("chart/templates/service.yaml", &SERVICE.replace("80", "{{ .Values.port }}"));
        editor
    }

    fn root(&self) -> &Path {
        self.disk.working_directory()
    }

    fn save(&self, name: &str, text: &str) {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        self.disk.invalidate(&path);
    }

    fn with_unsaved(&self, name: &str, text: &str) -> Files {
        self.disk.with_overlay([(self.root().join(name), Replacement::File(text.as_bytes().into()))].into())
    }

    fn check(&self, files: &Files, flags: &[&str]) -> Report {
        let session = Session { files: files.clone(), cache_folder: Some(self.root().with_file_name("cache")) };
        let Flags { request } = Flags::parse_from(["kubevet"].iter().chain(flags));
        self.workers.run(|| session.check(&request, &())).unwrap().report
    }
}

fn places(report: &Report) -> Vec<String> {
    report.findings.iter().map(|it| format!("{} {}:{}", it.rule.id, it.place.file, it.place.line)).collect()
}

/// The targets for which a renderer was started.
fn rendered(report: &Report) -> Vec<&str> {
    report.targets.iter().filter(|target| !target.cached).map(|target| &*target.name).collect()
}

#[test]
fn a_repository_is_checked_as_it_is_with_unsaved_text_and_after_an_edit() {
    let editor = Editor::new();
    let as_it_is = editor.check(&editor.disk, &[]);
    assert_eq!((places(&as_it_is), rendered(&as_it_is)), (vec![], vec!["chart", "dev", "prod"]));

    let text = SERVICE.replace("80", "99999").replace('\n', "\r\n");
    let unsaved = editor.check(&editor.with_unsaved("prod/service.yaml", &text), &[]);
    assert_eq!(places(&unsaved), ["api/invalid prod/service.yaml:6"]);
    assert_eq!(rendered(&unsaved), ["prod"]);
    let place = &unsaved.findings[0].place;
    assert_eq!(place.path.as_deref(), Some(&*editor.root().join("prod/service.yaml")));
    assert_eq!(&text[place.bytes.unwrap().range()], "99999");

    editor.save("dev/service.yaml", &SERVICE.replace("name: web", "name: Web"));
    let edited = editor.check(&editor.disk, &[]);
    assert_eq!(places(&edited), ["api/name dev/service.yaml:3"]);
    assert_eq!(rendered(&edited), ["dev"]);
}

#[test]
fn helm_sees_unsaved_values_and_new_files() {
    let editor = Editor::new();
    let check = |name, text| places(&editor.check(&editor.with_unsaved(name, text), &["chart"]));
    assert_eq!(check("chart/values.yaml", "port: 99999"), ["api/invalid chart/values.yaml:1"]);
    assert_eq!(check("chart/ci/new.yaml", "port: 99999"), ["api/invalid chart/ci/new.yaml:1"]);
}

#[test]
fn each_check_reads_its_own_settings() {
    let editor = Editor::new();
    let names = |files: &Files, flags| Vec::from_iter(editor.check(files, flags).targets.into_iter().map(|it| it.name));
    assert_eq!(names(&editor.with_unsaved("kubevet.yaml", "exclude: [dev, chart]"), &[]), ["prod"]);
    assert_eq!(names(&editor.disk, &["--exclude=chart"]), ["dev", "prod"]);
    editor.save("kubevet.yaml", "exclude: [prod, chart]");
    assert_eq!(names(&editor.disk, &[]), ["dev"]);
}
