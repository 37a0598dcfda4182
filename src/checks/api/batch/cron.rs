//! CronJob schedules, in the dialect of the robfig/cron library that Kubernetes uses.

use crate::text::syntax::go;

struct CronField {
    name: &'static str,
    first: u64,
    last: u64,
    /// Names of the values from `first` on.
    words: &'static [&'static str],
}

const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const FIELDS: [CronField; 5] = [
    CronField::new("minute", 0, 59, &[]),
    CronField::new("hour", 0, 23, &[]),
    CronField::new("day of month", 1, 31, &[]),
    CronField::new("month", 1, 12, MONTHS),
    CronField::new("day of week", 0, 6, WEEKDAYS),
];
const SHORTHANDS: &[&str] = &["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];

/// Says what is wrong with a schedule.
pub fn check(schedule: &str) -> Result<(), String> {
    if let Some(interval) = schedule.strip_prefix("@every ") {
        return go::duration(interval).map(drop).ok_or_else(|| "@every needs a duration such as 90m or 1h30m".into());
    }
    if SHORTHANDS.contains(&schedule) {
        return Ok(());
    }
    if schedule.starts_with('@') {
        return Err(format!("the shorthands are {}", SHORTHANDS.join(", ")));
    }
    let count = schedule.split_whitespace().count();
    if count != FIELDS.len() {
        return Err(format!("it needs 5 fields and has {count}"));
    }
    for (field, text) in FIELDS.iter().zip(schedule.split_whitespace()) {
        let mut ranges = text.split(',').filter(|range| !range.is_empty());
        if let Some(range) = ranges.find(|range| !field.admits(range)) {
            let CronField { name, first, last, .. } = field;
            return Err(format!("{range:?} is no {name}, range or step within {first}-{last}"));
        }
    }
    Ok(())
}

impl CronField {
    const fn new(name: &'static str, first: u64, last: u64, words: &'static [&'static str]) -> Self {
        Self { name, first, last, words }
    }

    /// Whether `*`, `5`, `1-5` or one of these with a `/step` fits the field.
    fn admits(&self, text: &str) -> bool {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        let (from, to) = range.split_once('-').unwrap_or((range, range));
        let fits = match (self.value(from), self.value(to)) {
            (Some(from), Some(to)) => self.first <= from && from <= to && to <= self.last,
            _ => matches!(from, "*" | "?"),
        };
        fits && step.parse::<i64>().is_ok_and(|step| step > 0)
    }

    fn value(&self, text: &str) -> Option<u64> {
        let word = self.words.iter().position(|word| word.eq_ignore_ascii_case(text));
        word.map(|index| self.first + index as u64).or_else(|| text.parse().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn accepts_the_dialect() {
        for schedule in [
            "*/5 * * * *",
            "0 3 ? JAN-mar Mon,fri",
            " 5/10  0-23/2 1,,31 12 0-6 ",
            "*/90 * * * *",
            "@midnight",
            "@every 1h30.5m",
        ] {
            assert_eq!(check(schedule), Ok(()), "{schedule}");
        }
    }

    #[test]
    fn names_the_fault() {
        for (schedule, reason) in [
            ("0 0 3 * * *", "has 6"),
            ("60 * * * *", "minute"),
            ("* 5-1 * * *", "hour"),
            ("* * L * *", "day of month"),
            ("* * * 0 *", "month"),
            ("* * * * 7", "day of week"),
            ("*/0 * * * *", "minute"),
            ("1/2/3 * * * *", "minute"),
            ("@reboot", "shorthands"),
            ("@every 1d", "duration"),
            ("@every ", "duration"),
        ] {
            assert!(check(schedule).is_err_and(|e| e.contains(reason)), "{schedule}");
        }
    }
}
