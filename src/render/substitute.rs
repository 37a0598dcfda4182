//! Flux's `postBuild` step. It works on the text of each object, so a value may change its type.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::common::model::Doubt;
use crate::common::model::{Fault, Gap, Object, Problem, Render, Rule, Severity, Subject, Substitution};
use crate::common::model::{Help, Suggestion};
use crate::text::source::Source;
use crate::text::syntax::envsubst::{self, Expansion, Variable};
use crate::text::yaml::{self, Node};

pub static RULES: &[&Rule] = &[&UNDEFINED, &MALFORMED];

/// A Flux Kustomization that defines `DOMAIN`, and a ConfigMap with the given value for it to deploy.
macro_rules! example {
    ($value:literal) => {
        concat!(
            "# file: clusters/prod/apps.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n",
            "metadata:\n  name: apps\n  namespace: flux-system\nspec:\n  interval: 10m\n  prune: true\n",
            "  sourceRef: {kind: GitRepository, name: flux-system}\n  path: ./apps\n",
            "  postBuild:\n    substitute: {DOMAIN: example.com}\n",
            "# file: apps/web.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n  namespace: shop\ndata:\n  start: ",
            $value,
            "\n",
        )
    };
}

pub(super) static UNDEFINED: Rule = Rule {
    id: "placeholder/undefined",
    severity: Severity::Error,
    summary: "Flux or `envsubst` substitutes a variable that nothing defines.",
    explanation: "If a Kustomization has any `postBuild` variable, Flux replaces every `${NAME}` in its objects, also \
        in scripts and dashboards. From Flux 2.9, an undefined variable stops the build. Older versions replace it \
        with nothing, and for them the finding is a warning. Define the variable, or give it a default: \
        `${NAME:=value}`. If it is not meant for Flux, write `$${NAME}`, or annotate the object with \
        `kustomize.toolkit.fluxcd.io/substitute: disabled`.\n\nIn a deploy script, `envsubst` replaces a variable \
        that is not exported with nothing. kubevet reports this if the script sets the variable without `export`, or \
        exports a name that differs by one letter.",
    failing: example!("serve --host ${DOMIAN}"),
    passing: example!("serve --host ${DOMAIN}"),
};

static MALFORMED: Rule = Rule {
    id: "placeholder/malformed",
    severity: Severity::Error,
    summary: "Flux cannot parse a `${...}` in an object that it substitutes.",
    explanation: "Flux reads every `${` as the start of a variable, and stops the whole build at one that it \
        cannot parse, such as `${a.b}` or `${list[@]}`. Write `$${` for text that is meant for another program, or \
        annotate the object with `kustomize.toolkit.fluxcd.io/substitute: disabled`.",
    failing: example!("serve ${flags[@]}"),
    passing: example!("serve $${flags[@]}"),
};

pub const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// A variable without a value stays as `${NAME}`, and becomes a doubt.
pub fn apply(substitution: &Substitution, render: &mut Render) {
    let mut pass = Pass { substitution, problems: Vec::new(), unknown: BTreeSet::new(), unset: BTreeSet::new() };
    for source in render.sources.iter_mut().filter(|source| has_references(source.text())) {
        *source = pass.stream(source);
    }
    if pass.unknown.difference(&pass.unset).next().is_some() {
        render.remarks.gaps.push(Gap::new(
            "fields hold Flux variables whose values are secret or not in the repository",
            "define them in a ConfigMap of the repository, or pass --var NAME=VALUE",
        ));
    }
    render.remarks.problems.append(&mut pass.problems);
    render.doubts.extend(pass.unknown.iter().map(|name| Doubt::variable(name)));
}

/// Any other `$`, such as the end of a pattern in a CRD, stays as it is.
fn has_references(text: &str) -> bool {
    memchr::memchr_iter(b'$', text.as_bytes()).any(|at| text[at + 1..].starts_with(['{', '$']))
}

struct Pass<'a> {
    substitution: &'a Substitution,
    problems: Vec<Problem>,
    /// The names that are left in the text, and those of them that are reported as undefined.
    unknown: BTreeSet<String>,
    unset: BTreeSet<String>,
}

impl Pass<'_> {
    fn stream(&mut self, source: &Arc<Source>) -> Arc<Source> {
        let text = source.text();
        let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
        for piece in yaml::split(text).into_iter().filter(|piece| has_references(&text[piece.span.range()])) {
            let document = piece.parse(source).map(Arc::new);
            let Some(object) = document.ok().and_then(|document| Object::all_in(&document).next()) else { continue };
            let opts_out =
                |map| object.root().dig(&["metadata", map]).is_some_and(|map| map.str_at(OPT_OUT) == "disabled");
            if opts_out("labels") || opts_out("annotations") {
                continue;
            }
            // The comment that names the origin is no part of the object.
            let comments = text[piece.span.range()].split_inclusive('\n').take_while(|line| line.starts_with('#'));
            let body = piece.span.start as usize + comments.map(str::len).sum::<usize>()..piece.span.end as usize;
            out.extend([&text[copied..body.start], &self.object(&text[body.clone()], &object)]);
            copied = body.end;
        }
        Source::generated(out + &text[copied..])
    }

    fn object(&mut self, text: &str, object: &Object) -> String {
        // Reports name objects and fields, so a secret may stand in no name, and in no key.
        let public = [object.name(), object.namespace()].concat() + &keys(object.root());
        let expansion = self.expand(text, &public);
        // The descriptions in a CRD, Flux's own among them, lose nothing that matters.
        let is_harmless = self.substitution.is_lenient && object.defined_kind().is_some();
        if (!expansion.unset.is_empty() && !is_harmless) || !expansion.malformed.is_empty() {
            let before = self.problems.len();
            self.find_faults(object.root(), object);
            if self.problems.len() == before {
                self.report(Fault::new(&MALFORMED, "Flux cannot substitute the variables of the object"), object);
            }
        }
        self.unset.extend(expansion.unset.iter().map(|(name, _)| name.to_string()));
        self.unknown.extend(expansion.remaining.iter().map(ToString::to_string));
        expansion.text
    }

    /// A secret whose name is in `public` counts as unknown.
    fn expand<'t>(&self, text: &'t str, public: &str) -> Expansion<'t> {
        let Substitution { variables, may_have_more, secret_names, .. } = self.substitution;
        envsubst::expand(text, &|name| match variables.get(name) {
            Some(Some(value)) if !secret_names.iter().any(|secret| secret == name) => Variable::Set(value),
            Some(Some(value)) if !public.contains(name) => Variable::Secret(value),
            Some(_) => Variable::Unknown,
            None if *may_have_more => Variable::Doubtful,
            None => Variable::Unset,
        })
    }

    fn find_faults(&mut self, node: Node<'_>, object: &Object) {
        let children = node.entries().flat_map(|(_, value)| value.key().into_iter().chain([value]));
        children.chain(node.items()).for_each(|child| self.find_faults(child, object));
        let Some(text) = node.as_str().filter(|text| text.contains("${")) else { return };
        let field = node.path_from(object.root());
        let shown = |reference: &str| if object.is_secret(&field) { "a variable".into() } else { reference.to_owned() };
        let Expansion { mut unset, malformed, .. } = self.expand(text, "");
        unset.sort_unstable();
        unset.dedup_by_key(|(name, _)| *name);
        for (name, reference) in unset {
            let defined = self.substitution.variables.keys().map(String::as_str);
            let help = Help::either(
                crate::text::syntax::suggest::nearest(name, defined).map(|meant| Suggestion::replace_word(name, meant)),
                "define it in postBuild or give it a default; if it is not meant for Flux, write `$${`",
            );
            let (severity, fate) = if self.substitution.is_lenient {
                (Severity::Warning, "this release of Flux empties it")
            } else {
                (Severity::Error, "Flux empties or refuses it")
            };
            let message = format!("{} is not defined, so {fate}", shown(&format!("${{{name}}}")));
            let fault = Fault::new(&UNDEFINED, message).severity(severity).help(help);
            self.report(fault.at(field.clone()).on_text(reference), object);
        }
        if let Some(start) = malformed.into_iter().next().map(|range| &text[range]) {
            let fault = Fault::new(&MALFORMED, "Flux cannot parse this `${`").at(field.clone()).on_text(start);
            self.report(fault.help("if it is not meant for Flux, write `$${`"), object);
        }
    }

    fn report(&mut self, fault: Fault, object: &Object) {
        self.problems.push(fault.about(Subject::Object(object.clone())));
    }
}

/// The keys at and below a node that hold a variable, one after another.
fn keys(node: Node<'_>) -> String {
    let own = node.entries().filter(|(key, _)| key.contains("${")).map(|(key, _)| key.to_owned());
    own.chain(node.items().chain(node.entries().map(|(_, value)| value)).map(keys)).collect()
}
