//! Security contexts, and the host namespaces that a pod shares.

use super::subject::{Pod, all_containers};
use crate::checks::Cursor;
use crate::checks::api::NAME;
use crate::checks::api::formats::{Format, RELATIVE_PATH};
use crate::checks::api::seen::Seen;
use crate::text::syntax::names::{self, shape};

static SYSCTL: Format = Format {
    rule: &NAME,
    what: "a valid sysctl name",
    help: "write it like net.core.somaxconn",
    check: |name| {
        names::made_of(name, 253, |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'/'))?;
        let is_word = |part: &str| !part.is_empty() && part.trim_matches(['-', '_']) == part;
        shape(name.split(['.', '/']).all(is_word), "each part must start and end with a letter or digit")
    },
};

/// The `kernel.` settings that belong to the IPC namespace.
const IPC_SETTINGS: &[&str] =
    &["sem", "shm", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "msg", "msgmax", "msgmnb", "msgmni"];

pub fn of_pod(pod: Pod<'_>) {
    let spec = pod.spec;
    spec.at("shareProcessNamespace").optional().forbidden_if(spec.at("hostPID").is_true(), "with hostPID");
    if !pod.has_host_users() {
        for field in ["hostNetwork", "hostPID", "hostIPC"] {
            spec.at(field).optional().forbidden("with hostUsers: false");
        }
        for container in all_containers(spec) {
            container.at("volumeDevices").optional().forbidden_if(spec.since(34), "with hostUsers: false");
        }
    }
    let Some(context) = spec.at("securityContext").present() else { return };
    shared_fields(context);
    id(context.at("fsGroup"));
    context.at("supplementalGroups").optional().each(id);
    context.at("fsGroupChangePolicy").if_set().one_of(&["OnRootMismatch", "Always"]);
    context.at("sysctls").optional().then(|list| sysctls(list, spec));
    if spec.since(33) {
        context.at("supplementalGroupsPolicy").if_set().one_of(&["Merge", "Strict"]);
        let policies = &["Recursive", "MountOption"][..if spec.since(37) { 2 } else { 1 }];
        context.at("seLinuxChangePolicy").if_set().one_of(policies);
    }
}

pub fn of_container(context: Cursor<'_>, pod: Pod<'_>) {
    if !context.is_set() {
        return;
    }
    shared_fields(context);
    context.at("procMount").if_set().when(context.since(33)).one_of(&["Default", "Unmasked"]).must(
        |mount| mount.text() == "Default" || !pod.has_host_users(),
        "the pod has no user namespace of its own",
        "set hostUsers: false on the pod",
    );
    let is_admin = || context.at("capabilities").at("add").items().any(|added| added.text() == "CAP_SYS_ADMIN");
    context.at("allowPrivilegeEscalation").if_set().must(
        |escalation| escalation.bool() != Some(false) || !(context.at("privileged").is_true() || is_admin()),
        "the container is privileged or has CAP_SYS_ADMIN",
        "such a container can always escalate: remove this field, or the privilege",
    );
}

fn id(field: Cursor<'_>) {
    field.optional().range(0..=i32::MAX.into());
}

fn shared_fields(context: Cursor<'_>) {
    id(context.at("runAsUser"));
    id(context.at("runAsGroup"));
    // The server takes an empty path for a seccomp profile, but no missing one.
    if let Some(path) = local_profile(context.at("seccompProfile")).filter(|path| path.str() != Some("")) {
        path.required().format(&RELATIVE_PATH);
    }
    if let Some(name) = local_profile(context.at("appArmorProfile")) {
        let is_trimmed = |name: Cursor<'_>| name.text().trim() == name.text();
        name.required().max_length(4095).must(is_trimmed, "cannot start or end with white space", "remove it");
    }
}

/// Checks a seccomp or AppArmor profile, and returns the field that has to name a local one.
fn local_profile(profile: Cursor<'_>) -> Option<Cursor<'_>> {
    let kind =
        profile.present()?.at("type").required().one_of(&["RuntimeDefault", "Localhost", "Unconfined"]).passed()?;
    let local = profile.at("localhostProfile");
    local.if_set().forbidden_if(kind.text() != "Localhost", "unless the type is Localhost");
    (kind.text() == "Localhost").then_some(local)
}

fn sysctls(sysctls: Cursor<'_>, spec: Cursor<'_>) {
    let mut names = Seen::new();
    for sysctl in sysctls.items() {
        let Some(name) = sysctl.at("name").required().format(&SYSCTL).unique(&mut names).passed() else { continue };
        let namespace = match name.text().split_once(['.', '/']) {
            Some(("net", _)) => "hostNetwork",
            Some(("kernel", setting)) if IPC_SETTINGS.contains(&setting) => "hostIPC",
            Some(("fs", setting)) if setting.starts_with("mqueue.") || setting.starts_with("mqueue/") => "hostIPC",
            _ => continue,
        };
        let help = "set it on the node, or give the pod a namespace of its own";
        name.if_set().must(|_| !spec.at(namespace).is_true(), "the pod shares that namespace with the host", help);
    }
}
