//! Labels and annotations that controllers read.

use crate::support::{Project, check_manifest, text};

const POD_SPEC: &str = "spec: {containers: [{name: web, image: web}]}";

/// An object of some sort whose metadata, or whose template's, holds `metadata`.
fn object(sort: &str, name: &str, metadata: &str) -> String {
    let own = format!("metadata: {{name: {name}, {metadata}}}");
    let bare = format!("metadata: {{name: {name}}}");
    let template = format!("template: {{metadata: {{{metadata}}}, {POD_SPEC}}}");
    let autoscaler = "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    let (api_version, kind, body) = match sort {
        "ConfigMap" | "Namespace" => ("v1", sort, own),
        "Service" => ("v1", sort, format!("{own}, spec: {{ports: [{{port: 80}}]}}")),
        "Pod" => ("v1", sort, format!("{own}, {POD_SPEC}")),
        "Rollout" => ("argoproj.io/v1alpha1", sort, format!("{own}, spec: {{template: {{{POD_SPEC}}}}}")),
        "nested template" => ("example.com/v1", "Fleet", format!("{bare}, spec: {{groups: [{{{template}}}]}}")),
        "Ingress" => {
            let backend = "defaultBackend: {service: {name: go, port: {name: use-annotation}}}";
            ("networking.k8s.io/v1", sort, format!("{own}, spec: {{{backend}}}"))
        }
        "HPA v1" => ("autoscaling/v1", "HorizontalPodAutoscaler", format!("{own}, {autoscaler}")),
        "HPA v2" => ("autoscaling/v2", "HorizontalPodAutoscaler", format!("{own}, {autoscaler}")),
        "Knative" => ("serving.knative.dev/v1", "Service", own),
        "Knative template" => ("serving.knative.dev/v1", "Service", format!("{bare}, spec: {{{template}}}")),
        "Application" => ("argoproj.io/v1alpha1", sort, own),
        "Webhook" => ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", own),
        "CRD" => {
            let versions = "[{name: v1beta1, served: true}, {name: v1, served: false}]";
            let spec = format!("spec: {{names: {{kind: RackMachine}}, versions: {versions}}}");
            ("apiextensions.k8s.io/v1", "CustomResourceDefinition", format!("{own}, {spec}"))
        }
        _ => panic!("no such sort: {sort}"),
    };
    format!("---\n{{apiVersion: {api_version}, kind: {kind}, {body}}}\n")
}

/// Each row is the severities expected (E, W or `-`), then keys and values with ` & ` between them.
/// A key without a slash is in `domain`.
fn expect_with(settings: &str, rule: &str, sort: &str, map: &str, domain: &str, rows: &[&str]) {
    let mut manifest = String::new();
    for (number, row) in rows.iter().enumerate() {
        let entries = row.split_once(' ').unwrap().1.split(" & ").map(|entry| {
            let (key, value) = entry.split_once('=').unwrap();
            let key = if key.contains('/') { key.into() } else { format!("{domain}/{key}") };
            format!("{key:?}: {value:?}")
        });
        let metadata = format!("{map}: {{{}}}", entries.collect::<Vec<_>>().join(", "));
        manifest += &object(sort, &format!("row-{number}"), &metadata);
    }
    let report = Project::new(&[("kubevet.yaml", settings), ("rows.yaml", &manifest)]).check(&["rows.yaml"]);
    for (number, row) in rows.iter().enumerate() {
        let found = report.findings().iter().filter(|finding| {
            finding["object"]["name"] == format!("row-{number}") && text(&finding["rule"]).starts_with("contract/")
        });
        assert!(found.clone().all(|finding| finding["rule"] == format!("contract/{rule}")), "{row}");
        let severities: String = found.clone().map(|finding| text(&finding["severity"])[..1].to_uppercase()).collect();
        let expected = row.split(' ').next().unwrap().trim_matches('-');
        assert_eq!(severities, expected, "{row}: {:#?}", found.collect::<Vec<_>>());
    }
}

fn expect(rule: &str, sort: &str, domain: &str, rows: &[&str]) {
    expect_with("{}", rule, sort, "annotations", domain, rows);
}

fn expect_labels(rule: &str, sort: &str, domain: &str, rows: &[&str]) {
    expect_with("{}", rule, sort, "labels", domain, rows);
}

#[test]
fn kubed() {
    let rows = [
        "- sync=",
        "- sync=true",
        "- sync=a in (b,c),!d",
        "E sync=app=*-api",
        "E sync=a,",
        "W sync=True",
        "W sync-contexts=a, b",
        "W snyc=true",
    ];
    expect("kubed", "ConfigMap", "kubed.appscode.com", &rows);
    expect("kubed", "Service", "kubed.appscode.com", &["W sync=true"]);
    expect_labels("kubed", "ConfigMap", "kubed.appscode.com", &["W sync=true"]);
}

#[test]
fn autoscalers() {
    let domain = "autoscaling.alpha.kubernetes.io";
    let rows = [
        "E conditions=",
        "- conditions=null",
        r#"E conditions=[{"lastTransitionTime":"yesterday"}]"#,
        r#"- conditions=[{"LastTransitionTime":"2024-01-02T03:04:05Z","other":1}]"#,
        r#"E current-metrics=[{"resource":{"currentAverageUtilization":1.0}}]"#,
        r#"- metrics=[{"type":"Resource","resource":{"name":"memory","targetAverageValue":"1Gi"}}]"#,
        r#"E metrics=[{"type":"Pods","pods":{"metricName":"a","targetAverageValue":"1 Gi"}}]"#,
        // What decodes is left to the `api/` rules.
        r#"- metrics=[{"type":"Pods","external":{"metricName":"a","targetValue":1}}]"#,
        r#"- behavior={"scaleUp":{"policies":[{"type":"Pods","value":1,"periodSeconds":60}]}}"#,
        r#"E behavior={"scaleUp":{"stabilizationWindowSeconds":"60"}}"#,
    ];
    expect("hpa", "HPA v1", domain, &rows);
    expect("hpa", "HPA v2", domain, &["W behavior={}", "E metrics={}", "- conditions=[]"]);
}

#[test]
fn cluster_api() {
    let rows = [
        "- v1beta1=v1beta1",
        "- provider=infrastructure-aws",
        "E v1beta1=v1beta1-v1beta2",
        "E v1beta1=v1beta2_v1beta1",
        "E v1beta1=v1beta1_v1",
        "W v1beta1=v1alpha4_v1beta1",
        "W v1beta1=",
        "E v1alpha4=v1alpha4",
        "- v1alpha4=v1alpha4 & v1beta1=v1beta1",
    ];
    expect_labels("cluster-api", "CRD", "cluster.x-k8s.io", &rows);
}

#[test]
fn knative() {
    let domain = "autoscaling.knative.dev";
    let rows = [
        "- min-scale=2 & maxScale=0 & target-burst-capacity=-1 & window=1m & target=1e2",
        "E min-scale=3 & maxScale=2",
        "E activation-scale=5 & max-scale=4",
        "W min-scale=1 & minScale=many",
        "E class=vpa.autoscaling.knative.dev",
        "W metric=cpu",
        "- metric=cpu & class=hpa.autoscaling.knative.dev",
        "E metricAggregationAlgorithm=mean & class=kpa.autoscaling.knative.dev",
        "W target=NaN",
        "E window=5s",
        "E window=6.5s",
        "- scale-to-zero-pod-retention-period=0.5s",
        "E panicThresholdPercentage=109",
        "W initial-scale=0",
        "W colour=red",
        "E serving.knative.dev/progress-deadline=1.5s",
    ];
    expect("knative", "Knative template", domain, &rows);
    expect("knative", "Knative", domain, &["E colour=red", "E serving.knative.dev/rolloutDuration=-1s"]);
}

#[test]
fn keys_at_the_top_of_a_knative_service_are_named_in_one_finding() {
    let annotations = "annotations: {autoscaling.knative.dev/minScale: '1', autoscaling.knative.dev/target: '5'}";
    let report = check_manifest(&object("Knative", "web", annotations), &[]);
    let [finding] = report.findings() else { panic!("{report:?}") };
    assert!(text(&finding["message"]).starts_with("autoscaling.knative.dev/minScale, autoscaling.knative.dev/target "));
    assert!(text(&finding["help"]).contains("spec.template.metadata.annotations"));
}

#[test]
fn helm() {
    let rows = [
        "- hook=Pre-Install, test & hook-weight=-05",
        "E hook=pre-install,",
        "W hook=crd-install",
        "E hook=crd-install,pre-update",
        "E hook-delete-policy=hook-success",
        "W hook-delete-policy=before-hook-creation,post-delete",
        "E resource-policy=Keep",
        "W hooks=test",
    ];
    expect("helm", "ConfigMap", "helm.sh", &rows);
}

#[test]
fn an_object_that_helm_drops_for_its_hook_is_reported() {
    let template =
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n    helm.sh/hook: pre-update\n";
    let chart = "apiVersion: v2\nname: shop\nversion: 1.0.0\n";
    let report = Project::new(&[("Chart.yaml", chart), ("templates/hook.yaml", template)]).check(&[]);
    assert_eq!(report.faults(), ["error contract/helm metadata.annotations[helm.sh/hook]"]);
}

#[test]
fn argo_cd() {
    let domain = "argocd.argoproj.io";
    let rows = [
        "- sync-options=Prune=confirm, ,Validate=true & sync-wave=-1",
        "E sync-options=Prune=False",
        "E sync-options=Replace",
        "W sync-options=CreateNamespace=true",
        "E hook=presync",
        "E hook=",
        "E hook-delete-policy=hook-succeeded",
        "E compare-options=ignoreExtraneous",
        "W compare-options=ServerSideDiff=true",
        "W syncwave=1",
        "W argocd.argoproj.com/hook=Sync",
    ];
    expect("argo-cd", "ConfigMap", domain, &rows);
    expect(
        "argo-cd",
        "Application",
        domain,
        &["- compare-options=ServerSideDiff=true", "E compare-options=serversidediff=true"],
    );
}

#[test]
fn flux() {
    let rows = ["- prune=Disabled & ssa=ifnotpresent", "E force=true", "E ssa=replace", "E substitute=Disabled"];
    expect("flux", "ConfigMap", "kustomize.toolkit.fluxcd.io", &rows);
    expect_labels("flux", "ConfigMap", "kustomize.toolkit.fluxcd.io", &rows);
}

#[test]
fn ingress_nginx_refuses_nothing_if_its_validation_is_off() {
    let redirect = "annotations: {nginx.ingress.kubernetes.io/permanent-redirect: 'https://example.com$request_uri'}";
    for (values, severity) in [
        ("controller: {enableAnnotationValidations: true}", "error"),
        ("# enableAnnotationValidations: false", "error"),
        ("controller:\n  enableAnnotationValidations: false", "warning"),
        ("args: [--enable-annotation-validation=false]", "warning"),
    ] {
        let project = Project::new(&[("a.yaml", &object("Ingress", "a", redirect)), ("nginx/values.yaml", values)]);
        assert!(matches!(project.check(&[]).findings(), [only] if only["severity"] == severity), "{values}");
    }
}

#[test]
fn ingress_nginx() {
    let domain = "nginx.ingress.kubernetes.io";
    let rows = [
        "- ssl-redirect= & proxy-body-size=8M & backend-protocol= https & rewrite-target=/$2 & auth-url=x",
        "E ssl-redirect=no",
        "E proxy-read-timeout=60s",
        "E proxy-body-size=1.5g",
        "- allowlist-source-range=10.0.0.0/8, ::1",
        "E allowlist-source-range=",
        "E denylist-source-range=10.0.0.0/33",
        "E proxy-buffering=On",
        "E rewrite-target=/a?b",
        "- cors-allow-origin=https://*.example.com:8443, null",
        "E cors-allow-origin=example.com",
        "E custom-http-errors=404,302",
        "E auth-tls-match-cn=alice",
        "E permanent-redirect=https://example.com$request_uri",
        "- temporal-redirect=https://example.com/a?b=c & auth-url=https://$host/auth & upstream-hash-by=$request_uri",
        "E auth-url=https://example.com/a%20b",
        "W auth-signin=https://example.com/#/login",
        "E load-balance=least_conn",
        "E server-snippet=return 403",
        "W configuration-snippet=proxy_read_timeout 60s;",
        "W proxy-body-sise=1m",
        "W nginx.ingress.kubernets.io/use-regex=true",
    ];
    expect("ingress-nginx", "Ingress", domain, &rows);
    expect("ingress-nginx", "Service", domain, &["W ssl-redirect=true"]);
}

#[test]
fn cert_manager() {
    let rows = [
        "- duration=90d",
        "E issuer=",
        "E issuer=a & duration=59m",
        "E cluster-issuer=a & issuer-kind=Issuer",
        "E issuer=a & renew-before=2160h",
        "E issuer=a & renew-before=1h & renew-before-percentage=30",
        "E issuer=a & renew-before-percentage=100",
        "- issuer=a & renew-before-percentage=99",
        "E issuer=a & usages=Server Auth",
        "E issuer=a & private-key-size=256",
        "- issuer=a & private-key-size=256 & private-key-algorithm=ECDSA",
        "E issuer=a & revision-history-limit=0",
        "W clusterissuer=a",
    ];
    expect("cert-manager", "Ingress", "cert-manager.io", &rows);
    expect(
        "cert-manager",
        "Webhook",
        "cert-manager.io",
        &["- inject-ca-from=a/b", "- inject-ca-from=none", "E inject-ca-from=b"],
    );
}

#[test]
fn meshes() {
    let rows = [
        "- includeInboundPorts=* & excludeOutboundPorts=1, 2 & includeOutboundPorts=80",
        "E excludeInboundPorts=*",
        "E excludeOutboundPorts=65536",
        "E excludeOutboundIPRanges=10.0.0.0/8, 11.0.0.0/8",
        "E includeOutboundIPRanges=10.0.0.1",
        "W sidecar.istio.io/inject=yes",
        "E sidecar.istio.io/interceptionMode=tproxy",
        "E proxy.istio.io/config=[a]",
    ];
    expect("istio", "Pod", "traffic.sidecar.istio.io", &rows);
    expect("istio", "nested template", "sidecar.istio.io", &["E proxyCPU=1 core", "- proxyCPU={{cpu}}"]);
    expect("linkerd", "Namespace", "linkerd.io", &["- inject=ingress", "E inject=Enabled"]);
    expect("linkerd", "Rollout", "linkerd.io", &["W inject=enabled"]);
    expect_labels("linkerd", "Namespace", "linkerd.io", &["W inject=enabled"]);
}

#[test]
fn a_key_that_also_stands_in_its_place_is_not_astray() {
    let metadata = "annotations: {linkerd.io/inject: enabled, argocd.argoproj.io/sync-wave: '1'}";
    let template = format!("template: {{metadata: {{labels: {{a: b}}, {metadata}}}, {POD_SPEC}}}");
    let spec = format!("spec: {{selector: {{matchLabels: {{a: b}}}}, {template}}}");
    let manifest = format!("apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web, {metadata}}}\n{spec}\n");
    assert_eq!(check_manifest(&manifest, &[]).faults(), [""; 0]);
}

#[test]
fn aws_load_balancer() {
    let rows = [
        "E listen-ports=[]",
        r#"E listen-ports=[{"http":80}]"#,
        r#"E listen-ports=[{"HTTP":0}]"#,
        "E scheme=public",
        "- actions.unused={",
        r#"- actions.go={"type":"forward","targetGroupARN":"arn"}"#,
        r#"E actions.go={"type":"fixed-response","fixedResponseConfig":{"statusCode":503}}"#,
        r#"E actions.go={"type":"redirect","redirectConfig":{}}"#,
        r#"E actions.go={"type":"forward"}"#,
        r#"E actions.go={"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"a"}]}}"#,
        r#"E actions.go={"type":"forward","forwardConfig":{"targetGroups":[{"targetGroupARN":"a"},{"targetGroupARN":"b"}]}}"#,
    ];
    expect("aws-load-balancer", "Ingress", "alb.ingress.kubernetes.io", &rows);
}

#[test]
fn smaller_contracts() {
    expect(
        "prometheus",
        "Service",
        "prometheus.io",
        &["- scrape=false & port=9090", "W port=metrics", "W scheme=HTTPS"],
    );
    expect(
        "external-dns",
        "Service",
        "external-dns.kubernetes.io",
        &["- ttl=60", "- ttl=1m", "E ttl=0", "E ttl=500ms"],
    );
    expect(
        "cluster-autoscaler",
        "Pod",
        "cluster-autoscaler.kubernetes.io",
        &["- safe-to-evict=false", "E safe-to-evict=no"],
    );
    let levels =
        ["- warn=baseline & warn-version=v1.0", "E audit=Baseline", "E enforce-version=v1.030", "W enfroce=baseline"];
    expect_labels("pod-security", "Namespace", "pod-security.kubernetes.io", &levels);
    let reloads =
        ["- auto=T", "E auto=yes", "E search=True", "E secret.reloader.stakater.com/reload=a, (tls", "W match=true"];
    expect("reloader", "Rollout", "reloader.stakater.com", &reloads);
    let networks = [
        r#"- networks=[{"name":"a","ips":["10.0.0.1/24"],"mac":"c2:b0:57:49:47:f1"}]"#,
        r#"E networks=[{"name":"a","default-route":["10.0.0.0/24"]}]"#,
        "E networks=a.b",
        "E networks=a@sixteen-letters-",
    ];
    expect("multus", "Pod", "k8s.v1.cni.cncf.io", &networks);
}

const OWN: &str = "contracts:
  - {key: example.com/tier, value: {enum: [gold, silver]}}
  - {key: example.com/*-port, value: {integer: {min: 1, max: 65535}}, severity: warning}
  - {key: example.com/ticket, value: {pattern: '[A-Z]+-[0-9]+'}}
  - {key: example.com/share, value: {number: {max: 1}}}
  - {key: example.com/every, value: {duration: {min: 1m}}}
  - {key: example.com/hooks, value: {list: url}}
  - {key: example.com/config, value: json}
  - {key: example.com/peers, value: selector}
  - {key: example.com/drain, value: boolean, place: podAnnotation, kinds: [Rollout, Pod]}
";

#[test]
fn users_declare_their_own() {
    let rows = [
        "- tier=gold & web-port=80 & ticket=AB-1 & share=.5 & every=1h & hooks=https://a, https://b/c & config=[] & peers=a",
        "E tier=bronze",
        "W admin-port=0",
        "E ticket=see AB-1",
        "E share=1.5",
        "E every=30s",
        "E hooks=https://a,b",
        "E config={",
        "E peers=a=*",
        "W teir=gold",
        "- team=gold & drain=maybe",
    ];
    expect_with(OWN, "custom", "ConfigMap", "annotations", "example.com", &rows);
    expect_with(OWN, "custom", "ConfigMap", "labels", "example.com", &["W tier=gold"]);
    expect_with(OWN, "custom", "Pod", "annotations", "example.com", &["E drain=maybe"]);
    expect_with(OWN, "custom", "Rollout", "annotations", "example.com", &["W drain=true"]);
}

#[test]
fn a_bad_pattern_in_the_settings_stops_the_run_at_its_line() {
    let settings = "contracts:\n  - key: a\n    value:\n      pattern: '[a'\n";
    let output = Project::new(&[("kubevet.yaml", settings), ("a.yaml", &object("ConfigMap", "a", ""))]).run(&[]);
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("not a regular expression") && output.stderr.contains('4'), "{output:?}");
}
