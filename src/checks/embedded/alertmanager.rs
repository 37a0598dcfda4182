//! What Alertmanager refuses of its configuration.

use rustc_hash::FxHashSet;

use super::http::{CLIENT, TLS};
use super::rules::ALERTMANAGER;
use super::shape::Shape::{Any, Bool, Code, Duration, Fields, HttpUrl, Int, List, Map, Regex, Text};
use super::shape::{CLOSED, LABELS, OPEN, Program, Record, Shape, TEXTS, is_regex, is_unfilled};
use crate::checks::Cursor;
use crate::common::model::{Help, Suggestion};
use crate::text::syntax::promql;
use crate::text::syntax::suggest::nearest;

static PROGRAM: Program = Program { rule: &ALERTMANAGER, consequence: "Alertmanager refuses the file" };
static OPERATOR: Program = Program { rule: &ALERTMANAGER, consequence: "the operator ignores the object" };

const MATCHERS: Shape = List(&Code("a matcher such as `severity=\"page\"`", are_matchers));
const HOST_AND_PORT: Shape =
    Code("a host and a port", |text| text.is_empty() || text.rsplit_once(':').is_some_and(|it| !it.1.is_empty()));
const PERIOD: Shape = Code("a duration above 0, such as 1h30m", |text| promql::duration(text).is_some_and(|it| it > 0));
const TIME: Shape = Code("a time such as 09:30", |text| minutes(text).is_some());

static ROOT: Record = Record {
    fields: &[
        ("global", Fields(&GLOBAL)),
        ("route", Fields(&ROUTE)),
        ("receivers", List(&Fields(&RECEIVER))),
        ("inhibit_rules", List(&Fields(&INHIBITION))),
        ("time_intervals mute_time_intervals", List(&Fields(&NAMED_INTERVAL))),
        ("templates", TEXTS),
        ("tracing event_recorder", Any),
    ],
    required: &["route"],
    across,
    ..CLOSED
};

static GLOBAL: Record = Record {
    fields: &[
        ("resolve_timeout", Duration),
        ("http_config", Fields(&CLIENT)),
        ("smtp_smarthost", HOST_AND_PORT),
        ("smtp_tls_config", Fields(&TLS)),
        ("smtp_require_tls smtp_force_implicit_tls", Bool),
        (
            "slack_api_url slack_app_url pagerduty_url opsgenie_api_url wechat_api_url victorops_api_url telegram_api_url \
            webex_api_url jira_api_url rocketchat_api_url mattermost_webhook_url",
            HttpUrl,
        ),
        (
            "smtp_from smtp_hello smtp_auth_username smtp_auth_password smtp_auth_password_file smtp_auth_secret \
            smtp_auth_secret_file smtp_auth_identity slack_api_url_file slack_app_token slack_app_token_file opsgenie_api_key \
            opsgenie_api_key_file wechat_api_secret wechat_api_secret_file wechat_api_corp_id victorops_api_key \
            victorops_api_key_file telegram_bot_token telegram_bot_token_file rocketchat_token rocketchat_token_file \
            rocketchat_token_id rocketchat_token_id_file mattermost_webhook_url_file",
            Text,
        ),
    ],
    exclusive: &["slack_api_url slack_api_url_file", "smtp_auth_password smtp_auth_password_file"],
    ..CLOSED
};

static ROUTE: Record = Record {
    fields: &[
        ("receiver", Text),
        ("group_by mute_time_intervals active_time_intervals", TEXTS),
        ("match labels", LABELS),
        ("match_re", Map(&Regex)),
        ("matchers", MATCHERS),
        ("continue", Bool),
        ("group_wait", Duration),
        ("group_interval repeat_interval", PERIOD),
        ("routes", List(&Fields(&ROUTE))),
    ],
    across: grouping,
    ..CLOSED
};

static INHIBITION: Record = Record {
    fields: &[
        ("name", Text),
        ("source_match target_match", LABELS),
        ("source_match_re target_match_re", Map(&Regex)),
        ("source_matchers target_matchers", MATCHERS),
        ("equal", TEXTS),
    ],
    ..CLOSED
};

static NAMED_INTERVAL: Record =
    Record { fields: &[("name", Text), ("time_intervals", List(&Fields(&INTERVAL)))], required: &["name"], ..CLOSED };

static INTERVAL: Record = Record {
    fields: &[
        ("times", List(&Fields(&TIMES))),
        ("weekdays", List(&Code("a day or a range of days, such as monday:friday", are_weekdays))),
        ("days_of_month months years", TEXTS),
        ("location", Text),
    ],
    ..CLOSED
};

static TIMES: Record =
    Record { fields: &[("start_time end_time", TIME)], required: &["start_time", "end_time"], across: times, ..CLOSED };

static RECEIVER: Record = Record {
    fields: &[
        ("name", Text),
        ("labels", LABELS),
        ("webhook_configs", List(&Fields(&WEBHOOK))),
        ("slack_configs", List(&Fields(&SLACK))),
        ("email_configs", List(&Fields(&EMAIL))),
        ("pagerduty_configs", List(&Fields(&PAGERDUTY))),
        ("telegram_configs", List(&Fields(&TELEGRAM))),
        ("discord_configs msteams_configs msteamsv2_configs", List(&Fields(&CHAT))),
        (
            "opsgenie_configs pushover_configs victorops_configs wechat_configs sns_configs webex_configs jira_configs \
            rocketchat_configs mattermost_configs incidentio_configs",
            List(&Fields(&NOTIFIER)),
        ),
    ],
    required: &["name"],
    ..CLOSED
};

static NOTIFIER: Record = Record { fields: &[("send_resolved", Bool), ("http_config", Fields(&CLIENT))], ..OPEN };

const CLOSED_NOTIFIER: Record = Record { inline: Some(&NOTIFIER), ..CLOSED };

static WEBHOOK: Record = Record {
    fields: &[("url", HttpUrl), ("url_file timeout", Text), ("max_alerts", Int), ("payload", Any)],
    required: &["url url_file"],
    exclusive: &["url url_file"],
    ..CLOSED_NOTIFIER
};

static SLACK: Record = Record {
    fields: &[
        ("api_url app_url", HttpUrl),
        (
            "api_url_file app_token app_token_file channel username color title title_link pretext text message_text footer \
            fallback callback_id icon_emoji icon_url image_url thumb_url timeout",
            Text,
        ),
        ("short_fields link_names update_message", Bool),
        ("fields actions mrkdwn_in", List(&Any)),
    ],
    exclusive: &["api_url api_url_file"],
    ..CLOSED_NOTIFIER
};

static EMAIL: Record = Record {
    fields: &[
        (
            "to from hello auth_username auth_password auth_password_file auth_secret auth_secret_file auth_identity html text",
            Text,
        ),
        ("smarthost", HOST_AND_PORT),
        ("headers", LABELS),
        ("send_resolved require_tls force_implicit_tls", Bool),
        ("tls_config", Fields(&TLS)),
        ("threading", Any),
    ],
    required: &["to"],
    ..CLOSED
};

static PAGERDUTY: Record = Record {
    fields: &[
        (
            "service_key service_key_file routing_key routing_key_file client client_url description source severity class \
            component group timeout",
            Text,
        ),
        ("url", HttpUrl),
        ("details", Map(&Any)),
        ("images links", List(&Any)),
    ],
    required: &["routing_key routing_key_file service_key service_key_file"],
    ..CLOSED_NOTIFIER
};

static TELEGRAM: Record = Record {
    fields: &[
        ("api_url", HttpUrl),
        ("bot_token bot_token_file chat_id_file message parse_mode", Text),
        ("chat_id message_thread_id", Int),
        ("disable_notifications", Bool),
    ],
    required: &["chat_id chat_id_file"],
    ..CLOSED_NOTIFIER
};

static CHAT: Record = Record {
    fields: &[
        ("webhook_url", HttpUrl),
        ("webhook_url_file content title message username avatar_url summary text", Text),
    ],
    required: &["webhook_url webhook_url_file"],
    ..CLOSED_NOTIFIER
};

/// For a kind of notifier: fields of its own, and those under `global`, of which one must be set.
const FROM_GLOBAL: &[(&str, &str, &str)] = &[
    ("email_configs", "smarthost", "smtp_smarthost"),
    ("email_configs", "from", "smtp_from"),
    (
        "slack_configs",
        "api_url api_url_file app_token app_token_file",
        "slack_api_url slack_api_url_file slack_app_token slack_app_token_file",
    ),
    ("opsgenie_configs", "api_key api_key_file", "opsgenie_api_key opsgenie_api_key_file"),
    ("victorops_configs", "api_key api_key_file", "victorops_api_key victorops_api_key_file"),
    ("telegram_configs", "bot_token bot_token_file", "telegram_bot_token telegram_bot_token_file"),
];

pub fn check(root: Cursor<'_>) {
    PROGRAM.check(root, &ROOT);
}

/// The spec of an AlertmanagerConfig. Its CRD checks the shape.
pub fn check_resource(spec: Cursor<'_>) {
    let receivers = OPERATOR.distinct(spec.at("receivers").items().map(|it| it.at("name")), "receiver");
    each_route(spec.at("route"), &mut |route| defined(&OPERATOR, route.at("receiver"), &receivers, "receiver"));
}

fn each_route<'a>(route: Cursor<'a>, visit: &mut impl FnMut(Cursor<'a>)) {
    visit(route);
    route.at("routes").items().for_each(|child| each_route(child, visit));
}

fn defined(program: &Program, field: Cursor<'_>, names: &FxHashSet<&str>, what: &str) {
    let Some(name) = field.node().filter(|it| !is_unfilled(*it)).map(|it| it.spelling()) else { return };
    if !name.is_empty() && !names.contains(name) && !names.iter().any(|name| name.contains(['$', '{'])) {
        let meant = nearest(name, names.iter().copied()).filter(|_| !field.is_secret());
        let help = Help::either(meant.map(Suggestion::refer_to), format!("add the {what}, or name one that is there"));
        let name = if field.is_secret() { "so".into() } else { field.shown() };
        field.report(program.fault(format!("no {what} is called {name}"), help));
    }
}

fn across(program: &Program, root: Cursor<'_>) {
    let top = root.at("route");
    let is_open = |field: Cursor<'_>| field.node().is_some_and(is_unfilled);
    if !top.is_map() || ["global", "route", "receivers"].into_iter().any(|key| is_open(root.at(key))) {
        return;
    }
    if top.at("receiver").is_zero() {
        top.report(program.fault("the first route has no receiver", "name one; `null` needs quotes"));
    }
    for key in ["match", "match_re", "matchers", "mute_time_intervals", "active_time_intervals", "continue"] {
        if top.at(key).len() > 0 || top.at(key).is_true() {
            top.at(key).report(
                program.fault(format!("the first route takes no `{key}`"), "move it to one of its `routes`").on_key(),
            );
        }
    }
    let receivers = program.distinct(root.at("receivers").items().map(|it| it.at("name")), "receiver");
    let intervals = root.at("time_intervals").items().chain(root.at("mute_time_intervals").items());
    let intervals = program.distinct(intervals.map(|it| it.at("name")), "time interval");
    each_route(top, &mut |route| {
        defined(program, route.at("receiver"), &receivers, "receiver");
        for name in route.at("mute_time_intervals").items().chain(route.at("active_time_intervals").items()) {
            defined(program, name, &intervals, "time interval");
        }
    });
    let has_any = |map: Cursor<'_>, names: &'static str| names.split(' ').any(|name| !map.at(name).is_zero());
    for &(list, own, global) in FROM_GLOBAL.iter().filter(|row| !has_any(root.at("global"), row.2)) {
        for notifier in root.at("receivers").items().flat_map(|it| it.at(list).items()).filter(|it| !has_any(*it, own))
        {
            let [own, global] = [own, global].map(|names| names.split(' ').next().unwrap_or(names));
            notifier
                .report(program.fault(format!("`{own}` is not set"), format!("set it, or `{global}` under `global`")));
        }
    }
}

fn grouping(program: &Program, route: Cursor<'_>) {
    let labels = route.at("group_by");
    let names = program.distinct(labels.items().filter(|it| it.text() != "..."), "label");
    if let Some(all) = labels.items().find(|it| it.text() == "..." && !names.is_empty()) {
        all.report(program.fault("`...` is used with other labels", "keep only one or the other"));
    }
}

fn times(program: &Program, range: Cursor<'_>) {
    let time = |key| minutes(range.at(key).node()?.spelling());
    if time("start_time").zip(time("end_time")).is_some_and(|(start, end)| start >= end) {
        range.at("end_time").report(program.fault("the range ends before it starts", "split it in two at 24:00"));
    }
}

fn minutes(text: &str) -> Option<u32> {
    let (hours, minutes) = text.split_once(':').filter(|(hours, minutes)| hours.len() == 2 && minutes.len() == 2)?;
    let (hours, minutes) = (hours.parse::<u32>().ok()?, minutes.parse::<u32>().ok()?);
    (minutes < 60 && hours * 60 + minutes <= 24 * 60).then_some(hours * 60 + minutes)
}

fn are_weekdays(text: &str) -> bool {
    const DAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
    let day = |name: &str| DAYS.iter().position(|day| day.eq_ignore_ascii_case(name));
    let (first, last) = text.split_once(':').unwrap_or((text, text));
    day(first).zip(day(last)).is_some_and(|(first, last)| first <= last)
}

/// Only what both the classic parser and the newer one refuse.
fn are_matchers(text: &str) -> bool {
    let text = text.trim();
    let text = text.strip_prefix('{').unwrap_or(text);
    let (mut is_quoted, mut is_escaped) = (false, false);
    let items = text.strip_suffix('}').unwrap_or(text).split(|letter| {
        is_quoted ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        letter == ',' && !is_quoted
    });
    let is_matcher = |item: &str| {
        let Some((name, rest)) = item.find(['=', '!']).map(|at| item.split_at(at)) else { return false };
        let Some(operator) = ["=~", "!~", "!=", "="].into_iter().find(|it| rest.starts_with(it)) else { return false };
        let value = rest[operator.len()..].trim().trim_matches('"');
        let is_name = name.starts_with('"') || !(name.is_empty() || name.trim().contains(' '));
        is_name && (!operator.ends_with('~') || value.contains('\\') || is_regex(value))
    };
    items.map(str::trim).filter(|item| !item.is_empty()).all(is_matcher) && !is_quoted
}
