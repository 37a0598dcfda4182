//! The files that a run sees, and the one gate for reading them.
//!
//! [`Files`] knows what is at a path, on disk or in an overlay. A [`Repository`] is a folder of those files that no
//! read may leave.

mod gate;
mod links;
mod lookup;
mod overlay;
mod path_set;
mod paths;
mod sections;
mod sourceignore;
mod submodules;
mod view;
mod walk;

pub use gate::{Repository, read_own, stamp};
pub use lookup::FileKind;
pub use overlay::Replacement;
pub use path_set::PathSet;
pub use paths::{has_extension, normalize, relative};
pub use sections::{SECTION_BYTES, Section, SectionedText};
pub use sourceignore::SourceIgnore;
pub use view::{FileKey, Files};
pub use walk::{Skip, ignore_rules};
