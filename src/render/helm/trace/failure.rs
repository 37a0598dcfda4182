//! From what helm printed when it failed to the line behind it.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::release::ReleaseReplay;
use crate::common::model::Values;
use crate::render::helm::failure::{failed_expression, has_lost_root};
use crate::text::source::Source;
use crate::text::template;
use crate::text::trace::{Layer, Origin, Spot, Value};
use crate::text::yaml;

/// `web/templates/a.yaml:12`.
static LOCATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([^\s("]+/templates/[^\s:"]+):(\d+)"#).expect("it is valid"));

/// Go's words for a value that a template cannot use.
const WRONG_TYPE: [&str; 5] =
    ["wrong type", "can't evaluate field", "can't iterate", "incompatible types", "invalid type"];

/// The template that helm was rendering when it failed.
pub fn failed_template(output: &str) -> Option<&str> {
    let unparsed = output.split_once("YAML parse error on ").and_then(|(_, rest)| rest.split(':').next());
    unparsed.or_else(|| Some(LOCATION.captures(output)?.get(1)?.as_str()))
}

impl ReleaseReplay<'_> {
    pub fn failure(&self, output: &str) -> Origin {
        let found = self.in_output(output).or_else(|| self.in_template(output)).or_else(|| self.in_values(output));
        found
            .or_else(|| self.in_inline_values())
            .or_else(|| self.in_file())
            .or_else(|| self.in_metadata(output))
            .unwrap_or_default()
    }

    /// A template printed what is not YAML. Helm counts the lines of the output, so the replay is read instead.
    fn in_output(&self, output: &str) -> Option<Origin> {
        let name = output.split_once("YAML parse error on ")?.1.split(':').next()?;
        let printed = self.replay(name, None)?.output;
        let Some(error) = yaml::documents(&Source::generated(printed.as_str())).find_map(Result::err) else {
            return Some(unreadable_head(&Value::parse(&printed)).unwrap_or_else(|| self.whole_file(name)));
        };
        let start = printed.as_str().floor_char_boundary(error.span.start as usize);
        let mut pieces = printed.pieces(start..printed.len()).filter(|(piece, _)| !piece.trim().is_empty());
        let found = pieces
            .find_map(|(piece, origin)| Some((piece.len() - piece.trim_start().len(), origin.spot().map(|_| origin)?)));
        let Some((blank, mut origin)) = found else { return Some(self.whole_file(name)) };
        origin.written.iter_mut().for_each(|spot| spot.span.start = spot.span.end.min(spot.span.start + blank as u32));

        // A value is only as well quoted and indented as the action that prints it makes it, and
        // so is the first line of a `define`.
        let is_first_line = origin.written.as_ref().is_some_and(|spot| {
            let before = spot.source.text()[..spot.span.start as usize].trim_end();
            before.lines().next_back().is_some_and(|line| line.contains("define "))
        });
        let is_misprint = printed.as_str()[start..].starts_with("%!");
        Some(match origin.hops().into_iter().next() {
            Some((action, _)) if (origin.layer > Layer::Base && !is_misprint) || is_first_line => {
                Origin::at(action, Layer::Base).through(origin.written.as_ref(), "it prints this")
            }
            _ => origin,
        })
    }

    /// Helm names each template on the way in, but for `required` and `fail` only the outermost.
    fn in_template(&self, output: &str) -> Option<Origin> {
        let place = |found: regex::Captures<'_>| {
            Some((found[1].to_owned(), Spot::line(&self.source(&found[1])?, found[2].parse().ok()?)))
        };
        let places: Vec<_> = LOCATION.captures_iter(output).filter_map(place).collect();
        let ((name, outermost), (_, innermost)) = (places.first()?, places.last()?);
        let replay = self.replay(name, Some(&up_to_failure(innermost, output)))?;
        let is_printed = |message: &str| output.contains(message.trim().lines().next().unwrap_or_default());
        let origin = match (replay.refusal, replay.watched) {
            (Some((refusal, message)), _) if is_printed(&message) => refusal,
            _ if has_lost_root(output) => {
                let slip = places.iter().map(|(_, spot)| spot).rfind(|spot| has_moved_dot(spot));
                // Otherwise the helper was called with something else than the root.
                let slip = slip.unwrap_or(&places[places.len().saturating_sub(2)].1);
                return Some(Origin::at(slip.clone(), Layer::Base).through(Some(innermost), "the root is needed here"));
            }
            _ if output.contains("error during tpl function") || output.contains("error calling tpl") => {
                self.in_tpl(output, innermost)
            }
            (_, Some(value)) if is_bad_value(output) => value.whole().through(Some(innermost), "used here"),
            _ => Origin::at(innermost.clone(), Layer::Base),
        };
        Some(origin.through(Some(outermost), "reached from here"))
    }

    /// A template that stands in a value failed. Helm names only the `tpl` that ran it.
    fn in_tpl(&self, output: &str, call: &Spot) -> Origin {
        let expression = failed_expression(output).filter(|quoted| !quoted.contains("tpl"));
        let mut found = Vec::new();
        for file in self.user_files().chain(self.chart.read("values.yaml")) {
            for (line, number) in file.text().lines().zip(1..) {
                let is_template = line.contains("{{") && !line.trim_start().starts_with('#');
                if is_template && expression.is_some_and(|quoted| line.contains(quoted)) {
                    found.push(Spot::line(&file, number));
                }
            }
        }
        match &found[..] {
            [only] => Origin::at(only.clone(), Layer::Override).through(Some(call), "run here"),
            _ => Origin::at(call.clone(), Layer::Base).approximate(),
        }
    }

    /// `values.schema.json` refuses a value. Helm lists the faults under the name of each chart.
    fn in_values(&self, output: &str) -> Option<Origin> {
        let mut lines =
            output.split_once("in the following chart(s):")?.1.lines().map(str::trim).filter(|line| !line.is_empty());
        let name = lines.next()?.trim_end_matches(':');
        let chart = self.chart.family().into_iter().find(|chart| chart.name == name)?;
        let faults = lines.map_while(|line| line.strip_prefix("- ")).filter_map(refused_path);
        // A fault that only holds others comes before them.
        let path = faults.reduce(|outer, inner| if inner.starts_with(&outer) { inner } else { outer })?;
        let mut value = self.values().dig(&chart.scope());
        for step in &path {
            match value.child(step) {
                Some(child) => value = child,
                None => return Some(value.whole().approximate()),
            }
        }
        let top = || self.user_files().last().or_else(|| chart.read("values.yaml"));
        let at_top = || top().map(|file| Origin::at(Spot::line(&file, 1), Layer::Override).approximate());
        Some(value.whole()).filter(|origin| origin.written.is_some()).or_else(at_top)
    }

    /// Values of the owner's that are not YAML.
    fn in_inline_values(&self) -> Option<Origin> {
        self.recipe.values.iter().find_map(|values| {
            let Values::Inline { yaml, written } = values else { return None };
            let start = yaml::parse_str(yaml).err()?.span.start as usize;
            let at_error = self.inputs.values_text(yaml, written.as_ref()).map(|text| text.suspect(start..start + 1));
            let at_field = || self.inputs.adopted(Value::empty_map(), written.as_ref()).origin.approximate();
            Some(at_error.filter(|origin| origin.written.is_some()).unwrap_or_else(at_field))
        })
    }

    /// A values file or a `Chart.yaml` that is not YAML.
    fn in_file(&self) -> Option<Origin> {
        let family = self.chart.family().into_iter();
        let own = family.flat_map(|chart| ["Chart.yaml", "values.yaml"].map(|name| chart.read(name))).flatten();
        let broken = |source: Arc<Source>| Some(Spot { span: yaml::parse(&source).err()?.span, source });
        self.user_files().chain(own).find_map(broken).map(|spot| Origin::at(spot, Layer::Base))
    }

    fn in_metadata(&self, output: &str) -> Option<Origin> {
        let chart = &self.chart;
        let missing =
            output.split_once("missing in charts/ directory: ").and_then(|(_, names)| names.split([',', '\n']).next());
        let dependency = chart.dependencies().into_iter().find(|entry| Some(entry.at("name").as_str()) == missing);
        let is_named = |key: &str| {
            output.contains(&format!("chart.metadata.{key} ")) || output.contains(&format!("requires {key}"))
        };
        let field = || chart.metadata().entries().into_iter().find(|(key, _)| is_named(key)).map(|(_, value)| value);
        dependency.or_else(field).map(|value| value.origin)
    }
}

/// Whether a line is within a `with` or a `range`.
fn has_moved_dot(Spot { source, span }: &Spot) -> bool {
    let holds = |range: &std::ops::Range<usize>| range.start < span.end as usize && (span.start as usize) < range.end;
    template::branches(source).iter().any(|branch| branch.moves_dot && holds(&branch.range))
}

/// Whether an action failed on what it was given, rather than in what it includes.
fn is_bad_value(output: &str) -> bool {
    let in_function = output.rsplit_once("error calling ").is_some_and(|(_, rest)| !rest.starts_with("include"));
    in_function || WRONG_TYPE.iter().any(|words| output.contains(words))
}

/// A line up to the end of the expression that failed.
fn up_to_failure(line: &Spot, output: &str) -> Spot {
    let end = failed_expression(output)
        .and_then(|quoted| Some(line.source.text()[line.span.range()].find(quoted)? + quoted.len()));
    let mut spot = line.clone();
    spot.span.end = end.map_or(line.span.end, |end| line.span.start + end as u32);
    spot
}

/// The path in `at '/a/0': ...`, or before helm 3.18.5 in `a.0: ...`, with the key that is not allowed.
pub(super) fn refused_path(fault: &str) -> Option<Vec<String>> {
    let (path, message, separator) = match fault.strip_prefix("at '") {
        Some(rest) => rest.split_once("': ").map(|(path, message)| (path, message, '/'))?,
        None => fault.split_once(": ").map(|(path, message)| (path.trim_start_matches("(root)"), message, '.'))?,
    };
    let extra = ["additional properties ", "Additional property "].iter().find_map(|words| message.strip_prefix(words));
    let extra = extra.and_then(|rest| rest.split([' ', ',']).next()).map(|key| key.trim_matches('\''));
    let steps = path.split(separator).filter(|step| !step.is_empty()).chain(extra);
    Some(steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}

/// Helm reads each object's kind, name and annotations, and fails if one has the wrong shape.
fn unreadable_head(documents: &[Value]) -> Option<Origin> {
    documents.iter().find_map(|document| {
        let (metadata, annotations) = (document.at("metadata"), document.dig(&["metadata", "annotations"]));
        let scalars = [document.at("apiVersion"), document.at("kind"), metadata.at("name")].into_iter();
        let mut wrong = scalars.chain(annotations.children()).filter(|value| value.is_map() || value.is_list());
        let not_a_map = [document, &metadata, &annotations].into_iter().find(|map| !map.is_map() && !map.is_nil());
        not_a_map.cloned().or_else(|| wrong.next()).map(|value| value.whole())
    })
}
