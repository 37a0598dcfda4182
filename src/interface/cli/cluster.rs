//! `kubevet cluster pull`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::kubectl::{Error, Kubectl};
use super::{crds, output};
use crate::common::config::cluster::FORMAT_VERSION;
use crate::common::files::Files;
use crate::common::model::Fatal;
use crate::common::show::text::count;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

/// Each kind with its `apiVersion`, its plural, and the fields that are recorded besides its name.
const RECORDED: &[(&str, &str, &str, &[&str])] = &[
    ("ConfigMap", "v1", "configmaps", &[]),
    ("LimitRange", "v1", "limitranges", &["spec"]),
    ("Namespace", "v1", "namespaces", &[]),
    ("PersistentVolumeClaim", "v1", "persistentvolumeclaims", &[]),
    ("ResourceQuota", "v1", "resourcequotas", &["spec"]),
    ("Secret", "v1", "secrets", &["type"]),
    ("ServiceAccount", "v1", "serviceaccounts", &[]),
    ("IngressClass", "networking.k8s.io/v1", "ingressclasses", &[]),
    ("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", &["value", "globalDefault", "preemptionPolicy"]),
    ("RuntimeClass", "node.k8s.io/v1", "runtimeclasses", &["overhead", "scheduling"]),
    ("StorageClass", "storage.k8s.io/v1", "storageclasses", &[]),
    ("ValidatingAdmissionPolicy", ADMISSION, "validatingadmissionpolicies", &["spec"]),
    ("ValidatingAdmissionPolicyBinding", ADMISSION, "validatingadmissionpolicybindings", &["spec"]),
];

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Save the cluster's version, APIs, limits, policies and object names. No value of a Secret is saved
    Pull {
        /// The file to write. Commit it, so that CI needs no access to the cluster
        file: PathBuf,
        #[command(flatten)]
        kubectl: Kubectl,
    },
}

#[derive(Default)]
struct Recording {
    version: String,
    apis: BTreeSet<String>,
    feature_gates: BTreeMap<String, bool>,
    items: Vec<Value>,
    /// What kubectl may not read.
    unknown: Vec<&'static str>,
}

pub fn run(Command::Pull { file, kubectl }: &Command) -> Result<(), Fatal> {
    output::check_destination(file, &Files::default())?;
    let recording = Recording::pull(kubectl)?;
    output::save(file, |out| recording.write(out))?;
    if !recording.unknown.is_empty() {
        output::tell(
            "note",
            &format!("recorded as unknown, since kubectl may not read them: {}", recording.unknown.join(", ")),
        );
    }
    let objects = count(recording.items.len(), "object");
    output::print(|out| writeln!(out, "recorded {objects}; use them with --cluster {}", file.display()))
}

impl Recording {
    fn pull(kubectl: &Kubectl) -> Result<Self, Fatal> {
        let version = kubectl.json("/version")?["gitVersion"].as_str().unwrap_or_default().to_owned();
        let minor = crate::common::config::kubernetes_minor(&version, 0..=u8::MAX);
        let minor = minor.map_err(|_| Fatal("the server did not say its version".into()))?;
        let mut recording = Self { version: format!("1.{minor}"), apis: ["v1".into()].into(), ..Self::default() };
        for group in kubectl.json("/apis")?["groups"].as_array().into_iter().flatten() {
            let versions = group["versions"].as_array().into_iter().flatten();
            recording.apis.extend(versions.filter_map(|version| version["groupVersion"].as_str()).map(String::from));
        }
        if let Some(metrics) = recording.if_allowed("featureGates", kubectl.get("/metrics"))? {
            recording.feature_gates = String::from_utf8_lossy(&metrics).lines().filter_map(feature_gate).collect();
        }
        for &(kind, api_version, plural, fields) in RECORDED {
            let path = format!("/{}/{api_version}/{plural}", if api_version == "v1" { "api" } else { "apis" });
            let items =
                recording.if_allowed(kind, kubectl.list(&path, |item| essentials(item, kind, api_version, fields)))?;
            // Helm's records of its releases come and go with every upgrade, and no pod needs one.
            recording.items.extend(items.into_iter().flatten().filter(|item| item["type"] != "helm.sh/release.v1"));
        }
        let definitions =
            recording.if_allowed("CustomResourceDefinition", kubectl.list(crds::PATH, crds::essentials))?;
        recording.items.extend(definitions.into_iter().flatten());
        recording.items.sort_by_cached_key(|item| {
            [&item["kind"], &item["metadata"]["namespace"], &item["metadata"]["name"]].map(Value::to_string)
        });
        Ok(recording)
    }

    fn if_allowed<T>(&mut self, what: &'static str, reply: Result<T, Error>) -> Result<Option<T>, Fatal> {
        match reply {
            Ok(reply) => return Ok(Some(reply)),
            Err(Error::Forbidden(_)) => self.unknown.push(what),
            Err(Error::NotServed(_)) => {}
            Err(Error::Other(fatal)) => return Err(fatal),
        }
        Ok(None)
    }

    /// One object a line, so that a change to the file reads well in a review.
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "# Written by `kubevet cluster pull`. It holds names and keys, never the value of a key.")?;
        writeln!(
            out,
            "version: {FORMAT_VERSION}
kubernetesVersion: \"{}\"",
            self.version
        )?;
        let mut section = |key: &str, empty: &str, lines: Vec<String>| {
            writeln!(out, "{key}:{}", if lines.is_empty() { empty } else { "" })?;
            lines.iter().try_for_each(|line| writeln!(out, "  {line}"))
        };
        section("apis", " []", self.apis.iter().map(|api| format!("- {}", json!(api))).collect())?;
        section(
            "featureGates",
            " {}",
            self.feature_gates.iter().map(|(name, is_on)| format!("{}: {is_on}", json!(name))).collect(),
        )?;
        section("items", " []", self.items.iter().map(|item| format!("- {}", yaml_safe(&item.to_string()))).collect())?;
        writeln!(out, "unknown: {}", json!(self.unknown))
    }
}

/// JSON may hold characters as they are that YAML refuses, or takes for line breaks.
fn yaml_safe(json: &str) -> String {
    let is_unsafe =
        |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    json.chars().map(|it| if is_unsafe(it) { format!("\\u{:04x}", it as u32) } else { it.into() }).collect()
}

/// From a line of the server's metrics: `kubernetes_feature_enabled{name="A",stage="BETA"} 1`.
fn feature_gate(line: &str) -> Option<(String, bool)> {
    let (name, rest) = line.strip_prefix("kubernetes_feature_enabled{name=\"")?.split_once('"')?;
    Some((name.into(), rest.ends_with(" 1")))
}

/// Builds up what is recorded, rather than taking away what is not, so that no value can slip through.
fn essentials(item: &Value, kind: &str, api_version: &str, fields: &[&str]) -> Value {
    let metadata = &item["metadata"];
    let mut kept = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": metadata["name"]}});
    if let Some(namespace) = metadata.get("namespace") {
        kept["metadata"]["namespace"] = namespace.clone();
    }
    for field in fields.iter().filter(|field| item.get(field).is_some()) {
        kept[field] = item[field].clone();
    }
    match kind {
        "Namespace" => kept["metadata"]["labels"] = metadata["labels"].clone(),
        "PersistentVolumeClaim" => kept["spec"] = json!({"accessModes": item["spec"]["accessModes"]}),
        "ConfigMap" | "Secret" => {
            for field in ["data", "binaryData"] {
                if let Some(entries) = item[field].as_object() {
                    kept[field] = entries.keys().map(|key| (key.clone(), json!(""))).collect();
                }
            }
        }
        _ => {}
    }
    kept
}
