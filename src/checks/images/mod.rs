//! Holds each image against its registry: whether it is there, and whether its container can start.

mod fit;
mod pulls;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::Fact;
use super::policy::admission::is_mutator;
use super::store::is_custom;
use super::{Store, TargetObjects, Verdict, Verdicts, quoted};
use crate::common::downloads::{DownloadError, Images};
use crate::common::model::{Fault, Gap, Lack, ObjectId, Rule, Severity, Target};
use crate::kubernetes::pod;
use crate::kubernetes::workload::pod_of;
use crate::text::path::FieldPath;
use crate::text::syntax::image::Reference;
use fit::{Fit, Misfit};
pub use pulls::{Pull, pulls};

pub static RULES: &[&Rule] = &[&IMAGE];

static IMAGE: Rule = Rule {
    id: "deploy/image",
    severity: Severity::Error,
    summary: "The registry lacks the image, or the container cannot start from it.",
    explanation: "With the network allowed, kubevet asks the registry about each image that a change adds, and with \
        `--images` about all. A tag or a digest that is absent leaves the pod in `ImagePullBackOff`. So does an image \
        without the architecture that the pod selects. Under `runAsNonRoot` without `runAsUser`, the kubelet refuses an \
        image whose user is root or a name.\n\n\
        An absent image is a warning where the repository's own pipeline builds it, since it may be pushed after the \
        merge. A registry that refuses to answer is counted as unchecked.",
    failing: "",
    passing: "",
};

/// What the run knows beyond the objects.
pub struct Questions<'a> {
    pub images: &'a Images,
    /// For each target of the store that is asked about, the pulls that it had before the change.
    pub earlier: Vec<Option<FxHashSet<Pull>>>,
    /// The user has asked about all images, so one that the cache lacks is counted offline too.
    pub is_for_all: bool,
    /// Whether an image, as a target renders it, holds a sample in place of a value that is not known.
    pub holds_sample: &'a dyn Fn(&TargetObjects<'_>, &str) -> bool,
    /// The file of the repository's pipeline that builds an image.
    pub builder: &'a dyn Fn(&Target, &Reference) -> Option<String>,
}

/// One image of one object.
struct Use {
    id: ObjectId,
    field: FieldPath,
    written: String,
    pull: Pull,
    has_pull_secrets: bool,
    /// The change has only altered what the pod needs of it.
    was_pulled: bool,
}

/// `so_far` tells which fields hold a placeholder.
pub fn check(store: &Store<'_>, questions: &Questions<'_>, so_far: &Verdicts) -> Verdicts {
    let mut muted = FxHashMap::<_, Vec<_>>::default();
    for (id, verdict) in so_far {
        muted.entry(*id).or_default().extend(&verdict.muted);
    }
    let asked = questions.earlier.par_iter().enumerate().filter_map(|(target, it)| Some((target, it.as_ref()?)));
    let mut uses: Vec<_> = asked.flat_map_iter(|(target, earlier)| uses_in(store, target, earlier)).collect();
    uses.retain(|it| !muted.get(&it.id).is_some_and(|fields| fields.iter().any(|field| it.field.starts_with(field))));
    uses.retain(|it| !(questions.holds_sample)(store.around(it.id), &it.written));

    let fits = ask(uses.iter().map(|it| &it.pull).collect(), questions.images);
    let mut verdicts = Verdicts::new();
    for it in &uses {
        let Some(fit) = fits[&it.pull].get() else { continue };
        let faults = fit.misfit.as_ref().and_then(|misfit| fault(it, misfit, store, questions));
        let (faults, gaps) = (Vec::from_iter(faults), gaps(&it.pull.image, fit, questions.is_for_all));
        if faults.len() + gaps.len() > 0 {
            verdicts.push((it.id, Verdict { faults, gaps, ..Verdict::default() }));
        }
    }
    verdicts
}

fn uses_in(store: &Store<'_>, target: usize, earlier: &FxHashSet<Pull>) -> Vec<Use> {
    let earlier_images: FxHashSet<_> = earlier.iter().map(|pull| &pull.image).collect();
    let mut uses = Vec::new();
    for id in store.ids_of(target) {
        let identity = &store[id].identity;
        if !pod::is_workload(identity.group(), identity.kind()) && !is_custom(identity) {
            continue;
        }
        let Some(object) = store.load(id) else { continue };
        let secrets = pod_of(&object).and_then(|pod| pod.dig(&["spec", "imagePullSecrets"]));
        for (field, pull) in pulls(&object).into_iter().filter(|(_, pull)| !earlier.contains(pull)) {
            uses.push(Use {
                id,
                field: field.path_from(object.root()),
                written: field.spelling().into(),
                has_pull_secrets: secrets.is_some_and(|secrets| secrets.len() > 0),
                was_pulled: earlier_images.contains(&pull.image),
                pull,
            });
        }
    }
    uses
}

/// The threads only wait for servers, so there are more of them than the run has workers.
fn ask<'a>(pulls: FxHashSet<&'a Pull>, images: &Images) -> FxHashMap<&'a Pull, OnceLock<Fit>> {
    let fits: FxHashMap<_, _> = pulls.into_iter().map(|pull| (pull, OnceLock::new())).collect();
    let (queue, next) = (Vec::from_iter(&fits), AtomicUsize::new(0));
    let work = || {
        while let Some((pull, answer)) = queue.get(next.fetch_add(1, Ordering::Relaxed)) {
            answer.get_or_init(|| fit::of(pull, images));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..queue.len().min(Images::PARALLEL_REQUESTS) {
            // This thread does the share of any that cannot start.
            std::thread::Builder::new().spawn_scoped(scope, work).ok();
        }
        work();
    });
    fits
}

fn fault(it: &Use, misfit: &Misfit, store: &Store<'_>, questions: &Questions<'_>) -> Option<Fault> {
    const NOT_PULLED: &str = "the pod would stay in ImagePullBackOff";
    let (image, objects) = (quoted(&it.written), store.around(it.id));
    let built_here = || {
        let file = (questions.builder)(objects.target, &it.pull.image)?;
        Some(format!("{file} builds this image, so it may be pushed after the merge"))
    };
    let (message, help, doubt) = match misfit {
        Misfit::Absent { .. } | Misfit::NoRepository if it.was_pulled => return None,
        Misfit::Absent { nearest_tags } => {
            let mut help = NOT_PULLED.to_owned();
            if !nearest_tags.is_empty() {
                help = format!("the nearest tags: {:.400}\n{help}", nearest_tags.join(", "));
            }
            (format!("the image {image} does not exist"), help, built_here())
        }
        Misfit::NoRepository => {
            let hidden = it.has_pull_secrets.then(|| "the registry may hide it from all but the pod's login".into());
            let message = format!("the image {image} does not exist: the registry has no such repository");
            (message, format!("check its name\n{NOT_PULLED}"), built_here().or(hidden))
        }
        Misfit::Architecture(offered) => {
            let message = format!("the image {image} is not built for {}", it.pull.architectures.join(" or "));
            let help = format!("the pod selects such nodes, and the image is for {:.200}", offered.join(", "));
            (message, help, None)
        }
        Misfit::User { user, is_on_all_platforms } => {
            let who = if user.is_empty() { "root".into() } else { format!("the user {}", quoted(user)) };
            let help = "set `runAsUser`: the kubelet takes only a number other than 0 for a user that is not root\n\
                the container would not start (CreateContainerConfigError)";
            let partly = (!is_on_all_platforms).then(|| "on another architecture its user is a number".into());
            let message = format!("the image {image} runs as {who}, but runAsNonRoot is true and runAsUser is not set");
            (message, help.into(), partly.or_else(|| who_may_set_the_user(it.id, store)))
        }
    };
    let is_idle = store[it.id].facts.has(Fact::IsIdle);
    let doubt = doubt.or_else(|| is_idle.then(|| "no pod runs from it when it is deployed".into()));
    let fault = Fault::new(&IMAGE, message).help(help).at(it.field.clone()).omission();
    Some(match doubt {
        Some(doubt) => fault.severity(Severity::Warning).more_help(&doubt),
        None => fault,
    })
}

fn who_may_set_the_user(workload: ObjectId, store: &Store<'_>) -> Option<String> {
    let own = store.around(workload);
    let recorded = own.settings.cluster.file().into_iter().flat_map(|file| file.apis());
    let mut apis = recorded.chain(own.settings.api_versions.iter().map(String::as_str));
    let ids = || (0..store.targets.len()).flat_map(|target| store.ids_of(target));
    if apis.any(|api| api.contains(".openshift.io"))
        || ids().any(|id| store[id].identity.group().ends_with(".openshift.io"))
    {
        return Some("OpenShift sets the user of most pods".into());
    }
    let sets_user = |id: &ObjectId| store.load(*id).is_some_and(|policy| policy.root().written().contains("runAsUser"));
    let mutator = ids().filter(|&id| is_mutator(&store[id].identity)).find(sets_user)?;
    Some(format!("{} may set the user", store[mutator].identity))
}

fn gaps(image: &Reference, fit: &Fit, is_for_all: bool) -> Vec<Gap> {
    let remedy = |error: &DownloadError| match error {
        DownloadError::NotCached => "run `kubevet fetch --images`, or pass --allow-network",
        DownloadError::Failed(_) | DownloadError::Absent => "check the address, and log in with `docker login`",
        other => other.remedy(),
    };
    let (host, mut gaps) = (image.registry(), Vec::new());
    match &fit.failure {
        Some(error @ DownloadError::NotCached) if is_for_all => {
            gaps.push(Gap::new("the cache has no answer about an image", remedy(error)).of(Lack::Download));
        }
        Some(DownloadError::NotCached) | None => {}
        Some(error) => {
            gaps.push(Gap::new(format!("an image on {host} could not be looked up: {error}"), remedy(error)))
        }
    }
    if let Some(error) = &fit.stale {
        gaps.push(Gap::new(format!("an older answer about an image on {host} is used: {error}"), remedy(error)));
    }
    gaps
}
