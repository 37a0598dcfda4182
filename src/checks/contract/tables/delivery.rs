//! The tools that apply objects: Helm, Argo CD and Flux.

use super::super::site::{BOTH, Metadata, OBJECT, ReadAt};
use super::super::terms::{Controller, known, term};
use super::super::types::ValueRule::{Code, List, Options, Trimmed, Word, WordInAnyCase};
use super::super::types::{BadValue, Checked, INT, ValueRule, require, require_form};
use crate::checks::{Cursor, quoted};
use crate::common::model::ARGO_HOOK;
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::suggest::nearest;

pub static HELM: Controller = Controller {
    rule: &rule!(
        "contract/helm",
        Error,
        "Helm cannot read a hook or resource-policy annotation.",
        "One unknown event in `helm.sh/hook` drops the whole object from the release, with no more than a log line. \
        A bad weight counts as 0, a bad delete policy switches the default one off, and only exactly `keep` keeps \
        an object.",
        annotated!(ConfigMap, "helm.sh/hook"),
        "pre-install,pre-update",
        "pre-install,pre-upgrade"
    ),
    domains: &["helm.sh"],
    terms: &[
        term("hook", &OBJECT, List(&Trimmed(&Code(helm_event))), "helm drops the whole object from the release"),
        term("hook-weight", &OBJECT, INT, "helm counts it as 0"),
        term(
            "hook-delete-policy",
            &OBJECT,
            Code(helm_delete_policies),
            "helm ignores it, and no longer applies the default before-hook-creation",
        ),
        term("resource-policy", &OBJECT, Word(&["keep"]), "an upgrade that drops the object deletes it"),
        known("chart hook-output-log-policy"),
    ],
    across: None,
};

fn helm_delete_policies(text: &str) -> Checked {
    const DEFAULT: &str = "before-hook-creation";
    let checked = List(&Trimmed(&WordInAnyCase(&[DEFAULT, "hook-succeeded", "hook-failed"]))).check(text);
    let has_default = text.split(',').any(|policy| policy.trim().eq_ignore_ascii_case(DEFAULT));
    checked.map_err(|flaw| if has_default { flaw.so("helm ignores it").warning() } else { flaw })
}

fn helm_event(event: &str) -> Checked {
    require(!event.eq_ignore_ascii_case("crd-install"), || {
        BadValue::new("crd-install is a hook of Helm 2")
            .warning()
            .so("helm drops the object, though Argo CD applies it")
            .help("move the definition to the chart's crds/ folder")
    })?;
    const EVENTS: ValueRule = WordInAnyCase(&[
        "pre-install",
        "post-install",
        "pre-upgrade",
        "post-upgrade",
        "pre-rollback",
        "post-rollback",
        "pre-delete",
        "post-delete",
        "test",
        "test-success",
    ]);
    EVENTS.check(event)
}

const APPLICATION: ReadAt = ReadAt { is_home: |site| site.is(&["Application"]), ..OBJECT };
const ARGO_PHASE: ValueRule = Word(&["PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"]);
const ARGO_DELETE_POLICY: ValueRule = Word(&["HookSucceeded", "HookFailed", "BeforeHookCreation"]);

pub static ARGO_CD: Controller = Controller {
    rule: &rule!(
        "contract/argo-cd",
        Error,
        "Argo CD cannot read a sync annotation or option.",
        "Argo CD compares hooks and options exactly, case included, and silently ignores the rest. An object \
        that should not be pruned is then pruned, and one whose hook is unknown is never applied.",
        annotated!(ConfigMap, "argocd.argoproj.io/sync-options"),
        "prune=false",
        "Prune=false"
    ),
    domains: &["argocd.argoproj.io"],
    terms: &[
        term("sync-wave", &OBJECT, INT, "Argo CD falls back on the Helm weight, or on wave 0"),
        term(
            "hook",
            &OBJECT,
            Options(&ARGO_PHASE),
            "Argo CD ignores it, and never applies an object that has no known hook",
        ),
        term("hook-delete-policy", &OBJECT, Options(&ARGO_DELETE_POLICY), "Argo CD ignores it"),
        term("sync-options", &OBJECT, Options(&Code(sync_option)), "Argo CD ignores it"),
        term("compare-options", &APPLICATION, Options(&Code(application_compare_option)), "Argo CD ignores it"),
        term("compare-options", &OBJECT, Options(&Code(compare_option)), "Argo CD ignores it"),
    ],
    across: Some(empty_argo_hook),
};

const SWITCH: &[&str] = &["true", "false"];
const GUARD: &[&str] = &["false", "confirm", "true"];

/// The options that both an Application and one of its objects can have.
const SHARED_OPTIONS: [(&str, &[&str]); 8] = [
    ("Prune", GUARD),
    ("Delete", GUARD),
    ("Validate", SWITCH),
    ("SkipDryRunOnMissingResource", SWITCH),
    ("PruneLast", SWITCH),
    ("Replace", SWITCH),
    ("Force", SWITCH),
    ("ServerSideApply", SWITCH),
];

const APPLICATION_OPTIONS: [(&str, &[&str]); 6] = [
    ("CreateNamespace", SWITCH),
    ("ApplyOutOfSyncOnly", SWITCH),
    ("RespectIgnoreDifferences", SWITCH),
    ("FailOnSharedResource", SWITCH),
    ("ClientSideApplyMigration", SWITCH),
    ("PrunePropagationPolicy", &["foreground", "background", "orphan"]),
];

/// The `syncOptions` of an Application, or of an ApplicationSet's template.
pub fn application_sync_options(root: Cursor<'_>) {
    let spec = match (root.object().group(), root.object().kind()) {
        ("argoproj.io", "Application") => root.at("spec"),
        ("argoproj.io", "ApplicationSet") => root.at("spec").at("template").at("spec"),
        _ => return,
    };
    let options = [&SHARED_OPTIONS[..], &APPLICATION_OPTIONS].concat();
    for item in spec.at("syncPolicy").at("syncOptions").items() {
        let Some(text) = item.str().filter(|text| !text.contains(['{', '$'])) else { continue };
        if let Err(flaw) = option(text, &options, "remove it, or look its name up") {
            item.report(flaw.warning().into_fault(ARGO_CD.rule, "Argo CD ignores it"));
        }
    }
}

fn sync_option(item: &str) -> Checked {
    require_form(item.contains('='), item, "of the form Option=value", "write it as in `Prune=false`")?;
    let advice = "options such as CreateNamespace belong in the Application's `spec.syncPolicy.syncOptions`";
    option(item, &SHARED_OPTIONS, advice)
}

fn compare_option(item: &str) -> Checked {
    const IGNORE: &str = "IgnoreExtraneous";
    if item.eq_ignore_ascii_case(IGNORE) {
        return Word(&[IGNORE]).check(item);
    }
    let meant = (!item.contains('=')).then(|| Suggestion::replace_word(item, IGNORE));
    let help = Help::either(meant, "only an Application takes other options than IgnoreExtraneous");
    Err(BadValue::not(item, "an option that is read here").warning().help(help))
}

fn application_compare_option(item: &str) -> Checked {
    if item.contains('=') {
        option(item, &[("ServerSideDiff", SWITCH), ("IncludeMutationWebhook", SWITCH)], "remove it")
    } else {
        compare_option(item)
    }
}

/// `advice` is for a name that is like none of the options.
fn option(item: &str, options: &[(&str, &[&str])], advice: &str) -> Checked {
    let (name, value) = item.split_once('=').unwrap_or((item, ""));
    let Some((known, values)) = options.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())) else {
        let help = Help::either(
            nearest(name, options.iter().map(|(known, _)| *known))
                .map(|similar| Suggestion::replace_word(name, similar)),
            advice,
        );
        return Err(BadValue::not(item, "an option that is read here").warning().help(help));
    };
    require(*known == name && values.contains(&value), || {
        let meant = values.iter().find(|known| known.eq_ignore_ascii_case(value.trim()));
        let help = format!("write `{known}={}`", meant.map_or_else(|| values.join("|"), ToString::to_string));
        BadValue::new(format!("{} is not spelt as the option is", quoted(item))).help(help)
    })
}

fn empty_argo_hook(site: Metadata<'_>) {
    let is_empty = |hook: &str| hook.split(',').all(|item| item.trim().is_empty());
    if let Some(hook) = site.annotation(ARGO_HOOK).filter(|hook| !site.is_template && is_empty(hook.text()))
        && site.annotation("helm.sh/hook").is_none()
    {
        let flaw = BadValue::new("the annotation names no hook").help("name one, or remove the annotation");
        hook.report(flaw.into_fault(ARGO_CD.rule, "Argo CD never applies the object"));
    }
}

const EITHER: ReadAt = ReadAt { maps: BOTH, ..OBJECT };
const APPLY_POLICY: ValueRule = WordInAnyCase(&["Override", "Merge", "IfNotPresent", "Ignore"]);
const TOGGLE: ValueRule = WordInAnyCase(&["enabled", "disabled"]);

pub static FLUX: Controller = Controller {
    rule: &rule!(
        "contract/flux",
        Error,
        "Flux cannot read a `kustomize.toolkit.fluxcd.io` label or annotation, or a field of a source or an ImagePolicy.",
        "Its switches take `enabled` and `disabled`, not booleans. With anything else the default applies: the \
        object is pruned, reconciled and has its variables substituted. A HelmRepository needs `type: oci` for a URL \
        that starts with oci://, and only for that. A `branch` has no refs/heads/ before it, and `extract` needs \
        its group in `pattern`.",
        annotated!(ConfigMap, "kustomize.toolkit.fluxcd.io/prune"),
        "\"false\"",
        "disabled"
    ),
    domains: &["kustomize.toolkit.fluxcd.io"],
    terms: &[
        term("prune", &EITHER, TOGGLE, "Flux prunes the object"),
        term("reconcile", &EITHER, TOGGLE, "Flux goes on reconciling the object"),
        term("force", &EITHER, TOGGLE, "Flux does not replace the object"),
        term("ssa", &EITHER, APPLY_POLICY, "Flux acts as with Override"),
        term("substitute", &EITHER, Word(&["disabled", "enabled"]), "Flux substitutes variables in the object"),
        known("name namespace"),
    ],
    across: None,
};
