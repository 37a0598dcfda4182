//! What `helm lint` refuses in a `Chart.yaml` that `helm template` takes.

use super::metadata::Metadata;
use crate::common::model::{Fault, LineOf, Place, Problem, Rule, Severity, Subject};
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::suggest::nearest;
use crate::text::syntax::url::Url;
use crate::text::yaml::Node;

pub static CHART_YAML: Rule = Rule {
    id: "render/chart-yaml",
    severity: Severity::Warning,
    summary: "`Chart.yaml` has something that `helm lint` objects to.",
    explanation: "helm installs the chart all the same, but it ignores a key that it does not know, so a misspelt \
        `dependencies` loses them all. A version that is written as a number loses its last zeros. Registries and \
        chart repositories may refuse the rest. Downloaded charts are not reported.",
    failing: "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\nappVersion: 1.10\n",
    passing: "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\nappVersion: \"1.10\"\n",
};

/// `engine` and `tillerVersion` were Helm 2's, and do no harm.
const CHART_KEYS: &str = "annotations apiVersion appVersion condition dependencies deprecated description engine home \
    icon keywords kubeVersion maintainers name sources tags tillerVersion type version";
const DEPENDENCY_KEYS: &str = "alias condition enabled import-values name repository tags version";
const MAINTAINER_KEYS: &str = "email name url";

pub fn problem_at(node: Node<'_>, fault: Fault) -> Problem {
    fault.about(Subject::Place(Place::new(node.document().source(), node.span()).of(LineOf::FileList)))
}

#[derive(Default)]
struct Lint(Vec<Problem>);

pub fn problems(metadata: &Metadata) -> Vec<Problem> {
    let mut lint = Lint::default();
    if let Some(document) = metadata.document.as_ref().filter(|document| document.root().is_map()) {
        for key in document.repeated_keys() {
            lint.report(key, format!("the key {} is written twice", quoted(key.spelling())), "keep one");
        }
        lint.chart(document.root());
    }
    lint.0
}

impl Lint {
    fn report(&mut self, node: Node<'_>, message: String, help: impl Into<Help>) {
        self.0.push(problem_at(node, Fault::new(&CHART_YAML, message).help(help)));
    }

    fn chart(&mut self, root: Node<'_>) {
        self.keys(root, CHART_KEYS);
        self.api_version(root);
        for (key, value) in root.entries().filter(|(key, _)| matches!(*key, "version" | "appVersion")) {
            if value.as_str().is_none() {
                self.report(value.key().unwrap_or(value), format!("{key} must be a string"), "put it in quotes");
            }
        }
        for url in root
            .items_at("sources")
            .chain(root.get("icon").filter(|icon| !icon.spelling().is_empty() && !icon.is_null()))
        {
            if Url::parse_request(url.spelling()).is_none_or(|url| url.scheme.is_empty()) {
                self.report(url, format!("{} is not a URL", quoted(url.spelling())), "write it in full, with https://");
            }
        }
        root.items_at("dependencies").for_each(|dependency| self.keys(dependency, DEPENDENCY_KEYS));
        root.items_at("maintainers").for_each(|maintainer| self.maintainer(maintainer));
    }

    /// helm matches a key in any case.
    fn keys(&mut self, map: Node<'_>, known: &str) {
        for (key, value) in map.entries().filter(|(key, _)| !known.split(' ').any(|it| it.eq_ignore_ascii_case(key))) {
            let help = nearest(key, known.split(' ')).map(Suggestion::rename_key);
            let message = format!("helm does not know the key {}, and ignores it", quoted(key));
            self.report(
                value.key().unwrap_or(value),
                message,
                Help::either(help, "remove it, or make it an annotation"),
            );
        }
    }

    fn api_version(&mut self, root: Node<'_>) {
        let help = "write `apiVersion: v2`";
        match root.get("apiVersion") {
            None => self.report(root, "apiVersion is missing".into(), help),
            Some(version) if version.spelling() == "v1" => {
                let is_newer =
                    |(key, value): &(&str, Node<'_>)| *key == "type" || (*key == "dependencies" && value.len() > 0);
                for (key, value) in root.entries().filter(is_newer) {
                    self.report(
                        value.key().unwrap_or(value),
                        format!("a chart of apiVersion v1 has no `{key}` here"),
                        help,
                    );
                }
            }
            Some(version) if version.spelling() != "v2" => {
                self.report(version, "apiVersion must be v1 or v2".into(), help)
            }
            Some(_) => {}
        }
    }

    fn maintainer(&mut self, maintainer: Node<'_>) {
        self.keys(maintainer, MAINTAINER_KEYS);
        let given = |key| maintainer.get(key).filter(|value| !value.is_null() && !value.spelling().is_empty());
        if given("name").is_none() {
            self.report(maintainer, "the maintainer has no name".into(), "add `name`");
        }
        let is_host = |text: &str| text.contains('.') && !text.contains([' ', '@', '<', '>', ',']);
        if let Some(email) = given("email")
            && email
                .spelling()
                .split_once('@')
                .is_none_or(|(user, host)| user.is_empty() || user.contains(' ') || !is_host(host))
        {
            self.report(
                email,
                format!("{} is not an email address", quoted(email.spelling())),
                "write it as name@example.com",
            );
        }
        if let Some(url) = given("url")
            && let address = url.spelling().split_once("://").map_or(url.spelling(), |(_, address)| address)
            && (url.spelling().contains(' ') || !address.contains(['.', ':']))
        {
            self.report(url, format!("{} is not a URL", quoted(url.spelling())), "write it in full, with https://");
        }
    }
}
