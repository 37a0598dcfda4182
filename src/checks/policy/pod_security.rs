//! Pods against the Pod Security level of their Namespace.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::admission::Mutators;
use crate::checks::cluster::Cluster;
use crate::checks::facts::{ENFORCE, Fact, hash};
use crate::checks::links::Kind;
use crate::checks::{Cursor, Verdicts};
use crate::common::model::{Fault, Object, ObjectId, Rule, Severity};
use crate::kubernetes::schema::builtin::is_builtin_group;
use crate::kubernetes::workload::{containers, pod_of};
use crate::text::path::FieldPath;

pub static RULES: &[&Rule] = &[&RULE];

macro_rules! example {
    ($level:literal) => {
        concat!(
            "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: agents\n  labels:\n    pod-security.kubernetes.io/enforce: ",
            $level,
            "\n---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: agent\n  namespace: agents\nspec:\n  hostNetwork: true\n",
            "  containers:\n    - {name: agent, image: example.com/agent:1.0}\n"
        )
    };
}

static RULE: Rule = Rule {
    id: "policy/pod-security",
    severity: Severity::Error,
    summary: "The Pod Security level of the rendered Namespace refuses the pod.",
    explanation: "A workload is admitted all the same, and then fails to create its pods. Change the pod, or lower \
        the level in the Namespace's label `pod-security.kubernetes.io/enforce`. For a custom resource it is a \
        warning, since its controller may complete the pod. Exemptions in the cluster's own settings are not known.",
    failing: example!("baseline"),
    passing: example!("privileged"),
};

/// The minor number in `v1.N`; the highest for `latest`.
pub fn minor_of(version: &str) -> Option<u64> {
    if version == "latest" {
        return Some(u64::MAX);
    }
    let digits = version
        .strip_prefix("v1.")
        .filter(|digits| *digits == "0" || digits.starts_with(|c| matches!(c, '1'..='9')))?;
    digits.parse().ok()
}

#[derive(Clone, Copy)]
struct Policy {
    is_restricted: bool,
    minor: u64,
    namespace: ObjectId,
}

impl Policy {
    fn of(namespace: &Object, id: ObjectId) -> Option<Self> {
        let labels = namespace.root().dig(&["metadata", "labels"])?;
        let minor = labels
            .get("pod-security.kubernetes.io/enforce-version")
            .map_or(Some(u64::MAX), |version| minor_of(version.as_str()?))?;
        let level = labels.str_at(ENFORCE);
        matches!(level, "baseline" | "restricted").then_some(Self {
            is_restricted: level == "restricted",
            minor,
            namespace: id,
        })
    }
}

pub fn check(cluster: &Cluster<'_>, mutators: &Mutators<'_>) -> Verdicts {
    let (store, scope) = (cluster.store, cluster.index.scope);
    let mut policies = FxHashMap::default();
    for &id in scope.ids.iter().filter(|&&id| store[id].identity.kind() == "Namespace") {
        let policy = store[id].facts.has(Fact::EnforcesPodSecurity).then(|| Policy::of(&store.load(id)?, id)).flatten();
        // Of several Namespaces with one name, the most lenient may be the one that counts.
        let lenient =
            |known: Option<Policy>| known.zip(policy).map(|(known, new)| if new.is_restricted { known } else { new });
        policies.entry(store[id].identity.name()).and_modify(|known| *known = lenient(*known)).or_insert(policy);
    }
    if policies.values().all(Option::is_none) && cluster.recorded.is_none() {
        return Vec::new();
    }
    let review = |&id| {
        let namespace = store.namespace(id)?;
        let recorded = || {
            if !cluster.is_placed(id) {
                return None;
            }
            let namespace = cluster.in_file(id, Kind::Namespace, hash(namespace))?;
            Policy::of(&store.load(namespace)?, namespace)
        };
        let policy = policies.get(namespace).copied().unwrap_or_else(recorded)?;
        store.inspect(id, |root| {
            if let Some(pod) = pod_of(root.object()) {
                let soften = |fault: Fault| {
                    let demand = format!("{} {}", fault.field, fault.message);
                    match mutators.doubt(root.object(), namespace, true, &demand) {
                        Some(doubt) => fault.severity(Severity::Warning).more_help(&format!("it is refused {doubt}")),
                        None => fault,
                    }
                };
                root.amending(soften, || Review { policy, pod: root.to(pod) }.run());
            }
        })
    };
    scope.ids.par_iter().filter(|&&id| store[id].facts.has(Fact::Selectable(Kind::Pod))).filter_map(review).collect()
}

const BASELINE_CAPABILITIES: &[&str] = &[
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

const RESTRICTED_VOLUMES: &[&str] = &[
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// Each with the policy version that first allows it.
const SAFE_SYSCTLS: &[(&str, u64)] = &[
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

struct Review<'a> {
    policy: Policy,
    pod: Cursor<'a>,
}

impl<'a> Review<'a> {
    fn run(&self) {
        self.baseline();
        if self.policy.is_restricted {
            self.restricted();
        }
    }

    /// Whether the policy is of version 1.`minor` or newer. A server knows none newer than itself.
    fn since(&self, minor: u64) -> bool {
        self.policy.minor.min(self.pod.context().settings.kubernetes_minor.into()) >= minor
    }

    fn containers(&self) -> impl Iterator<Item = Cursor<'a>> + Clone {
        let pod = self.pod;
        pod.node().into_iter().flat_map(containers).map(move |container| pod.to(container))
    }

    /// From 1.35, what is confined to a user namespace may run as root and see all of /proc.
    fn has_own_users(&self) -> bool {
        self.pod.since(35) && self.pod.at("spec").at("hostUsers").bool() == Some(false)
    }

    fn report(&self, field: Cursor<'_>, demand: &str, help: &str) {
        let level = if self.policy.is_restricted { "restricted" } else { "baseline" };
        let label = FieldPath::of(&["metadata", "labels", ENFORCE]);
        let fault = Fault::new(&RULE, format!("the Namespace's {level} level {demand}")).help(help);
        let fault = fault.related("the level is set here", Some(self.policy.namespace), label);
        field.report(if is_builtin_group(field.object().group()) { fault } else { fault.severity(Severity::Warning) });
    }

    fn forbid(&self, field: Cursor<'_>, is_present: bool) {
        if is_present {
            let value = if field.str().is_some() || field.bool().is_some() || field.int().is_some() {
                field.shown()
            } else {
                String::new()
            };
            let demand = format!("forbids {} {value}", field.name());
            self.report(field, demand.trim_end(), "no such pod is admitted; remove this, or lower the level");
        }
    }

    fn forbid_other_than(&self, field: Cursor<'_>, allowed: &[&str]) {
        self.forbid(field, field.str().is_some_and(|text| !allowed.contains(&text)));
    }

    fn baseline(&self) {
        let spec = self.pod.at("spec");
        for field in ["hostNetwork", "hostPID", "hostIPC"].map(|field| spec.at(field)) {
            self.forbid(field, field.bool() == Some(true));
        }
        for (kind, source) in spec.at("volumes").items().flat_map(Cursor::entries).filter(|(_, source)| source.is_set())
        {
            self.forbid(
                source,
                kind == "hostPath" || (self.policy.is_restricted && !RESTRICTED_VOLUMES.contains(&kind)),
            );
        }
        for name in spec.at("securityContext").at("sysctls").items().map(|sysctl| sysctl.at("name")) {
            self.forbid(name, !SAFE_SYSCTLS.iter().any(|&(safe, minor)| safe == name.text() && self.since(minor)));
        }
        for (key, profile) in self.pod.at("metadata").at("annotations").entries() {
            let is_seccomp = !self.since(19) && key.contains("seccomp.security.alpha.kubernetes.io/");
            let is_profile = is_seccomp || key.starts_with("container.apparmor.security.beta.kubernetes.io/");
            self.forbid(profile, is_profile && profile.text() == "unconfined");
        }
        self.baseline_context(spec.at("securityContext"));
        self.containers().for_each(|container| self.baseline_container(container));
    }

    fn baseline_context(&self, context: Cursor<'_>) {
        let host_process = context.at("windowsOptions").at("hostProcess");
        self.forbid(host_process, host_process.bool() == Some(true));
        self.forbid_other_than(context.at("appArmorProfile").at("type"), &["RuntimeDefault", "Localhost"]);
        if self.since(19) {
            self.forbid_other_than(context.at("seccompProfile").at("type"), &["RuntimeDefault", "Localhost"]);
        }
        let options = context.at("seLinuxOptions");
        let types = ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
        self.forbid_other_than(options.at("type"), if self.since(31) { &types } else { &types[..4] });
        self.forbid_other_than(options.at("user"), &[""]);
        self.forbid_other_than(options.at("role"), &[""]);
    }

    fn baseline_container(&self, container: Cursor<'_>) {
        let context = container.at("securityContext");
        self.baseline_context(context);
        self.forbid(context.at("privileged"), context.at("privileged").bool() == Some(true));
        if self.policy.is_restricted || !self.has_own_users() {
            self.forbid_other_than(context.at("procMount"), &["Default"]);
        }
        let allowed = if self.restricts_linux(22) { &["NET_BIND_SERVICE"] } else { BASELINE_CAPABILITIES };
        context.at("capabilities").at("add").items().for_each(|capability| self.forbid_other_than(capability, allowed));
        for port in container.at("ports").items().map(|port| port.at("hostPort")) {
            self.forbid(port, port.int().is_some_and(|port| port != 0));
        }
        if self.since(34) {
            let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|probe| container.at(probe));
            let hooks = ["postStart", "preStop"].map(|hook| container.at("lifecycle").at(hook));
            for (_, action) in probes.into_iter().chain(hooks).flat_map(Cursor::entries) {
                self.forbid_other_than(action.at("host"), &[""]);
            }
        }
    }

    /// Whether a restriction of that version applies which Windows pods are spared.
    fn restricts_linux(&self, minor: u64) -> bool {
        let is_windows = self.since(25) && self.pod.at("spec").at("os").at("name").text() == "windows";
        self.policy.is_restricted && self.since(minor) && !is_windows
    }

    fn restricted(&self) {
        let shared = self.pod.at("spec").at("securityContext");
        let contexts = self.containers().map(|container| container.at("securityContext"));
        if !self.has_own_users() {
            for context in contexts.clone().chain([shared]) {
                self.forbid(context.at("runAsNonRoot"), context.at("runAsNonRoot").bool() == Some(false));
                self.forbid(context.at("runAsUser"), self.since(23) && context.at("runAsUser").int() == Some(0));
            }
        }
        for context in contexts {
            let is_unset = |field| !shared.at(field).is_set() && !context.at(field).is_set();
            let drops_all = context.at("capabilities").at("drop").items().any(|capability| capability.text() == "ALL");
            let may_escalate = context.at("allowPrivilegeEscalation").bool() != Some(false);
            let needs = [
                ("`allowPrivilegeEscalation: false`", self.restricts_linux(8) && may_escalate),
                ("`capabilities.drop: [ALL]`", self.restricts_linux(22) && !drops_all),
                ("`runAsNonRoot: true`", !self.has_own_users() && is_unset("runAsNonRoot")),
                ("`seccompProfile.type: RuntimeDefault`", self.restricts_linux(19) && is_unset("seccompProfile")),
            ];
            let missing: Vec<_> =
                needs.into_iter().filter(|(_, is_missing)| *is_missing).map(|(setting, _)| setting).collect();
            if !missing.is_empty() {
                let help =
                    "no pod is admitted without; set it in the container's `securityContext`, or lower the level";
                self.report(context, &format!("needs {}", missing.join(", ")), help);
            }
        }
    }
}
