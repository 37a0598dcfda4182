//! The one gate for reading files.

mod gate;
pub mod links;
mod lookup;
mod paths;
mod scripts;
mod sections;
mod sourceignore;
mod walk;

pub use gate::{Repository, Stamp, copy_pipe, read_stream, stamp};
pub use lookup::{is_dir, is_file, look_up, size};
pub use paths::{
    WORKING_DIRECTORY, display, display_as, has_extension, holds_examples, name_download, normalize, original, relative,
};
pub use scripts::Scripts;
pub use sections::{SECTION_BYTES, Section, SectionedText};
pub use sourceignore::SourceIgnore;
pub use walk::{Skip, ignore_rules};
