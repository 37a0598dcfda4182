//! Errors that would be false for the files as they are deployed, each beside a real fault in the same place.

use crate::standing::{COUNTED, FAILED, FLUX, account, counts, deploy_another_folder};
use crate::support::{CHART, Project, chart, pod};

fn faults(project: &Project) -> String {
    project.check(&[]).faults().join("\n")
}

#[test]
fn a_cluster_may_wait_for_what_a_script_applies_from_outside_the_clusters() {
    let check = |folder: &str, script: &str, awaited: &str| {
        let apps = FLUX.replace("PATH}", &format!("apps, dependsOn: [{{name: {awaited}}}]}}"));
        let named = |name: &str| FLUX.replace("name: apps", &format!("name: {name}")).replace("PATH", name);
        let project = Project::new(&[
            ("clusters/prod/apps.yaml", &apps),
            ("apps/a.yaml", &account("a")),
            (&format!("{folder}/system.yaml"), &named("system")),
            (
                "system/storage.yaml",
                &named("storage").replace("flux-system},", "flux-system, namespace: flux-system},"),
            ),
            ("storage/a.yaml", &account("b")),
            ("install.sh", &format!("{script} {folder}/system.yaml\n")),
        ]);
        let report = project.check(&[]);
        (counts(&report)[..2].to_vec(), report.json.to_string().contains("that a script or a pipeline applies"))
    };
    assert_eq!(check("setup", "kubectl apply -f", "system"), (vec![0, 0], true));
    assert_eq!(check("setup", "kubectl apply -f", "storage, namespace: a"), (vec![0, 0], true));
    assert_eq!(check("setup", "kubectl apply -f", "sytsem"), (vec![1, 0], false));
    assert_eq!(check("setup", "kubectl apply -f", "storage"), (vec![1, 0], false));
    assert_eq!(check("setup", "cat", "system"), (vec![1, 0], false));
    assert_eq!(check("clusters/test", "kubectl apply -f", "system"), (vec![1, 0], false));
}

#[test]
fn a_blank_default_takes_a_sample_behind_the_action_template() {
    for body in ["{{- if hasPrefix \"a\" . }}a{{ else }}b{{ end }}", "{{ . | lower }}"] {
        let check = |value: &str, rest: &str| {
            let project = chart("name:\n", &(account(&format!("{{{{ template \"name\" .Values.{value} }}}}")) + rest));
            project.write("templates/_a.tpl", format!("{{{{- define \"name\" -}}}}\n{body}{{{{ end }}}}"));
            faults(&project)
        };
        assert_eq!(check("name", ""), "", "{body}");
        assert_eq!(check("name", "colour: red\n"), "error schema/unknown-field colour");
        assert!(check("nmae", "").starts_with("error render/failed"), "{body}");
    }
}

#[test]
fn a_key_that_awaits_a_blank_default_is_left_to_the_charts_user() {
    let project = |condition: &str, key: &str| {
        let reference = format!("{{secretKeyRef: {{name: login, key: {key}}}}}");
        let project =
            chart("password:\nenabled: false\n", &pod(&format!("      env: [{{name: A, valueFrom: {reference}}}]")));
        let head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\ndata:\n  user: YQ==\n";
        let entry = "  password: {{ .Values.password | b64enc }}";
        project.write("templates/b.yaml", format!("{head}  {{{{- if {condition} }}}}\n{entry}\n  {{{{- end }}}}\n"));
        project
    };
    let check = |condition, key| counts(&project(condition, key).check(&[]));
    assert_eq!(check(".Values.password", "password"), COUNTED);
    assert_eq!(check(".Values.password", "pasword"), FAILED);
    for condition in [".Values.pasword", ".Values.enabled", "and .Values.enabled .Values.password"] {
        assert_eq!(check(condition, "password")[0], 1, "{condition}");
    }
    let installed = project(".Values.password", "password");
    installed.write("install.sh", "helm install web .\n");
    assert_eq!(installed.check(&[]).status, 1);
}

#[test]
fn a_value_that_the_marketplace_gives_takes_a_sample() {
    let check = |listing: &str, value: &str| {
        faults(&Project::new(&[
            (
                "schema.yaml",
                &format!("{listing}: {{schemaVersion: v2}}\nproperties:\n  owner.name: {{type: string}}\n"),
            ),
            ("chart/web/Chart.yaml", CHART),
            ("chart/web/templates/a.yaml", &account(&format!("{{{{ .Values.{value} }}}}"))),
        ]))
    };
    assert_eq!(check("x-google-marketplace", "owner.name"), "");
    assert!(check("x-google-marketplace", "onwer.name").starts_with("error render/failed"));
    assert!(check("other", "owner.name").starts_with("error render/failed"));
}

#[test]
fn a_workflow_of_another_repository_is_taken_to_use_the_values_beside_a_chart() {
    let check = |workflow: &str, values: &str| {
        let image = "      {{- if eq .Values.stage \"prod\" }}\n      image: {{ .Values.image }}\n      {{- end }}\n";
        let job = format!("on: push\njobs:\n  a:\n    uses: team/shared/.github/workflows/{workflow}.yml@v2\n");
        faults(&Project::new(&[
            (".github/workflows/a.yml", &job),
            ("helm/web/Chart.yaml", CHART),
            ("helm/web/values.yaml", "stage: none\nimage: example.com/web:1.0\n"),
            ("helm/web/templates/a.yaml", &pod("").replace("      image: example.com/web:1.0\n", image)),
            ("helm/values-prod.yaml", values),
        ]))
    };
    assert_eq!(check("deploy", "stage: prod\n"), "");
    assert!(check("deploy", "stage: prod\nimage: example.com/Web:1.0\n").starts_with("error value/image"));
    assert!(check("deploy", "colour: red\n").starts_with("error api/required"));
    assert!(check("lint", "stage: prod\n").starts_with("error api/required"));
}

#[test]
fn a_file_that_hologit_adds_is_not_missing() {
    let check = |files: &str, resource: &str| {
        let project = Project::new(&[
            (
                ".holo/branches/live/web/upstream.toml",
                &format!("[holomapping]\nholosource = \"web\"\nfiles = {files}\n"),
            ),
            ("web/kustomization.yaml", &format!("resources: [{resource}]\n")),
        ]);
        counts(&project.check(&[]))
    };
    assert_eq!(check("[\n  \"a.yaml\",\n  \"b.yaml\",\n]", "upstream/b.yaml"), COUNTED);
    assert_eq!(check("\"**\"", "upstream"), COUNTED);
    assert_eq!(check("[\"a.yaml\"]", "upstream/b.yaml"), FAILED);
    assert_eq!(check("[\"**\", \"!b.yaml\"]", "upstream/b.yaml"), FAILED);
    assert_eq!(check("\"**\"", "upstream/b.yaml, upstraem/a.yaml")[0], 1);
}

#[test]
fn a_chart_that_hologit_renders_may_get_other_values() {
    let check = |folder: &str, rest: &str| {
        let lens = format!("[hololens.input]\nroot = '{folder}'\n[hololens.helm]\nchart_path = 'chart'\n");
        let project = Project::new(&[
            (".holo/lenses/web.toml", &(lens + "value_files = ['live.yaml']\n")),
            ("web/chart/Chart.yaml", CHART),
            ("web/chart/values.yaml", "name: Web\n"),
            ("web/chart/templates/a.yaml", &(account("{{ .Values.name }}") + rest)),
        ]);
        counts(&project.check(&[]))[0]
    };
    assert_eq!([check("web", ""), check("shop", ""), check("web", "colour: red\n")], [0, 1, 1]);
}

#[test]
fn a_starter_chart_may_lack_the_helpers_that_its_tool_adds() {
    let check = |name: &str, action: &str| {
        let project = chart("", &account(action));
        project.write("Chart.yaml", CHART.replace("web", name));
        project.check(&[]).status
    };
    let include = "{{ include \"base.name\" . }}";
    assert_eq!([check("__chartname__", include), check("web", include)], [0, 1]);
    assert_eq!([check("__chartname__", "{{ if }}"), check("__chartname__", "a\ncolour: red")], [1, 1]);
}

#[test]
fn a_word_between_underscores_is_a_blank_where_nothing_deploys_it() {
    for (folder, value, expected) in
        [("k8s", "_replaced_", COUNTED), ("k8s", "_secret", FAILED), ("fleet/live", "_replaced_", FAILED)]
    {
        let secret = format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\ndata:\n  key: {value}\n");
        let project = Project::new(&[(&format!("{folder}/secret.yaml"), &secret)]);
        deploy_another_folder(&project);
        assert_eq!(counts(&project.check(&[])), expected, "{folder} {value}");
    }
}

#[test]
fn a_path_for_the_vault_plugin_is_no_value() {
    let project = Project::new(&[("a.yaml", &account("'<path:secret/data/shop#name>'"))]);
    assert_eq!(counts(&project.check(&["a.yaml"]))[0], 1);
    project.write("argocd/values.yaml", "repoServer:\n  extraContainers: [{name: argocd-vault-plugin}]\n");
    project.write("kustomization.yaml", "resources: [a.yaml]");
    let report = project.check(&[]);
    assert_eq!(counts(&report)[0], 0);
    assert!(report.json["unchecked"].to_string().contains("from a secret store"));
    for wrong in ["'<path:secret/data/shop>'", "Shop"] {
        project.write("a.yaml", account(wrong));
        assert_eq!(counts(&project.check(&[]))[0], 1, "{wrong}");
    }
}

#[test]
fn a_local_dependency_is_rendered_without_what_its_helmignore_names() {
    let dependency = "dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]\n";
    let project = Project::new(&[
        ("web/Chart.yaml", &format!("{CHART}\n{dependency}")),
        ("web/templates/a.yaml", &account("web")),
        ("db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("db/templates/NOTES.txt", "{{ include \"absent\" . }}"),
        ("db/.helmignore", "*.txt"),
    ]);
    assert_eq!(counts(&project.check(&["web"]))[0], 0);
    project.write("db/.helmignore", "*.md");
    assert_eq!(counts(&project.check(&["web"]))[0], 1);
}
