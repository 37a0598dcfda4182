//! All that kubevet knows of Helm: charts, `helm template`, and its replay.

mod apis;
mod chart;
mod dependencies;
mod failure;
mod files;
mod metadata;
mod record;
mod release;
mod secrets;
mod templates;
mod trace;
pub mod values_schema;

pub use dependencies::Charts;
pub use failure::Complaint;
pub use files::ChartFiles;
pub use metadata::{CHART_FILE, Metadata};
pub use record::{RULES, is_template};
pub use release::DEFAULT_RELEASE_NAME;
pub use release::Release;
pub use templates::rendered_templates;
pub use trace::{Circumstances, ReleaseReplay};
