//! Warnings on inputs that a renderer accepts in silence, though they change nothing.

use super::Store;
use crate::common::model::{Fault, Helm, LineOf, Place, Problem, Recipe, Rule, Severity, Subject, Target, UnusedInput};
use crate::common::model::{Gap, Help, Suggestion};

pub static RULES: &[&Rule] = &[&UNUSED_PATCH, &UNUSED_IMAGE, &OVERWRITTEN, &UNUSED_VALUE];

/// A kustomization over one pod, with more fields.
macro_rules! kustomization {
    ($fields:literal) => {
        concat!(
            "# file: kustomization.yaml\nresources: [pod.yaml]\n",
            $fields,
            "# file: pod.yaml\napiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n",
            "spec:\n  containers:\n    - name: web\n      image: example.com/web:1.0\n",
        )
    };
}

/// A chart with one value, and a user's values file.
macro_rules! chart {
    ($values:literal) => {
        concat!(
            "# file: values-prod.yaml\n",
            $values,
            "# file: values.yaml\nlogLevel: debug\n",
            "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n",
            "# file: templates/settings.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n",
            "data:\n  level: {{ .Values.logLevel }}\n",
        )
    };
}

static UNUSED_PATCH: Rule = Rule {
    id: "render/unused-patch",
    severity: Severity::Warning,
    summary: "A patch's `target` matches no object.",
    explanation: "kustomize ignores such a patch. Correct the target, or remove the patch. A kustomization applies \
        its patches before its own `namePrefix`, `nameSuffix` and `namespace`. So with `namePrefix: prod-`, the \
        target is `web` and not `prod-web`. Patches of a component are not reported, because many overlays share a \
        component. A patch is counted as unchecked if the build has no object of its kind, none of its name, and no \
        Flux or Argo CD object that may deploy one.",
    failing: kustomization!(
        "patches:\n  - target: {kind: Pod, name: api}\n    patch: '- {op: add, path: /spec/hostname, value: web}'\n"
    ),
    passing: kustomization!(
        "patches:\n  - target: {kind: Pod, name: web}\n    patch: '- {op: add, path: /spec/hostname, value: web}'\n"
    ),
};

pub static UNUSED_IMAGE: Rule = Rule {
    id: "render/unused-image",
    severity: Severity::Warning,
    summary: "An `images` entry changes no image.",
    explanation: "kustomize ignores such an entry, so the old image is deployed. `name` must be the image that the \
        bases render, without its tag. It is not the name of the container. Entries of a component are not reported, \
        because many overlays share a component. Neither is a list with three or more images that resemble no image \
        of the build.",
    failing: kustomization!("images:\n  - name: web\n    newTag: '2.0'\n"),
    passing: kustomization!("images:\n  - name: example.com/web\n    newTag: '2.0'\n"),
};

static OVERWRITTEN: Rule = Rule {
    id: "render/overwritten",
    severity: Severity::Warning,
    summary: "A later step of the build overwrites what a patch or an `images` entry sets.",
    explanation: "kustomize applies patches, then `replicas`, then `images`, then `replacements`, in whatever order they \
        are written. So the line has no effect, and an edit to it deploys nothing. An overlay that overrides its base is \
        not reported, unless a replacement undoes a tag that `images` has pinned.",
    failing: kustomization!(
        "images: [{name: example.com/web, newTag: '2.0'}]\npatches:\n  - target: {kind: Pod}\n    \
        patch: '- {op: replace, path: /spec/containers/0/image, value: \"example.com/web:3.0\"}'\n"
    ),
    passing: kustomization!("images: [{name: example.com/web, newTag: '3.0'}]\n"),
};

static UNUSED_VALUE: Rule = Rule {
    id: "render/unused-value",
    severity: Severity::Warning,
    summary: "You set a value that the chart never reads.",
    explanation: "helm accepts any key. If a key is misspelt, is under the wrong parent, or was renamed by the chart, \
        helm uses the default in its place. This key is not in the chart's `values.yaml`, and no template reads \
        it.\n\nKeys in a map that a template prints whole, as with `toYaml`, are not reported. Globals, keys with a \
        YAML anchor, and keys in a file that several charts share are reported only if they look like a typo.",
    failing: chart!("loglevel: warn\n"),
    passing: chart!("logLevel: warn\n"),
};

/// Whether the key stands in a values file that another chart gets too, and is no typo.
pub fn may_be_for_other_chart(input: &UnusedInput, place: &Place, target: &Target, store: &Store<'_>) -> bool {
    let (UnusedInput::Value { meant, .. }, Recipe::Helm(release)) = (input, &target.recipe) else { return false };
    let Some(file) = release.values_files().find(|file| target.repository.files.display(file) == place.file) else {
        return false;
    };
    let shares_it = |other: &Helm| other.chart != release.chart && other.values_files().any(|it| it == file);
    meant.is_empty()
        && store.targets.iter().any(|it| matches!(&it.target.recipe, Recipe::Helm(other) if shares_it(other)))
}

/// A `Gap` if no object of the build can have been meant.
pub fn problem(input: UnusedInput, place: Place) -> Result<Problem, Gap> {
    let line_of = match input {
        UnusedInput::Value { .. } => LineOf::Values,
        // The patch may be for a Secret.
        UnusedInput::Overwritten { ref field, .. } if !matches!(&**field, "image" | "replicas") => LineOf::SecretData,
        _ => LineOf::Object,
    };
    let suggest = |name: String| Help::from(Suggestion::ReferTo(name));
    let fault = match input {
        UnusedInput::Patch { wrong_key, similar_name } => {
            let help = match (wrong_key.as_deref(), similar_name) {
                (Some("name"), Some(name)) => suggest(name),
                (Some(key), _) => format!("correct its {key}, or remove the patch").into(),
                (None, _) => "correct the target, or remove the patch".into(),
            };
            Fault::new(&UNUSED_PATCH, "the patch's target matches no object, so it is never applied").help(help)
        }
        UnusedInput::PatchOfAbsentKind => {
            let remedy = "remove the patch, or add the object that it is for";
            return Err(Gap::new("patches for a kind of object that the build does not have", remedy));
        }
        UnusedInput::Image { name, similar_name } => {
            Fault::new(&UNUSED_IMAGE, format!("no container has the image {name}, so the entry changes nothing")).help(
                similar_name.map_or("use the image name that the bases render, or remove the entry".into(), suggest),
            )
        }
        UnusedInput::EmptyImage => {
            Fault::new(&UNUSED_IMAGE, "the entry changes nothing").help("give it a newName, newTag or digest")
        }
        UnusedInput::Overwritten { field, step } => {
            Fault::new(&OVERWRITTEN, format!("{step} overwrites the {field:.80} that is set here"))
                .help("set the value in that later step, and remove it here")
        }
        UnusedInput::Value { path, meant, field } => {
            Fault::new(&UNUSED_VALUE, format!("the chart has no value {path}, so it changes nothing")).at(field).help(
                Help::either(
                    (!meant.is_empty()).then_some(Suggestion::ReferToOneOf(meant)),
                    "look up the current name in the chart's values.yaml, or remove the value",
                ),
            )
        }
    };
    Ok(fault.about(Subject::Place(place.of(line_of))))
}
