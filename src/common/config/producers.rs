//! The kinds for which a controller makes a Secret or a ConfigMap: a table that `kubevet.yaml` extends.
//!
//! A path is written as in reports. `[]` stands for each item of a list, and a map at its end for its keys.
//! A condition is a path that must be set, or `path=value`.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Product {
    Secret,
    ConfigMap,
}

#[derive(Clone, Copy, Debug)]
pub struct Producer {
    /// Empty for any.
    pub group: &'static str,
    pub kind: &'static str,
    pub makes: Product,
    /// The row holds only for objects that have one of these fields.
    pub when: &'static [&'static str],
    /// The first of these paths that is set gives the name.
    pub name: &'static [&'static str],
    /// What the controller adds to that name.
    pub suffix: &'static str,
    /// Paths that give keys. With none of these and no `fixed_keys`, any key may be there.
    pub keys: &'static [&'static str],
    pub fixed_keys: &'static [&'static str],
    /// With one of these fields set, any key may be there.
    pub other_keys_when: &'static [&'static str],
    pub in_every_namespace: bool,
    /// The controller makes more for this kind than the table says.
    pub makes_more: bool,
}

const OWN_NAME: &str = "metadata.name";

const fn secret(group: &'static str, kind: &'static str, name: &'static [&'static str]) -> Producer {
    let (makes, in_every_namespace) = (Product::Secret, false);
    Producer {
        group,
        kind,
        makes,
        when: &[],
        name,
        suffix: "",
        makes_more: false,
        keys: &[],
        fixed_keys: &[],
        other_keys_when: &[],
        in_every_namespace,
    }
}

const fn config_map(group: &'static str, kind: &'static str, name: &'static [&'static str]) -> Producer {
    Producer { makes: Product::ConfigMap, ..secret(group, kind, name) }
}

/// The first does not count where a template replaces the fetched keys.
const KEEPS_OTHER_KEYS: &[&str] = &[
    "spec.dataFrom",
    "spec.target.template.templateFrom",
    "spec.target.creationPolicy=Merge",
    "spec.target.creationPolicy=CreateOrMerge",
];

const EXTERNAL_SECRET: Producer = Producer {
    keys: &["spec.data[].secretKey"],
    other_keys_when: KEEPS_OTHER_KEYS,
    ..secret("external-secrets.io", "ExternalSecret", &["spec.target.name", OWN_NAME])
};

const TLS: &[&str] = &["tls.crt", "tls.key", "ca.crt"];

const POSTGRES_LOGIN: Producer = Producer {
    fixed_keys: &[
        "username",
        "user",
        "password",
        "dbname",
        "host",
        "port",
        "pgpass",
        "uri",
        "jdbc-uri",
        "fqdn-uri",
        "fqdn-jdbc-uri",
    ],
    makes_more: true,
    ..secret("postgresql.cnpg.io", "Cluster", &[OWN_NAME])
};

const ASKS_CERT_MANAGER: &[&str] = &[
    "metadata.annotations[cert-manager.io/issuer]",
    "metadata.annotations[cert-manager.io/cluster-issuer]",
    "metadata.annotations[kubernetes.io/tls-acme]",
];

/// With one of these, a controller writes the data of the object itself.
const IS_FILLED: &[&str] = &[
    "metadata.annotations[replicator.v1.mittwald.de/replicate-from]",
    "metadata.annotations[reflector.v1.k8s.emberstack.com/reflects]",
    "metadata.annotations[secret-generator.v1.mittwald.de/autogenerate]",
    "metadata.annotations[secret-generator.v1.mittwald.de/type]",
    "metadata.annotations[kubernetes.io/service-account.name]",
    "metadata.annotations[service.beta.openshift.io/inject-cabundle]",
    "metadata.labels[config.openshift.io/inject-trusted-cabundle]",
];

/// Annotations with which a Secret or ConfigMap is copied to other namespaces. A producer may hand them on.
pub const REFLECTORS: &[&str] = &[
    "reflector.v1.k8s.emberstack.com/reflection-auto-enabled",
    "replicator.v1.mittwald.de/replicate-to",
    "kubed.appscode.com/sync",
];

pub static BUILT_IN: &[Producer] = &[
    // The first row that holds gives the keys. A template's data replaces the fetched keys, unless it is merged with them.
    Producer {
        when: &["spec.target.template.mergePolicy=Merge"],
        keys: &["spec.data[].secretKey", "spec.target.template.data"],
        ..EXTERNAL_SECRET
    },
    Producer {
        when: &["spec.target.template.data"],
        keys: &["spec.target.template.data"],
        other_keys_when: KEEPS_OTHER_KEYS.split_at(1).1,
        ..EXTERNAL_SECRET
    },
    EXTERNAL_SECRET,
    Producer {
        in_every_namespace: true,
        ..secret(
            "external-secrets.io",
            "ClusterExternalSecret",
            &["spec.externalSecretSpec.target.name", "spec.externalSecretName", OWN_NAME],
        )
    },
    Producer {
        keys: &["spec.encryptedData", "spec.template.data"],
        other_keys_when: &["spec.template.metadata.annotations[sealedsecrets.bitnami.com/patch]"],
        ..secret("bitnami.com", "SealedSecret", &[OWN_NAME])
    },
    Producer {
        fixed_keys: TLS,
        other_keys_when: &["spec.keystores", "spec.additionalOutputFormats"],
        ..secret("cert-manager.io", "Certificate", &["spec.secretName"])
    },
    Producer { when: ASKS_CERT_MANAGER, ..secret("networking.k8s.io", "Ingress", &["spec.tls[].secretName"]) },
    Producer {
        when: ASKS_CERT_MANAGER,
        ..secret("gateway.networking.k8s.io", "Gateway", &["spec.listeners[].tls.certificateRefs[].name"])
    },
    Producer { in_every_namespace: true, ..config_map("trust.cert-manager.io", "Bundle", &[OWN_NAME]) },
    Producer {
        in_every_namespace: true,
        when: &["spec.target.secret"],
        ..secret("trust.cert-manager.io", "Bundle", &[OWN_NAME])
    },
    Producer { in_every_namespace: true, ..secret("clustersecret.io", "ClusterSecret", &[OWN_NAME]) },
    Producer {
        when: &["spec.target.manifest.kind=ConfigMap"],
        ..config_map("external-secrets.io", "ExternalSecret", &["spec.target.name", OWN_NAME])
    },
    Producer {
        suffix: "-app",
        other_keys_when: &["spec.bootstrap.initdb.secret", "spec.bootstrap.recovery.secret"],
        ..POSTGRES_LOGIN
    },
    Producer {
        suffix: "-superuser",
        when: &["spec.enableSuperuserAccess=true"],
        other_keys_when: &["spec.superuserSecret"],
        ..POSTGRES_LOGIN
    },
    secret("isindir.github.com", "SopsSecret", &["spec.secretTemplates[].name"]),
    secret("secrets.hashicorp.com", "VaultStaticSecret", &["spec.destination.name"]),
    secret("secrets.hashicorp.com", "VaultDynamicSecret", &["spec.destination.name"]),
    secret("secrets.hashicorp.com", "VaultPKISecret", &["spec.destination.name"]),
    secret("ricoberger.de", "VaultSecret", &[OWN_NAME]),
    secret("onepassword.com", "OnePasswordItem", &[OWN_NAME]),
    secret("secrets-store.csi.x-k8s.io", "SecretProviderClass", &["spec.secretObjects[].secretName"]),
    secret("objectbucket.io", "ObjectBucketClaim", &[OWN_NAME]),
    config_map("objectbucket.io", "ObjectBucketClaim", &[OWN_NAME]),
    secret("", "Service", &["metadata.annotations[service.beta.openshift.io/serving-cert-secret-name]"]),
    Producer { when: IS_FILLED, ..secret("", "Secret", &[OWN_NAME]) },
    Producer { when: IS_FILLED, ..config_map("", "ConfigMap", &[OWN_NAME]) },
];

/// A kind for which a controller makes a Secret or a ConfigMap. In a path, `[]` stands for each item of a list.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Producer")]
pub struct WrittenProducer {
    /// The kind's API group; any if it is left out.
    #[serde(default)]
    group: String,
    kind: String,
    makes: Product,
    /// Only objects that meet one of these conditions count: a path that is set, or `path=value`.
    #[serde(default)]
    when: Vec<String>,
    /// The path of the field with the name of what is made; without it, or where it is not set, the object's own name.
    name: Option<String>,
    /// Paths of the fields, or of the maps, that give its keys. Without any, every key may be there.
    #[serde(default)]
    keys: Vec<String>,
    /// Keys that it always has.
    #[serde(default)]
    fixed_keys: Vec<String>,
    /// If one of these conditions is met, every key may be there.
    #[serde(default)]
    other_keys_when: Vec<String>,
    /// It is made in other namespaces too.
    #[serde(default)]
    in_every_namespace: bool,
}

/// The settings last as long as the process, so their text is leaked to fit the table.
impl From<WrittenProducer> for Producer {
    fn from(written: WrittenProducer) -> Self {
        let leak = |list: Vec<String>| &*Vec::from_iter(list.into_iter().map(|text| &*text.leak())).leak();
        Self {
            group: written.group.leak(),
            kind: written.kind.leak(),
            makes: written.makes,
            when: leak(written.when),
            name: leak(written.name.into_iter().chain([OWN_NAME.into()]).collect()),
            suffix: "",
            makes_more: false,
            keys: leak(written.keys),
            fixed_keys: leak(written.fixed_keys),
            other_keys_when: leak(written.other_keys_when),
            in_every_namespace: written.in_every_namespace,
        }
    }
}
