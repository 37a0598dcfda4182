//! Weighs each fault against what is not known of its target. A doubt excuses only a fault that its cause could fix.

mod texts;

use crate::checks::{api, contract, placeholder, refs, schema, unused, value};
use crate::common::model::{Doubt, Doubts, Fault, Gap, Object, Severity, Standing, TargetKind, Unknown, has_mark};
use crate::render::replay::Dependence;
use crate::render::tool::rules::MISSING_FILE;
use crate::text::syntax::blanks;
use crate::text::syntax::go::decode_base64_text;

const CHECK_IN_FULL: &str = "to check these too, run `kubevet PATH`, or add the path to `targets` in kubevet.yaml";

/// What a fault is in.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    Object(&'a Object),
    /// A document that does not parse, and the lines around the spot where the parser stopped.
    Text {
        document: &'a str,
        lines: &'a str,
    },
    /// The Flux or Argo CD object that deploys the target.
    Owner,
    /// The target as a whole. `has_templates` says that it has failed, and that one of its files is a template.
    Target {
        has_templates: bool,
    },
}

pub struct Case<'a> {
    pub fault: &'a Fault,
    pub site: Site<'a>,
    pub standing: Standing,
    /// A tool deploys the target, from a checkout that may hold files which git ignores.
    pub may_have_ignored_files: bool,
    /// A chart is rendered with the values for its own tests.
    pub has_test_values: bool,
    pub kind: TargetKind,
    pub doubts: &'a Doubts,
    /// It takes a replay, so it is asked last.
    pub dependence: &'a dyn Fn() -> Dependence,
    /// Why a stand-in for a dependency or for the cluster makes the fault uncertain. That takes a replay too.
    pub stand_in: &'a dyn Fn() -> Option<String>,
}

pub enum Ruling {
    Stands,
    /// It is a warning, for this reason.
    Lowered(String),
    /// It is no finding, and is counted as unchecked.
    Counted(Gap),
}

/// The one place where what is unknown changes a verdict.
pub fn weigh(case: &Case<'_>) -> Ruling {
    // The user has asked to be told of these.
    if case.fault.rule == &placeholder::CUSTOM {
        return Ruling::Stands;
    }
    if !case.standing.is_certain() && case.is_for_another_tool() {
        return Ruling::Counted(of_other_tool());
    }
    if let Some(gap) = case.doubts.iter().find_map(|doubt| case.counted_by(doubt)) {
        return Ruling::Counted(gap);
    }
    let is_error = case.fault.severity == Severity::Error;
    if case.kind == TargetKind::Helm && !case.standing.is_certain() && case.awaits_installer(is_error) {
        let remedy = "set these values in a ci/*.yaml file of the chart, or with --set";
        return Ruling::Counted(Gap::new("fields that a chart leaves for its user to fill in", remedy));
    }
    if !is_error {
        return case.gap_of_idle_warning().map_or(Ruling::Stands, Ruling::Counted);
    }
    if case.is_computed_from_sample() {
        let remedy = "give the chart's required values with --set or --values";
        return Ruling::Counted(Gap::new("fields that a chart computes from a sample value", remedy));
    }
    if case.may_have_ignored_files && case.fault.rule == &MISSING_FILE && case.fault.is_omission {
        let reason = "a file that git ignores, and that an earlier step may write";
        return Ruling::Counted(Gap::new(reason, "run kubevet after that step"));
    }
    match case.doubts.iter().find(|doubt| case.is_lowered_by(&doubt.unknown)) {
        Some(doubt) if case.is_left_to(&doubt.unknown) => Ruling::Counted(Gap::new(
            format!("empty fields and placeholders, since {}", described(doubt)),
            CHECK_IN_FULL,
        )),
        Some(doubt) => Ruling::Lowered(format!("this is not certain: {}", described(doubt))),
        None => (case.stand_in)().map_or(Ruling::Stands, Ruling::Lowered),
    }
}

fn of_other_tool() -> Gap {
    Gap::new("templates and other tools' files", "to check such a file fully, run `kubevet FILE --var NAME=VALUE`")
}

fn described(doubt: &Doubt) -> String {
    match &doubt.place {
        Some(place) => format!("{} ({})", doubt.cause, place.file),
        None => doubt.cause.clone(),
    }
}

impl Case<'_> {
    fn counted_by(&self, doubt: &Doubt) -> Option<Gap> {
        let mark = doubt.unknown.mark();
        let has_own_mark = |text: &str| mark.as_ref().is_some_and(|mark| has_mark(text, mark));
        let holds_sample = || self.any_text(has_own_mark);
        let (is_excused, reason, remedy) = match doubt.unknown {
            Unknown::Sample(_) => (holds_sample(), "fields with a sample value", "give the value with --set or --var"),
            // No number can be a string.
            Unknown::Number(_) => (
                self.fault.rule != &schema::WRONG_TYPE && holds_sample(),
                "fields with a sample value",
                "give the value with --set or --var",
            ),
            Unknown::Image(_) => (
                self.fault.rule == &value::IMAGE && self.any_text(|text| doubt.unknown.is_of_image(text)),
                "images that are replaced later",
                "nothing is needed",
            ),
            // The other rules skip such a field themselves.
            Unknown::Variable(_) => (
                self.fault.rule.family() == "policy" && self.any_line(has_own_mark),
                "policies on fields with a variable",
                "give the value with --var",
            ),
            Unknown::OptionalApis => (
                self.fault.rule == &schema::OPTIONAL_API,
                "whether the cluster serves an alpha or beta API",
                "make sure that `--runtime-config` names the API",
            ),
            Unknown::VaultPaths => (
                self.any_line(blanks::has_vault_path),
                "fields with a value from a secret store",
                "render with the plugin, and pipe the output to `kubevet -`",
            ),
            Unknown::NodePorts(first, last) => (
                self.fault.rule == &api::NODE_PORT
                    && self.any_text(|port| port.parse().is_ok_and(|port: i64| (first..=last).contains(&port))),
                "node ports outside the default range",
                "make sure that this cluster has that range",
            ),
            Unknown::Templating => (
                self.is_unfilled(),
                "fields that are filled in later",
                "give the variables a value with --var NAME=VALUE",
            ),
            Unknown::LaterSteps => {
                (self.is_unfilled() || self.could_be_completed(), "placeholders and missing fields", CHECK_IN_FULL)
            }
            _ => return None,
        };
        is_excused.then(|| Gap::new(format!("{reason}, since {}", described(doubt)), remedy))
    }

    /// Some warnings matter only once the target is applied and runs.
    fn gap_of_idle_warning(&self) -> Option<Gap> {
        let rule = self.fault.rule;
        let is_of_applying =
            [&schema::APPLY_MODE, &schema::DEPRECATED_API, &refs::DUPLICATE, &unused::UNUSED_IMAGE].contains(&rule);
        if self.standing == Standing::Leftover && (is_of_applying || matches!(rule.family(), "deploy" | "policy")) {
            Some(Gap::new("the rollout of files that nothing is known to deploy", CHECK_IN_FULL))
        } else if self.has_test_values && rule.family() == "deploy" {
            Some(Gap::new("the rollout of a chart with its test values", "pass the file with --values"))
        } else {
            None
        }
    }

    fn is_computed_from_sample(&self) -> bool {
        let Site::Object(object) = self.site else { return false };
        let (node, _) = object.root().nearest(self.fault.field.steps());
        // A condition in a block can explain only what the block lacks.
        (self.fault.is_omission || !(node.is_map() || node.is_list()))
            && self.fault.rule != &schema::WRONG_TYPE
            && self.doubts.iter().any(|doubt| matches!(doubt.unknown, Unknown::Sample(_)))
            && (self.dependence)() == Dependence::Sample
    }

    /// Whether the fault is just the empty place for what is not known. A warning would ask for nothing.
    fn is_left_to(&self, unknown: &Unknown) -> bool {
        match unknown {
            Unknown::Additions => !self.standing.is_certain(),
            Unknown::Values => match (self.dependence)() {
                Dependence::NoValue => false,
                Dependence::Default | Dependence::Sample => self.fault.is_omission,
                Dependence::BlankDefault => true,
            },
            _ => false,
        }
    }

    /// Whether a file is missing, and another path that exists was probably meant.
    fn is_wrong_path(&self) -> bool {
        self.fault.rule == &MISSING_FILE && self.fault.help.as_ref().is_some_and(|help| help.suggestion.is_some())
    }

    fn is_lowered_by(&self, unknown: &Unknown) -> bool {
        match unknown {
            Unknown::Additions => self.fault.is_omission,
            // What nothing deploys may be in no cluster, and then there is nothing to update.
            Unknown::LaterSteps => {
                self.is_wrong_path() || (self.standing == Standing::Leftover && self.fault.rule.family() == "update")
            }
            Unknown::Bases => self.fault.is_omission && self.fault.rule.family() == "placeholder",
            Unknown::Values => match self.site {
                Site::Object(_) => !self.is_in_one_field() || (self.dependence)() != Dependence::NoValue,
                Site::Text { .. } | Site::Owner | Site::Target { .. } => false,
            },
            _ => false,
        }
    }

    /// Whether the field alone shows the fault, so that no other value can fix it.
    fn is_in_one_field(&self) -> bool {
        let rule = self.fault.rule;
        rule.family() == "placeholder"
            || (!self.fault.is_omission
                && self.fault.related.is_empty()
                && (matches!(rule.family(), "yaml" | "schema" | "value" | "contract")
                    || [&api::NAME, &api::LABEL, &api::INVALID].contains(&rule)))
    }

    /// Whether a field holds a default of the chart that is blank, or asks to be replaced.
    fn awaits_installer(&self, is_error: bool) -> bool {
        let asks = |text: &str| blanks::blank(text).is_some_and(|blank| !blank.contains('{'));
        // The server admits what breaks a contract, so nothing would tell the user to fill it in.
        let is_refused = is_error && self.fault.rule.family() != "contract";
        matches!(self.site, Site::Object(_))
            && (self.any_line(asks)
                || self.is_described_by_default()
                || (is_refused && (self.dependence)() == Dependence::BlankDefault))
    }

    /// Whether a default of the chart has a few words, such as `JSON data`, in place of a file or a ciphertext.
    fn is_described_by_default(&self) -> bool {
        let Site::Object(object) = self.site else { return false };
        let is_words = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphabetic() || b" _-".contains(&byte));
        let text = object.root().nearest(self.fault.field.steps()).0.spelling();
        [&value::EMBEDDED_FILE, &contract::SEALED_SECRET].contains(&self.fault.rule)
            && !text.is_empty()
            && is_words(decode_base64_text(text).as_deref().unwrap_or(text))
            && (self.dependence)() == Dependence::Default
    }

    /// Whether a step could fix the fault by adding something.
    fn could_be_completed(&self) -> bool {
        let rule = self.fault.rule;
        let is_missing = self.fault.is_omission && rule.family() != "placeholder";
        matches!(self.site, Site::Owner)
            || is_missing
            || (rule == &MISSING_FILE && !self.is_wrong_path())
            || rule == &api::REFERENCE
    }
}
