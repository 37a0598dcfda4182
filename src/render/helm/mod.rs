//! All that kubevet knows of Helm: charts, `helm template`, and its replay.

mod apis;
mod chart;
mod dependencies;
mod failure;
mod files;
mod lint;
mod lock;
mod metadata;
mod readers;
mod record;
mod release;
mod secrets;
mod templates;
mod trace;
pub mod values_schema;
mod varying;

pub use dependencies::Charts;
pub use files::{ChartFiles, is_package};
pub use metadata::{CHART_FILE, Metadata};
pub use release::Release;
pub use templates::rendered_templates;
pub use trace::{AMOUNTS, Circumstances, Effects, Flaw, IdleValue, PlacedFlaw, ReleaseReplay};

pub static RULES: &[&crate::common::model::Rule] = &[&lint::CHART_YAML, &lock::DEPENDENCY];
pub static RELEASE_RULES: &[&crate::common::model::Rule] = &[&record::TOO_LARGE];
