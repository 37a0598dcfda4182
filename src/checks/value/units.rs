//! Quantities whose unit is that of another resource.

use crate::checks::Cursor;
use crate::common::model::{Fault, Rule, Severity, Suggestion};
use crate::text::syntax::quantity::Quantity;
use crate::text::yaml::Node;

macro_rules! example {
    ($memory:literal) => {
        concat!(
            "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n    - name: web\n",
            "      image: example.com/web:1.0\n      resources:\n        limits: {memory: ",
            $memory,
            "}\n"
        )
    };
}

pub static RULE: Rule = Rule {
    id: "value/unit",
    severity: Severity::Warning,
    summary: "A request or a limit has the wrong unit.",
    explanation: "`m` means a thousandth, so `memory: 512m` is half a byte, and `memory: 512` is 512 bytes. A container \
        with such a limit does not start. `cpu: 100Mi` is a hundred million cores, which no node has.",
    failing: example!("512m"),
    passing: example!("512Mi"),
};

/// No program runs in fewer bytes.
const LEAST_BYTES: f64 = 100_000.0;

/// No node has this many cores.
const MOST_CORES: f64 = 1000.0;

/// `holder` has `resources`: a container, or the spec of a claim.
pub fn check<'a>(root: Cursor<'a>, holder: Node<'a>) {
    let maps = holder.get("resources").into_iter().flat_map(Node::entries);
    for (resource, field) in maps.flat_map(|(_, map)| map.entries()) {
        let written = field.spelling();
        let number = written.trim_end_matches(|it: char| it.is_ascii_alphabetic());
        let amount = || Quantity::parse(written).map_or(0.0, Quantity::as_float);
        let (message, meant) = match (resource, &written[number.len()..]) {
            ("memory" | "storage" | "ephemeral-storage", "m" | "") if amount() > 0.0 && amount() < LEAST_BYTES => {
                (format!("{resource} {written} is {} bytes", amount()), format!("{number}Mi"))
            }
            ("cpu", "Ki" | "Mi" | "Gi" | "M" | "G") if amount() > MOST_CORES => {
                (format!("cpu {written} is {} cores", amount()), format!("{number}m"))
            }
            _ => continue,
        };
        root.to(field).report(Fault::new(&RULE, message).help(Suggestion::refer_to(&meant)));
    }
}
