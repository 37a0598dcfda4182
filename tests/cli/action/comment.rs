//! The comment on a pull request, against a stand-in for GitHub's API for issue comments. It needs jq.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::runner::Runner;
use super::{SERVICE, shop};
use crate::servers::{Request, Server, reply};
use crate::support::{Project, text};

type Comments = Arc<Mutex<Vec<Value>>>;

/// The token `write` may post, and any other may only read. Neither belongs to a user.
fn github(comments: &Comments) -> Server {
    let comments = comments.clone();
    Server::answering(move |request: &Request| {
        let mut all = comments.lock().unwrap();
        let sent = || serde_json::from_slice::<Value>(&request.body).unwrap()["body"].clone();
        let path = request.path.strip_prefix("/repos/shop/fleet/issues/").unwrap_or_default();
        match (&*request.method, path.split_once("&page=")) {
            ("GET", Some(("7/comments?per_page=100", page))) => {
                let on_page = all.iter().skip((page.parse::<usize>().unwrap() - 1) * 100).take(100);
                reply(200, "", Value::from_iter(on_page.cloned()).to_string())
            }
            _ if path.is_empty() || request.header("Authorization") != "Bearer write" => reply(403, "", "{}"),
            ("POST", _) if path == "7/comments" => {
                let comment = json!({"id": all.len(), "body": sent(), "user": {"type": "Bot"}});
                all.push(comment);
                reply(201, "", "{}")
            }
            ("PATCH", _) => {
                all[path.strip_prefix("comments/").unwrap().parse::<usize>().unwrap()]["body"] = sent();
                reply(200, "", "{}")
            }
            _ => reply(404, "", "{}"),
        }
    })
}

fn runner<'a>(project: &'a Project, github: &Server) -> Runner<'a> {
    let context = [
        ("inputs.comment", "true"),
        ("inputs.changed-only", "true"),
        ("inputs.token", "write"),
        ("github.api_url", &github.url),
        ("github.repository", "shop/fleet"),
        ("github.job", "check"),
        ("github.event.pull_request.number", "7"),
        ("github.event.pull_request.base.sha", "main"),
        ("github.event.pull_request.head.repo.full_name", "shop/fleet"),
    ];
    context.into_iter().fold(Runner::new(project), |runner, (name, value)| runner.given(name, value))
}

#[test]
#[ignore = "needs jq"]
fn one_comment_is_kept_up_to_date() {
    let (project, comments) = (shop(), Comments::default());
    let github = github(&comments);
    runner(&project, &github).play();
    let own = comments.lock().unwrap()[0]["body"].clone();
    let forged = |id| json!({"id": id, "body": own, "user": {"type": "User"}});
    *comments.lock().unwrap() = (0..120).map(forged).collect();
    for (port, status, verdict) in [("80000", 1, "## kubevet failed: 1 new error"), ("8000", 0, "## kubevet passed")] {
        project.write("web/base/service.yaml", SERVICE.replace("80", port));
        let job = runner(&project, &github).play();
        let all = comments.lock().unwrap();
        assert_eq!((job.status, all.len()), (status, 121), "{}", job.log);
        assert!(text(&all[120]["body"]).contains(verdict) && job.summary.contains(verdict), "{}", all[120]);
    }
}

#[test]
#[ignore = "needs jq"]
fn each_leg_of_a_matrix_has_its_own_comment() {
    let (project, comments) = (shop(), Comments::default());
    let github = github(&comments);
    for leg in ["0", "1", "0"] {
        runner(&project, &github).given("strategy.job-index", leg).play();
    }
    assert_eq!(comments.lock().unwrap().len(), 2);
}

#[test]
#[ignore = "needs jq"]
fn without_the_right_to_post_the_summary_has_the_report() {
    let (project, comments) = (shop(), Comments::default());
    let github = github(&comments);
    for (name, value, cause) in [
        ("github.event.pull_request.head.repo.full_name", "stranger/fleet", "comes from a fork"),
        ("inputs.token", "read", "pull-requests: write"),
    ] {
        let job = runner(&project, &github).given(name, value).play();
        assert!(job.status == 0 && job.log.contains(cause) && job.summary.contains("## kubevet passed"), "{}", job.log);
    }
    assert!(comments.lock().unwrap().is_empty());
}

#[test]
#[ignore = "needs jq"]
fn an_edit_is_suggested_once_and_only_on_a_line_of_the_diff() {
    let service = |name: &str| {
        format!(
            "apiVersion: v1\nkind: Service\nmetadata: {{name: {name}}}\nspec:\n  ports: [{{port: '80'}}] # é\n  tpye: NodePort\n"
        )
    };
    let project = Project::new(&[("web/a.yaml", &service("a")), ("web/merged.yaml", &service("b"))]);
    let posted = Comments::default();
    let reviews = posted.clone();
    let github = Server::answering(move |request: &Request| {
        let path = request.path.strip_prefix("/repos/shop/fleet/").unwrap_or_default();
        let body = match (&*request.method, path.split('?').next().unwrap()) {
            (_, "issues/7/comments") => json!([]),
            ("GET", "pulls/7/files") => json!([
                {"filename": "web/a.yaml", "patch": "@@ -4,2 +4,2 @@\n spec:\n-  ports: []\n+  ports: [{port: '80'}] # é"},
                {"filename": "web/merged.yaml", "patch": "@@ -5 +5 @@\n-a\n+  selector: {app: other}"},
                {"filename": "logo.png"},
            ]),
            ("GET", "pulls/7/comments") => json!(*reviews.lock().unwrap()),
            ("POST", "pulls/7/reviews") => {
                let review: Value = serde_json::from_slice(&request.body).unwrap();
                assert_eq!((text(&review["event"]), text(&review["commit_id"])), ("COMMENT", "abc"));
                reviews.lock().unwrap().extend(review["comments"].as_array().unwrap().clone());
                json!({})
            }
            _ => return reply(403, "", "{}"),
        };
        reply(200, "", body.to_string())
    });
    let body =
        "<!-- kubevet fix -->\n`schema/type`: Remove the quotes.\n\n```suggestion\n  ports: [{port: 80}] # é\n```";
    for _ in 0..2 {
        let runner =
            runner(&project, &github).given("inputs.changed-only", "false").given("inputs.working-directory", "web");
        let job = runner.given("github.event.pull_request.head.sha", "abc").play();
        assert!(!job.log.contains("could not be posted"), "{}", job.log);
        assert_eq!(*posted.lock().unwrap(), [json!({"path": "web/a.yaml", "line": 5, "side": "RIGHT", "body": body})]);
    }
}
