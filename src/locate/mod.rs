//! Field paths to the lines that they were written on.
//!
//! Neither renderer says where a value came from. So the render is replayed here on values that
//! remember their origin, and a place is exact only where the replay agrees with the real output.

mod helm;
mod kustomize;
mod rules;

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::model::{Bundle, Fault, Focus, Helm, Kustomize, Object, Place, Problem, Recipe, Subject, Target};
use crate::path::FieldPath;
use crate::render::Renderer;
use crate::source::{Source, Span};
use crate::trace::inputs::Inputs;
use crate::trace::query::Query;
use crate::trace::text::{Origin, Spot};
use helm::Release;
use kustomize::Build;
pub use rules::RULES;

/// The line to edit, and labelled places on the way to it.
pub struct Trace {
    pub place: Place,
    pub via: Vec<Place>,
}

impl From<Place> for Trace {
    fn from(place: Place) -> Self {
        Self { place, via: Vec::new() }
    }
}

/// Serves one target, on one thread, and keeps what it has parsed. Making one costs nothing.
pub struct Locator<'a> {
    inputs: Rc<Inputs<'a>>,
    bundle: &'a Bundle,
    /// Without and with the bodies of CustomResourceDefinitions.
    builds: [OnceCell<Build>; 2],
    completed_build: OnceCell<Build>,
    release: OnceCell<Release<'a>>,
}

impl<'a> Locator<'a> {
    pub fn new(target: &'a Target, bundle: &'a Bundle, renderer: &'a Renderer<'a>) -> Self {
        Self {
            inputs: Rc::new(Inputs::new(target, renderer)),
            bundle,
            builds: Default::default(),
            completed_build: OnceCell::new(),
            release: OnceCell::new(),
        }
    }

    /// A field, written or not, of an object that the target renders.
    pub fn field(&self, object: &Object, field: &FieldPath, focus: &Focus) -> Trace {
        self.answer(&Query::new(object.root(), field, focus))
    }

    /// A field of the target's owner.
    pub fn owner_field(&self, field: &FieldPath, focus: &Focus) -> Trace {
        let owner = self.inputs.target.owner.as_ref();
        let query = owner.map(|owner| Query::new(owner.object.root(), field, focus));
        query.and_then(|query| self.ask_owner(&query)).unwrap_or_else(|| self.whole_target())
    }

    /// A span of one of the bundle's sources that is not part of an object, such as a syntax error.
    pub fn output(&self, source: &Source, span: Span) -> Trace {
        let origin = match &self.inputs.target.recipe {
            Recipe::Kustomize(_) if source.path().is_none() => kustomize::output(&self.inputs, source, span),
            Recipe::Helm(recipe) if source.path().is_none() => self.release(recipe).output(source, span),
            _ => return Place::new(source, span).into(),
        };
        self.trace(&origin)
    }

    /// What a renderer that failed has printed.
    pub fn failure(&self, output: &str) -> Trace {
        let mut trace = self.trace(&match &self.inputs.target.recipe {
            Recipe::Kustomize(recipe) => self.build(recipe, true).failure(output),
            Recipe::Helm(recipe) => self.release(recipe).failure(output),
            Recipe::Files(_) | Recipe::Stdin => Origin::default(),
        });
        // Nothing was rendered, so no Secret is known whose values the run could hide.
        for place in std::iter::once(&mut trace.place).chain(&mut trace.via) {
            place.snippet.take_if(|snippet| !holds_no_data(&snippet.text));
        }
        trace
    }

    /// Warnings on inputs that change nothing: a patch that matches no object, a misspelt value.
    pub fn idle_inputs(&self) -> Vec<Problem> {
        let idle = match &self.inputs.target.recipe {
            Recipe::Kustomize(recipe) if kustomize::may_idle(&self.inputs, recipe) => self.build(recipe, false).idle(),
            Recipe::Helm(recipe) if !recipe.values.is_empty() => self.release(recipe).near_misses(self.bundle),
            _ => Vec::new(),
        };
        let problem = |(fault, origin): (Fault, Origin)| {
            let mut place = self.trace(&origin).place;
            // The value of a key that the chart ignores is in no Secret, yet it may be one.
            if fault.rule.id == rules::UNUSED_VALUE.id {
                place.snippet.take_if(|snippet| !snippet.text[..snippet.start].trim().is_empty());
                place.snippet.iter_mut().for_each(|snippet| snippet.text.truncate(snippet.end));
            }
            Problem { fault, subject: Subject::Place(place) }
        };
        idle.into_iter().filter(|(_, origin)| origin.written.is_some()).map(problem).collect()
    }

    fn build(&self, recipe: &Kustomize, has_definitions: bool) -> &Build {
        self.builds[usize::from(has_definitions)].get_or_init(|| Build::new(&self.inputs, recipe, has_definitions))
    }

    fn release(&self, recipe: &'a Helm) -> &Release<'a> {
        self.release.get_or_init(|| Release::new(self.inputs.clone(), recipe))
    }

    fn answer(&self, query: &Query<'_>) -> Trace {
        let is_rendered = query.root.document().source().path().is_none();
        let origin = match &self.inputs.target.recipe {
            Recipe::Kustomize(recipe) if is_rendered => {
                let mut build = self.build(recipe, query.needs_schemas());
                if build.lacks(&self.inputs, query.root) {
                    build = self.completed_build.get_or_init(|| build.completed(&self.inputs, recipe, self.bundle));
                }
                build.field(&self.inputs, query)
            }
            Recipe::Helm(recipe) if is_rendered => self.release(recipe).field(query),
            _ => {
                let spot = query.spot_in(query.node);
                return Place::new(&spot.source, spot.span).into();
            }
        };
        self.trace(&origin)
    }

    fn ask_owner(&self, query: &Query<'_>) -> Option<Trace> {
        let (owner, bundle) = (self.inputs.target.owner.as_ref()?, self.inputs.owner_bundle()?);
        Some(Locator::new(&owner.target, &bundle, self.inputs.renderer).answer(query))
    }

    fn trace(&self, origin: &Origin) -> Trace {
        let mut stops: Vec<_> = origin.written.iter().map(|spot| (spot.clone(), "written here")).collect();
        let mut hops = origin.hops();
        // Of a chain of includes, the ends say enough.
        if hops.len() > 2 {
            hops.drain(1..hops.len() - 1);
        }
        stops.extend(hops);

        let mut places: Vec<Place> = Vec::new();
        let stand_in = stops.first().and_then(|(spot, _)| self.stand_in(spot));
        places.extend(stand_in.map(|trace| trace.place.approximate()));
        for (spot, label) in stops {
            let Trace { place, via } = self.settle(&spot);
            let place = if places.is_empty() { place } else { place.labelled(label) };
            for place in std::iter::once(place).chain(via) {
                if !places.iter().any(|known| (&known.file, known.line) == (&place.file, place.line)) {
                    places.push(place);
                }
            }
        }
        let mut places = places.into_iter();
        let Some(mut place) = places.next() else { return self.whole_target() };
        place.approximate |= origin.is_approximate();
        Trace { place, via: places.collect() }
    }

    /// A spot in the owner's render is traced on, through the owner's own target.
    fn settle(&self, spot: &Spot) -> Trace {
        if spot.source.path().is_some() {
            return Place::new(&spot.source, spot.span).into();
        }
        let holds = |object: &&Object| Spot::of(object.root()).holds(spot);
        let query = self.inputs.owner_objects().find(holds).map(|object| Query::at(object.root(), spot.span));
        query.and_then(|query| self.ask_owner(&query)).unwrap_or_else(|| self.whole_target())
    }

    /// What to edit in place of a line in a packed or pulled chart.
    fn stand_in(&self, spot: &Spot) -> Option<Trace> {
        let release = self.release.get()?;
        let path = spot.source.path().filter(|path| self.inputs.target.repository.resolve(path).is_err())?;
        let entry = release.entry_for(path, &self.inputs.target.repository);
        match entry {
            Some(entry) => Some(self.settle(&entry)),
            None => {
                self.inputs.target.owner.is_some().then(|| self.owner_field(&FieldPath::of(&["spec"]), &Focus::Key))
            }
        }
    }

    fn whole_target(&self) -> Trace {
        let target = self.inputs.target;
        let entry: Option<Arc<Source>> = match &target.recipe {
            Recipe::Kustomize(recipe) => kustomize::kustomization_in(&self.inputs, &recipe.folder),
            Recipe::Helm(recipe) => self.inputs.read(&recipe.chart.join("Chart.yaml")),
            Recipe::Files(_) | Recipe::Stdin => None,
        };
        let of_owner = || {
            let query = Query::new(target.owner.as_ref()?.object.root(), &FieldPath::of(&["spec"]), &Focus::Key);
            Some(self.ask_owner(&query)?.place.approximate())
        };
        let file = entry.and_then(|source| Some(Place::file(crate::repository::display(source.path()?))));
        file.or_else(of_owner).unwrap_or_else(|| Place::file(target.name.clone())).into()
    }
}

/// Whether a line is no more than a file's name, or a key and an action without literal values.
fn holds_no_data(line: &str) -> bool {
    let content = line.trim_start_matches([' ', '-']).trim_end();
    let content = content.strip_prefix("path: ").unwrap_or(content);
    let is_path = content.chars().all(|letter| letter.is_ascii_alphanumeric() || "./-_".contains(letter))
        && (content.starts_with('.') || [".yaml", ".yml", ".json", ".env"].iter().any(|end| content.ends_with(end)));
    let is_action = content.split_once("{{").is_some_and(|(key, action)| {
        let has_message = action.contains("required ") || action.contains("fail ");
        (key.is_empty() || key.trim_end_matches([' ', '"']).ends_with(':'))
            && action.trim_end_matches('"').ends_with("}}")
            && action.trim_end_matches('"').matches(['"', '`']).count() <= if has_message { 2 } else { 0 }
    });
    is_path || is_action
}
