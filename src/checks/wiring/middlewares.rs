//! Traefik's annotation for Middlewares, which names each as `NAMESPACE-NAME@kubernetescrd`.

use super::hosts::is_unfilled;
use super::neighbours::Neighbours;
use crate::checks::links::MIDDLEWARES;
use crate::checks::refs::MISSING;
use crate::checks::{Cursor, quoted};
use crate::common::model::{Fault, ObjectId, Suggestion};
use crate::text::syntax::suggest::nearest;

const PROVIDER: &str = "@kubernetescrd";

pub fn check(near: &Neighbours<'_>, _: ObjectId, root: Cursor<'_>) {
    let Some(field) = root.at("metadata").at("annotations").entry(MIDDLEWARES) else { return };
    let (index, known) = (&near.cluster.index, near.middlewares());
    if !known.iter().all(|(id, _)| near.cluster.is_placed(*id)) {
        return;
    }
    for item in field.text().split(',').map(str::trim).filter(|item| !is_unfilled(item)) {
        let written = item.strip_suffix(PROVIDER).unwrap_or(item);
        if written.contains('@') || (written != item && known.iter().any(|(_, full)| full == written)) {
            continue;
        }
        // Another namespace may have a Middleware of that name, unless all of it is rendered here.
        let has_name = |(id, _): &&(ObjectId, String)| match written.strip_suffix(index.identity(*id).name()) {
            Some(start) => {
                start.is_empty() || start.strip_suffix(['-', '/']).is_some_and(|it| near.is_wholly_known(it))
            }
            None => false,
        };
        let similar = nearest(written, known.iter().map(|(_, full)| full.as_str()));
        let is_similar = |(_, full): &&(ObjectId, String)| full == written || Some(full.as_str()) == similar;
        if let Some((id, full)) = known.iter().find(has_name).or(known.iter().find(is_similar)) {
            let help =
                Suggestion::refer_to(&format!("{full}{PROVIDER}")).because("Traefik would not serve the Ingress");
            let fault = Fault::new(&MISSING, format!("no Middleware here is called {}", quoted(item))).help(help);
            field.report(index.point_at(*id, fault.on_text(item)));
        }
    }
}
