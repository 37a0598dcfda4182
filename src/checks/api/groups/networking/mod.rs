//! networking.k8s.io.

mod addresses;
mod ingress;
mod policy;

pub use addresses::{CANONICAL_IP, ip_address, service_cidr};
pub use ingress::{ingress, ingress_class};
pub use policy::network_policy;
