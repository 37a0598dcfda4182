//! In what nothing deploys, a field that another tool has yet to fill in is counted, not judged.

use super::Verdict;
use super::api::{NAME, REQUIRED};
use super::placeholder::CUSTOM;
use super::schema::WRONG_TYPE;
use crate::common::files::{BuildStep, holds_examples};
use crate::common::model::{Fault, Form, Gap, Object, Place, Purpose, Recipe, Target, TargetKind, Undeployed};
use crate::text::path::Step;
use crate::text::source::{Source, Span};
use crate::text::syntax::blanks;

pub fn excuse(verdict: &mut Verdict, object: &Object, target: &Target) {
    let Some(undeployed) = &target.undeployed else { return };
    let evidence = Evidence { undeployed, target };
    let excused: Vec<_> = verdict.faults.extract_if(.., |fault| evidence.excuses(fault, object)).collect();
    if !excused.is_empty() {
        verdict.gaps.push(Gap::of_other_tool());
        verdict.muted.extend(excused.into_iter().map(|fault| fault.field));
    }
}

/// Whether a document does not parse because it is a template. `fault` is where the parser stopped.
pub fn is_template(source: &Source, document: Span, fault: Span, target: &Target) -> bool {
    let Some(undeployed) = target.undeployed.as_ref().filter(|_| target.recipe.kind() != TargetKind::Helm) else {
        return false;
    };
    let evidence = Evidence { undeployed, target };
    // A parser may notice only on the next line.
    let line = source.line_of(fault.start);
    let around = Span { start: source.line_span(line.saturating_sub(1).max(1)).start, ..source.line_span(line) };
    let is_code = |line: &&str| !line.trim_start().starts_with('#');
    let stands_alone = |line: &str| line.trim_start().starts_with(['$', '<', '.', '{']);
    let text = &source.text()[document.range()];
    blanks::has_control_line(text)
        || source.text()[around.range()].lines().filter(is_code).any(|line| evidence.is_unfilled(line.trim()))
        || text.lines().any(|line| stands_alone(line) && evidence.is_unfilled(line.trim()))
}

/// Whether a name or a required field lacks only a value that the chart's own defaults leave blank, at `place`.
pub fn awaits_value(fault: &Fault, place: &Place, target: &Target) -> bool {
    let Recipe::Helm(release) = &target.recipe else { return false };
    target.undeployed.is_some()
        && release.values.is_empty()
        && (fault.rule == &NAME || fault.is_omission)
        && place.is_at_or_below(&release.chart.join("values.yaml"))
        && !place.approximate
        && matches!(place.form, Form::Blank | Form::BareKey)
}

struct Evidence<'a> {
    undeployed: &'a Undeployed,
    target: &'a Target,
}

impl Evidence<'_> {
    fn excuses(&self, fault: &Fault, object: &Object) -> bool {
        let (node, depth) = object.root().nearest(fault.field.steps());
        // The user has asked to be told of these.
        if fault.rule == &CUSTOM {
            return false;
        }
        // kpt and kustomize read such an object, and keep it from the cluster.
        if object.annotation("config.kubernetes.io/local-config") == Some("true") && self.is_plain() {
            return true;
        }
        if self.is_set_by_script(fault, node.as_str().unwrap_or_default()) {
            return true;
        }
        // Unquoted, `{NAME}` is a map.
        let value = node.as_str().or_else(|| Some(node.written()).filter(|text| !text.contains(['\n', ':'])));
        let key = if depth == fault.field.steps().len() { node.key().and_then(|key| key.as_str()) } else { None };
        let is_image = key == Some("image") && self.is_plain();
        // And `[NAME]` is a list.
        let in_brackets = value.and_then(|text| text.strip_prefix('[')?.strip_suffix(']'));
        let is_bracketed_blank =
            fault.rule == &WRONG_TYPE && self.is_plain() && in_brackets.is_some_and(is_shouted_name);
        key.into_iter().chain(value).any(|text| self.is_unfilled(text))
            || is_bracketed_blank
            || (is_image && value.is_some_and(|image| blanks::shouted_words(image).any(stands_for_image)))
    }

    /// Whether a field is left empty for a script that fills it.
    fn is_set_by_script(&self, fault: &Fault, value: &str) -> bool {
        let (Some(Step::Key(key)), scripts) = (fault.field.steps().last(), &self.undeployed.scripts) else {
            return false;
        };
        let has_open_part = || value.contains("${") || value.split([':', '/', '@']).any(str::is_empty);
        match (self.target.recipe.kind(), key.as_str()) {
            (TargetKind::Kustomize, "namespace") => fault.rule == &REQUIRED && scripts.have(BuildStep::SetNamespace),
            (TargetKind::Helm, "image") => has_open_part() && scripts.have(BuildStep::SetImage),
            _ => false,
        }
    }

    fn is_unfilled(&self, text: &str) -> bool {
        if text.starts_with("ko://") {
            return true;
        }
        // A block of one line ends with a line feed.
        let text = text.trim_end();
        if text.contains('\n') || text.contains("$(") {
            return false;
        }
        // No other tool works on what helm gives, but a default may ask to be replaced.
        if self.target.recipe.kind() == TargetKind::Helm && !self.is_scaffold() {
            return blanks::blank(text).is_some_and(|blank| !blank.contains('{'));
        }
        self.has_variable(text) || self.has_action(text) || self.has_blank(text) || self.has_word_to_replace(text)
    }

    /// `${NAME}`.
    fn has_variable(&self, text: &str) -> bool {
        if self.is_scaffold() && text.contains('$') {
            return true;
        }
        // In a fragment, a name in capitals is warned of as a placeholder. One in lower case may not be.
        let may_be_filled = |name: &str| self.target.completeness.is_fragment && name.contains(char::is_lowercase);
        blanks::variables(text).any(|(name, rest)| {
            rest.starts_with(":=") || may_be_filled(name) || self.undeployed.scripts.substitute(name)
        })
    }

    /// `{{ name }}`.
    fn has_action(&self, text: &str) -> bool {
        let is_for_later = |action: &str| {
            if blanks::is_helm_action(action) {
                !self.is_plain() && self.undeployed.scripts.have(BuildStep::MakeChartTemplate)
            } else {
                self.is_plain()
            }
        };
        blanks::actions(text).any(|action| self.is_scaffold() || is_for_later(action) || self.is_replaced(action))
    }

    /// `<your-host>`, or `THE_HOST` in an example.
    fn has_blank(&self, text: &str) -> bool {
        let Some(blank) = blanks::blank(text) else { return is_shouted_name(text) && self.is_among_examples() };
        self.is_scaffold() || self.is_plain() || self.is_among_examples() || self.is_replaced(blank)
    }

    /// `APP_NAME` or `$APP_NAME`.
    fn has_word_to_replace(&self, text: &str) -> bool {
        let scripts = &self.undeployed.scripts;
        blanks::shouted_words(text)
            .any(|word| scripts.replace(word) || (text.contains(&format!("${word}")) && scripts.substitute(word)))
    }

    fn is_replaced(&self, mark: &str) -> bool {
        let scripts = &self.undeployed.scripts;
        scripts.replace(mark.trim_matches(|it: char| !it.is_ascii_alphanumeric())) || scripts.replace(mark)
    }

    fn is_among_examples(&self) -> bool {
        self.target.recipe.location().is_some_and(|place| holds_examples(place, self.target.repository.root()))
    }

    fn is_scaffold(&self) -> bool {
        self.undeployed.purpose != Purpose::Unknown
    }

    /// Any tool may work on a plain manifest, but only kustomize is expected to work on a kustomization.
    fn is_plain(&self) -> bool {
        self.target.recipe.kind() == TargetKind::Plain
    }
}

fn is_shouted_name(text: &str) -> bool {
    blanks::shouted_words(text).eq([text]) && text.contains('_')
}

fn stands_for_image(word: &str) -> bool {
    word.contains('_') || ["IMAGE", "IMG", "PROJECT", "REGISTRY", "REPO", "USER"].iter().any(|part| word.contains(part))
}
