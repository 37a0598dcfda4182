//! CustomResourceDefinitions: their names, versions and conversion.

mod keywords;
mod structural;
mod validations;

pub use structural::DefaultCheck;

use super::formats::{DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, Format, PATH_SEGMENT, in_any_case};
use super::groups::client_config;
use super::metadata;
use super::rules::{CONFLICT, INVALID, NAME, REQUIRED};
use super::seen::Seen;
use crate::checks::{Cursor, quoted};
use crate::common::model::Fault;
use crate::kubernetes::schema::crd::field_path;
use crate::text::syntax::names;
use crate::text::syntax::url::Url;

const APPROVAL: &str = "api-approved.kubernetes.io";
const COLUMN_FORMATS: &[&str] = &["int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
const MAX_SELECTABLE_FIELDS: usize = 8;

static KIND: Format = Format {
    what: "a valid kind",
    help: "use at most 63 letters and digits, starting with a letter",
    check: |kind| in_any_case(kind, names::dns_1035_label),
    ..DNS_1035_LABEL
};

pub fn check(root: Cursor<'_>, check_default: DefaultCheck) {
    let spec = root.at("spec");
    let group = spec.at("group").required().format(&DNS_SUBDOMAIN);
    let help = "use a domain of yours, such as example.com";
    group.must(|group| group.text().contains('.'), "must be a domain with a dot", help);
    spec.at("scope").required().one_of(&["Namespaced", "Cluster"]);
    let help = "remove it, and set x-kubernetes-preserve-unknown-fields in the schema where it is needed";
    spec.at("preserveUnknownFields").optional().must(|_| false, "must be false", help);
    resource_names(spec.at("names"));
    own_name(root);
    approval(root);
    spec.at("versions").required().then(|list| versions(list, check_default));
    spec.at("conversion").if_set().then(conversion);
}

/// A whole object inside a custom resource.
pub fn embedded_resource(object: Cursor<'_>) {
    let has_one_slash_at_most = |version: Cursor| version.text().matches('/').count() < 2;
    object.at("apiVersion").required().must(has_one_slash_at_most, "has too many slashes", "write group/version");
    object.at("kind").required().format(&KIND);
    let metadata = object.at("metadata");
    metadata.at("name").optional().format(&PATH_SEGMENT);
    namespace(metadata);
    metadata::labels(metadata.at("labels"));
    metadata::annotations(metadata.at("annotations"));
}

/// The namespace of a custom resource. The server ignores it if the kind is cluster-scoped.
pub fn namespace(metadata: Cursor<'_>) {
    metadata.at("namespace").optional().format(&DNS_LABEL);
}

fn resource_names(names: Cursor<'_>) {
    names.at("plural").required().format(&DNS_1035_LABEL);
    names.at("singular").optional().format(&DNS_1035_LABEL);
    let kind = names.at("kind").required().format(&KIND);
    let list_kind = names.at("listKind");
    let differs = |list_kind: Cursor| list_kind.text() != names.at("kind").text();
    list_kind.optional().format(&KIND).must(differs, "must differ from kind", "leave it out, or add List to it");
    let has_room = |kind: Cursor| kind.text().len() + "List".len() <= 63;
    kind.when(list_kind.is_zero()).must(has_room, "is too long once List is added for its listKind", "shorten it");
    for name in names.at("shortNames").items().chain(names.at("categories").items()) {
        name.required().format(&DNS_1035_LABEL);
    }
}

fn own_name(root: Cursor<'_>) {
    let spec = root.at("spec");
    let (plural, group) = (spec.at("names").at("plural").text(), spec.at("group").text());
    let (name, prefix) = (root.at("metadata").at("name"), root.at("metadata").at("generateName"));
    if plural.is_empty() || group.is_empty() {
        return;
    }
    // The server holds a generateName to the same rule, so that no name made from one can pass.
    for field in [name, prefix].into_iter().filter(|field| !field.is_zero()) {
        if name.text().is_empty() || field.text().split_once('.') != Some((plural, group)) {
            let message = format!("the {} of a CRD must be its plural, a dot and its group", field.name());
            field.refuse(&NAME, message, format!("name it {}", quoted(&format!("{plural}.{group}"))));
        }
    }
}

/// Groups of the Kubernetes project need its consent, or an admission that they lack it.
fn approval(root: Cursor<'_>) {
    let group = root.at("spec").at("group").text();
    let is_under = |domain| group.strip_suffix(domain).is_some_and(|rest: &str| rest.is_empty() || rest.ends_with('.'));
    if !is_under("k8s.io") && !is_under("kubernetes.io") {
        return;
    }
    let annotation = root.at("metadata").at("annotations").at(APPROVAL);
    let is_link =
        Url::parse_request(annotation.text()).is_some_and(|url| !url.scheme.is_empty() && !url.host.is_empty());
    if !is_link && !annotation.text().starts_with("unapproved") {
        let help = "give the URL of the approving pull request, or text that starts with \"unapproved\", or use a group of your own";
        annotation.refuse(&REQUIRED, format!("the group {} needs the annotation {APPROVAL}", quoted(group)), help);
    }
}

fn versions(versions: Cursor<'_>, check_default: DefaultCheck) {
    let mut seen = Seen::new();
    for version in versions.items() {
        version.at("name").required().format(&DNS_1035_LABEL).unique(&mut seen);
        let is_printable = |text: Cursor| !text.text().is_empty() && !text.text().contains(char::is_control);
        (version.at("deprecationWarning").if_set())
            .forbidden_if(!version.at("deprecated").is_true(), "unless the version is deprecated")
            .max_length(256)
            .must(is_printable, "must be one line of text", "write one sentence");
        let schema = version.at("schema").at("openAPIV3Schema");
        schema.required().then(|schema| structural::check(schema, version, check_default));
        version.at("subresources").at("scale").if_set().then(scale);
        version.at("additionalPrinterColumns").items().for_each(column);
        selectable_fields(version.at("selectableFields"), schema);
    }
    let mut stored = versions.items().map(|version| version.at("storage")).filter(|storage| storage.is_true());
    if stored.next().is_none() {
        versions.refuse(&REQUIRED, "no version is the storage version", "set storage: true on exactly one");
    }
    for storage in stored {
        storage.refuse(&CONFLICT, "a second version is the storage version", "set storage: true on exactly one");
    }
}

fn scale(scale: Cursor<'_>) {
    let is_in_spec = |path: Cursor| path.text().starts_with(".spec.");
    let is_in_status = |path: Cursor| path.text().starts_with(".status.");
    let help = "write a path such as .spec.replicas or .status.replicas";
    scale.at("specReplicasPath").required().must(is_in_spec, "must start with .spec.", help);
    scale.at("statusReplicasPath").required().must(is_in_status, "must start with .status.", help);
    let is_in_either = |path| is_in_spec(path) || is_in_status(path);
    scale.at("labelSelectorPath").optional().must(is_in_either, "must start with .spec. or .status.", help);
}

fn column(column: Cursor<'_>) {
    column.at("name").required();
    column.at("type").required().one_of(&["string", "integer", "number", "boolean", "date"]);
    column.at("format").optional().one_of(COLUMN_FORMATS);
    let has_dot = |path: Cursor| path.text().starts_with('.');
    column.at("jsonPath").required().must(has_dot, "must start with a dot", "write a path such as .spec.size");
}

fn selectable_fields(fields: Cursor<'_>, schema: Cursor<'_>) {
    // Earlier servers drop the field.
    let Some(schema) = schema.if_set().when(fields.since(31)).passed().and_then(Cursor::node) else { return };
    fields.optional().max_items(MAX_SELECTABLE_FIELDS);
    let mut seen = Seen::new();
    for field in fields.items() {
        let selects_a_scalar = |path: Cursor| {
            let text =
                Some(path.text()).filter(|text| !text.contains('[') && text.split('.').nth(1) != Some("metadata"));
            let selected = text.and_then(field_path::parse).and_then(|path| field_path::schema_at(schema, &path));
            let is_scalar =
                selected.is_some_and(|field| matches!(field.str_at("type"), "string" | "boolean" | "integer"));
            let message = || format!("{} is not the path of a string, boolean or integer of the schema", path.shown());
            (!is_scalar).then(|| {
                Fault::new(&INVALID, message()).help("write a path such as .spec.colour, outside metadata and lists")
            })
        };
        field.at("jsonPath").required().test(selects_a_scalar).unique(&mut seen);
    }
}

fn conversion(conversion: Cursor<'_>) {
    let Some(strategy) = conversion.at("strategy").required().one_of(&["None", "Webhook"]).passed() else { return };
    let webhook = conversion.at("webhook");
    let (client, review_versions) = (webhook.at("clientConfig"), webhook.at("conversionReviewVersions"));
    if strategy.text() == "None" {
        client.if_set().forbidden("unless the strategy is Webhook");
        review_versions.optional().forbidden("unless the strategy is Webhook");
        return;
    }
    if webhook.required().passed().is_none() {
        return;
    }
    client.required().then(client_config);
    let seen = review_versions.unique_items(&DNS_1035_LABEL);
    if review_versions.required().passed().is_some() && !seen.contains("v1") && !seen.contains("v1beta1") {
        review_versions.refuse(&INVALID, "the server speaks none of these conversionReviewVersions", "add v1");
    }
}
