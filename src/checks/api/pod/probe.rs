//! Probes and lifecycle hooks.

use super::subject::Pod;
use crate::checks::Cursor;
use crate::checks::api::formats::{self, Format};
use crate::checks::api::{CONFLICT, NAME};
use crate::text::syntax::names;

static HEADER_NAME: Format = Format {
    rule: &NAME,
    what: "a valid header name",
    help: "use letters, digits and '-'",
    check: |name| names::made_of(name, usize::MAX, |byte| byte.is_ascii_alphanumeric() || byte == b'-'),
};

pub fn check_all(container: Cursor<'_>, pod: Pod<'_>) {
    for field in ["livenessProbe", "startupProbe"] {
        container.at(field).if_set().then(|probe| {
            common(probe, pod);
            probe.at("successThreshold").optional().range(1..=1);
            probe.at("terminationGracePeriodSeconds").if_set().at_least(1);
        });
    }
    container.at("readinessProbe").if_set().then(|probe| {
        common(probe, pod);
        probe.at("successThreshold").optional().at_least(0);
        probe.at("terminationGracePeriodSeconds").if_set().forbidden("on a readiness probe");
    });
    container.at("lifecycle").if_set().then(|lifecycle| {
        let actions = &["exec", "httpGet", "tcpSocket", "sleep"][..if lifecycle.since(30) { 4 } else { 3 }];
        for hook in ["postStart", "preStop"] {
            lifecycle.at(hook).if_set().then(|hook| handler(hook, actions, pod));
        }
    });
}

fn common(probe: Cursor<'_>, pod: Pod<'_>) {
    handler(probe, &["exec", "httpGet", "tcpSocket", "grpc"], pod);
    for field in ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "failureThreshold"] {
        probe.at(field).optional().at_least(0);
    }
}

fn handler(handler: Cursor<'_>, actions: &[&str], pod: Pod<'_>) {
    match handler.exactly_one_of(actions) {
        Some(("exec", exec)) => _ = exec.at("command").required(),
        Some(("httpGet", request)) => {
            formats::port_or_name(request.at("port"));
            request.at("scheme").optional().one_of(&["HTTP", "HTTPS"]);
            request.at("httpHeaders").optional().each(|header| _ = header.at("name").required().format(&HEADER_NAME));
        }
        Some(("sleep", action)) => sleep(action.at("seconds"), pod),
        Some((_, socket)) => formats::port_or_name(socket.at("port")),
        None => {}
    }
}

fn sleep(seconds: Cursor<'_>, pod: Pod<'_>) {
    let grace_period = match pod.spec.at("terminationGracePeriodSeconds").int() {
        // The server turns a Pod's negative period into one second.
        Some(..0) if pod.is_instance() => 1,
        written => written.unwrap_or(30),
    };
    match seconds.int().unwrap_or_default() {
        sleep if sleep > grace_period => {
            let message = format!("the hook sleeps {sleep} seconds, longer than the grace period of {grace_period}");
            seconds.refuse(&CONFLICT, message, "sleep less, or raise the pod's terminationGracePeriodSeconds");
        }
        _ if seconds.since(33) => _ = seconds.optional().at_least(0),
        _ => _ = seconds.required().at_least(1),
    }
}
