//! Admission policies and their bindings.

use super::{FAILURE_POLICIES, REINVOCATION_POLICIES, matching};
use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_1035_LABEL, DNS_SUBDOMAIN, Format, PATH_SEGMENT, QUALIFIED_NAME, in_any_case};
use crate::checks::api::groups::cel::{Declared, compiles, expression, identifier};
use crate::checks::api::groups::choices::tagged;
use crate::checks::api::seen::Seen;
use crate::checks::api::selector::label_selector;
use crate::checks::api::{CONFLICT, INVALID, NAME};
use crate::common::model::Fault;
use crate::kubernetes::schema::cel::{self, Kind};
use crate::text::syntax::names::{self, shape};

static VARIABLE_NAME: Format = Format {
    rule: &NAME,
    what: "a CEL identifier",
    help: "use letters, digits and '_', and do not start with a digit",
    check: |name| identifier(name).and(shape(!cel::is_reserved(name), "CEL reserves that word")),
};

static API_VERSION: Format = Format {
    rule: &INVALID,
    what: "an apiVersion",
    help: "write it like v1 or example.com/v1",
    check: |text| match text.split_once('/') {
        None => names::dns_1035_label(text),
        Some(("", version)) => names::dns_1035_label(version),
        Some((group, version)) => names::dns_subdomain(group).and(names::dns_1035_label(version)),
    },
};

static KIND: Format = Format {
    what: "a valid kind",
    help: "write it like ConfigMap",
    check: |kind| in_any_case(kind, names::dns_1035_label),
    ..DNS_1035_LABEL
};

/// What both kinds of policy have. Returns the names of its variables.
fn policy<'a>(spec: Cursor<'a>) -> Vec<&'a str> {
    spec.at("failurePolicy").if_set().one_of(FAILURE_POLICIES);
    let parameters = spec.at("paramKind");
    if parameters.is_set() {
        parameters.at("apiVersion").required().format(&API_VERSION);
        parameters.at("kind").required().format(&KIND);
    }
    spec.at("matchConstraints").required().then(|constraints| {
        constraints.at("resourceRules").required();
        matching::resources(constraints);
    });
    matching::conditions(spec);
    let mut names = Vec::new();
    for variable in spec.at("variables").items() {
        let earlier = Declared { has_params: parameters.is_set(), has_authorizer: true, variables: &names };
        match spec.object().kind() {
            // The type checker does not know the types and functions of patches.
            "MutatingAdmissionPolicy" => compiles(variable.at("expression").required(), cel::check_syntax),
            _ => expression(variable.at("expression"), earlier, &[Kind::Dyn]),
        }
        variable.at("name").required().format(&VARIABLE_NAME);
        names.push(variable.at("name").text());
    }
    names
}

pub fn validating_policy(root: Cursor<'_>) {
    let spec = root.at("spec");
    let scope = Declared { has_params: spec.at("paramKind").is_set(), has_authorizer: true, variables: &policy(spec) };
    let (validations, annotations) = (spec.at("validations"), spec.at("auditAnnotations"));
    spec.needs_one_of(&["validations", "auditAnnotations"]);
    for validation in validations.items() {
        expression(validation.at("expression"), scope, &[Kind::Bool]);
        let message_scope = Declared { has_authorizer: false, ..scope };
        validation.at("messageExpression").optional().then(|field| expression(field, message_scope, &[Kind::String]));
        let is_one_line = |message: Cursor<'_>| message.text().trim().lines().count() == 1;
        validation.at("message").optional().must(is_one_line, "must be one line of text", "wrap it with `>-`, not `|`");
        validation.at("reason").if_set().one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
    }
    let mut keys = Seen::new();
    annotations.if_set().max_items(20).each(|annotation| {
        annotation.at("key").required().unique(&mut keys).test(|key| {
            let flaw = names::qualified_name(&format!("{}/{}", root.object().name(), key.str()?)).err()?;
            let message = format!("the policy's name and {} make no annotation key: {flaw}", key.shown());
            Some(Fault::new(&NAME, message).help(QUALIFIED_NAME.help))
        });
        let value = annotation.at("valueExpression");
        value.optional().max_length(5 << 10);
        expression(value, scope, &[Kind::String, Kind::Null]);
    });
}

pub fn mutating_policy(spec: Cursor<'_>) {
    policy(spec);
    no_deletes(spec.at("matchConstraints"));
    spec.at("reinvocationPolicy").required().one_of(REINVOCATION_POLICIES);
    spec.at("mutations").required().each(|mutation| {
        let patch_types = [("ApplyConfiguration", "applyConfiguration"), ("JSONPatch", "jsonPatch")];
        if let Some(patch) = tagged(mutation, "patchType", &patch_types) {
            compiles(patch.at("expression").required(), cel::check_syntax);
        }
    });
}

fn no_deletes(matcher: Cursor<'_>) {
    for operation in matcher.at("resourceRules").items().flat_map(|rule| rule.at("operations").items()) {
        if operation.text() == "DELETE" {
            operation.refuse(&INVALID, "a deletion cannot be mutated", "remove DELETE");
        }
    }
}

fn binding(spec: Cursor<'_>) {
    spec.at("policyName").required().format(&DNS_SUBDOMAIN);
    matching::resources(spec.at("matchResources"));
    let Some(reference) = spec.at("paramRef").present() else { return };
    let (name, selector) = (reference.at("name"), reference.at("selector"));
    if name.is_zero() && !selector.is_set() {
        reference.lacks_one_of(&["name", "selector"]);
    }
    name.optional().forbidden_if(selector.is_set(), "together with selector").format(&PATH_SEGMENT);
    label_selector(selector);
    let action = reference.at("parameterNotFoundAction");
    let has_default = spec.object().api_version().ends_with("alpha1");
    if has_default { action.if_set() } else { action.required() }.one_of(&["Deny", "Allow"]);
}

pub fn validating_binding(spec: Cursor<'_>) {
    binding(spec);
    let (actions, mut seen) = (spec.at("validationActions"), Seen::new());
    actions.required().each(|action| _ = action.required().one_of(&["Deny", "Warn", "Audit"]).unique(&mut seen));
    if seen.contains("Deny") && seen.contains("Warn") {
        actions.refuse(&CONFLICT, "Deny and Warn cannot be combined", "keep one: a denial shows the message too");
    }
}

pub fn mutating_binding(spec: Cursor<'_>) {
    binding(spec);
    no_deletes(spec.at("matchResources"));
}
