//! What the text at a fault says of itself: that it is a template, a blank, or made from a sample.

use super::{Case, Site};
use crate::checks::{api, document, schema};
use crate::common::model::{Focus, Severity, Standing, TargetKind};
use crate::render::tool::rules::MISSING_FILE;
use crate::text::path::FieldPath;
use crate::text::syntax::blanks;
use crate::text::syntax::go::decode_base64_text;
use crate::text::yaml::Node;

impl Case<'_> {
    /// Whether a file's own content says that a tool works on it before any cluster gets it.
    pub(super) fn is_for_another_tool(&self) -> bool {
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
                            || blanks::has_token(text)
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
    pub(super) fn is_unfilled(&self) -> bool {
        match self.site {
            Site::Object(object) => {
                // A key without a value is a slot for a tool such as yq.
                let (node, depth) = object.root().nearest(self.fault.field.steps());
                let is_slot = self.fault.is_omission && depth == self.fault.field.steps().len() && node.is_null();
                let is_instruction = self.standing == Standing::Leftover
                    && self.fault.rule == &schema::UNREADABLE_VALUE
                    && self.any_line(blanks::is_prose);
                is_slot || is_instruction || (self.any_line(blanks::has_mark) && !self.is_wrong_choice(node))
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

    /// Many choices are words in capitals, so `protocol: TPC` is a mistake. `protocol: PROTOCOL` is a blank.
    fn is_wrong_choice(&self, node: Node<'_>) -> bool {
        let word = node.spelling();
        self.fault.is_of_choice
            && word.bytes().all(|byte| byte.is_ascii_uppercase())
            && blanks::blank(word).is_none()
            && !node.key().is_some_and(|key| key.spelling().to_uppercase().contains(word))
    }

    fn is_syntax(&self) -> bool {
        self.fault.rule == &document::SYNTAX
    }

    /// Whether the key or the value at fault is one line that passes a test.
    pub(super) fn any_line(&self, test: impl Fn(&str) -> bool) -> bool {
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
    pub(super) fn any_text(&self, test: impl Fn(&str) -> bool) -> bool {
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
