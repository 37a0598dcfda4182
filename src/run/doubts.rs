//! Weighs each fault against what is not known of its target. A doubt excuses only a fault that its cause could fix.

use crate::checks::{api, document, placeholder, schema, value};
use crate::common::model::{Doubt, Doubts, Fault, Focus, Gap, Object, Severity, Standing, TargetKind, Unknown};
use crate::render::replay::Dependence;
use crate::render::tool::rules::MISSING_FILE;
use crate::text::path::FieldPath;
use crate::text::syntax::blanks;
use crate::text::syntax::go::decode_base64_text;
use crate::text::yaml::Node;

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
    pub kind: TargetKind,
    pub doubts: &'a Doubts,
    /// It takes a replay, so it is asked last.
    pub dependence: &'a dyn Fn() -> Dependence,
    /// Why a stand-in for a dependency makes the object uncertain. That takes a replay too.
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
        return Ruling::Stands;
    }
    if case.may_have_ignored_files && case.fault.rule == &MISSING_FILE && case.fault.is_omission {
        return Ruling::Lowered("this is not certain: git ignores the file, so an earlier step may write it".into());
    }
    match case.doubts.iter().find(|doubt| case.is_lowered_by(&doubt.unknown)) {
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
        let holds_sample = || doubt.unknown.mark().is_some_and(|mark| self.any_text(|text| contains(text, &mark)));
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
            Unknown::Templating => (
                self.is_unfilled(),
                "fields that are filled in later",
                "give the variables a value with --var NAME=VALUE",
            ),
            Unknown::LaterSteps => (
                self.is_unfilled() || self.could_be_completed(),
                "placeholders and missing fields",
                "to check these too, run `kubevet PATH`, or add the path to `targets` in kubevet.yaml",
            ),
            _ => return None,
        };
        is_excused.then(|| Gap::new(format!("{reason}, since {}", described(doubt)), remedy))
    }

    fn is_lowered_by(&self, unknown: &Unknown) -> bool {
        match unknown {
            Unknown::Additions => self.fault.is_omission,
            // What nothing deploys may be in no cluster, and then there is nothing to update.
            Unknown::LaterSteps => self.standing == Standing::Leftover && self.fault.rule.family() == "update",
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
            && (self.any_line(asks) || (is_refused && (self.dependence)() == Dependence::BlankDefault))
    }

    /// Whether a step could fix the fault by adding something.
    fn could_be_completed(&self) -> bool {
        let rule = self.fault.rule;
        let is_missing = self.fault.is_omission && rule.family() != "placeholder";
        matches!(self.site, Site::Owner) || is_missing || rule == &MISSING_FILE || rule == &api::REFERENCE
    }

    /// Whether a file's own content says that a tool works on it before any cluster gets it.
    fn is_for_another_tool(&self) -> bool {
        let is_plain = self.kind == TargetKind::Plain;
        let is_template = |text: &str| is_plain && blanks::actions(text).any(|action| !blanks::is_helm_action(action));
        match self.site {
            Site::Object(object) => {
                let is_own = |text: &str| object.group() == "kyverno.io" && blanks::reads_kyverno_variable(text);
                // kpt and kustomize read such an object, and keep it from the cluster.
                (is_plain && object.annotation("config.kubernetes.io/local-config") == Some("true"))
                    || self.any_line(|text| {
                        text.starts_with("ko://")
                            || blanks::asks_for_a_value(text)
                            || (is_template(text) && !is_own(text))
                    })
            }
            Site::Text { document, lines } => {
                self.is_syntax()
                    && self.kind != TargetKind::Helm
                    && (blanks::has_control_line(document) || is_template(lines))
            }
            // `.gitignore` says that the file is not meant to be committed.
            Site::Target { .. } if self.fault.rule == &MISSING_FILE => self.fault.is_omission,
            Site::Target { has_templates } => has_templates,
            Site::Owner => false,
        }
    }

    /// Whether the fault is in text that some tool replaces. Only a step that fills `$(NAME)` excuses that.
    fn is_unfilled(&self) -> bool {
        match self.site {
            Site::Object(object) => {
                // A key without a value is a slot for a tool such as yq.
                let (node, depth) = object.root().nearest(self.fault.field.steps());
                let is_slot = self.fault.is_omission && depth == self.fault.field.steps().len() && node.is_null();
                is_slot || self.any_line(blanks::has_mark)
            }
            Site::Owner => false,
            Site::Text { document, lines } => {
                let stands_alone = |line: &&str| line.trim_start().starts_with(['$', '<', '.', '{', '_', '@', '%']);
                let mut suspects = lines.lines().chain(document.lines().filter(stands_alone));
                self.is_syntax()
                    && suspects.any(|line| !line.trim_start().starts_with('#') && blanks::has_mark(line.trim()))
            }
            Site::Target { has_templates } => has_templates,
        }
    }

    fn is_syntax(&self) -> bool {
        self.fault.rule == &document::SYNTAX
    }

    /// Whether the key or the value at fault is one line that passes a test.
    fn any_line(&self, test: impl Fn(&str) -> bool) -> bool {
        let Site::Object(object) = self.site else { return false };
        let (node, depth) = object.root().nearest(self.fault.field.steps());
        let key = if depth == self.fault.field.steps().len() { node.key().and_then(Node::as_str) } else { None };
        // Without quotes, `{NAME}` is a map and `[NAME]` a list.
        let value = node.as_str().or(Some(node.written()).filter(|text| !text.contains(':')));
        let is_of_key = self.fault.focus == Focus::Key && self.fault.rule == &schema::UNKNOWN_FIELD;
        let texts = key.into_iter().chain(if is_of_key { None } else { value });
        texts.map(str::trim_end).any(|text| !text.contains('\n') && !text.contains("$(") && test(text))
    }

    /// Whether any text that the fault is made of passes a test.
    fn any_text(&self, test: impl Fn(&str) -> bool) -> bool {
        let object = match self.site {
            Site::Object(object) => object,
            Site::Text { lines, .. } => return test(lines),
            // Such a warning quotes the input that has no effect.
            Site::Target { .. } if self.fault.severity == Severity::Warning => return test(&self.fault.message),
            Site::Owner | Site::Target { .. } => return false,
        };
        let node_at = |field: &FieldPath| {
            let (node, depth) = object.root().nearest(field.steps());
            // A scalar may stand where a map is expected.
            (depth == field.steps().len() || !(node.is_map() || node.is_list())).then_some(node)
        };
        let own = node_at(&self.fault.field);
        if own.and_then(Node::key).is_some_and(|key| test(key.spelling())) {
            return true;
        }
        if let Focus::Text(text) = &self.fault.focus
            && self.fault.rule.family() == "placeholder"
        {
            return test(text);
        }
        if self.fault.focus == Focus::Key && self.is_in_one_field() {
            return false;
        }
        let related = self.fault.related.iter().filter(|related| related.object.is_none());
        let mut nodes: Vec<_> = own.into_iter().chain(related.filter_map(|related| node_at(&related.field))).collect();
        if self.fault.rule == &api::SELECTOR {
            nodes.extend(object.root().dig(&["spec", "selector"]));
            nodes.extend(object.root().dig(&["spec", "template", "metadata", "labels"]));
        }
        // A map or a list of the wrong type is wrong whatever it holds.
        let looks_inside = self.fault.rule != &schema::WRONG_TYPE;
        while let Some(node) = nodes.pop() {
            if node.is_map() || node.is_list() {
                let children = node.items().chain(node.entries().map(|(_, value)| value));
                nodes.extend(children.take(if looks_inside { usize::MAX } else { 0 }));
            } else if test(node.spelling()) || decode_base64_text(node.spelling()).is_some_and(|text| test(&text)) {
                return true;
            }
        }
        false
    }
}

/// A template may change the case of a sample, and its hyphens.
fn contains(text: &str, mark: &str) -> bool {
    text.to_lowercase().replace(['_', '.'], "-").contains(mark)
}
