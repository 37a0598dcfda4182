//! Policies that do not compile: Rego, JMESPath, and CEL in the kinds of Kyverno and Gatekeeper.

use super::engine::{Flaw, set};
use super::{gatekeeper, kyverno};
use crate::checks::Cursor;
use crate::common::model::{Fault, Help, Rule, Severity, Suggestion};
use crate::kubernetes::schema::cel;

pub static RULES: &[&Rule] = &[&INVALID];

macro_rules! example {
    ($function:literal) => {
        concat!(
            "\
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: label-the-team
spec:
  rules:
    - name: team
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          metadata:
            labels:
              team: \"{{ ",
            $function,
            "(request.namespace) }}\"\n"
        )
    };
}

static INVALID: Rule = Rule {
    id: "policy/invalid",
    severity: Severity::Error,
    summary: "A policy of Kyverno or Gatekeeper does not compile.",
    explanation: "Its Rego, JMESPath or CEL has a syntax error, or calls a function that does not exist. The engine \
        then refuses the policy, or fails on each request that the policy matches. An unknown function is a warning, \
        since a newer version of the engine may have it.",
    failing: example!("lowercase"),
    passing: example!("to_lower"),
};

/// What Kyverno adds to the CEL of Kubernetes, by the last part of each name: its own libraries, and more of cel-go's.
const KYVERNO_FUNCTIONS: &str = "Apply Client Get GetMetadata List Post ToGVR apply client get getMetadata list post \
    toGVR compress decompress md5 sha1 sha256 image parseImageReference isImage containsDigest registry repository \
    identifier tag digest marshal unmarshal parse random now toCron truncate listObjToMap parseServiceAccount decode \
    encode escapeKey extractPayload getImageData verifyAttestationSignatures verifyImageSignatures bind greatest least \
    abs sign ceil floor round trunc sqrt isInf isNaN isFinite bitAnd bitOr bitXor bitNot bitShiftLeft bitShiftRight \
    getExt hasExt extract extractAll";

pub fn check(root: Cursor<'_>) {
    let spec = || root.at("spec");
    match (root.object().group(), root.object().kind()) {
        (set::KYVERNO, "ClusterPolicy" | "Policy") => {
            spec().at("rules").items().for_each(|rule| jmespath_below(rule, ""))
        }
        // Another program runs these, with other functions.
        (set::KYVERNO_CEL, _) if matches!(spec().at("evaluation").at("mode").text(), "Envoy" | "HTTP") => {}
        (set::KYVERNO_CEL, _) => cel_below(spec(), KYVERNO_FUNCTIONS),
        (set::TEMPLATES, "ConstraintTemplate") => {
            for code in spec().at("targets").items().flat_map(|target| target.at("code").items()) {
                cel_below(code.at("source"), "");
            }
            if let Some((module, flaw)) = gatekeeper::flaw_in_rego(root.object()) {
                report(root.to(module), "Rego", flaw);
            }
        }
        _ => {}
    }
}

fn jmespath_below(field: Cursor<'_>, key: &str) {
    for flaw in field.str().map(|text| kyverno::flaws::in_text(key, text)).unwrap_or_default() {
        report(field, "JMESPath", flaw);
    }
    for item in field.items() {
        jmespath_below(item, "");
    }
    for (name, value) in field.entries() {
        match name {
            "cel" | "celPreconditions" => cel_below(value, ""),
            // Kyverno checks no variable in the conditions of an attestation.
            "attestations" => {}
            // What a rule generates or patches may have keys of any name.
            "data" | "pattern" | "anyPattern" | "patchStrategicMerge" | "value" | "default" => variables_below(value),
            _ => jmespath_below(value, name),
        }
    }
}

fn variables_below(field: Cursor<'_>) {
    if field.str().is_some() {
        return jmespath_below(field, "");
    }
    field.items().chain(field.entries().map(|(_, value)| value)).for_each(variables_below);
}

fn cel_below(field: Cursor<'_>, more_functions: &'static str) {
    for item in field.items() {
        cel_below(item, more_functions);
    }
    for (key, value) in field.entries() {
        match (key, value.str()) {
            ("expression" | "messageExpression" | "valueExpression", Some(source)) => {
                check_cel(value, source, more_functions)
            }
            _ => cel_below(value, more_functions),
        }
    }
}

fn check_cel(field: Cursor<'_>, source: &str, more_functions: &'static str) {
    if source.is_empty() || source.contains("${") {
        return;
    }
    let known = || cel::function_names().chain(more_functions.split_whitespace());
    match cel::called_functions(source) {
        Ok(called) => {
            for name in called.iter().filter(|name| known().all(|known| known != *name)) {
                report(field, "CEL", Flaw::of_function(name, known()));
            }
        }
        Err(reason) => report(field, "CEL", Flaw::certain(reason)),
    }
}

fn report(field: Cursor<'_>, language: &str, flaw: Flaw) {
    let mut fault = Fault::new(&INVALID, format!("the {language} does not compile: {}", flaw.message));
    let advice = if flaw.is_certain {
        "the engine refuses the whole policy, so that it enforces nothing"
    } else {
        fault.severity = Severity::Warning;
        "the policy does not work, unless your version of the engine accepts this"
    };
    let suggestion =
        flaw.text.as_deref().zip(flaw.meant).map(|(written, meant)| Suggestion::replace_word(written, meant));
    fault = fault.help(Help { suggestion, advice: advice.into() });
    field.report(match flaw.text {
        Some(text) => fault.on_text(text),
        None => fault,
    });
}
