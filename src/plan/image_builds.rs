//! Whether the repository's own pipeline builds an image. Such an image may be pushed only after the merge.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::deployers::scripts;
use crate::common::config::{Settings, sources};
use crate::common::files::{self, Repository, Skip};
use crate::common::git::Git;
use crate::text::memo::Memo;
use crate::text::syntax::image::Reference;

const MAX_FILE_BYTES: u64 = 1 << 20;

static BUILDS: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"\b(?:docker|podman|buildah|nerdctl|compose|container_tool|container_engine|acr|ko|pack|skaffold)[)}]? +(?:image +)?(?:build|buildx|bud|push|publish)\b",
        r"build-push|bake-action|buildah-build|build-and-push|docker-build|kaniko|buildctl|\bjib\b|build-?image|docker_build",
        r"gcloud builds submit|cloud-builders/docker|task: *docker@|image_templates:|apiversion: *skaffold/",
    ];
    Regex::new(&signs.join("|")).expect("the pattern is valid")
});

/// A line that only uses an image.
static USES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:#|container:|-? *uses:)|\b(?:docker|podman) +(?:run|pull)\b").expect("the pattern is valid")
});

/// A name whose last part is a variable, such as that of a matrix.
static COMPUTED_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"/\$(?:\{\{[^}]*\}\}|[{(]?\w+[})]?)(?m:[:"]|$)"#).expect("the pattern is valid"));

/// The files are read when the first image turns out to be absent.
#[derive(Default)]
pub struct ImageBuilds(Memo<PathBuf, Arc<Pipelines>>);

struct Pipelines {
    /// The path and the text, in lower case, of each file that builds an image.
    files: Vec<(String, String)>,
    /// `owner/name` of each git remote.
    own_paths: Vec<String>,
}

impl ImageBuilds {
    /// The file that builds it, as a path from the root.
    pub fn file_for(&self, image: &Reference, repository: &Repository, settings: &Settings) -> Option<String> {
        let pipelines = self.0.get(repository.root().into(), || Arc::new(Pipelines::read(repository, settings)));
        // GitHub and GitLab name an image after its repository, so a pipeline need not spell it.
        let is_named_after_repository = pipelines.own_paths.iter().any(|own| {
            image.path().strip_prefix(own.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '-']))
        });
        let naming = pipelines.files.iter().find(|(_, text)| names(text, image));
        let fallback = if is_named_after_repository { pipelines.files.first() } else { None };
        naming.or(fallback).map(|(path, _)| path.clone())
    }
}

impl Pipelines {
    fn read(repository: &Repository, settings: &Settings) -> Self {
        let (root, mut found) = (repository.root(), Vec::new());
        for (file, _) in repository.descendants(root, Skip::Ignored) {
            let path = files::relative(&file, root);
            if !may_build(&path) || repository.files.size(&file) > MAX_FILE_BYTES {
                continue;
            }
            let Ok(source) = repository.read(&file) else { continue };
            let text = source.text().to_lowercase();
            if text.lines().any(|line| !line.trim_start().starts_with('#') && BUILDS.is_match(line)) {
                found.push((path, text.split_inclusive('\n').filter(|line| !USES.is_match(line)).collect()));
            }
        }
        found.sort();
        let remotes = Git::remote_urls(root, settings);
        let own_path = |url: &String| Some(sources::segments(url).get(1..)?.join("/").to_lowercase());
        Self { files: found, own_paths: remotes.iter().filter_map(own_path).collect() }
    }
}

/// A pipeline often puts the name together: the registry or the owner is in one variable, and the last part in another.
fn names(text: &str, image: &Reference) -> bool {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    let places = |word: &str| -> Vec<usize> {
        let is_whole =
            |at: &usize| !text[..*at].ends_with(is_in_name) && !text[at + word.len()..].starts_with(is_in_name);
        text.match_indices(word).map(|(at, _)| at).filter(is_whole).collect()
    };
    let (owner, last) = image.path().rsplit_once('/').unwrap_or(("", image.path()));
    if image.is_official() {
        return false;
    }
    let follows_variable = |at: &usize| {
        let before = text[..*at].strip_suffix('/').unwrap_or_default();
        before.ends_with(['}', ')']) || before.trim_end_matches(is_in_name).ends_with('$')
    };
    let is_assigned = |at: &usize| {
        let line = text[..*at].rsplit('\n').next().unwrap_or_default();
        line.trim_end_matches([' ', '"', '\'']).ends_with([':', '='])
            && ["repo", "image_name"].iter().any(|it| line.contains(it))
    };
    let home = if owner.is_empty() { image.registry() } else { owner };
    let is_listed = |at: &usize| !text[at + last.len()..].starts_with([':', '/']) && COMPUTED_NAME.is_match(text);
    let places_of_last = places(last);
    places_of_last.iter().any(|at| follows_variable(at) || is_assigned(at) || is_listed(at))
        || (!places_of_last.is_empty() && !places(home).is_empty())
}

fn may_build(path: &str) -> bool {
    const OTHER_TOOLS: [&str; 8] =
        ["justfile", "taskfile", "tiltfile", "earthfile", "skaffold", "goreleaser", "tekton", "pipeline"];
    let lower = path.to_lowercase();
    scripts::holds_steps(path) || (OTHER_TOOLS.iter().any(|name| lower.contains(name)) && !lower.ends_with(".md"))
}

#[test]
fn a_pipeline_names_the_image_that_it_builds() {
    let image = Reference::parse("example.com/team/web:1").unwrap();
    for (text, expected) in [
        ("tags: example.com/team/web:${sha}", true),
        ("docker push $registry/web:$tag", true),
        ("tags: ${{ env.registry }}/web", true),
        ("ecr_repository: web", true),
        ("prefix: example.com/team\nservice: [api, web]", true),
        ("name: [api, web]\ntags: ${{ secrets.user }}/${{ matrix.name }}:1", true),
        ("image: web:1\ntags: $user/$name:1", false),
        ("tags: example.com/team/web-admin", false),
        ("tags: example.com/other/api\ncontext: web", false),
    ] {
        assert_eq!(names(text, &image), expected, "{text}");
    }
}
