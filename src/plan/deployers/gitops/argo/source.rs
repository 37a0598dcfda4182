//! Makes a deployment of each source of an Application, with the tool that Argo CD would choose.

use std::path::Path;

use serde_json::Value;

use super::application::{Application, OpenSource};
use super::clusters::OWN_NAME;
use super::template::merge;
use super::{directory, helm, kustomize, plugin, refusals, template};
use crate::common::config::sources;
use crate::common::model::{Applier, Doubt, NamespaceCreation, Recipe, Subject, Unknown};
use crate::plan::deployers::gitops::charts::RemoteChart;
use crate::plan::deployers::gitops::checkout::Tree;
use crate::plan::deployers::gitops::deployer;
use crate::plan::deployers::gitops::draft::{
    DeployedFrom, Destination, Followed, NotFollowed, ProjectRequest, TargetDraft,
};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::SPEC;
use crate::render::kustomize::kustomization_in;
use crate::text::yaml;

/// One for each source, but for those that only lend their files to another.
pub fn deployments(application: &Application<'_>, namespace: &str) -> Vec<TargetDraft> {
    let mut sources: Vec<_> = (1..).zip(application.sources()).collect();
    if sources.len() > 1 {
        sources.retain(|(_, source)| source.at("path").given().or(source.at("chart").given()).is_some());
    }
    let destination = application.spec.at("destination");
    let cluster = destination.at("server").given().or(destination.at("name").given());
    let cluster = cluster.map(|cluster| cluster.trim_end_matches('/'));
    let is_own = |cluster: &&str| *cluster == OWN_NAME || cluster.starts_with("https://kubernetes.default");
    let deployment = |(number, source): &(usize, Field<'_>)| {
        let mut label = deployer::label("Application", namespace, application.name);
        if sources.len() > 1 {
            label += &format!(", source {number}");
        }
        TargetDraft::new(label, Recipe::Files(Vec::new()), |out| {
            if let Some(cluster) = cluster.filter(|cluster| !is_own(cluster)) {
                out.destination = Destination::Cluster(cluster.into());
            }
            out.applier = applier(&application.spec);
            out.request = Some(request(application));
            out.namespace = destination.at("namespace").given().map(String::from);
            describe(application, source, out)
        })
    };
    sources.iter().map(deployment).collect()
}

fn applier(spec: &Field<'_>) -> Applier {
    let options = spec.at("syncPolicy").at("syncOptions").items();
    let has = |wanted| options.iter().any(|option| option.text() == wanted);
    if options.iter().any(|option| option.text().contains(['$', '{'])) {
        Applier::Unknown
    } else if has("Replace=true") {
        Applier::Create
    } else if has("ServerSideApply=true") {
        Applier::ServerSide
    } else {
        Applier::ClientSide
    }
}

fn request(application: &Application<'_>) -> ProjectRequest {
    let written = |field: Field<'_>| (field.text().to_owned(), field.path);
    let destination = application.spec.at("destination");
    let [server, cluster_name, namespace] =
        ["server", "name", "namespace"].map(|key| destination.at(key).text().into());
    ProjectRequest {
        project: written(application.spec.at("project")),
        repositories: application.sources().iter().map(|source| written(source.at("repoURL"))).collect(),
        server,
        cluster_name,
        namespace,
        destination: destination.path,
        creation: namespace_creation(&application.spec.at("syncPolicy")),
    }
}

fn namespace_creation(policy: &Field<'_>) -> Option<NamespaceCreation> {
    let option = policy.at("syncOptions").items().into_iter().find(|it| it.text() == "CreateNamespace=true")?;
    Some(NamespaceCreation { option: option.path, is_managed: policy.at("managedNamespaceMetadata").is_set() })
}

fn describe(application: &Application<'_>, source: &Field<'_>, out: &mut TargetDraft) -> Followed<()> {
    let (url, revision) = (source.at("repoURL").text(), source.at("targetRevision").scalar());
    let is_at_root = matches!(source.at("path").text(), "" | "." | "./");
    let chart = match source.at("chart").given() {
        None if url.starts_with("oci://") && source.at("helm").is_set() && is_at_root => {
            Some(RemoteChart::at(url, revision))
        }
        Some(name) if url.starts_with("oci://") && url.ends_with(&format!("/{name}")) => {
            Some(RemoteChart::at(url, revision))
        }
        Some(name) if url.contains("://") => Some(RemoteChart::new(url, name, revision)),
        Some(name) => Some(RemoteChart::new(&format!("oci://{url}"), name, revision)),
        None => None,
    };
    if let Some(chart) = chart {
        out.recipe = Recipe::Helm(Default::default());
        refusals::check(application, source)?;
        let opened = chart.open(application.checkout, &source.at("chart"), out);
        if let Err(NotFollowed::Gap(_)) = opened {
            out.remarks
                .problems
                .extend(refusals::lacks_scheme(&source.at("repoURL")).map(|it| it.about(Subject::Owner)));
        }
        let folder = opened?;
        let tree = Tree::chart(&folder, &application.checkout.repository.files);
        return helm::describe(&OpenSource { application, field: source.clone(), tree, folder }, out);
    }

    out.origin = DeployedFrom::Remote(sources::segments(url).join("/"));
    refusals::check(application, source)?;
    let tree = application.tree_of(source, Some(source.at("path").text()))?;
    let folder = application.checkout.enter(&tree, source.at("path").text(), &source.at("path"), out)?;
    let overridden = overridden(application, source, &tree, &folder)?;
    let source = &Field { node: overridden.as_ref().map(yaml::Document::root).or(source.node), ..source.clone() };
    let is_chosen = |tool: &&str| {
        // Argo CD drops empty settings, except a plugin's.
        let settings = source.at(tool).entries();
        let is_given = |(_, value): &(_, Field<'_>)| !template::is_empty(&value.json());
        settings.iter().any(is_given) || (*tool == "plugin" && source.at(tool).is_set())
    };
    let tools: Vec<_> = ["kustomize", "helm", "directory", "plugin"].into_iter().filter(is_chosen).collect();
    let open = OpenSource { application, field: source.clone(), tree, folder };
    match tools[..] {
        [first, second, ..] => {
            let fault =
                source.at(second).fault(&SPEC, format!("the source has settings for both {first} and {second}"));
            Err(fault.help("Argo CD builds a source with one tool; remove one of the two").on_key().into())
        }
        ["plugin"] if plugin::describe(&open, out) => Ok(()),
        ["plugin"] => {
            out.doubts.add(Doubt::new(Unknown::LaterSteps, "a plugin prepares its folder"));
            Err(NotFollowed::gap("an Argo CD plugin renders it", "pipe the plugin's output into `kubevet -`"))
        }
        ["kustomize"] => kustomize::describe(&open, out),
        [] if kustomization_in(&open.folder, &open.tree.files).is_some() => kustomize::describe(&open, out),
        ["helm"] => helm::describe(&open, out),
        [] if open.tree.files.is_file(&open.folder.join("Chart.yaml")) => helm::describe(&open, out),
        _ => {
            directory::describe(&open, out);
            Ok(())
        }
    }
}

/// The source with the `.argocd-source` files of its folder laid over it, if there are any.
fn overridden(
    application: &Application<'_>,
    source: &Field<'_>,
    tree: &Tree,
    folder: &Path,
) -> Followed<Option<yaml::Document>> {
    let mut merged = None;
    for name in [".argocd-source.yaml".into(), format!(".argocd-source-{}.yaml", application.name)] {
        let Ok(file) = tree.boundary().read(&folder.join(&name)) else { continue };
        let unusable = |cause: &str| {
            let message =
                format!("{} cannot be laid over the source: {cause}", tree.files.display(&folder.join(&name)));
            source.at("path").fault(&SPEC, message).help("Argo CD builds nothing until that file is fixed")
        };
        match yaml::parse(&file).map_err(|error| unusable(&error.message))?.root().to_json() {
            Value::Null => {}
            Value::Object(mut patch) => {
                // Only the settings of the tools count.
                patch.retain(|key, _| matches!(key.as_str(), "helm" | "kustomize" | "directory" | "plugin"));
                if let Some((key, _)) = patch.iter().find(|(_, value)| !value.is_object() && !value.is_null()) {
                    return Err(unusable(&format!("its `{key}` is not a map")).into());
                }
                merge(merged.get_or_insert_with(|| source.json()), patch.into());
            }
            _ => return Err(unusable("it is not a map").into()),
        }
    }
    Ok(merged.and_then(|merged| yaml::parse_str(&merged.to_string()).ok()))
}
