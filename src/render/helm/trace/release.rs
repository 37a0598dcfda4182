//! Runs the templates of a release on values that remember where they were written.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::values;
use super::view::ChartView;
use crate::common::model::{Helm, Render, Target};
use crate::render::helm::Charts;
use crate::render::helm::chart::Chart;
use crate::render::helm::templates::is_partial;
use crate::render::replay::{Query, ReplayInputs, Schemas, source_comment_above};
use crate::text::source::{Source, Span};
use crate::text::template::{self, Defines, Host, Replay, Site};
use crate::text::trace::{Data, Layer, Origin, Spot, Text, Value};

pub struct ReleaseReplay<'a> {
    pub(super) inputs: &'a ReplayInputs<'a>,
    pub(super) recipe: &'a Helm,
    pub chart: ChartView,
    values: OnceCell<Value>,
    defines: OnceCell<Defines>,
    /// By template, and by whether `lookup` finds something. Each fault of a template asks for the same.
    pub(super) observed: RefCell<FxHashMap<(String, bool), Rc<Replay>>>,
}

/// What an observed replay has in place of the release's own.
#[derive(Default)]
pub struct Circumstances {
    /// All of `.Values`.
    pub values: Value,
    pub is_upgrade: bool,
    /// Besides those that are served.
    pub api_versions: Vec<String>,
    /// `lookup` finds something.
    pub has_cluster: bool,
    /// Each `fail` and `required` that the replay goes on past.
    pub overlooked: Vec<Site>,
}

impl<'a> ReleaseReplay<'a> {
    pub fn new(inputs: &'a ReplayInputs<'a>, charts: &Charts, recipe: &'a Helm) -> Self {
        Self::of_chart(inputs, charts.get(&recipe.chart, &inputs.target.repository), recipe)
    }

    /// It reads nothing until it is asked.
    pub fn of_chart(inputs: &'a ReplayInputs<'a>, chart: Arc<Chart>, recipe: &'a Helm) -> Self {
        Self {
            inputs,
            recipe,
            chart: ChartView::new(chart),
            values: Default::default(),
            defines: Default::default(),
            observed: Default::default(),
        }
    }

    /// For a question that does not concern the release's owner.
    pub fn with<T>(target: &Target, recipe: &Helm, charts: &Charts, ask: impl FnOnce(&ReleaseReplay<'_>) -> T) -> T {
        ask(&ReleaseReplay::new(&ReplayInputs::new(target, &charts.toolbox, || None), charts, recipe))
    }

    /// The same, with the answer kept beside the render. `question` tells it from other answers.
    pub fn cached<T: Serialize + DeserializeOwned + Default>(
        (target, recipe, render): (&Target, &Helm, &Render),
        charts: &Charts,
        question: &str,
        ask: impl FnOnce(&ReleaseReplay<'_>) -> T,
    ) -> T {
        let answer = || serde_json::to_string(&Self::with(target, recipe, charts, ask)).unwrap_or_default();
        let about = (question, charts.toolbox.settings.files.working_directory());
        serde_json::from_str(&charts.toolbox.cache.derived_text(render.inputs_hash, about, answer)).unwrap_or_default()
    }

    pub(super) fn values(&self) -> &Value {
        let given = self.recipe.values.iter().map(|values| values::given(self.inputs, values));
        self.values.get_or_init(|| values::merged(&self.chart, given))
    }

    /// Helm lets a chart's `define` replace its subchart's, and of two files the first by name.
    pub(super) fn defines(&self) -> &Defines {
        self.defines.get_or_init(|| {
            let mut files = Vec::new();
            for chart in self.chart.family() {
                files.extend(chart.list("templates").map(|name| (format!("{}/{name}", chart.path), chart, name)));
            }
            files.sort_by_cached_key(|(path, ..)| std::cmp::Reverse((path.matches('/').count(), path.clone())));
            let mut defines = Defines::default();
            let sources = files.iter().filter_map(|(_, chart, name)| chart.read(name));
            for source in sources.filter(|source| source.text().contains("define")) {
                defines.add(Text::of_source(&source, Layer::Base));
            }
            defines
        })
    }

    /// A file by the name that helm gives it.
    pub(super) fn source(&self, name: &str) -> Option<Arc<Source>> {
        self.chart.holder(name).and_then(|(chart, file)| chart.read(file))
    }

    pub(super) fn user_files(&self) -> impl Iterator<Item = Arc<Source>> {
        self.recipe.values.iter().filter_map(|values| values::source(self.inputs, values))
    }

    pub(super) fn replay(&self, name: &str, watch: Option<&Spot>) -> Option<Replay> {
        let (chart, file) = self.chart.holder(name)?;
        let text = Text::of_source(&chart.read(file)?, Layer::Base);
        if !file.starts_with("templates/") {
            return Some(Replay { output: text, ..Replay::default() });
        }
        let host = ChartHost { release: self, chart, circumstances: None };
        Some(template::replay(text, &self.dot(name, chart, self.values()), self.defines(), &host, watch))
    }

    /// The chart's own templates that helm runs, as it names them.
    pub fn templates(&self) -> Vec<String> {
        self.chart
            .list("templates")
            .filter(|name| !is_partial(name))
            .map(|name| format!("{}/{name}", self.chart.path))
            .collect()
    }

    pub fn values_with_paths(&self) -> Value {
        self.values().deep_copy().with_paths(&["Values".into()])
    }

    pub fn observe(&self, name: &str, circumstances: &Circumstances) -> Option<Replay> {
        let (chart, file) = self.chart.holder(name)?;
        let dot = self.dot(name, chart, &circumstances.values);
        let is_upgrade = circumstances.is_upgrade || self.recipe.is_upgrade;
        for (field, value) in [("IsUpgrade", is_upgrade), ("IsInstall", !is_upgrade)] {
            dot.at("Release").set(field, Value::from(value).with_paths(&["Release".into(), "IsUpgrade".into()]));
        }
        let host = ChartHost { release: self, chart, circumstances: Some(circumstances) };
        Some(template::observe(Text::of_source(&chart.read(file)?, Layer::Base), &dot, self.defines(), &host))
    }

    fn dot(&self, template: &str, chart: &ChartView, values: &Value) -> Value {
        let dot = self.context(chart, values);
        let base_path = format!("{}/templates", chart.path);
        dot.set("Template", Value::map([("Name", template.into()), ("BasePath", base_path.as_str().into())]));
        dot
    }

    fn context(&self, chart: &ChartView, values: &Value) -> Value {
        let capitalized =
            |key: String| key.split_at_checked(1).map_or(key.clone(), |(first, rest)| first.to_uppercase() + rest);
        let metadata =
            Value::map(chart.metadata().entries().into_iter().map(|(key, value)| (capitalized(key), spelt(value))));
        metadata.set("IsRoot", chart.scope().is_empty().into());
        if let Some(alias) = chart.entry.get("alias") {
            metadata.set("Name", alias);
        }
        let minor = self.inputs.toolbox.settings.of(self.inputs.target).kubernetes_minor.to_string();
        let version = self.inputs.toolbox.kube_version(self.inputs.target, &self.recipe.capabilities);
        let version = Value::from(format!("v{}", version.trim_start_matches('v')).as_str());
        let kube_version = [
            ("Major", "1".into()),
            ("Minor", minor.as_str().into()),
            ("Version", version.clone()),
            ("GitVersion", version),
        ];
        let release = [
            ("Name", self.inputs.owner_string(self.recipe.release_name())),
            ("Namespace", self.inputs.owner_string(self.recipe.namespace())),
            ("Service", "Helm".into()),
            ("IsInstall", (!self.recipe.is_upgrade).into()),
            ("IsUpgrade", self.recipe.is_upgrade.into()),
            ("Revision", Data::Int(1).into()),
        ];
        let subcharts = chart.subcharts().iter().map(|subchart| (&subchart.name, self.context(subchart, values)));
        let unknown = || Value::from(Data::Unknown);
        let capabilities =
            [("KubeVersion", Value::map(kube_version)), ("APIVersions", unknown()), ("HelmVersion", unknown())];
        Value::map([
            ("Values", values.dig(&chart.scope())),
            ("Chart", metadata),
            ("Release", Value::map(release)),
            ("Capabilities", Value::map(capabilities)),
            ("Files", unknown()),
            ("Subcharts", Value::map(subcharts)),
        ])
    }

    /// The objects that one template prints.
    pub fn objects(&self, template: &str, schemas: Schemas) -> Vec<Value> {
        let output = self.replay(template, None).map(|replay| replay.output).unwrap_or_default();
        let documents = Value::parse_cut(&output, |piece, source| schemas.cut(piece, source));
        documents.into_iter().flat_map(Value::objects).collect()
    }

    /// Marks the origin of a field as approximate where the replay of the template `name` may have gone wrong.
    pub fn approximate_if_unsure(&self, origin: Origin, name: &str, query: &Query<'_>) -> Origin {
        let is_block = query.node.is_map() || (query.node.is_null() && origin.written.is_some());
        let is_about_entries = query.is_absent || (is_block && !query.on_key);
        match origin.spot() {
            None => self.line_with_key(name, query),
            // A condition may be why a block has these entries and lacks others.
            Some(_) if is_about_entries && origin.layer == Layer::Base && has_conditions(&origin) => {
                origin.approximate()
            }
            Some(_) => origin,
        }
    }

    /// Where the replay went astray: the template's line that starts with the nearest key.
    fn line_with_key(&self, name: &str, query: &Query<'_>) -> Origin {
        let Some(source) = self.source(name) else { return Origin::default() };
        let keys =
            std::iter::successors(Some(query.node), |node| node.parent()).filter_map(|node| node.key()?.as_str());
        let starts_with = |line: &str, key: &str| {
            line.trim_start_matches([' ', '-']).strip_prefix(key).is_some_and(|rest| rest.starts_with(':'))
        };
        let line = keys.filter_map(|key| source.text().lines().position(|line| starts_with(line, key))).next();
        Origin::near(&source, line.unwrap_or(0) + 1)
    }

    /// A span of output that helm could read and kubectl cannot.
    pub fn output(&self, source: &Source, span: Span) -> Origin {
        let Some(name) = source_comment_above(source, span) else { return Origin::default() };
        let line = source.line_span(source.line_of(span.start));
        let wanted = &source.text()[line.range()];
        let output = self.replay(name, None).map(|replay| replay.output).unwrap_or_default();
        let mut same = output.as_str().lines().filter(|line| line.trim_end() == wanted.trim_end());
        let Some(found) = same.next() else { return self.whole_file(name) };
        let column = found.floor_char_boundary(span.start.saturating_sub(line.start) as usize);
        let origin = output.part_at(&found[column..]).origin();
        if same.next().is_none() { origin } else { origin.approximate() }
    }

    pub(super) fn whole_file(&self, name: &str) -> Origin {
        self.source(name).map(|source| Origin::near(&source, 1)).unwrap_or_default()
    }
}

/// Whether any action stands in the block that starts at an origin.
fn has_conditions(origin: &Origin) -> bool {
    let Some(Spot { source, span }) = &origin.written else { return true };
    let indent = (span.start - source.line_span(source.line_of(span.start)).start) as usize;
    let is_action = |line: &str| line.trim_start().starts_with("{{");
    let is_inside = |line: &&str| is_action(line) || line.len() - line.trim_start().len() >= indent;
    source.text()[span.start as usize..].lines().skip(1).take_while(is_inside).any(is_action)
}

/// A field of `Chart.yaml` is a string even where it looks like a number.
fn spelt(value: Value) -> Value {
    match value.origin.written.as_ref().filter(|_| value.as_number().is_some()) {
        Some(spot) => Text::new(&spot.source.text()[spot.span.range()], value.origin.clone()).into(),
        None => value,
    }
}

struct ChartHost<'a, 'r> {
    release: &'a ReleaseReplay<'r>,
    chart: &'a ChartView,
    /// In a replay that is observed.
    circumstances: Option<&'a Circumstances>,
}

impl Host for ChartHost<'_, '_> {
    fn template(&self, name: &str) -> Option<Text> {
        self.release.source(name).map(|source| Text::of_source(&source, Layer::Base))
    }

    fn has_cluster(&self) -> bool {
        self.circumstances.is_some_and(|circumstances| circumstances.has_cluster)
    }

    fn overlooks(&self, refusal: Site) -> bool {
        self.circumstances.is_some_and(|circumstances| circumstances.overlooked.contains(&refusal))
    }

    fn method(&self, name: &str, argument: &str) -> Option<Value> {
        let file = |name: &str| {
            self.chart.read(name).map_or_else(|| "".into(), |source| Text::of_source(&source, Layer::Base).into())
        };
        Some(match name {
            "Has" => {
                let ReleaseReplay { inputs, recipe, .. } = self.release;
                let served = inputs.toolbox.api_versions(inputs.target, &recipe.capabilities);
                let more = self.circumstances.iter().flat_map(|it| &it.api_versions);
                let has = Value::from(served.iter().chain(more).any(|it| it == argument));
                if self.circumstances.is_some() {
                    has.with_paths(&["Capabilities".into(), argument.into()])
                } else {
                    has
                }
            }
            "Glob" => {
                let glob = globset::GlobBuilder::new(argument).literal_separator(true).build().ok()?.compile_matcher();
                let names = self.chart.list("").filter(|name| glob.is_match(name));
                Value::map(names.map(|name| (name.clone(), file(&name))))
            }
            _ => file(argument),
        })
    }
}
