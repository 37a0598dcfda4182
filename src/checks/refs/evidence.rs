//! The one judge of every reference that leads nowhere. An absent object may live elsewhere, so a finding needs
//! evidence: an object that is there, and that was probably meant.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::candidates::{Candidate, Candidates, is_unfilled};
use super::usage::Usage;
use super::wanted::{Evidence, Sign, Wanted, Way};
use crate::checks::cluster::{Cluster, Cover};
use crate::checks::facts::{Fact, Hash, hash};
use crate::checks::index::{Collection, Row, run_of};
use crate::checks::links::{self, Kind};
use crate::checks::similar::SimilarNames;
use crate::checks::store::is_custom;
use crate::common::model::{DEFAULT_RELEASE_NAME, Recipe, ScopeKey};
use crate::text::memo::Memo;
use crate::text::syntax::likeness::{
    Likeness, are_siblings, differ_by_kind, differ_by_shortening, likeness, shares_word, without_hash, words,
};

/// The objects of one kind and name.
struct Namesakes {
    /// Sorted by object.
    rows: Vec<Row>,
    are_placed: bool,
}

pub struct Judge<'a> {
    cluster: &'a Cluster<'a>,
    pub usage: Usage<'a>,
    candidates: Memo<Collection, Arc<Candidates>>,
    /// For every empty collection.
    none: Arc<Candidates>,
    namesakes: Memo<(Hash, Hash), Arc<Namesakes>>,
    /// The rows of the index, sorted by name.
    by_name: OnceLock<Vec<Row>>,
    namespaces: OnceLock<(Vec<&'a str>, SimilarNames)>,
}

impl<'a> Judge<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        Self {
            cluster,
            usage: Usage::new(cluster),
            candidates: Memo::default(),
            none: Arc::default(),
            namesakes: Memo::default(),
            by_name: OnceLock::new(),
            namespaces: OnceLock::new(),
        }
    }

    /// Whether [`Self::evidence`] may find any, apart from a sibling kind. It reads no object.
    pub fn is_possible(&self, kind: Hash, namespace: Hash, name: Hash) -> bool {
        !self.cluster.index.rows_in(Collection::hashed(kind, namespace)).is_empty()
            || self.namesakes(kind, name).next().is_some()
            || !self.cluster.index.rows_in(unplaced(kind)).is_empty()
    }

    /// The objects of a kind and a name in any namespace, and those for which a controller makes one.
    pub fn namesakes(&self, kind: Hash, name: Hash) -> impl Iterator<Item = Row> {
        let namesakes = self.known_namesakes(kind, name);
        (0..namesakes.rows.len()).map(move |position| namesakes.rows[position])
    }

    fn known_namesakes(&self, kind: Hash, name: Hash) -> Arc<Namesakes> {
        let index = &self.cluster.index;
        let by_name = self.by_name.get_or_init(|| {
            let mut rows = index.rows.clone();
            rows.sort_unstable_by_key(|row| (row.name, row.object));
            rows
        });
        let is_of_kind = move |row: &&Row| {
            [index.namespace(row.object), ""]
                .iter()
                .any(|place| row.collection == Collection::hashed(kind, hash(place)))
        };
        self.namesakes.get((kind, name), || {
            let rows: Vec<_> = run_of(by_name, |row| row.name, name).iter().filter(is_of_kind).copied().collect();
            let is_placed = |row: &Row| self.cluster.is_placed(row.object) && !is_unfilled(index.namespace(row.object));
            Arc::new(Namesakes { are_placed: rows.iter().all(is_placed), rows })
        })
    }

    pub fn evidence(&self, wanted: &Wanted<'_>) -> Option<Evidence> {
        let index = &self.cluster.index;
        let collection = Collection::named(wanted.kind, hash(wanted.namespace));
        let read = |collection| {
            self.candidates.get(collection, || Candidates::read(self.cluster, collection, wanted.kind).into())
        };
        let candidates = if index.rows_in(collection).is_empty() { self.none.clone() } else { read(collection) };
        let loose = read(unplaced(hash(wanted.kind)));
        // An object of the same target that names no namespace most likely goes where the target's others go.
        let is_near = |row: &Row| {
            row.collection != collection
                && wanted.namespace == index.namespace(wanted.needer)
                && row.object.target == wanted.needer.target
                && !self.cluster.is_placed(row.object)
        };
        let own_name = index.identity(wanted.needer).name();
        let near: Vec<_> = loose.like(wanted.name, own_name).filter(|it| is_near(&it.row)).collect();
        if near.iter().any(|it| it.name == wanted.name) {
            return None;
        }
        let alike = candidates.like(wanted.name, own_name).chain(near);
        let mut signs: Vec<_> = alike.filter_map(|it| Some((self.by_name(wanted, it)?, it))).collect();
        signs.sort_by_key(|(sign, candidate)| {
            (*sign, candidate.row.object.target != wanted.needer.target, &candidate.name)
        });
        let by_name = signs.first().map(|(sign, it)| Evidence { sign: *sign, row: it.row, name: it.name.clone() });
        let same_name = |sign, row: Row| Evidence { sign, row, name: wanted.name.into() };
        let found = [
            self.sibling(wanted).map(|row| same_name(Sign::SiblingKind, row)),
            self.in_other_namespace(wanted)
                .or_else(|| self.in_similar_namespace(wanted))
                .map(|row| same_name(Sign::OtherNamespace, row)),
            by_name,
        ];
        let evidence =
            found.into_iter().flatten().min_by_key(|it| it.sign).or_else(|| self.unused(wanted, &candidates))?;
        // A name that a later step fills in may turn out to be the one.
        let is_open = candidates.has_unfilled_name || is_unfilled(wanted.name) || is_unfilled(wanted.namespace);
        if !is_open && self.is_made_for(wanted, &evidence) {
            return Some(evidence);
        }
        let is_explained = match self.cluster.hidden_parts().cover(
            (wanted.needer, index.identity(wanted.needer)),
            wanted.namespace,
            wanted.name,
        ) {
            _ if evidence.sign == Sign::Hashed => return Some(evidence),
            Cover::Release => true,
            Cover::Anything => evidence.sign > Sign::Typo,
            // A chart seldom makes a second object beside one that is there for it.
            Cover::OwnRelease if evidence.sign == Sign::KindWord && wanted.kind != "Service" => false,
            Cover::OwnRelease => {
                wanted.kind == "Service" || !self.usage.is_unused(&evidence.row, &evidence.name, wanted.needer)
            }
            Cover::None => false,
        };
        let is_plain = evidence.sign <= Sign::Typo && wanted.way == Way::Field;
        (!is_explained && (is_plain || !(is_open || self.may_be_made(wanted)))).then_some(evidence)
    }

    /// Whether the object stands beside the reference, unused, under nearly the same name of several words.
    /// Then it is unlikely that a release or an operator makes a second one.
    fn is_made_for(&self, wanted: &Wanted<'_>, Evidence { sign, row, name }: &Evidence) -> bool {
        matches!(sign, Sign::Typo | Sign::KindWord | Sign::OtherNamespace | Sign::Word)
            && matches!(wanted.kind, "Secret" | "ConfigMap" | "PersistentVolumeClaim" | "Role")
            && words(name).filter(|word| words(wanted.name).any(|other| other == *word)).count() > 1
            && self.is_beside(wanted, row)
            && self.is_unused(wanted, row, name)
    }

    fn may_be_made(&self, wanted: &Wanted<'_>) -> bool {
        links::named_kind(wanted.kind)
            .is_some_and(|kind| self.cluster.seems_made(wanted.needer, kind, wanted.namespace, wanted.name))
    }

    /// Whether the object has the key or the port, if one is asked for and its own are known.
    fn may_serve(&self, wanted: &Wanted<'_>, row: &Row) -> bool {
        let index = &self.cluster.index;
        let is_of_group = wanted.is_of_group.is_none_or(|is_of| is_of(index.identity(row.object).group()));
        is_of_group && (row.is_derived || wanted.part.is_none_or(|part| index.facts(row.object).may_offer(part)))
    }

    fn has_part(&self, wanted: &Wanted<'_>, row: &Row) -> bool {
        wanted.part.is_some_and(|part| self.cluster.index.facts(row.object).has(Fact::Offers(part)))
    }

    fn is_unused(&self, wanted: &Wanted<'_>, row: &Row, name: &str) -> bool {
        self.usage.is_unused(row, name, wanted.needer)
    }

    /// Whether both are written as parts of one application.
    fn is_beside(&self, wanted: &Wanted<'_>, row: &Row) -> bool {
        let is_in_folder = matches!(self.cluster.index.scope.key, ScopeKey::Folder(_));
        row.object.target == wanted.needer.target || (is_in_folder && !self.is_example(wanted))
    }

    fn is_example(&self, wanted: &Wanted<'_>) -> bool {
        self.cluster.store.around(wanted.needer).target.is_alternative()
    }

    /// Whether the real name of the release, which is not known here, may make the two names the same.
    fn depends_on_guess(&self, wanted: &Wanted<'_>, name: &str) -> bool {
        let recipe = &self.cluster.store.around(wanted.needer).target.recipe;
        matches!(recipe, Recipe::Helm(release) if release.release_name.is_none())
            && name.contains(DEFAULT_RELEASE_NAME) != wanted.name.contains(DEFAULT_RELEASE_NAME)
    }

    /// Whether a default names the object as it is called in a release that has the name of its chart.
    fn is_same_under_chart_name(&self, wanted: &Wanted<'_>, name: &str) -> bool {
        let Recipe::Helm(release) = &self.cluster.store.around(wanted.needer).target.recipe else { return false };
        let chart = release.chart.file_name().unwrap_or_default().to_string_lossy();
        // A template cannot compute what a dependency gets, so the chart must write the name out.
        release.release_name.is_none()
            && wanted.name.starts_with(&*chart)
            && name.strip_prefix(DEFAULT_RELEASE_NAME).and_then(|rest| rest.strip_prefix('-')) == Some(wanted.name)
            && self
                .cluster
                .store
                .load(wanted.needer)
                .is_some_and(|it| it.origin().is_some_and(|it| it.contains("/charts/")))
    }

    fn by_name(&self, wanted: &Wanted<'_>, Candidate { row, name, keys }: &Candidate) -> Option<Sign> {
        let (own_name, is_field) = (self.cluster.index.identity(wanted.needer).name(), wanted.way != Way::Address);
        let unhashed = without_hash(name);
        let affixes = unhashed.unwrap_or(name).split_once(wanted.name);
        let is_renamed = is_field && affixes.is_some_and(|(prefix, suffix)| is_affix(prefix, suffix, own_name));
        let likeness = likeness(wanted.name, name);
        if is_field && unhashed.is_some() && (is_renamed || likeness == Some(Likeness::Hashed)) {
            return Some(Sign::Hashed);
        }
        if row.object != wanted.needer && differ_by_shortening(wanted.name, name) && self.may_serve(wanted, row) {
            return Some(Sign::Word);
        }
        if (likeness.is_none() && !is_renamed) || row.object == wanted.needer {
            return None;
        }
        // In a known field, a typo is evidence even if the key or the port is wrong too.
        let is_plain_typo = likeness == Some(Likeness::Typo) && is_field && wanted.is_of_group.is_none();
        if is_field && differ_by_kind(wanted.name, name) && self.is_beside(wanted, row) && wanted.is_of_group.is_none()
        {
            return Some(Sign::KindWord);
        }
        if !is_plain_typo && !self.may_serve(wanted, row) {
            return None;
        }
        if likeness == Some(Likeness::Typo) {
            return Some(Sign::Typo);
        }
        if self.is_same_under_chart_name(wanted, name) {
            return None;
        }
        if is_renamed && !row.is_derived {
            return Some(Sign::Renamed);
        }
        let has_part = self.has_part(wanted, row) || wanted.part.is_some_and(|part| keys.contains(&part));
        let is_beside = self.is_beside(wanted, row);
        let is_meant = !self.is_example(wanted)
            && !self.depends_on_guess(wanted, name)
            && ((has_part && (wanted.kind == "Service" || is_beside))
                || (is_beside && wanted.kind == "PersistentVolumeClaim" && !self.usage.is_named(row, false))
                || self.is_unused(wanted, row, name));
        is_meant.then_some(Sign::Word)
    }

    fn sibling(&self, wanted: &Wanted<'_>) -> Option<Row> {
        let index = &self.cluster.index;
        wanted.siblings.iter().find_map(|&kind| {
            let row = index.named(Collection::of(kind, hash(wanted.home)), hash(wanted.name)).first()?;
            // A ConfigMap and a Secret often have one name, and the Secret is made by hand.
            let is_meant = !matches!(kind, Kind::ConfigMap | Kind::Secret)
                || (self.is_beside(wanted, row)
                    && self.may_serve(wanted, row)
                    && self.is_unused(wanted, row, wanted.name));
            is_meant.then_some(*row)
        })
    }

    fn in_other_namespace(&self, wanted: &Wanted<'_>) -> Option<Row> {
        let cluster = self.cluster;
        if wanted.namespace.is_empty() || !wanted.is_placed || self.is_example(wanted) {
            return None;
        }
        let Namesakes { rows: namesakes, are_placed } = &*self.known_namesakes(hash(wanted.kind), hash(wanted.name));
        if !are_placed {
            return None;
        }
        // What the scope never deploys to may hold anything.
        let is_seen = cluster.index.scope.is_cluster() && self.usage.knows_namespace(wanted.namespace);
        let is_meant = |row: &&Row| {
            let is_own = row.object.target == wanted.needer.target;
            let is_namespaced = wanted.way == Way::Field
                || row.is_derived
                || !is_custom(cluster.index.identity(row.object))
                || cluster.is_namespaced(row.object) == Some(true);
            let is_wanted_here = match wanted.kind {
                // Every namespace may have an account or a role of that name, for a purpose of its own.
                "ServiceAccount" | "Role" => namesakes.len() == 1 && is_own && self.is_unused(wanted, row, wanted.name),
                _ => is_own || is_seen || (namesakes.len() == 1 && self.is_unused(wanted, row, wanted.name)),
            };
            row.object != wanted.needer && is_namespaced && self.may_serve(wanted, row) && is_wanted_here
        };
        let own = run_of(namesakes, |row| row.object.target, wanted.needer.target);
        let others = if is_seen || namesakes.len() == 1 { &namesakes[..] } else { &[] };
        own.iter().chain(others).find(is_meant).copied()
    }

    /// The object of that name in a namespace that is spelt almost like the wanted one, to which nothing is deployed.
    fn in_similar_namespace(&self, wanted: &Wanted<'_>) -> Option<Row> {
        const SHORTEST: usize = 6;
        let (index, written) = (&self.cluster.index, wanted.namespace);
        if written.len() < SHORTEST || !wanted.is_placed || self.usage.knows_namespace(written) {
            return None;
        }
        let (names, similar) = self.namespaces.get_or_init(|| {
            let names = Vec::from_iter(BTreeSet::from_iter(index.scope.ids.iter().map(|&id| index.namespace(id))));
            let similar = SimilarNames::new(names.iter().copied());
            (names, similar)
        });
        let alike = similar.like(written, []).into_iter().map(|position| names[position]);
        let near = alike.filter(|other| strsim::osa_distance(written, other) <= 2 && !are_siblings(written, other));
        let mut rows =
            near.flat_map(|other| index.named(Collection::named(wanted.kind, hash(other)), hash(wanted.name)));
        rows.find(|row| self.may_serve(wanted, row)).copied()
    }

    /// The only object of the kind beside the reference that nothing uses, if it fits.
    fn unused(&self, wanted: &Wanted<'_>, candidates: &Candidates) -> Option<Evidence> {
        // A class is offered to the whole cluster, so it is no surprise that nothing here uses one.
        if matches!(wanted.kind, "StorageClass" | "PriorityClass" | "RuntimeClass") {
            return None;
        }
        let fits = |Candidate { row, name, keys }: &&Candidate| {
            let is_related = match wanted.way {
                // Most Services are called from somewhere unseen, so the name and the port must both fit.
                Way::Address => {
                    let last = words(wanted.name).next_back().unwrap_or_default();
                    self.has_part(wanted, row) && words(name).next_back().is_some_and(|it| shares_word(it, last))
                }
                Way::Field if wanted.is_needed => {
                    // Many Services have the same port.
                    let is_telling = wanted.kind != "Service" || candidates.all.len() == 1;
                    (is_telling && self.has_part(wanted, row)) || shares_word(name, wanted.name)
                }
                _ => wanted.kind != "ServiceAccount" && shares_word(name, wanted.name),
            };
            is_related
                && (keys.is_empty() || wanted.part.is_none_or(|part| keys.contains(&part)))
                && !are_siblings(name, wanted.name)
                && row.object != wanted.needer
                && self.may_serve(wanted, row)
                && !self.depends_on_guess(wanted, name)
                && !self.cluster.index.facts(row.object).has(Fact::IsFoundByLabel)
                && self.is_unused(wanted, row, name)
        };
        let unused = candidates.unused_like(wanted, self.cluster, &self.usage);
        let mut found = unused.filter(|it| self.is_beside(wanted, &it.row)).filter(fits);
        let only = found.next()?;
        found.all(|other| std::ptr::eq(other, only)).then(|| Evidence {
            sign: Sign::Unused,
            row: only.row,
            name: only.name.clone(),
        })
    }
}

/// The index lists an object without a namespace under `default`.
fn unplaced(kind: Hash) -> Collection {
    Collection::hashed(kind, hash("default"))
}

/// Whether the object that refers has the same prefix and suffix, as it does after `namePrefix` or a release's name.
fn is_affix(prefix: &str, suffix: &str, own_name: &str) -> bool {
    let own_name = without_hash(own_name).unwrap_or(own_name);
    let has_prefix = prefix.is_empty() || (prefix.ends_with('-') && format!("{own_name}-").starts_with(prefix));
    has_prefix && (suffix.is_empty() || (suffix.starts_with('-') && own_name.ends_with(suffix)))
}
