//! End-to-end tests of the binary, with the real kustomize and helm.
#![expect(clippy::disallowed_methods, reason = "only the product must read through its gate")]

mod action;
mod api_core;
mod api_groups;
mod argo;
mod baseline;
mod cache;
mod changes;
mod containment;
mod contracts;
mod custom_resources;
mod debug_log;
mod diff;
mod discovery;
mod examples;
mod flux;
mod formats;
mod limits;
mod placeholders;
mod policies;
mod reading;
mod references;
mod remote;
mod rendering;
mod reports_server;
mod rule_docs;
mod secrets;
mod settings;
mod shape;
mod support;
mod trace_helm;
mod trace_kustomize;
mod usage;
mod values;
