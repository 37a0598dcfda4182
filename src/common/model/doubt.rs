//! What kubevet cannot know of a target. `run/doubts` decides which faults that excuses.

use super::Place;
use crate::text::syntax::image;

/// Every sample of text starts with this.
pub const SAMPLE_PREFIX: &str = "unknown-";

/// A sample must leave room in a name of 63 characters.
const MAX_SAMPLE_BYTES: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Doubt {
    pub unknown: Unknown,
    /// A clause for reports, such as "the value of GITHUB_SHA is not known".
    pub cause: String,
    /// The line or the file that shows it. `None` for the target's owner, or its own files.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unknown {
    /// This word is rendered in place of a value of any type.
    Sample(String),
    /// These digits are rendered in place of a number.
    Number(String),
    /// A variable that stays in the render as it is written, and is filled later.
    Variable(String),
    /// This word is the name of a stand-in cluster. It is valid in any field, but a chart may know only the real names.
    ClusterName(String),
    /// The deployer builds the image of this name, and puts its own reference wherever the name stands.
    Image(String),
    /// A release gets more values than those at hand.
    Values,
    /// Something adds fields or objects to the render, as an overlay does to its base.
    Additions,
    /// A remote base was left out. Its `vars` may fill placeholders.
    Bases,
    /// A tool that kubevet does not follow may fill in variables and templates.
    Templating,
    /// Such a tool may write files and add fields too.
    LaterSteps,
    /// ingress-nginx may run without its validation of annotations.
    NginxValidation,
    /// The API server may serve alpha and beta APIs.
    OptionalApis,
    /// The API server may hand out node ports from the first number to the second.
    NodePorts(i64, i64),
    /// argocd-vault-plugin replaces each `<path:PATH#KEY>`.
    VaultPaths,
}

/// All doubts about one target. By default there is none: the cluster gets what is rendered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Doubts(Vec<Doubt>);

impl Doubts {
    /// Of two doubts about the same thing, the first cause is kept.
    pub fn add(&mut self, doubt: Doubt) {
        if !self.has(&doubt.unknown) {
            self.0.push(doubt);
        }
    }

    pub fn has(&self, unknown: &Unknown) -> bool {
        self.iter().any(|doubt| doubt.unknown == *unknown)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Doubt> {
        self.0.iter()
    }

    /// The names of the variables that stay in the render. No rule judges a field that holds one.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.iter().filter_map(|doubt| if let Unknown::Variable(name) = &doubt.unknown { Some(&**name) } else { None })
    }

    /// Whether the deployer replaces an image, whatever its tag is.
    pub fn replaces_image(&self, image: &str) -> bool {
        self.iter().any(|doubt| doubt.unknown.is_of_image(image))
    }

    /// Whether the cluster may get fields or objects that the render lacks.
    pub fn may_add(&self) -> bool {
        self.has(&Unknown::Additions) || self.has(&Unknown::LaterSteps)
    }
}

impl Extend<Doubt> for Doubts {
    fn extend<I: IntoIterator<Item = Doubt>>(&mut self, doubts: I) {
        doubts.into_iter().for_each(|doubt| self.add(doubt));
    }
}

impl Unknown {
    pub fn is_of_image(&self, image: &str) -> bool {
        let Self::Image(name) = self else { return false };
        image
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || (rest.starts_with(':') && image::check(&format!("a{rest}")).is_ok()))
    }

    /// The text by which a value shows that it is made from this unknown one. A sample may be cut short.
    pub fn mark(&self) -> Option<String> {
        match self {
            Self::Sample(word) => Some(word.chars().take(SAMPLE_PREFIX.len() + 4).collect()),
            Self::Number(word) | Self::ClusterName(word) => Some(word.clone()),
            Self::Variable(name) => Some(format!("${{{name}")),
            _ => None,
        }
    }
}

impl Doubt {
    pub fn variable(name: &str) -> Self {
        Self::of_value(Unknown::Variable(name.into()), name)
    }

    pub fn new(unknown: Unknown, cause: impl Into<String>) -> Self {
        Self { unknown, cause: cause.into(), place: None }
    }

    pub fn not_deployed(unknown: Unknown) -> Self {
        Self::new(unknown, "nothing is known to deploy the file")
    }

    pub fn of_unread_release() -> Self {
        Self::new(Unknown::Values, "a deploy step that kubevet does not understand may give the chart more values")
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    /// For a value that cannot be known: the doubt, and the word to render, such as `unknown-github-sha`.
    /// The word is valid as a name, a label, a tag and a host.
    pub fn sample(name: &str, place: &Place) -> (Self, String) {
        let word = sample_word(name);
        (Self::of_value(Unknown::Sample(word.clone()), name).at(place.clone()), word)
    }

    /// The same for a value that is known to be a whole number.
    pub fn number(name: &str, place: &Place) -> (Self, String) {
        let [high, low, ..] = *blake3::hash(name.as_bytes()).as_bytes();
        let digits = (40_000 + u16::from_be_bytes([high, low]) % 20_000).to_string();
        (Self::of_value(Unknown::Number(digits.clone()), name).at(place.clone()), digits)
    }

    pub fn of_value(unknown: Unknown, name: &str) -> Self {
        Self::new(unknown, format!("the value of {name:.80} is not known"))
    }
}

/// Whether text holds what [`Unknown::mark`] gave. A mark of letters alone must be a whole word.
pub fn has_mark(text: &str, mark: &str) -> bool {
    // A template may change the case of a sample, and its hyphens.
    if mark.starts_with(SAMPLE_PREFIX) {
        return text.to_lowercase().replace(['_', '.'], "-").contains(mark);
    }
    if mark.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return text.split(|it: char| !it.is_ascii_alphanumeric()).any(|word| word == mark);
    }
    text.contains(mark)
}

pub fn sample_word(name: &str) -> String {
    let parts: Vec<_> = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect();
    let mut word = SAMPLE_PREFIX.to_owned() + if parts.is_empty() { "value" } else { "" } + &parts.join("-");
    word.truncate(MAX_SAMPLE_BYTES);
    word.trim_end_matches('-').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::{has_mark, sample_word};

    #[test]
    fn a_sample_is_found_in_any_spelling_and_other_marks_as_they_are() {
        assert!(has_mark("A_UNKNOWN_GITHUB_SHA", "unknown-gith") && has_mark("unknown.github", "unknown-gith"));
        assert!(has_mark("a.${DOMAIN}", "${DOMAIN") && !has_mark("a.${domain}", "${DOMAIN"));
        assert!(has_mark("web-cluster", "cluster") && !has_mark("clusters", "cluster"));
    }

    #[test]
    fn a_sample_is_a_short_dns_label() {
        assert_eq!(sample_word("GITHUB_SHA"), "unknown-github-sha");
        assert_eq!(sample_word("secrets.A_VERY_LONG_NAME"), "unknown-secrets-a-very-l");
        assert_eq!(sample_word("$@é"), "unknown-value");
    }
}
