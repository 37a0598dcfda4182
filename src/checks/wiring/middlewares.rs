//! Traefik's annotation for Middlewares, which names each as `NAMESPACE-NAME@kubernetescrd`.

use super::hosts::is_unfilled;
use super::neighbours::Neighbours;
use crate::checks::facts::hash;
use crate::checks::links::MIDDLEWARES;
use crate::checks::refs::MISSING;
use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, ObjectId, Suggestion};
use crate::text::syntax::suggest::nearest;

const PROVIDER: &str = "@kubernetescrd";

pub fn check(near: &Neighbours<'_>, _: ObjectId, root: Cursor<'_>) {
    let Some(field) = root.at("metadata").at("annotations").entry(MIDDLEWARES) else { return };
    let (index, middlewares) = (&near.cluster.index, near.middlewares());
    if !middlewares.are_placed {
        return;
    }
    for item in field.text().split(',').map(str::trim).filter(|item| !is_unfilled(item)) {
        let written = item.strip_suffix(PROVIDER).unwrap_or(item);
        let is_known = middlewares.by_name.get(hash(written)).any(|position| middlewares.all[position].1 == written);
        if written.contains('@') || (written != item && is_known) {
            continue;
        }
        let ends = written.match_indices(['-', '/']).map(|(at, _)| &written[at + 1..]).chain([written]);
        let mut positions = middlewares.by_name.any_of(ends.map(hash));
        positions.extend(middlewares.similar.like(written, []));
        let known: Vec<_> = positions.into_iter().map(|position| &middlewares.all[position]).collect();
        // Another namespace may have a Middleware of that name, unless all of it is rendered here.
        let has_name = |(id, _): &&(ObjectId, String)| match written.strip_suffix(index.identity(*id).name()) {
            Some(start) => {
                start.is_empty()
                    || start.starts_with(&format!("{}-", index.namespace(*id)))
                    || start.strip_suffix(['-', '/']).is_some_and(|it| near.is_wholly_known(it))
            }
            None => false,
        };
        let similar = nearest(written, known.iter().map(|(_, full)| full.as_str()));
        let is_similar = |(_, full): &&(ObjectId, String)| full == written || Some(full.as_str()) == similar;
        if let Some((id, full)) = known.iter().copied().find(has_name).or(known.iter().copied().find(is_similar)) {
            let help =
                Suggestion::refer_to(&format!("{full}{PROVIDER}")).because("Traefik would not serve the Ingress");
            let fault = Fault::new(&MISSING, format!("no Middleware here is called {}", quoted(item))).help(help);
            field.report(index.point_at(*id, fault.on_text(item)));
        }
    }
}
