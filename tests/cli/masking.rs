//! Secrets that are known only by where they stand, and what must never be taken for one.

use crate::pruning::committed;
use crate::support::{Project, config_map, pod};

fn release(values: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web, namespace: shop}}
spec:
  interval: 1m
  chart: {{spec: {{chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: charts}}}}}}
  values:
    {}
",
        values.replace('\n', "\n    ")
    )
}

fn with_file(text: &str) -> String {
    config_map(&format!("  file: |\n    {}", text.replace('\n', "\n    ")))
}

/// All that kubevet prints about a change.
fn every_output(project: &Project) -> String {
    let reports = ["--markdown=/dev/stdout", "--json=/dev/stdout", "--rendered-diff=/dev/stdout"];
    let mut all = String::new();
    for arguments in [&[&["--changed-since=HEAD"], &reports[..]].concat()[..], &["diff", "HEAD"], &["list"]] {
        let output = project.kubevet().env("KUBEVET_LOG", "trace").args(arguments).output().unwrap();
        all += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    }
    all
}

#[test]
#[cfg(unix)]
fn no_output_shows_a_value_that_stands_where_secrets_do() {
    let objects = [
        release("auth: {password: SECRET}"),
        release("password: {value: SECRET}"),
        release("passwords: [SECRET]"),
        release("oidc: {clientSecret: SECRET}"),
        release("secrets: {db: SECRET-1a2b3c4d}"),
        release("env: [DB_PASSWORD=SECRET]"),
        release("env: [{name: API_TOKEN, value: SECRET}]"),
        release("args: ['--db-password=SECRET', '--token SECRET']"),
        release("extraObjects: [{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {db: SECRET}}]"),
        release(
            "extraObjects:\n  - |\n    kind: Secret\n    metadata: {name: {{ .Release.Name }}: x}\n    data:\n      db: SECRET",
        ),
        release("url: 'postgres://shop:SECRET@db:5432/shop'"),
        release("url: 'https://shop:a/SECRET@x@example.com/a'"),
        release("url: 'https://example.com/?user=a&token=SECRET'"),
        release("args: [--db-password, SECRET]"),
        release("rootPw: SECRET"),
        release("cookie: {key: SECRET1aB9xQ7z}"),
        release("dsn: 'shop:SECRET@tcp(db:3306)/shop'"),
        release("header: 'Authorization: Bearer SECRET0123456789abcdef'"),
        release("notify: https://hooks.slack.com/services/T0/B0/SECRET"),
        with_file("-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----"),
        with_file("<db>\n<password>SECRET</password>\n</db>"),
        with_file("db:\n  password:\n    value: SECRET"),
        with_file("{\"db\": {\"apiKey\": \"SECRET\"}}"),
        with_file("[db]\nuser = shop\npassword = two SECRET"),
        with_file("values: |\n  password: SECRET\nother: 1"),
        with_file("a: 1\n# password: SECRET"),
        with_file("export PGPASSWORD='SECRET'\npsql"),
        pod("      env: [{name: DB_PASS, value: SECRET}]"),
    ];
    // The values are too short to be found by their text.
    let named = |(number, object): (usize, &String)| {
        object.replace("name: settings", &format!("name: a{number}")).replacen(
            "name: web",
            &format!("name: a{number}"),
            1,
        )
    };
    let all = objects.iter().enumerate().map(named).collect::<Vec<_>>().join("---\n");
    let project = committed(&[("README.md", "")]);
    for secret in ["qzx", "qzy"] {
        project.write("all.yaml", all.replace("SECRET", secret));
        let output = every_output(&project);
        let leaks: Vec<_> = output.lines().filter(|line| line.contains("qz")).collect();
        assert!(leaks.is_empty(), "{leaks:#?}");
        assert_eq!(
            project.check(&["--changed-since=HEAD"]).json["change"]["diff"][0]["objects"].as_array().unwrap().len(),
            objects.len()
        );
        project.commit();
    }
}

#[test]
fn names_paths_and_booleans_are_never_masked() {
    let values = "existingSecret: db-login
existingSecretPasswordKey: admin-password
envFromSecret: grafana-oauth2
imagePullSecret: ghcr1
passwordSecretKey: pw
args: [--token-file, token1, --skip-token, --verbose]
passwordSecret: {name: db-login, key: password}
tls: {secretName: web-tls-7c9f}
automountServiceAccountToken: 'false'
privateKey: /etc/tls/tls.key
tokenFile: ./token.txt
bypass: always
password: ${DB_PASSWORD}
data: [{secretKey: DB_PASSWORD, remoteRef: {key: apps/db}}]
image: localhost:5000/web@sha256:ab
chart: oci://localhost:5000/web@sha256:ab";
    let project = committed(&[("README.md", "")]);
    project.write("release.yaml", release(values));
    project.write("file.yaml", with_file(values));
    project.write("script/file.yaml", with_file("TOKEN=$(cat /run/token)\nnode -e 'const password = await read();'"));
    let diff = project.run(&["diff", "HEAD"]).stdout;
    assert!(diff.contains("grafana-oauth2") && !diff.contains("***"), "{diff}");
}

#[test]
fn a_changed_password_within_a_file_shows_as_a_change_of_its_line() {
    let project = committed(&[("a.yaml", &with_file("user: shop\npassword: one\nport: 1"))]);
    project.write("a.yaml", with_file("user: shop\npassword: two\nport: 1"));
    let diff = project.run(&["diff", "HEAD"]).stdout;
    assert!(diff.contains("-   password: ***\n  +   password: ***\n") && !diff.contains("shop"), "{diff}");
}

#[test]
fn a_secret_with_a_typo_shows_no_data() {
    let secret = |rest: &str| format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n{rest}\n");
    let project = Project::new(&[
        ("a/no-space.yaml", &secret("stringData: {password:swordfish@x}")),
        ("b/pem.yaml", &secret("stringData:\n  key: |\n-----BEGIN KEY-----\nswordfishAB12\n-----END KEY-----")),
        ("c/in-metadata.yaml", &secret("  login: swordfish1")),
        ("d/kustomization.yaml", "secretGenerator: [{name: a, envs: [a.env]}]"),
        ("d/a.env", "KEY=first\nswordfish+/second\n"),
        ("e/number.yaml", &pod("      env:\n        - name: DB_PASSWORD\n          value: 4711081542")),
    ]);
    assert_eq!(project.check(&[]).targets().iter().filter(|target| target.ends_with("failed")).count(), 5);
    for arguments in [&["--all"][..], &["--format=json"], &["render", "a", "b", "c", "d"]] {
        let shown = project.run(arguments).stdout;
        assert!(!shown.contains("swordfish") && !shown.contains("4711081542"), "{shown}");
    }
}

const ENCRYPTED: &str = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]";

fn sops_secret(password: &str, choice: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  user: {ENCRYPTED}\n  password: {password}\n\
        sops:\n  mac: {ENCRYPTED}\n  {choice}\n"
    )
}

#[test]
fn a_value_in_clear_text_is_an_error_where_sops_would_have_encrypted_it() {
    for (password, choice, is_error) in [
        ("swordfish", "encrypted_regex: ^(data|stringData)$", true),
        ("swordfish", "unencrypted_regex: ^(apiVersion|kind|metadata)$", true),
        ("swordfish", "encrypted_regex: ^user$", false),
        ("swordfish", "unencrypted_suffix: word", false),
        ("''", "encrypted_regex: ^(data|stringData)$", false),
    ] {
        let faults = Project::new(&[("a.yaml", &sops_secret(password, choice))]).check(&[]).faults();
        assert_eq!(faults, ["error value/not-encrypted stringData[password]"][..is_error.into()], "{choice}");
    }
}

#[test]
fn a_file_that_the_change_decrypts_is_an_error() {
    let encrypted = sops_secret(ENCRYPTED, "encrypted_regex: ^stringData$");
    let decrypted = encrypted.split("sops:").next().unwrap();
    for (file, value, places) in [
        ("db.sops.yaml", "swordfish", &["db.sops.yaml:6"][..]),
        ("db.yaml", "swordfish", &["db.yaml:6"]),
        ("db.yaml", "<to be set>", &[]),
    ] {
        let project = committed(&[("db.sops.yaml", &encrypted)]);
        project.git(&["rm", "-q", "db.sops.yaml"]);
        project.write(file, decrypted.replace(ENCRYPTED, value));
        let report = project.check(&["--changed-since=HEAD"]);
        let found =
            report.faults().into_iter().zip(report.places()).filter(|(fault, _)| fault == "error update/decrypted");
        assert_eq!(Vec::from_iter(found.map(|(_, place)| place)), places, "{file} {value}");
        assert!(!report.json.to_string().contains("swordfish"));
    }
}
