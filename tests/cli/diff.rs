//! `kubevet diff`, and the findings on updates.

use crate::support::Project;

const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, tier: front}
    spec:
      containers:
      - name: web
        image: example.com/web:1.0
        env:
        - {name: MODE, value: fast}
";

const STORE: &str = "apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  serviceName: store
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec: {containers: [{name: store, image: example.com/store:1.0}]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
";

const JOB: &str = "apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: migrate, image: example.com/web:1.0}]}
";

const BINDING: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {kind: ClusterRole, name: view}
";

const FROZEN: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: frozen}\nimmutable: true\ndata: {mode: fast}\n";
const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n";
const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";

fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.commit();
    project
}

#[test]
fn changes_are_shown_field_by_field() {
    let project = committed(&[
        ("base/web.yaml", WEB),
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("prod/kustomization.yaml", "resources: [../base]\nnamespace: prod\n"),
        ("namespace.yaml", NAMESPACE),
    ]);
    let edited =
        WEB.replace("replicas: 2", "replicas: 3").replace("env:\n", "env:\n        - {name: A, value: \"1\"}\n");
    project.write("base/web.yaml", edited.replace("{app: web}", "{app: web, tier: front}"));
    project.git(&["rm", "-q", "namespace.yaml"]);
    let index = std::fs::read(project.root().join(".git/index")).unwrap();

    insta::assert_snapshot!(project.run(&["diff", "HEAD"]).stdout, @r"
    prod
      @@ Deployment prod/web changed
      ! error[update/immutable]: spec.selector of an existing Deployment cannot be changed
      ~ spec.replicas
      -   2
      +   3
      ~ spec.selector.matchLabels[tier]
      +   front
      ~ spec.template.spec.containers[0].env[0]
      +   name: A
      +   value: '1'

    namespace.yaml
      @@ Namespace shop removed
      ! warning[update/removal]: the change removes Namespace shop; pruning it deletes everything in it

    0 objects added, 1 changed, 1 removed; 2 flagged
    ");
    let report = project.check(&["--changed-since", "HEAD"]);
    assert_eq!(report.faults(), ["error update/immutable spec.selector.matchLabels[tier]", "warning update/removal"]);
    assert_eq!(report.places()[0], "base/web.yaml:8");
    assert_eq!(std::fs::read(project.root().join(".git/index")).unwrap(), index);
}

#[test]
fn only_what_the_server_refuses_on_update_is_flagged() {
    let hook = JOB.replace("{name: migrate}\n", "{name: migrate, annotations: {helm.sh/hook: pre-upgrade}}\n");
    let expiring = JOB.replace("spec:\n", "spec:\n  ttlSecondsAfterFinished: 60\n");
    for (manifest, from, to, expected) in [
        (WEB, "web:1.0", "web:2.0", None),
        (STORE, "2Gi", "3Gi", Some("error")),
        (STORE, "2Gi", "2048Mi", None),
        (STORE, "{accessModes", "{volumeMode: Filesystem, accessModes", None),
        (STORE, "serviceName: store", "serviceName: db", Some("error")),
        (JOB, "web:1.0", "web:2.0", Some("error")),
        (JOB, "Never,", "Never, dnsPolicy: ClusterFirst,", None),
        (&hook, "web:1.0", "web:2.0", None),
        (&expiring, "web:1.0", "web:2.0", Some("warning")),
        (BINDING, "view", "edit", Some("error")),
        (BINDING, "{kind", "{apiGroup: rbac.authorization.k8s.io, kind", None),
        (FROZEN, "fast", "safe", Some("error")),
        (FROZEN, "{name: frozen}", "{name: frozen, labels: {a: b}}", None),
    ] {
        let project = committed(&[("object.yaml", manifest)]);
        project.write("object.yaml", manifest.replace(from, to));
        let faults = project.check(&["--changed-since", "HEAD"]).faults();
        let severities: Vec<_> =
            faults.iter().filter_map(|fault| Some(fault.split_once(" update/immutable")?.0)).collect();
        assert_eq!(severities, Vec::from_iter(expected), "{from} -> {to}: {faults:?}");
    }
}

#[test]
fn both_forms_are_compared_with_their_defaults() {
    let probed = JOB.replace("image:", "livenessProbe: {httpGet: {port: 80}}, image:");
    let container = "spec.template.spec.containers[0]";
    let volume = "apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: a}\n\
        spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}\n";
    let login = "apiVersion: v1
kind: Secret
metadata: {name: login}
immutable: true
stringData: {user: me}
";
    for (manifest, from, to, field) in [
        (probed.as_str(), "{httpGet: {", "{periodSeconds: 10, httpGet: {path: /, ", None),
        (&probed, "{httpGet", "{periodSeconds: 5, httpGet", Some(format!("{container}.livenessProbe.periodSeconds"))),
        (JOB, "image:", "imagePullPolicy: IfNotPresent, tty: false, resources: {}, image:", None),
        (JOB, "image:", "imagePullPolicy: Always, image:", Some(format!("{container}.imagePullPolicy"))),
        (JOB, "image:", "securityContext: {privileged: false}, image:", Some(format!("{container}.securityContext"))),
        (JOB, "Never,", "Never, serviceAccountName: a,", Some("spec.template.spec.serviceAccountName".into())),
        (STORE, "- metadata:", "- apiVersion: v1\n    kind: PersistentVolumeClaim\n    metadata:", None),
        (login, "stringData: {user: me}", "type: Opaque\ndata: {user: bWU=}", None),
        (volume, "driver:", "readOnly: false, driver:", None),
        (volume, "driver:", "readOnly: true, driver:", Some("spec.csi.readOnly".into())),
        (login, "user: me", "user: you", Some("stringData[user]".into())),
    ] {
        let edited = manifest.replace(from, to);
        let expected = Vec::from_iter(field.map(|field| format!("error update/immutable {field}")));
        for (before, after) in [(manifest, edited.as_str()), (&edited, manifest)] {
            let project = committed(&[("object.yaml", before)]);
            project.write("object.yaml", after);
            assert_eq!(project.check(&["--changed-since", "HEAD"]).faults(), expected, "{before}{after}");
        }
    }
}

#[test]
fn an_object_that_moves_is_not_removed() {
    let project = committed(&[("a/all.yaml", &format!("{NAMESPACE}---\n{FROZEN}"))]);
    project.write("a/all.yaml", FROZEN);
    project.write("a/namespace.yaml", NAMESPACE);
    assert_eq!(project.run(&["diff", "HEAD"]).stdout, "0 objects added, 0 changed, 0 removed\n");
    project.commit();
    project.git(&["mv", "a", "b"]);
    assert_eq!(project.check(&["--changed-since", "HEAD"]).faults(), [""; 0]);
}

#[test]
fn a_target_that_stops_rendering_has_not_removed_its_objects() {
    let project = committed(&[("namespace.yaml", NAMESPACE), ("kustomization.yaml", "resources: [namespace.yaml]\n")]);
    project.write("kustomization.yaml", "resources: [namespace.yaml, absent.yaml]\n");
    let shown = project.run(&["diff", "HEAD"]).stdout;
    assert!(shown.contains("not fully compared: it does not render") && shown.contains("0 removed"), "{shown}");
}

#[test]
fn secrets_are_masked_and_random_values_are_no_change() {
    let template = "apiVersion: v1
kind: Secret
metadata: {name: login}
stringData:
  random: {{ randAlpha 20 }}
  token: {{ .Values.token }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: test-{{ randAlpha 10 | lower }}}
data:
  copy: {{ .Values.token }}
  nonce: {{ randAlpha 20 }}
";
    let project =
        committed(&[("Chart.yaml", CHART), ("templates/all.yaml", template), ("values.yaml", "token: marker-one\n")]);
    project.write("Chart.yaml", CHART.replace("1.0.0", "1.0.1"));
    project.write("values.yaml", "token: marker-one\nunused: 1\n");
    assert_eq!(project.run(&["diff", "HEAD"]).stdout, "0 objects added, 0 changed, 0 removed\n");

    project.write("values.yaml", "token: marker-two\n");
    for format in ["text", "markdown"] {
        let shown = project.run(&["diff", "HEAD", "--format", format]).stdout;
        assert!(shown.contains("stringData[token]") && shown.contains("data[copy]"), "{shown}");
        assert!(!shown.contains("marker") && !shown.contains("random") && !shown.contains("nonce"), "{shown}");
    }
}

#[test]
fn values_stay_text() {
    let project = committed(&[("settings.yaml", FROZEN)]);
    project.write("settings.yaml", FROZEN.replace("fast", r#""\n::error::x\n```\n<b>\e[31m\r::error::y""#));
    let shown = project.run(&["diff", "HEAD", "--format", "markdown"]).stdout;
    assert!(
        !shown.contains(['\x1b', '\r']) && !shown.lines().any(|line| line.trim_start().starts_with("::")),
        "{shown}"
    );
    let html = |event: pulldown_cmark::Event<'_>| {
        matches!(event, pulldown_cmark::Event::Html(_) | pulldown_cmark::Event::InlineHtml(_))
    };
    assert!(shown.contains("<b>") && !pulldown_cmark::Parser::new(&shown).any(html), "{shown}");
}
