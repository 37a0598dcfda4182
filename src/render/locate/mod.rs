//! Field paths to the lines that they were written on.
//!
//! Neither renderer says where a value came from. So the render is replayed on values that
//! remember their origin, and a place is exact only where the replay agrees with the real output.

mod answers;
mod prepared;
mod release;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::common::model::Helm;
use crate::common::model::{Focus, Generated, LineOf, Object, Place, Recipe, Render, Target, UnusedInput};
use crate::common::show::is_secret_field;
use crate::render::Renderer;
use crate::render::helm::CHART_FILE;
use crate::render::kustomize::{KustomizeTracer, kustomization_in};
use crate::render::replay::Dependence;
use crate::render::replay::{Query, ReplayInputs, Tracer};
use crate::text::path::FieldPath;
use crate::text::source::{Source, Span};
use crate::text::trace::{Layer, Origin, Spot};
use answers::Answers;
pub use prepared::in_repository;
use release::HelmTracer;

/// The line to edit, and labelled places on the way to it.
#[derive(Serialize, Deserialize)]
pub struct Trace {
    pub place: Place,
    pub via: Vec<Place>,
}

impl Trace {
    pub fn of(self, line_of: LineOf) -> Self {
        Self { place: self.place.of(line_of), via: self.via.into_iter().map(|place| place.of(line_of)).collect() }
    }
}

impl From<Place> for Trace {
    fn from(place: Place) -> Self {
        Self { place, via: Vec::new() }
    }
}

/// Turns the origin that a replay gives into places in the repository, through the owners of a target too.
/// Serves one target, on one thread, and keeps what it has replayed.
pub struct Locator<'a> {
    inputs: &'a ReplayInputs<'a>,
    renderer: &'a Renderer,
    /// Plain manifests need none.
    tracer: Option<&'a dyn Tracer>,
    answers: &'a Answers<'a>,
    /// That of the target which renders the owner.
    holder: Option<&'a Locator<'a>>,
}

impl Locator<'_> {
    pub fn with<T>(target: &Target, render: &Render, renderer: &Renderer, work: impl FnOnce(&Locator<'_>) -> T) -> T {
        Self::below(None, target, render, renderer, work)
    }

    /// One for the target that renders the owner of `target`. Targets that share it share its replay.
    pub fn with_holder<T>(target: &Target, renderer: &Renderer, work: impl FnOnce(Option<&Locator<'_>>) -> T) -> T {
        let holder = target.owner.as_ref().map(|owner| &owner.target);
        match holder.and_then(|holder| Some((holder, renderer.render(holder).ok()?))) {
            Some((holder, render)) => Self::with(holder, &render, renderer, |locator| work(Some(locator))),
            None => work(None),
        }
    }

    pub fn below<T>(
        holder: Option<&Locator<'_>>,
        target: &Target,
        render: &Render,
        renderer: &Renderer,
        work: impl FnOnce(&Locator<'_>) -> T,
    ) -> T {
        let answers = &Answers::new(target, render, renderer);
        let owner_render = || renderer.render(&target.owner.as_ref()?.target).ok();
        let inputs = &ReplayInputs::new(target, &renderer.toolbox, owner_render);
        let with_samples;
        let tracer: Option<&dyn Tracer> = match &target.recipe {
            Recipe::Helm(recipe) if !render.samples.is_empty() => {
                with_samples = Helm { values: [&recipe.values[..], &render.samples].concat(), ..recipe.clone() };
                Some(&HelmTracer::new(inputs, renderer, &with_samples, render))
            }
            Recipe::Kustomize(recipe) => Some(&KustomizeTracer::new(inputs, &renderer.kustomizations, recipe, render)),
            Recipe::Helm(recipe) => Some(&HelmTracer::new(inputs, renderer, recipe, render)),
            _ => None,
        };
        let result = work(&Locator { inputs, renderer, tracer, answers, holder });
        answers.save();
        result
    }

    /// A field, written or not, of an object that the target renders.
    pub fn field(&self, object: &Object, field: &FieldPath, focus: &Focus) -> Trace {
        let answer = || self.answer(&Query::new(object.root(), field, focus));
        let trace = self.answers.get(|| format!("{} {:?} {focus:?}", address_of(object), field.steps()), answer);
        if is_secret_field(object, field) {
            trace.of(LineOf::SecretData)
        } else if object.is_secret(&FieldPath::default()) {
            trace.of(LineOf::SecretMetadata)
        } else {
            trace
        }
    }

    /// A field of the target's owner.
    pub fn owner_field(&self, field: &FieldPath, focus: &Focus) -> Trace {
        let owner = self.inputs.target.owner.as_ref();
        let query = owner.map(|owner| Query::new(owner.object.root(), field, focus));
        let trace = query.and_then(|query| self.ask_owner(&query)).unwrap_or_else(|| self.whole_target());
        if owner.is_some_and(|owner| is_secret_field(&owner.object, field)) {
            trace.of(LineOf::SecretData)
        } else {
            trace
        }
    }

    /// A span of one of the render's sources that is not part of an object, such as a syntax error.
    pub fn output(&self, source: &Arc<Source>, span: Span) -> Trace {
        match self.tracer {
            Some(tracer) if source.is_generated() => self.trace(&tracer.output(source, span)),
            _ if matches!(self.inputs.target.recipe, Recipe::Generated(_)) => self.whole_target(),
            _ => self.in_file(Spot { source: source.clone(), span }),
        }
    }

    /// What a renderer that failed has printed.
    pub fn failure(&self, complaint: &str) -> Trace {
        self.trace(&self.tracer.map(|tracer| tracer.failure(complaint)).unwrap_or_default()).of(LineOf::FailedRender)
    }

    /// Why a fault in a field is not certain, where other faults of its target are.
    pub fn doubt(&self, object: &Object, field: &FieldPath, focus: &Focus) -> Option<String> {
        let tracer = self.tracer?;
        let question = || format!("{} doubt {:?}", address_of(object), field.steps());
        self.answers.get(question, || tracer.doubt(&Query::new(object.root(), field, focus)))
    }

    pub fn dependence(&self, object: &Object, field: &FieldPath, focus: &Focus) -> Dependence {
        let Some(tracer) = self.tracer else { return Dependence::NoValue };
        let question = || format!("{} dependence {:?} {focus:?}", address_of(object), field.steps());
        self.answers.get(question, || tracer.dependence(&Query::new(object.root(), field, focus)))
    }

    pub fn unused_inputs(&self) -> Vec<(UnusedInput, Place)> {
        let Some(tracer) = self.tracer.filter(|tracer| tracer.may_have_unused_inputs()) else { return Vec::new() };
        let find = || {
            let written = tracer.unused_inputs().into_iter().filter(|(_, origin)| origin.written.is_some());
            written.map(|(input, origin)| (input, self.trace(&origin).place)).collect()
        };
        self.answers.get(|| "unused".into(), find)
    }

    fn answer(&self, query: &Query<'_>) -> Trace {
        match (self.tracer, &self.inputs.target.recipe) {
            (Some(tracer), _) if query.root.document().source().is_generated() => self.trace(&tracer.field(query)),
            (_, Recipe::Generated(all)) => self.in_template(all, query).unwrap_or_else(|| self.whole_target()),
            _ => self.in_file(query.spot_in(query.node)),
        }
    }

    /// A line of a download cannot be edited, so the field that deploys it stands in.
    fn in_file(&self, spot: Spot) -> Trace {
        let place = Place::new(&spot.source, spot.span);
        let is_downloaded =
            spot.source.path().is_some_and(|path| self.inputs.toolbox.downloads.holding(path).is_some());
        match is_downloaded.then(|| self.owner_spec()).flatten() {
            Some(owner) => Trace { place: owner.place.approximate(), via: vec![place.labelled("written here")] },
            None => place.into(),
        }
    }

    /// The same field in the template that an object was made from. In a template that is text, it is the same line.
    fn in_template(&self, all: &[Generated], query: &Query<'_>) -> Option<Trace> {
        let text = query.root.document().source().text();
        let Generated { written, .. } = all.iter().find(|generated| generated.yaml == text)?;
        let owner = self.inputs.target.owner.as_ref()?.object.root();
        let Some(template) = owner.nearest(written.steps()).0.as_str() else {
            let field = FieldPath([written.steps(), &query.steps].concat());
            return self.ask_owner(&Query::new(owner, &field, if query.on_key { &Focus::Key } else { &Focus::Value }));
        };
        let start = query.node.key().unwrap_or(query.node).span().start as usize;
        let line = text[start..].lines().next().unwrap_or_default();
        let clue = if template.contains(line) { line } else { line.split_inclusive(':').next().unwrap_or(line) };
        let Trace { place, via } = self.ask_owner(&Query::new(owner, written, &Focus::Text(clue.into())))?;
        Some(Trace { place: if template.matches(clue).count() == 1 { place } else { place.approximate() }, via })
    }

    fn ask_owner(&self, query: &Query<'_>) -> Option<Trace> {
        match self.holder {
            Some(holder) => Some(holder.answer(query)),
            None => Self::with_holder(self.inputs.target, self.renderer, |holder| Some(holder?.answer(query))),
        }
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
            let Trace { place, via } = self.place_of(&spot);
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
        place.prints_given = origin.layer == Layer::Override && origin.written.is_none();
        Trace { place, via: places.collect() }
    }

    /// A spot in the owner's render is traced on, through the owner's own target.
    fn place_of(&self, spot: &Spot) -> Trace {
        if !spot.source.is_generated() {
            return Place::new(&spot.source, spot.span).into();
        }
        let holds = |object: &&Object| Spot::of(object.root()).holds(spot);
        let query = self.inputs.owner_objects().find(holds).map(|object| Query::at(object.root(), spot.span));
        query.and_then(|query| self.ask_owner(&query)).unwrap_or_else(|| self.whole_target())
    }

    /// What to edit in place of a line in a packed or pulled chart.
    fn stand_in(&self, spot: &Spot) -> Option<Trace> {
        let path = spot.source.path().filter(|path| self.inputs.target.repository.resolve(path).is_err())?;
        self.tracer?.entry_for(path).map(|entry| self.place_of(&entry)).or_else(|| self.owner_spec())
    }

    fn owner_spec(&self) -> Option<Trace> {
        let owner = self.inputs.target.owner.as_ref()?;
        self.ask_owner(&Query::new(owner.object.root(), &FieldPath::of(&["spec"]), &Focus::Key))
    }

    fn whole_target(&self) -> Trace {
        let target = self.inputs.target;
        let own = self.tracer.and_then(|_| main_file(target));
        let place = own.or_else(|| Some(self.owner_spec()?.place.approximate()));
        place.unwrap_or_else(|| Place::target(target.name.clone())).into()
    }
}

/// Tells the objects of a render apart.
fn address_of(object: &Object) -> String {
    format!("{} at {}", object.identity(), object.root().span().start)
}

/// The file of the repository that stands for a whole target.
pub fn main_file(target: &Target) -> Option<Place> {
    let file = match &target.recipe {
        Recipe::Kustomize(build) => kustomization_in(&build.folder, &target.repository.files)?,
        Recipe::Helm(release) => release.chart.join(CHART_FILE),
        other => other.location()?.to_owned(),
    };
    Some(Place::file(target.repository.files.name(&target.repository.resolve(&file).ok()?)))
}
