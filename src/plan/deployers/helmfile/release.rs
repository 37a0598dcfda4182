//! The entries of `releases`, with their templates filled in: which are installed, and in what order.

use super::functions::Templates;
use super::state::State;
use crate::plan::deployers::evaluation::{Evaluated, MAX_NESTING, Merge, flag, merged, text_of};
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::suggest;
use crate::text::template::to_yaml;
use crate::text::trace::{Text, Value};

/// A field may print another one, so helmfile fills them in this many times.
const ROUNDS: usize = 6;

pub struct Release {
    pub spec: Value,
    /// What its templates are given.
    pub dot: Value,
}

impl Release {
    /// `state_dot` is what the templates of its helmfile are given.
    pub fn read(entry: &Value, state: &State, state_dot: &Value, templates: &Templates<'_>) -> Evaluated<Self> {
        let mut inherits = entry.at("inherit").items();
        let defaults = state.spec.at("defaultInherit");
        for name in if defaults.is_list() { defaults.items() } else { vec![defaults] }.into_iter().rev() {
            if name.is_true() && inherits.iter().all(|inherit| inherit.at("template") != name) {
                inherits.insert(0, Value::map([("template", name)]));
            }
        }
        let written = inheriting(entry, &inherits, state, templates, 0)?;
        written.set("labels", merged(&written.at("labels"), &state.spec.at("commonLabels"), Merge::Replace));
        let mut release =
            Self { spec: Value { data: Value::map(written.entries()).data, ..entry.clone() }, dot: Value::default() };
        for _ in 0..ROUNDS {
            release.dot = release.dot_in(state, state_dot);
            if !release.fill_names(&written, state, templates)? {
                break;
            }
        }
        if state.spec.at("namespace").is_true() {
            release.spec.set("namespace", state.spec.at("namespace"));
        }
        release.dot = release.dot_in(state, state_dot);
        release.fill_lists(state, templates)?;
        Ok(release)
    }

    pub fn text(&self, key: &str) -> Text {
        text_of(&self.spec.at(key))
    }

    /// `namespace/name`, or its name alone.
    pub fn id(&self) -> String {
        format!("{}/{}", self.text("namespace").as_str(), self.text("name").as_str()).trim_start_matches('/').into()
    }

    /// The context that it is sent to, unless that is its environment's.
    pub fn own_context(&self, state: &State) -> Text {
        let contexts = [
            state.spec.at("kubeContext"),
            self.spec.at("kubeContext"),
            state.spec.dig(&["helmDefaults", "kubeContext"]),
        ];
        let context = text_of(&contexts.into_iter().find(Value::is_true).unwrap_or_default());
        if context.as_str() == state.environment.name.as_str() { Text::default() } else { context }
    }

    fn dot_in(&self, state: &State, state_dot: &Value) -> Value {
        let contexts = [self.spec.at("kubeContext"), state.spec.dig(&["helmDefaults", "kubeContext"])];
        let release = Value::map([
            ("Name", self.text("name").into()),
            ("Namespace", self.text("namespace").into()),
            ("Chart", self.text("chart").into()),
            ("ChartVersion", self.text("version").into()),
            ("Labels", self.spec.at("labels").deep_copy()),
            ("KubeContext", contexts.into_iter().find(Value::is_true).unwrap_or_else(|| "".into())),
        ]);
        let dot = Value::map(state_dot.entries());
        dot.set("Release", release);
        dot.set("KubeContext", text_of(&state.spec.at("kubeContext")).into());
        dot.set("Chart", text_of(&state.spec.at("chart")).into());
        if state.spec.at("namespace").is_true() {
            dot.set("Namespace", state.spec.at("namespace"));
        }
        dot
    }

    fn filled(&self, value: &Value, state: &State, templates: &Templates<'_>) -> Evaluated<Value> {
        let Some(template) = value.as_text().filter(|text| text.as_str().contains("{{")) else {
            return Ok(value.clone());
        };
        let text = templates.render(template, &self.dot, state.folder())?;
        Ok(Value { data: Value::from(text.part_at(text.as_str().trim())).data, ..value.clone() })
    }

    /// Whether any has changed.
    fn fill_names(&self, written: &Value, state: &State, templates: &Templates<'_>) -> Evaluated<bool> {
        let labels = Value::empty_map();
        for (key, label) in written.at("labels").entries() {
            labels.set(&key, self.filled(&label, state, templates)?);
        }
        let mut has_changed = labels != self.spec.at("labels");
        self.spec.set("labels", labels);
        for key in ["name", "namespace", "chart", "version"] {
            let value = self.filled(&written.at(key), state, templates)?;
            has_changed |= value != self.spec.at(key);
            self.spec.set(key, value);
        }
        Ok(has_changed)
    }

    fn fill_lists(&self, state: &State, templates: &Templates<'_>) -> Evaluated<()> {
        let fill = |value: &Value| self.filled(value, state, templates);
        let fill_all = |list: Vec<Value>| list.iter().map(fill).collect::<Evaluated<Vec<_>>>().map(Value::list);
        let mut values = Vec::new();
        for entry in self.spec.at("valuesTemplate").items() {
            if entry.is_map() {
                let printed = templates.render(&to_yaml(&entry), &self.dot, state.folder())?;
                values.extend(templates.evaluation.documents(&printed)?);
            } else {
                values.push(entry);
            }
        }
        values.extend(self.spec.at("values").items());
        self.spec.set("values", fill_all(values)?);
        for key in ["secrets", "needs"] {
            self.spec.set(key, fill_all(self.spec.at(key).items())?);
        }
        let mut settings = Vec::new();
        for entry in self.spec.at("setTemplate").items() {
            let setting = Value::map([("values", fill_all(entry.at("values").items())?)]);
            for key in ["name", "value", "file"] {
                setting.set(key, fill(&entry.at(key))?);
            }
            settings.push(setting);
        }
        self.spec.set("set", Value::list(settings.into_iter().chain(self.spec.at("set").items())));
        for (template, key) in [("installedTemplate", "installed"), ("conditionTemplate", "condition")] {
            if let Some(template) = self.spec.get(template) {
                self.spec.set(key, fill(&template)?);
            }
        }
        Ok(())
    }

    /// Where an unknown value decides it, the release is taken to be installed.
    pub fn is_installed(&self, state: &State, templates: &Templates<'_>) -> Evaluated<bool> {
        let is_selected = state.selectors.is_empty() || state.selectors.iter().any(|it| self.matches(it.as_str()));
        if !is_selected || flag(&self.spec.at("installed")) == Some(false) {
            return Ok(false);
        }
        let (evaluation, condition) = (templates.evaluation, self.text("condition"));
        if condition.len() == 0 || evaluation.holds_sample(condition.as_str()) {
            return Ok(true);
        }
        if let Some(flag) = flag(&self.spec.at("condition")) {
            return Ok(flag);
        }
        let Some(keys) =
            condition.as_str().strip_suffix("enabled").filter(|keys| keys.is_empty() || keys.ends_with('.'))
        else {
            let message = format!("the condition {} does not end in `.enabled`", quoted(condition.as_str()));
            return Err(evaluation.refusal(&condition.origin(), message, "name a value such as `web.enabled`"));
        };
        let step =
            |parent: Value, key| parent.get(key).unwrap_or_else(|| templates.absent(&parent, key, &condition.origin()));
        let holder = keys.split_terminator('.').fold(self.dot.at("Values"), step);
        let enabled = holder.at("enabled");
        Ok(enabled == true.into() || [holder, enabled].iter().any(|it| evaluation.holds_sample(it.as_str())))
    }

    /// A selector is a list such as `tier=web,name!=admin`.
    fn matches(&self, selector: &str) -> bool {
        selector.split(',').filter_map(|term| term.split_once('=')).all(|(key, wanted)| {
            let label = match key.trim_end_matches('!') {
                key @ ("name" | "namespace" | "chart") => self.text(key),
                key => text_of(&self.spec.at("labels").at(key)),
            };
            let label = if key.starts_with("chart") { label.as_str().rsplit('/').next() } else { Some(label.as_str()) };
            (label == Some(wanted)) != key.ends_with('!')
        })
    }

    /// Whether an entry of the `needs` of `other` names it, as `context/namespace/name` or as an end of that.
    fn is_named_by(&self, need: &str, other: &Self) -> bool {
        let (mut steps, own_namespace) = (need.rsplit('/'), other.text("namespace"));
        steps.next() == Some(self.text("name").as_str())
            && steps.next().unwrap_or(own_namespace.as_str()) == self.text("namespace").as_str()
    }
}

fn inheriting(
    entry: &Value,
    inherits: &[Value],
    state: &State,
    templates: &Templates<'_>,
    depth: usize,
) -> Evaluated<Value> {
    let (evaluation, known) = (templates.evaluation, state.spec.at("templates"));
    let mut spec = Value::empty_map();
    for inherit in inherits {
        let name = text_of(&inherit.at("template"));
        if depth > MAX_NESTING {
            return Err(evaluation.too_deep(&name.origin()));
        }
        let Some(template) = known.get(name.as_str()) else {
            let names: Vec<_> = known.entries().into_iter().map(|(name, _)| name).collect();
            let similar = suggest::nearest(name.as_str(), names.iter().map(String::as_str));
            return Err(evaluation.undefined("release template", &name, similar));
        };
        evaluation.pay_for(&template)?;
        let inherited = inheriting(&template, &template.at("inherit").items(), state, templates, depth + 1)?;
        for key in inherit.at("except").items() {
            inherited.remove(key.as_str());
        }
        spec = merged(&spec, &inherited, Merge::Append);
    }
    evaluation.pay_for(&spec)?;
    Ok(merged(&spec, entry, Merge::Append))
}

/// For each release, the positions of those that it needs, or the fault in its `needs`.
/// `is_whole` tells that these are all the releases of a helmfile.
pub fn needs(releases: &[Release], is_whole: bool, templates: &Templates<'_>) -> Vec<Evaluated<Vec<usize>>> {
    let evaluation = templates.evaluation;
    let needs_of = |release: &Release| {
        let mut positions = Vec::new();
        for need in release.spec.at("needs").items().iter().map(text_of) {
            evaluation.spend(releases.len())?;
            match releases.iter().position(|other| other.is_named_by(need.as_str(), release)) {
                Some(position) => positions.push(position),
                None if releases.iter().any(|it| evaluation.holds_sample(&it.id())) => {}
                None if !is_whole || evaluation.holds_sample(need.as_str()) => {}
                None => {
                    let ids: Vec<_> = releases.iter().map(Release::id).collect();
                    let similar = suggest::nearest(need.as_str(), ids.iter().map(String::as_str));
                    return Err(evaluation.undefined("release", &need, similar));
                }
            }
        }
        Ok(positions)
    };
    releases.iter().map(needs_of).collect()
}

/// Positions in the order of deploying. Releases that need each other, or need such a release, are left out.
pub fn order(needs: &[&[usize]]) -> Vec<usize> {
    let mut needed_by = vec![Vec::new(); needs.len()];
    for (position, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|&other| needed_by[other].push(position));
    }
    let mut waiting: Vec<_> = needs.iter().map(|needed| needed.len()).collect();
    let mut order: Vec<_> = (0..needs.len()).filter(|&position| waiting[position] == 0).collect();
    let mut done = 0;
    while let Some(&position) = order.get(done) {
        for &other in &needed_by[position] {
            waiting[other] -= 1;
            if waiting[other] == 0 {
                order.push(other);
            }
        }
        done += 1;
    }
    order
}
