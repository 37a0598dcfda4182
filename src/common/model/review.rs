//! What a change does to the clusters, for a reviewer. Its text is masked already.

#[derive(Debug, Default)]
pub struct Review {
    /// What holds data comes first.
    pub deleted: Vec<Repeated<Deletion>>,
    pub versions: Vec<Repeated<VersionChange>>,
    pub restarts: Vec<Repeated<String>>,
    /// The lines of one object's diff.
    pub diffs: Vec<Repeated<Vec<String>>>,
    /// The targets that the change reaches and that are not rendered whole, each with the reason.
    pub unseen: Vec<Repeated<String>>,
    /// `1 object added, 2 changed, 0 removed`.
    pub totals: String,
}

/// Something that is the same in several targets.
#[derive(Debug)]
pub struct Repeated<T> {
    pub what: T,
    pub targets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Deletion {
    pub object: String,
    /// What is lost with it.
    pub data: Option<&'static str>,
    /// Otherwise it depends on how the change is applied.
    pub is_certain: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VersionChange {
    pub object: String,
    pub from: String,
    pub to: String,
}
