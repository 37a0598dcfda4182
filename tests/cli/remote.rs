//! Remote charts, against a chart repository and a registry on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use assert_cmd::Command;

use crate::argo::application;
use crate::flux::{assert_unchecked, release, write_chart};
use crate::support::Project;

/// Serves what was put, which is all that a chart repository or a registry needs to do.
#[derive(Default)]
struct Store {
    files: HashMap<String, Vec<u8>>,
    manifest_digest: String,
    requests: usize,
}

fn answer(mut stream: &TcpStream, store: &Mutex<Store>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut sent = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut sent).ok()?;
    let mut words = head.first()?.split(' ');
    let (method, path) = (words.next()?, words.next()?.replace("%3A", ":").replace("uploads/1?digest=", ""));
    let key = path.split_once("/manifests/").map_or(path.clone(), |_| "manifest".into());

    let mut store = store.lock().unwrap();
    store.requests += 1;
    let (status, body) = match (method, store.files.get(&key)) {
        ("POST", _) => ("202 Accepted", Vec::new()),
        ("PUT", _) => {
            store.files.insert(key.clone(), sent);
            ("201 Created", Vec::new())
        }
        (_, Some(body)) => ("200 OK", body.clone()),
        (_, None) => ("404 Not Found", Vec::new()),
    };
    let mut headers = format!("Content-Length: {}\r\nConnection: close\r\nLocation: {path}1\r\n", body.len());
    if key == "manifest" {
        headers += "Content-Type: application/vnd.oci.image.manifest.v1+json\r\n";
    }
    if key == "manifest" && !store.manifest_digest.is_empty() {
        headers += &format!("Docker-Content-Digest: {}\r\n", store.manifest_digest);
    }
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n").ok()?;
    stream.write_all(if method == "HEAD" { &[] } else { &body }).ok()
}

/// Publishes the chart `web` 1.0.0, with a CRD, at `http://ADDRESS` and `oci://ADDRESS/charts`.
fn publish() -> (String, Arc<Mutex<Store>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, store) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Store>>::default());
    let served = store.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let store = served.clone();
            std::thread::spawn(move || answer(&stream, &store));
        }
    });

    let definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: tills.example.com}\n\
        spec:\n  group: example.com\n  scope: Namespaced\n  names: {kind: Till, plural: tills}\n  versions:\n    \
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}\n";
    let publisher = Project::new(&[("web/crds/till.yaml", definition)]);
    write_chart(&publisher, "web");
    let helm = |arguments: &[&str]| {
        let output = Command::new("helm").current_dir(publisher.root()).args(arguments).assert().success();
        String::from_utf8([&output.get_output().stdout[..], &output.get_output().stderr].concat()).unwrap()
    };
    helm(&["package", "web"]);
    helm(&["repo", "index", "."]);
    let pushed = helm(&["push", "--plain-http", "web-1.0.0.tgz", &format!("oci://{address}/charts")]);
    let mut filled = store.lock().unwrap();
    filled.manifest_digest = pushed.lines().find_map(|line| line.strip_prefix("Digest: ")).unwrap().into();
    for name in ["index.yaml", "web-1.0.0.tgz"] {
        filled.files.insert(format!("/{name}"), std::fs::read(publisher.root().join(name)).unwrap());
    }
    drop(filled);
    (address, store)
}

fn flux_source(kind: &str, spec: &str) -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: charts, namespace: flux-system}}\nspec: {{{spec}}}\n"
    )
}

fn from_repository(url: &str, chart: &str, version: &str) -> String {
    let chart = format!("chart: '{chart}', version: '{version}', sourceRef: {{kind: HelmRepository, name: charts}}");
    release(&format!("  chart: {{spec: {{{chart}}}}}\n  values: {{replicas: many}}"))
        + &flux_source("HelmRepository", &format!("url: '{url}'"))
}

#[test]
fn charts_are_pulled_when_asked_and_then_work_offline() {
    let (address, store) = publish();
    let requests = || store.lock().unwrap().requests;
    let digest = store.lock().unwrap().manifest_digest.clone();
    let by_reference = |reference: &str| {
        release("  chartRef: {kind: OCIRepository, name: charts}\n  values: {replicas: many}")
            + &flux_source("OCIRepository", &format!("url: 'oci://{address}/charts/web', ref: {{{reference}}}"))
    };
    let argo =
        format!("repoURL: '{address}/charts', chart: web, targetRevision: 1.0.0, helm: {{values: 'replicas: many'}}");
    for manifest in [
        from_repository(&format!("http://{address}"), "web", "1.x"),
        by_reference("tag: 1.0.0"),
        by_reference(&format!("digest: '{digest}'")),
        application("web", &format!("  source: {{{argo}}}")),
    ] {
        let till = "apiVersion: example.com/v1\nkind: Till\nmetadata: {name: front}\nsize: big\n";
        let project = Project::new(&[("clusters/prod/web.yaml", &manifest), ("tills/front.yaml", till)]);
        let before = requests();
        assert_unchecked(&project.check(&[]), "--allow-network");
        assert_eq!(requests(), before);

        let online = project.check(&["--allow-network"]);
        assert_eq!(online.faults(), ["error schema/type spec.replicas", "error schema/type size"], "{}", online.json);
        let before = requests();
        assert_eq!(project.check(&["--no-cache"]).places(), online.places());
        assert_eq!(requests(), before);
    }
}

#[test]
fn a_chart_that_cannot_be_pulled_is_reported() {
    let url = format!("http://{}", publish().0);
    let check = |manifest: String| Project::new(&[("web.yaml", &manifest)]).check(&["--allow-network"]);
    assert_eq!(check(from_repository(&url, "web", "9.9.9")).faults(), ["error render/source spec.chart.spec.chart"]);
    assert_unchecked(&check(from_repository(&format!("{url}/none"), "web", "1.0.0")), "could not be pulled");
    assert_unchecked(&check(from_repository(&url, "--help", "1.0.0")), "not named by");
}

#[test]
fn a_mapping_stands_in_for_a_remote_chart() {
    let manifests = from_repository("https://charts.example.com", "web", "1.0.0");
    let (release, applied_by_hand) = manifests.split_once("---\n").unwrap();
    let project = Project::new(&[
        ("clusters/prod/web.yaml", release),
        ("bootstrap/charts.yaml", applied_by_hand),
        ("kubevet.yaml", "sources:\n  - {url: https://charts.example.com, path: charts}\n"),
    ]);
    write_chart(&project, "charts/web");
    assert_eq!(project.check(&[]).places(), ["clusters/prod/web.yaml:6"]);
}
