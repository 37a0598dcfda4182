//! Arguments and exit status.
// OWNER: gate

mod crds;
mod list;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::config::{ApplyMode, Settings};
use crate::model::{Fatal, Severity};
use crate::render::Renderer;
use crate::run;

#[derive(Parser)]
struct Arguments {
    paths: Vec<PathBuf>,
    #[arg(long)]
    format: Option<String>,
    #[arg(long, default_value = "1.34")]
    kubernetes_version: String,
    #[arg(long)]
    crds: Vec<String>,
    #[arg(long)]
    policies: Vec<PathBuf>,
    #[arg(long)]
    schema_location: Vec<String>,
    #[arg(long)]
    apply_mode: Option<ApplyMode>,
    #[arg(long)]
    no_cache: bool,
    #[arg(long)]
    allow_network: bool,
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    check().unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn check() -> Result<ExitCode, Fatal> {
    let mut arguments = Arguments::parse_from(std::env::args().filter(|argument| argument != "check"));
    if arguments.paths.is_empty() {
        arguments.paths.push(".".into());
    }
    let settings = Settings {
        kubernetes_minor: arguments.kubernetes_version[2..].parse().unwrap_or(34),
        crds: arguments.crds,
        policies: arguments.policies,
        schema_locations: arguments.schema_location,
        apply_mode: arguments.apply_mode,
        allow_network: arguments.allow_network,
        timeout: std::time::Duration::from_secs(120),
        ..Settings::default()
    };
    run::start_workers(None)?;
    let renderer = Renderer::new(&settings);
    let plan = run::plan(&arguments.paths, &run::Selection::default(), &renderer, &settings)?;
    let report = run::check(&plan, &renderer, &settings, &|_| {})?;
    let findings: Vec<_> = report
        .findings
        .iter()
        .map(|finding| {
            serde_json::json!({
                "rule": finding.rule.id, "severity": finding.severity, "message": finding.message, "help": finding.help,
                "object": finding.object(), "field": finding.field.to_string(), "file": finding.place.file,
                "line": finding.place.line, "column": finding.place.column, "approximate": finding.place.approximate,
            })
        })
        .collect();
    let unchecked: Vec<_> = report.targets.iter().flat_map(|target| &target.gaps).map(|(_, gap)| &gap.reason).collect();
    println!(
        "{}",
        serde_json::json!({"summary": {"unchecked": unchecked.len()}, "unchecked": unchecked, "findings": findings})
    );
    Ok(u8::from(report.findings.iter().any(|finding| finding.severity == Severity::Error)).into())
}
