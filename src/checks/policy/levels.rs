//! The baseline and restricted levels of the Pod Security Standards.

use std::cell::RefCell;

use crate::checks::Cursor;
use crate::kubernetes::workload::containers;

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

#[derive(Clone, Copy)]
pub struct Level {
    pub is_restricted: bool,
    /// Of the version of the standards.
    pub minor: u64,
}

/// A field that a level does not allow, or a `securityContext` that lacks a setting.
pub struct Breach<'a> {
    pub field: Cursor<'a>,
    /// The key of the absent setting, and the setting as it should be written.
    pub missing: Option<(&'static str, &'static str)>,
}

impl Breach<'_> {
    /// Words that follow "the level".
    pub fn demand(&self) -> String {
        let field = self.field;
        match self.missing {
            Some((_, setting)) => format!("needs {setting}"),
            None if field.str().is_some() || field.bool().is_some() || field.int().is_some() => {
                format!("forbids {} {}", field.name(), field.shown())
            }
            None => format!("forbids {}", field.name()),
        }
    }
}

impl Level {
    pub fn name(self) -> &'static str {
        if self.is_restricted { "restricted" } else { "baseline" }
    }

    pub fn breaches(self, pod: Cursor<'_>) -> Vec<Breach<'_>> {
        let review = Review { policy: self, pod, breaches: RefCell::default() };
        review.baseline();
        if self.is_restricted {
            review.restricted();
        }
        review.breaches.into_inner()
    }
}

struct Review<'a> {
    policy: Level,
    pod: Cursor<'a>,
    breaches: RefCell<Vec<Breach<'a>>>,
}

impl<'a> Review<'a> {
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

    fn forbid(&self, field: Cursor<'a>, is_present: bool) {
        if is_present {
            self.breaches.borrow_mut().push(Breach { field, missing: None });
        }
    }

    fn forbid_other_than(&self, field: Cursor<'a>, allowed: &[&str]) {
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

    fn baseline_context(&self, context: Cursor<'a>) {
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

    fn baseline_container(&self, container: Cursor<'a>) {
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
                (
                    "allowPrivilegeEscalation",
                    "`allowPrivilegeEscalation: false`",
                    self.restricts_linux(8) && may_escalate,
                ),
                ("capabilities", "`capabilities.drop: [ALL]`", self.restricts_linux(22) && !drops_all),
                ("runAsNonRoot", "`runAsNonRoot: true`", !self.has_own_users() && is_unset("runAsNonRoot")),
                (
                    "seccompProfile",
                    "`seccompProfile.type: RuntimeDefault`",
                    self.restricts_linux(19) && is_unset("seccompProfile"),
                ),
            ];
            for (key, setting, is_missing) in needs {
                if is_missing {
                    self.breaches.borrow_mut().push(Breach { field: context, missing: Some((key, setting)) });
                }
            }
        }
    }
}
