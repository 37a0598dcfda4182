//! Findings that would ask a maintainer for nothing, each beside a real fault in the same place.

use crate::standing::{COUNTED, FAILED, FLUX, account, counts, deploy_another_folder, with_image};
use crate::support::{Project, chart, config_map, pod};

const CLEAN: [u64; 3] = [0; 3];
const WARNED: [u64; 3] = [0, 1, 0];

fn of_files(files: &[(&str, &str)]) -> [u64; 3] {
    counts(&Project::new(files).check(&[]))
}

fn of_leftover(manifest: &str) -> [u64; 3] {
    let project = Project::new(&[("k8s/a.yaml", manifest)]);
    deploy_another_folder(&project);
    counts(&project.check(&[]))
}

fn secret(value: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\ndata:\n  key: {value}\n")
}

/// A Deployment that rolls over a claim with these fields.
fn rolling(claim: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      containers: [{{name: web, image: 'example.com/web:1.0', volumeMounts: [{{name: data, mountPath: /data}}]}}]
      volumes: [{{name: data, persistentVolumeClaim: {{claimName: data}}}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: data}}
spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, {claim}}}
---
"
    )
}

#[test]
fn a_wrong_choice_in_capitals_is_no_blank() {
    let port = |protocol| pod(&format!("      ports: [{{containerPort: 80, protocol: {protocol}}}]"));
    for (protocol, expected) in [("TPC", FAILED), ("HTTP", FAILED), ("PROTOCOL", COUNTED), ("WEB_PROTOCOL", COUNTED)] {
        assert_eq!(of_leftover(&port(protocol)), expected, "{protocol}");
    }
}

#[test]
fn a_sentence_in_place_of_base64_is_a_blank_where_nothing_deploys_it() {
    let instruction = secret("the key from the vault, encoded");
    assert_eq!(of_leftover(&instruction), COUNTED);
    assert_eq!(of_files(&[("a.yaml", &instruction)]), FAILED);
    assert_eq!(of_leftover(&secret("host=db user=web password=a!")), FAILED);
}

#[test]
fn another_repository_that_deploys_may_fill_in_variables() {
    let check = |workflow: &str, image: &str| {
        let pipeline = format!(
            "on: push\njobs:\n  start:\n    steps:\n      - uses: example/workflow-dispatch@v1\n        \
            with: {{repo: example/fleet, workflow: {workflow}}}\n"
        );
        Project::new(&[(".github/workflows/a.yml", &pipeline), ("k8s/a.yaml", &with_image(image))]).check(&[]).status
    };
    assert_eq!(check("deploy.yml", "example.com/web:$WEB_TAG"), 0);
    assert_eq!(check("deploy.yml", "example.com/web::1.0"), 1);
    assert_eq!(check("docs.yml", "example.com/web:$WEB_TAG"), 1);
}

#[test]
fn text_that_stands_in_for_a_lookup_is_not_certain() {
    let head = "{{- $key := \"not found\" }}\n{{- $found := lookup \"v1\" \"Secret\" \"db\" \"db\" }}\n\
        {{- if $found }}{{ $key = $found.data.key }}{{ end }}\n";
    let check = |rest: &str| counts(&chart("", &format!("{head}{rest}")).check(&[]));
    assert_eq!(check(&secret("{{ $key }}")), WARNED);
    assert_eq!(check(&secret("{{ $key }}\n  other: not base64")), [1, 1, 0]);
    let first_install = format!("{{{{- if not $found }}}}\n{}{{{{- end }}}}\n", secret("not base64"));
    assert_eq!(check(&first_install), FAILED);
}

#[test]
fn what_a_chart_computes_from_a_sample_is_counted() {
    let head = "{{- $url := required \"set url\" .Values.url | urlParse }}\n";
    let errors = |rest: &str| counts(&chart("url:\n", &format!("{head}{rest}")).check(&[]))[0];
    assert_eq!(errors(&account("web.{{ $url.host }}")), 0);
    assert_eq!(errors(&(account("web.{{ $url.host }}") + "  namespace: Shop\n")), 1);
    let volume = |capacity: &str| {
        format!(
            "apiVersion: v1\nkind: PersistentVolume\nmetadata:\n  name: files\nspec:\n  accessModes: [ReadWriteMany]\n\
            {capacity}  {{{{- if eq $url.scheme \"file\" }}}}\n  hostPath: {{path: /files}}\n  {{{{- end }}}}\n"
        )
    };
    assert_eq!(errors(&volume("  capacity: {storage: 1Gi}\n")), 0);
    assert_eq!(errors(&volume("")), 1);
}

#[test]
fn how_a_target_would_roll_out_matters_only_if_it_may_run() {
    assert_eq!(of_files(&[("a.yaml", &rolling(""))]), WARNED);
    assert_eq!(of_leftover(&rolling("")), COUNTED);
    assert_eq!(of_leftover(&rolling("colour: red"))[0], 1);
    let project = chart("", &format!("{{{{- if .Values.run }}}}\n{}{{{{- end }}}}\n{}", rolling(""), account("a")));
    project.write("values.yaml", "run: false\n");
    project.write("ci/run-values.yaml", "run: true\n");
    assert_eq!(counts(&project.check(&[])), COUNTED);
    project.write("values.yaml", "run: true\n");
    assert_eq!(counts(&project.check(&[]))[1], 1);
}

#[test]
fn a_volume_that_is_never_attached_allows_a_rolling_update() {
    let class = |provisioner: &str| {
        format!(
            "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nprovisioner: {provisioner}\n\
            metadata: {{name: usual, annotations: {{storageclass.kubernetes.io/is-default-class: 'true'}}}}\n"
        )
    };
    let volume = |source: &str| {
        format!(
            "apiVersion: v1\nkind: PersistentVolume\nmetadata: {{name: files}}\n\
            spec: {{accessModes: [ReadWriteOnce], capacity: {{storage: 1Gi}}, {source}}}\n"
        )
    };
    for (claim, other, expected) in [
        ("", class("rancher.io/local-path"), CLEAN),
        ("storageClassName: usual", class("nfs.csi.k8s.io"), CLEAN),
        ("", class("ebs.csi.aws.com"), WARNED),
        ("storageClassName: disks", class("nfs.csi.k8s.io"), WARNED),
        ("volumeName: files", volume("hostPath: {path: /files}"), CLEAN),
        ("volumeName: files", volume("csi: {driver: ebs.csi.aws.com, volumeHandle: a}"), WARNED),
    ] {
        assert_eq!(of_files(&[("a.yaml", &(rolling(claim) + &other))]), expected, "{claim} {other}");
    }
}

#[test]
fn a_file_that_is_left_out_on_purpose_is_counted() {
    let check = |more: &[(&str, &str)]| {
        of_files(&[&[("app/kustomization.yaml", "resources: [a.yaml]"), ("app/a.yaml", &account("a"))], more].concat())
    };
    let [b, c, d] = ["b", "c", "d"].map(account);
    assert_eq!(check(&[("app/b.yaml", &b), ("README.md", "Run `kubectl apply -k app`.")]), WARNED);
    assert_eq!(check(&[("app/b.yaml", &b), ("README.md", "Run `kubectl apply -f app/b.yaml`.")]), COUNTED);
    assert_eq!(check(&[("app/b.yaml", &format!("# kubectl create -f b.yaml\n{b}"))]), COUNTED);
    assert_eq!(check(&[("app/b.yaml", &pod(""))]), COUNTED);
    assert_eq!(check(&[("app/b.yaml", &b), ("app/c.yaml", &c)]), [0, 2, 0]);
    assert_eq!(check(&[("app/b.yaml", &b), ("app/c.yaml", &c), ("app/d.yaml", &d)]), [0, 0, 3]);
}

#[test]
fn a_deployed_folder_misses_only_a_file_that_belongs_to_its_build() {
    let check = |user: &str| {
        of_files(&[
            ("clusters/prod/apps.yaml", &FLUX.replace("PATH", "app")),
            ("app/kustomization.yaml", "resources: [a.yaml]"),
            ("app/a.yaml", &pod(user)),
            ("app/b.yaml", &(account("runner") + "  namespace: shop\n")),
        ])
    };
    assert_eq!((check(""), check("  serviceAccountName: runner")), (COUNTED, WARNED));
    assert_eq!(check("---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"), WARNED);
}

#[test]
fn a_published_chart_may_leave_the_strategy_to_its_users() {
    let chosen = rolling("").replace("  selector:", "  strategy: {type: RollingUpdate}\n  selector:");
    assert_eq!(counts(&chart("", &chosen).check(&[])), CLEAN);
    assert_eq!(counts(&chart("", &chosen.replace("Once", "OncePod")).check(&[])), WARNED);
    assert_eq!(of_files(&[("a.yaml", &chosen)]), WARNED);
}

#[test]
fn applications_may_share_an_equal_namespace() {
    let namespace = |level| {
        format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: shop, labels: {{example.com/level: {level}}}}}\n")
    };
    let owners = ["one", "two"].map(|name| FLUX.replace("PATH", name).replace("name: apps", &format!("name: {name}")));
    let check = |level| {
        let (one, two) = (namespace("low"), namespace(level));
        of_files(&[("clusters/prod/all.yaml", &owners.join("\n---\n")), ("one/a.yaml", &one), ("two/a.yaml", &two)])
    };
    assert_eq!((check("low"), check("high")), (CLEAN, WARNED));
}

#[test]
fn files_with_commands_of_their_own_may_hold_one_object() {
    let check = |script| {
        of_files(&[("deploy.sh", script), ("k8s/a.yaml", &config_map("  a: a")), ("k8s/b.yaml", &config_map("  a: b"))])
    };
    assert_eq!(check("kubectl --context a apply -f k8s/a.yaml\nkubectl --context b apply -f k8s/b.yaml\n"), CLEAN);
    assert_ne!(check("kubectl apply -f k8s\n")[..2], [0, 0]);
}

#[test]
fn a_list_of_versions_for_many_builds_has_no_unused_image() {
    let check = |names: &[&str]| {
        let images: Vec<_> = names.iter().map(|name| format!("{{name: {name}, newTag: '2'}}")).collect();
        let list = format!("resources: [a.yaml]\nimages: [{}]\n", images.join(", "));
        of_files(&[("kustomization.yaml", &list), ("a.yaml", &pod(""))])
    };
    assert_eq!(check(&["redis"]), WARNED);
    assert_eq!(check(&["redis", "postgres", "nginx"]), CLEAN);
    assert_eq!(check(&["redis", "postgres", "nginx", "example.com/wbe"]), WARNED);
}

#[test]
fn a_large_crd_is_refused_only_where_it_is_applied_client_side() {
    let definition = format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: widgets.example.com}}\n\
        spec:\n  group: example.com\n  scope: Namespaced\n  names: {{kind: Widget, plural: widgets}}\n  versions:\n    \
        - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, description: {}}}}}}}\n",
        "a".repeat(300_000)
    );
    assert_eq!(of_files(&[("a.yaml", &definition)]), COUNTED);
    assert_eq!(of_files(&[("a.yaml", &definition), ("deploy.sh", "kubectl apply -f a.yaml\n")]), FAILED);
}

#[test]
fn a_repository_that_switches_on_an_api_is_not_warned_of_it() {
    let class = "apiVersion: resource.k8s.io/v1beta2\nkind: DeviceClass\nmetadata: {name: gpu}\nspec: {}\n";
    let check = |flag: &str| {
        let project = Project::new(&[("a.yaml", class), ("nodes/server.yaml", &format!("extraArgs:\n  {flag}\n"))]);
        counts(&project.check(&["--kubernetes-version", "1.34"]))
    };
    assert_eq!(check("runtime-config: resource.k8s.io/v1beta2=true"), COUNTED);
    assert_eq!(check("# runtime-config: resource.k8s.io/v1beta2=true"), WARNED);
}

#[test]
fn a_policy_gives_no_verdict_on_a_variable_that_is_not_known() {
    let check = |wanted: &str, host: &str| {
        let objects = format!(
            "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {{name: hosts}}\nspec:\n  \
            validationFailureAction: Enforce\n  rules:\n    - name: host\n      \
            match: {{any: [{{resources: {{kinds: [ConfigMap]}}}}]}}\n      \
            validate: {{pattern: {{data: {{host: '*.{wanted}'}}}}}}\n---\n{}",
            config_map(&format!("  host: web.{host}"))
        );
        let owner = FLUX
            .replace("PATH", "apps")
            .replace("prune:", "postBuild: {substituteFrom: [{kind: Secret, name: settings}]}, prune:");
        let report = Project::new(&[("clusters/prod/apps.yaml", &owner), ("apps/a.yaml", &objects)]).check(&[]);
        report.faults().iter().any(|fault| fault.contains("policy/admission"))
    };
    assert!(!check("${DOMAIN}", "example.com") && !check("example.com", "${DOMAIN}"));
    assert!(check("example.com", "example.org"));
}

#[test]
fn a_stream_of_json_values_is_a_file_that_programs_read() {
    let check = |second: &str| {
        of_files(&[("a.yaml", &config_map(&format!("  users.json: |\n    {{\"id\": 1}}\n    {second}")))])
    };
    assert_eq!((check(r#"{"id": 2}"#), check(r#"{"id": 2"#), check("}")), (CLEAN, WARNED, WARNED));
}

#[test]
fn a_sample_may_be_the_host_that_tls_lists() {
    let ingress = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: web}\n\
        spec: {tls: [{hosts: [main.example.com]}], rules: [{host: {{ required \"set it\" .Values.branch }}.example.com}]}\n";
    assert_eq!(counts(&chart("branch:\n", ingress).check(&[]))[1], 0);
    assert_eq!(counts(&chart("branch: next\n", ingress).check(&[])), WARNED);
}

#[test]
fn a_namespace_that_the_build_renames_is_not_forgotten() {
    let namespace = |name| format!("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n");
    let check = |resources: &str| {
        let list = format!("namespace: shop\nresources: [{resources}]\n");
        let (own, shared) = (namespace("shop"), namespace("any"));
        of_files(&[
            ("kustomization.yaml", &list),
            ("a.yaml", &account("a")),
            ("shop.yaml", &own),
            ("all/b.yaml", &shared),
        ])[1]
    };
    assert_eq!((check("a.yaml, all/b.yaml"), check("a.yaml")), (0, 1));
}

#[test]
fn a_kustomization_that_a_script_writes_to_an_unknown_place_is_counted() {
    for (folder, base) in [("build-$$", "../k8s"), ("build", "$PWD/k8s")] {
        let script = format!(
            "folder={folder}\nmkdir $folder\ncat > $folder/kustomization.yaml <<EOF\nresources:\n- {base}\nEOF\n\
            kubectl apply -k $folder\n"
        );
        let check = |name| {
            of_files(&[
                ("deploy.sh", &script),
                ("k8s/kustomization.yaml", "resources: [a.yaml]"),
                ("k8s/a.yaml", &account(name)),
            ])
        };
        assert_eq!((check("web"), check("Web")[0]), (COUNTED, 1), "{folder}");
    }
}

#[test]
fn samples_may_show_one_object_in_two_versions_unless_they_are_deployed() {
    let widget = |version| format!("apiVersion: example.com/{version}\nkind: Widget\nmetadata: {{name: a}}\n");
    let project = Project::new(&[
        ("samples/kustomization.yaml", "resources: [a.yaml, b.yaml]"),
        ("samples/a.yaml", &widget("v1")),
        ("samples/b.yaml", &widget("v2")),
    ]);
    deploy_another_folder(&project);
    assert_eq!(project.check(&[]).status, 0);
    project.write("deploy.sh", "kubectl apply -k samples\n");
    assert_eq!(project.check(&[]).status, 1);
}

#[test]
fn a_chart_version_that_helm_reads_is_no_fault() {
    let check = |version: &str| {
        let project = chart("", &account("a"));
        project.write("Chart.yaml", format!("apiVersion: v2\nname: web\nversion: '{version}'\n"));
        counts(&project.check(&[]))
    };
    assert_eq!((check("v1.2.0"), check("1.2"), check("one")[0]), (CLEAN, CLEAN, 1));
}

#[test]
fn a_blank_default_that_stops_a_helper_takes_a_sample() {
    let check = |value: &str, rest: &str| {
        let name = format!("{{{{ include \"lower\" .Values.{value} }}}}");
        let project = chart("name:\n", &(account(&name) + rest));
        project.write(
            "templates/_a.tpl",
            "{{- define \"lower\" }}\n{{- if hasPrefix \"a\" . }}a{{ else }}b{{ end }}{{ end }}",
        );
        project.check(&[]).faults().concat()
    };
    assert_eq!(check("name", ""), "");
    assert_eq!(check("name", "colour: red\n"), "error schema/unknown-field colour");
    assert!(check("nmae", "").starts_with("error render/failed"));
}
