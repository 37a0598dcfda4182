//! `kubevet list`.
// OWNER: gitops

use std::io::{self, Write};

use crate::run::Plan;

pub fn write(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    plan.targets.iter().try_for_each(|target| writeln!(out, "{}  {}", target.name, target.reason))
}
