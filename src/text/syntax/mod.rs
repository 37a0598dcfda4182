//! Small languages that stand inside values, parsed as Kubernetes and its controllers parse them.

pub mod address;
pub mod blanks;
pub mod digest;
pub mod envsubst;
pub mod excerpt;
pub mod glob;
pub mod go;
pub mod go_json;
pub mod go_regex;
pub mod image;
pub mod interner;
pub mod likeness;
pub mod login;
pub mod names;
pub mod nginx;
pub mod promql;
pub mod quantity;
pub mod selector;
pub mod suggest;
pub mod url;
pub mod versions;
