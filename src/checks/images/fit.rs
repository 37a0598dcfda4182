//! Asks about one pull, and finds what keeps its container from starting.

use super::pulls::Pull;
use crate::common::downloads::{DownloadError, Images, Platform, Presence};

/// Where a pod selects none, its node has one of these.
const USUAL_ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];

pub enum Misfit {
    Absent {
        nearest_tags: Vec<String>,
    },
    NoRepository,
    /// With those that the image has.
    Architecture(Vec<String>),
    User {
        user: String,
        is_on_all_platforms: bool,
    },
}

#[derive(Default)]
pub struct Fit {
    pub misfit: Option<Misfit>,
    /// Why all or a part of it is not known.
    pub failure: Option<DownloadError>,
    /// Why an older answer is used.
    pub stale: Option<DownloadError>,
}

pub fn of(pull: &Pull, images: &Images) -> Fit {
    let answer = match images.find(&pull.image) {
        Ok(answer) => answer,
        Err(error) => return Fit { failure: Some(error), ..Fit::default() },
    };
    let found = match answer.presence {
        Presence::Absent { nearest_tags } => Ok(Some(Misfit::Absent { nearest_tags })),
        Presence::NoRepository => Ok(Some(Misfit::NoRepository)),
        Presence::Present { .. } if pull.architectures.is_empty() && !pull.needs_non_root => Ok(None),
        Presence::Present { digest } => of_content(pull, digest.as_deref(), images),
    };
    let stale = answer.failure.filter(|error| !matches!(error, DownloadError::HostNotAllowed(_)));
    match found {
        Ok(misfit) => Fit { misfit, failure: None, stale },
        Err(error) => Fit { misfit: None, failure: Some(error), stale },
    }
}

fn of_content(pull: &Pull, digest: Option<&str>, images: &Images) -> Result<Option<Misfit>, DownloadError> {
    let platforms = images.platforms(&pull.image, digest)?;
    let is_selected = |platform: &&Platform| pull.architectures.iter().any(|node| runs_on(platform, node));
    let mut candidates: Vec<_> = platforms.iter().filter(is_selected).collect();
    if pull.architectures.is_empty() {
        candidates.extend(platforms.iter().filter(|it| USUAL_ARCHITECTURES.contains(&go_name(&it.architecture))));
        if candidates.is_empty() {
            candidates.extend(platforms.first());
        }
    } else if candidates.is_empty() && !platforms.is_empty() {
        let mut offered: Vec<_> = platforms.iter().map(|platform| platform.architecture.clone()).collect();
        offered.sort();
        offered.dedup();
        return Ok(Some(Misfit::Architecture(offered)));
    }
    if !pull.needs_non_root {
        return Ok(None);
    }
    let mut users = Vec::new();
    for platform in candidates.into_iter().filter(|platform| platform.os != "windows") {
        users.push(images.user(&pull.image, platform)?);
    }
    let is_on_all_platforms = users.iter().all(|user| is_refused(user));
    Ok(users.into_iter().find(|user| is_refused(user)).map(|user| Misfit::User { user, is_on_all_platforms }))
}

/// containerd falls back on the 32-bit form of a node's architecture.
fn runs_on(platform: &Platform, node: &str) -> bool {
    let own = go_name(&platform.architecture);
    own.is_empty() || own == node || matches!((own, node), ("386", "amd64") | ("arm", "arm64"))
}

fn go_name(architecture: &str) -> &str {
    match architecture {
        "x86_64" | "x86-64" => "amd64",
        "aarch64" => "arm64",
        "i386" => "386",
        "armhf" | "armel" => "arm",
        other => other,
    }
}

/// The kubelet cannot tell whether a name is root, so it takes only a number other than 0.
fn is_refused(user: &str) -> bool {
    !user.split(':').next().unwrap_or_default().parse::<i64>().is_ok_and(|number| number != 0)
}
