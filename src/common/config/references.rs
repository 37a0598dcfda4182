//! The fields that name another object: a table that `kubevet.yaml` extends. Paths are written as in `producers`.
//!
//! The map that holds the name may also hold `namespace`, `kind`, `group` and `optional`, and `NAMESPACE/NAME` is understood.

use schemars::JsonSchema;
use serde::Deserialize;

/// Each kind that is named gets a one-byte number.
pub const MAX_WRITTEN: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct ReferenceField {
    /// Of the objects that have the field. Empty for any.
    pub group: &'static str,
    /// With spaces between them.
    pub kinds: &'static str,
    pub field: &'static str,
    pub to: &'static str,
    pub is_cluster_scoped: bool,
    /// The cluster-scoped kind that a `kind` beside the name may choose instead.
    pub or_cluster_kind: &'static str,
    /// What happens without the object. If this is empty, only a near miss is reported.
    pub symptom: &'static str,
    /// Values that name nothing.
    pub except: &'static [&'static str],
    /// The value is a host name, as `NAME` or `NAME.NAMESPACE.svc`.
    pub is_host: bool,
    /// What is named is nearly always deployed with an object of this kind.
    pub deployed_with: &'static str,
    /// The path under which charts take the field, below any map of a release's values.
    pub in_values: &'static str,
}

const fn row(group: &'static str, kinds: &'static str, field: &'static str, to: &'static str) -> ReferenceField {
    ReferenceField {
        group,
        kinds,
        field,
        to,
        is_cluster_scoped: false,
        or_cluster_kind: "",
        symptom: "",
        except: &[],
        is_host: false,
        deployed_with: "",
        in_values: "",
    }
}

impl ReferenceField {
    const fn cluster_scoped(self) -> Self {
        Self { is_cluster_scoped: true, ..self }
    }

    const fn or_cluster(self, or_cluster_kind: &'static str) -> Self {
        Self { or_cluster_kind, ..self }
    }

    const fn or_else(self, symptom: &'static str) -> Self {
        Self { symptom, ..self }
    }

    const fn in_values(self, in_values: &'static str) -> Self {
        Self { in_values, ..self }
    }

    const fn host(self) -> Self {
        Self { is_host: true, ..self }
    }

    pub fn cluster_scoped_kind(&self) -> Option<&'static str> {
        Some(if self.is_cluster_scoped { self.to } else { self.or_cluster_kind }).filter(|kind| !kind.is_empty())
    }
}

const GATEWAY: &str = "gateway.networking.k8s.io";
const ROUTES: &str = "HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute";
const ISTIO: &str = "networking.istio.io";
const TRAEFIK: &str = "traefik.io";
const SECRETS: &str = "external-secrets.io";
const NO_CERTIFICATE: &str = "cert-manager would issue no certificate";
const NO_SECRET: &str = "the Secret would not be made";

pub static BUILT_IN: &[ReferenceField] = &[
    row("networking.k8s.io", "Ingress", "spec.ingressClassName", "IngressClass")
        .cluster_scoped()
        .in_values("ingressClassName")
        .or_else("no controller would serve the Ingress"),
    row("networking.k8s.io", "Ingress", "spec.tls[].secretName", "Secret")
        .or_else("the controller would serve its default certificate, or none"),
    row(GATEWAY, ROUTES, "spec.parentRefs[].name", "Gateway")
        .in_values("parentRefs[].name")
        .or_else("the route would get no traffic"),
    row(GATEWAY, "ListenerSet", "spec.parentRef.name", "Gateway").or_else("its listeners would get no traffic"),
    row(GATEWAY, "Gateway", "spec.gatewayClassName", "GatewayClass")
        .cluster_scoped()
        .or_else("no controller would serve the Gateway"),
    row(GATEWAY, "Gateway ListenerSet", "spec.listeners[].tls.certificateRefs[].name", "Secret")
        .or_else("the listener would not be served (InvalidCertificateRef)"),
    ReferenceField {
        except: &["mesh"],
        ..row(ISTIO, "VirtualService", "spec.gateways[]", "Gateway").host().or_else("its routes would get no traffic")
    },
    row(ISTIO, "VirtualService", "spec.http[].route[].destination.host", "Service").host(),
    row(ISTIO, "VirtualService", "spec.tcp[].route[].destination.host", "Service").host(),
    row(ISTIO, "VirtualService", "spec.tls[].route[].destination.host", "Service").host(),
    row(ISTIO, "DestinationRule", "spec.host", "Service").host(),
    row(TRAEFIK, "IngressRoute IngressRouteTCP", "spec.routes[].services[].name", "Service"),
    row(TRAEFIK, "IngressRoute", "spec.routes[].middlewares[].name", "Middleware"),
    row(TRAEFIK, "IngressRoute IngressRouteTCP", "spec.tls.secretName", "Secret"),
    row("", "PersistentVolumeClaim", "spec.volumeName", "PersistentVolume").cluster_scoped(),
    row("cert-manager.io", "Certificate", "spec.issuerRef.name", "Issuer")
        .or_cluster("ClusterIssuer")
        .or_else(NO_CERTIFICATE),
    row("", "Ingress Gateway", "metadata.annotations[cert-manager.io/issuer]", "Issuer")
        .or_cluster("ClusterIssuer")
        .or_else(NO_CERTIFICATE),
    row("", "Ingress Gateway", "metadata.annotations[cert-manager.io/cluster-issuer]", "ClusterIssuer")
        .in_values("annotations[cert-manager.io/cluster-issuer]")
        .cluster_scoped()
        .or_else(NO_CERTIFICATE),
    ReferenceField {
        except: &["none"],
        deployed_with: "Service",
        symptom: "no CA would be injected, so the API server would not trust the Service",
        ..row(
            "",
            "ValidatingWebhookConfiguration MutatingWebhookConfiguration APIService CustomResourceDefinition",
            "metadata.annotations[cert-manager.io/inject-ca-from]",
            "Certificate",
        )
    },
    row(
        "apiextensions.k8s.io",
        "CustomResourceDefinition",
        "spec.conversion.webhook.clientConfig.service.name",
        "Service",
    ),
    row(SECRETS, "ExternalSecret", "spec.secretStoreRef.name", "SecretStore")
        .or_cluster("ClusterSecretStore")
        .or_else(NO_SECRET),
    row(SECRETS, "ExternalSecret", "spec.data[].sourceRef.storeRef.name", "SecretStore")
        .or_cluster("ClusterSecretStore")
        .or_else(NO_SECRET),
    row(SECRETS, "ExternalSecret", "spec.dataFrom[].sourceRef.storeRef.name", "SecretStore")
        .or_cluster("ClusterSecretStore")
        .or_else(NO_SECRET),
    row(SECRETS, "PushSecret", "spec.secretStoreRefs[].name", "SecretStore")
        .or_cluster("ClusterSecretStore")
        .or_else("the Secret would not be pushed"),
];

/// A field that names another object. In a path, `[]` stands for each item of a list.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Reference")]
pub struct WrittenReference {
    /// The API group of the objects that have the field; any if it is left out.
    #[serde(default)]
    group: String,
    kind: String,
    /// The path of the name, such as `spec.storeRef.name`. A `namespace`, `kind` or `optional` beside it counts.
    field: String,
    /// The kind that it names.
    to: String,
    /// That kind has no namespace.
    #[serde(default)]
    cluster_scoped: bool,
    /// A kind without a namespace that a `kind` beside the name may choose instead.
    #[serde(default)]
    or_cluster_kind: String,
    /// What happens without the object; it ends the finding's help.
    message: Option<String>,
}

/// The settings last as long as the process, so their text is leaked to fit the table.
impl From<WrittenReference> for ReferenceField {
    fn from(written: WrittenReference) -> Self {
        Self {
            is_cluster_scoped: written.cluster_scoped,
            or_cluster_kind: written.or_cluster_kind.leak(),
            symptom: written.message.map_or("it would not work", |message| message.leak()),
            ..row(written.group.leak(), written.kind.leak(), written.field.leak(), written.to.leak())
        }
    }
}
