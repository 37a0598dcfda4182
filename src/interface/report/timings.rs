//! Where the time of a run went.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Duration;

use crate::common::model::Report;
use crate::common::show::text::{count, printable};

const SLOWEST_SHOWN: usize = 20;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let column = |time: Duration| format!("{:>9.1} ms", time.as_secs_f64() * 1000.0);
    writeln!(out, "{:>12}  stage", "wall time")?;
    for (stage, time) in &report.stages {
        writeln!(out, "{}  {stage}", column(*time))?;
    }
    writeln!(out, "{}  total", column(report.stages.iter().map(|(_, time)| *time).sum()))?;

    let mut targets: Vec<_> = report.targets.iter().collect();
    targets.sort_by_key(|target| Reverse(target.render_time + target.check_time));
    writeln!(out, "\n{:>12}{:>12}  target", "render", "check")?;
    for target in targets.iter().take(SLOWEST_SHOWN) {
        let cached = if target.cached { " (cached)" } else { "" };
        let (render, check) = (column(target.render_time), column(target.check_time));
        writeln!(out, "{render}{check}  {}{cached}", printable(&target.name))?;
    }
    if let Some(rest) = targets.get(SLOWEST_SHOWN..).filter(|rest| !rest.is_empty()) {
        let render = column(rest.iter().map(|target| target.render_time).sum());
        let check = column(rest.iter().map(|target| target.check_time).sum());
        writeln!(out, "{render}{check}  {}", count(rest.len(), "other target"))?;
    }
    Ok(())
}
