//! The ways in which a target cannot be built.

use crate::common::model::{Rule, Severity};

pub static RULES: &[&Rule] = &[&FAILED, &MISSING_FILE, &OUTSIDE, &LIMIT, &UNLISTED];

pub static FAILED: Rule = Rule {
    id: "render/failed",
    severity: Severity::Error,
    summary: "kustomize or helm cannot build the target, or one of its files cannot be read.",
    explanation: "The target cannot be deployed, and none of its objects is checked. The message comes from kustomize \
        or helm. kubevet removes the objects and values from it, because they may be secret.\n\nIf you give a chart \
        no values, kubevet uses a sample for each `required` value. A failure that depends on an unknown value or on \
        `lookup` is not an error, and is listed under `not checked`.",
    failing: "# flags: --set replicas=2\n# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n# file: templates/settings.yaml\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  host: {{ required \"set host\" .Values.host }}\n",
    passing: "# flags: --set replicas=2\n# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n# file: templates/settings.yaml\n\
        apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  host: {{ required \"set host\" .Values.host }}\n\
        # file: values.yaml\nhost: shop.example.com\n",
};

pub static MISSING_FILE: Rule = Rule {
    id: "render/missing-file",
    severity: Severity::Error,
    summary: "A kustomization or a release names a file or folder that is not there.",
    explanation: "The build stops at it. Correct the path or commit the file. If a step of your pipeline writes the \
        file, run kubevet after that step, or exclude the folder.",
    failing: "# file: kustomization.yaml\nresources:\n- acount.yaml\n# file: account.yaml\n\
        apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n",
    passing: "# file: kustomization.yaml\nresources:\n- account.yaml\n# file: account.yaml\n\
        apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n",
};

pub static OUTSIDE: Rule = Rule {
    id: "render/outside-repository",
    severity: Severity::Error,
    summary: "A path or a symbolic link leads out of the repository.",
    explanation: "No other checkout has that file, and a pull request must not be able to make a report quote the \
        files of the machine that checks it. The target is not rendered. Move the file into the repository.",
    failing: "# file: kustomization.yaml\nconfigMapGenerator:\n- name: web\n  envs:\n  - ../web.env\n",
    passing: "# file: kustomization.yaml\nconfigMapGenerator:\n- name: web\n  envs:\n  - web.env\n\
        # file: web.env\nMODE=fast\n",
};

pub static LIMIT: Rule = Rule {
    id: "render/limit",
    severity: Severity::Error,
    summary: "A render ran past the limit on its time, memory or output.",
    explanation: "The renderer and all that it started were ended. Look for a loop or a recursion without end in the \
        templates. If the target is only slow, raise `--timeout`.",
    failing: "# flags: --timeout 1\n\
        # file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n# file: templates/loop.yaml\n\
        {{ range until 1000000 }}{{ range until 1000000 }}{{ end }}{{ end }}\n",
    passing: "# file: Chart.yaml\napiVersion: v2\nname: web\nversion: 1.0.0\n# file: templates/loop.yaml\n\
        {{ range until 10 }}{{ end }}\n",
};

macro_rules! listed {
    ($list:literal) => {
        concat!(
            "# file: kustomization.yaml\nresources: ",
            $list,
            "\n# file: web.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n",
            "# file: api.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: api\n",
        )
    };
}

pub static UNLISTED: Rule = Rule {
    id: "render/unlisted",
    severity: Severity::Warning,
    summary: "A file is beside a kustomization that does not list it.",
    explanation: "kustomize builds only the files that a kustomization lists, so this file is not deployed. Add the \
        file to `resources`, or delete it. A patch is not reported, and neither is a file that is named in a comment \
        of the kustomization. These are only counted as unchecked: a Job or a Pod, a file that a README or its own \
        comment applies with kubectl, three or more files in one folder, and a file in a deployed folder, unless the \
        build names its objects or creates their namespace. With `--changed-since`, every new file or folder that nothing lists is reported.\n\nThe \
        rule also reports a kustomization with a misspelt file name, such as `Kustomization.yaml`.",
    failing: listed!("[web.yaml]"),
    passing: listed!("[web.yaml, api.yaml]"),
};
