//! Tells manifests from other YAML and JSON without parsing them, so that broken ones are found too.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::de::IgnoredAny;

use crate::common::model::{Doubt, Unknown, group_of};
use crate::kubernetes::schema::builtin;
use crate::text::source::Source;
use crate::text::syntax::suggest::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Other,
    /// It has some of an object's keys, as the settings of Skaffold or kind do.
    Settings,
    /// It has all of them, but a tool reads it and no cluster serves it.
    ToolFile,
    /// A partial patch, or an object with more than one slip in its head.
    Doubtful,
    Manifest,
}

const HEAD: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// The API groups of tools' own files, besides Kubernetes' `*.config.k8s.io` and Grafana's `*.grafana.app`.
const TOOL_GROUPS: [&str; 23] = [
    "audit.k8s.io",
    "backstage.io",
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "clusterctl.cluster.x-k8s.io",
    "config.kubernetes.io",
    "ctlptl.dev",
    "deploy.cloud.google.com",
    "eksctl.io",
    "install.istio.io",
    "k0sctl.k0sproject.io",
    "k3d.io",
    "kind.x-k8s.io",
    "kops.k8s.io",
    "kpt.dev",
    "krew.googlecontainertools.github.com",
    "kubeadm.k8s.io",
    "kuttl.dev",
    "meta.pkg.crossplane.io",
    "scaffolder.backstage.io",
    "score.dev",
    "scorecard.operatorframework.io",
    "tanka.dev",
];

pub struct Sniff {
    pub look: Look,
    pub mentions_gitops: bool,
    pub doubt: Option<Doubt>,
}

pub fn sniff(file: io::Result<Arc<Source>>) -> Sniff {
    // As a target, what cannot be read is reported with the cause.
    Sniff { look: file.as_ref().map_or(Look::Manifest, |source| look(source.text())), ..of_input(file) }
}

/// For a file of a chart or a kustomization, which is no target whatever it looks like.
pub fn of_input(file: io::Result<Arc<Source>>) -> Sniff {
    let mentions =
        |source: &Source, group: &str| memchr::memmem::find(source.text().as_bytes(), group.as_bytes()).is_some();
    let Ok(source) = file else { return Sniff { look: Look::Other, mentions_gitops: false, doubt: None } };
    let mentions_gitops = mentions(&source, "fluxcd.") || mentions(&source, "argoproj.io/");
    let doubt = if source.text().len() < MAX_METADATA_BYTES && is_clusterctl_metadata(source.text()) {
        Some(Doubt::new(Unknown::Templating, "clusterctl fills in the variables of a Cluster API provider"))
    } else if mentions(&source, "nnotationValidation") || mentions(&source, "nnotation-validation") {
        let cause = "the repository switches off ingress-nginx's validation of annotations";
        NGINX_VALIDATION_OFF.is_match(source.text()).then(|| Doubt::new(Unknown::NginxValidation, cause))
    } else if mentions(&source, "runtime-config") && SWITCHES_ON_APIS.is_match(source.text()) {
        Some(Doubt::new(Unknown::OptionalApis, "the repository sets the API server's `--runtime-config`"))
    } else if mentions(&source, "argocd-vault-plugin") {
        Some(Doubt::new(Unknown::VaultPaths, "the repository uses argocd-vault-plugin"))
    } else if mentions(&source, "service-node-port-range") {
        node_ports(source.text())
    } else {
        None
    };
    Sniff { look: Look::Other, mentions_gitops, doubt }
}

const MAX_METADATA_BYTES: usize = 8 << 10;

/// The controller's flag, or its chart's value.
static NGINX_VALIDATION_OFF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?im-u)^[\t -"$-~]*enable-?annotation-?validations?["']? *[:=] *["']?false"#).expect("it is valid")
});

/// The API server's flag, as kubeadm, k3s or Talos take it.
static SWITCHES_ON_APIS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)^[\t -"$-~]*runtime-config["']? *[:=][ -~]*/(?:v[0-9]|all|alpha|beta)[a-z0-9]*=true"#)
        .expect("it is valid")
});

/// The API server's flag as a key, as an argument, or as kubeadm's `name` and `value`.
fn node_ports(text: &str) -> Option<Doubt> {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m-u)^[\t -"$-~]*service-node-port-range["']?\s*(?:[:=]|value:) *["']?([0-9]+)-([0-9]+)"#)
            .expect("it is valid")
    });
    let (_, [first, last]) = RANGE.captures(text)?.extract();
    let cause = "the repository sets the API server's `--service-node-port-range`";
    Some(Doubt::new(Unknown::NodePorts(first.parse().ok()?, last.parse().ok()?), cause))
}

fn is_clusterctl_metadata(text: &str) -> bool {
    text.contains("kind: Metadata") && text.contains("clusterctl.cluster.x-k8s.io")
}

pub fn look(text: &str) -> Look {
    let mut best = Look::Other;
    let mut keys = Keys::default();
    let mut root_indent = None;
    // Nothing may be indented below `kind: Pod`, so what is was meant to stand beside it.
    let mut is_below_type = false;
    let mut offset = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let start = offset;
        offset += line.len();
        let content = line.trim_start_matches([' ', '\t', '\u{feff}']);
        let indent = line.len() - content.len();
        if line.starts_with("---") {
            best = best.max(keys.look());
            (keys, root_indent, is_below_type) = (Keys::default(), None, false);
        } else if content.starts_with('{')
            && !content.starts_with("{{")
            && !content.starts_with("{%")
            && root_indent.is_none()
        {
            root_indent = Some(indent);
            best = best.max(flow_look(&text[start..]));
        } else if !content.starts_with(['#', '{', '\n', '\r']) {
            let is_root = indent <= *root_indent.get_or_insert(indent);
            if is_root {
                root_indent = Some(indent);
            }
            if (is_root || is_below_type)
                && let Some((key, value)) = content.split_once(':')
            {
                let (key, value) = (key.trim_end().trim_matches(['"', '\'']), first_word(value));
                keys.add(key, value);
                if is_root {
                    is_below_type = HEAD[..2].contains(&key) && value.starts_with(char::is_alphabetic);
                }
            }
        }
        if best == Look::Manifest {
            break;
        }
    }
    best.max(keys.look())
}

fn first_word(value: &str) -> &str {
    value.split_whitespace().next().unwrap_or_default().trim_matches(['"', '\''])
}

/// A document that starts with a brace: JSON, or YAML in flow style.
fn flow_look(text: &str) -> Look {
    let written: Vec<String> =
        match serde_json::Deserializer::from_str(text).into_iter::<BTreeMap<String, IgnoredAny>>().next() {
            Some(Ok(object)) => object.into_keys().collect(),
            _ => {
                let document = text.split("\n---").next().unwrap_or_default();
                HEAD.into_iter().filter(|key| document.contains(key)).map(String::from).collect()
            }
        };
    let mut keys = Keys::default();
    written.iter().for_each(|key| keys.add(key, ""));
    let api_version = || text.split_once("\"apiVersion\"").and_then(|(_, rest)| rest.split('"').nth(1));
    match keys.look() {
        Look::Manifest if api_version().is_some_and(|it| is_tool_group(group_of(it))) => Look::ToolFile,
        look => look,
    }
}

/// The top-level keys of one document.
#[derive(Default)]
struct Keys<'a> {
    api_version: Option<&'a str>,
    kind: Option<&'a str>,
    metadata: bool,
    body: bool,
    /// Keys that may be slips for those of the head, with their values.
    others: Vec<(&'a str, &'a str)>,
}

impl<'a> Keys<'a> {
    fn add(&mut self, key: &'a str, value: &'a str) {
        match key {
            "apiVersion" => self.api_version = self.api_version.or(Some(value)),
            "kind" => self.kind = self.kind.or(Some(value)),
            "metadata" | "items" => self.metadata = true,
            "spec" | "data" | "stringData" | "roleRef" => self.body = true,
            _ => self.others.push((key, value)),
        }
    }

    fn look(&self) -> Look {
        let written = [self.api_version.is_some(), self.kind.is_some(), self.metadata];
        if written.iter().filter(|&&has| has).count() < 2 {
            return if self.body && (written[0] || written[1]) { Look::Doubtful } else { Look::Other };
        }
        let slip_for = |meant| self.others.iter().find(|(key, _)| nearest(key, [meant]).is_some()).map(|it| it.1);
        let api_version = self.api_version.or_else(|| slip_for("apiVersion"));
        let kind = self.kind.or_else(|| slip_for("kind"));
        let has_head = api_version.is_some() && kind.is_some() && (self.metadata || slip_for("metadata").is_some());
        // The kinds of pipelines, as in Drone and Codefresh, start with a small letter.
        if api_version.is_none() && kind.is_some_and(|kind| kind.starts_with(char::is_lowercase)) {
            return Look::Settings;
        }
        let group = group_of(api_version.unwrap_or_default());
        if is_tool_group(group) {
            return if has_head { Look::ToolFile } else { Look::Settings };
        }
        let is_builtin_kind = || builtin::named(kind.unwrap_or_default()).next().is_some();
        if names_a_tool(group) && !is_builtin_kind() {
            return if self.body { Look::Doubtful } else { Look::Settings };
        }
        // The core group has had no other version for a decade, but OpenShift's installer reads such files.
        let is_prerelease = |version: &str| version.contains("alpha") || version.contains("beta");
        if has_head && group.is_empty() && api_version.is_some_and(is_prerelease) && !self.body && !is_builtin_kind() {
            return Look::ToolFile;
        }
        if has_head || (self.body && (self.metadata || !group.contains('.') || builtin::is_builtin_group(group))) {
            Look::Manifest
        } else if self.body || (is_builtin_kind() && builtin::is_builtin_group(group)) {
            Look::Doubtful
        } else {
            Look::Settings
        }
    }
}

fn is_tool_group(group: &str) -> bool {
    TOOL_GROUPS.contains(&group) || group.ends_with(".config.k8s.io") || group.ends_with(".grafana.app")
}

/// A cluster serves no group without a dot but its own, so `skaffold/v4` is no manifest. `app/v1` is a slip in one.
fn names_a_tool(group: &str) -> bool {
    const OWN: [&str; 7] = ["apps", "autoscaling", "batch", "core", "extensions", "policy", "rbac"];
    let is_word = !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_short_for_own = || builtin::is_builtin_group(&format!("{group}.k8s.io"));
    is_word && !OWN.contains(&group) && nearest(group, OWN).is_none() && !is_short_for_own()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manifests_are_told_from_other_files() {
        let cases = [
            ("apiVersion: v1\nkind: Pod\nmetadata:\n", Look::Manifest),
            ("# note\n\n  apiVersion: v1\n  'kind': List\n  items: []\n", Look::Manifest),
            ("a: 1\n---\napiVersion: v1\nkind: [\nmetadata:\n\tname: x\n", Look::Manifest),
            ("apiVersion: apps/v1\nkind: Deployment\nmetdata: {}\nspec: {}\n", Look::Manifest),
            ("apiversion: v1\nkind: Pod\nmetadata: {}\nspec: {}\n", Look::Manifest),
            ("{\n \"apiVersion\": \"v1\", \"kind\": \"Pod\",\n \"metadata\": {}}", Look::Manifest),
            ("{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {", Look::Manifest),
            ("---\n{apiVersion: v1, kind: Pod, metadata: {name: a}}\n", Look::Manifest),
            ("apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []\n", Look::Settings),
            ("apiVersion: v1\nkind: Config\nclusters: []\n", Look::Settings),
            ("apiVersion: v1\n---\nkind: Pod\n---\nmetadata: {}\n", Look::Other),
            ("extra:\n  apiVersion: v1\n  kind: Pod\n  metadata: {}\n", Look::Other),
            ("{\"properties\": {\"apiVersion\": {}, \"kind\": {}, \"metadata\": {}}}", Look::Other),
            ("apiVersion: skaffold/v4beta1\nkind: Config\nmetadata:\n  name: a\n", Look::Settings),
            ("apiVersion: v1\nKind: Namespace\nmetadata:\n", Look::Manifest),
            ("apiVersion: v1\nkind: Namespace\nmetdata:\n", Look::Manifest),
            ("apiVersion: v1\n  kind: Namespace\n  metadata:\n", Look::Manifest),
            ("apiVersion: deployment/v1\nkind: Deployment\nmetadata:\n", Look::Manifest),
            ("apiVersion: cert-manager/v1\nkind: Certificate\nmetadata:\nspec:\n", Look::Doubtful),
            ("kind: Component\nmetadata:\nspec:\napiVersion: backstage.io/v1alpha1\n", Look::ToolFile),
            ("apiVersion: install.istio.io/v1alpha1\nkind: IstioOperator\nmetadata:\nspec:\n", Look::ToolFile),
            (r#"{"apiVersion": "dashboard.grafana.app/v2", "kind": "Dashboard", "metadata": {}}"#, Look::ToolFile),
            ("apiVersion: v1beta1\nkind: AgentConfig\nmetadata:\nhosts:\n", Look::ToolFile),
            ("apiVersion: v1alpha1\nkind: Application\nmetadata:\nspec:\n", Look::Manifest),
            ("apiVersion: v1beta1\nkind: Role\nmetadata:\nrules:\n", Look::Manifest),
            ("apiVersion: app/v1\nkind: Deployment\nmetadata:\n", Look::Manifest),
            ("apiVersion: networking/v1\nkind: Ingress\nmetadata:\n", Look::Manifest),
            ("version: '1.0'\nkind: pipeline\nmetadata:\nspec:\n", Look::Settings),
            ("kind: Pod\nmetadata:\nspec:\n", Look::Manifest),
            ("", Look::Other),
        ];
        for (text, expected) in cases {
            assert_eq!(look(text), expected, "{text}");
        }
    }
}
