//! The types of the JSON annotations in which `autoscaling/v1` carries the fields of later HorizontalPodAutoscalers.

use crate::text::syntax::go_json::GoType::{self, Int32, List, Map, Quantity, Struct, Text, Time};

pub const CONDITIONS: GoType = List(&Struct(&[
    ("type", Text),
    ("status", Text),
    ("reason", Text),
    ("message", Text),
    ("lastTransitionTime", Time),
]));

const SELECTOR: GoType = Struct(&[
    ("matchLabels", Map(&Text)),
    ("matchExpressions", List(&Struct(&[("key", Text), ("operator", Text), ("values", List(&Text))]))),
]);

macro_rules! metrics {
    ($utilization:literal, $average:literal, $value:literal) => {
        List(&Struct(&[
            ("type", Text),
            ("resource", Struct(&[("name", Text), ($utilization, Int32), ($average, Quantity)])),
            (
                "containerResource",
                Struct(&[("name", Text), ("container", Text), ($utilization, Int32), ($average, Quantity)]),
            ),
            ("pods", Struct(&[("metricName", Text), ($average, Quantity), ("selector", SELECTOR)])),
            (
                "object",
                Struct(&[
                    ("target", Struct(&[("kind", Text), ("name", Text), ("apiVersion", Text)])),
                    ("metricName", Text),
                    ($value, Quantity),
                    ("averageValue", Quantity),
                    ("selector", SELECTOR),
                ]),
            ),
            (
                "external",
                Struct(&[("metricName", Text), ("metricSelector", SELECTOR), ($value, Quantity), ($average, Quantity)]),
            ),
        ]))
    };
}

pub const METRICS: GoType = metrics!("targetAverageUtilization", "targetAverageValue", "targetValue");
pub const CURRENT_METRICS: GoType = metrics!("currentAverageUtilization", "currentAverageValue", "currentValue");

const RULES: GoType = Struct(&[
    ("stabilizationWindowSeconds", Int32),
    ("selectPolicy", Text),
    ("policies", List(&Struct(&[("type", Text), ("value", Int32), ("periodSeconds", Int32)]))),
    ("tolerance", Quantity),
]);
pub const BEHAVIOR: GoType = Struct(&[("scaleUp", RULES), ("scaleDown", RULES)]);
