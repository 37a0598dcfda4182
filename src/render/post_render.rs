//! Passes helm's output through kustomize, as Flux does for a HelmRelease's `postRenderers`.

use serde_json::json;

use super::kustomize::{with_origins, write_kustomization};
use super::stage::{self, Stage};
use super::stop::Stop;
use super::tools::Rendering;
use super::{Renderer, origin};
use crate::discover::kustomization::Kustomization;
use crate::model::{Gap, Overlay};
use crate::source::Source;
use crate::yaml;

pub fn apply(renderer: &Renderer<'_>, rendering: Rendering, overlay: &Overlay) -> Result<Rendering, Stop> {
    if rendering.failed {
        return Ok(rendering);
    }
    let parsed = Kustomization::parse(&Source::generated(json!(overlay.fields).to_string()));
    if !parsed.is_ok_and(|kustomization| kustomization.references.is_empty()) {
        return Err(Stop::Unchecked(vec![Gap::new("a post-renderer names a file", "write the patch inline")]));
    }

    // Each document gets a file, whose name brings it back to its template.
    let stage = Stage::new()?;
    let (mut passed_by, mut templates) = (String::new(), Vec::new());
    let mut template = "";
    for piece in yaml::split(&rendering.text) {
        let document = &rendering.text[piece.span.range()];
        template = document.lines().find_map(|line| line.strip_prefix("# Source: ")).unwrap_or(template);
        // helm installs hooks and the `crds` folder apart from the release.
        if !template.contains("/templates/") || is_hook(document) {
            passed_by.extend(["---\n", document]);
        } else {
            stage::write(&stage.path().join(format!("{}.yaml", templates.len())), document)?;
            templates.push(template);
        }
    }
    if templates.is_empty() {
        return Ok(rendering);
    }
    let mut fields = with_origins(overlay.fields.clone());
    fields.insert("resources".into(), (0..templates.len()).map(|number| format!("{number}.yaml")).collect());
    write_kustomization(&stage.path().join("kustomization.yaml"), fields)?;

    let kustomize = renderer.tools.kustomize(renderer.settings)?;
    let (built, _) = kustomize.run(&kustomize.command().arg(stage.path()), renderer.settings)?;
    let template_of = |file: &str| {
        let number = file.trim_end_matches(".yaml").parse::<usize>().ok();
        number.and_then(|number| templates.get(number)).map(ToString::to_string)
    };
    let text = match built.failed {
        true => format!("{FAILURE}{}", built.text.replace(&*stage.path().to_string_lossy(), "the release")),
        false => passed_by + &origin::to_comments(&built.text, template_of),
    };
    Ok(Rendering { text, failed: built.failed, ..rendering })
}

/// What the complaint of a post-renderer starts with.
pub const FAILURE: &str = "post-renderer: ";

fn is_hook(document: &str) -> bool {
    let is_annotated =
        |document: yaml::Document| document.root().dig(&["metadata", "annotations", "helm.sh/hook"]).is_some();
    document.contains("helm.sh/hook") && yaml::parse_str(document).is_ok_and(is_annotated)
}
