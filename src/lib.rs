//! kubevet renders a repository's Kustomize overlays and Helm charts and checks the output, offline.
//!
//! The supported interface is the command line; [`main`] runs it.

mod budget;
mod cache_folder;
mod change;
mod checks;
mod cli;
mod config;
mod diff;
mod discover;
mod downloads;
mod explore;
mod git;
mod gitops;
mod guard;
mod helm;
mod kubernetes;
mod kustomize;
mod locate;
mod memo;
mod model;
mod path;
mod plan;
mod process;
#[cfg(test)]
mod properties;
mod render;
mod report;
mod repository;
mod rules;
mod run;
mod scan;
mod schema;
mod select;
mod show;
mod source;
mod syntax;
mod template;
mod tool;
mod trace;
mod triage;
mod workers;
mod yaml;

pub use cli::main;
