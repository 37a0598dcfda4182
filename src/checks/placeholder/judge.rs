//! Decides whether a placeholder is a fault where it stands, and says why it survived.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::container::{self, Container, Spot, Zone};
use super::owners;
use super::rules::{CUSTOM, MISSING_VALUE, TEMPLATE, UNREPLACED};
use super::scan::{self, Variable};
use crate::checks::Cursor;
use crate::common::model::{Fault, Rule, Severity, TargetKind};
use crate::common::model::{Help, Suggestion};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::text::syntax::blanks;
use crate::text::syntax::suggest::nearest;
use crate::text::yaml::Node;

/// A field with more variables than this is a template; naming the rest would add nothing.
const MAX_VARIABLES_REPORTED: usize = 20;

/// Programs that a one-line command outside a container is likely to call.
const COMMON_COMMANDS: [&str; 8] = ["date", "hostname", "mktemp", "nproc", "pwd", "uname", "uuidgen", "whoami"];

/// Says whether an item of `envFrom` defines a variable, or may for all that is known.
pub type MayDefine<'a> = &'a dyn Fn(Node<'_>, &str) -> bool;

pub struct Judge<'a, 's> {
    pub root: Cursor<'a>,
    pub kind: &'a str,
    is_builtin: bool,
    /// Set in the second pass, which judges only what `envFrom` left open in the first.
    may_define: Option<MayDefine<'s>>,
    /// The variables that a custom resource defines.
    defined: OnceCell<FxHashSet<&'a str>>,
}

impl<'a, 's> Judge<'a, 's> {
    pub fn new(root: Cursor<'a>, may_define: Option<MayDefine<'s>>) -> Self {
        let object = root.object();
        Self {
            root,
            kind: object.kind(),
            is_builtin: is_builtin_group(object.group()),
            may_define,
            defined: OnceCell::new(),
        }
    }

    pub fn string(&self, spot: Spot<'_, 'a>, text: &str) {
        if self.may_define.is_some() {
            return self.variables(spot, text);
        }
        for pattern in &self.root.context().settings.placeholders.patterns {
            let mut matches = pattern.0.find_iter(text).map(|found| found.as_str());
            if let Some(found) = matches.find(|found| !self.may_survive(spot, found)) {
                let help = "it matches a pattern under `placeholders` in kubevet.yaml; fill it in before deploying";
                return self.report(spot, found, self.fault(&CUSTOM, spot, found, "was never replaced").help(help));
            }
        }
        if text.bytes().any(|byte| matches!(byte, b'$' | b'<' | b'{' | b'%' | b'[')) && !self.go_marker(spot, text) {
            self.variables(spot, text);
            self.template(spot, text);
        }
    }

    fn go_marker(&self, spot: Spot<'_, 'a>, text: &str) -> bool {
        let printed_map = || if text.contains('\n') { None } else { scan::go_map(text) };
        let in_lines = || text.lines().find_map(scan::go_marker);
        let marker = (text.contains("%!") || text.contains("<n")).then(in_lines).flatten();
        let Some(marker) = marker.or_else(printed_map) else { return false };
        // A generated password may hold `%!x(` by chance.
        let is_chance = self.is_secret(spot) && marker.starts_with("%!") && !is_go_complaint(marker);
        if is_chance || self.may_survive(spot, marker) {
            return false;
        }
        let help = match marker {
            _ if self.is_secret(spot) => "a value that the template uses is not set, or is of another type",
            _ if marker.starts_with("map[") => {
                "the template printed a whole map; name one of its keys, or use `toJson`"
            }
            _ if marker.contains("MISSING") => "`printf` has more verbs than arguments",
            _ if marker.contains("EXTRA") => "`printf` has more arguments than verbs",
            _ if marker.contains('=') => "the verb of `printf` does not fit the value's type; use `%v`",
            _ => "the value that the template uses is not set; set it, or guard it with `default` or `required`",
        };
        let fault = self.fault(&MISSING_VALUE, spot, marker, "was printed by a template in place of a value");
        self.report(spot, marker, fault.help(help));
        true
    }

    fn template(&self, spot: Spot<'_, 'a>, text: &str) {
        if spot.zone == Zone::Later || text.contains('\n') {
            return;
        }
        let is_literal = if self.is_builtin { spot.zone == Zone::Field } else { self.is_own_name(spot) };
        if let Some(found) = scan::template(text) {
            let is_helm = blanks::is_helm_action(found);
            let is_from_chart = self.root.context().target.recipe.kind() == TargetKind::Helm;
            if (is_literal || (is_helm && self.is_builtin)) && !self.may_survive(spot, found) {
                let help = if is_from_chart {
                    "helm leaves a template that comes from a value as it is, unless the chart passes it to `tpl`"
                } else {
                    "no template engine runs on this file; fill the value in, or exclude the file"
                };
                let severity = if is_literal { Severity::Error } else { Severity::Warning };
                let fault = self.fault(&TEMPLATE, spot, found, "was never rendered");
                self.report(spot, found, fault.severity(severity).help(help));
            }
        } else if is_literal && scan::is_blank(text) && !self.may_survive(spot, text) {
            let fault = self.fault(&TEMPLATE, spot, text, "was never filled in").severity(Severity::Warning);
            self.report(spot, text, fault.help("put the real value here, or exclude the file"));
        }
    }

    /// The name or namespace of the object itself, which no controller fills in.
    fn is_own_name(&self, spot: Spot<'_, 'a>) -> bool {
        let metadata = self.root.object().root().get("metadata");
        spot.zone == Zone::Field && spot.node.parent().map(|parent| parent.id()) == metadata.map(|node| node.id())
    }

    fn variables(&self, spot: Spot<'_, 'a>, text: &str) {
        let is_multiline = text.contains('\n');
        let context = self.root.context();
        let mutes_any =
            context.render.doubts.variables().next().is_some() || !context.settings.placeholders.allow.is_empty();
        // Several lines are a script or a file, with variables of their own.
        if is_multiline && !mutes_any && !matches!(spot.zone, Zone::Expanded { .. }) {
            return;
        }
        let mut seen = FxHashSet::default();
        let mut reported = 0;
        for line in text.lines() {
            let is_comment = is_multiline && line.trim_start().starts_with('#');
            for variable in scan::variables(line) {
                if self.may_survive(spot, variable.name) || is_comment || !seen.insert(variable.written) {
                    continue;
                }
                let fault = match spot.zone {
                    _ if owners::provides(spot.node, variable.name) => None,
                    Zone::Expanded { visible, is_script } if !variable.is_braced => {
                        let is_command = (is_script || is_multiline) && container::is_command(variable.name, text);
                        if is_command { None } else { self.unexpanded(spot, variable, visible) }
                    }
                    Zone::Later => None,
                    _ if is_multiline || self.may_define.is_some() => None,
                    _ if variable.is_braced => self.braced(spot, variable, text),
                    _ => self.stranded(spot, variable, text),
                };
                if let Some(fault) = fault {
                    self.report(spot, variable.written, fault);
                    reported += 1;
                }
                if reported == MAX_VARIABLES_REPORTED {
                    return;
                }
            }
        }
    }

    /// `$(NAME)` in a field that the kubelet expands.
    fn unexpanded(&self, spot: Spot<'_, 'a>, variable: Variable<'_>, visible: usize) -> Option<Fault> {
        let name = variable.name;
        let position = spot.container.and_then(|container| container.position_of(name));
        if position.is_some_and(|position| position < visible) || container::is_from_cluster(name) {
            return None;
        }
        let with_sources = spot.container.filter(|container| container.has_sources());
        match (with_sources, self.may_define) {
            (None, None) => {}
            (Some(container), Some(may_define))
                if !container.node.items_at("envFrom").any(|source| may_define(source, name)) => {}
            _ => return None,
        }
        // An operator may add variables to the containers of its own resources.
        let fault =
            self.unreplaced(spot, variable).severity(if self.is_builtin { Severity::Error } else { Severity::Warning });
        let entry =
            position.zip(spot.container).and_then(|(position, container)| container.node.get("env")?.item(position));
        Some(match entry {
            Some(_) if position == Some(visible) => {
                fault.help("an entry cannot use its own value, and the kubelet does not see the image's variables")
            }
            Some(entry) => fault
                .help(format!("the kubelet expands only earlier entries of `env`; move {name} above this one"))
                .related(format!("{name} is defined here"), None, self.root.to(entry).at("name").path()),
            None => match nearest(name, spot.container.into_iter().flat_map(Container::names)) {
                Some(similar) => fault.help(
                    Suggestion::replace_word(name, similar).because(format!("the container has no variable {name}")),
                ),
                None if self.is_declared(name) => fault.help(self.why(spot, name)),
                None => {
                    let why = self.why(spot, name);
                    fault.help(Help {
                        advice: format!("the container has no variable {name}, and {}", why.advice),
                        ..why
                    })
                }
            },
        })
    }

    /// `$(NAME)` in a field that only kustomize could have filled.
    fn stranded(&self, spot: Spot<'_, 'a>, variable: Variable<'_>, text: &str) -> Option<Fault> {
        let name = variable.name;
        let is_in_env = spot.container.is_some_and(|container| container.position_of(name).is_some());
        let defined = || self.defined.get_or_init(|| container::names_defined_in(self.root.object().root()));
        // An operator may pass any of its fields on as an argument.
        let may_be_argument =
            !self.is_builtin && (spot.container.is_some_and(Container::has_sources) || defined().contains(name));
        let may_be_password = self.is_secret(spot) && variable.written != text && !is_shouted(name);
        if may_be_argument || may_be_password || COMMON_COMMANDS.contains(&name) {
            return None;
        }
        // It may also define the variable itself. In a chart, nothing else could be meant to.
        let is_for_operator = !self.is_builtin
            && !self.is_declared(name)
            && (container::is_passed_on(spot.node) || self.root.context().target.recipe.kind() == TargetKind::Helm);
        let severity = if is_for_operator { Severity::Warning } else { Severity::Error };
        Some(self.unreplaced(spot, variable).severity(severity).help(if is_in_env && !self.is_declared(name) {
            "the kubelet expands variables only in `command`, `args`, `env` and `subPathExpr`".into()
        } else {
            self.why(spot, name)
        }))
    }

    /// `${NAME}` in one line.
    fn braced(&self, spot: Spot<'_, 'a>, variable: Variable<'_>, text: &str) -> Option<Fault> {
        let name = variable.name;
        let is_in_env = spot.container.is_some_and(|container| container.position_of(name).is_some());
        let is_for_a_program = match spot.zone {
            Zone::Expanded { is_script, .. } => is_script,
            Zone::Data => variable.written != text,
            // Named groups of a regular expression, and nginx's variables, are in lower case.
            Zone::FreeText => !is_shouted(name),
            Zone::Field | Zone::Later => !self.is_builtin && (is_in_env || !is_shouted(name)),
        };
        // What Flux's substitution left was escaped or opted out on purpose.
        if is_for_a_program || self.root.context().target.substitution.is_some() {
            return None;
        }
        let help = match spot.zone {
            Zone::Expanded { .. } if is_in_env => {
                format!("no shell runs here, and the kubelet expands only `$({name})`")
            }
            _ if self.is_secret(spot) => "nothing substitutes it; if a later step does, pass it with `--var`".into(),
            _ => format!("nothing substitutes it; if a later step does, pass `--var {name}=VALUE`"),
        };
        Some(self.unreplaced(spot, variable).severity(Severity::Warning).help(help))
    }

    fn is_declared(&self, name: &str) -> bool {
        self.root.context().render.declared_vars.iter().any(|declared| declared == name)
    }

    fn why(&self, spot: Spot<'_, 'a>, name: &str) -> Help {
        let context = self.root.context();
        if self.is_secret(spot) {
            return "nothing replaces variables in a Secret's data; if a later step does, pass it with `--var`".into();
        }
        if context.target.recipe.kind() != TargetKind::Kustomize {
            return format!("nothing replaces it; if a later step does, pass `--var {name}=VALUE`").into();
        }
        if self.is_declared(name) {
            return format!(
                "the var {name} is declared, but this field is not in `varReference`; \
                add it under `configurations`, or use `replacements`"
            )
            .into();
        }
        let similar = nearest(name, context.render.declared_vars.iter().map(String::as_str));
        Help {
            suggestion: similar.map(|similar| Suggestion::replace_word(name, similar)),
            advice: format!("no kustomization of this build declares the var {name}"),
        }
    }

    /// Whether something is known to fill the placeholder later. Its field is then not judged at all.
    fn may_survive(&self, spot: Spot<'_, 'a>, name: &str) -> bool {
        let context = self.root.context();
        let may_survive = context.render.doubts.variables().any(|filled| filled == name)
            || context.settings.placeholders.allow.iter().any(|allowed| allowed.matches(name));
        if may_survive {
            self.root.to(spot.node).mute();
        }
        may_survive
    }

    fn is_secret(&self, spot: Spot<'_, 'a>) -> bool {
        let object = self.root.object();
        self.kind.eq_ignore_ascii_case("Secret") && object.is_secret(&spot.node.path_from(object.root()))
    }

    fn unreplaced(&self, spot: Spot<'_, 'a>, variable: Variable<'_>) -> Fault {
        self.fault(&UNREPLACED, spot, variable.written, "was never replaced")
    }

    fn fault(&self, rule: &'static Rule, spot: Spot<'_, 'a>, found: &str, predicate: &str) -> Fault {
        let subject = if self.is_secret(spot) { "a placeholder in the value" } else { found };
        Fault::new(rule, format!("{subject:.80} {predicate}"))
    }

    fn report(&self, spot: Spot<'_, 'a>, found: &str, fault: Fault) {
        let (field, fault) = (self.root.to(spot.node), fault.omission());
        field.report(if self.is_secret(spot) { fault } else { fault.on_text(found) });
        field.mute();
    }
}

fn is_shouted(name: &str) -> bool {
    name.len() > 1 && !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Whether `%!x(...)` holds what Go puts there: a word of its own, or a type and a value.
fn is_go_complaint(marker: &str) -> bool {
    let words = ["<nil>", "MISSING", "EXTRA", "BAD", "NOVERB", "string=", "bool=", "int=", "64="];
    words.iter().any(|word| marker.contains(word))
}
