//! Kyverno: ValidatingPolicy, which is written in CEL, and ClusterPolicy, with its patterns and JMESPath.

mod autogen;
pub mod cluster_policy;
mod conditions;
mod context;
pub mod flaws;
mod installation;
mod jmespath;
mod matching;
mod pattern;
mod pod_security;
mod validate;
pub mod validating_policy;
mod variables;
