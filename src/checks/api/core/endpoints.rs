//! Endpoints.

use super::service::named_port;
use crate::checks::Cursor;
use crate::checks::api::formats::{self, DNS_LABEL, DNS_SUBDOMAIN, ROUTABLE_IP};

pub fn check(root: Cursor<'_>) {
    for subset in root.at("subsets").items() {
        let (ready, not_ready, ports) = (subset.at("addresses"), subset.at("notReadyAddresses"), subset.at("ports"));
        if ready.is_zero() && not_ready.is_zero() {
            subset.lacks_one_of(&["addresses", "notReadyAddresses"]);
        }
        for address in ready.items().chain(not_ready.items()) {
            address.at("ip").required().format(formats::ip(root)).format(&ROUTABLE_IP);
            address.at("hostname").optional().format(&DNS_LABEL);
            address.at("nodeName").if_set().format(&DNS_SUBDOMAIN);
        }
        for port in ports.items() {
            named_port(port, ports.len());
        }
    }
}
