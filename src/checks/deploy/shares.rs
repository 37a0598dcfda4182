//! What each object of a namespace uses of a ResourceQuota.

use rustc_hash::FxHashMap;

use super::classes::class_of;
use super::timing::{Applier, Phase, Timing};
use crate::checks::cluster::Cluster;
use crate::checks::links::Kind;
use crate::common::model::{Object, ObjectId};
use crate::kubernetes::pod;
use crate::kubernetes::quota::{self, Counted};
use crate::kubernetes::schema::builtin;
use crate::text::path::FieldPath;
use crate::text::yaml::Node;

/// An object of the namespace.
pub struct Member {
    pub id: ObjectId,
    pub object: Object,
    /// Its pod, with the defaults of the namespace's LimitRanges.
    pub pod: Option<Object>,
}

impl Member {
    /// Where a field of its pod is written.
    pub fn in_template(&self, field: &FieldPath) -> FieldPath {
        let template = pod::template(&self.object).map(|template| template.path_from(self.object.root()));
        FieldPath([template.unwrap_or_default().steps(), field.steps()].concat())
    }

    /// The spec of the claim that it is, or of each claim that is made for one of its pods.
    pub fn claims(&self) -> Vec<Node<'_>> {
        let mut claims = Vec::from_iter(pod::claim_templates(&self.object));
        if self.object.kind() == "PersistentVolumeClaim" {
            claims.push(self.object.root());
        }
        let volumes =
            pod::template(&self.object).and_then(|pod| pod.dig(&["spec", "volumes"])).into_iter().flat_map(Node::items);
        claims.extend(volumes.filter_map(|volume| volume.dig(&["ephemeral", "volumeClaimTemplate"])));
        claims.into_iter().filter_map(|claim| claim.get("spec")).collect()
    }
}

/// How long a member holds its share.
#[derive(Clone, Copy, PartialEq)]
pub enum Stay {
    Lasting,
    /// It ends, and may run before the rest is there.
    Passing,
    /// It ends, but starts only once the rest is there.
    Later,
}

/// What a member uses of each key of a quota.
pub struct Share<'a> {
    pub member: &'a Member,
    /// Of its pods. The object itself stays, unless it is a hook.
    stay: Stay,
    is_hook: bool,
    /// For each key, what the object and what each of its replicas uses.
    pub usage: Vec<(i128, i128)>,
    pub replicas: i64,
    /// The most replicas that an autoscaler may ask for.
    pub most: i64,
}

impl Share<'_> {
    pub fn total(&self, key: usize) -> i128 {
        self.usage[key].0.saturating_add(self.usage[key].1.saturating_mul(self.replicas.into()))
    }

    pub fn stay(&self, key: usize) -> Stay {
        match self.usage[key] {
            (_, 0) if self.is_hook => Stay::Passing,
            (_, 0) => Stay::Lasting,
            _ => self.stay,
        }
    }

    pub fn field(&self, key: &str) -> FieldPath {
        let root = self.member.object.root();
        let has_key = |container: &Node<'_>| {
            quota::pod_resource(key).is_some_and(|(list, it)| container.dig(&["resources", list, it]).is_some())
        };
        let containers = pod::template(&self.member.object).and_then(|pod| pod.dig(&["spec", "containers"]));
        let stating = containers.into_iter().flat_map(Node::items).find(has_key).and_then(|it| it.get("resources"));
        let storage =
            self.member.claims().first().and_then(|claim| claim.get("resources")).filter(|_| key.ends_with(".storage"));
        let replicas = if self.replicas > 1 { root.dig(&["spec", "replicas"]) } else { None };
        stating.or(storage).or(replicas).map_or(FieldPath::of(&["metadata", "name"]), |node| node.path_from(root))
    }
}

/// The `spec` of each, by the kind and the name of what it scales.
pub type Autoscalers<'a> = FxHashMap<(&'a str, &'a str), Node<'a>>;

/// Also says whether the quota's scopes take in its pods.
pub fn share_of<'a>(
    cluster: &Cluster<'_>,
    member: &'a Member,
    quota: Node<'_>,
    keys: &[&str],
    autoscalers: &Autoscalers<'_>,
) -> (Share<'a>, bool) {
    let Member { id, object, pod } = member;
    let target = cluster.store.around(*id).target;
    let plural = match builtin::find(object.api_version(), object.kind()) {
        Some(kind) => kind.plural.to_owned(),
        None => cluster
            .surroundings
            .catalog
            .definitions(object.group(), object.kind(), target)
            .first()
            .map_or(String::new(), |it| it.1.plural().into()),
    };
    let plural = if object.group().is_empty() { plural } else { format!("{plural}.{}", object.group()) };
    let (mut once, mut each) = (Vec::new(), Vec::new());
    match (object.group(), object.kind(), object.root().get("spec")) {
        ("", "Service", Some(spec)) => once.push(Counted::Service { spec }),
        ("", "Pod" | "PersistentVolumeClaim", _) => {}
        _ => once.push(Counted::Other(&plural)),
    }
    match object.kind() {
        "Deployment" => once.push(Counted::Other("replicasets.apps")),
        "CronJob" => each.push(Counted::Other("jobs.batch")),
        _ => {}
    }
    let claims = member.claims().into_iter().map(|spec| Counted::Claim { spec });
    if pod.is_some() {
        each.extend(claims)
    } else {
        once.extend(claims)
    }

    let spec = pod.as_ref().and_then(|pod| pod.root().get("spec"));
    let class = |kind, key| class_of(cluster, *id, kind, spec?.str_at(key)).map(|(_, class)| class);
    let (priority, runtime) =
        (class(Kind::PriorityClass, "priorityClassName"), class(Kind::RuntimeClass, "runtimeClassName"));
    let counted_pod = spec.map(|spec| Counted::Pod {
        spec,
        overhead: runtime.as_ref().and_then(|class| class.root().dig(&["overhead", "podFixed"])),
        priority_class: priority.as_ref().map_or(spec.str_at("priorityClassName"), Object::name),
    });
    each.extend(counted_pod);
    let sum = |all: &[Counted<'_>], key| {
        all.iter().filter(|it| it.is_in_scope(quota)).fold(0, |sum: i128, it| sum.saturating_add(it.usage(key)))
    };
    let usage = keys.iter().map(|key| (sum(&once, key), sum(&each, key))).collect();

    let mut replicas = if pod.is_some() { pod::replicas(object) } else { 0 };
    let mut most = replicas;
    if let Some(autoscaler) = autoscalers.get(&(object.kind(), object.name()))
        && replicas > 0
    {
        replicas = autoscaler.get("minReplicas").map_or(1, |it| it.as_int().unwrap_or(0)).max(0);
        most = autoscaler.get("maxReplicas").and_then(Node::as_int).unwrap_or(0).max(replicas);
    }
    let timing = Timing::of(object, Applier::of(target));
    let has_hooks = matches!(Applier::of(target), Applier::Helm | Applier::ArgoCd);
    let ends = object.kind() == "Job"
        || (object.kind() == "Pod" && spec.is_some_and(|it| it.str_at("restartPolicy") != "Always"));
    let stay = match timing.phases.last() {
        _ if object.kind() == "CronJob" => Stay::Later,
        Some(Phase::After) if ends && has_hooks => Stay::Later,
        _ if ends => Stay::Passing,
        _ => Stay::Lasting,
    };
    let share = Share { member, stay, is_hook: timing.is_hook && has_hooks, usage, replicas, most };
    (share, counted_pod.is_some_and(|pod| pod.is_in_scope(quota)))
}
