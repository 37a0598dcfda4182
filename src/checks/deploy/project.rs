//! What an AppProject of Argo CD allows: sources, destinations and kinds.

use rustc_hash::FxHashSet;

use crate::checks::TargetObjects;
use crate::checks::cluster::{Cluster, made_namespace};
use crate::checks::facts::hash;
use crate::checks::links::Kind;
use crate::checks::{Verdict, Verdicts};
use crate::common::model::{Fault, Identity, ObjectId, Project, Rule, ScopeKey, Severity, Target};
use crate::text::path::FieldPath;
use crate::text::syntax::glob;
use crate::text::yaml::Node;

pub static RULES: &[&Rule] = &[&FORBIDDEN];

macro_rules! example {
    ($namespace:literal) => {
        concat!(
            "# file: argo/shop.yaml\napiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata:\n  name: shop\nspec:\n",
            "  sourceRepos: ['*']\n  destinations: [{server: '*', namespace: shop}]\n---\n",
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: web\nspec:\n  project: shop\n",
            "  source: {repoURL: https://example.com/fleet, path: web}\n  destination: {name: in-cluster, namespace: ",
            $namespace,
            "}\n# file: web/account.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n",
        )
    };
}

pub static FORBIDDEN: Rule = Rule {
    id: "policy/project",
    severity: Severity::Error,
    summary: "An Application's AppProject does not allow its source, its destination, or one of its objects.",
    explanation: "Argo CD syncs nothing of the Application. A project allows no kind without a namespace unless \
        `clusterResourceWhitelist` lists it, and each object's own namespace must be among the `destinations` too. \
        With `CreateNamespace=true` the project must allow the kind Namespace, unless that namespace is known to exist. \
        It is a warning where a Secret with a `project` or a patch may allow more. Where the repository configures \
        `globalProjects`, projects are not checked.",
    failing: example!("web"),
    passing: example!("shop"),
};

fn list<'a>(project: &'a Project, name: &str) -> Option<Node<'a>> {
    project.object.root().dig(&["spec", name]).filter(|list| list.is_list())
}

/// Whether it holds a variable or an encrypted value, and so may allow anything.
fn is_unknown(project: &Project) -> bool {
    let text = project.object.root().get("spec").map_or("", Node::written);
    text.contains("${") || text.contains("ENC[")
}

/// A pattern that starts with `!` admits all but what it names, and no other pattern can admit that.
pub fn allows_source(project: &Project, url: &str) -> bool {
    let matches = |pattern: &str| {
        let (pattern, url) = (comparable(pattern), comparable(url));
        // A single `*` does not cross a slash.
        glob::matches(&pattern, &url)
            && (pattern == "*"
                || pattern.contains("**")
                || glob::by_segment(&pattern).is_some_and(|it| it.is_match(&url)))
    };
    let patterns = list(project, "sourceRepos").into_iter().flat_map(Node::items).map(Node::spelling);
    let (denials, others): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
    is_unknown(project)
        || (!denials.iter().any(|denial| matches(&denial[1..]))
            && (!denials.is_empty() || others.into_iter().any(matches)))
}

pub fn comparable(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let url = if url.contains('@') && !url.contains("://") { url.replacen(':', "/", 1) } else { url };
    url.trim_start_matches("ssh://").trim_end_matches(".git").into()
}

/// Where the cluster's server or name is not known, any may be meant.
pub fn allows_destination(project: &Project, namespace: &str) -> bool {
    let admits = |pattern: &str, text: &str| match pattern.strip_prefix('!') {
        Some(denied) => !glob::matches(denied, text),
        None => glob::matches(pattern, text),
    };
    let mut is_allowed = false;
    for entry in list(project, "destinations").into_iter().flat_map(Node::items) {
        let [server, name, wanted] = ["server", "name", "namespace"].map(|key| entry.str_at(key));
        let [by_server, by_name] = [(server, &project.server), (name, &project.cluster_name)].map(|(pattern, text)| {
            text.as_ref().map(|text| admits(pattern, text)).or(pattern.is_empty().then_some(false))
        });
        let by_namespace = admits(wanted, namespace);
        if by_namespace && (by_server != Some(false) || by_name != Some(false)) {
            is_allowed = true;
        } else if (by_name == Some(false) && name.starts_with('!'))
            || (by_namespace && by_server == Some(false) && server.starts_with('!'))
            || (!by_namespace && wanted.starts_with('!') && (by_server == Some(true) || server == "*"))
        {
            return false;
        }
    }
    is_allowed || is_unknown(project)
}

/// The list of the project that is in the way of an object.
fn forbidding_list(project: &Project, object: &Identity, is_namespaced: bool) -> Option<&'static str> {
    let has = |list: Node<'_>| {
        list.items().any(|entry| {
            glob::matches(entry.str_at("kind"), object.kind())
                && glob::matches(entry.str_at("group"), object.group())
                && (entry.str_at("name").is_empty() || glob::matches(entry.str_at("name"), object.name()))
        })
    };
    let (allowed, denied) = if is_namespaced {
        ("namespaceResourceWhitelist", "namespaceResourceBlacklist")
    } else {
        ("clusterResourceWhitelist", "clusterResourceBlacklist")
    };
    if list(project, denied).is_some_and(has) {
        return Some(denied);
    }
    (!list(project, allowed).filter(|list| list.len() > 0).map_or(is_namespaced, has)).then_some(allowed)
}

/// The first object of a kind or a namespace stands for the others of its target.
pub fn check(cluster: &Cluster<'_>) -> Verdicts {
    let (mut verdicts, mut kinds, mut namespaces) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    for &id in &cluster.index.scope.ids {
        let (target, object) = (cluster.store.around(id).target, cluster.index.identity(id));
        let Some(project) = target.project.as_ref().filter(|it| !is_unknown(it) && !cluster.is_test(id)) else {
            continue;
        };
        let Some(is_namespaced) = cluster.is_namespaced(id) else { continue };
        let mut report = |what: String, help: String, field: &[&str]| {
            let fault =
                Fault::new(&FORBIDDEN, format!("the AppProject {} does not allow {what}", project.object.name()));
            verdicts.push((id, fault.severity(project.severity).help(help).at(FieldPath::of(field)).into()));
        };
        if let Some(list) = forbidding_list(project, object, is_namespaced)
            && kinds.insert((id.target, object.kind()))
        {
            let change = if list.ends_with("Whitelist") { "add it to" } else { "remove it from" };
            report(format!("this {}", object.kind()), format!("{change} the project's `{list}`"), &["kind"]);
        }
        let namespace = object.namespace();
        if is_namespaced
            && !namespace.is_empty()
            && !namespace.contains('$')
            && namespaces.insert((id.target, namespace))
            && !allows_destination(project, namespace)
        {
            let help = "add it to the project's `destinations`".into();
            report(format!("the namespace {namespace:.80}"), help, &["metadata", "namespace"]);
        }
    }
    verdicts.extend(cluster.index.scope.targets.iter().filter_map(|&target| created_namespace(cluster, target)));
    verdicts
}

/// Argo CD makes the namespace as a part of the sync, so the project must allow that too.
fn created_namespace(cluster: &Cluster<'_>, position: usize) -> Option<(ObjectId, Verdict)> {
    let (store, scope) = (cluster.store, cluster.index.scope);
    let forbidden = |target: &Target| {
        let (project, name) = (target.project.as_ref().filter(|it| !is_unknown(it))?, target.namespace.as_deref()?);
        forbidding_list(project, &Identity::new(["v1", "Namespace", "", name]), false)
    };
    let target = store.targets[position].target;
    let (project, name, owner) = (target.project.as_ref()?, target.namespace.as_deref()?, target.owner.as_ref()?);
    let (creation, list) = (project.creation.as_ref()?, forbidden(target)?);

    let written: Vec<_> = cluster.index.find(Kind::Namespace, hash(""), hash(name)).map(|row| row.object).collect();
    let mut others = scope.targets.iter().map(|&other| store.targets[other].target);
    // What belongs to no cluster may be applied before Argo CD starts.
    let installs_it = |other: &TargetObjects<'_>| {
        !matches!(other.target.scope, ScopeKey::Cluster(_))
            && other.target.step.is_some()
            && other.identities().any(|it| it.kind() == "Namespace" && it.name() == name)
    };
    let exists = !written.is_empty()
        || cluster.has_namespace_at_start(name)
        || store.targets.iter().any(installs_it)
        || others.any(|other| made_namespace(other) == Some(name) && forbidden(other).is_none());
    // A Namespace among its own objects has a finding already.
    if written.iter().any(|id| id.target as usize == position) || (exists && !creation.is_managed) {
        return None;
    }
    let holder = store.targets.iter().position(|it| it.target.id == owner.target.id)?;
    let id = store.ids_of(holder).find(|&id| store[id].identity == owner.object.identity())?;
    let message =
        format!("the AppProject {} does not allow the Application to create its namespace", project.object.name());
    let change = if list.ends_with("Whitelist") { "add Namespace to" } else { "remove Namespace from" };
    let mut help = format!("{change} the project's `{list}`");
    if !creation.is_managed {
        help += "\nif the namespace exists already, remove this option, or list it under `provided` in kubevet.yaml";
    }
    Some((id, Fault::new(&FORBIDDEN, message).severity(project.severity).help(help).at(creation.option.clone()).into()))
}
