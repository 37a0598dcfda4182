//! What users write for the values that are named after a field of Kubernetes.

use serde_json::{Value as Json, json};

use crate::text::yaml;

/// The endings of a value's name in lower case, and its sample. The first row that fits counts.
/// Most have two entries, since one entry hides a missing `indent`.
const SAMPLES: &[(&str, &str)] = &[
    ("envfrom envfroms", "[{configMapRef: {name: sample}}, {secretRef: {name: sample}}]"),
    ("env envs envvars environment", "[{name: SAMPLE_WORKERS, value: '1'}, {name: SAMPLE_MODE, value: fast}]"),
    ("env envs envvars environment", "{SAMPLE_WORKERS: '1', SAMPLE_MODE: fast}"),
    ("annotations", "{example.com/sample: 'true', example.com/team: shop}"),
    ("nodeselector", "{example.com/pool: shop, example.com/disk: fast}"),
    ("podtargetlabels targetlabels", "[sample]"),
    ("labels", "{sample-team: shop, sample-tier: back}"),
    ("tolerations", "[{key: sample, operator: Equal, value: shop, effect: NoSchedule}, {key: spot, operator: Exists}]"),
    ("podantiaffinity podaffinity", "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: sample}]}"),
    (
        "nodeaffinity",
        "{requiredDuringSchedulingIgnoredDuringExecution: \
        {nodeSelectorTerms: [{matchExpressions: [{key: sample, operator: Exists}]}]}}",
    ),
    ("affinity", "{podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: sample}]}}"),
    (
        "topologyspreadconstraints",
        "[{maxSkew: 1, topologyKey: sample, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {a: b}}}]",
    ),
    ("extraobjects extramanifests extradeploy", "[{apiVersion: v1, kind: ConfigMap, metadata: {name: sample}}]"),
    ("resources", "{requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}"),
    ("limits requests", "{cpu: 100m, memory: 128Mi}"),
    ("volumemounts", "[{name: sample, mountPath: /sample}]"),
    ("volumes", "[{name: sample, emptyDir: {}}]"),
    ("initcontainers", "[{name: sample-init, image: 'example.com/sample:1.0'}]"),
    ("containers sidecars", "[{name: sample, image: 'example.com/sample:1.0'}]"),
    ("pullsecrets", "[{name: sample}]"),
    ("pullsecrets", "[sample]"),
    ("securitycontext", "{runAsUser: 1000, runAsNonRoot: true}"),
    ("livenessprobe readinessprobe startupprobe", "{exec: {command: [sample]}, periodSeconds: 10}"),
    ("lifecycle lifecyclehooks", "{preStop: {exec: {command: [sample]}}}"),
    ("hostaliases", "[{ip: 192.0.2.1, hostnames: [sample.example.com]}]"),
    ("dnsconfig", "{options: [{name: ndots, value: '2'}], searches: [example.com]}"),
    ("sysctls", "[{name: net.ipv4.tcp_syncookies, value: '1'}]"),
    ("sourceranges", "[192.0.2.0/24, 198.51.100.0/24]"),
    ("externalips", "[192.0.2.1, 192.0.2.2]"),
    ("ipfamilies", "[IPv4]"),
    ("accessmodes", "[ReadWriteOnce]"),
    ("args", "[--sample, --mode=fast]"),
    ("command", "[/bin/sample, run]"),
    ("relabelings", "[{action: replace, sourceLabels: [sample], targetLabel: shop}]"),
    ("sessionaffinityconfig", "{clientIP: {timeoutSeconds: 300}}"),
];

/// Fields whose name says too little about a value, but enough about where it lands.
const LANDINGS: &[(&str, &str)] = &[
    ("strategy updatestrategy", "{type: RollingUpdate}"),
    ("selector podselector namespaceselector", "{matchLabels: {sample: shop}}"),
    ("tls", "[{secretName: sample, hosts: [sample.example.com]}]"),
    ("ingress egress", "[{ports: [{port: 8099}]}]"),
    ("from to", "[{podSelector: {matchLabels: {sample: shop}}}]"),
    ("behavior", "{scaleDown: {stabilizationWindowSeconds: 300}}"),
];

/// The same for strings and numbers.
const WORDS: &[(&str, &str)] = &[
    ("nodeport nodeports", "30099"),
    ("port ports", "8099"),
    ("percentage percent utilization cpu", "60"),
    ("seconds timeoutseconds", "30"),
    ("replicas replicacount count limit threshold available weight retries user group uid gid priority", "2"),
    ("interval timeout duration period retention", "30s"),
    ("size storage memory", "1Gi"),
    ("ip", "192.0.2.1"),
    ("host hostname hosts domain registry externalname", "sample.example.com"),
    ("url endpoint address", "https://sample.example.com"),
    ("subpath", "sample"),
    ("path paths dir directory", "/sample"),
    ("pathtype", "Prefix"),
    ("protocol", "TCP"),
    ("scheme", "https"),
    ("pullpolicy", "IfNotPresent"),
    ("dnspolicy", "ClusterFirst"),
    ("trafficpolicy", "Cluster"),
    ("ipfamilypolicy", "SingleStack"),
    ("podmanagementpolicy", "Parallel"),
    ("sessionaffinity", "ClientIP"),
    ("accessmode", "ReadWriteOnce"),
    ("schedule", "0 3 * * *"),
    ("digest", "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"),
    ("sha", "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"),
    ("tag version", "1.30.1"),
];

/// From each word on, in lower case: `podlabels` and `labels` for `podLabels`.
fn tails(name: &str) -> Vec<String> {
    let starts = name.char_indices().filter(|&(at, letter)| at == 0 || letter.is_uppercase() || "_-".contains(letter));
    starts.map(|(at, _)| name[at..].to_lowercase().replace(['_', '-'], "")).collect()
}

/// Whether a value is named after a field, as `extraArgs` is after `args` and after `additionalArgs`.
pub fn is_named_after(name: &str, field: &str) -> bool {
    tails(name).last() == tails(field).last()
}

/// The last key that tells what belongs there. In `nodePorts.http` that is the first.
pub fn telling_name(path: &[String]) -> &str {
    let is_holder = |key: &&String| ["ports", "labels", "annotations"].iter().any(|it| is_named_after(key, it));
    let (name, parent) = (path.last(), path.iter().nth_back(1));
    let has_row = |name: &String| rows(WORDS, name).next().is_some() || is_switch(name);
    parent.filter(is_holder).filter(|_| !name.is_some_and(has_row)).or(name).map_or("", String::as_str)
}

fn rows(table: &'static [(&str, &str)], name: &str) -> impl Iterator<Item = &'static str> + use<> {
    let tails = tails(name);
    let fits =
        move |(endings, _): &&(&str, &str)| endings.split(' ').any(|ending| tails.iter().any(|tail| tail == ending));
    table.iter().filter(fits).map(|(_, sample)| *sample)
}

fn parsed(sample: &str) -> Json {
    yaml::parse_str(sample).expect("the table is valid").root().to_json()
}

pub fn named(name: &str) -> impl Iterator<Item = Json> + use<> {
    rows(SAMPLES, name).map(parsed)
}

pub fn landing_in(field: &str) -> impl Iterator<Item = Json> + use<> {
    rows(SAMPLES, field).chain(rows(LANDINGS, field)).map(parsed)
}

pub fn word(name: &str) -> Json {
    match rows(WORDS, name).next() {
        Some(word) => word.parse::<u32>().map_or(json!(word), Json::from),
        None if is_switch(name) => json!(!name.starts_with("disable")),
        None => json!("sample"),
    }
}

pub fn is_switch(name: &str) -> bool {
    let starts = ["enable", "disable", "create", "allow", "automount", "readOnly", "honor", "hostNetwork", "hostPID"];
    let is_use = name.strip_prefix("use").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    is_use || name.ends_with("Enabled") || starts.iter().any(|start| name.starts_with(start))
}

#[test]
fn every_sample_is_a_collection() {
    for (_, sample) in SAMPLES.iter().chain(LANDINGS) {
        assert!(parsed(sample).is_array() || parsed(sample).is_object(), "{sample}");
    }
    assert_eq!(named("metricRelabels").count(), 0);
    assert_eq!([word("containerPort"), word("useTLS"), word("userName")], [json!(8099), json!(true), json!("sample")]);
}
