//! What an object asks of others, and what it offers them. Both the facts and the findings are read through here.

mod kind;
mod offers;
mod products;
mod references;
mod selection;
mod table;

pub use kind::Kind;
pub use offers::{Part, Right, parts, rights};
pub use products::{creations, follow, has_producer, produced_keys};
pub use references::{Need, ROOT_CA, Reference, ingress_services, references};
pub use selection::{Selection, labels};
pub use table::{rows, service_of};
