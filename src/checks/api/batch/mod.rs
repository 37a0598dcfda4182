//! Jobs and CronJobs.

mod cron;
mod cron_job;
mod job;
mod policy;

use crate::checks::Cursor;

pub fn check(root: Cursor<'_>) {
    match root.object().kind() {
        "Job" => job::check(root),
        "CronJob" => cron_job::check(root),
        _ => {}
    }
}
