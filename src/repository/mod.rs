//! The one gate for reading files.

mod copies;
mod gate;
mod lay_out;
pub mod links;
mod lookup;
mod paths;
mod scripts;
mod sections;
mod sourceignore;
mod submodules;
mod walk;
mod written;

pub use copies::{Copy, original};
pub use gate::{Repository, Stamp, copy_pipe, read_stream, stamp};
pub use lay_out::{lay_out, make_link};
pub use lookup::{exists, file_type, is_dir, is_file, look_up, size};
pub use paths::{WORKING_DIRECTORY, display, has_extension, holds_examples, name_download, normalize, relative};
pub use scripts::{BuildStep, Scripts};
pub use sections::{SECTION_BYTES, Section, SectionedText};
pub use sourceignore::SourceIgnore;
pub use walk::{Skip, ignore_rules};
