use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&SETTINGS];

macro_rules! helmfile {
    ($key:literal) => {
        concat!(
            "# file: helmfile.yaml.gotmpl\nenvironments:\n  prod:\n    values:\n    - replicas: 3\n---\n",
            "releases:\n- name: web\n  chart: ./chart\n  values:\n  - replicas: {{ .Values.",
            $key,
            " }}\n# file: chart/Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n",
            "# file: chart/templates/settings.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n",
            "data:\n  replicas: {{ .Values.replicas | quote }}\n",
        )
    };
}

pub static SETTINGS: Rule = Rule {
    id: "render/deployer",
    severity: Severity::Error,
    summary: "helmfile or Skaffold stops at its own settings.",
    explanation: "Nothing is deployed from a file that is not YAML, a template that does not parse, or a release \
        that needs one which is not there.\n\n\
        A template of helmfile also fails if it reads a key that has no value. That is an error if the key looks \
        like a typo, or if another environment has it. Otherwise it is a warning, since the command may give the \
        value with `--state-values-set`.",
    failing: helmfile!("replica"),
    passing: helmfile!("replicas"),
};
