//! GitLab CI: the jobs of `.gitlab-ci.yml` and of the files that it includes from the same repository.

use super::nodes::{MAX_ROWS, Row, entries, entry, line_of, one_or_more, rows, script_at, text_of};
use crate::plan::deployers::scripts::callers::Callers;
use crate::plan::deployers::scripts::explore::Explorer;
use crate::plan::deployers::scripts::machine::{Flow, Machine, ROOT};
use crate::plan::deployers::scripts::unknown::Kind;
use crate::text::shell::{pattern, references};
use crate::text::yaml::{Document, Node};

/// GitLab's own limits.
const MAX_INCLUDES: usize = 150;
const MAX_NESTING: usize = 11;

/// So many definitions and lines of script of one job are read.
const MAX_PARTS: usize = 2000;

/// The files of a pipeline. An earlier one overrides a later one.
struct Pipeline(Vec<Document>);

pub(super) fn read(explorer: &mut Explorer<'_>, document: Document, callers: &Callers) {
    let pipeline = Pipeline::load(explorer, document);
    let mut names: Vec<&str> = Vec::new();
    for (name, job) in pipeline.0.iter().flat_map(|document| document.root().entries()) {
        if name.starts_with('.') || name == "default" || names.contains(&name) {
            continue;
        }
        names.push(name);
        let layers = pipeline.layers(name);
        let inherited = || pipeline.definitions("default").chain(pipeline.0.iter().map(Document::root));
        let mut scripts = Vec::new();
        pipeline.flatten(
            layers.iter().copied().chain(inherited()).find_map(|it| it.get("before_script")),
            0,
            &mut scripts,
        );
        pipeline.flatten(layers.iter().find_map(|it| it.get("script")), 0, &mut scripts);
        if layers.iter().all(|it| it.get("script").is_none())
            || !scripts.iter().any(|it| callers.may_deploy(text_of(*it)))
        {
            continue;
        }
        for row in variants(&pipeline, &layers) {
            explorer.explore(&entry(job, "a GitLab job", name, &row), &|machine| {
                machine.gitlab_job(&pipeline, &layers, &row, &scripts)
            });
        }
    }
}

/// The variables of each row of the job's matrix, with those of each rule that sets some.
fn variants(pipeline: &Pipeline, layers: &[Node<'_>]) -> Vec<Row> {
    let matrix = one_or_more(layers.iter().find_map(|it| it.dig(&["parallel", "matrix"])));
    let mut all: Vec<_> = matrix.into_iter().flat_map(|axes| rows(axes.entries())).take(MAX_ROWS).collect();
    all.extend(all.is_empty().then(Row::new));
    for holder in
        [layers.iter().find_map(|it| it.get("rules")), pipeline.definitions("workflow").find_map(|it| it.get("rules"))]
    {
        let variables = |rule: Node<'_>| {
            entries(rule.get("variables")).map(|(key, value)| (key.into(), text_of(value).into())).collect()
        };
        let mut sets: Vec<Row> =
            one_or_more(holder).into_iter().filter(|it| it.str_at("when") != "never").map(variables).collect();
        sets.sort();
        sets.dedup();
        if !sets.is_empty() {
            let with = |row: &Row| {
                sets.iter().map(|set| set.clone().into_iter().chain(row.clone()).collect()).collect::<Vec<Row>>()
            };
            all = all.iter().flat_map(with).take(MAX_ROWS).collect();
        }
    }
    all
}

impl Pipeline {
    fn load(explorer: &Explorer<'_>, first: Document) -> Self {
        let (repository, mut documents, mut next) = (explorer.survey.repository, vec![first], 0);
        while let Some(document) = documents.get(next) {
            let triggered = document.root().entries().filter_map(|(_, job)| job.dig(&["trigger", "include"]));
            let included = triggered.chain(document.root().get("include")).flat_map(|it| one_or_more(Some(it)));
            let shapes: Vec<_> = included
                .map(|it| repository.root().join(text_of(it.get("local").unwrap_or(it)).trim_start_matches('/')))
                .collect();
            for shape in shapes {
                let shape = crate::common::files::normalize(&shape).to_string_lossy().replace("**/", "*");
                for path in
                    explorer.survey.files.iter().filter(|path| pattern::matches(&shape, &path.to_string_lossy()))
                {
                    if documents.len() < MAX_INCLUDES && documents.iter().all(|it| it.source().path() != Some(path)) {
                        documents.extend(repository.parse(path));
                    }
                }
            }
            next += 1;
        }
        Self(documents)
    }

    fn definitions<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.0.iter().filter_map(move |document| document.root().get(name))
    }

    /// The definitions of a job and of all that it extends, the strongest first.
    fn layers<'a>(&'a self, name: &'a str) -> Vec<Node<'a>> {
        let (mut layers, mut pending) = (Vec::new(), vec![name]);
        while let Some(name) = pending.pop()
            && layers.len() < MAX_PARTS
        {
            layers.extend(self.definitions(name));
            pending
                .extend(one_or_more(self.definitions(name).find_map(|it| it.get("extends"))).into_iter().map(text_of));
        }
        layers
    }

    /// The strings of a script, through nested lists and `!reference`.
    fn flatten<'a>(&'a self, node: Option<Node<'a>>, depth: usize, out: &mut Vec<Node<'a>>) {
        let Some(node) = node.filter(|_| depth < MAX_NESTING && out.len() < MAX_PARTS) else { return };
        let keys: Vec<_> = node.items().map(text_of).collect();
        let before = &node.document().source().text()[..node.span().start as usize];
        if !node.is_list() {
            out.push(node);
        } else if let [first, rest @ ..] = &keys[..]
            && (before.trim_end().ends_with("!reference") || node.written().starts_with("!reference"))
        {
            let found = self.layers(first).into_iter().find_map(|it| it.dig(rest));
            out.extend(found.is_none().then_some(node));
            self.flatten(found, depth + 1, out);
        } else {
            // An empty list counts too, so that lists of lists end at the limit.
            out.extend(keys.is_empty().then_some(node));
            node.items().for_each(|item| self.flatten(Some(item), depth + 1, out));
        }
    }
}

impl Machine<'_> {
    fn gitlab_job(&mut self, pipeline: &Pipeline, layers: &[Node<'_>], row: &Row, scripts: &[Node<'_>]) {
        self.reading.inputs.extend(pipeline.0.iter().filter_map(|it| it.source().path()).map(Into::into));
        let mut variables = Row::from([("CI_PROJECT_DIR".into(), ROOT.into()), ("CI".into(), "true".into())]);
        let mut holders: Vec<_> =
            layers.iter().filter_map(|it| it.get("variables")).chain(pipeline.definitions("variables")).collect();
        holders.reverse();
        for (name, value) in holders.into_iter().flat_map(Node::entries) {
            variables.insert(name.into(), text_of(value.get("value").unwrap_or(value)).into());
        }
        variables.extend(row.clone());
        if let Some(environment) = layers.iter().find_map(|it| it.get("environment")) {
            let name = text_of(environment.get("name").unwrap_or(environment));
            variables.insert("CI_ENVIRONMENT_NAME".into(), name.into());
            variables.extend((!name.contains(['/', '$'])).then(|| ("CI_ENVIRONMENT_SLUG".into(), name.to_lowercase())));
        }
        for name in variables.keys() {
            let value = self.gitlab_variable(name, &variables, &mut Vec::new());
            self.export(name, value);
        }
        // What an earlier job hands on may have been edited there.
        for job in pipeline.0.iter().flat_map(|it| it.root().entries()).map(|(_, job)| job).filter(|job| job.is_map()) {
            if layers.iter().all(|own| own.span() != job.span()) {
                for path in job.get("artifacts").into_iter().flat_map(|it| it.items_at("paths")) {
                    self.line = line_of(path);
                    self.touch(&self.path(text_of(path).split(['*', '$']).next().unwrap_or_default()));
                }
            }
        }
        for script in scripts {
            self.line = line_of(*script);
            let text = self.with_gitlab_inputs(text_of(*script));
            self.run(&text, script_at(*script));
            if self.state.flow == Flow::Fail {
                self.state.flow = Flow::Next;
            }
        }
    }

    fn with_gitlab_inputs(&mut self, text: &str) -> String {
        self.interpolate(text, ("$[[", "]]"), &mut |machine, name| Some(machine.unknown(name, name, Kind::Named)))
    }

    /// A variable of the project overrides one of the file, so one that is empty here is unknown.
    fn gitlab_variable(&mut self, name: &str, variables: &Row, open: &mut Vec<String>) -> String {
        let is_usable = !open.iter().any(|it| it == name) && open.len() < MAX_NESTING && self.goes_on();
        let Some(text) = variables.get(name).filter(|text| is_usable && !text.is_empty()) else {
            return if variables.contains_key(name) { self.named_or(name, String::new()) } else { self.named(name) };
        };
        let text = self.with_gitlab_inputs(text);
        open.push(name.into());
        let value = references::replace(&text, |reference| Some(self.gitlab_variable(reference.name, variables, open)));
        open.pop();
        self.budget.spend_bytes(value.len()).map_or(String::new(), |()| value)
    }
}
