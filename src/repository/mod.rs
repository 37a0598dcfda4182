//! The one gate for reading files.

mod gate;
pub mod links;
mod paths;
mod scripts;
mod sections;
mod sourceignore;
mod walk;

pub use gate::{Repository, copy_pipe, read_stream};
pub use paths::{
    WORKING_DIRECTORY, display, display_as, has_extension, holds_examples, name_download, normalize, relative,
};
pub use scripts::Scripts;
pub use sections::{SECTION_BYTES, Section, SectionedText};
pub use sourceignore::SourceIgnore;
pub use walk::{Skip, ignore_rules};
