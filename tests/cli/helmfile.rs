//! helmfile as a deployer.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::remote::{fetch, publisher};
use crate::servers::Server;
use crate::support::{CHART, Project, Report, pod, text};

/// A chart whose pod has the values `tag` and `memory`.
pub fn with_chart(files: &[(&str, &str)]) -> Project {
    let template = pod("      resources: {limits: {memory: {{ .Values.memory }}}}")
        .replace("web:1.0", "web:{{ required \"give a tag\" .Values.tag }}")
        .replacen("name: web", "name: {{ .Release.Name }}", 1);
    let project = Project::new(files);
    project.write("chart/Chart.yaml", CHART);
    project.write("chart/values.yaml", "tag: v1\nmemory: 1Gi\n");
    project.write("chart/templates/pod.yaml", template);
    project
}

/// Each finding as `error api/name file:line`.
pub fn findings(report: &Report) -> Vec<String> {
    let kinds = report.findings().iter().map(|it| format!("{} {}", text(&it["severity"]), text(&it["rule"])));
    kinds.zip(report.places()).map(|(kind, place)| format!("{kind} {place}")).collect()
}

/// Each finding as `error file:line`.
pub fn lines(report: &Report) -> Vec<String> {
    let severities = report.findings().iter().map(|finding| text(&finding["severity"]));
    severities.zip(report.places()).map(|(severity, place)| format!("{severity} {place}")).collect()
}

/// A release of the chart, whose entry goes on with these lines. The first is line 4.
fn release(rest: &str) -> String {
    format!("releases:\n- name: web\n  chart: ./chart\n{rest}\n")
}

/// Five lines, which give each environment the file of its name.
const ENVIRONMENTS: &str = "environments:\n  dev: {values: [dev.yaml]}\n  prod: {values: [prod.yaml]}\n\n---\n";

fn example() -> Project {
    fn copy(folder: &Path, root: &Path, project: &Project) {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                copy(&path, root, project);
            } else {
                project.write(path.strip_prefix(root).unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
            }
        }
    }
    let (project, root) = (Project::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/helmfile"));
    copy(&root, &root, &project);
    project
}

/// `tools/compare-helmfile --save` has recorded what the real helmfile gives to helm.
#[test]
fn the_releases_and_values_are_those_of_helmfile() {
    let project = example();
    project.write("kubevet.yaml", "sources: [{url: 'https://charts.example.com/shop', path: .probe}]");
    project.write(".probe/Chart.yaml", CHART);
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\ndata:\n  seen: |\n    \
        {{ list (print .Release.Namespace \" \" .Release.Name) .Values | toJson }}\n";
    project.write(".probe/templates/a.yaml", template);
    let expected: BTreeMap<String, BTreeMap<String, Value>> =
        serde_json::from_str(&project.read("expected.json")).unwrap();
    for (environment, releases) in expected {
        let output = project.run(&["render", "--var=TAG=tag", &format!("--var=HELMFILE_ENVIRONMENT={environment}")]);
        let seen = output.stdout.lines().filter_map(|line| serde_json::from_str::<(String, Value)>(line).ok());
        assert_eq!(BTreeMap::from_iter(seen), releases, "{environment}: {}", output.stderr);
    }
}

#[test]
fn a_fault_points_at_the_line_that_gave_the_value() {
    let helmfile = ENVIRONMENTS.to_owned() + &release("  values: [web.yaml.gotmpl]");
    let values = "{{ if false }}\n\n{{ end -}}\nmemory: {{ .Values.size }}\n";
    let project = with_chart(&[
        ("helmfile.yaml.gotmpl", &helmfile),
        ("web.yaml.gotmpl", values),
        ("dev.yaml", "size: 1Gi"),
        ("prod.yaml", "other: 1\nsize: 2GB"),
    ]);
    assert_eq!(lines(&project.check(&[])), ["error prod.yaml:2"]);
    project.write("prod.yaml", "\n\nsize: 2GB");
    assert_eq!(lines(&project.check(&[])), ["error prod.yaml:3"], "the cache must not keep the old line");
    for (rest, line) in [("  values:\n  - memory: 2GB", 5), ("  set:\n  - name: memory\n    value: 2GB", 6)] {
        let report = with_chart(&[("helmfile.yaml", &release(rest))]).check(&[]);
        assert_eq!(lines(&report), [format!("error helmfile.yaml:{line}")]);
    }
}

#[test]
fn nothing_is_run_and_an_unknown_value_hides_no_other_fault() {
    let hooks = "  hooks: [{events: [prepare], command: touch, args: [ran]}]\n";
    for unknown in [
        "  values: [{memory: {{ exec \"touch\" (list \"ran\") }}}]",
        "  values: [{memory: {{ requiredEnv \"MEMORY\" }}}]",
        "  values: [{memory: 'ref+vault://team/web#memory'}]",
        "  secrets: [secrets.yaml]",
    ] {
        let secrets = "memory: ENC[AES256_GCM,data:abc,type:str]\nsops: {version: 3.9.0}\n";
        let helmfile = release(&format!("{hooks}{unknown}"));
        let project = with_chart(&[("helmfile.yaml.gotmpl", &helmfile), ("secrets.yaml", secrets)]);
        assert_eq!(findings(&project.check(&[])), [""; 0], "{unknown}");
        project.write("chart/templates/pod.yaml", project.read("chart/templates/pod.yaml") + "      imag: a\n");
        assert_eq!(lines(&project.check(&[])), ["error chart/templates/pod.yaml:10"], "{unknown}");
        assert!(!project.root().join("ran").exists());
    }
}

#[test]
fn a_secret_that_is_not_encrypted_is_not_shown() {
    let helmfile = release("  secrets: [secrets.yaml]");
    let output = with_chart(&[("helmfile.yaml", &helmfile), ("secrets.yaml", "memory: open-sesame")]).run(&["check"]);
    assert_eq!((output.status, output.stdout.contains("open-sesame")), (1, false), "{output:?}");
}

#[test]
fn a_variable_takes_its_default_or_the_value_that_the_user_gives() {
    let helmfile = release("  values: [{memory: {{ env \"MEMORY\" | default \"2GB\" }}}]");
    let project = with_chart(&[("helmfile.yaml.gotmpl", &helmfile)]);
    assert_eq!(lines(&project.check(&[])), ["error helmfile.yaml.gotmpl:4"]);
    assert_eq!(project.check(&["--var=MEMORY=2G"]).status, 0);
}

#[test]
fn an_absent_key_is_an_error_unless_the_command_may_give_it() {
    let helmfile = ENVIRONMENTS.to_owned() + &release("  values: [{tag: {{ .Values.version }}}]");
    for (dev, prod, expected) in
        [("version: a", "{}", "error"), ("versoin: a", "versoin: a", "error"), ("{}", "{}", "warning")]
    {
        let project = with_chart(&[("helmfile.yaml.gotmpl", &helmfile), ("dev.yaml", dev), ("prod.yaml", prod)]);
        assert_eq!(findings(&project.check(&[])), [format!("{expected} render/deployer helmfile.yaml.gotmpl:9")]);
    }
    let encrypted = [("helmfile.yaml.gotmpl", &*helmfile), ("dev.yaml", "version: a"), ("prod.yaml", "\0GITCRYPT\0")];
    assert!(!findings(&with_chart(&encrypted).check(&[])).concat().contains("render/deployer"));
}

#[test]
fn a_helmfile_that_is_given_its_values_is_counted() {
    let helmfile = release("  values: [{tag: '{{ .Values.a }}{{ .Values.b }}{{ .Values.c }}'}]");
    let report = with_chart(&[("helmfile.yaml.gotmpl", &helmfile)]).check(&[]);
    assert_eq!((lines(&report), report.targets()), (vec![], vec!["chart partial".into()]));
}

#[test]
fn a_base_is_not_run_by_itself() {
    let base = release("  needs: [db]\n  values: [{memory: lots}]");
    let own = "bases:\n- helmfile-web.yaml # the shop\nreleases: [{name: db, chart: ./chart}]\n";
    let project = with_chart(&[("helmfile-web.yaml", &base), ("helmfile.yaml.gotmpl", own)]);
    assert_eq!(lines(&project.check(&[])), ["error helmfile-web.yaml:5"]);

    project.write("helmfile.yaml.gotmpl", format!("bases: [https://example.com/common.yaml]\n---\n{own}"));
    let report = project.check(&[]);
    assert_eq!(lines(&report), [""; 0]);
    assert!(report.json["unchecked"].to_string().contains("remote helmfile"));
}

#[test]
fn many_environments_without_their_files_get_them_from_a_step() {
    let environments: String =
        ["dev", "a", "b", "c", "d"].map(|it| format!("  {it}: {{values: [{it}.yaml]}}\n")).concat();
    let helmfile = format!("environments:\n{environments}---\n{}", release(""));
    let project = with_chart(&[("helmfile.yaml", &helmfile), ("dev.yaml", "{}")]);
    let report = project.check(&[]);
    assert!(report.findings().is_empty() && report.json["summary"]["unchecked"] != 0, "{report:?}");
    project.write("helmfile.yaml", helmfile.replace("[dev.yaml]", "[dev.yaml, more.yaml]"));
    assert_eq!(lines(&project.check(&[])), ["error helmfile.yaml:2"]);
}

#[test]
fn an_environment_without_its_files_is_a_warning() {
    let helmfile = ENVIRONMENTS.to_owned() + &release("");
    let project = with_chart(&[("helmfile.yaml", &helmfile), ("dev.yaml", "{}")]);
    assert_eq!(lines(&project.check(&[])), ["warning helmfile.yaml:3"]);
    project.write("helmfile.yaml", helmfile.replace("[dev.yaml]", "[dev.yaml, more.yaml]"));
    assert_eq!(lines(&project.check(&[])), ["error helmfile.yaml:2", "warning helmfile.yaml:3"]);
}

#[test]
fn the_default_environment_may_be_only_a_base() {
    let helmfile = ENVIRONMENTS.replace("dev:", "default:")
        + &release("  values: [{tag: {{ .Values.version }}, memory: {{ .Values.size }}}]");
    let project = with_chart(&[
        ("helmfile.yaml.gotmpl", &helmfile),
        ("dev.yaml", "size: 2GB"),
        ("prod.yaml", "version: a\nsize: 1G"),
    ]);
    assert_eq!(lines(&project.check(&[])), ["error dev.yaml:1", "warning helmfile.yaml.gotmpl:9"]);
}

#[test]
fn a_value_for_another_chart_is_not_unused() {
    let project = with_chart(&[("helmfile.yaml", &release("  values: [all.yaml]")), ("all.yaml", "queue: {size: 3}")]);
    assert_eq!(findings(&project.check(&[])), ["warning render/unused-value all.yaml:1"]);
    let other = "- {name: queue, chart: 'oci://registry.example.com/queue', values: [all.yaml]}";
    project.write("helmfile.yaml", release(&format!("  values: [all.yaml, {{colour: red}}]\n{other}")));
    assert_eq!(findings(&project.check(&[])), ["warning render/unused-value helmfile.yaml:4"]);
}

#[test]
fn what_stops_helmfile_is_an_error() {
    for (rest, expected) in [
        ("  values: [absent.yaml]", "render/missing-file helmfile.yaml.gotmpl:4"),
        ("  valeus: []", "render/deployer helmfile.yaml.gotmpl:4"),
        ("  needs: [queue]", "render/deployer helmfile.yaml.gotmpl:4"),
        ("  needs: [web]", "render/deployer helmfile.yaml.gotmpl:4"),
        ("  inherit: [{template: absent}]", "render/deployer helmfile.yaml.gotmpl:4"),
        ("  condition: web.on", "render/deployer helmfile.yaml.gotmpl:4"),
        ("  version: {{ lookup 1 }}", "render/deployer helmfile.yaml.gotmpl:4"),
        ("  {{ if true }}", "render/deployer helmfile.yaml.gotmpl:4"),
        ("  version: a: b", "render/deployer helmfile.yaml.gotmpl:4"),
        ("- name: other\n  chart: ./absent", "render/missing-file helmfile.yaml.gotmpl:5"),
        ("helmfiles: [absent/*.yaml]", "render/missing-file helmfile.yaml.gotmpl:4"),
    ] {
        let report = with_chart(&[("helmfile.yaml.gotmpl", &release(rest))]).check(&[]);
        assert_eq!(findings(&report), [format!("error {expected}")], "{rest}");
    }
}

#[test]
fn a_file_may_be_absent_if_helmfile_allows_it_or_something_writes_it() {
    for (rest, ignored) in [
        ("  missingFileHandler: Warn", ""),
        ("  hooks: [{events: [prepare], command: sh, args: [-c, 'make local.yaml']}]", ""),
        ("", "local.yaml"),
    ] {
        let helmfile = release(&format!("  values: [local.yaml]\n{rest}"));
        assert_eq!(with_chart(&[("helmfile.yaml", &helmfile), (".gitignore", ignored)]).check(&[]).status, 0, "{rest}");
    }
}

#[test]
fn the_names_of_environments_may_come_from_files() {
    let declared =
        "environments:\n  {{ .Environment.Name }}:\n    values:\n    - sizes/{{ .Environment.Name }}.yaml\n---\n";
    for helmfile in [
        declared.to_owned() + &release("  values: [{memory: {{ .Values.memory }}}]"),
        release("  values:\n  - sizes/{{ requiredEnv \"STAGE\" }}.yaml"),
    ] {
        let files =
            [("helmfile.yaml.gotmpl", &*helmfile), ("sizes/a.yaml", "memory: 1G"), ("sizes/b.yaml", "memory: 2GB")];
        assert_eq!(lines(&with_chart(&files).check(&[])), ["error sizes/b.yaml:1"], "{helmfile}");
    }
}

#[test]
fn a_helmfile_from_before_version_1_is_a_template_too() {
    let helmfile = "environments:\n  default:\n    values: [{size: 2GB}]\n".to_owned()
        + &release("  values:\n  - memory: {{ .Values.size }}");
    assert_eq!(lines(&with_chart(&[("helmfile.yaml", &helmfile)]).check(&[])), ["error helmfile.yaml:3"]);
    let of_today = release("  values: ['{{ .Release.Name }}.yaml']").replace('\n', "\r\n");
    let project = with_chart(&[("helmfile.yaml", &of_today), ("web.yaml", "memory: 2GB")]);
    assert_eq!(lines(&project.check(&[])), ["error web.yaml:1"]);
}

#[test]
fn each_file_of_helmfile_d_is_read() {
    let entry = |rest| release(rest).replace("./chart", "../chart");
    let project = with_chart(&[
        ("helmfile.d/1.yaml", &entry("  installed: false\n  values: [{memory: 1GB}]")),
        ("helmfile.d/2.yaml.gotmpl", &entry("  values: [{memory: 2GB}]")),
    ]);
    assert_eq!(lines(&project.check(&[])), ["error helmfile.d/2.yaml.gotmpl:4"]);
}

#[test]
fn patches_and_folders_of_manifests_are_rendered() {
    let patch = "  jsonPatches:\n  - target: {version: v1, kind: Pod, name: web}\n    \
        patch: [{op: add, path: /spec/restartPolicy, value: Sometimes}]";
    let report = with_chart(&[("helmfile.yaml", &release(patch))]).check(&[]);
    assert_eq!(report.faults(), ["error api/invalid spec.restartPolicy"]);
    let helmfile = release("").replace("./chart", "./.manifests");
    let project = Project::new(&[("helmfile.yaml", &helmfile), (".manifests/pod.yaml", &pod("      imag: a"))]);
    assert_eq!(lines(&project.check(&[])), ["error .manifests/pod.yaml:9"]);
}

#[test]
fn a_remote_chart_is_counted_until_it_is_fetched() {
    let publisher = publisher();
    let server = Server::start(publisher.root());
    for chart in ["shop/web".into(), format!("{}/web-1.0.0.tgz", server.url)] {
        let repositories = format!(
            "  version: 1.0.0\n  values: [{{replicas: many}}]\nrepositories: [{{name: shop, url: '{}'}}]",
            server.url
        );
        let project = Project::new(&[("helmfile.yaml", &release(&repositories).replace("./chart", &chart))]);
        assert_eq!(project.check(&[]).targets(), ["helmfile.yaml: web unchecked"]);
        assert_eq!(fetch(&project, &[]).status, 0);
        assert_eq!(findings(&project.check(&[])), ["error schema/type helmfile.yaml:5"], "{chart}");
    }
}

#[test]
fn a_change_of_an_environments_file_is_checked() {
    let helmfile = ENVIRONMENTS.to_owned() + &release("  values: [{memory: {{ .Values.size }}}]");
    let project =
        with_chart(&[("helmfile.yaml.gotmpl", &helmfile), ("dev.yaml", "size: 1G"), ("prod.yaml", "size: 2G")]);
    project.commit();
    project.write("prod.yaml", "size: 2GB");
    let report = project.check(&["--changed-since", "HEAD"]);
    assert!(findings(&report).contains(&"error schema/unreadable-value prod.yaml:1".into()), "{:?}", findings(&report));
    assert_eq!(report.targets(), ["chart (prod, web) failed"]);
}

#[test]
fn loops_and_nesting_stop_at_a_limit() {
    let environments: String = (0..300).map(|number| format!("  e{number}: {{}}\n")).collect();
    for helmfile in [
        "helmfiles: [helmfile.yaml.gotmpl]".into(),
        "bases: [helmfile.yaml.gotmpl]".into(),
        release("  inherit: [{template: a}]\ntemplates: {a: {inherit: [{template: a}]}}"),
        release("{{ tpl (readFile \"helmfile.yaml.gotmpl\") . }}"),
        release("{{ range 1000000000 }}{{ end }}"),
        release(&format!("environments:\n{environments}")),
    ] {
        let report = with_chart(&[("helmfile.yaml.gotmpl", &helmfile)]).check(&[]);
        assert_eq!(report.faults(), ["error render/limit"], "{helmfile:.100}");
    }
}

/// Takes a piece out of a file, or puts a piece of it in another place, and checks that planning still ends well.
pub fn assert_survives_damage(project: &Project, files: &[&str]) {
    let mut state = 7_usize;
    let mut below = |bound: usize| {
        state = (state * 1_103_515_245 + 12_345) % (1 << 31);
        (state >> 8) % bound
    };
    for _ in 0..60 {
        let file = files[below(files.len())];
        let (sound, mut damaged) = (project.read(file), project.read(file));
        let start = below(sound.len());
        let piece = start..sound.len().min(start + below(40));
        if below(2) == 0 {
            damaged.replace_range(piece, "");
        } else {
            damaged.insert_str(below(sound.len()), &sound[piece]);
        }
        project.write(file, &damaged);
        let output = project.run(&["list"]);
        assert!(output.status <= 2 && !(output.stdout + &output.stderr).contains("panic"), "{damaged}");
        project.write(file, sound);
    }
}

#[test]
fn a_damaged_helmfile_is_no_crash() {
    let files = ["helmfile.yaml.gotmpl", "apps/web.yaml.gotmpl", "apps/values/web.yaml.gotmpl", "env/common.yaml"];
    assert_survives_damage(&example(), &files);
}
