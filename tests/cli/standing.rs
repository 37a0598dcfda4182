//! How a target is judged, by what is known of how it is deployed.

use crate::settings::coloured;
use crate::support::{CHART, Project, Report, check_manifest, pod};

pub fn account(name: &str) -> String {
    format!("apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: {name}\n")
}

pub fn with_image(image: &str) -> String {
    pod("").replace("example.com/web:1.0", image)
}

/// Errors, warnings and what was not checked.
pub fn counts(report: &Report) -> [u64; 3] {
    ["errors", "warnings", "unchecked"].map(|key| report.json["summary"][key].as_u64().unwrap())
}

pub const COUNTED: [u64; 3] = [0, 0, 1];
pub const FAILED: [u64; 3] = [1, 0, 0];

/// Makes the rest of a repository something that nothing is known to deploy.
pub fn deploy_another_folder(project: &Project) {
    project.write("clusters/prod/apps.yaml", FLUX.replace("PATH", "fleet/live"));
    project.write("fleet/live/a.yaml", account("live"));
}

#[test]
fn a_file_that_says_it_is_a_template_is_counted_unless_it_is_named() {
    let clusterctl = "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\n";
    for (manifest, metadata) in [
        (account("${NAME}"), clusterctl),
        (account("|\n    ${NAME}"), clusterctl),
        (account("${NAME:=}"), ""),
        (account("'#{Project.Name}'"), ""),
        (account("'{{ .Name }}'"), ""),
        (account("{{ name }}"), ""),
        (format!("{{% if on %}}\n{}{{% endif %}}\n", account("a")), ""),
        (account("A") + "  annotations: {config.kubernetes.io/local-config: 'true'}\n", ""),
    ] {
        let project = Project::new(&[("k8s/a.yaml", &manifest), ("metadata.yaml", metadata)]);
        assert_eq!(counts(&project.check(&[])), COUNTED, "{manifest}");
        for named in ["k8s", "k8s/a.yaml"] {
            assert_eq!(project.check(&[named]).status, 1, "{manifest}");
        }
    }
    assert_eq!(counts(&Project::new(&[("a.yaml", &with_image("ko://example.com/web"))]).check(&[])), COUNTED);
}

#[test]
fn what_a_later_step_could_fix_is_counted_only_if_something_else_is_deployed() {
    for manifest in [
        account("${NAME}"),
        account("$NAME"),
        account("APP_NAME"),
        account("<your-name>"),
        account("{account-name}"),
        account("a") + "  namespace: [THE_NAMESPACE]\n",
        with_image("gcr.io/PROJECT_ID/web"),
        pod("").replace("      image: example.com/web:1.0\n", ""),
    ] {
        let project = Project::new(&[("k8s/a.yaml", &manifest), ("README.md", "We no longer use envsubst on NAME.")]);
        assert_eq!(project.check(&[]).status, 1, "{manifest}");
        deploy_another_folder(&project);
        assert_eq!(counts(&project.check(&[])), COUNTED, "{manifest}");
        assert_eq!(project.check(&["k8s"]).status, 1, "{manifest}");
    }
}

#[test]
fn what_no_later_step_could_fix_fails_wherever_it_is_and_the_report_says_that_nothing_deploys_it() {
    for folder in ["k8s", "load-tests", "archive", "examples", "hack/templates", "patches", "envs/test"] {
        for manifest in [coloured("${NAME}"), account("Bad"), account("a-$(BUILD_NUMBER)"), account("[a")] {
            let project = Project::new(&[(&format!("{folder}/a.yaml"), &manifest), ("envs/test/smoke.sh", "true")]);
            deploy_another_folder(&project);
            let output = project.run(&[]);
            assert_eq!(output.status, 1, "{folder} {manifest}");
            assert!(output.stdout.contains("nothing that deploys this"), "{output:?}");
        }
    }
}

#[test]
fn the_name_of_the_checkout_counts_for_nothing() {
    let project =
        Project::new(&[("testdata/examples/.git/HEAD", ""), ("testdata/examples/a.yaml", &account("APP_NAME"))]);
    project.kubevet().current_dir(project.root().join("testdata/examples")).assert().code(1);
}

#[test]
fn an_overlay_beside_a_deployed_one_is_judged_in_full() {
    let project = Project::new(&[("fleet/staging/kustomization.yaml", "resources: [absent.yaml]")]);
    deploy_another_folder(&project);
    project.write("clusters/prod/apps.yaml", FLUX.replace("PATH", "fleet/live").replace("targetNamespace: a,", ""));
    project.write("fleet/live/a.yaml", account("live") + "  namespace: a\n");
    assert_eq!(project.check(&[]).faults(), ["error render/missing-file"]);
    std::fs::rename(project.root().join("fleet/staging"), project.root().join("parked")).unwrap();
    assert_eq!(counts(&project.check(&[])), COUNTED);
}

#[test]
fn a_run_that_leaves_a_deployment_unrendered_is_incomplete() {
    let project = Project::new(&[("testdata/a.yaml", &account("a")), ("a.yaml", &account("a"))]);
    assert_eq!(project.check(&[]).json["status"], "passed");
    project.write("web/kustomization.yaml", "resources: ['https://example.com/a.yaml']");
    let output = project.run(&[]);
    assert!(output.status == 0 && output.stdout.contains("incomplete: 0 errors"), "{output:?}");
}

#[test]
fn values_that_are_not_at_hand_excuse_only_what_they_could_fix() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: a}\n\
        spec: {interval: 1m, valuesFrom: [{kind: Secret, name: absent}], values: {given: Bad}, chart: {spec: {chart: ./web,\
        reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}}";
    for (template, expected) in [
        (account("{{ required \"a name\" .Values.name }}"), ""),
        (account("{{ .Values.absent.name }}"), ""),
        (account("{{ .Values.default }}"), "warning api/name metadata.name"),
        (account("{{ .Values.blank }}-web"), ""),
        (account("{{ .Values.given }}"), "error api/name metadata.name"),
        (account("Bad"), "error api/name metadata.name"),
        (coloured("{{ required \"a name\" .Values.name }}"), "error schema/unknown-field colour"),
        (account("a") + "{{ if .Values.more }}", "error render/failed"),
        (account("a") + "a: b: c", "error render/failed"),
        (account("{{ include \"absent\" . }}"), "error render/failed"),
    ] {
        let project = Project::new(&[("clusters/a/web.yaml", release), ("web/Chart.yaml", CHART)]);
        project.write("web/values.yaml", "default: Bad\nblank: ''\ngiven: a");
        project.write("web/templates/a.yaml", &template);
        assert_eq!(project.check(&[]).faults().concat(), expected, "{template}");
    }
}

#[test]
fn a_declared_unknown_value_excuses_only_its_own_field() {
    let project =
        Project::new(&[("kubevet.yaml", "targets: [{path: web, unknownValues: [port]}]"), ("web/Chart.yaml", CHART)]);
    let template = pod("      ports: [{containerPort: {{ required \"a port\" .Values.port }}}]");
    project.write("web/templates/a.yaml", &template);
    assert_eq!(counts(&project.check(&[])), COUNTED);
    project.write("web/templates/a.yaml", template + "      tty: {{ .Values.port }}\n      stdin: maybe\n");
    assert_eq!(project.check(&[]).faults(), ["error schema/type spec.containers[0].stdin"]);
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

pub const FLUX: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
    metadata: {name: apps, namespace: flux-system}\n\
    spec: {interval: 1m, prune: true, targetNamespace: a, sourceRef: {kind: GitRepository, name: flux-system}, path: ./PATH}\n";

#[test]
fn test_data_is_counted_unless_it_is_named_or_deployed() {
    for (folder, beside, expected) in [
        ("pkg/testdata", "README.md", COUNTED),
        ("test", "test/a_test.go", COUNTED),
        ("hack/invalid-examples", "README.md", COUNTED),
        ("apps/load-tests", "README.md", FAILED),
        ("archive/apps", "README.md", FAILED),
        ("test", "README.md", FAILED),
        ("envs/test", "envs/test/smoke.sh", FAILED),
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
        ("examples/new", "resources: [later.yaml]", "", COUNTED),
        ("app", "resources:\n{% for it in all %}\n- a\n{% endfor %}\n", "", COUNTED),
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
fn a_chart_may_leave_a_value_to_whoever_installs_it() {
    for (values, name, expected) in [
        ("team: ''", "{{ .Values.team }}-web", COUNTED),
        ("team: # yours", "{{ .Values.team }}", COUNTED),
        ("team: <your-team>", "{{ .Values.team }}", COUNTED),
        ("team: << REPLACE >>", "{{ .Values.team }}", COUNTED),
        ("team: {}", "{{ .Values.team.name }}", COUNTED),
        ("team:\n  <MORE_KEYS>\n  name: a\n", "{{ .Values.team.name }}", COUNTED),
        ("team: ''", "{{ .Values.taem }}-web", [1, 1, 0]),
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
    assert_eq!(counts(&project.check(&[])), COUNTED);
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
    for (file, expected) in [("values.jsonnet", [0; 3]), ("values.md", FAILED)] {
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
fn a_manifest_in_a_charts_ci_folder_is_no_values_file() {
    let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &account("a"))]);
    project.write("ci/objects.yaml", account("b"));
    project.write("ci/kind.yaml", "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes: []\n");
    project.write("ci/small.yaml", "{}");
    assert_eq!(project.check(&[]).targets(), [". passed", ".[ci/small.yaml] passed"]);
}

#[test]
fn a_patch_that_nothing_names_may_lack_fields() {
    let patch = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: a}\n";
    let project = Project::new(&[("parts/patches/a.yaml", patch)]);
    assert_eq!(counts(&project.check(&[])), COUNTED);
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
        ("manifests/a.clusterserviceversion.yaml", &account("${NAME}")),
        ("default/kustomization.yaml", "resources: [b.yaml]"),
        ("default/b.yaml", &account("b")),
    ]);
    assert_eq!(counts(&project.check(&[])), COUNTED);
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
    project.write("live/a.yaml", &first);
    assert_eq!(counts(&project.check(&[])), [0; 3]);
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
    assert_eq!(counts(&Project::new(&[("examples/a.yaml", &forms)]).check(&[])), COUNTED);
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

#[test]
fn a_release_that_no_cluster_deploys_is_a_leftover() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: wiki}\nspec:\n  \
        chart: {spec: {chart: wiki, sourceRef: {kind: HelmRepository, name: public}}}\n";
    let without_image = pod("").replace("      image: example.com/web:1.0\n", "");
    let project = Project::new(&[("base/wiki/release.yaml", &format!("{release}---\n{without_image}"))]);
    assert_eq!(project.check(&[]).status, 1);
    deploy_another_folder(&project);
    assert_eq!(project.check(&[]).status, 0);
    project.write("base/wiki/release.yaml", format!("{release}---\n{}", account("not_a_name")));
    assert_eq!(project.check(&[]).places(), ["base/wiki/release.yaml:10"]);
}

#[test]
fn an_update_that_is_refused_fails_only_what_is_deployed() {
    for (folder, expected) in [("fleet/live", [1, 0]), ("spare", [0, 1])] {
        let (project, file) = (Project::new(&[]), format!("{folder}/web.yaml"));
        deploy_another_folder(&project);
        let map = account("a").replace("ServiceAccount", "ConfigMap") + "immutable: true\ndata: {a: b}\n";
        project.write(&file, &map);
        project.commit();
        project.write(&file, map.replace("a: b", "a: c"));
        assert_eq!(counts(&project.check(&["--changed-since", "HEAD"]))[..2], expected, "{folder}");
    }
}

#[test]
fn a_copy_of_one_application_does_not_divide_its_cluster() {
    let application = |name: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\nspec:\n  \
            project: default\n  source: {{repoURL: 'https://git.example.com/shop', path: {name}}}\n  \
            destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}\n"
        )
    };
    let project = Project::new(&[
        ("argocd/identity.yaml", &application("identity")),
        ("argocd/old-identity.yaml", &application("identity")),
        ("argocd/web.yaml", &application("web")),
        ("identity/account.yaml", &account("web")),
        ("web/namespace.yaml", &account("shop").replace("ServiceAccount", "Namespace")),
        ("web/pod.yaml", &pod("  serviceAccountName: web\n")),
    ]);
    assert_eq!(project.check(&[]).faults(), [""; 0]);
    project.write("argocd/old-identity.yaml", application("identity").replace("path: identity", "path: other"));
    project.write("other/account.yaml", account("other"));
    assert_eq!(project.check(&[]).places(), ["web/pod.yaml:9"]);
}

#[test]
fn a_helper_that_an_absent_dependency_may_define_is_counted() {
    for call in ["include", "template"] {
        let template = account(&format!("{{{{ {call} \"base.name\" . }}}}"));
        let project = Project::new(&[("Chart.yaml", CHART), ("templates/a.yaml", &template)]);
        assert_eq!(project.check(&[]).status, 1, "{call}");
        let dependency = "dependencies:\n  - {name: base, version: 1.0.0, repository: 'https://charts.example.com'}\n";
        project.write("Chart.yaml", format!("{CHART}{dependency}"));
        assert_eq!(project.check(&[]).status, 0, "{call}");
    }
}

#[test]
fn a_file_with_the_keys_of_the_defaults_is_a_values_file() {
    let project = Project::new(&[
        ("Chart.yaml", CHART),
        ("values.yaml", "name: a\nreplicas: 1\n"),
        ("templates/a.yaml", &account("{{ .Values.name }}-{{ .Values.site.name }}")),
        ("notes.yaml", "site: {name: north}\nowner: us\n"),
    ]);
    assert_eq!(project.check(&[]).status, 1);
    project.write("prod-env.yaml", "name: b\nreplicas: 2\nsite: {name: north}\n");
    assert_eq!(project.check(&[]).status, 0);
    project.write("prod-env.yaml", "name: b\nreplicas: 2\nsite: {name: North}\n");
    assert_eq!(project.check(&[]).places(), ["prod-env.yaml:3"]);
}

#[test]
fn a_blank_default_that_breaks_a_controller_is_an_error() {
    let template = "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nmetadata:\n  name: web\n  annotations:\n    \
        autoscaling.alpha.kubernetes.io/conditions: {{ .Values.conditions | quote }}\n\
        spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n";
    let files = [("Chart.yaml", CHART), ("values.yaml", "conditions: ''\n"), ("templates/hpa.yaml", template)];
    assert_eq!(Project::new(&files).check(&[]).status, 1);
}
