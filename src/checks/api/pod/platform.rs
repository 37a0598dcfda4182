//! What a pod may set on Linux and on Windows.

use super::subject::{Pod, all_containers};
use crate::checks::Cursor;
use crate::checks::api::formats::{DNS_SUBDOMAIN, Format};
use crate::checks::api::{CONFLICT, INVALID};
use crate::text::syntax::names::{self, Checked, Flaw, shape};

/// Fields of a security context that Windows refuses, each with the release from which it counts.
const LINUX_ONLY: &[(&str, u8)] = &[
    ("allowPrivilegeEscalation", 0),
    ("appArmorProfile", 30),
    ("capabilities", 0),
    ("fsGroup", 0),
    ("fsGroupChangePolicy", 0),
    ("privileged", 0),
    ("procMount", 0),
    ("readOnlyRootFilesystem", 0),
    ("runAsGroup", 0),
    ("runAsUser", 0),
    ("seLinuxChangePolicy", 33),
    ("seLinuxOptions", 0),
    ("seccompProfile", 0),
    ("supplementalGroups", 0),
    ("supplementalGroupsPolicy", 33),
];

static USER_NAME: Format = Format {
    rule: &INVALID,
    what: "a valid Windows user",
    help: "write USER or DOMAIN\\USER",
    check: |name| {
        without(name, |c| c.is_ascii_control())?;
        let (domain, user) = name.split_once('\\').map_or((None, name), |(domain, user)| (Some(domain), user));
        shape(domain.is_none_or(is_windows_domain), "its domain is neither a NetBIOS nor a DNS name")?;
        without(user, |c| "\"/\\:;|=,+*?<>@[]".contains(c))?;
        shape(user.contains(|c| c != '.' && c != ' '), "the user is empty, or only dots and spaces")?;
        names::at_most(user, 104)
    },
};

fn without(text: &str, is_forbidden: impl Fn(char) -> bool) -> Checked {
    text.chars().find(|c| is_forbidden(*c)).map_or(Ok(()), |c| Err(Flaw::Character(c)))
}

fn is_windows_domain(domain: &str) -> bool {
    let is_net_bios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(['/', ':', '*', '?', '"', '<', '>', '|']);
    is_net_bios
        || (domain.len() < 256 && domain.split('.').all(|part| names::dns_label(&part.to_ascii_lowercase()).is_ok()))
}

pub fn check(pod: Pod<'_>) {
    let spec = pod.spec;
    let contexts = std::iter::once(spec).chain(all_containers(spec)).map(|parent| parent.at("securityContext"));
    let os = spec.at("os").present().and_then(|os| os.at("name").required().one_of(&["linux", "windows"]).passed());
    let os = os.map_or("", Cursor::text);
    let mut has_options = false;
    for context in contexts.filter(|context| context.is_set()) {
        let options = context.at("windowsOptions");
        options.if_set().forbidden_if(os == "linux", "on a Linux pod").then(windows_options);
        has_options |= options.is_set();
        if os == "windows" {
            for &(field, since) in LINUX_ONLY {
                context.at(field).if_set().forbidden_if(spec.since(since), "on a Windows pod");
            }
        }
    }
    if os == "windows" {
        for rule in [
            spec.at("hostPID").optional(),
            spec.at("hostIPC").optional(),
            spec.at("hostUsers").if_set().when(spec.since(33)),
            spec.at("resources").if_set().when(spec.since(34)),
            spec.at("shareProcessNamespace").if_set(),
            spec.at("securityContext").at("sysctls").optional(),
        ] {
            rule.forbidden("on a Windows pod");
        }
    }
    if has_options {
        host_processes(spec);
    }
}

fn windows_options(options: Cursor<'_>) {
    options.at("gmsaCredentialSpecName").if_set().format(&DNS_SUBDOMAIN);
    options.at("gmsaCredentialSpec").if_set().then(|spec| _ = spec.required().max_length(64 << 10));
    options.at("runAsUserName").if_set().format(&USER_NAME);
}

/// Either every container is a host process, or none is.
fn host_processes(spec: Cursor<'_>) {
    fn setting(parent: Cursor<'_>) -> Cursor<'_> {
        parent.at("securityContext").at("windowsOptions").at("hostProcess")
    }
    let shared = setting(spec).bool();
    let is_host_process = |container| setting(container).bool().or(shared) == Some(true);
    let has_any = all_containers(spec).any(is_host_process);
    for container in all_containers(spec) {
        if is_host_process(container) != shared.unwrap_or(has_any) {
            let help = "set hostProcess once, in the pod's securityContext.windowsOptions";
            setting(container).refuse(&CONFLICT, "hostProcess differs between the pod and its containers", help);
        }
    }
    if has_any && !spec.at("hostNetwork").is_true() {
        spec.at("hostNetwork").refuse(&CONFLICT, "host processes need the host's network", "set hostNetwork: true");
    }
}
