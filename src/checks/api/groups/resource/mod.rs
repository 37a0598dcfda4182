//! resource.k8s.io: dynamic resource allocation.

mod claims;
mod slices;

pub use claims::{claim, claim_template};
pub use slices::{slice, taint_rule};

use super::cel::{Record, compiles, identifier};
use crate::checks::Cursor;
use crate::checks::api::formats::{CSI_DRIVER, Format};
use crate::checks::api::{INVALID, NAME};
use crate::kubernetes::schema::cel::{Kind, Program, check_syntax};
use crate::text::syntax::names::{self, Checked};

const MOST_ITEMS: usize = 32;
const MOST_BYTES: usize = 10 << 10;

static ATTRIBUTE_NAME: Format = Format {
    rule: &NAME,
    what: "a valid attribute name",
    help: "use at most 32 letters, digits and '_' after the domain, as in example.com/numa_node",
    check: attribute_name,
};

fn attribute_name(name: &str) -> Checked {
    let short = |name| names::at_most(name, 32).and(identifier(name));
    match name.split_once('/') {
        None => short(name),
        // The server has no rule for a name with more slashes.
        Some((_, rest)) if rest.contains('/') => Ok(()),
        Some((domain, name)) => (CSI_DRIVER.check)(domain).and(short(name)),
    }
}

pub fn device_class(spec: Cursor<'_>) {
    selectors(spec.at("selectors"));
    spec.at("config").if_set().max_items(MOST_ITEMS).each(configuration);
    if spec.since(36) {
        let has_domain = |name: Cursor<'_>| name.text().contains('/') && names::qualified_name(name.text()).is_ok();
        let help = "write it like example.com/gpu";
        spec.at("extendedResourceName").if_set().must(has_domain, "must be a name under a domain", help);
    }
}

fn selectors(selectors: Cursor<'_>) {
    let minor = selectors.context().settings.kubernetes_minor;
    selectors.if_set().max_items(MOST_ITEMS).each(|selector| {
        selector.at("cel").required().then(|selector| {
            let expression = selector.at("expression").required().max_length(MOST_BYTES);
            compiles(expression, |source| compile_selector(source, minor));
        });
    });
}

fn compile_selector(source: &str, minor: u8) -> Result<(), String> {
    // Only device selectors have these functions, so the type checker does not know them.
    if source.contains("cel.bind") || source.contains("includes(") {
        return check_syntax(source);
    }
    let device = Record::new("device", &["driver", "attributes", "capacity", "allowMultipleAllocations"], source);
    Program::shared(source).check(vec![device.declaration()], Kind::Bool, minor).map(drop)
}

fn configuration(configuration: Cursor<'_>) {
    let Some(opaque) = configuration.at("opaque").required().passed() else { return };
    opaque.at("driver").required().format(&CSI_DRIVER);
    let parameters = opaque.at("parameters");
    let checked =
        parameters.required().must(Cursor::is_map, "must be a map", "write the driver's settings as `key: value`");
    if checked.passed().and_then(Cursor::node).is_some_and(|node| node.to_json().to_string().len() > MOST_BYTES) {
        parameters.refuse(&INVALID, "the parameters take more than 10 KiB", "shorten them");
    }
}

/// v1beta1 nests a device's fields under `basic`, and does not yet nest a request's under `exactly`.
fn is_v1beta1(any: Cursor<'_>) -> bool {
    any.object().api_version().ends_with("v1beta1")
}
