//! `validate.podSecurity`: a level of the Pod Security Standards, without the controls that a rule excludes.

use crate::checks::policy::engine::matching::listed;
use crate::checks::policy::engine::{Denial, Request};
use crate::checks::policy::levels::{self, Breach, Level};
use crate::kubernetes::workload;
use crate::text::path::{FieldPath, Step};
use crate::text::syntax::glob::matches_wildcards;
use crate::text::yaml::Node;

/// Each control, with the keys below which its fields are.
const CONTROLS: &[(&str, &[&str])] = &[
    ("AppArmor", &["appArmorProfile", "annotations"]),
    ("Capabilities", &["capabilities"]),
    ("Host Namespaces", &["hostNetwork", "hostPID", "hostIPC"]),
    ("Host Ports", &["hostPort"]),
    ("HostPath Volumes", &["hostPath"]),
    ("HostProcess", &["hostProcess"]),
    ("Privilege Escalation", &["allowPrivilegeEscalation"]),
    ("Privileged Containers", &["privileged"]),
    ("/proc Mount Type", &["procMount"]),
    ("Running as Non-root", &["runAsNonRoot"]),
    ("Running as Non-root user", &["runAsUser"]),
    ("Seccomp", &["seccompProfile", "annotations"]),
    ("SELinux", &["seLinuxOptions"]),
    ("Sysctls", &["sysctls"]),
    ("Volume Types", &["volumes"]),
];

/// `excepted` holds more exclusions, from exceptions.
pub fn denials(standard: Node<'_>, excepted: &[Node<'_>], request: &Request<'_>, written: &FieldPath) -> Vec<Denial> {
    let Some((pod, root)) = workload::pod_of(request.written.object()).zip(request.written.node()) else {
        return Vec::new();
    };
    let minor = levels::minor_of(standard.str_at("version")).unwrap_or(u64::MAX);
    let level = Level { is_restricted: standard.str_at("level") == "restricted", minor };
    if !level.is_restricted && standard.str_at("level") != "baseline" {
        return Vec::new();
    }
    let depth = |node: Node<'_>| node.path_from(request.written.object().root()).0.len();
    let mut denials = Vec::new();
    for breach in level.breaches(request.written.to(pod)) {
        let path = breach.field.path().0;
        let excludes = |exclusion| is_excluded(&breach, &path[depth(pod)..], pod, exclusion);
        if !standard.items_at("exclude").any(excludes)
            && !excepted.iter().any(|it| is_excluded(&breach, &path[depth(pod)..], pod, *it))
        {
            let field = FieldPath(path[depth(root)..].to_vec());
            let message = format!("the {} level {}", level.name(), breach.demand());
            let demand = format!("{field} {}", breach.demand());
            denials.push(Denial { message, demand, field: Some(field), written: written.clone(), ..Denial::default() });
        }
    }
    denials
}

/// `path` leads from the pod to the field of the breach.
fn is_excluded(breach: &Breach<'_>, path: &[Step], pod: Node<'_>, exclusion: Node<'_>) -> bool {
    let mut field = FieldPath(path.to_vec());
    field.0.extend(breach.missing.map(|(key, _)| Step::Key(key.into())));
    let keys = CONTROLS.iter().find(|(name, _)| *name == exclusion.str_at("controlName")).map_or(&[][..], |it| it.1);
    let is_of_control = field.0.iter().any(|step| matches!(step, Step::Key(key) if keys.contains(&key.as_str())));

    let allows = |key, text: &str| listed(exclusion, key).any(|pattern| matches_wildcards(pattern, text));
    let is_open = |key| listed(exclusion, key).next().is_none();
    // A container's field is excluded by the container's image, and a field of the pod by naming no image.
    let is_of_container = matches!(path.get(1), Some(Step::Key(list)) if list.ends_with("ontainers"));
    let is_of_image = if is_of_container {
        allows("images", pod.nearest(&path[..3]).0.str_at("image")) || (is_open("images") && breach.missing.is_some())
    } else {
        is_open("images")
    };

    // The exclusion writes `[*]` for each index, and may name the list in place of its item.
    let without_indices = |text: &str| text.replace(|it: char| it.is_ascii_digit() || "[*]".contains(it), "");
    let named = without_indices(exclusion.str_at("restrictedField"));
    let own = without_indices(&field.to_string());
    let is_the_field = named.is_empty() || named == own || (breach.missing.is_some() && named.starts_with(&own));
    let value = breach.field.node().filter(|node| !node.is_map());
    is_of_control
        && is_of_image
        && is_the_field
        && (is_open("values") || value.is_none_or(|it| allows("values", it.spelling())))
}
