//! Warnings on inputs that a renderer accepts in silence, though they change nothing.

use super::Store;
use crate::common::model::{Fault, Helm, LineOf, Place, Problem, Recipe, Rule, Severity, Subject, Target, UnusedInput};
use crate::common::model::{Help, Suggestion};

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
    explanation: "kustomize skips such a patch without a word. Correct the target, or remove the patch. \
        A kustomization applies its patches before its own `namePrefix`, `nameSuffix` and `namespace`, \
        so the target must name the object as it was before them. \
        Patches of a component are exempt, since they are written for many overlays.",
    failing: kustomization!(
        "patches:\n  - target: {kind: Pod, name: api}\n    patch: '- {op: add, path: /spec/hostname, value: web}'\n"
    ),
    passing: kustomization!(
        "patches:\n  - target: {kind: Pod, name: web}\n    patch: '- {op: add, path: /spec/hostname, value: web}'\n"
    ),
};

static UNUSED_IMAGE: Rule = Rule {
    id: "render/unused-image",
    severity: Severity::Warning,
    summary: "An `images` entry changes no image.",
    explanation: "kustomize skips such an entry without a word, so the old image is deployed. \
        `name` is the image, without its tag, as the bases leave it; it is not the container's name. \
        Entries of a component are exempt, since they are written for many overlays.",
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
    summary: "The chart never reads a key of a user's values.",
    explanation: "helm accepts any key, so one that is misspelt, stands under the wrong parent, or has been renamed \
        leaves the chart's default in force. The chart neither declares this key in its `values.yaml` nor reads it in \
        any branch of a template. A key in a map that the chart passes on whole draws no finding. Nor does a global, \
        a key that holds a YAML anchor, or a key in a file that another chart gets too, unless it is spelt almost \
        like a known one.",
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

pub fn problem(input: UnusedInput, place: Place) -> Problem {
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
        UnusedInput::Image { name, similar_name } => {
            Fault::new(&UNUSED_IMAGE, format!("no container has the image {name}, so the entry changes nothing"))
                .help(similar_name.map_or("name the image as the bases leave it, or remove the entry".into(), suggest))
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
                    "look for its present name in the chart's values.yaml, or remove it",
                ),
            )
        }
    };
    fault.about(Subject::Place(place.of(line_of)))
}
