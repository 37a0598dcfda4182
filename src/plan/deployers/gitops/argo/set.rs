//! An ApplicationSet: its template, filled in with each set of parameters.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::application::Application;
use super::clusters::{ClusterGenerator, Clusters, STAND_IN_NAME, STAND_IN_VARIABLE};
use super::generators::{Generators, has_one};
use super::git::GitGenerator;
use super::parameters::{Basis, Parameters, Shaper, within_limit};
use super::source;
use super::template::{self, Filler, LIST_THE_CLUSTERS, Syntax, for_want_of_clusters, merge, unknown_clusters};
use crate::common::model::{Doubt, Gap, Object, Severity, Unknown, has_mark};
use crate::plan::deployers::gitops::checkout::Checkout;
use crate::plan::deployers::gitops::deployer::Deployer;
use crate::plan::deployers::gitops::draft::{Destination, Followed, NotFollowed, TargetDraft};
use crate::plan::deployers::gitops::field::Field;
use crate::plan::deployers::gitops::rules::SPEC;
use crate::plan::deployers::gitops::templates;
use crate::text::budget::Budget;
use crate::text::syntax::excerpt::quoted;
use crate::text::syntax::names;
use crate::text::template::MissingKey;
use crate::text::yaml::{self, Document};

/// A generator that cannot be followed is one deployment, which says why. So is a whole set that runs into a limit.
pub fn describe(deployer: &Deployer, clusters: &Clusters, checkout: &Checkout<'_>) -> Vec<TargetDraft> {
    let (spec, budget) = (&deployer.spec(), &Budget::new(templates::BOUNDS));
    let stopped = |stop| TargetDraft::not_followed(deployer.label(), stop);
    let is_strict = spec.at("goTemplateOptions").items().iter().any(|option| option.text() == "missingkey=error");
    let missing_key = if is_strict { MissingKey::Error } else { MissingKey::NoValue };
    let syntax = if spec.at("goTemplate").is_true() { Syntax::Go(missing_key) } else { Syntax::Flat };
    let shaper = Shaper { syntax, budget, has_merge: has_one("merge", spec) };
    let (git, clusters) = (GitGenerator::new(shaper, checkout), ClusterGenerator::new(clusters, shaper, spec));
    let generators = Generators { shaper, git, clusters };

    // Applications are counted before any is made.
    let (mut generated, mut count) = (Vec::new(), 0);
    for generator in spec.at("generators").items() {
        let all = generators.parameters(&generator);
        count += all.as_ref().map_or(0, Vec::len);
        match (all, within_limit(count, &spec.at("generators"))) {
            (Err(stop), _) if budget.check().is_err() => return vec![stopped(stop)],
            (_, Err(stop)) => return vec![stopped(stop)],
            (all, Ok(())) => generated.push((generator, all)),
        }
    }

    let mut expansion = Expansion {
        deployer,
        checkout,
        shaper,
        names: FxHashSet::default(),
        guessed: FxHashSet::default(),
        deployments: Vec::new(),
        gaps: BTreeSet::new(),
    };
    for (generator, all) in generated {
        match all.and_then(|all| all.iter().try_for_each(|parameters| expansion.add(&generator, parameters))) {
            Err(stop) if budget.check().is_err() => return vec![stopped(stop)],
            Err(NotFollowed::Gap(gap)) => drop(expansion.gaps.insert(gap)),
            Err(stop) => expansion.deployments.push(stopped(stop)),
            Ok(()) => {}
        }
    }
    // A stand-in that only a later generator of a merge has used overrides nothing.
    if generators.clusters.has_stood_in.get() && (count == 0 || !expansion.guessed.is_empty()) {
        expansion.gaps.insert(unknown_clusters());
    }
    let gaps = expansion.gaps.into_iter().map(|gap| stopped(NotFollowed::Gap(gap)));
    expansion.deployments.into_iter().chain(gaps).collect()
}

struct Expansion<'a> {
    deployer: &'a Deployer,
    checkout: &'a Checkout<'a>,
    shaper: Shaper<'a>,
    names: FxHashSet<String>,
    /// The sources that have been followed for a stand-in, each with its namespace.
    guessed: FxHashSet<String>,
    deployments: Vec<TargetDraft>,
    gaps: BTreeSet<Gap>,
}

impl Expansion<'_> {
    fn add(&mut self, generator: &Field<'_>, Parameters { values, basis }: &Parameters) -> Followed<()> {
        let spec = &self.deployer.spec();
        let document = match generate(spec, generator, &self.shaper.filler(values, *basis)) {
            // The other Applications of the set are still checked.
            Err(NotFollowed::Gap(gap)) => {
                self.gaps.insert(gap);
                return Ok(());
            }
            document => document?,
        };
        let root = Field { node: Some(document.root()), ..spec.at("template") };
        let (name, is_for_stand_in) = (root.at("metadata").at("name"), *basis != Basis::Known);
        let application =
            Application { spec: root.at("spec"), name: name.text(), is_for_stand_in, checkout: self.checkout };
        let first = self.deployments.len();
        if is_for_stand_in {
            self.add_for_stand_in(&application, *basis);
        } else {
            self.add_named(&application, &name)?;
        }
        let mut generated = document.root().to_json();
        let head = json!({"apiVersion": self.deployer.object.api_version(), "kind": "Application"});
        merge(&mut generated, head);
        merge(&mut generated, json!({"metadata": {"namespace": self.deployer.namespace}}));
        let generated = Object::from_json(&generated);
        self.deployments[first..].iter_mut().for_each(|draft| draft.application = generated.clone());
        Ok(())
    }

    fn add_named(&mut self, application: &Application<'_>, name: &Field<'_>) -> Followed<()> {
        if let Some(flaw) = names::dns_subdomain(name.text()).err()
            && !name.text().contains("${")
        {
            let fault = name.fault(
                &SPEC,
                format!("an Application gets the name {}, which is not valid: {flaw}", quoted(name.text())),
            );
            return Err(fault.help("use parameters that the generator gives, in their normalized form").into());
        }
        if !self.names.insert(name.text().to_owned()) {
            let fault = name.fault(&SPEC, format!("two Applications get the name {}", quoted(name.text())));
            return Err(fault.help("put a parameter in the name that tells them apart").into());
        }
        self.deployments.extend(source::deployments(application, &self.deployer.namespace));
        Ok(())
    }

    fn add_for_stand_in(&mut self, application: &Application<'_>, basis: Basis) {
        let sources = application.sources().into_iter().chain([application.spec.at("destination").at("namespace")]);
        let text = Value::from_iter(sources.map(|field| field.json())).to_string();
        // A merge may give every real cluster the parameter that this one lacks.
        if self.shaper.has_merge && (text.contains("<no value>") || text.contains("{{values.")) {
            self.gaps.insert(unknown_clusters());
            return;
        }
        if !self.guessed.insert(text.clone()) {
            return;
        }
        let text = text + application.name;
        let variables = STAND_IN_VARIABLE.captures_iter(&text).map(|found| found[1].to_owned());
        let variables: Vec<_> = variables.collect();
        for mut draft in source::deployments(application, &self.deployer.namespace) {
            if let Some(NotFollowed::Fault(fault)) = &mut draft.not_followed {
                let (written, _) = self.deployer.object.root().nearest(fault.field.steps());
                let may_vary = written.as_str().is_none_or(|written| written.contains("{{"));
                if may_vary && fault.rule == &SPEC && basis == Basis::StandIn {
                    **fault =
                        fault.clone().severity(Severity::Warning).more_help("this was found with a sample cluster");
                } else if may_vary {
                    let reason = "an ApplicationSet names files that the sample cluster does not have";
                    draft.not_followed = Some(NotFollowed::gap(reason, LIST_THE_CLUSTERS));
                    if basis == Basis::Named {
                        continue;
                    }
                }
            }
            draft.destination = Destination::Unknown;
            draft.doubts.extend(variables.iter().map(|name| Doubt::variable(name)));
            if has_mark(&text, STAND_IN_NAME) {
                draft.doubts.add(Doubt::new(Unknown::ClusterName(STAND_IN_NAME.into()), "its cluster is not known"));
            }
            draft.remarks.notes.push("it is rendered for a sample cluster".into());
            draft.request.take_if(|request| {
                let mut asked = request.repositories.iter().chain([&request.project]).map(|(text, _)| text);
                has_mark(&request.namespace, STAND_IN_NAME) || asked.any(|text| has_mark(text, STAND_IN_NAME))
            });
            if let Some(request) = &mut draft.request {
                (request.server, request.cluster_name) = Default::default();
            }
            self.deployments.push(draft);
        }
    }
}

fn generate(spec: &Field<'_>, generator: &Field<'_>, filler: &Filler<'_>) -> Followed<Document> {
    let mut application = filler.fill(&spec.at("template"))?;
    for own in generator.entries().iter().map(|(_, settings)| settings.at("template")).filter(Field::is_set) {
        merge(&mut application, without_blanks(filler.fill(&own)?));
    }
    let patch = spec.at("templatePatch");
    let unreadable = |field: &Field<'_>, error: yaml::Error| {
        // A stand-in's labels are variables, whose braces mean something in YAML.
        if filler.may_read_unknown(field.text()) {
            return for_want_of_clusters();
        }
        field.fault(&SPEC, format!("it does not give YAML: {error}")).into()
    };
    if let Value::String(text) = filler.fill(&patch)? {
        let document = yaml::parse_str(&text).map_err(|error| unreadable(&patch, error))?;
        if document.root().is_map() {
            // A patch cannot change the project.
            let project = json!({"spec": {"project": application["spec"]["project"]}});
            merge(&mut application, templates::paid_for(document.root().to_json(), &patch, filler.budget)?);
            merge(&mut application, project);
        }
    }
    yaml::parse_str(&application.to_string()).map_err(|error| unreadable(&spec.at("template"), error))
}

/// A generator's own template must write some fields, and leaves them empty to keep the set's.
fn without_blanks(mut value: Value) -> Value {
    if let Value::Object(map) = &mut value {
        map.retain(|_, child| {
            *child = without_blanks(child.take());
            !template::is_empty(child)
        });
    }
    value
}
