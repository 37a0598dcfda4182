//! What Argo CD refuses in a source before it fetches anything. So no chart is needed to find it.

use super::application::Application;
use super::helm;
use crate::common::model::{Fault, Help, Severity, Suggestion};
use crate::plan::deployers::gitops::draft::{Followed, NotFollowed};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::{PATH, SPEC};
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::suggest::nearest;

pub fn check(application: &Application<'_>, source: &Field<'_>) -> Followed<()> {
    let (url, path) = (source.at("repoURL"), source.at("path"));
    if source.at("chart").given().is_none() {
        if path.text().starts_with('/') {
            let fault = path.fault(&PATH, format!("Argo CD refuses the absolute path {}", quoted(path.text())));
            let relative = Some(path.text().trim_start_matches('/')).filter(|it| !it.is_empty()).unwrap_or(".");
            return Err(fault
                .help(Suggestion::set_value(relative).because("A path starts at the root of the source"))
                .into());
        }
        if without_scheme(url.text()).is_some_and(|(_, path)| !path.is_empty()) {
            let fault = url.fault(&SPEC, "a repoURL without a scheme is a local folder to git");
            return Err(fault.help("start it with https://, ssh:// or oci://").into());
        }
    }
    check_refs(application)?;
    let options = source.at("helm");
    let may_lack_values = options.at("ignoreMissingValueFiles").is_true();
    for name in options.at("valueFiles").items() {
        check_lent_file(application, &name, may_lack_values)?;
    }
    options.at("fileParameters").items().iter().try_for_each(|it| check_lent_file(application, &it.at("path"), false))
}

/// For a chart that is not at hand. Argo CD takes an address without a scheme for an OCI registry.
pub fn lacks_scheme(url: &Field<'_>) -> Option<Fault> {
    let (host, _) = without_scheme(url.text())?;
    let serves_files = [".github.io", ".gitlab.io", ".storage.googleapis.com"].iter().any(|end| host.ends_with(end))
        || ["charts.", "helm."].iter().any(|start| host.starts_with(start));
    let fault = url.fault(&SPEC, format!("without a scheme, Argo CD takes {} for an OCI registry", quoted(host)));
    serves_files.then(|| fault.severity(Severity::Warning).help("if it is a chart repository, start it with https://"))
}

/// The host and the path of an address such as `example.com/charts`.
fn without_scheme(url: &str) -> Option<(&str, &str)> {
    let is_plain = url.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    let (host, path) = url.split_once('/').unwrap_or((url, ""));
    (is_plain && host.starts_with(char::is_alphanumeric) && host.contains('.')).then_some((host, path))
}

fn check_refs(application: &Application<'_>) -> Followed<()> {
    let mut seen = Vec::new();
    for field in application.spec.at("sources").items().iter().map(|source| source.at("ref")) {
        let Some(name) = field.given().filter(|name| !name.contains('{')) else { continue };
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            let fault = field.fault(&SPEC, format!("{} is not a valid ref", quoted(name)));
            return Err(fault.help("use only letters, digits, `_` and `-`").into());
        }
        if seen.contains(&name) {
            return Err(field
                .fault(&SPEC, format!("two sources have the ref {}", quoted(name)))
                .help("rename one")
                .into());
        }
        seen.push(name);
    }
    Ok(())
}

/// `name` may start with `$ref/`. With a single `source`, that is a variable of the build environment.
fn check_lent_file(application: &Application<'_>, name: &Field<'_>, is_optional: bool) -> Followed<()> {
    let Some((reference, path)) = helm::split_ref(name.text()).filter(|(reference, _)| !reference.contains('{')) else {
        return Ok(());
    };
    let sources = application.spec.at("sources").items();
    let refs = || sources.iter().map(|source| source.at("ref").text());
    let Some(lender) = sources.iter().find(|source| source.at("ref").text() == reference) else {
        if (sources.is_empty() && is_optional) || refs().any(|other| other.contains('{')) {
            return Ok(());
        }
        let fault = name.fault(&SPEC, format!("no source has the ref {}", quoted(reference)));
        let meant = nearest(reference, refs()).map(|meant| Suggestion::replace_word(reference, meant));
        return Err(fault.help(Help::either(meant, "give one of `sources` that `ref`")).into());
    };
    if lender.at("chart").given().is_some() {
        let fault = name.fault(&SPEC, format!("the source with the ref {} is a chart", quoted(reference)));
        return Err(fault.help("Argo CD lends only the files of a repository").into());
    }
    if is_optional || application.is_for_stand_in || path.contains('$') || helm::is_pattern(path) {
        return Ok(());
    }
    match helm::lent_tree(application, lender, path).and_then(|tree| tree.require(&tree.root, path, name)) {
        Err(fault @ NotFollowed::Fault(_)) => Err(fault),
        _ => Ok(()),
    }
}
