//! What must hold of the readers on any text. The fuzzer and a seeded test both run this.

use std::path::Path;

use crate::common::config::Settings;
use crate::common::files::{Files, Replacement};
use crate::plan::deployers::Survey;
use crate::render::Renderer;

/// They end, name only paths in the repository, and leave no mark of an unknown in what is rendered.
pub fn steps(text: &str) {
    let root = Path::new("/kubevet-fuzz");
    let script = serde_json::Value::from(text);
    let workflow = format!("jobs: {{a: {{steps: [{{if: {script}}}, {{run: {script}}}]}}}}");
    let steps = ["deploy.sh", "Makefile", "Jenkinsfile", ".gitlab-ci.yml", ".circleci/a.yml", "azure-pipelines.yml"];
    let mut texts: Vec<_> = steps.into_iter().chain([".github/workflows/a.yml"]).map(|name| (name, text)).collect();
    texts.extend([
        (".github/workflows/b.yml", workflow.as_str()),
        ("chart/Chart.yaml", "name: a\n"),
        ("k/a.yaml", "apiVersion: v1\nmetadata: {name: $A}\n"),
        ("k/kustomization.yaml", "resources: [a.yaml]\n"),
    ]);
    let overlay = texts.iter().map(|(name, text)| (root.join(name), Replacement::File(text.as_bytes().into())));
    let files = Files::new(root.into()).with_overlay(overlay.collect());
    let (repository, renderer) = (files.repository(root), Renderer::new(Settings { files, ..Settings::default() }));
    let files = texts.iter().map(|(name, _)| root.join(name)).collect();
    for deployment in super::read(&Survey { repository: &repository, renderer: &renderer, files }) {
        let paths = deployment.prepared.keys().map(|path| path.as_path()).chain(deployment.recipe.location());
        assert!(paths.into_iter().all(|path| crate::common::files::normalize(path).starts_with(root)));
        for prepared in deployment.prepared.values() {
            assert!(
                super::unknown::has_mark(text)
                    || !super::unknown::has_mark(&String::from_utf8_lossy(&prepared.content))
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const WORDS: &str = r#"( |\n|\n\t|;|\| |"|'|\\|\$A|\$\{A|\$\(|\$\{\{|\}\}|\}|\)|:-|#|%|/|é|=|:|A|\.\./|-f |k|k/a\.yaml|chart|\*|> |< |<<|cd |cp |sed -i s/|envsubst|for A in |; do |; done|kustomize edit set image |helm install a |kubectl apply -f )"#;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn steps(words in prop::collection::vec(WORDS, 0..16)) {
            super::steps(&(words.concat() + "\nkubectl apply -f k/a.yaml"));
        }
    }
}
