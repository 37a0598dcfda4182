//! Hosts, ports and `namespace/name` pairs inside strings, against the objects of the scope.

use rustc_hash::FxHashSet;

use super::evidence::Judge;
use super::parts;
use super::rules::ADDRESS;
use super::wanted::{Wanted, Way};
use crate::checks::Cursor;
use crate::checks::cluster::{Cluster, Cover};
use crate::checks::facts::{Fact, hash};
use crate::checks::links::{self, Address, Kind, Part};
use crate::common::model::{Fault, ObjectId};
use crate::common::show::text::some_of;
use crate::text::syntax::address::Host;
use crate::text::yaml::Node;

pub fn is_suspect(cluster: &Cluster<'_>, judge: &Judge<'_>, object: ObjectId) -> bool {
    let index = &cluster.index;
    index.facts(object).iter().any(|fact| {
        let Fact::Addresses { kind, namespace, name, port, is_qualified } = fact else { return false };
        let namespace = namespace.unwrap_or_else(|| hash(index.namespace(object)));
        let mut found = index.find(kind, namespace, name).peekable();
        match found.peek() {
            Some(_) => port != 0 && !parts::is_offered(index, found, hash(Part::Number(port.into()))),
            // Only the whole name tells whether a release in another namespace is meant.
            None => judge.is_possible(hash(kind.name()), namespace, name) || (is_qualified && index.scope.is_cluster()),
        }
    })
}

pub fn check(cluster: &Cluster<'_>, judge: &Judge<'_>, object: ObjectId, root: Cursor<'_>) {
    let index = &cluster.index;
    let mut judged = FxHashSet::default();
    links::addresses(root.object(), &mut |address| {
        let Address { kind, field, host } = address;
        // A short name means something only where the string is read.
        if host.namespace.is_none() && !cluster.reads_in_own_namespace(object, field) {
            return;
        }
        let namespace = host.namespace.unwrap_or(index.namespace(object));
        if !judged.insert((kind, namespace, host.service, host.port)) {
            return;
        }
        let found: Vec<_> = index.find(kind, hash(namespace), hash(host.service)).collect();
        let fault = match found[..] {
            [] => absent(cluster, judge, object, address, namespace),
            [row] if !row.is_derived => wrong_port(cluster, row.object, address, root),
            _ => None,
        };
        if let Some(fault) = fault {
            root.to(field).report(fault.on_part(host.written, host.start));
        }
    });
}

fn absent(
    cluster: &Cluster<'_>,
    judge: &Judge<'_>,
    object: ObjectId,
    address: Address<'_>,
    namespace: &str,
) -> Option<Fault> {
    let Address { kind, host: Host { service: name, written, port, is_qualified, .. }, .. } = address;
    // `example.com` has the form of `service.namespace`.
    let may_be_outside = !is_qualified && written.contains('.') && !judge.usage.knows_namespace(namespace);
    if may_be_outside || cluster.provided(kind, namespace, name).is_some() {
        return None;
    }
    let wanted = Wanted {
        part: port.map(|port| hash(Part::Number(port.into()))),
        // A whole file may configure something that runs in another namespace.
        is_placed: address.host.namespace.is_some()
            || (cluster.is_placed(object) && !address.field.spelling().contains('\n')),
        ..Wanted::new(object, Way::Address, kind.name(), namespace, name)
    };
    let symptom =
        if written.contains('/') { "the object would not be found" } else { "the host name would not resolve" };
    if let Some(evidence) = judge.evidence(&wanted) {
        return Some(evidence.fault(&ADDRESS, &wanted, &cluster.index).more_help(symptom));
    }
    let hidden = cluster.hidden_parts();
    if is_qualified
        && kind == Kind::Service
        && let Some(home) = hidden.namespace_of_release(name).filter(|home| *home != namespace)
        && (namespace == "default" || judge.usage.knows_namespace(namespace))
        && hidden.cover((object, cluster.index.identity(object)), namespace, name) == Cover::None
        && !cluster.has_operator(namespace)
    {
        let fault = Fault::new(&ADDRESS, format!("the namespace {namespace} has no Service {name} here"));
        return Some(fault.help(format!("the release of that name is in the namespace {home}")).more_help(symptom));
    }
    let resident = judge.usage.member_of(namespace).filter(|_| is_qualified && kind == Kind::Service)?;
    let is_whole = cluster.index.scope.is_cluster() && cluster.absence(resident, kind, name).severity().is_some();
    is_whole.then(|| {
        let help = format!(
            "all that is deployed to {namespace} is known; correct the host, or list the Service under `provided`"
        );
        Fault::new(&ADDRESS, format!("the namespace {namespace} has no Service {name} here"))
            .help(help)
            .more_help(symptom)
    })
}

fn wrong_port(
    cluster: &Cluster<'_>,
    id: ObjectId,
    Address { host, .. }: Address<'_>,
    root: Cursor<'_>,
) -> Option<Fault> {
    let port = i64::from(host.port?);
    let service = cluster.store.load(id).filter(|service| service.group().is_empty())?;
    let spec = service.root().get("spec")?;
    // These resolve to other addresses, where any port may be open.
    if spec.str_at("clusterIP") == "None" || spec.str_at("type") == "ExternalName" {
        return None;
    }
    let number = |entry: Node<'_>, key| entry.get(key).and_then(Node::as_int);
    let numbers: Vec<_> = spec.items_at("ports").map(|entry| number(entry, "port")).collect::<Option<_>>()?;
    let texts: Vec<_> = numbers.iter().map(i64::to_string).collect();
    // A URL without a port often has it in a setting of its own.
    let has_own_port = host.is_default_port && texts.iter().any(|it| root.object().root().written().contains(it));
    if numbers.is_empty() || numbers.contains(&port) || has_own_port {
        return None;
    }
    let help = match spec.items_at("ports").find(|entry| number(*entry, "targetPort") == Some(port)) {
        Some(entry) => format!("{port} is the port of its pods; write {}", number(entry, "port")?),
        None => format!("it has {}", some_of(texts.iter().map(String::as_str))),
    };
    let default = if host.is_default_port { ", which the URL's scheme implies" } else { "" };
    let fault = Fault::new(&ADDRESS, format!("{} has no port {port}{default}", service.identity()));
    let ports = spec.get("ports")?.path_from(service.root());
    Some(fault.help(help).more_help("no connection would be made").related("the Service's ports", Some(id), ports))
}
