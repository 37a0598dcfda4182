//! The kinds whose deletion loses data.

use super::immutable::is_marked;
use crate::common::model::Object;
use crate::text::yaml::Node;

/// Groups, and the kinds in each whose operator deletes the data with the object.
const OWNING_DATA: &[(&str, &str)] = &[
    ("postgresql.cnpg.io", "Cluster"),
    ("acid.zalan.do", "postgresql"),
    ("postgres-operator.crunchydata.com", "PostgresCluster"),
    ("kafka.strimzi.io", "KafkaTopic"),
    ("rabbitmq.com", "RabbitmqCluster"),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"),
    ("sql.cnrm.cloud.google.com", "SQLInstance SQLDatabase"),
    ("rds.services.k8s.aws", "DBInstance DBCluster"),
    ("dbforpostgresql.azure.com", "FlexibleServer FlexibleServersDatabase"),
];

/// The same, where it depends on the operator's settings, or where the volumes stay behind.
const HOLDING_DATA: &[(&str, &str)] = &[
    ("pgv2.percona.com", "PerconaPGCluster"),
    ("pxc.percona.com", "PerconaXtraDBCluster"),
    ("psmdb.percona.com", "PerconaServerMongoDB"),
    ("mysql.oracle.com", "InnoDBCluster"),
    ("k8s.mariadb.com", "MariaDB Database"),
    ("mongodbcommunity.mongodb.com", "MongoDBCommunity"),
    ("kafka.strimzi.io", "Kafka KafkaNodePool"),
    ("opensearch.opster.io", "OpenSearchCluster"),
    ("clickhouse.altinity.com", "ClickHouseInstallation"),
    ("cassandra.datastax.com", "CassandraDatacenter"),
    ("dragonflydb.io", "Dragonfly"),
    ("minio.min.io", "Tenant"),
    ("objectbucket.io", "ObjectBucketClaim"),
    ("ceph.rook.io", "CephCluster CephBlockPool CephFilesystem CephObjectStore"),
    ("snapshot.storage.k8s.io", "VolumeSnapshot"),
];

/// The annotations with which an operator leaves the data alone.
const ABANDONING: &[(&str, &str)] = &[
    ("cnrm.cloud.google.com/deletion-policy", "abandon"),
    ("services.k8s.aws/deletion-policy", "retain"),
    ("serviceoperator.azure.com/reconcile-policy", "detach"),
    ("serviceoperator.azure.com/reconcile-policy", "skip"),
    ("strimzi.io/managed", "false"),
];

pub struct Data {
    /// To follow "deletes".
    pub what: &'static str,
    /// Otherwise there may be none, or it may outlast the object.
    pub is_lost: bool,
}

/// What is lost with an object.
pub fn data_in(object: &Object) -> Option<Data> {
    let (group, kind) = (object.group(), object.kind());
    let spec = |keys: &[&str]| object.root().get("spec")?.dig(keys);
    let is = |keys: &[&str], value| spec(keys).is_some_and(|found| found.as_str() == Some(value));
    let is_in =
        |table: &[(&str, &str)]| table.iter().any(|row| row.0 == group && row.1.split(' ').any(|it| it == kind));
    let (what, is_lost) = match (group, kind) {
        ("", "Namespace") => ("everything in it", false),
        ("", "PersistentVolumeClaim") => ("its volume's data, unless the volume is retained", true),
        ("", "PersistentVolume") if is(&["persistentVolumeReclaimPolicy"], "Delete") => ("its data", true),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => ("every resource of that kind", false),
        ("apps", "StatefulSet") if spec(&["volumeClaimTemplates"]).is_some_and(|claims| claims.len() > 0) => {
            if is(&["persistentVolumeClaimRetentionPolicy", "whenDeleted"], "Delete") {
                ("its claims and their data", true)
            } else {
                ("its pods; the claims stay behind, and only a set of the same name finds them again", false)
            }
        }
        _ if is_in(OWNING_DATA) || is_in(HOLDING_DATA) => {
            let is_kept = is_marked(object, ABANDONING) || is(&["volumeClaimDeletePolicy"], "DeleteOnScaledownOnly");
            ("the data that its operator keeps for it", is_in(OWNING_DATA) && !is_kept)
        }
        _ => return None,
    };
    Some(Data { what, is_lost })
}

/// The volumes and StorageClasses that a scope deploys.
pub struct Storage<'a>(Vec<&'a Object>);

impl<'a> Storage<'a> {
    pub fn of(objects: impl Iterator<Item = &'a Object>) -> Self {
        Self(objects.filter(|object| matches!(object.kind(), "StorageClass" | "PersistentVolume")).collect())
    }

    fn named(&self, kind: &str, name: &str) -> Option<Node<'a>> {
        self.0.iter().find(|object| object.kind() == kind && object.name() == name).map(|object| object.root())
    }

    /// Whether the volumes of an object outlast their claims. One that is made by hand does so by default.
    pub fn retains(&self, object: &Object) -> bool {
        let Some(spec) = object.root().get("spec") else { return false };
        if object.kind() == "PersistentVolume" {
            return false;
        }
        if let Some(name) = spec.get("volumeName").and_then(Node::as_str).filter(|name| !name.is_empty()) {
            let policy =
                self.named("PersistentVolume", name).and_then(|it| it.dig(&["spec", "persistentVolumeReclaimPolicy"]));
            return policy.and_then(Node::as_str) != Some("Delete");
        }
        let mut classes = Vec::new();
        gather_classes(spec, &mut classes);
        if classes.is_empty() {
            let is_default =
                |class: &&&Object| is_marked(class, &[("storageclass.kubernetes.io/is-default-class", "true")]);
            classes.extend(self.0.iter().filter(is_default).map(|class| class.name()));
        }
        let is_retaining = |name: &&str| {
            let is_of_class =
                |volume: &&&Object| volume.root().get("spec").is_some_and(|it| it.str_at("storageClassName") == *name);
            match self.named("StorageClass", name) {
                Some(class) => {
                    class.str_at("reclaimPolicy") == "Retain"
                        || class.str_at("provisioner") == "kubernetes.io/no-provisioner"
                }
                None => name.is_empty() || self.0.iter().find(is_of_class).is_some_and(|it| data_in(it).is_none()),
            }
        };
        !classes.is_empty() && classes.iter().all(is_retaining)
    }
}

fn gather_classes<'a>(node: Node<'a>, classes: &mut Vec<&'a str>) {
    for (key, value) in node.entries() {
        match value.as_str() {
            Some(name) if matches!(key, "storageClassName" | "storageClass") => classes.push(name),
            _ => gather_classes(value, classes),
        }
    }
    node.items().for_each(|item| gather_classes(item, classes));
}
