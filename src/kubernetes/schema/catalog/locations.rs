//! JSON Schemas that are found by a template: those of `--schema-location`, and those of catalogues.

use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::common::config::{Settings, is_url};
use crate::common::downloads::{Content, DownloadError, Downloads};
use crate::common::files::Files;
use crate::common::model::Fatal;
use crate::common::show::text::shown_url;
use crate::text::source::Source;
use crate::text::yaml::{self, Document};

/// What kubeconform adds to a location that does not end in `json`.
const USUAL_LAYOUT: &str =
    "/{{ .NormalizedKubernetesVersion }}-standalone{{ .StrictSuffix }}/{{ .ResourceKind }}{{ .KindSuffix }}.json";

const CATALOG_LAYOUT: &str = "/{{ .Group }}/{{ .ResourceKind }}_{{ .ResourceAPIVersion }}.json";

const VARIABLES: [&str; 6] =
    ["Group", "ResourceKind", "ResourceAPIVersion", "KindSuffix", "NormalizedKubernetesVersion", "StrictSuffix"];

pub(super) struct Locations {
    templates: Vec<String>,
    downloads: Arc<Downloads>,
    files: Files,
    minor: u8,
}

/// Why a place that may hold a schema could not be used.
#[derive(Clone)]
pub enum Obstacle {
    Download(DownloadError),
    /// A whole sentence.
    Unusable(String),
}

impl Locations {
    pub fn new(settings: &Settings, downloads: &Arc<Downloads>) -> Result<Self, Fatal> {
        let mut templates = Vec::new();
        // `default` is kubeconform's name for the built-in kinds, which kubevet carries.
        for location in settings.schema_locations.iter().filter(|location| *location != "default") {
            if expand(location, VARIABLES).is_none() {
                let known = VARIABLES.map(|name| format!("{{{{ .{name} }}}}")).join(", ");
                return Err(Fatal(format!("a --schema-location may hold only these template actions: {known}")));
            }
            templates.push(format!("{location}{}", if location.ends_with("json") { "" } else { USUAL_LAYOUT }));
        }
        let (downloads, minor) = (downloads.clone(), settings.kubernetes_minor);
        Ok(Self { templates, downloads, files: settings.files.clone(), minor })
    }

    /// Each has a folder for each group.
    pub fn of_catalogs(settings: &Settings, downloads: &Arc<Downloads>) -> Self {
        let template = |base: &String| format!("{}{CATALOG_LAYOUT}", base.trim_end_matches('/'));
        let templates = settings.catalogs.iter().map(template).collect();
        Self {
            templates,
            downloads: downloads.clone(),
            files: settings.files.clone(),
            minor: settings.kubernetes_minor,
        }
    }

    /// The first schema that is found, or else the first obstacle if there was one.
    pub fn look(&self, api_version: &str, kind: &str) -> Result<Document, Option<Obstacle>> {
        let mut first_obstacle = None;
        for template in &self.templates {
            for place in self.places(template, api_version, kind) {
                match self.load(template, &place) {
                    Ok(Some(document)) => return Ok(document),
                    Ok(None) => {}
                    Err(obstacle) => {
                        first_obstacle.get_or_insert(obstacle);
                        break;
                    }
                }
            }
        }
        Err(first_obstacle)
    }

    /// What a template stands for: strict schemas before lax ones, the chosen version before `master`.
    fn places(&self, template: &str, api_version: &str, kind: &str) -> Vec<String> {
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        // The object must not choose what else is read or fetched.
        let is_name = |text: &str| {
            text.split('.')
                .all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))
        };
        if ![group, version, kind].into_iter().all(is_name) {
            return Vec::new();
        }
        let kind = kind.to_lowercase();
        let suffix = format!("-{}-{version}", group.split('.').next().unwrap_or(group)).to_lowercase();
        let mut places = Vec::new();
        for release in [&format!("v1.{}.0", self.minor), "master"] {
            for strictness in ["-strict", ""] {
                let place = expand(template, [group, &kind, version, &suffix, release, strictness]);
                places.extend(place.filter(|place| !places.contains(place)));
            }
        }
        places
    }

    fn load(&self, template: &str, place: &str) -> Result<Option<Document>, Obstacle> {
        let (name, source) = if is_url(place) {
            match self.downloads.file(place, Content::Schema) {
                Err(DownloadError::Absent) => return Ok(None),
                source => (shown_url(place), Ok(source.map_err(Obstacle::Download)?)),
            }
        } else {
            match read_within(template, place, &self.files) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                source => (
                    self.files.display(&self.files.working_directory().join(place)),
                    source.map_err(|it| it.to_string()),
                ),
            }
        };
        let unusable = |reason: &str| Obstacle::Unusable(format!("{name} cannot be used: {reason}"));
        let source = source.map_err(|reason| unusable(&reason))?;
        let document = yaml::parse(&source).map_err(|error| unusable(&error.message))?;
        if document.root().is_map() { Ok(Some(document)) } else { Err(unusable("it is not a JSON Schema")) }
    }
}

/// Reads a file, unless a link leads out of the folder that the template starts with.
fn read_within(template: &str, place: &str, files: &Files) -> io::Result<Arc<Source>> {
    let fixed = template.split("{{").next().unwrap_or_default();
    let folder = fixed.rfind(std::path::is_separator).map_or(".", |end| &fixed[..=end]);
    let real = files.canonical(Path::new(place))?;
    files.repository(&files.canonical(Path::new(folder))?).read(&real)
}

/// Fills in `values`, one for each of [`VARIABLES`]; `None` if the template holds any other action.
fn expand(template: &str, values: [&str; 6]) -> Option<String> {
    let mut pieces = template.split("{{");
    let mut expanded = pieces.next()?.to_owned();
    for piece in pieces {
        let (action, text) = piece.split_once("}}")?;
        let name = action.trim().strip_prefix('.')?;
        expanded.extend([values[VARIABLES.iter().position(|known| *known == name)?], text]);
    }
    Some(expanded)
}
