//! The settings of an HTTP client, which Prometheus and Alertmanager share.

use super::shape::Shape::{Any, Bool, Fields, Text};
use super::shape::{CLOSED, OPEN, Record};

pub static CLIENT: Record = Record {
    fields: &[
        ("basic_auth", Fields(&BASIC_AUTH)),
        ("authorization", Fields(&AUTHORIZATION)),
        ("tls_config", Fields(&TLS)),
        ("bearer_token bearer_token_file proxy_url no_proxy", Text),
        ("follow_redirects enable_http2 proxy_from_environment", Bool),
        ("oauth2 proxy_connect_header http_headers", Any),
    ],
    exclusive: &["basic_auth oauth2 authorization bearer_token bearer_token_file"],
    ..CLOSED
};

static BASIC_AUTH: Record = Record {
    fields: &[("username username_file username_ref password password_file password_ref", Text)],
    exclusive: &["password password_file password_ref"],
    ..CLOSED
};

static AUTHORIZATION: Record = Record {
    fields: &[("type credentials credentials_file credentials_ref", Text)],
    exclusive: &["credentials credentials_file credentials_ref"],
    ..CLOSED
};

pub static TLS: Record = Record {
    fields: &[
        ("ca ca_file ca_ref cert cert_file cert_ref key key_file key_ref server_name min_version max_version", Text),
        ("insecure_skip_verify", Bool),
    ],
    ..CLOSED
};

/// A client among settings that are not listed.
pub static WITH_CLIENT: Record = Record { inline: Some(&CLIENT), ..OPEN };
