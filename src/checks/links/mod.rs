//! What an object asks of others, and what it offers them. Both the facts and the findings are read through here.

mod addresses;
mod ingress;
mod kind;
mod mounts;
mod need;
mod offers;
mod products;
mod references;
mod release;
mod selection;
mod table;
mod typed;

pub use addresses::{Address, addresses};
pub use ingress::{IngressPath, MIDDLEWARES, ingress_paths, is_snippet};
pub use kind::{Kind, named_kind};
pub use mounts::{Mount, mounts};
pub use need::{Need, Reference};
pub use offers::{Part, Right, parts, rights};
pub use products::{creations, follow, has_producer, produced_keys};
pub use references::{ROOT_CA, ingress_services, references};
pub use selection::{Selection, labels};
pub use table::{rows, service_of};
pub use typed::{TypedReference, typed_references};
