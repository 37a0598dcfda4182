//! The clusters that Argo CD knows, and the generator that lists them. Where none is known, one stands in.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::functions::normalize;
use super::parameters::{Basis, Parameters, Shaper};
use super::template::Syntax;
use crate::common::config::Settings;
use crate::common::config::cluster::ArgoCluster;
use crate::common::model::Object;
use crate::kubernetes::selector;
use crate::plan::deployers::gitops::draft::Followed;
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::inventory::{CLUSTER_LABEL, Inventory, InventoryItem, is_cluster_secret};
use crate::plan::deployers::gitops::scan::Scan;
use crate::render::kustomize::kustomization_in;

pub const OWN_NAME: &str = "in-cluster";
pub const OWN_SERVER: &str = "https://kubernetes.default.svc";

/// It is short, so that it makes no name too long.
pub const STAND_IN_NAME: &str = "any";

/// A stand-in's labels and annotations are variables that start with this, so that no rule judges what they reach.
pub static STAND_IN_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(CLUSTER_METADATA_\w+)\}").expect("the pattern is valid"));

pub struct Clusters {
    all: Vec<(ArgoCluster, Basis)>,
    /// `kubevet.yaml` lists them. Beside those of the repository's Secrets, others may have been added by hand.
    are_all: bool,
}

impl Clusters {
    pub fn known(inventory: &Inventory, scan: &Scan, settings: &Settings) -> Self {
        if !settings.argo_clusters.is_empty() {
            let all = settings.argo_clusters.iter().map(|cluster| (completed(cluster.clone()), Basis::Known));
            return Self { all: all.collect(), are_all: true };
        }
        let mut all: Vec<_> =
            inventory.all("Secret").filter(|item| is_cluster_secret(&item.object)).map(of_secret).collect();
        if all.is_empty() {
            let is_loose = |secret: &&Object| {
                let folder = secret.document().source().path().and_then(|file| file.parent());
                folder.is_some_and(|folder| kustomization_in(folder, &settings.files).is_none())
                    && !secret.document().text().contains("{{")
            };
            let loose = scan.all("Secret").filter(is_loose).map(|it| of_secret(&InventoryItem::new(it, it.name(), "")));
            all.extend(loose.filter(|(_, basis)| *basis == Basis::Known));
        }
        let by_name: BTreeMap<_, _> = all.into_iter().map(|found| (found.0.name.clone(), found)).collect();
        Self { all: by_name.into_values().collect(), are_all: false }
    }

    /// The server and the name of a destination that gives one of the two.
    pub fn identify(&self, server: &str, name: &str) -> (Option<String>, Option<String>) {
        let known = self.all.iter().filter(|(_, basis)| *basis == Basis::Known);
        let mut pairs = known.map(|(it, _)| (&*it.server, &*it.name)).chain([(OWN_SERVER, OWN_NAME)]);
        let (server, name) = pairs.find(|pair| pair.0 == server || pair.1 == name).unwrap_or((server, name));
        let given = |text: &str| (!text.is_empty() && !text.ends_with(".invalid")).then(|| text.to_owned());
        (given(server), given(name))
    }
}

fn completed(mut cluster: ArgoCluster) -> ArgoCluster {
    if cluster.server.is_empty() {
        let made_up = format!("https://{}.invalid", normalize(&cluster.name));
        cluster.server = if cluster.name == OWN_NAME { OWN_SERVER.into() } else { made_up };
    }
    cluster.labels.insert(CLUSTER_LABEL.into(), "cluster".into());
    cluster
}

/// If its data is encrypted, the Secret's own name stands in.
fn of_secret(secret: &InventoryItem) -> (ArgoCluster, Basis) {
    let mut data = secret.data();
    let [name, server, project] = ["name", "server", "project"].map(|key| data.remove(key).flatten());
    let basis = if name.is_some() && server.is_some() { Basis::Known } else { Basis::StandIn };
    let [labels, annotations] = ["labels", "annotations"].map(|key| {
        let entries = Field::root(secret.object.root()).at("metadata").at(key).entries();
        entries.into_iter().map(|(key, value)| (key.into(), value.scalar().into())).collect()
    });
    let (name, server) = (name.unwrap_or(secret.name.clone()), server.unwrap_or_default());
    (completed(ArgoCluster { name, server, project: project.unwrap_or_default(), labels, annotations }), basis)
}

/// Whether a parameter is one that tells clusters apart.
pub fn is_of_cluster(parameter: &str) -> bool {
    matches!(parameter, "name" | "nameNormalized" | "server") || parameter.starts_with("metadata.")
}

pub struct ClusterGenerator<'a> {
    clusters: &'a Clusters,
    shaper: Shaper<'a>,
    /// The labels and annotations that the set's templates read: the map, the key, and whether through `index`.
    read: Vec<(String, String, bool)>,
    pub has_stood_in: Cell<bool>,
}

impl<'a> ClusterGenerator<'a> {
    pub fn new(clusters: &'a Clusters, shaper: Shaper<'a>, spec: &Field<'_>) -> Self {
        static READ: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"metadata\.(labels|annotations)(\.| +\\?["`])([\w./-]+)"#).expect("the pattern is valid")
        });
        let text = spec.json().to_string();
        let read = READ.captures_iter(&text).map(|found| (found[1].into(), found[3].into(), &found[2] != "."));
        Self { clusters, shaper, read: read.collect(), has_stood_in: Cell::new(false) }
    }

    pub fn parameters(&self, generator: &Field<'_>) -> Followed<Vec<Parameters>> {
        let mut all = Vec::new();
        for (cluster, basis) in self.selected(&generator.at("selector")) {
            self.has_stood_in.set(self.has_stood_in.get() || cluster.name == STAND_IN_NAME);
            let values = self.shaper.shaped(self.values_of(&cluster, basis), generator)?;
            all.push(Parameters { values: self.shaper.with_values(values, basis, generator)?, basis });
        }
        if generator.at("flatList").is_true() {
            let basis = all.iter().map(|parameters| parameters.basis).max().unwrap_or(Basis::Known);
            let clusters = Value::from_iter(all.into_iter().map(|parameters| parameters.values));
            return Ok(vec![Parameters { values: json!({"clusters": clusters}), basis }]);
        }
        Ok(all)
    }

    fn selected(&self, wanted: &Field<'_>) -> Vec<(ArgoCluster, Basis)> {
        let Clusters { all, are_all } = self.clusters;
        let is_selected = |(cluster, _): &&(ArgoCluster, Basis)| {
            wanted.node.is_none_or(|it| selector::matches_with(it, |key| cluster.labels.get(key).map(String::as_str)))
        };
        let mut chosen: Vec<_> = all.iter().filter(is_selected).cloned().collect();
        let is_for_all =
            wanted.at("matchLabels").entries().is_empty() && wanted.at("matchExpressions").items().is_empty();
        if chosen.is_empty() && !are_all {
            chosen.push((stand_in(wanted), Basis::StandIn));
        } else if is_for_all && !are_all && !all.iter().any(|(cluster, _)| cluster.server == OWN_SERVER) {
            // Argo CD's own cluster is listed without a Secret, unless that is switched off.
            chosen.push((completed(ArgoCluster { name: OWN_NAME.into(), ..ArgoCluster::default() }), Basis::Named));
        }
        chosen
    }

    fn values_of(&self, cluster: &ArgoCluster, basis: Basis) -> Value {
        let mut metadata = Map::new();
        for (name, map) in [("labels", &cluster.labels), ("annotations", &cluster.annotations)] {
            let mut map = map.clone();
            for (_, key, is_indexed) in self.read.iter().filter(|(read_from, ..)| read_from == name) {
                if basis != Basis::Known {
                    let variable = key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
                    map.entry(key.clone()).or_insert(format!("${{CLUSTER_METADATA_{variable}}}"));
                } else if *is_indexed && self.shaper.syntax != Syntax::Flat {
                    // In Go, `index` gives the empty string for a key that a map of strings lacks.
                    map.entry(key.clone()).or_default();
                }
            }
            metadata.extend((!map.is_empty()).then(|| (name.into(), json!(map))));
        }
        let ArgoCluster { name, server, project, .. } = cluster;
        json!({"name": name, "nameNormalized": normalize(name), "server": server, "project": project, "metadata": metadata})
    }
}

/// It has the labels that the selector asks for.
fn stand_in(selector: &Field<'_>) -> ArgoCluster {
    let mut labels = BTreeMap::new();
    for (key, value) in selector.at("matchLabels").entries() {
        labels.insert(key.into(), value.scalar().into());
    }
    for expression in selector.at("matchExpressions").items().iter().filter(|it| it.at("operator").text() == "In") {
        let first = expression.at("values").items().first().map(|value| value.scalar().into());
        labels.extend(first.map(|value| (expression.at("key").text().into(), value)));
    }
    completed(ArgoCluster { name: STAND_IN_NAME.into(), labels, ..ArgoCluster::default() })
}
