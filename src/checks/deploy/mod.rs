//! Each object is valid, but the rollout stops: its order, what admission makes of its pods, what the kubelet needs.

mod admin_access;
mod applying;
mod classes;
mod health;
mod limits;
mod order;
pub mod project;
mod quota;
mod rolling;
mod rules;
mod runtime;
mod shares;
mod template;
mod timing;

pub use applying::absent;
pub use order::Order;
pub use rules::RULES;
pub use runtime::images_of_custom_resource;
pub use template::check_object;

use super::Verdicts;
use super::cluster::Cluster;

/// The objects that pods need by name are looked for with the other references, in `refs`.
pub fn check(cluster: &Cluster<'_>, order: &Order<'_>) -> Verdicts {
    let mut verdicts = applying::check(cluster, order);
    verdicts.extend(admin_access::check(cluster));
    verdicts.extend(project::check(cluster));
    verdicts.extend(health::check(cluster));
    verdicts.extend(limits::check(cluster));
    verdicts.extend(classes::check(cluster));
    verdicts.extend(rolling::check(cluster));
    verdicts
}
