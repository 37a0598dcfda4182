//! The Markdown review of a change, and findings from before it.

use crate::support::Project;

pub const WEB: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {helm.sh/chart: web-1.0.0}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {checksum/config: aa}
    spec:
      containers:
      - {name: web, image: 'example.com/web:1.0'}
";

const CLAIM: &str = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n\
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}\n";

fn shop() -> Project {
    let project = Project::new(&[
        ("base/web.yaml", WEB),
        ("base/claim.yaml", CLAIM),
        ("base/kustomization.yaml", "resources:\n- web.yaml\n- claim.yaml\n"),
        ("east/kustomization.yaml", "resources: [../base]\n"),
        ("west/kustomization.yaml", "resources: [../base]\n"),
    ]);
    project.commit();
    project
}

fn review(project: &Project) -> String {
    project.run(&["--changed-since=HEAD", "--format=markdown"]).stdout
}

#[test]
fn it_says_what_the_change_does_once_for_all_targets() {
    let project = shop();
    assert!(review(&project).starts_with("## kubevet passed: the change affects no target\n"));
    project.write("base/web.yaml", WEB.replace("web:1.0", "web:1.1").replace("1.0.0", "1.1.0").replace("aa", "bb"));
    project.write("base/kustomization.yaml", "resources:\n- web.yaml\n");
    project.git(&["rm", "-q", "base/claim.yaml"]);
    let review = review(&project);
    assert!(review.starts_with("## kubevet: 1 new warning; 1 deletion, of which 1 may hold data\n"), "{review}");
    assert!(!review.contains("checksum") && !review.contains("helm.sh/chart"), "{review}");
    for row in [
        "In east, west: 0 objects added, 2 changed, 2 removed; 2 flagged.",
        "| **PersistentVolumeClaim data** (if pruned) | its volume's data, unless the volume is retained |",
        "| **example.com/web**<br>Deployment web | 1.0 | 1.1 |",
        "| Deployment web |",
    ] {
        assert_eq!(review.matches(row).count(), 1, "{row}: {review}");
    }
}

#[test]
fn findings_from_before_are_counted_apart_and_need_not_fail() {
    let project = shop();
    let broken = WEB.replace("{name: web,", "{name: Web,");
    project.write("base/web.yaml", &broken);
    project.commit();
    project.write("base/web.yaml", format!("# moved down\n{}", broken.replace("web:1.0", "web:1.1")));
    assert!(review(&project).starts_with("## kubevet failed: no new finding; 1 finding from before\n"));
    let report = project.check(&["--changed-since=HEAD", "--only-new"]);
    assert_eq!((report.status, report.json["summary"]["old"].as_u64()), (0, Some(1)));

    project.write("base/web.yaml", broken.replace("Web", "WEB"));
    let report = project.check(&["--changed-since=HEAD", "--only-new"]);
    assert_eq!((report.status, report.findings()[0]["new"].as_bool()), (1, Some(true)));
    assert_eq!(project.check(&["--only-new"]).status, 1);
}

#[test]
fn it_fits_a_comment_and_hides_secrets() {
    let project = shop();
    let object = |number| {
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: A{number}}}\ndata: {{a: {}{number}}}\n",
            "y".repeat(200)
        )
    };
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {image: hunter2-first}\n";
    project.write("many.yaml", secret.to_owned() + &String::from_iter((0..1000).map(object)));
    project.commit();
    project.write(
        "many.yaml",
        project.read("many.yaml").replace("first", "second").replace("yy", "zz").replace("a: z", "a/: z"),
    );
    let review = review(&project);
    assert!((50_000..65_000).contains(&review.len()) && review.ends_with("</details>\n"), "{}", review.len());
    assert!(review.contains("did not fit") && !review.contains("hunter2"));
}

#[test]
fn deleted_settings_and_an_edited_baseline_reach_every_target() {
    let project = shop();
    project.write("kubevet.yaml", "baseline: known.json\n");
    project.write("known.json", r#"{"version": 1, "findings": []}"#);
    project.commit();
    project.write("known.json", r#"{"findings": [], "version": 1}"#);
    assert_eq!(project.check(&["--changed-since=HEAD"]).targets().len(), 2);
    project.git(&["rm", "-qf", "kubevet.yaml", "known.json"]);
    assert_eq!(project.check(&["--changed-since=HEAD"]).targets().len(), 2);
}

#[test]
fn the_earlier_commit_is_rendered_only_where_the_change_reaches() {
    let deployer = |name: &str, path: &str| {
        format!(
            "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
            spec: {{interval: 1m, prune: true, sourceRef: {{kind: GitRepository, name: flux-system}}, path: {path}}}\n"
        )
    };
    let project = Project::new(&[
        ("cluster/kustomization.yaml", "resources: [all.yaml]\n"),
        ("cluster/all.yaml", &(deployer("apps", "apps") + &deployer("web", "web"))),
        ("apps/all.yaml", &deployer("store", "store")),
        ("store/claim.yaml", CLAIM),
        ("web/web.yaml", WEB),
    ]);
    project.commit();
    project.check(&[]);
    project.write("web/web.yaml", WEB.replace("web:1.0", "web:1.1"));
    let builds = || {
        let output = project.kubevet().env("KUBEVET_LOG", "debug").arg("--changed-since=HEAD").output().unwrap();
        String::from_utf8(output.stderr).unwrap().matches("kustomize build").count()
    };
    assert_eq!([builds(), builds()], [1, 0]);

    // What only the earlier commit has rendered serves a later run too.
    project.write("web/web.yaml", WEB.replace("web:1.0", "web:1.2"));
    project.commit();
    project.write("web/web.yaml", WEB.replace("web:1.0", "web:1.3"));
    assert_eq!([builds(), builds()], [2, 0]);
    project.git(&["checkout", "-q", "."]);
    project.write("store/claim.yaml", format!("{CLAIM}# edited\n"));
    let output = project.kubevet().env("KUBEVET_LOG", "debug").arg("render").output().unwrap();
    assert_eq!(String::from_utf8(output.stderr).unwrap().matches("kustomize build").count(), 1);
}

#[test]
#[cfg(unix)]
fn the_earlier_commit_has_what_was_deleted_and_lacks_what_was_added() {
    let named = |name: &str| format!("{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}}}}}");
    let link = |project: &Project, path: &str, target: &str| {
        std::fs::remove_file(project.root().join(path)).ok();
        std::os::unix::fs::symlink(target, project.root().join(path)).unwrap();
    };
    let project = Project::new(&[
        (".gitignore", "ignored.yaml\n"),
        ("parts/one/kustomization.yaml", "resources: [../shared]\nnamePrefix: one-"),
        ("parts/two/kustomization.yaml", "resources: [../shared]\nnamePrefix: two-"),
        ("parts/shared/kustomization.yaml", "resources: [a.yaml]"),
        ("parts/shared/a.yaml", &named("shared")),
        ("prod/kustomization.yaml", "resources: [current, ../steady]"),
        ("parts/steady/kustomization.yaml", "resources: [a.yaml]"),
        ("parts/steady/a.yaml", &named("steady")),
        ("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("web/templates/ignored.yaml", &named("ignored")),
        ("web/templates/old/a.yaml", &named("old")),
        ("web/templates/turns.yaml", &named("file")),
    ]);
    link(&project, "prod/current", "../parts/one");
    link(&project, "steady", "parts/steady");
    project.commit();
    link(&project, "prod/current", "../parts/two");
    project.git(&["rm", "-qr", "web/templates/old", "web/templates/turns.yaml"]);
    project.write("web/templates/turns.yaml/a.yaml", named("folder"));
    project.write("web/templates/new/deep/a.yaml", named("new"));
    let status = || project.run(&["render", "--no-cache", "prod", "web"]).stdout;
    let today = status();

    let diff = project.run(&["diff", "HEAD", "--no-cache", "prod", "web"]).stdout;
    let told = |verb: &str, name: &str| diff.lines().any(|line| line.contains(verb) && line.contains(name));
    for name in ["one-shared", "ServiceAccount old", "ServiceAccount file"] {
        assert!(told("removed", name), "{name}: {diff}");
    }
    for name in ["two-shared", "ServiceAccount new", "ServiceAccount folder"] {
        assert!(told("added", name), "{name}: {diff}");
    }
    assert!(diff.contains("3 objects added, 0 changed, 3 removed"), "{diff}");
    assert_eq!(status(), today);
}

#[test]
fn a_failure_of_the_earlier_commit_does_not_reach_later_runs() {
    let project = Project::new(&[("web/kustomization.yaml", "resources: [web.yaml]\n"), ("web/web.yaml", "a: [\n")]);
    project.commit();
    project.write("web/web.yaml", WEB);
    assert_eq!(project.check(&["--changed-since=HEAD"]).status, 0);
    project.git(&["checkout", "-q", "."]);
    let failed = project.check(&[]);
    assert_eq!(failed.status, 1);
    assert_eq!(failed.findings(), project.check(&["--no-cache"]).findings());
}
