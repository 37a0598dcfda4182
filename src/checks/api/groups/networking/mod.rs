//! networking.k8s.io.

mod addresses;
mod ingress;
mod policy;

pub use addresses::{ip_address, service_cidr};
pub use ingress::{ingress, ingress_class};
pub use policy::network_policy;
