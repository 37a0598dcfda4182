//! Passes helm's output through kustomize, as Flux does for a HelmRelease's `postRenderers`.

use super::overlay::{self, with_origins, write_kustomization};
use super::{failure, origin};
use crate::common::files::Repository;
use crate::common::model::{Gap, HELM_HOOK, HookRendering, OwnerEdits, Subject};
use crate::common::show::Mask;
use crate::render::tool::stage::{self, Stage};
use crate::render::tool::{CacheKey, NotRendered, ToolOutput, Toolbox};
use crate::text::yaml;

/// `mask` is asked only if kustomize fails.
pub fn apply(
    toolbox: &Toolbox,
    repository: &Repository,
    release: &str,
    overlay: &OwnerEdits,
    hooks: HookRendering,
    mask: impl FnOnce() -> Mask,
) -> Result<String, NotRendered> {
    if !overlay::parse(&overlay.fields).is_some_and(|kustomization| kustomization.references.is_empty()) {
        return Err(NotRendered::Unchecked(vec![Gap::new("a post-renderer names a file", "write the patch inline")]));
    }
    let render = |takes_hooks: bool| {
        let mut key = CacheKey::default();
        key.program(toolbox.kustomize()?);
        key.setting((release, overlay::fields_of(overlay), takes_hooks));
        toolbox.cached(Some(&key), repository, || build(toolbox, release, overlay, takes_hooks))
    };
    let takes_hooks = hooks != HookRendering::Never && release.contains(HELM_HOOK);
    let (mut output, _) = render(takes_hooks)?;
    // A hook may have the name of an object of the release, which one kustomization cannot hold.
    if output.failed && takes_hooks && (hooks == HookRendering::Unknown || output.text.contains("already registered")) {
        (output, _) = render(false)?;
    }
    if output.failed {
        let mut fault = failure::problem(&output.text, &mask()).fault;
        fault.message.insert_str(0, "a post-renderer: ");
        return Err(fault.help("fix the patches under `postRenderers`").about(Subject::Owner).into());
    }
    Ok(output.text)
}

fn build(toolbox: &Toolbox, release: &str, overlay: &OwnerEdits, takes_hooks: bool) -> Result<ToolOutput, NotRendered> {
    // Each document gets a file, whose name brings it back to its template.
    let stage = Stage::new()?;
    let (mut passed_by, mut templates) = (String::new(), Vec::new());
    let mut template = "";
    for piece in yaml::split(release) {
        let document = &release[piece.span.range()];
        template = document.lines().find_map(|line| line.strip_prefix("# Source: ")).unwrap_or(template);
        // helm installs the `crds` folder apart from the release.
        if !template.contains("/templates/") || (!takes_hooks && is_hook(document)) {
            passed_by.extend(["---\n", document]);
        } else {
            stage::write(&stage.path().join(format!("{}.yaml", templates.len())), document)?;
            templates.push(template);
        }
    }
    if templates.is_empty() {
        return Ok(ToolOutput { text: passed_by, ..ToolOutput::default() });
    }
    let mut fields = with_origins(overlay::fields_of(overlay));
    fields.insert("resources".into(), (0..templates.len()).map(|number| format!("{number}.yaml")).collect());
    write_kustomization(&stage.path().join("kustomization.yaml"), fields)?;

    let kustomize = toolbox.kustomize()?;
    let (built, _) = kustomize.run(&kustomize.command().arg(stage.path()), &toolbox.settings)?;
    let template_of = |file: &str| {
        let number = file.trim_end_matches(".yaml").parse::<usize>().ok();
        number.and_then(|number| templates.get(number)).map(ToString::to_string)
    };
    let text = if built.failed {
        built.text.replace(&*stage.path().to_string_lossy(), "the release")
    } else {
        passed_by + &origin::to_comments(&built.text, template_of)
    };
    Ok(ToolOutput { text, ..built })
}

fn is_hook(document: &str) -> bool {
    let is_annotated =
        |document: yaml::Document| document.root().dig(&["metadata", "annotations", "helm.sh/hook"]).is_some();
    document.contains("helm.sh/hook") && yaml::parse_str(document).is_ok_and(is_annotated)
}
