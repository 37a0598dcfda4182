//! The schemas of Flux's and Argo CD's own kinds, which are built in.

use serde_json::{Map, Value, json};

use crate::common::model::group_of;

/// From `tools/schemas/flux.py`. A line is an API version, a kind and a schema.
const FLUX: &str = include_str!("flux.txt");

const ARGO_VERSION: &str = "argoproj.io/v1alpha1";
const ARGO_KINDS: [&str; 3] = ["Application", "ApplicationSet", "AppProject"];

/// Argo CD's structs, each with its fields as `name:type`. A field without a type is a string, and `[type]` is a list.
const ARGO_STRUCTS: &[(&str, &str)] = &[
    ("Application", "spec:Spec operation:any status:any"),
    ("ApplicationSet", "spec:SetSpec status:any"),
    ("AppProject", "spec:ProjectSpec status:any"),
    (
        "Spec",
        "project source:Source sources:[Source] sourceHydrator:Hydrator destination:Destination syncPolicy:SyncPolicy \
        ignoreDifferences:[Difference] info:[Pair] revisionHistoryLimit:integer",
    ),
    ("Destination", "server name namespace"),
    ("Difference", "group kind name namespace jsonPointers:[] jqPathExpressions:[] managedFieldsManagers:[]"),
    ("Pair", "name value"),
    ("Hydrator", "drySource:Source syncSource:any hydrateTo:any"),
    (
        "Source",
        "repoURL path chart targetRevision tagPrefix ref name helm:Helm kustomize:Kustomize directory:Directory \
        plugin:Plugin",
    ),
    (
        "Helm",
        "releaseName namespace version kubeVersion apiVersions:[] valueFiles:[] values valuesObject:any \
        parameters:[Parameter] fileParameters:[FileParameter] ignoreMissingValueFiles:boolean passCredentials:boolean \
        skipCrds:boolean skipSchemaValidation:boolean skipTests:boolean",
    ),
    ("Parameter", "name value forceString:boolean"),
    ("FileParameter", "name path"),
    (
        "Kustomize",
        "namespace namePrefix nameSuffix version kubeVersion apiVersions:[] images:[] components:[] patches:[Patch] \
        replicas:[Replicas] commonLabels:map commonAnnotations:map commonAnnotationsEnvsubst:boolean \
        forceCommonLabels:boolean forceCommonAnnotations:boolean ignoreMissingComponents:boolean \
        labelWithoutSelector:boolean labelIncludeTemplates:boolean",
    ),
    ("Patch", "patch path target:PatchTarget options:any"),
    ("PatchTarget", "group version kind name namespace labelSelector annotationSelector"),
    ("Replicas", "name count:any"),
    ("Directory", "recurse:boolean include exclude jsonnet:any disableExtensionFilter:boolean"),
    ("Plugin", "name env:[Pair] parameters:[any]"),
    ("SyncPolicy", "automated:Automated syncOptions:[] retry:Retry managedNamespaceMetadata:Metadata"),
    ("Automated", "enabled:boolean prune:boolean selfHeal:boolean allowEmpty:boolean"),
    ("Retry", "limit:integer refresh:boolean backoff:Backoff"),
    ("Backoff", "duration factor:integer maxDuration"),
    ("Metadata", "name namespace labels:map annotations:map finalizers:[]"),
    (
        "SetSpec",
        "generators:[Generator] template:Template templatePatch goTemplate:boolean goTemplateOptions:[] \
        syncPolicy:SetSyncPolicy strategy:any preservedFields:any applyNestedSelectors:boolean \
        ignoreApplicationDifferences:[Difference]",
    ),
    ("SetSyncPolicy", "applicationsSync preserveResourcesOnDeletion:boolean"),
    ("Template", "metadata:Metadata spec:Spec"),
    (
        "Generator",
        "list:List git:Git clusters:Clusters matrix:Matrix merge:Merge selector:Selector scmProvider:any \
        pullRequest:any clusterDecisionResource:any plugin:any",
    ),
    // The server does not look into a matrix or a merge that stands within another.
    (
        "InnerGenerator",
        "list:List git:Git clusters:Clusters matrix:any merge:any selector:Selector scmProvider:any pullRequest:any \
        clusterDecisionResource:any plugin:any",
    ),
    ("List", "elements:[any] elementsYaml template:Template"),
    (
        "Git",
        "repoURL revision directories:[GitPath] files:[GitPath] pathParamPrefix requeueAfterSeconds:integer values:map \
        template:Template",
    ),
    ("GitPath", "path exclude:boolean"),
    ("Clusters", "selector:Selector values:map flatList:boolean template:Template"),
    ("Matrix", "generators:[InnerGenerator] template:Template"),
    ("Merge", "generators:[InnerGenerator] mergeKeys:[] template:Template"),
    ("Selector", "matchLabels:map matchExpressions:[Expression]"),
    ("Expression", "key operator values:[]"),
    (
        "ProjectSpec",
        "description sourceRepos:[] sourceNamespaces:[] destinations:[Destination] destinationServiceAccounts:[any] \
        clusterResourceWhitelist:[Kind] clusterResourceBlacklist:[Kind] namespaceResourceWhitelist:[Kind] \
        namespaceResourceBlacklist:[Kind] orphanedResources:Orphans permitOnlyProjectScopedClusters:boolean \
        roles:[Role] signatureKeys:[any] sourceIntegrity:any syncWindows:[Window]",
    ),
    ("Kind", "group kind name"),
    ("Orphans", "warn:boolean ignore:[Kind]"),
    ("Role", "name description policies:[] groups:[] jwtTokens:[any]"),
    (
        "Window",
        "kind schedule duration timeZone description applications:[] namespaces:[] clusters:[] manualSync:boolean \
        andOperator:boolean syncOverrun:boolean",
    ),
];

fn flux_lines() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    FLUX.lines().filter_map(|line| {
        let (api_version, rest) = line.split_once(' ')?;
        rest.split_once(' ').map(|(kind, schema)| (api_version, kind, schema))
    })
}

/// All of them live in a namespace.
pub fn kinds_in(group: &str) -> Vec<&'static str> {
    match group {
        "argoproj.io" => ARGO_KINDS.into(),
        _ if group.ends_with(".fluxcd.io") => {
            flux_lines().filter(|(api_version, ..)| group_of(api_version) == group).map(|(_, kind, _)| kind).collect()
        }
        _ => Vec::new(),
    }
}

/// As a CRD writes it, in JSON.
pub fn schema(api_version: &str, kind: &str) -> Option<String> {
    if api_version == ARGO_VERSION && ARGO_KINDS.contains(&kind) {
        let mut root = argo_struct(kind);
        root["definitions"] = ARGO_STRUCTS.iter().map(|(name, _)| (*name, argo_struct(name))).collect();
        return Some(root.to_string());
    }
    flux_lines().find(|line| (line.0, line.1) == (api_version, kind)).map(|(.., schema)| schema.into())
}

fn argo_struct(name: &str) -> Value {
    let fields = ARGO_STRUCTS.iter().filter(|(known, _)| *known == name).flat_map(|(_, fields)| fields.split(' '));
    let typed = fields.map(|field| field.split_once(':').unwrap_or((field, "")));
    let properties: Map<_, _> = typed.map(|(name, of_type)| (name.into(), argo_type(of_type))).collect();
    json!({"type": "object", "properties": properties})
}

fn argo_type(name: &str) -> Value {
    match name {
        "" => json!({"type": "string"}),
        "boolean" | "integer" => json!({"type": name}),
        "map" => json!({"type": "object", "additionalProperties": {"type": "string"}}),
        "any" => json!({"x-kubernetes-preserve-unknown-fields": true}),
        _ if name.starts_with('[') => json!({"type": "array", "items": argo_type(name.trim_matches(['[', ']']))}),
        _ => json!({"$ref": format!("#/definitions/{name}")}),
    }
}

#[test]
fn every_schema_compiles_and_names_only_what_it_defines() {
    let argo = ARGO_KINDS.map(|kind| (ARGO_VERSION, kind));
    for (api_version, kind) in flux_lines().map(|(api_version, kind, _)| (api_version, kind)).chain(argo) {
        let document = crate::text::yaml::parse_str(&schema(api_version, kind).unwrap()).unwrap();
        let tree = crate::kubernetes::schema::crd::Tree::of_resource(document.root(), 34);
        assert!(tree.root.field("spec").is_some() && !tree.has_outside_references, "{kind}");
    }
}
