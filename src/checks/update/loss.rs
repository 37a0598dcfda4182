//! The kinds whose deletion loses data.

use crate::common::model::Object;

/// Groups, and the kinds in each for which an operator keeps data.
const DATABASES: &[(&str, &str)] = &[
    ("postgresql.cnpg.io", "Cluster"),
    ("acid.zalan.do", "postgresql"),
    ("postgres-operator.crunchydata.com", "PostgresCluster"),
    ("pgv2.percona.com", "PerconaPGCluster"),
    ("pxc.percona.com", "PerconaXtraDBCluster"),
    ("psmdb.percona.com", "PerconaServerMongoDB"),
    ("mysql.oracle.com", "InnoDBCluster"),
    ("k8s.mariadb.com", "MariaDB Database"),
    ("mongodbcommunity.mongodb.com", "MongoDBCommunity"),
    ("kafka.strimzi.io", "Kafka KafkaNodePool KafkaTopic"),
    ("rabbitmq.com", "RabbitmqCluster"),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"),
    ("opensearch.opster.io", "OpenSearchCluster"),
    ("clickhouse.altinity.com", "ClickHouseInstallation"),
    ("cassandra.datastax.com", "CassandraDatacenter"),
    ("dragonflydb.io", "Dragonfly"),
    ("minio.min.io", "Tenant"),
    ("objectbucket.io", "ObjectBucketClaim"),
    ("ceph.rook.io", "CephCluster CephBlockPool CephFilesystem CephObjectStore"),
    ("snapshot.storage.k8s.io", "VolumeSnapshot"),
    ("sql.cnrm.cloud.google.com", "SQLInstance SQLDatabase"),
    ("rds.services.k8s.aws", "DBInstance DBCluster"),
    ("dbforpostgresql.azure.com", "FlexibleServer FlexibleServersDatabase"),
];

/// What is lost with an object, to follow "deletes".
pub fn data_in(object: &Object) -> Option<&'static str> {
    let (group, kind) = (object.group(), object.kind());
    let spec = |keys: &[&str]| object.root().get("spec")?.dig(keys);
    let is = |keys: &[&str], value| spec(keys).is_some_and(|found| found.as_str() == Some(value));
    Some(match (group, kind) {
        ("", "Namespace") => "everything in it",
        ("", "PersistentVolumeClaim") => "its volume's data, unless the volume is retained",
        ("", "PersistentVolume") if is(&["persistentVolumeReclaimPolicy"], "Delete") => "its data",
        ("apiextensions.k8s.io", "CustomResourceDefinition") => "every resource of that kind",
        ("apps", "StatefulSet") if spec(&["volumeClaimTemplates"]).is_some_and(|claims| claims.len() > 0) => {
            if is(&["persistentVolumeClaimRetentionPolicy", "whenDeleted"], "Delete") {
                "its claims and their data"
            } else {
                "its pods; the claims stay behind, and only a set of the same name finds them again"
            }
        }
        _ if DATABASES.iter().any(|row| row.0 == group && row.1.split(' ').any(|it| it == kind)) => {
            "the data that its operator keeps for it"
        }
        _ => return None,
    })
}
