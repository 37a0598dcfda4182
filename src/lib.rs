//! kubevet renders a repository's Kustomize overlays and Helm charts and checks the output, offline.
//!
//! The supported interface is the command line; [`main`] runs it.

mod budget;
mod change;
mod checks;
mod cli;
mod config;
mod diff;
mod discover;
mod git;
mod gitops;
mod kubernetes;
mod locate;
mod model;
mod path;
mod process;
#[cfg(test)]
mod properties;
mod render;
mod report;
mod repository;
mod rules;
mod run;
mod schema;
mod secrets;
mod source;
mod syntax;
mod template;
mod trace;
mod triage;
mod yaml;

pub use cli::main;
