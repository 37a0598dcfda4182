//! Makes findings of what is wrong with a chart whatever its values are.

use crate::checks::chart::{CRDS_FOLDER, DEAD_VALUE, VENDOR_VERSION};
use crate::common::model::{Fault, Finding, Helm, Help, Render, Suggestion, Target};
use crate::render::Renderer;
use crate::render::helm::{Flaw, PlacedFlaw, ReleaseReplay};

pub fn findings(target: &Target, recipe: &Helm, render: &Render, renderer: &Renderer) -> Vec<Finding> {
    let flaws: Vec<PlacedFlaw> =
        ReleaseReplay::cached((target, recipe, render), &renderer.charts, "flaws", |it| it.flaws());
    let wants_all = renderer.settings().explores && target.owner.is_none();
    let wanted = flaws.into_iter().filter(|it| wants_all || it.flaw.is_plain());
    wanted.map(|it| Finding { related: Vec::from_iter(it.related), ..Finding::new(fault(it.flaw), it.place) }).collect()
}

fn fault(flaw: Flaw) -> Fault {
    let dead = |message: String, help: Help| Fault::new(&DEAD_VALUE, message).help(help);
    match flaw {
        Flaw::Unread { value } => dead(
            format!("no template uses the value {value}, so it changes nothing"),
            "use it in a template, or remove it".into(),
        ),
        Flaw::Misread { read, declared, .. } => dead(
            format!("the template reads the value {read}, but values.yaml declares {declared}"),
            Suggestion::refer_to(&format!(".Values.{declared}")).into(),
        ),
        Flaw::NotForDependency { value, meant } => dead(
            format!("neither the chart nor a dependency reads the value {value}, so it changes nothing"),
            Help::either(meant.map(Suggestion::ReferTo), "look for its name in the dependency's values.yaml"),
        ),
        Flaw::OnlyTested { value } => dead(
            format!("the templates test whether {value} is set, but never use what it holds"),
            "see whether the lines below the test print another value by mistake".into(),
        ),
        Flaw::FalseIsLost { value } => dead(
            format!("to set {value} to false has the same effect as true"),
            "`default`, `with` and `if` take false for absent; test it with `kindIs \"bool\"`".into(),
        ),
        Flaw::PercentageIsLost { value } => dead(
            format!("the template makes a number of {value}, so a percentage such as 25% becomes 0"),
            "print the value as it is".into(),
        ),
        Flaw::NumberIsLost { value } => dead(
            format!("a number for {value} in a values file fails this test, since its type is float64"),
            "also test for `float64`; only --set gives an int64".into(),
        ),
        Flaw::NotInRoot { read, meant } => dead(
            format!("{read} is always empty here, since the dot is the template's root"),
            Help::either(meant.map(Suggestion::ReferTo), "write the whole path, from `.Values`"),
        ),
        Flaw::VendorRange { range } => {
            let message = format!("the range {range:.80} refuses the versions of EKS and GKE, such as v1.34.1-eks-abc");
            Fault::new(&VENDOR_VERSION, message).help("end each version in the range with `-0`")
        }
        Flaw::VendorUnsupported => Fault::new(
            &VENDOR_VERSION,
            "with this kubeVersion, older releases of helm refuse to install on EKS and GKE",
        )
        .help("end each version in the range with `-0`"),
        Flaw::VendorMinor => {
            Fault::new(&VENDOR_VERSION, "EKS and GKE give a minor version such as 34+, which is no number")
                .help("compare `.Capabilities.KubeVersion.Version` with a range such as `>=1.25-0`")
        }
        Flaw::NoDefinition { kind } => {
            Fault::new(&CRDS_FOLDER, format!("a {kind:.80} in the crds folder is never upgraded or deleted"))
                .help("move it to the templates folder")
        }
    }
}
