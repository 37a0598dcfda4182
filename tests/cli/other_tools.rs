//! What a search finds that is input to another tool, and what it must not pass over in silence.

use crate::settings::coloured;
use crate::support::{CHART, Project, Report, check_manifest, pod};

fn account(name: &str) -> String {
    format!("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n")
}

fn with_image(image: &str) -> String {
    pod("").replace("example.com/web:1.0", image)
}

/// Errors, warnings and what was not checked.
fn counts(report: &Report) -> [u64; 3] {
    ["errors", "warnings", "unchecked"].map(|key| report.json["summary"][key].as_u64().unwrap())
}

const COUNTED: [u64; 3] = [0, 0, 1];
const FAILED: [u64; 3] = [1, 0, 0];

#[test]
fn a_template_is_counted_by_a_search_and_judged_when_it_is_named() {
    let clusterctl = "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\n";
    for (manifest, evidence) in [
        (account("${NAME}"), ("metadata.yaml", clusterctl)),
        (account("${NAME:0:9}"), ("Makefile", "all:\n\tenvsubst < k8s/a.yaml\n")),
        (account("$NAME"), (".github/workflows/ci.yaml", "env: {NAME: a}\n")),
        (account("APP_NAME"), ("deploy.sh", "sed s/APP_NAME/web/ k8s/a.yaml\n")),
        (account("${NAME:=}"), ("README.md", "")),
        (account("'{{ .Name }}'"), ("README.md", "")),
        (account("{{ name }}"), ("README.md", "")),
        (account("<your-name>"), ("README.md", "")),
        (account("a") + "  namespace: [THE_NAMESPACE]\n", ("README.md", "")),
        (format!("{{% if on %}}\n{}{{% endif %}}\n", account("a")), ("README.md", "")),
        (with_image("gcr.io/PROJECT_ID/web"), ("README.md", "")),
        (account("{user_name}-web"), ("README.md", "")),
        (account("{account-name}"), ("README.md", "")),
        (account("A") + "  annotations: {config.kubernetes.io/local-config: 'true'}\n", ("README.md", "")),
        (account("|\n    ${NAME}"), ("metadata.yaml", clusterctl)),
    ] {
        let project = Project::new(&[("k8s/a.yaml", &manifest), evidence]);
        assert_eq!(counts(&project.check(&[])), COUNTED, "{manifest}");
        for named in ["k8s", "k8s/a.yaml"] {
            assert_eq!(project.check(&[named]).status, 1, "{manifest}");
        }
    }
    assert_eq!(counts(&Project::new(&[("a.yaml", &with_image("ko://example.com/web"))]).check(&[])), COUNTED);
}

#[test]
fn a_mistake_is_not_taken_for_a_template() {
    for name in ["${NAME}", "BAD_NAME", "'{{ .Values.name }}'", "$(BUILD)", "[a"] {
        let project = Project::new(&[("a.yaml", &account(name)), ("run.sh", "sed s/BUILD/1/ b.yaml\n")]);
        assert_eq!(counts(&project.check(&[])), FAILED, "{name}");
    }
    let report = Project::new(&[("a.yaml", &coloured("'{{ .Name }}'"))]).check(&[]);
    assert_eq!(report.faults(), ["error schema/unknown-field colour"]);
}

#[test]
fn a_default_is_judged_and_every_operator_takes_a_var() {
    assert_eq!(counts(&check_manifest(&account("${NAME:=web}"), &[])), [0; 3]);
    assert_eq!(check_manifest(&account("${NAME:=Web}"), &[]).faults(), ["error api/name metadata.name"]);
    for form in ["${NAME,,}", "${NAME:1:3}", "${NAME/W/w}", "${NAME#W}"] {
        assert_eq!(counts(&check_manifest(&account(form), &["--var", "NAME=Web"])), [0; 3], "{form}");
        assert_eq!(check_manifest(&account(form), &[]).faults(), ["error placeholder/unreplaced metadata.name"]);
    }
}

const FLUX: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
    metadata: {name: apps, namespace: flux-system}\n\
    spec: {interval: 1m, prune: true, targetNamespace: a, sourceRef: {kind: GitRepository, name: flux-system}, path: ./PATH}\n";

#[test]
fn test_data_is_counted_unless_it_is_named_or_deployed() {
    for (folder, beside, expected) in [
        ("pkg/testdata", "README.md", COUNTED),
        ("test", "test/a_test.go", COUNTED),
        ("hack/invalid-examples", "README.md", COUNTED),
        ("hack/cel-tests", "README.md", COUNTED),
        ("archive/apps", "README.md", FAILED),
        ("docs/snippets", "README.md", COUNTED),
        ("apps/snippets", "README.md", FAILED),
        ("test", "README.md", FAILED),
        ("envs/test", "envs/prod/run.sh", FAILED),
    ] {
        let project = Project::new(&[(&format!("{folder}/a.yaml"), &coloured("a")), (beside, "")]);
        assert_eq!(counts(&project.check(&[])), expected, "{folder}");
        assert_eq!(counts(&project.check(&[folder])), FAILED, "{folder}");
        project.write("clusters/prod/apps.yaml", FLUX.replace("PATH", folder));
        assert_eq!(counts(&project.check(&[])), FAILED, "{folder}");
    }
    let project = Project::new(&[("testdata/clusters/a/apps.yaml", &FLUX.replace("PATH", "absent"))]);
    assert_eq!(counts(&project.check(&[])), COUNTED);
}

#[test]
fn what_a_cluster_deploys_is_no_template() {
    for name in ["${NAME:=web}", "'{{ .Name }}'"] {
        let project = Project::new(&[
            ("clusters/prod/apps.yaml", &FLUX.replace("PATH", "templates")),
            ("templates/a.yaml", &account(name)),
            ("Makefile", "envsubst"),
        ]);
        assert_eq!(counts(&project.check(&[])), FAILED, "{name}");
    }
}

#[test]
fn a_kustomization_that_awaits_another_step_is_counted() {
    let generated = "secretGenerator: [{name: a, envs: [secret.env]}]";
    for (folder, kustomization, ignored, expected) in [
        ("hack/new", "resources: [later.yaml]", "", COUNTED),
        ("app", "resources:\n{% for it in all %}\n- a\n{% endfor %}\n", "", COUNTED),
        ("app", "resources: [bases/web.clusterserviceversion.yaml]", "", COUNTED),
        ("app", generated, "*.env", COUNTED),
        ("app", generated, "", FAILED),
    ] {
        let project =
            Project::new(&[(&format!("{folder}/kustomization.yaml"), kustomization), (".gitignore", ignored)]);
        assert_eq!(counts(&project.check(&[])), expected, "{kustomization}");
        assert_eq!(project.check(&[folder]).status, 1);
    }
}

#[test]
fn a_script_may_write_a_file_that_a_kustomization_lists() {
    for (script, text, expected) in [
        ("tasks/install.yaml", "steps:\n- script: |\n    cp $FILE ${PROJECT}/base/release.yaml\n", COUNTED),
        ("web/base/README.md", "curl $URL -o release.yaml\n", COUNTED),
        ("web/base/post-render", "#!/bin/sh\ncat <&0 > release.yaml\n", COUNTED),
        ("README.md", "curl $URL -o release.yaml\n", FAILED),
        ("Makefile", "all:\n\tcp web/base/release.yaml out/\n", FAILED),
    ] {
        let project = Project::new(&[("web/base/kustomization.yaml", "resources: [release.yaml]"), (script, text)]);
        assert_eq!(counts(&project.check(&[])), expected, "{text}");
        assert_eq!(project.check(&["web/base"]).status, 1);
    }
}

#[test]
fn a_chart_may_leave_a_value_to_whoever_installs_it() {
    for (values, name, expected) in [
        ("team: ''", "{{ .Values.team }}-web", [0, 1, 0]),
        ("team: # yours", "{{ .Values.team }}", [0, 1, 0]),
        ("team: <your-team>", "{{ .Values.team }}", COUNTED),
        ("team: << REPLACE >>", "{{ .Values.team }}", COUNTED),
        ("", "{{ .Values._cluster.name }}", COUNTED),
        ("team:\n  <MORE_KEYS>\n  name: a\n", "{{ .Values.team.name }}", COUNTED),
        ("team: ''", "{{ .Values.taem }}-web", FAILED),
        ("team: A", "{{ .Values.team }}-web", FAILED),
        ("team:\n  more keys\n  name: a\n", "{{ .Values.team.name }}", FAILED),
    ] {
        let project = Project::new(&[("web/Chart.yaml", CHART), ("web/values.yaml", values)]);
        project.write("web/templates/a.yaml", account(name));
        assert_eq!(counts(&project.check(&[])), expected, "{values} {name}");
        assert_eq!(project.check(&["web"]).status, 1);
    }
}

#[test]
fn a_blank_default_may_be_one_that_a_crd_requires() {
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: stores.example.com}\n\
        spec: {group: example.com, scope: Namespaced, names: {kind: Store, plural: stores}, versions: [{name: v1, served: true,\
        storage: true, schema: {openAPIV3Schema: {type: object, required: [provider], properties: {provider: {type: string}}}}}]}";
    let project = Project::new(&[
        ("web/Chart.yaml", CHART),
        ("web/values.yaml", "provider:\n"),
        ("web/crds/a.yaml", crd),
        (
            "web/templates/a.yaml",
            "apiVersion: example.com/v1\nkind: Store\nmetadata: {name: a}\nprovider: {{ .Values.provider }}\n",
        ),
    ]);
    assert_eq!(project.check(&[]).faults(), ["warning schema/constraint provider"]);
    assert_eq!(project.check(&["web"]).faults(), ["error schema/constraint provider"]);
}

#[test]
fn what_lies_in_a_submodule_that_is_not_checked_out_is_counted() {
    let application = |path: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: a, namespace: argocd}}\n\
            spec: {{project: default, destination: {{name: in-cluster}}, source: {{repoURL: 'https://example.com/a', path: {path}}}}}"
        )
    };
    let dependency = "dependencies: [{name: up, version: 1.0.0, repository: 'file://../vendor/up/chart'}]";
    for (file, text) in [
        ("web/kustomization.yaml", "resources: [../vendor/up/config]"),
        ("web/kustomization.yaml", "resources: [../vendor/up]"),
        ("web/Chart.yaml", &format!("{CHART}\n{dependency}")),
        ("web/app.yaml", &application("vendor/up")),
        ("web/app.yaml", &application("vendor/up/deploy")),
    ] {
        let project = Project::new(&[(file, text), (".gitmodules", "[submodule \"up\"]\n\tpath = vendor/up\n")]);
        project.git(&["init", "--quiet"]);
        project.git(&["remote", "add", "origin", "https://example.com/a"]);
        assert_eq!(counts(&project.check(&[])), FAILED, "{text}");
        std::fs::create_dir_all(project.root().join("vendor/up")).unwrap();
        let report = project.check(&[]);
        assert_eq!(counts(&report), COUNTED, "{text}");
        assert!(report.json.to_string().contains("the submodule vendor/up is not checked out"));
    }
}

#[test]
fn a_chart_may_get_its_values_from_a_program() {
    for (file, expected) in [("values.jsonnet", COUNTED), ("values.txt", FAILED)] {
        let project = Project::new(&[("web/Chart.yaml", CHART), (&format!("web/{file}"), "{}")]);
        project.write("web/templates/a.yaml", account("{{ .Values.account.name }}"));
        assert_eq!(counts(&project.check(&[])), expected, "{file}");
        assert_eq!(project.check(&["web"]).status, 1);
    }
}

#[test]
fn a_chart_lacks_the_values_of_a_set_that_is_not_expanded() {
    for (helm, errors) in [(", helm: {valuesObject: {account: {name: '{{name}}'}}}", 0), ("", 1)] {
        let set = format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: a, namespace: argocd}}\n\
            spec: {{generators: [{{plugin: {{configMapRef: {{name: a}}}}}}], template: {{metadata: {{name: a}}, spec: {{\
            project: default, destination: {{name: in-cluster}}, source: {{repoURL: 'https://example.com/a', path: web/{helm}}}}}}}}}"
        );
        let project = Project::new(&[("argo/set.yaml", &set), ("web/Chart.yaml", CHART)]);
        project.write("web/templates/a.yaml", account("{{ .Values.account.name }}"));
        assert_eq!(counts(&project.check(&[]))[0], errors, "{helm}");
    }
}

#[test]
fn a_contract_label_is_certain_only_on_a_kind_that_cluster_api_refers_to() {
    for (kind, severity) in [("RackMachine", "error"), ("RackIdentity", "warning")] {
        let plural = kind.to_lowercase() + "s";
        let crd = format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
            metadata: {{name: {plural}.example.com, labels: {{cluster.x-k8s.io/v1beta1: v1beta1}}}}\n\
            spec: {{group: example.com, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, versions: [\
            {{name: v1alpha1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]}}\n"
        );
        let expected = format!("{severity} contract/cluster-api metadata.labels[cluster.x-k8s.io/v1beta1]");
        assert_eq!(check_manifest(&crd, &[]).faults(), [expected]);
    }
}

#[test]
fn a_script_may_give_a_kustomization_its_namespace() {
    let binding = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nmetadata: {name: a}\n\
        roleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: a}]\n";
    let project = Project::new(&[("config/kustomization.yaml", "resources: [a.yaml]"), ("config/a.yaml", binding)]);
    assert_eq!(counts(&project.check(&[])), FAILED);
    project.write("install.sh", "cd config\nkustomize edit set namespace \"$1\"\n");
    assert_eq!(counts(&project.check(&[])), COUNTED);
    assert_eq!(counts(&project.check(&["config"])), FAILED);
    project.write("config/a.yaml", binding.replace(", name: view", ""));
    assert_eq!(counts(&project.check(&[])), [1, 0, 1]);
}

#[test]
fn a_script_may_give_a_chart_its_image() {
    let project = Project::new(&[("chart/Chart.yaml", CHART), ("chart/templates/a.yaml", &with_image("':1.0'"))]);
    let command = "helm install web chart --set image.repository=example.com/web\n";
    project.write("README.md", command);
    assert_eq!(counts(&project.check(&[])), FAILED);
    project.write("Makefile", command);
    assert_eq!(counts(&project.check(&[])), COUNTED);
    assert_eq!(counts(&project.check(&["chart"])), FAILED);
    project.write("chart/templates/a.yaml", with_image("web:${VERSION}"));
    project.write("Makefile", "all:\n\tsed -i 's/tag: .*/tag: 1.0/' chart/values.yaml\n");
    assert_eq!(counts(&project.check(&[])), COUNTED);
    project.write("chart/templates/a.yaml", with_image("Web:1.0"));
    assert_eq!(counts(&project.check(&[])), FAILED);
}

#[test]
fn a_file_that_a_plugin_names_is_listed() {
    let project = Project::new(&[
        ("app/kustomization.yaml", "generators: [decrypt.yaml]"),
        ("app/decrypt.yaml", "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}\nfiles: [./a.sops.yaml]\n"),
        ("app/a.sops.yaml", &account("a")),
        ("app/b.sops.yaml", &account("b")),
    ]);
    assert_eq!(project.check(&[]).places(), ["app/b.sops.yaml:1"]);
}

#[test]
fn a_chart_that_a_helmfile_installs_lacks_its_values() {
    for (helmfile, chart, expected) in [
        ("helmfile.yaml", "./charts/web", [0, 0, 2]),
        ("helmfile.d/web.yaml", "\"../charts/web\"", [0, 0, 2]),
        ("helmfile.yaml", "charts/other", [1, 0, 1]),
        ("helmfile.yaml", "ours/web", [0, 0, 2]),
        ("examples/helmfile.yaml", "../charts/web", [1, 0, 1]),
    ] {
        let project = Project::new(&[
            (helmfile, &format!("releases:\n  - name: web\n    chart: {chart}\n")),
            ("charts/web/Chart.yaml", CHART),
            ("charts/web/templates/a.yaml", &account("{{ .Values.account.name }}")),
        ]);
        assert_eq!(counts(&project.check(&[])), expected, "{helmfile} {chart}");
        assert_eq!(project.check(&["charts/web"]).status, 1);
    }
}

#[test]
fn a_manifest_in_a_charts_ci_folder_is_no_values_file() {
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &account("a"))]);
    project.write("ci/objects.yaml", account("b"));
    project.write("ci/kind.yaml", "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes: []\n");
    project.write("ci/small.yaml", "{}");
    assert_eq!(project.check(&[]).targets(), [". passed", ".[ci/small.yaml] passed"]);
}

#[test]
fn a_script_may_make_a_charts_template_of_a_kustomization() {
    let kustomization = "namespace: '{{ .Release.Namespace }}'\nresources: [a.yaml]";
    let project = Project::new(&[("config/kustomization.yaml", kustomization), ("config/a.yaml", &account("a"))]);
    assert_eq!(counts(&project.check(&[])), FAILED);
    project.write("Makefile", "chart:\n\t$(KUSTOMIZE) build config > $(CHART)/templates/all.yaml\n");
    assert_eq!(counts(&project.check(&[])), COUNTED);
}

#[test]
fn a_patch_that_nothing_names_may_lack_fields() {
    let patch = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: a}\n";
    let project = Project::new(&[("parts/patches/a.yaml", patch)]);
    assert_eq!(counts(&project.check(&[])), [0, 1, 0]);
    assert_eq!(counts(&project.check(&["parts/patches"])), FAILED);
    assert_eq!(counts(&Project::new(&[("parts/a.yaml", patch)]).check(&[])), FAILED);
}

#[test]
fn a_dispatcher_is_no_patch() {
    let project = Project::new(&[("kustomization.yaml", "resources: [a.yaml]"), ("a.yaml", &account("a"))]);
    project.write("name-patch.yaml", account("b"));
    assert_eq!(counts(&project.check(&[])), [0, 0, 0]);
    project.write("dispatcher.yaml", account("c"));
    assert_eq!(project.check(&[]).places(), ["dispatcher.yaml:1"]);
}

#[test]
fn a_part_that_an_operator_leaves_out_awaits_its_variables() {
    let project = Project::new(&[
        ("config/certmanager/kustomization.yaml", "resources: [a.yaml]\nconfigurations: [kustomizeconfig.yaml]"),
        ("config/certmanager/kustomizeconfig.yaml", "varReference: [{kind: ConfigMap, path: data}]"),
        ("config/certmanager/a.yaml", &pod("").replace("example.com/web:1.0", "example.com/web:$(TAG)")),
    ]);
    assert_eq!(counts(&project.check(&[])), FAILED);
    project.write("config/default/kustomization.yaml", "resources: [b.yaml]");
    project.write("config/default/b.yaml", account("b"));
    assert_eq!(project.check(&[]).status, 0);
    project.write("config/default/kustomization.yaml", "resources: [b.yaml, ../certmanager]");
    assert_eq!(counts(&project.check(&[])), FAILED);
}

#[test]
fn the_source_of_an_operators_bundle_is_not_what_is_applied() {
    let project = Project::new(&[
        ("manifests/kustomization.yaml", "resources: [a.clusterserviceversion.yaml, ../default]"),
        ("manifests/a.clusterserviceversion.yaml", &coloured("a")),
        ("default/kustomization.yaml", "resources: [b.yaml]"),
        ("default/b.yaml", &account("b")),
    ]);
    assert_eq!(counts(&project.check(&[])), [0, 1, 0]);
    assert_eq!(counts(&project.check(&["manifests"])), FAILED);
    project.write("default/b.yaml", coloured("b"));
    assert_eq!(project.check(&[]).status, 1);
}

#[test]
fn a_blank_in_a_kustomization_is_counted_only_among_examples() {
    for (folder, expected) in [("examples/web", COUNTED), ("web", FAILED)] {
        let project = Project::new(&[(&format!("{folder}/kustomization.yaml"), "resources: [a.yaml]")]);
        project.write(&format!("{folder}/a.yaml"), account("<NAME>"));
        assert_eq!(counts(&project.check(&[])), expected, "{folder}");
    }
}

#[test]
fn a_charts_own_ci_may_pass_the_value_that_it_asks_for() {
    let template = account("{{ required \"a name\" .Values.name }}");
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &template), ("ci/a.yaml", "name: ''")]);
    assert_eq!(project.check(&[]).status, 1);
    project.write("ci/extra_args", "--set name=web");
    assert_eq!(counts(&project.check(&[])), [0, 0, 2]);
}

#[test]
fn a_service_misses_its_namesake_though_a_part_of_the_cluster_is_out_of_sight() {
    let service =
        "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}], selector: {app: wbe}}\n";
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {app: web}}\nspec: {containers: [{name: a, image: a}]}\n";
    let project = Project::new(&[
        ("clusters/prod/apps.yaml", &FLUX.replace("PATH", "apps")),
        ("clusters/prod/more.yaml", &FLUX.replace("PATH", "more").replace("name: apps", "name: more")),
        ("apps/web.yaml", &format!("{service}---\n{pod}")),
        ("more/kustomization.yaml", "resources: ['https://example.com/a.yaml']"),
    ]);
    assert_eq!(project.check(&[]).faults(), ["warning ref/selector spec.selector"]);
}

#[test]
fn a_folder_that_may_be_applied_by_hand_is_not_sure_to_be_an_owner() {
    let application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a, namespace: argocd}\n\
        spec: {project: default, destination: {name: in-cluster}, source: {repoURL: 'https://example.com/a', path: live}}";
    let settings =
        |value| format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a, namespace: a}}\ndata: {{a: {value}}}");
    let (first, later) = (settings("first"), settings("later"));
    let project = Project::new(&[("start/app.yaml", application), ("start/a.yaml", &first), ("live/a.yaml", &later)]);
    project.write("start/kustomization.yaml", "resources: [app.yaml, a.yaml]");
    assert_eq!(project.check(&[]).faults(), ["warning ref/duplicate metadata.name"]);
    assert_eq!(project.check(&["start", "live"]).faults(), ["error ref/duplicate metadata.name"]);
}

#[test]
fn a_name_tells_that_a_part_is_completed_elsewhere() {
    let part = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a}]}\n";
    for (file, severity) in [
        ("k8s/flux-patches.yaml", "warning"),
        ("flux-patches/a.yaml", "warning"),
        ("k8s/patch-manager.yaml", "error"),
        ("web/base/a.yaml", "warning"),
        ("web/prod/a.yaml", "error"),
        ("argocd-apps/web/templates/a.yaml", "warning"),
        ("charts/argocd/templates/a.yaml", "error"),
    ] {
        let project = Project::new(&[(file, part)]);
        if let Some(chart) = file.strip_suffix("templates/a.yaml") {
            project.write(&format!("{chart}Chart.yaml"), CHART);
        } else if file.starts_with("web/") {
            project.write(&file.replace("a.yaml", "kustomization.yaml"), "resources: [a.yaml]");
        }
        assert_eq!(
            project.check(&[]).faults(),
            [format!("{severity} api/required spec.containers[0].image")],
            "{file}"
        );
    }
    assert_eq!(counts(&Project::new(&[("examples/a.yaml", &account("THE_NAME"))]).check(&[])), COUNTED);
}

#[test]
fn a_program_completes_the_manifests_that_it_embeds() {
    let part = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a}]}\n";
    for (file, patterns, status) in [
        ("cmd/a.go", "deploy/pods/a.yaml", 0),
        ("cmd/a.go", "other all:deploy", 0),
        ("cmd/deploy/a.go", "\"pods/*.yaml\"", 0),
        ("cmd/a.go", "*.yaml", 1),
        ("cmd/a_test.go", "deploy", 1),
    ] {
        let project = Project::new(&[("cmd/deploy/pods/a.yaml", part), (file, &format!("//go:embed {patterns}\n"))]);
        assert_eq!(project.check(&[]).status, status, "{patterns}");
        assert_eq!(project.check(&["cmd"]).status, 1);
    }
}

#[test]
fn test_data_does_not_stand_for_the_kustomization_that_it_uses() {
    let project = Project::new(&[
        ("deploy/kustomization.yaml", "resources: [a.yaml]"),
        ("deploy/a.yaml", &coloured("a")),
        ("testdata/e2e/kustomization.yaml", "resources: [../../deploy]"),
    ]);
    assert_eq!(counts(&project.check(&[])), [1, 0, 1]);
}

#[test]
fn the_paths_in_an_archive_are_not_followed() {
    for (file, text) in
        [("kustomization.yaml", "resources: [../absent]"), ("a.yaml", &flux_kustomization("a", "absent"))]
    {
        let project = Project::new(&[(&format!("_archived/web/{file}"), text)]);
        assert_eq!(counts(&project.check(&[])), COUNTED, "{file}");
        assert_eq!(project.check(&["_archived/web"]).status, 1, "{file}");
    }
}

fn flux_kustomization(namespace: &str, path: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: a, namespace: '{namespace}'}}\n\
        spec: {{interval: 1m, prune: true, path: {path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n"
    )
}

#[test]
fn a_flux_object_with_a_variable_in_its_namespace_is_deployed_from_elsewhere() {
    let project = Project::new(&[
        ("web/kustomization.yaml", "resources: [sync.yaml]"),
        ("web/sync.yaml", &flux_kustomization("${releaseNamespace}", "app")),
        ("app/a.yaml", &(account("a") + "  namespace: ${releaseNamespace}\n")),
    ]);
    assert_eq!(project.check(&[]).status, 0);
    assert_eq!(project.check(&["web"]).status, 1);
}

#[test]
fn what_sets_up_a_cluster_out_of_sight_may_apply_what_it_waits_for() {
    for (source, severity) in [("flux-system", "error"), ("made-by-a-script", "warning")] {
        let sync = flux_kustomization("flux-system", "app")
            .replace("name: flux-system}}", &format!("name: {source}}}, dependsOn: [{{name: secrets}}]}}"));
        let project =
            Project::new(&[("clusters/a/sync.yaml", &sync), ("app/a.yaml", &(account("a") + "  namespace: a\n"))]);
        assert_eq!(project.check(&[]).faults(), [format!("{severity} ref/depends-on spec.dependsOn[0].name")]);
    }
}

#[test]
fn only_a_newer_flux_refuses_a_variable_that_is_not_defined() {
    let sync = flux_kustomization("flux-system", "app").replace("prune:", "postBuild: {substitute: {a: b}}, prune:");
    let manifest = account("a") + "  namespace: a\n  annotations: {a: 'x${ABSENT}'}\n";
    for (version, severity) in [("v0.41.2", "warning"), ("v2.8.0", "warning"), ("v2.9.0", "error")] {
        let controller = format!(
            "apiVersion: apps/v1\nkind: Deployment\n\
            metadata: {{name: kustomize-controller, namespace: flux-system, labels: {{app.kubernetes.io/version: {version}}}}}\n\
            spec: {{selector: {{matchLabels: {{a: b}}}}, template: {{metadata: {{labels: {{a: b}}}},\
            spec: {{containers: [{{name: a, image: 'example.com/a:1'}}]}}}}}}\n"
        );
        let project =
            Project::new(&[("clusters/a/sync.yaml", &format!("{sync}---\n{controller}")), ("app/a.yaml", &manifest)]);
        assert_eq!(project.check(&[]).faults(), [format!("{severity} placeholder/undefined metadata.annotations[a]")]);
    }
}

#[test]
fn flux_reads_a_path_above_the_root_from_the_root() {
    let project = Project::new(&[
        ("clusters/a/sync.yaml", &flux_kustomization("flux-system", "../app")),
        ("app/a.yaml", &(account("A") + "  namespace: a\n")),
    ]);
    let report = project.check(&[]);
    assert_eq!(report.faults(), ["error api/name metadata.name"]);
    assert_eq!(report.findings()[0]["targets"][0], "clusters/a: Kustomization flux-system/a");
}

#[test]
fn examples_are_alternatives() {
    for (folder, warnings) in [("examples/web", 0), ("web", 1)] {
        let [a, b] = ["a", "b"].map(|name| format!("{folder}/{name}.yaml"));
        assert_eq!(counts(&Project::new(&[(&a, &account("a")), (&b, &account("a"))]).check(&[])), [0, warnings, 0]);
    }
}

#[test]
fn an_example_may_show_one_object_in_several_forms() {
    let forms = format!("{}---\n{}automountServiceAccountToken: false\n", account("a"), account("a"));
    assert_eq!(counts(&Project::new(&[("demos/a.yaml", &forms)]).check(&[])), [0, 1, 0]);
    assert_eq!(counts(&Project::new(&[("deploy/a.yaml", &forms)]).check(&[])), FAILED);
}

#[test]
fn examples_are_used_one_by_one() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: b}\nstringData: {other: c}\n";
    let reader = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: b}\n\
        spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: k}}}]}]}\n";
    let generated = account("a-").replace("  name", "  generateName");
    for (folder, expected) in [("examples", [[0, 1, 0], [0; 3], FAILED]), ("web", [FAILED, [0, 1, 0], [0, 1, 0]])] {
        let check = |files: &[(&str, &str)]| {
            let project = Project::new(&[]);
            files.iter().for_each(|(name, text)| project.write(&format!("{folder}/{name}.yaml"), text));
            counts(&project.check(&[]))
        };
        let unlisted = [("kustomization", "resources: [a.yaml]"), ("a", &account("a")), ("b", &coloured("b"))];
        let found = [check(&[("a", secret), ("b", reader)]), check(&[("a", &generated)]), check(&unlisted)];
        assert_eq!(found, expected, "{folder}");
    }
}

#[test]
fn two_bundles_of_one_thing_draw_one_warning() {
    let bundle = ["a", "b", "c"].map(account).join("---\n");
    let report = Project::new(&[("full.yaml", &bundle), ("small.yaml", &bundle)]).check(&[]);
    assert_eq!(report.places(), ["small.yaml:4"]);
    assert_eq!(report.findings()[0]["message"], "ServiceAccount a is also defined in full.yaml, as are 2 more");
}

#[test]
fn a_required_field_may_come_from_the_operators_webhook() {
    let objects = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: steps.GROUP}\n\
        spec: {group: GROUP, scope: Cluster, names: {kind: Step, plural: steps}, versions: [{name: v1, served: true, \
        storage: true, schema: {openAPIV3Schema: {type: object, required: [size], properties: {size: {type: string}}}}}]}\n\
        ---\napiVersion: GROUP/v1\nkind: Step\nmetadata: {name: a}\n\
        ---\napiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nmetadata: {name: a}\n\
        webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: 'https://a'}, \
        rules: [{apiGroups: ['MUTATED'], apiVersions: [v1], operations: [CREATE], resources: ['*']}]}]\n";
    for (group, mutated, severity) in
        [("example.com", "example.com", "warning"), ("example.com", "*", "error"), ("tekton.dev", "apps", "warning")]
    {
        let report = check_manifest(&objects.replace("GROUP", group).replace("MUTATED", mutated), &[]);
        assert_eq!(report.faults(), [format!("{severity} schema/constraint size")], "{group} {mutated}");
    }
    let objects = objects.replace("GROUP", "example.com").replace("MUTATED", "example.com");
    for (resource, severity) in [("steps", "warning"), ("stepactions", "error")] {
        let report = check_manifest(&objects.replace("'*'", resource), &[]);
        assert_eq!(report.faults(), [format!("{severity} schema/constraint size")], "{resource}");
    }
}

#[test]
fn a_slip_in_the_head_is_not_green() {
    for (right, wrong) in
        [("metadata", "metdata"), ("kind", "Kind"), ("apiVersion", "apiversion"), ("\nkind", "\n  kind")]
    {
        assert_eq!(Project::new(&[("a.yaml", &account("a").replace(right, wrong))]).check(&[]).status, 1, "{wrong}");
    }
    let certificate = "apiVersion: cert-manager/v1\nkind: Certificate\nmetadata: {name: a}\nspec: {}\n";
    assert_eq!(counts(&Project::new(&[("a.yaml", certificate)]).check(&[])), COUNTED);
}

#[test]
fn a_committed_file_is_checked_though_it_is_ignored() {
    let project = Project::new(&[("build/a.yaml", &coloured("a"))]);
    project.commit();
    project.write(".gitignore", "build/\n");
    project.write("build/b.yaml", coloured("b"));
    assert_eq!(project.check(&[]).places(), ["build/a.yaml:6"]);
}

#[test]
fn a_file_that_kustomize_never_reads_is_warned_of_or_counted() {
    let list = "resources:\n- web.yaml\n# - off.yaml\n";
    for (file, name, expected) in [
        ("api.yaml", "api", [0, 1, 0]),
        ("off.yaml", "off", [0; 3]),
        ("more.yaml", "web", COUNTED),
        ("old/api.yaml", "api", COUNTED),
        ("job_editor_role.yaml", "api", COUNTED),
    ] {
        let project =
            Project::new(&[("kustomization.yaml", list), ("web.yaml", &account("web")), (file, &account(name))]);
        assert_eq!(counts(&project.check(&[])), expected, "{file}");
    }
    let project = Project::new(&[("app/Kustomization.yaml", list), ("app/web.yaml", &account("web"))]);
    assert_eq!(project.check(&[]).faults(), ["warning render/unlisted"]);
}

#[test]
fn a_chart_that_renders_nothing_is_not_checked() {
    let project = Project::new(&[("Chart.yaml", CHART), ("template/a.yaml", &account("a"))]);
    assert_eq!(project.check(&[]).targets(), [". unchecked"]);
}

#[test]
fn a_chart_beside_deployed_ones_may_await_their_values() {
    let application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a, namespace: argocd}\n\
        spec: {project: default, destination: {name: in-cluster, namespace: a}, source: {repoURL: 'https://example.com/a',\
        path: charts/a, helm: {parameters: [{name: global.name, value: a}]}}}";
    let project = Project::new(&[("app.yaml", application)]);
    for folder in ["charts/a", "charts/b", "other/c"] {
        project.write(&format!("{folder}/Chart.yaml"), CHART);
        project.write(&format!("{folder}/templates/a.yaml"), account("{{ .Values.global.name }}"));
    }
    assert_eq!(project.check(&[]).places(), ["other/c/templates/a.yaml:4"]);
    project.write("apps/Chart.yaml", CHART);
    let optional = "{{ if .Values.c }}\napiVersion: argoproj.io/v1alpha1\nkind: Application\nspec:\n  source:\n    path: other/c\n{{ end }}";
    project.write("apps/templates/c.yaml", optional);
    assert_eq!(project.check(&[]).status, 0);
}
