//! Which images a run asks about: those that a change adds, or all of them.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::select::{Role, RunTarget, Selection};
use crate::checks::images::{self, Pull, Questions};
use crate::checks::{Store, TargetObjects, Verdicts};
use crate::common::config::ImageChoice;
use crate::common::model::{SAMPLE_PREFIX, has_mark};
use crate::plan::deployers::gitops::ANY_COMMIT;
use crate::plan::image_builds::ImageBuilds;
use crate::render::Renderer;

/// `run_targets` are in the order of the store's targets.
pub fn check(
    store: &Store<'_>,
    run_targets: &[&RunTarget],
    so_far: &Verdicts,
    selection: &Selection,
    renderer: &Renderer,
) -> Verdicts {
    let (images, choice) = (&renderer.toolbox.downloads.images, renderer.settings().images);
    let is_for_all = choice == ImageChoice::All;
    let change = selection.change.as_ref().map(|(change, _)| change);
    if choice == ImageChoice::None || (!is_for_all && (change.is_none() || !images.may_answer())) {
        return Verdicts::new();
    }
    let pairs = change.iter().flat_map(|change| &change.pairs);
    let pairs: FxHashMap<_, _> = pairs.filter_map(|pair| Some((pair.after.as_ref()?.id, pair))).collect();
    let earlier_pulls = |run_target: &&RunTarget| -> Option<FxHashSet<Pull>> {
        if run_target.role != Role::Selected {
            return None;
        }
        let mut pulls = FxHashSet::default();
        if !is_for_all && let Some(before) = &pairs.get(&run_target.target.id)?.before {
            for object in change?.earlier.render(before).unwrap_or_default().objects() {
                pulls.extend(images::pulls(&object).into_iter().map(|(_, pull)| pull));
            }
        }
        Some(pulls)
    };
    let builds = ImageBuilds::default();
    let questions = Questions {
        images,
        earlier: run_targets.par_iter().map(earlier_pulls).collect(),
        is_for_all,
        holds_sample: &holds_sample,
        builder: &|target, image| builds.file_for(image, &target.repository, renderer.settings()),
    };
    images::check(store, &questions, so_far)
}

fn holds_sample(objects: &TargetObjects<'_>, image: &str) -> bool {
    let mut marks =
        objects.render.doubts.iter().chain(objects.settings.doubts.iter()).filter_map(|it| it.unknown.mark());
    image.contains(SAMPLE_PREFIX)
        || image.contains(&ANY_COMMIT[..7])
        || marks.any(|mark| has_mark(image, &mark))
        || objects.render.doubts.replaces_image(image)
}
